"""Full disks, kills, runs at once, and machines that describe themselves oddly."""

import os
import resource
import signal
import stat

import pytest

from harness import FIXTURES, ROOFLINE

PROFILE = FIXTURES / "profile-1.yaml"
WRITERS = {
    "plot": ["plot", PROFILE, "-o", "old.html"],
    "profile": ["profile", "--backend", "none", "-o", "old.yaml", "true"],
}


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_write_that_fails_halfway_leaves_the_earlier_file(space, command):
    old = space.write(command[command.index("-o") + 1], "earlier")
    result = space.roofline(
        *command,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000)),
        status=1,
    )
    assert f"cannot write {old.name}: File too large" in result.stderr
    assert old.read_text() == "earlier" and set(space.files()) <= {old.name, "old.prev.yaml"}


@pytest.mark.parametrize("command", WRITERS.values(), ids=WRITERS)
def test_a_kill_while_writing_leaves_the_earlier_file(space, command):
    old = space.write(command[command.index("-o") + 1], "earlier")
    space.run(space.compile("die_at_fsync.c"), ROOFLINE, *command, status=-signal.SIGSYS)
    assert old.read_text() == "earlier"


def test_a_full_standard_output_is_an_error(bare):
    result = bare.run("sh", "-c", f'"{ROOFLINE}" report "{PROFILE}" >/dev/full', status=1)
    assert "No space left" in result.stderr


def test_runs_at_once_leave_one_whole_result(space):
    runs = [space.start("profile", "-o", "same.yaml", "sleep", "0.1") for _ in range(3)]
    for run in runs:
        assert run.communicate()[1].endswith("same.svg\n") and run.returncode == 0
    assert space.report("same.yaml")["command"] == ["sleep", "0.1"]
    assert (space.path / "same.svg").read_text().rstrip().endswith("</svg>")
    assert set(space.files()) <= {f"same.{x}" for x in "yaml svg db prev.yaml prev.db".split()}
    assert not list(space.temporary.iterdir())


def test_temporary_files_are_private(space):
    """The second run finds its scratch folder, and fails if others may enter it."""
    script = """read line; echo again >>log; test "$(wc -l <log)" = 1 && exit
        set -- "$TMPDIR"/.roofline-*; test -d "$1" -a -z "$(find "$@" -maxdepth 0 -perm /077)" """
    profile = space.profile("sh", "-c", script, input="secret\n", umask=0)
    assert profile["exit_status"] == 0 and not list(space.temporary.iterdir())
    assert stat.S_IMODE((space.path / "out.yaml").stat().st_mode) == 0o666


ODD_MACHINE = """<?xml version="1.0" encoding="UTF-8"?>
<topology version="2.0">
<object type="Machine" os_index="0" {all} allowed_cpuset="{both}" allowed_nodeset="0x1">
<object type="NUMANode" os_index="0" {all} local_memory="1000000000"/>
{cores}
</object>
<cpukind cpuset="{masks[0]}" forced_efficiency="0">
<info name="CoreType" value="IntelAtom"/></cpukind>
<cpukind cpuset="{masks[1]}" forced_efficiency="1">
<info name="CoreType" value="IntelCore"/></cpukind>
</topology>
"""


@pytest.mark.long
def test_two_kinds_of_core_and_no_cache_sizes(bare):
    cpus = sorted(cpu for cpu in os.sched_getaffinity(0) if cpu < 32)[:2]
    if len(cpus) < 2:
        pytest.skip("it takes two CPUs")

    def sets(*members):
        mask = hex(sum(1 << cpu for cpu in members))
        return f'cpuset="{mask}" complete_cpuset="{mask}" nodeset="0x1" complete_nodeset="0x1"'

    cores = "".join(
        f'<object type="Core" os_index="{cpu}" {sets(cpu)}>\n'
        f'<object type="PU" os_index="{cpu}" {sets(cpu)}/>\n</object>\n'
        for cpu in cpus
    )
    masks = [hex(1 << cpu) for cpu in cpus]
    both = hex(sum(1 << cpu for cpu in cpus))
    bare.write("odd.xml", ODD_MACHINE.format(all=sets(*cpus), both=both, cores=cores, masks=masks))
    bare.env.update(HWLOC_XMLFILE="odd.xml", HWLOC_THISSYSTEM="1")
    bare.roofline("measure", "--isa", "generic")
    device = bare.load("machine.yaml")["devices"][0]
    for kind in "performance", "efficiency":
        levels = {entry["level"] for entry in device["memory"] if entry.get("core_kind") == kind}
        assert {"L1", "DRAM"} <= levels
    assert all("size_bytes" not in cache for cache in device["caches"])
    bare.roofline("profile", "--machine", "machine.yaml", "-o", "out.yaml", "true")
