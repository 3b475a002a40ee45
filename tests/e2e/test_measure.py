"""`roofline measure`. These check what is measured and how it is recorded, never how fast."""

import json
import os
import re

import pytest

from harness import ROOFLINE, cpu_has


@pytest.fixture
def device(measured):
    return measured.load("machine.yaml")["devices"][0]


def best(entries, key, **wanted):
    return max(entry[key] for entry in entries if wanted.items() <= entry.items())


def test_writes_the_file_the_chart_and_the_cached_copy(measured):
    machine = measured.load("machine.yaml")
    assert {"machine.svg", "machine.yaml"} <= set(measured.files())
    assert len(list(measured.cache.glob("roofline/machine-*.yaml"))) == 1
    assert machine["format"] == "roofline-machine/1"
    assert {"name", "host", "cpu", "date", "topology", "tool_version"} <= set(machine)
    assert json.loads(measured.output.stdout) == machine


def test_every_instruction_set_of_this_cpu_has_its_ceilings(device):
    found = {(entry["precision"], entry["isa"], entry["op"]) for entry in device["compute"]}
    sets = {
        "scalar": ["sse2", "fma"],
        "sse": ["sse2", "fma"],
        "avx2": ["avx2", "fma"],
        "avx512": ["avx512f"],
        "neon": ["asimd"],
        "sve": ["sve"],
    }
    expected = {
        (precision, isa, op)
        for precision in ("fp64", "fp32")
        for isa, flags in sets.items()
        if cpu_has(*flags)
        for op in ("fma", "add", "mul", "div", "sqrt")
    }
    extras = {
        "avx512_bf16": ("bf16", "avx512", "dot"),
        "avx512_vnni": ("int8", "avx512", "dot"),
        "avx512_fp16": ("fp16", "avx512", "fma"),
    }
    assert expected | {entry for flag, entry in extras.items() if cpu_has(flag)} <= found


def test_every_level_has_its_patterns(device):
    assert {cache["level"] for cache in device["caches"]} >= {"L1", "L2"}
    for level in [cache["level"] for cache in device["caches"]] + ["DRAM"]:
        patterns = {entry["pattern"] for entry in device["memory"] if entry["level"] == level}
        assert patterns >= {"load", "store", "copy", "triad", "update"}
    assert {entry["access_bytes"] for entry in device["memory"]} >= {4, 8, 16}


def test_working_sets_lie_within_their_level(device):
    usable = {cache["level"]: cache["usable_bytes"] for cache in device["caches"]}
    levels = sorted(usable) + ["DRAM"]
    for entry in device["memory"]:
        position = levels.index(entry["level"])
        if entry["threads"] == 1 and "core_kind" not in entry:
            assert entry["working_set_bytes"] <= usable.get(entry["level"], 2**62)
            assert not position or entry["working_set_bytes"] > usable[levels[position - 1]]


def test_write_allocate_is_counted_below_l1(device):
    factors = {"load": 1, "store": 2, "copy": 3 / 2, "triad": 4 / 3, "update": 1, "triad_nt": 1}
    for entry in device["memory"]:
        if entry["pattern"] in factors:
            factor = 1 if entry["level"] == "L1" else factors[entry["pattern"]]
            assert entry["gbytes_per_s"] == pytest.approx(
                factor * entry["requested_gbytes_per_s"], rel=1e-4
            )


def test_a_ceiling_is_the_best_of_several_windows(device):
    for entry in device["compute"] + device["memory"]:
        rate = entry.get("gflops") or entry["gbytes_per_s"]
        assert entry["windows"] >= 2 and 0 < entry["median"] <= rate
        assert entry["spread"] == pytest.approx(1 - entry["median"] / rate, abs=1e-4)
        of_the_best = rate / entry["clock_ghz"] / entry["threads"]
        if entry.get("level") in ("L3", "DRAM"):
            assert entry["per_cycle"] == pytest.approx(of_the_best, rel=1e-4)
        else:  # It may be another window's.
            assert of_the_best / 3 < entry["per_cycle"] < of_the_best * 3


