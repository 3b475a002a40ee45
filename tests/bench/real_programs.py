"""Packaged programs with inputs of our own, each sized on this machine to run for a given time.

BENCH_PROGRAMS names the programs to run, and BENCH_SCALE scales the length of every run.
"""

import math
import os
import re
import shutil
import sys
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Callable, Iterable

from common import SCRATCH, run
from profiling import LENNARD_JONES, PYTHON, write

WORKLOADS = Path(__file__).resolve().parent / "workloads"
SCALE = float(os.environ.get("BENCH_SCALE", 1))


@dataclass(frozen=True)
class Cores:
    """How a run uses the machine. With no ranks, it is started without mpirun."""

    threads: int = 1
    ranks: int = 0

    @property
    def launcher(self) -> list[str]:
        return ["mpirun", "-np", str(self.ranks)] if self.ranks else []

    @property
    def variables(self) -> dict[str, str]:
        """OpenBLAS, MKL and PyTorch follow OpenMP's variable too."""
        return {"OMP_NUM_THREADS": str(self.threads)}


@dataclass(frozen=True)
class Program:
    # Writes the inputs, and gives the command, for so many units of work on so many threads. The
    # work is fixed, and takes a time that is linear in the units. The next call replaces inputs.
    command: Callable[[int, int], list[str]]
    executables: tuple[str, ...] = ()
    modules: tuple[str, ...] = ()


@cache
def compiled(name: str, *flags: str) -> str:
    run("gcc", "-O2", "-g", *flags, WORKLOADS / f"{name}.c", "-o", name)
    return f"./{name}"


def python(script: str, *arguments: object) -> list[str]:
    return [PYTHON, str(WORKLOADS / script), *map(str, arguments)]


@cache
def generated(script: str, name: str, *arguments: object) -> str:
    run(*python(script, name, *arguments))
    return name


def lammps(units: int, threads: int) -> list[str]:
    script = write("lj.in", f"{LENNARD_JONES}run {10 * units}\n")
    return ["lmp", "-log", "none", "-in", script]


@cache
def water_box() -> str:
    """About 2,200 molecules. `gmx solvate` adds their number to the topology."""
    shutil.copy(WORKLOADS / "water.top", SCRATCH.name)
    run(*"gmx solvate -cs spc216 -box 4 -o water.gro -p water.top".split())
    run(*"gmx grompp -c water.gro -p water.top -o water.tpr -f".split(), WORKLOADS / "water.mdp")
    return "water.tpr"


def gromacs(units: int, threads: int) -> list[str]:
    # Left to itself, mdrun tunes its work by the clock.
    return (
        f"gmx mdrun -s {water_box()} -nsteps {10 * units} -ntmpi 1 -ntomp {threads} "
        "-pin off -notunepme -reprod -nobackup -noconfout"
    ).split()


def hpcc(units: int, threads: int) -> list[str]:
    # Its tests round their sizes down to powers of two, so only those give a linear time.
    elements = 2 ** (16 + round(math.log2(units)))
    order = math.isqrt(elements) + 1
    lines = [
        *("HPCC", "on one rank", "unused", 8),  # two comments, and where the output goes
        *(1, order, 1, 128),  # one order of matrix, and one size of block
        *(0, 1, 1, 1, 16.0),  # one grid of 1 x 1 ranks, and the largest residual
        *(1, 2, 1, 4, 1, 2, 1, 1),  # one way to factorise panels
        *(1, 1, 1, 1, 2, 64, 0, 0, 1, 8),  # broadcast, look-ahead, swaps, layout and alignment
        *("PTRANS", 0, 0, 0, 0),  # no further sizes
    ]
    write("hpccinf.txt", "".join(f"{line}\n" for line in lines))
    return ["hpcc"]


def scipy_cg(units: int, threads: int) -> list[str]:
    return python("sparse_solvers.py", 5 * units)


def pytorch(units: int, threads: int) -> list[str]:
    return python("resnet.py", units)


def onnxruntime(units: int, threads: int) -> list[str]:
    model = generated("quantised_model.py", "quantised.onnx")
    return python("onnx_inference.py", model, 20 * units, threads)


def llama(units: int, threads: int) -> list[str]:
    """Each unit reads a prompt of 32 tokens, and generates 4."""
    model = generated("llama_model.py", "llama.gguf")
    return f"llama-bench -m {model} -t {threads} -ngl 0 -p 32 -n 4 -r {units} --no-warmup".split()


def x264(units: int, threads: int) -> list[str]:
    clip = generated("clip.py", f"clip-{units}.y4m", 2 * units)
    return f"x264 --threads {threads} --preset slow --quiet -o clip.264 {clip}".split()


def gather(units: int, threads: int) -> list[str]:
    return [compiled("gather", "-fopenmp"), str(4 * units)]


def phases(units: int, threads: int) -> list[str]:
    return [compiled("phases"), str(units)]


REAL = {
    "lammps": Program(lammps, ("lmp",)),
    "gromacs": Program(gromacs, ("gmx",)),
    "hpcc": Program(hpcc, ("hpcc",)),
    "scipy-cg": Program(scipy_cg, modules=("scipy",)),
    "pytorch": Program(pytorch, modules=("torch",)),
    "onnxruntime": Program(onnxruntime, modules=("onnx", "onnxruntime")),
    "llama": Program(llama, ("llama-bench",), ("gguf",)),
    "x264": Program(x264, ("x264",), ("numpy",)),
    "gather": Program(gather),
}
PROGRAMS = {**REAL, "phases": Program(phases)}


@cache
def has_module(name: str) -> bool:
    script = f"import importlib.util; print(bool(importlib.util.find_spec({name!r})))"
    return run(PYTHON, "-c", script).strip() == "True"


def available(names: Iterable[str]) -> list[str]:
    """Those of the names that were asked for and are installed."""
    wanted = re.findall(r"[^\s,]+", os.environ.get("BENCH_PROGRAMS", "")) or list(PROGRAMS)
    if set(wanted) - set(PROGRAMS):
        sys.exit(f"BENCH_PROGRAMS takes any of: {' '.join(PROGRAMS)}")
    found = []
    for name in (name for name in names if name in wanted):
        missing = [word for word in PROGRAMS[name].executables if not shutil.which(word)]
        missing += [f"Python's {word}" for word in PROGRAMS[name].modules if not has_module(word)]
        if missing:
            print(f"  {name} is skipped: it needs {' and '.join(missing)}")
        else:
            found.append(name)
    return found


def native_seconds(command: list[str], cores: Cores = Cores()) -> float:
    start = time.monotonic()
    run(*cores.launcher, *command, **cores.variables)
    return time.monotonic() - start


@cache
def calibration(name: str, cores: Cores) -> tuple[float, float]:
    """The seconds of start-up, and of each unit of work."""

    def seconds(units: int) -> float:
        return native_seconds(PROGRAMS[name].command(units, cores.threads), cores)

    one = min(seconds(1), seconds(1))  # the first may have to read the program from the disk
    # A long start-up varies more, and needs more work to stand out from it.
    enough, units = max(one, 1) * min(SCALE, 1), 4
    while (more := seconds(units) - one) < enough:
        units *= 2 if more > enough / 2 else 4
    each = more / (units - 1)
    return max(one - each, 0), each


def sized(name: str, seconds: float, cores: Cores = Cores(), start_up: bool = True) -> list[str]:
    """A command that runs for about so long, with its start-up or on top of it."""
    start, each = calibration(name, cores)
    units = round((seconds * SCALE - (start if start_up else 0)) / each)
    return PROGRAMS[name].command(max(units, 1), cores.threads)
