"""The targets of `roofline measure`."""

import functools
import re
import shutil
import time
from pathlib import Path
from typing import Optional

from common import BUILD, ROOFLINE, Tree, figure, heading, load, run

ROUNDS = 5
WINDOW_SECONDS = 0.2
# Ours: the peer's kernels that move the same bytes, less their instruction-set suffix.
LIKWID_KERNELS = {
    "load": ["load"],
    "copy": ["copy"],
    "store": ["store"],
    "update": ["update"],
    "triad": ["stream", "stream_{}_fma"],
    "triad_nt": ["stream_mem"],
    "store_nt": ["store_mem"],
    "copy_nt": ["copy_mem"],
    "load2": ["ddot"],
    "axpy": ["daxpy", "daxpy_{}_fma"],
    "load4": ["load"],
}
LIKWID_SUFFIXES = {16: "sse", 32: "avx", 64: "avx512"}


@functools.cache
def measured(number: int) -> tuple[Tree, float]:
    start = time.monotonic()
    run(ROOFLINE, "measure", "-o", f"machine{number}.yaml")
    seconds = time.monotonic() - start
    return load(f"machine{number}.yaml")["devices"][0], seconds


def main_roofs(device: Tree) -> dict[str, Tree]:
    roofs: dict[str, Tree] = {}
    for entry in device["compute"] + device["memory"]:
        entry["rate"] = entry.get("gflops") or entry["gbytes_per_s"]
        name = f"{entry.get('precision') or entry['level']} x{entry['threads']}"
        if name[:3] not in ("bf1", "int") and entry["rate"] > roofs.get(name, {}).get("rate", 0):
            roofs[name] = entry
    return roofs


def consistency(device: Tree) -> tuple[float, float]:
    """The worst miss of fp32 at twice fp64, and the least rate of all cores over one's."""
    fma = {
        (entry["isa"], entry["precision"]): entry["per_cycle"]
        for entry in device["compute"]
        if entry["op"] == "fma" and entry["threads"] == 1 and entry["isa"] != "scalar"
    }
    roofs = main_roofs(device)
    ratios = [
        entry["rate"] / roofs[f"{name.split()[0]} x1"]["rate"]
        for name, entry in roofs.items()
        if entry["threads"] > 1
    ]
    return (
        max(abs(fma[isa, "fp32"] / fma[isa, "fp64"] / 2 - 1) for isa, _ in fma),
        min(ratios, default=1),
    )


def repeatability() -> None:
    heading(f"{ROUNDS} default runs, per cycle: (highest - lowest) / highest")
    runs = [main_roofs(measured(number)[0]) for number in range(ROUNDS)]
    for name, entry in runs[0].items():
        rates = [roofs[name]["rate"] for roofs in runs]
        cycles = [roofs[name]["per_cycle"] for roofs in runs]
        figure(
            name,
            1 - min(cycles) / max(cycles),
            most=None if entry.get("level") in ("L3", "DRAM") else 0.03,
            note=f"as measured {min(rates):.0f} to {max(rates):.0f}",
        )
    twice, scaling = zip(*(consistency(measured(number)[0]) for number in range(ROUNDS)))
    figure("vector fp32 FMA off twice fp64", max(twice), most=0.03)
    figure("several cores over one, the least", min(scaling), least=1)
    noisy = sum(load(f"machine{number}.yaml").get("noisy", False) for number in range(ROUNDS))
    figure("runs that call themselves noisy", noisy, most=1)
    figure("seconds of the longest run", max(measured(n)[1] for n in range(ROUNDS)), most=15)


def documented_flops_a_cycle(isa: str) -> Optional[int]:
    """fp64, from the vendors' optimisation guides. Some Xeons have half of this."""
    info = Path("/proc/cpuinfo").read_text()
    family = re.search(r"cpu family\s*: (\d+)", info)
    if "AuthenticAMD" in info and family:
        return {25: 16, 26: 32}.get(int(family[1]))
    return {"avx2": 16, "avx512": 32}.get(isa) if "GenuineIntel" in info else None