def test_ideal_ceilings_are_no_lower_than_measured_ones(measured, device):
    counts = {entry["threads"] for entry in device["compute"]}
    topology = measured.load("machine.yaml")["topology"]
    assert 1 in counts and (topology["cores"] in counts or "cpu_quota" in topology)
    for threads in counts:
        for precision in ("fp64", "fp32"):
            wanted = {"precision": precision, "threads": threads}
            assert best(device["ideal"]["compute"], "gflops", **wanted) >= best(
                device["compute"], "gflops", **wanted
            )
        assert best(device["ideal"]["memory"], "gbytes_per_s", level="registers", threads=threads)


@pytest.mark.long
def test_one_granted_core_portable_loops_and_sustain(bare):
    cpu = max(os.sched_getaffinity(0))
    result = bare.run(
        "taskset",
        "-c",
        cpu,
        ROOFLINE,
        "measure",
        "--isa",
        "generic",
        "--sustain",
        "500ms",
        "-o",
        "one.yaml",
    )
    machine = bare.load("one.yaml")
    device = machine["devices"][0]
    assert machine["topology"]["cpu_set"] == str(cpu)
    assert {(entry["isa"], entry["threads"]) for entry in device["compute"]} == {("generic", 1)}
    assert len(device["sustained"]) == 5 and device["sustained"][-1]["seconds"] >= 0.5
    assert "sustained for" in result.stdout and "one.svg" in bare.files()
    assert not list(bare.cache.glob("roofline/machine-*.yaml"))


@pytest.mark.long
def test_two_profiles_at_once_measure_once(bare):
    processes = [bare.start("profile", "-o", f"{name}.yaml", "true") for name in "ab"]
    messages = "".join(process.communicate()[1] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert messages.count("Measuring this machine") == 1


def test_an_old_noisy_measurement_is_made_again(space):
    (cached,) = space.cache.glob("roofline/machine-*.yaml")
    text = re.sub(r"date: .*", 'date: "2020-01-01T00:00:00Z"', cached.read_text())
    text = text.replace("noisy: true\n", "")
    cached.write_text(text)
    assert "days ago" in space.roofline("profile", "true").stderr
    cached.write_text(text.replace("devices:", "noisy: true\ndevices:"))
    with space.start("profile", "true") as process:
        first_line = process.stderr.readline()
        process.kill()
    assert "Measuring this machine" in first_line


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("--threads 0", "--threads"),
        ("--threads 1,,2", "--threads"),
        ("--threads two", "--threads"),
        ("--threads 99999", "can run at once"),
        ("--sustain soon", "60s"),
        ("--isa z80", "generic"),
        ("--device gpu", "gpu"),
        ("--format xml", "json"),
        ("-o no/such.yaml", "no/such.yaml"),
        ("--thread 1", "unknown option"),
        ("--threads", "needs a value"),
        ("stray", "stray"),
    ],
)
def test_bad_usage(bare, arguments, cause):
    assert cause in bare.roofline("measure", *arguments.split(), status=2).stderr
    assert bare.files() == []


def test_the_plan_for_128_cores_takes_under_30_seconds(bare):
    layout = "pack:2 [numa] l3:8(size=33554432) l2:8(size=524288) l1d:1(size=32768) core:1 pu:2"
    result = bare.roofline(
        "measure", "--dry-run", "--format", "json", env={"HWLOC_SYNTHETIC": layout}
    )
    plan = json.loads(result.stdout)
    assert plan["cores"] == 128 and plan["seconds"] <= 30 and not bare.files()
    assert {("all", 128), ("numa:1", 64), ("L3:0", 8)} <= {
        (team["placement"], team["threads"]) for team in plan["teams"]
    }
