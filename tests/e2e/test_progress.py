"""Lines of progress in a log that is not a terminal."""

import os
import pty
import re
import subprocess

import pytest

from harness import ROOFLINE, need_program

OFTEN = {"ROOFLINE_PROGRESS_INTERVAL": "50ms"}


def lines_of(text):
    return re.findall(r"^\[roofline\] (Run .*)", text, re.M)


@pytest.mark.parametrize("sampler", ["perf_event", "ptrace"])
def test_each_run_of_a_long_job_is_logged(space, sampler):
    space.profile("sleep", 0.5, env={**OFTEN, "ROOFLINE_SAMPLER": sampler})
    lines = lines_of(space.last.stderr)
    assert re.fullmatch(r"Run 1 of 2, timing: [\d.]+ m?s so far\.", lines[0])
    assert re.fullmatch(r"Run 2 of 2, counting: .* so far, (about|longer than) .*\.", lines[-1])
    assert "\r" not in space.last.stderr and space.last.stdout == ""


@pytest.mark.parametrize("env", [{}, {"ROOFLINE_PROGRESS_INTERVAL": "off"}])
def test_a_short_job_logs_none(space, env):
    space.profile("sleep", 0.1, env=env)
    assert "[roofline]" not in space.last.stderr


def test_a_window_is_counted_down(space):
    options = ["--start-after", "400ms", "--duration", "600ms", "--end-program"]
    space.profile("sleep", 60, options=options, env=OFTEN)
    text = "\n".join(lines_of(space.last.stderr))
    assert re.search(r"before its window: .* until it opens", text)
    assert re.search(r"timing and counting: .* left of its window", text)


def test_a_terminal_keeps_its_one_line(space):
    ours, theirs = pty.openpty()
    command = [ROOFLINE, "profile", "--backend", "instrument", "sleep", "0.3"]
    env = {**space.env, **OFTEN, "TERM": "xterm"}
    process = subprocess.Popen(
        command, cwd=space.path, env=env, stdin=subprocess.DEVNULL, stderr=theirs
    )
    os.close(theirs)
    shown = b""
    with pytest.raises(OSError):  # how a terminal says that its other end is closed
        while True:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.wait() == 0 and b"\rRun 2 of 2" in shown and b"[roofline]" not in shown


def test_one_rank_speaks_for_all_in_every_run(space):
    need_program("mpirun")
    space.env.update(OFTEN, OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    launcher = "mpirun --oversubscribe --tag-output -np 2"
    space.profile("sleep", 0.4, options=["--launcher", launcher])
    found = re.findall(r",(\d)\]<stderr>: ?\[roofline\] Run (\d)", space.last.stderr)
    assert set(found) == {("0", "1"), ("0", "2")}
