"""What the whole default `roofline profile` costs on real programs, and how right it stays."""

import math
import os
import re
import shutil
import statistics
import subprocess
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Iterator, Optional

from common import ENV, MISSED, ROOFLINE, SCRATCH, Tree, figure, heading, load, run
from profiling import write
from real_programs import PROGRAMS, REAL, SCALE, Cores, available, compiled, native_seconds, sized

RESULT = "cost.yaml"
PROFILE = [ROOFLINE, "profile", "-o", RESULT]
ESTIMATE = re.compile(r"counting should take about ([\d.]+) (ms|s|min|h)\b")
UNIT_SECONDS = {"ms": 1e-3, "s": 1, "min": 60, "h": 3600}
# roofline maps code, counts and traces into a program as memfds. These programs make none.
MAPPED_BY_ROOFLINE = "/memfd:"
MODELLED_LEVELS = ("L2", "L3", "DRAM")
SHORT_PROGRAMS = """i=0
while [ $i -lt "$1" ]; do
    cat "$0"; sort "$0"; wc "$0"; seq 10
    i=$((i + 4))
done >/dev/null
"""


@dataclass
class Profiled:
    """A time is NaN if the command failed, so that all figures from it miss their targets."""

    seconds: float
    estimate_seconds: float = math.nan
    seconds_after_estimate: float = math.nan


@cache
def warm_ceilings(*launcher: str) -> Tree:
    """Gets the ceilings into the cache, also for the CPUs that a launcher binds its ranks to."""
    run(*launcher, *PROFILE, "true")
    machine: Tree = load(RESULT)["machine"]
    return machine


def start(command: list[str], cores: Cores, errors: int) -> "subprocess.Popen[str]":
    Path(SCRATCH.name, RESULT).unlink(missing_ok=True)
    return subprocess.Popen(
        command,
        cwd=SCRATCH.name,
        env={**ENV, **cores.variables},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=errors,
        text=True,
        errors="replace",
    )


def miss(name: str, reason: str) -> None:
    MISSED.append(f"{name}: {reason}")
    print(f"  {MISSED[-1]}", flush=True)


def profiled(
    name: str, command: list[str], cores: Cores = Cores(), on_each_rank: bool = False
) -> Profiled:
    """Times the whole command. The words of `command` may begin with options of `profile`."""
    outside, inside = (cores.launcher, []) if on_each_rank else ([], cores.launcher)
    warm_ceilings(*outside)
    began = time.monotonic()
    with start([*outside, *PROFILE, *inside, *command], cores, subprocess.PIPE) as process:
        lines = [(time.monotonic(), line) for line in process.stderr or ()]
    ended = time.monotonic()
    if process.returncode:
        print("".join(f"  | {line}" for _, line in lines[-10:]), end="")
        miss(name, f"the profile ended with status {process.returncode}")
        return Profiled(math.nan)
    # A profile that gave up on the cache model would be cheap for the wrong reason.
    if "DRAM" not in load(RESULT)["total"].get("bytes", {}):
        miss(name, "the profile has no DRAM bytes")
    for when, line in lines:
        if said := ESTIMATE.search(line):
            return Profiled(ended - began, float(said[1]) * UNIT_SECONDS[said[2]], ended - when)
    return Profiled(ended - began)


def both_times(native: float, whole: float) -> str:
    return f"{native:.2f} s native, {whole:.2f} s whole"


def long_programs() -> None:
    heading("The whole command over a native run of about 10 s, and how far off its estimate is")
    ratios = []
    for name in available(REAL):
        command = sized(name, 10)
        native, result = native_seconds(command), profiled(name, command)
        ratios.append(result.seconds / native)
        figure(name, ratios[-1], most=5, note=both_times(native, result.seconds))
        said, passed = result.estimate_seconds, result.seconds_after_estimate
        note = "none given" if math.isnan(said) else f"{said:g} s said, {passed:.2f} s passed"
        figure(f"{name}, estimate", max(said / passed, passed / said), most=1.5, note=note)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        figure("geometric mean", mean, most=3, note=f"of {len(ratios)} programs out of {len(REAL)}")


