"""A run on some of a measured machine's CPUs uses that measurement."""

import os

import pytest

from harness import ROOFLINE


@pytest.fixture
def whole(measured):
    machine = measured.load("machine.yaml")
    if machine["topology"]["cores"] < 2 or "cpu_quota" in machine["topology"]:
        pytest.skip("this needs two whole cores")
    if any("core_kind" in cache for cache in machine["devices"][0]["caches"]):
        pytest.skip("this needs cores of one kind")
    return machine


def on_one_cpu(space, *options):
    cpu = min(os.sched_getaffinity(0))
    command = [ROOFLINE, "profile", "--backend", "none", "-o", "out.yaml", *options, "true"]
    return str(cpu), space.run("taskset", "-c", cpu, *command).stderr, space.load("out.yaml")


def of_one_core(machine, kind):
    entries = [entry for entry in machine["devices"][0][kind] if entry["threads"] == 1]
    return sorted(entries, key=str)


def test_taskset_takes_one_cores_roofs_from_the_cache(space, whole):
    cpu, messages, profile = on_one_cpu(space)
    machine = profile["machine"]
    assert "Measuring" not in messages and "for the 1 core" in messages
    assert len(list(space.cache.glob("roofline/machine-*.yaml"))) == 1
    assert (machine["topology"]["cores"], machine["topology"]["cpu_set"]) == (1, cpu)
    assert machine["topology"]["measured_cpu_set"] == whole["topology"]["cpu_set"]
    assert machine["date"] == whole["date"] and "foreign_machine" not in profile
    assert machine["devices"][0]["caches"] == whole["devices"][0]["caches"]
    for kind in ("compute", "memory"):
        assert sorted(machine["devices"][0][kind], key=str) == of_one_core(whole, kind)
    assert "ceilings_bounded" not in machine["warning_codes"]


def test_a_given_file_is_narrowed_only_for_fewer_cpus(bare, measured, whole):
    file = measured.path / "machine.yaml"
    cpu, _, profile = on_one_cpu(bare, "--machine", file)
    assert profile["machine"]["topology"]["cpu_set"] == cpu
    assert {entry["threads"] for entry in profile["machine"]["devices"][0]["memory"]} == {1}
    bare.roofline("profile", "--backend", "none", "--machine", file, "-o", "all.yaml", "true")
    assert bare.load("all.yaml")["machine"] == whole


def test_a_steady_measurement_is_preferred_and_broken_files_are_passed_over(space, whole):
    (cached,) = space.cache.glob("roofline/machine-*.yaml")
    steady = cached.read_text().replace("noisy: true\n", "")
    cached.write_text(steady.replace("devices:", "noisy: true\ndevices:"))
    cached.with_name("machine-steady.yaml").write_text(steady)
    cached.with_name("machine-broken.yaml").write_text(steady[: len(steady) // 2])
    _, messages, profile = on_one_cpu(space)
    assert "Measuring" not in messages and "noisy" not in profile["machine"]
