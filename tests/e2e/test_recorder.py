"""The recording that `roofline profile` saves, and the files that it must leave alone."""

import re
import sqlite3
from contextlib import closing

import pytest

from harness import ROOT, kernel

FLOPS_A_REPEAT = 2048
QUICK = ["--no-cache-model"]


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def make_database(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("CREATE TABLE results (a); INSERT INTO results VALUES (42)")
    return path.read_bytes()


def time_true(space, output, **options):
    return space.roofline("profile", "--backend=none", "-o", output, "true", **options)


def test_every_view_outlives_the_program_and_equals_a_new_run(space):
    program = space.compile("regions.c", "-fopenmp")
    fresh = {
        view: space.profile(program, options=[*QUICK, "--by", view]) for view in ("loop", "region")
    }
    space.profile(program, options=QUICK)
    program.unlink()
    assert space.roofline("report", "out.db", "--format=yaml").stdout == (
        (space.path / "out.yaml").read_text()
    )
    for view, profile in fresh.items():
        later, direct = (
            {k["name"]: (k["flops"], k.get("line"), k.get("entries")) for k in listed if k["flops"]}
            for listed in (space.report("out.yaml", "--by", view)["kernels"], profile["kernels"])
        )
        assert later == direct and direct


def test_the_whole_chain_of_inlined_calls_is_kept(space):
    space.write(
        "chain.c",
        "volatile double x;\n"
        "static inline void inner(void) { x += 1; }\n"
        "static inline void outer(void) { for (int i = 0; i < 9; i++) inner(); }\n"
        "int main(void) { outer(); return 0; }\n",
    )
    space.run("gcc", "-O1", "-g", "chain.c", "-o", "chain")
    space.profile("./chain", options=QUICK)
    assert query(
        space.path / "out.db",
        "SELECT l.line, i.name, i.call_line, o.name, o.call_line, o.caller, sum(c.flops) "
        "FROM counts c JOIN lines l ON l.function = c.function "
        "AND c.offset - l.offset BETWEEN 0 AND l.size - 1 "
        "JOIN inlined_frames i ON i.id = l.inlined_frame JOIN inlined_frames o ON o.id = i.caller "
        "WHERE c.flops > 0",
    ) == [(2, "inner", 3, "outer", 4, None, 9)]


def test_the_schema_is_sound_and_documented(space):
    space.profile(space.compile("triad.c"), options=QUICK)
    path, page = space.path / "out.db", (ROOT / "docs/recording.md").read_text()
    assert query(path, "PRAGMA integrity_check") == [("ok",)]
    assert not query(path, "PRAGMA foreign_key_check")
    documented = {
        table: set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|.*?\|(.*?)\|", rows, re.M))))
        for rows, table in re.findall(r"^(\| `(\w+)` \|.*\n(?:\| \|.*\n)*)", page, re.M)
    }
    assert documented == {
        table: {row[1] for row in query(path, f"PRAGMA table_info({table})")} - {"id"}
        for (table,) in query(path, "SELECT name FROM sqlite_master")
    }


def test_input_and_environment_are_not_saved(space):
    program = space.compile("triad.c")
    space.profile(program, "-", options=QUICK, input="7 typed-secret\n", env={"A": "held-secret"})
    assert kernel(space.report("out.db"), "triad")["flops"] == 7 * FLOPS_A_REPEAT
    assert b"-secret" not in (space.path / "out.db").read_bytes()


def test_a_single_runs_regions_have_times_but_no_counts(space):
    space.profile(space.compile("regions.c", "-fopenmp"), options=["--single-run"])
    profile = space.report("out.yaml", "--by", "region")
    inner = kernel(profile, "inner")
    assert inner["seconds"] > 0 and inner["entries"] == 5000
    assert not {"flops", "bytes", "gflops", "bound"} & set(inner)
    assert "regions_lack_counts" in profile["warning_codes"]
    assert profile["total"]["flops"] == 13007 * FLOPS_A_REPEAT


def test_a_window_says_why_it_has_no_regions(space):
    space.profile("sleep", "5", options=["--duration=100ms", "--end-program"])
    assert "of a window" in space.roofline("report", "out.yaml", "--by=region", status=2).stderr


def test_a_region_within_itself_across_a_fork_counts_once(space):
    space.write(
        "again.c",
        '#include "roofline.h"\n#include <pthread.h>\n#include <sys/wait.h>\n#include <unistd.h>\n'
        "volatile double x;\n"
        'static void *work(void *none) { roofline_begin("r"); x += 1;\n'
        '  if (!fork()) { roofline_begin("r"); x += 1; roofline_end("r"); _exit(0); }\n'
        '  wait(0); roofline_end("r"); return none; }\n'
        "int main(void) { pthread_t t; pthread_create(&t, 0, work, 0); pthread_join(t, 0); }\n",
    )
    space.run("gcc", f"-I{ROOT}/include", "again.c", "-pthread", "-o", "again")
    assert kernel(space.profile("./again", options=["--by=region"]), "r")["flops"] == 2


def test_given_counts_hold_only_where_they_name_the_same_work(space):
    space.write("counts.yaml", "kernels: [{name: triad, flops: 5}]")
    space.profile(space.compile("triad.c"), options=[*QUICK, "--counts", "counts.yaml"])
    (space.path / "counts.yaml").unlink()
    assert kernel(space.report("out.db", "--by", "function"), "triad")["flops"] == 5
    loops = space.report("out.yaml", "--by", "loop")
    assert sum(entry["flops"] for entry in loops["kernels"]) == 100 * FLOPS_A_REPEAT
    assert "given_counts_unused" in loops["warning_codes"]


def test_previous_and_partial_results_keep_their_own_recordings(space):
    triad = space.compile("triad.c")
    for repeats in (3, 5):
        space.profile(triad, repeats, options=QUICK)
    space.profile(triad, 7, 1, "fail", options=["--single-run"], status=7)
    for name, repeats in (("out.prev.yaml", 3), ("out.yaml", 5), ("out.partial.yaml", 7)):
        profile = space.report(name, "--by", "loop")
        assert profile["total"]["flops"] == repeats * FLOPS_A_REPEAT
    assert "exited with status 7" in "".join(profile["warnings"])


@pytest.mark.parametrize("kind", ["database", "text", "empty", "folder", "link"])
def test_a_file_of_the_users_is_never_replaced(space, kind):
    path = space.path / "results.db"
    {
        "database": lambda: make_database(path),
        "text": lambda: path.write_text("mine"),
        "empty": path.touch,
        "folder": path.mkdir,
        "link": lambda: path.symlink_to("not-yet"),
    }[kind]()
    before = path.lstat()
    for _ in range(2):
        result = space.roofline(
            "profile", "--backend=none", "-o", "results.yaml", "sh", "-c", "echo RUNNING >&2"
        )
    early, late = result.stderr.split("RUNNING\n")
    assert "No recording will be kept: results.db is not a roofline recording" in early
    assert "No recording was kept" in late
    assert (path.lstat().st_ino, path.lstat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    assert space.files() == ["results.db", "results.prev.yaml", "results.svg", "results.yaml"]
    message = space.roofline("report", "results.yaml", "--by=loop", status=2).stderr
    assert "only its view by function" in message and "results.db" in message


def test_nor_is_one_that_the_program_makes_or_that_has_a_variants_name(space):
    time_true(space, "x.yaml")
    mine = make_database(space.path / "x.prev.db")
    assert "earlier result's recording was not kept" in time_true(space, "x.yaml").stderr
    space.roofline("profile", "--backend=none", "-o", "y.yaml", "cp", "x.prev.db", "y.db")
    assert [(space.path / name).read_bytes() for name in ("x.prev.db", "y.db")] == [mine, mine]


def test_output_may_end_in_db_but_not_be_a_database(space):
    time_true(space, "new.db")
    assert space.load("new.db")["name"] == "true"
    assert space.report("new.db", "--by", "loop")["view"] == "loop"
    mine = make_database(space.path / "results.db")
    for name in ("results.db", "new.db.db"):
        assert "is an SQLite database" in time_true(space, name, status=2).stderr
    assert (space.path / "results.db").read_bytes() == mine


def test_output_to_a_stream_gets_no_recording(space):
    assert "format: roofline-profile/1" in time_true(space, "/dev/stdout").stdout
    assert space.files() == []
