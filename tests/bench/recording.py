"""The targets of the recording: what symbolising costs, and how fast and small it is."""

import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Optional

from common import ROOFLINE, SCRATCH, figure, heading, load, run
from profiling import LENNARD_JONES, PYTHON, write

ROUNDS = 5
TRAINING = """import sys, torch
from torch import nn
model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 30 * 30, 10))
images = torch.rand(64, 3, 32, 32)
for _ in range(int(sys.argv[1])):
    model(images).sum().backward()
"""


def seconds_of(*command: object) -> float:
    start = time.monotonic()
    run(*command)
    return time.monotonic() - start


def conda_python() -> Optional[Path]:
    """conda-forge's build has 25 MB of debug information, most of it in a few large units."""
    if not shutil.which("micromamba"):
        return None
    prefix = Path(SCRATCH.name, "conda")
    run("micromamba", "create", "-y", "-p", prefix, "-c", "conda-forge", "python=3.12")
    return (prefix / "bin" / "python").resolve()


def symbols() -> None:
    heading("`roofline profile python -c pass` with debug information, over the same without")
    given = os.environ.get("BENCH_PYTHON")
    python = Path(given).resolve() if given else conda_python()
    if not python:
        print("  skipped: install micromamba, or set BENCH_PYTHON to a conda environment's python")
        return
    stripped = Path(SCRATCH.name, "stripped")
    run("strip", "--strip-debug", "-o", stripped, python)
    profile = ["env", f"PYTHONHOME={python.parents[1]}", ROOFLINE, "profile"]
    pairs = [
        [seconds_of(*profile, program, "-c", "pass") for program in (python, stripped)]
        for _ in range(ROUNDS)
    ]
    full, bare = (min(times) for times in zip(*pairs))
    figure("conda's Python", full / bare, most=1.5, note=f"{full:.2f} s and {bare:.2f} s")


def application(name: str, steps: int) -> list[str]:
    if name == "LAMMPS":
        return ["lmp", "-log", "none", "-in", write("lj.in", f"{LENNARD_JONES}run {steps}\n")]
    return [PYTHON, write("training.py", TRAINING), str(steps)]


def applications() -> list[str]:
    torch = subprocess.run([PYTHON, "-c", "import torch"], capture_output=True).returncode == 0
    found = {"LAMMPS": bool(shutil.which("lmp")), "PyTorch": torch}
    for name in (name for name in found if not found[name]):
        print(f"  {name} is skipped: it is not installed")
    return [name for name in found if found[name]]


def record(command: list[str], *options: str) -> float:
    """Returns the size of p.db in MB."""
    run(ROOFLINE, "profile", "--backend", "instrument", "-o", "p.yaml", *options, "--", *command)
    return Path(SCRATCH.name, "p.db").stat().st_size / 1e6


def views() -> None:
    heading("Seconds for `roofline report --by loop` of a profile by function")
    for name in applications():
        size = record(application(name, 100))
        least = min(seconds_of(ROOFLINE, "report", "p.yaml", "--by=loop") for _ in range(ROUNDS))
        figure(name, least, most=1, note=f"{size:.1f} MB")


def size() -> None:
    heading("The recording of a one-minute run of LAMMPS, and of a quarter of that")
    if "LAMMPS" not in applications():
        return
    steps = round(300 * 60 / seconds_of(*application("LAMMPS", 300)))
    short = record(application("LAMMPS", steps // 4))
    short_seconds = load("p.yaml")["total"]["seconds"]
    long = record(application("LAMMPS", steps))
    seconds = load("p.yaml")["total"]["seconds"]
    figure("MB", long, most=20, note=f"{seconds:.0f} s")
    growth = (long / short) / (seconds / short_seconds)
    figure("its growth over the run's", growth, most=0.9, note=f"{short:.1f} MB for the quarter")


PARTS = {"symbols": symbols, "views": views, "recording-size": size}
