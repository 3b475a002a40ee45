"""More than one run, one run, and part of a run."""

import time

import pytest

from harness import PROGRAMS, kernel

FLOPS_A_REPEAT = 2048
FIXED_TIME = """
#include "%s"
#include <time.h>
int main(void) {
    static struct arrays arrays;
    struct timespec start, now;
    clock_gettime(CLOCK_MONOTONIC, &start);
    do {
        triad(&arrays, 500);
        clock_gettime(CLOCK_MONOTONIC, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000 + (now.tv_nsec - start.tv_nsec) / 1000000 < 1000);
}"""


def test_prepare_runs_before_each_run(space):
    space.profile("true", options=["--prepare", "echo x >>prepared"])
    assert (space.path / "prepared").read_text() == "x\nx\n"
    assert "--prepare" in space.roofline("profile", "--prepare", "false", "true", status=1).stderr


@pytest.fixture
def fixed_time(space):
    return space.compile(space.write("fixed.c", FIXED_TIME % (PROGRAMS / "triad.h")))


def test_a_single_run_gives_it_rates_and_states_its_bias(space, fixed_time):
    profile = space.profile("sh", "-c", f"echo >>runs; {fixed_time}", options=["--single-run"])
    entry = kernel(profile, "triad")
    assert (space.path / "runs").read_text() == "\n" and "runs_match" not in profile
    assert entry["gflops"] > 0 and entry["samples"] > 100 and "DRAM" in entry["bytes"]
    assert "rates are too low" in space.last.stderr


def test_a_window_profiles_part_of_a_run_and_lets_the_program_finish(space, fixed_time):
    space.compile("triad.c")
    script = f"./triad 77; sleep 0.5 & {fixed_time}; wait; {fixed_time}; ./triad 55; exit 3"
    profile = space.profile(
        "sh", "-c", script, status=3, options=["--start-after", "300ms", "--duration", "1s"]
    )
    assert "starting 55" in space.last.stdout and "exit_status" not in profile
    assert 0.45 < profile["total"]["seconds"] < 1.3  # less the time of its bursts
    assert {entry["module"] for entry in profile["kernels"] if entry["flops"]} == {str(fixed_time)}


@pytest.mark.parametrize("backend", ["instrument", "none"])
def test_a_window_can_end_a_threaded_program(space, backend):
    space.roofline(
        "profile",
        "--backend",
        backend,
        "--start-after",
        "100ms",
        "--duration",
        "300ms",
        "--end-program",
        space.compile("triad.c"),
        10**12,
        3,
    )
    entry = kernel(space.load("triad.roofline.yaml"), "triad")
    assert 0 < entry["seconds"] < 0.6 and (backend == "none" or entry["gflops"] > 0)
    assert not space.run("pgrep", "-f", f"^{space.path}/triad", status=None).stdout


def test_a_program_that_ends_before_its_window(space):
    assert (
        "before its window"
        in space.roofline("profile", "--start-after", "9s", "true", status=1).stderr
    )


def test_results_are_saved_as_they_grow(space):
    space.env["ROOFLINE_SAVE_INTERVAL"] = "200ms"
    space.compile("triad.c")
    process = space.start(
        "profile",
        "-o",
        "out.yaml",
        "--backend",
        "none",
        "sh",
        "-c",
        "until [ -e stop ]; do ./triad 100000; done >/dev/null 2>&1",
    )
    deadline = time.monotonic() + 60
    while "out.partial.yaml" not in space.files() and time.monotonic() < deadline:
        time.sleep(0.05)
    so_far = space.load("out.partial.yaml")
    space.write("stop", "")
    process.communicate()
    assert so_far["partial"] and kernel(so_far, "triad")["seconds"] > 0
    assert process.returncode == 0 and not [name for name in space.files() if "partial" in name]
