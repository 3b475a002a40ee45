"""Large files: the time to read, report, compare and plot them, and how it grows."""

import json
import random
import subprocess
import time
from pathlib import Path

from common import ENV, ROOFLINE, ROOT, SCRATCH, Tree, figure, heading, load

KERNELS = 10_000
MAX_SECONDS = 2
MAX_GROWTH = 1.25  # in time a kernel, on four times as many


def kernel(index: int, chance: random.Random) -> Tree:
    """With all that `profile` records of a function."""
    flops, read, written = (chance.randrange(10**5, 10**8) for _ in range(3))
    levels = {"L1": 1, "L2": 2, "L3": 4, "DRAM": 8}
    return {
        "name": f"solver::Grid<double, {index}>::relax(std::vector<double> const&, int)",
        "kind": "function",
        "file": f"src/part{index % 977}.cpp",
        "line": index % 3000 + 1,
        "module": "/opt/solver",
        "offset": 64 * index,
        "flops": flops,
        "instructions": flops // 2,
        "bytes": {level: read // part + written // part for level, part in levels.items()},
        "bytes_read": {level: read // part for level, part in levels.items()},
        "bytes_written": {level: written // part for level, part in levels.items()},
        "mix": [{"precision": "fp64", "isa": "avx512", "op": "fma", "flops": flops}],
        "accesses": [{"access_bytes": 64, "read": read, "written": written}],
        "seconds": chance.uniform(0.1, 0.2),
        "cpu_seconds": 0.2,
        "threads": 1,
        "samples": 200,
    }


def seconds_for(*arguments: str, output: str = "/dev/null") -> float:
    with open(Path(SCRATCH.name) / output, "w") as out:
        start = time.perf_counter()
        subprocess.run(
            [ROOFLINE, *arguments],
            cwd=SCRATCH.name,
            env=ENV,
            check=True,
            stdout=out,
            stderr=subprocess.DEVNULL,
        )
        return time.perf_counter() - start


def write_files(count: int) -> None:
    chance = random.Random(1)
    profile = load(str(ROOT / "tests/fixtures/profile-1.yaml"))
    profile["kernels"] = [kernel(index, chance) for index in range(count)]
    profile["total"] = {"seconds": 0.2 * count}
    (Path(SCRATCH.name) / "seed.json").write_text(json.dumps(profile))
    seconds_for("report", "seed.json", "--format", "yaml", output=f"{count}.yaml")
    seconds_for("report", "seed.json", "--format", "csv", output=f"{count}.csv")


def large_files() -> None:
    for count in (KERNELS, 4 * KERNELS):
        write_files(count)
    megabytes = (Path(SCRATCH.name) / f"{KERNELS}.yaml").stat().st_size / 1e6
    heading(f"Seconds for a profile of {KERNELS:,} kernels ({megabytes:.0f} MB), best of two runs")
    commands = [f"report N.yaml --format {form}" for form in "table markdown csv json yaml".split()]
    commands += ["report N.yaml --all", "report N.csv a100", "plot N.yaml", "compare N.csv N.yaml"]
    growth = 0.0
    for command in commands:
        small, large = (
            min(seconds_for(*command.replace("N.", f"{count}.").split()) for _ in range(2))
            for count in (KERNELS, 4 * KERNELS)
        )
        growth = max(growth, large / small / 4)
        figure(command, small, most=MAX_SECONDS)
    figure("time a kernel, on four times as many", growth, most=MAX_GROWTH, note="the worst")


PARTS = {"files": large_files}
