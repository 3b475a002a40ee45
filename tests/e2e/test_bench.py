"""The exit status of `make bench`."""

import shutil
import sys

import pytest

from harness import ROOT, Workspace


@pytest.mark.parametrize(
    "arguments, status",
    [
        ("2, most=2", 0),
        ("2, least=2", 0),
        ("2", 0),
        ("3, most=2", 1),
        ("1, least=2", 1),
        ("float('nan'), most=2", 1),
    ],
)
def test_a_missed_target_fails_the_run_after_every_part(
    bare: Workspace, arguments: str, status: int
) -> None:
    for name in "bench.py", "common.py":
        shutil.copy(ROOT / "tests" / "bench" / name, bare.path)
    bare.write(
        "parts.py",
        "from common import figure\n"
        f"PARTS = dict(a=lambda: figure('first', {arguments}), b=lambda: figure('last', 1, 1))\n",
    )
    result = bare.run(sys.executable, "-B", "bench.py", status=status)
    assert "last" in result.stdout and "last" not in result.stderr
    assert ("first" in result.stderr) == bool(status)
