"""What the benchmarks share: running things, and printing a figure beside its target."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Optional

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ROOFLINE_BUILD", ROOT / "build"))
ROOFLINE = str(BUILD / "roofline")
KERNELS = str(BUILD / "roofline-kernels")
SCRATCH = tempfile.TemporaryDirectory(prefix="roofline-bench-")
# Variables that pin OpenBLAS to an older CPU's kernels would flatter every ratio.
ENV = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
ENV.update(
    XDG_CACHE_HOME=SCRATCH.name, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1"
)

Tree = dict[str, Any]

MISSED: list[str] = []  # the names of the figures that missed their targets


def run(*command: object, **variables: str) -> str:
    return subprocess.run(
        [str(word) for word in command],
        cwd=SCRATCH.name,
        text=True,
        check=True,
        env={**ENV, **variables},
        capture_output=True,
        stdin=subprocess.DEVNULL,
    ).stdout


def load(name: str) -> Tree:
    tree: Tree = json.loads(run(ROOFLINE, "report", name, "--format", "json"))
    return tree


def peak_bytes(*command: object) -> int:
    """A child's peak memory starts at its parent's, so a small process of its own starts it."""
    script = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)\n"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(run(sys.executable, "-S", "-c", script, *command)) * 1024


def has_opencl() -> bool:
    command = [KERNELS, "opencl-dot", "--size=1024"]
    return subprocess.run(command, env=ENV, capture_output=True).returncode == 0


def heading(text: str) -> None:
    print(f"\n{text}", flush=True)


def figure(
    name: str,
    value: float,
    least: Optional[float] = None,
    most: Optional[float] = None,
    note: str = "",
) -> None:
    target = f">= {least:g}" if least is not None else f"<= {most:g}" if most is not None else ""
    # In this form, a figure that came out as NaN misses its target.
    met = (least is None or value >= least) and (most is None or value <= most)
    if not met:
        MISSED.append(name)
    verdict = "MISSED" if not met else "met" if target else ""
    print(f"  {name:<42} {value:8.3f}  {target:<8} {verdict:<7} {note}".rstrip(), flush=True)
