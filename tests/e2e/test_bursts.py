"""Runs too long to be traced whole, on the fixture's caches: L1 32 KiB, L2 256 KiB, L3 4 MiB."""

import re

import pytest

from harness import FIXTURES, kernel

CACHES = ["--caches-of", FIXTURES / "machine-1.yaml", "--by", "function"]
IN_L1, IN_L2, IN_DRAM = 512, 8192, 1 << 21
LEVELS = ["L2", "L3", "DRAM"]
MANY = 1 << 31  # elements: about a second's work


def phase(name, size, elements):
    return f"{name}:{size}:{elements // size}"


def phases(space, *arguments, options=()):
    program = space.compile("phases.c", "-O2", "-fno-tree-vectorize")
    return space.profile(program, *arguments, options=[*CACHES, *options])


def assert_traffic(entry, **expected):
    """A busy machine makes for fewer bursts, so an error may be larger if it is stated."""
    for level, true in expected.items():
        error = entry["bytes_error"][level]
        assert error < 0.4, level
        assert entry["bytes"][level] == pytest.approx(true, rel=max(0.1, 3 * error)), level


@pytest.mark.parametrize("threads", [pytest.param(1, marks=pytest.mark.long), 3])
@pytest.mark.parametrize("options", [[], ["--single-run"]], ids=["two runs", "one run"])
def test_counts_stay_exact_and_traffic_carries_its_error(space, threads, options):
    elements = threads * MANY // 2
    profile = phases(space, threads, phase("update", IN_DRAM, MANY // 2), options=options)
    entry = kernel(profile, "update")
    calls = elements // IN_DRAM
    assert entry["flops"] == 2 * elements and "L1" not in entry["bytes_error"]
    assert entry["bytes"]["L1"] == 24 * elements + 16 * calls  # a constant, and the return address
    assert_traffic(entry, **dict.fromkeys(LEVELS, 24 * elements))
    assert set(profile["total"]["bytes_error"]) == set(LEVELS)


def test_a_short_run_is_traced_whole(space):
    entry = kernel(phases(space, 1, phase("update", IN_DRAM, 4 * IN_DRAM)), "update")
    assert "bytes_error" not in entry
    assert entry["bytes"]["DRAM"] == pytest.approx(24 * 4 * IN_DRAM, rel=0.05)


@pytest.mark.long
def test_each_phase_of_a_kernel_has_its_share(space):
    sizes, each = [IN_L1, IN_DRAM, IN_L2], MANY // 2
    entry = kernel(phases(space, 1, *(phase("update", size, each) for size in sizes)), "update")
    assert_traffic(entry, L2=48 * each, L3=24 * each, DRAM=24 * each)


@pytest.mark.long
def test_phases_that_take_turns_have_their_shares(space):
    turns = [phase("update", size, MANY // 32) for size in (IN_L1, IN_DRAM)]
    assert_traffic(kernel(phases(space, 1, "x16", *turns), "update"), DRAM=12 * MANY)


@pytest.mark.long
def test_a_kernel_that_comes_late_gets_a_burst(space):
    profile = phases(space, 1, phase("update", IN_L1, MANY), phase("shift", IN_DRAM, MANY // 8))
    assert_traffic(kernel(profile, "shift"), DRAM=16 * MANY // 8)
    assert kernel(profile, "update")["bytes"]["DRAM"] < 0.01 * 24 * MANY


def test_a_window_has_every_level(space):
    window = ["--start-after", "100ms", "--duration", "1s", "--end-program"]
    profile = phases(space, 1, phase("update", IN_DRAM, 1000 * MANY), options=window)
    entry = kernel(profile, "update")
    assert_traffic(entry, **dict.fromkeys(LEVELS, 12 * entry["flops"]))


@pytest.mark.long
def test_only_a_single_run_says_how_far_counting_slowed_each_kernel(space):
    work = phase("update", IN_L1, MANY // 4)
    assert "counting_slowdown" not in kernel(phases(space, 1, work), "update")
    assert "slowed" not in space.last.stderr
    slowdown = kernel(phases(space, 1, work, options=["--single-run"]), "update")
    slowdown = slowdown["counting_slowdown"]
    assert 1 < slowdown < 5
    assert re.search(rf"^ *update .* {slowdown:.1f}x$", space.last.stderr, re.M)


ADDS = "volatile double x; int main(void) { for (int i = 0; i < 1000; i++) { %s } }"


def test_a_program_that_is_replaced_between_its_runs_is_translated_anew(space):
    """Both have their code at one address, and the copy has one name, inode and size."""
    for name, body in ("adds", "x += 3;"), ("multiplies", "x *= 3;"):
        space.compile(space.write(f"{name}.c", ADDS % body), "-O1", "-no-pie")
    script = "for p in adds multiplies adds adds; do cat $p >copy; chmod +x copy; ./copy; done"
    profile = space.profile("sh", "-c", script)
    mix = [
        entry for found in profile["kernels"] if found["name"] == "main" for entry in found["mix"]
    ]
    assert {op: sum(e["flops"] for e in mix if e["op"] == op) for op in ("add", "mul")} == {
        "add": 3000,
        "mul": 1000,
    }
