"""More than one run, one run, and part of a run."""

import os
import sys
import time

import pytest

from harness import PROGRAMS, ROOFLINE, kernel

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


def snapshot(space):
    return {
        str(path.relative_to(space.path)): path.is_file() and path.read_bytes()
        for path in space.path.rglob("*")
        if not path.name.startswith("out.")
    }


@pytest.mark.parametrize(
    "script",
    [
        "echo line >>log; test $(wc -l <log) -ge 1",
        "echo $$ >state; test $(cat state) = $$",
        "echo $$ >new.tmp; mv new.tmp state; test $(cat state) = $$ && test ! -e new.tmp",
        "rm -f state; test ! -e state && echo $$ >state",
        "if [ -e state ]; then mv state state.old; fi; echo $$ >state",
        "rm -rf folder; mkdir folder && echo $$ >folder/file && test $(cat folder/file) = $$",
        "echo $$ >result.$$; ln -sf result.$$ latest",
        "echo $$ >>state; ln -sf state link; echo $$ >>link; truncate -s 4 state; chmod 600 state",
    ],
)
def test_the_counted_run_leaves_the_first_runs_files_alone(space, script):
    keep = 'test -e "$TMPDIR/kept" || cp -a . "$TMPDIR/kept"'
    space.profile(
        "sh",
        "-c",
        script,
        options=["--prepare", f'if [ -e "$TMPDIR/once" ]; then {keep}; fi; touch "$TMPDIR/once"'],
    )
    after = snapshot(space)
    space.path = space.temporary / "kept"
    assert after == snapshot(space) and after
    assert sorted(os.listdir(space.temporary)) == ["kept", "once"]


def test_an_inherited_log_is_appended_to_once(space):
    space.run("sh", "-c", '"$0" profile --backend instrument sh -c "echo x >&3" 3>>log', ROOFLINE)
    assert (space.path / "log").read_text() == "x\n"


def assert_differs(space, profile, cause):
    assert profile["runs_match"] == "differs"
    assert cause in space.last.stderr and "--single-run" in space.last.stderr
    assert "gflops" not in profile["total"]
    assert not any("gflops" in entry or "bound" in entry for entry in profile["kernels"])


def test_a_restart_from_a_checkpoint_is_noticed_and_prepare_mends_it(space):
    space.compile("triad.c")
    script = "left=900; test -e state && read left <state; ./triad $left; echo 1 >state"
    assert_differs(space, space.profile("sh", "-c", script), "state, which the first had written")
    profile = space.profile("sh", "-c", script, options=["--prepare", "rm -f state"])
    assert profile["runs_match"] == "consistent"
    assert profile["total"]["flops"] == 900 * FLOPS_A_REPEAT
    assert "--prepare" in space.roofline("profile", "--prepare", "false", "true", status=1).stderr


def test_opening_an_earlier_output_without_reading_it_is_no_difference(space):
    profile = space.profile("sh", "-c", "touch log; : <log; echo x >>log")
    assert profile["runs_match"] == "consistent"


def test_a_backup_made_after_the_work_is_no_restart_though_the_first_run_waited(space):
    script = """import os, shutil, time
os.path.exists("state") and open("state").close()
for i in range(30000000):
    pass
shutil.copy("state", "backup") if os.path.exists("state") else time.sleep(4)
open("state", "w").write("done")
"""
    profile = space.profile(sys.executable, "-c", script, options=["--no-cache-model"])
    assert profile["runs_match"] == "consistent"


def test_other_children_are_noticed(space):
    profile = space.profile("sh", "-c", "if [ -e flag ]; then /bin/true; fi; : >flag")
    assert_differs(space, profile, "processes")


@pytest.fixture
def fixed_time(space):
    return space.compile(space.write("fixed.c", FIXED_TIME % (PROGRAMS / "triad.h")))


@pytest.mark.parametrize("options", [[], ["--no-cache-model"]])
def test_a_fixed_time_program_is_noticed(space, fixed_time, options):
    assert_differs(space, space.profile(fixed_time, options=options), "fixed time")


def test_a_fixed_time_script_is_noticed_despite_its_slow_start(space):
    script = "import time\nend = time.time() + 2\nwhile time.time() < end: pass"
    assert_differs(space, space.profile(sys.executable, "-c", script), "fixed time")


def test_a_single_run_gives_it_rates_and_states_its_bias(space, fixed_time):
    profile = space.profile("sh", "-c", f"echo >>runs; {fixed_time}", options=["--single-run"])
    entry = kernel(profile, "triad")
    assert (space.path / "runs").read_text() == "\n" and "runs_match" not in profile
    assert entry["gflops"] > 0 and entry["samples"] > 100 and set(entry["bytes"]) == {"L1"}
    assert "rates are too low" in space.last.stderr


def test_printed_timings_are_no_difference(space):
    assert space.profile("sh", "-c", "date +%N; date")["runs_match"] == "consistent"


def test_a_window_profiles_part_of_a_run_and_lets_the_program_finish(space, fixed_time):
    space.compile("triad.c")
    script = f"./triad 77; sleep 0.5 & {fixed_time}; wait; {fixed_time}; ./triad 55; exit 3"
    profile = space.profile(
        "sh", "-c", script, status=3, options=["--start-after", "300ms", "--duration", "1s"]
    )
    assert "starting 55" in space.last.stdout and "exit_status" not in profile
    assert profile["total"]["seconds"] == pytest.approx(1, abs=0.3)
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