def short_programs() -> None:
    heading("Seconds of the whole command beyond three native runs of about 2 s")
    for name in available(REAL):
        command = sized(name, 2)
        native, whole = native_seconds(command), profiled(name, command).seconds
        figure(f"{name}, short", whole - 3 * native, most=4, note=both_times(native, whole))


def against_one_core(name: str, how: str, one: Cores, many: Cores, on_each_rank: bool) -> None:
    """Both runs last equally long, so that fixed costs weigh the same in both ratios."""
    label, ratios = f"{name}, {how}", []
    for cores in one, many:
        command = sized(name, 5, cores)
        native = native_seconds(command, cores)
        ratios.append(profiled(label, command, cores, on_each_rank).seconds / native)
    note = f"{ratios[0]:.2f}x on one core, {ratios[1]:.2f}x on all"
    figure(label, ratios[1] / ratios[0], most=1.2, note=note)


def all_cores() -> None:
    count = warm_ceilings()["topology"]["cores"]
    heading(f"The whole command's ratio on {count} cores, over its ratio on one")
    if count == 1:
        print("  skipped: there is only one core")
        return
    for name in available(["gather", "gromacs", "pytorch"]):
        against_one_core(name, "threads", Cores(), Cores(threads=count), False)
    if not shutil.which("mpirun"):
        print("  ranks are skipped: they need mpirun")
        return
    for name in available(["lammps"]):
        one, many = Cores(ranks=1), Cores(ranks=count)
        against_one_core(name, "roofline profile mpirun", one, many, False)
        against_one_core(name, "mpirun roofline profile", one, many, True)


def many_processes() -> None:
    count = 4 * math.ceil(250 * SCALE)
    heading(f"A script that starts {count:,} short programs")
    command = ["sh", write("short.sh", SHORT_PROGRAMS), str(count)]
    native, whole = native_seconds(command), profiled("short programs", command).seconds
    more = (whole - native) / count * 1e3
    figure("milliseconds more for each program", more, most=15, note=both_times(native, whole))


def many_threads() -> None:
    few = max(round(640 * SCALE), 2)
    heading(f"What a thread adds to the whole command among {4 * few:,} live ones, over {few:,}")
    program = compiled("live_threads", "-pthread")
    rounds = [
        [profiled(f"{count} threads", [program, str(count)]).seconds for count in (1, few, 4 * few)]
        for _ in range(3)
    ]
    alone, with_few, with_many = (min(times) for times in zip(*rounds))
    small, large = (with_few - alone) / (few - 1), (with_many - alone) / (4 * few - 1)
    # A linear cost gives 1, and a quadratic one 4.
    growth = large / small if min(small, large) > 0 else math.nan
    note = f"{small * 1e3:.2f} ms and {large * 1e3:.2f} ms"
    figure("growth of a thread's cost", growth, most=1.25, note=note)


def read_proc(pid: object, name: str) -> str:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except OSError:
        return ""


def process_tree(root: int) -> list[int]:
    children: dict[int, list[int]] = {}
    for pid in filter(str.isdigit, os.listdir("/proc")):
        if fields := read_proc(pid, "stat").rpartition(")")[2].split():
            children.setdefault(int(fields[1]), []).append(int(pid))
    tree = [root]
    for parent in tree:
        tree += children.pop(parent, [])
    return tree


def own_bytes(pid: int) -> int:
    """All of a process of roofline's, and of any other only what roofline has mapped into it.

    The proportional set size counts a page once, however many processes share it.
    """
    try:
        is_roofline = os.path.samefile(f"/proc/{pid}/exe", ROOFLINE)
    except OSError:
        return 0
    mappings = re.findall(r"^(\w+-\w+ .*)\n(?:.*\n)*?Pss: +(\d+)", read_proc(pid, "smaps"), re.M)
    return sum(
        int(size) * 1024 for title, size in mappings if is_roofline or MAPPED_BY_ROOFLINE in title
    )