def peak() -> None:
    heading("fp64 FMA peak over documented FLOPs a cycle x clock")
    entry = main_roofs(measured(0)[0])["fp64 x1"]
    documented = documented_flops_a_cycle(entry["isa"])
    if not documented:
        print("  skipped: this CPU's FLOPs a cycle are not in the table")
        return
    pairs = [
        [
            float(word)
            for word in run(BUILD / "run-loop", "clock", f"fma_fp64_{entry['isa']}").split()
        ]
        for _ in range(60)
    ]
    gflops, ghz = max(pair[0] for pair in pairs), max(pair[1] for pair in pairs)
    figure(
        "chain timed throughout, like the loop",
        gflops / ghz / documented,
        least=0.99,
        note=f"{gflops:.1f} GFLOP/s, {ghz:.3f} GHz",
    )
    figure(
        "chain timed between interrupts",
        entry["per_cycle"] / documented,
        note=f"{entry['gflops']:.1f} GFLOP/s, {entry['clock_ghz']:.3f} GHz, as in the file",
    )


def likwid(kernel: str, size: int, threads: int, iterations: int) -> tuple[float, float]:
    """Its rate in G/s, and the seconds that it ran for."""
    output = run("likwid-bench", "-t", kernel, "-w", f"N:{size}B:{threads}", "-i", iterations)
    values = dict(re.findall(r"^([\w/]+):\s+([\d.e+-]+)", output, re.M))
    return (
        float(values["MFlops/s" if "flops" in kernel else "MByte/s"]) / 1000,
        float(values["Time"]),
    )


def race(name: str, loop: str, kernels: list[str], size: int, threads: int) -> None:
    available = re.findall(r"^(\w+) - ", run("likwid-bench", "-a"), re.M)
    trial = max(1, int(2e8 / size))
    iterations = {
        kernel: max(1, round(trial * WINDOW_SECONDS / likwid(kernel, size, threads, trial)[1]))
        for kernel in kernels
        if kernel in available
    }
    ours = theirs = 0.0
    for _ in range(ROUNDS):
        for kernel, count in iterations.items():
            theirs = max(theirs, likwid(kernel, size, threads, count)[0])
            ours = max(
                ours,
                float(
                    run(BUILD / "run-loop", "time", loop, threads, size, WINDOW_SECONDS).split()[0]
                ),
            )
    figure(name, ours / theirs, least=0.97, note=f"{ours:.1f} and {theirs:.1f}")


def beside_likwid() -> None:
    heading("Each main roof over likwid-bench's matching kernel, interleaved, in requested bytes")
    if not shutil.which("likwid-bench"):
        print("  skipped: likwid-bench is not installed (make setup-dev)")
        return
    device = measured(0)[0]
    widest = max(entry["access_bytes"] for entry in device["memory"])
    suffix = LIKWID_SUFFIXES[widest]
    entries = list(main_roofs(device).values())
    entries += [
        entry
        for entry in device["memory"]
        if entry["pattern"] == "load"
        and entry["threads"] == 1
        and entry["access_bytes"] == widest
        and entry not in entries
    ]
    for entry in entries:
        threads = entry["threads"]
        if "gflops" in entry:
            single = "_sp" if entry["precision"] == "fp32" else ""
            race(
                f"{entry['precision']} fma x{threads}",
                f"fma_{entry['precision']}_{entry['isa']}",
                [f"peakflops{single}_{suffix}_fma"],
                16000 * threads,
                threads,
            )
            continue
        kernels = [
            kernel.format(suffix) if "{" in kernel else f"{kernel}_{suffix}"
            for kernel in LIKWID_KERNELS[entry["pattern"]]
        ]
        race(
            f"{entry['level']} {entry['pattern']} x{threads}",
            f"{entry['pattern']}_{widest}",
            kernels,
            entry["working_set_bytes"],
            threads,
        )


PARTS = {"measure": repeatability, "peak": peak, "likwid": beside_likwid}
