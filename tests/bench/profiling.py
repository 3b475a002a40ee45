"""The targets of `roofline profile`: what sampling and counting cost, and how right traffic is."""

import math
import re
import shutil
import subprocess
import time
from pathlib import Path

from common import KERNELS, ROOFLINE, ROOT, SCRATCH, Tree, figure, heading, load, peak_bytes, run

PYTHON = "/usr/bin/python3"
ROUNDS = 3
NUMPY_PRODUCT = """import sys, numpy as np
a = np.random.rand(2000, 2000)
for _ in range(int(sys.argv[1])):
    a @ a
"""
PYTHON_LOOP = "s = 0.0\nfor i in range(20000000):\n    s += i * 0.5\n"
# The Lennard-Jones liquid that LAMMPS publishes as a benchmark, of 32,000 atoms.
LENNARD_JONES = """units lj
lattice fcc 0.8442
region box block 0 20 0 20 0 20
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 1.44 1
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0
neigh_modify delay 0 every 20 check no
fix 1 all nve
"""
REFERENCE = ["dot", "triad", "stencil", "matmul-naive", "matmul-blocked", "matmul-blas"]


def write(name: str, text: str) -> str:
    Path(SCRATCH.name, name).write_text(text)
    return name


def build(source: str, *flags: str) -> str:
    run(
        "gcc",
        "-O2",
        "-g",
        "-D_GNU_SOURCE",
        f"-I{ROOT}/include",
        ROOT / "tests/programs" / source,
        *flags,
        "-pthread",
        "-o",
        "built",
    )
    return "./built"


def profile(command: list[str], *options: str) -> Tree:
    run(ROOFLINE, "profile", "-o", "p.yaml", *options, "--", *command)
    return load("p.yaml")


def programs() -> dict[str, list[str]]:
    found = {name: [KERNELS, name] for name in REFERENCE}
    if shutil.which("lmp"):
        script = f"{LENNARD_JONES}run 100\n"
        found["LAMMPS"] = ["lmp", "-log", "none", "-in", write("lj.in", script)]
    if subprocess.run([PYTHON, "-c", "import numpy"], capture_output=True).returncode == 0:
        found["NumPy"] = [PYTHON, write("product.py", NUMPY_PRODUCT), "20"]
    return found


def both_runs(command: list[str], rounds: int, *options: str) -> tuple[float, float]:
    """The least native and the least counted time."""
    results = [profile(command, "--backend", "instrument", *options) for _ in range(rounds)]
    return (
        min(result["total"]["seconds"] for result in results),
        min(result["method"]["counted_run_seconds"] for result in results),
    )


def slowdowns(rounds: int, mean: float, worst: float, *options: str) -> None:
    ratios = []
    for name, command in programs().items():
        native, counted = both_runs(command, rounds, *options)
        ratios.append(counted / native)
        figure(name, ratios[-1], most=worst, note=f"{native:.2f} s native")
    figure("geometric mean", math.prod(ratios) ** (1 / len(ratios)), most=mean)


def counting() -> None:
    heading("The counted run over the native one, without the cache model")
    slowdowns(ROUNDS, 1.3, 2, "--no-cache-model")
    native, counted = both_runs([PYTHON, "-c", PYTHON_LOOP], ROUNDS, "--no-cache-model")
    figure("a pure Python loop", counted / native, most=3)
    if "NumPy" in programs():
        command = [PYTHON, "-c", "import numpy"]
        native, counted = both_runs(command, ROUNDS, "--no-cache-model")
        figure("import numpy, extra seconds", counted - native, most=1)
        figure(
            "import numpy, MB of memory", peak_bytes(ROOFLINE, "profile", *command) / 1e6, most=300
        )