def own_peak_bytes(name: str, command: list[str]) -> float:
    warm_ceilings()
    peak = 0
    with start([*PROFILE, *command], Cores(), subprocess.DEVNULL) as process:
        while process.poll() is None:
            # The kernel's high-water mark catches the main process's peaks between two looks.
            mark = re.search(r"^VmHWM:\s+(\d+)", read_proc(process.pid, "status"), re.M)
            now = sum(map(own_bytes, process_tree(process.pid)))
            peak = max(peak, now, int(mark[1]) * 1024 if mark else 0)
            time.sleep(0.1)
    if process.returncode:
        miss(name, f"the profile ended with status {process.returncode}")
        return math.nan
    return peak


def memory() -> None:
    heading("roofline's own peak memory in a run of about 10 s, and its growth since 2 s of work")
    for name in available(["lammps", "pytorch", "gather"]):
        short = own_peak_bytes(name, sized(name, 2, start_up=False))
        long = own_peak_bytes(name, sized(name, 10))
        figure(f"{name}, MB", long / 1e6, most=500)
        leeway = max(10, round(0.1 * short / 1e6)) if math.isfinite(short) else 10
        figure(f"{name}, MB of growth", (long - short) / 1e6, most=leeway)


def roof_bytes_per_s(machine: Tree, level: str) -> float:
    """The best rate of one thread. A level that has no roof limits nothing."""
    rates = [
        float(entry["gbytes_per_s"]) * 1e9
        for entry in machine["devices"][0]["memory"]
        if (entry["level"], entry.get("threads")) == (level, 1)
    ]
    return max(rates, default=math.inf)


def stated_error(kernel: Tree, level: str) -> Optional[float]:
    stated = kernel.get("bytes_error")
    error: Optional[float] = stated.get(level) if isinstance(stated, dict) else stated
    return error


def traffic_errors(default: Tree, full: Tree) -> Iterator[tuple[str, float, str]]:
    """The level, the error and a note, wherever a level matters to a kernel with 5% of the time.

    A level matters if its bytes, by either model, need a tenth of the kernel's time at its roof.
    """
    truth = {(entry["name"], entry.get("module")): entry for entry in full["kernels"]}
    for kernel in default["kernels"]:
        if kernel.get("time_share", 0) < 0.05:
            continue
        true_bytes = truth.get((kernel["name"], kernel.get("module")), {}).get("bytes", {})
        for level in MODELLED_LEVELS:
            ours, true = kernel.get("bytes", {}).get(level), true_bytes.get(level)
            roof = roof_bytes_per_s(default["machine"], level)
            need = max(ours or 0, true or 0) / roof / kernel["seconds"]
            if need < 0.1:
                continue
            error = ours / true - 1 if ours is not None and true else math.nan
            stated = stated_error(kernel, level)
            note = f"{error:+.1%}" + ("" if stated is None else f" ({stated:.1%} stated)")
            note += f", {kernel['time_share']:.0%} of the time, {need:.0%} of the roof"
            yield level, abs(error), f"{note}: {kernel['name'][:50]}"


def accuracy() -> None:
    heading("The error of the default's bytes against the full cache model's, in 1 s of work")
    for name in available(PROGRAMS):
        command = sized(name, 1, start_up=False)
        options = ["--backend", "instrument", "--by", "function"]
        results = [
            load(RESULT)
            for words in ([*options, *command], [*options, "--full-cache-model", *command])
            if not math.isnan(profiled(name, words).seconds)
        ]
        if len(results) < 2:
            continue
        errors = list(traffic_errors(results[0], results[1]))
        for level, error, note in errors:
            figure(f"{name}, {level} bytes", error, most=0.1, note=note)
        if not errors:
            print(f"  {name}: no level beyond L1 matters to a kernel with 5% of the time")


PARTS = {
    "cost": long_programs,
    "cost-short": short_programs,
    "cost-cores": all_cores,
    "cost-processes": many_processes,
    "cost-threads": many_threads,
    "cost-memory": memory,
    "cost-accuracy": accuracy,
}