def slowdown_by_own_clock(command: list[str], *options: str) -> float:
    """The median over short pairs of runs, since the machine's pace drifts."""
    ratios = sorted(
        float(run(ROOFLINE, "profile", *options, "--", *command)) / float(run(*command))
        for _ in range(11)
    )
    return ratios[len(ratios) // 2]


def sampling() -> None:
    heading("A sampled run over a plain one, by the program's own clock")
    chain = [build("paced.c"), "0"]
    figure("timing run", slowdown_by_own_clock(chain, "--backend", "none"), most=1.02)
    recipe = write("clock.yaml", 'events: [{name: "perf::TASK-CLOCK", counts: flops}]')
    figure(
        "timing and PAPI, on a software event",
        slowdown_by_own_clock(chain, "--events", recipe),
        most=1.03,
    )
    figure(
        "1-microsecond regions",
        slowdown_by_own_clock([chain[0], "1"], "--backend", "none", "--by", "region"),
        most=1.1,
    )
    start = time.monotonic()
    run(chain[0], "2")
    figure("nanoseconds a marker, unprofiled", (time.monotonic() - start) / 2, most=5)


def best_rate(machine: Tree, pattern: str) -> float:
    return float(
        max(
            entry["gbytes_per_s"]
            for entry in machine["devices"][0]["memory"]
            if (entry["level"], entry["pattern"], entry["threads"]) == ("DRAM", pattern, 1)
        )
    )


def traffic() -> None:
    heading("Modelled traffic over the formula, and the kernels' rates over the microbenchmarks'")
    for name, pattern, line_bytes in (("dot", "load2", 16), ("triad", "triad", 32)):
        rates, roofs = [], []
        for _ in range(ROUNDS):
            run(ROOFLINE, "measure", "--threads", "1", "-o", "near.yaml")
            result = profile([KERNELS, name], "--machine", "near.yaml", "--backend", "instrument")
            entry = next(entry for entry in result["kernels"] if entry["name"] == name)
            rates.append(entry["gbytes_per_s"]["DRAM"])
            roofs.append(best_rate(result["machine"], pattern))
        figure(
            f"{name}, error of DRAM bytes",
            abs(entry["bytes"]["DRAM"] / (entry["flops"] / 2 * line_bytes) - 1),
            most=0.05,
        )
        figure(
            f"{name}, rate", max(rates) / max(roofs), least=0.85, note=f"bound: {entry['bound']}"
        )


def against_cachegrind() -> None:
    heading("The full model's misses against Cachegrind's, on an AVX2 build")
    if not shutil.which("valgrind"):
        print("  skipped: valgrind is not installed (make setup-dev)")
        return
    program = build("traffic.c", "-O3", "-march=haswell")
    caches = write(
        "two.yaml",
        (ROOT / "tests/fixtures/machine-1.yaml")
        .read_text()
        .replace("{level: L3, size", "{level: local, size"),
    )
    for case in (
        "triad 4000000 2",
        "stencil 1000 200",
        "stencil 40000 50",
        "columns 4096 2",
        "columns 4104 2",
        "product 300 1",
        "gather 1000000 2",
    ):
        command = [program, *case.split()]
        result = profile(command, "--caches-of", caches, "--full-cache-model")
        ours = next(entry for entry in result["kernels"] if entry["name"] == command[1])
        run(
            "valgrind",
            "--tool=cachegrind",
            "--cache-sim=yes",
            "--D1=32768,8,64",
            "--LL=262144,8,64",
            "--cachegrind-out-file=cg",
            *command,
        )
        sections = re.findall(
            rf"^fn={command[1]}\n((?:\d.*\n)+)", Path(SCRATCH.name, "cg").read_text(), re.M
        )
        rows = [[int(word) for word in line.split()] for line in "".join(sections).splitlines()]
        # The columns are the line, then Ir I1mr ILmr Dr D1mr DLmr Dw D1mw DLmw.
        for level, columns in (("L2", (5, 8)), ("DRAM", (6, 9))):
            theirs = sum(row[column] for row in rows for column in columns)
            figure(
                f"{case}, lines from {level}",
                abs(ours["bytes_read"][level] / 64 / theirs - 1),
                most=0.1,
            )


PARTS = {
    "sampling": sampling,
    "counting": counting,
    "traffic": traffic,
    "cachegrind": against_cachegrind,
}
