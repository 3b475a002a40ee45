"""Reading files, and `roofline report`."""

import csv
import io
import json

import pytest
import yaml

from harness import FIXTURES, Workspace, kernel

MACHINE = FIXTURES / "machine-1.yaml"
PROFILE = FIXTURES / "profile-1.yaml"
HOSTILE = "=a`touch x`'\"@m <b>&#1;|*_\x1b[31m\nz"


def assert_contains(whole, part, where="file"):
    if isinstance(part, dict):
        for key in part:
            assert_contains(whole.get(key), part[key], f"{where}.{key}")
    elif isinstance(part, list):
        assert len(whole) == len(part), where
        for left, right in zip(whole, part):
            assert_contains(left, right, where)
    else:
        assert whole == part, where


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("*.yaml")), ids=lambda path: path.name)
def test_every_format_version_opens_whole(bare, fixture):
    saved = yaml.safe_load(fixture.read_text())
    # Of a trial log, these commands open the profile that it holds.
    assert_contains(bare.report(fixture), saved.get("profile", saved))


@pytest.mark.parametrize("form", ["yaml", "json"])
def test_its_own_output_reads_back_the_same(bare, form):
    bare.write("again", bare.roofline("report", PROFILE, "--format", form).stdout)
    assert bare.report("again") == bare.report(PROFILE)


@pytest.mark.parametrize(
    "name, bound, efficiency, gain",
    [
        ("dot", "DRAM", 0.9, 1 / 0.9),  # 18 GB read in 1 s, against 20 GB/s for reads alone
        ("assemble", "compute", 0.8, 20),  # 5 G scalar adds at 6.25 G/s
        ("chase", "none", 0.05, 20),
        ("gemm", "compute", 0.9, 1 / 0.9),  # against the 360 measured on four cores, not 4 x 100
        ("scalar_scan", "L1", 0.8, None),  # 8-byte loads; no gain without the lower levels
        ("unknown", None, None, None),  # far from compute and L1, with nothing known below
        ("brief", None, None, None),  # under 100 samples
    ],
)
def test_verdicts(bare, name, bound, efficiency, gain):
    entry = kernel(bare.report(PROFILE), name)
    assert entry.get("bound") == bound
    assert entry.get("efficiency") == pytest.approx(efficiency, rel=1e-4)
    assert entry.get("gain") == pytest.approx(gain, rel=1e-4)


def test_derived_figures(bare):
    profile = bare.report(PROFILE)
    entry = kernel(profile, "assemble")
    assert entry["gflops"] == 5 and entry["intensity"]["L1"] == 2.5
    assert entry["ideal_seconds"] == pytest.approx(5 / 150, rel=1e-4)
    assert entry["program_gain"] == pytest.approx(10 / 9.05, rel=1e-4)
    assert kernel(profile, "brief")["few_samples"]


def test_a_point_above_its_roof_is_warned_of_once_and_not_clipped(bare):
    bare.write("fast.yaml", PROFILE.read_text().replace("gflops: 360", "gflops: 200"))
    bare.write("again.yaml", bare.roofline("report", "fast.yaml", "--format", "yaml").stdout)
    profile = bare.report("again.yaml")
    assert kernel(profile, "gemm")["efficiency"] == pytest.approx(1.62)
    assert len([text for text in profile["warnings"] if "gemm runs at 162%" in text]) == 1


def test_counts_are_exact_to_2_63(bare):
    bare.write(
        "big.yaml", "format: roofline-profile/1\nkernels: [{name: k, flops: %d}]" % (2**63 - 1)
    )
    assert bare.report("big.yaml")["kernels"][0]["flops"] == 2**63 - 1


def test_tables(bare):
    table = bare.roofline("report", PROFILE, MACHINE).stdout
    assert "DRAM (90%)" in table and "scalar add (80%)" in table and "solver.c:88" in table
    assert "L3 4 MiB of 8 MiB" in table and "fp64 scalar div" not in table
    assert "fp64 scalar div" in bare.roofline("report", "--all", MACHINE).stdout
    rows = list(
        csv.DictReader(io.StringIO(bare.roofline("report", PROFILE, "--format", "csv").stdout))
    )
    assert rows[0]["name"] == "dot" and rows[0]["bytes_DRAM"] == "18000000000"
    assert list(rows[0])[25:28] == ["source", "device", "launches"]
    assert len(bare.report(PROFILE, MACHINE)) == 2


@pytest.mark.parametrize(
    "name, shown", [("- a", r"\- a"), ("    1. a", r"1\. a"), ("# a", r"\# a")]
)
def test_a_name_starts_no_markdown_block(bare, name, shown):
    bare.write("odd.yaml", PROFILE.read_text().replace("name: solver", f"name: '{name}'"))
    assert bare.roofline("report", "odd.yaml", "--format", "markdown").stdout.startswith(shown)


def test_names_stay_text_in_every_format(bare):
    bare.write("odd.yaml", PROFILE.read_text().replace("name: dot", f"name: {json.dumps(HOSTILE)}"))
    assert bare.report("odd.yaml")["kernels"][0]["name"] == HOSTILE
    printed = {
        form: bare.roofline("report", "odd.yaml", "--format", form).stdout
        for form in ("table", "csv", "markdown")
    }
    assert not any("\x1b" in text for text in printed.values())
    assert list(csv.reader(io.StringIO(printed["csv"])))[1][0].startswith("'=a`touch x`'\"@m")
    assert "<b>" not in printed["markdown"] and "\\`touch x\\`" in printed["markdown"]


@pytest.mark.parametrize(
    "text", ["1.5", "007", "yes", "null", "1e3", "2026-01-01", "-.inf", "a: b"]
)
def test_strings_that_look_like_something_else_stay_strings(bare, text):
    bare.write("odd.yaml", PROFILE.read_text().replace("name: dot", f"name: '{text}'"))
    printed = bare.roofline("report", "odd.yaml", "--format", "yaml").stdout
    assert yaml.safe_load(printed)["kernels"][0]["name"] == text


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: ("```yaml\n" + text + "```\n").encode(),
        lambda text: text.replace("source: measured", "source: Measured").encode(),
        lambda text: text.encode("utf-16-be"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-32"),
        lambda text: text.encode("utf-32-be"),
        lambda text: text.encode("cp1252"),
        lambda text: ("---\n" + text + "future_key: [1, {a: 2}]\n---\n").encode(),
        lambda text: text.replace("level: DRAM", "Level: dram").replace("/1", "/1.3").encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
        lambda text: text.replace(
            "- {precision: fp64, isa: scalar, op: fma",
            "- &s {precision: fp64, " "isa: scalar, op: fma",
        )
        .replace("{precision: fp64, isa: scalar, op: add, threads: 1,", "{<<: *s, op: add,")
        .encode(),
    ],
)
def test_however_a_file_was_saved(bare, save):
    text = MACHINE.read_text().replace("host: example", "host: café")
    bare.write("plain.yaml", text)
    bare.write("saved.yaml", save(text))
    assert bare.report("saved.yaml") == bare.report("plain.yaml")


@pytest.mark.parametrize("name", ["café", "5 µs", "naïve", "año", "Ø–€"])
def test_a_few_letters_of_windows_1252_are_not_taken_for_another_code_page(
    bare: Workspace, name: str
) -> None:
    bare.write("points.csv", f"name,flops,bytes,seconds\n{name},1,2,3\n".encode("cp1252"))
    assert bare.report("points.csv")["kernels"][0]["name"] == name


@pytest.mark.parametrize("rows, outcome", [(1, "as Windows-1252"), (20, "read as \ufffd")])
def test_a_stray_byte_in_utf8_is_named(bare: Workspace, rows: int, outcome: str) -> None:
    text = "name,flops,bytes,seconds\n" + "".join(f"naïve_Δt{i},1,2,3\n" for i in range(rows))
    bare.write("points.csv", text.encode() + b"x\xe9,1,2,3\n")
    warning = bare.roofline("report", "points.csv").stderr
    assert f"points.csv:{rows + 2}: byte 0xE9 is not UTF-8" in warning and outcome in warning


def test_json_with_characters_beyond_the_basic_plane(bare):
    name = "\U0001f680 \\ud83d\\ude80 \x85\x7f"
    bare.write("odd.json", json.dumps({"kernels": [{"name": name}]}))
    bare.write("again.json", bare.roofline("report", "odd.json", "--format", "json").stdout)
    assert bare.report("again.json")["kernels"][0]["name"] == name


def test_a_profile_written_by_hand(bare):
    bare.write(
        "own.yaml",
        "kernels:\n- {name: a, flops: 2 GFLOP, bytes: {dram: 1.8 GB}, seconds: 4 ms}\n"
        "- {name: b, intensity: 0.5, gflops: 0.09 TFLOP/s}\n",
    )
    first, second = bare.report("own.yaml", "v100")[0]["kernels"]
    assert (first["gflops"], first["efficiency"], second["efficiency"]) == (500, 0.5, 0.2)


def test_files_beyond_the_limits_are_refused(bare):
    with open(bare.path / "huge.yaml", "wb") as huge:
        huge.truncate(513 << 20)
    assert "limit of 512 MiB" in bare.roofline("report", "huge.yaml", status=2).stderr
    bare.write("wide.csv", "name,flops\n" + "," * 32_000_000)
    assert "limit of 32000000 values" in bare.roofline("report", "wide.csv", status=2).stderr
    ceilings = ", ".join(["{level: L1, gbytes_per_s: 1}"] * 10_001)
    bare.write("many.yaml", f"devices: [{{id: cpu, memory: [{ceilings}]}}]\n")
    assert "limit of 10000 ceilings" in bare.roofline("report", "many.yaml", status=2).stderr


def test_a_file_cut_anywhere_is_refused(bare):
    text = PROFILE.read_text()
    ends = [index + 1 for index, char in enumerate(text[:-1]) if char == "\n"]
    for end in ends + list(range(7, len(text) - 2, 131)):
        bare.write("cut.yaml", text[:end])
        assert "cut.yaml" in bare.roofline("report", "cut.yaml", status=2).stderr


BOMB = "a: &a [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"{new}: &{new} [{', '.join(['*' + old] * 9)}]\n" for old, new in zip("abcdefghi", "bcdefghij")
)


@pytest.mark.parametrize(
    "content, cause",
    [
        ("", "empty"),
        (b"\x7fELF\x02\x01\x01\0\0\0\xff", "not a text file"),
        ("services: {web: 1}\n", "not a roofline file"),
        ("just words\n", "not a roofline file"),
        ("format: roofline-machine/2\n", "roofline-machine/2"),
        ("format: roofline-machine/1\ndevices: []\n", "no ceilings"),
        ("format: roofline-machine/1\ndevices: 3\n", ":2: devices must be a list"),
        ("format: roofline-profile/1\nkernels:\n- {name: a, seconds: .nan}\n", ":3: seconds"),
        ("format: roofline-profile/1\nkernels:\n- {name: a, flops: -1}\n", ":3: flops"),
        ("format: roofline-profile/1\nkernels:\n- name: a\n  seconds: 1,5\n", ":4: seconds"),
        ("format: roofline-profile/1\nkernels: []\nkernels: []\n", "twice"),
        ("kernels:\n- {name: a, seconds: 1,5}\n", ':2: "5" stands here as a key'),
        ("kernels:\n- {name: a, flops:5, seconds: 1}\n", ":2: "),
        ("kernels:\n- {name: f<a, b>, flops: 5}\n", "Put quotes around"),
        ("kernels:\n- name: a\n\u00a0\u00a0flops: 5\n", ":3: this line has no-break spaces"),
        ("kernels:\n- name: a\n\tflops: 5\n", ":3: not valid YAML (found a tab"),
        ("kernels:\n- {name: a, bytes: 5}\n", "such as {DRAM: 24e9}"),
        ("kernels:\n\n- name: \x1b\n", ":3: not valid YAML"),
        ("[" * 1000, "nested"),
        ('["\\ud83d\\ude80", ' + "[" * 100 + "]" * 101, "not valid YAML"),
        ('{"name": "\\ud83d\\ude80", "kernels": [{"name": "a"}', "cut short"),
        (BOMB, "aliases"),
        ("a: &a [*a]", "aliases"),
    ],
)
@pytest.mark.parametrize("command", ["report", "plot"])
def test_bad_files_are_refused_with_the_cause(bare, command, content, cause):
    bare.write("bad.yaml", content)
    result = bare.roofline(command, "bad.yaml", status=2)
    assert cause in result.stderr and "bad.yaml" in result.stderr
    assert bare.files() == ["bad.yaml"] and not result.stdout


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["frobnicate"],
        ["report"],
        ["report", "missing.yaml"],
        ["report", "."],
        ["plot"],
        ["profile"],
    ],
)
def test_bad_usage(bare, arguments):
    assert "roofline:" in bare.roofline(*arguments, status=2).stderr


def test_long_names_that_differ_only_in_their_templates_are_told_apart(bare):
    name = "void library::detail::elementwise_kernel<128, 4, library::{}Functor<float>>(int, char*)"
    rows = "".join(f'"{name.format(word)}",2e9,1e9,1\n' for word in ("Add", "Scale"))
    bare.write("points.csv", "name,flops,bytes,seconds\n" + rows)
    for command in ["report"], ["compare", "points.csv"], ["project", "--to", "a100"]:
        table = bare.roofline(*command, "points.csv").stdout
        assert "_kernel<…AddFunctor…>" in table and "_kernel<…ScaleFunctor…>" in table


def test_a_kernel_of_an_unknown_kind_keeps_its_word_and_the_keys_of_every_kind(bare):
    mixed = {"name": "k", "kind": "wavefront", "function": "f", "inlined": "g", "iterations": 8}
    mixed |= {"entries": 2, "parent": "p", "counted_on": "cpu", "launches": 3}
    bare.write("p.yaml", json.dumps({"kernels": [mixed, {"name": "plain"}]}))
    kernels = json.loads(bare.roofline("report", "p.yaml", "--format", "json").stdout)["kernels"]
    assert_contains(kernels[0], mixed)
    assert "kind" not in kernels[1]
    table = bare.roofline("report", "p.yaml", "--format", "csv").stdout
    assert [row["kind"] for row in csv.DictReader(io.StringIO(table))] == ["wavefront", ""]


def test_unknown_words_of_provenance_are_shown_and_saved_as_written(bare):
    profile = yaml.safe_load(PROFILE.read_text())
    levels = {"L1": "counted", "L2": "divined", "DRAM": "sampled, multiplexed, reads only"}
    profile["method"] |= {"time": "dreamt", "flops": "guessed", "bytes": levels}
    profile["runs_match"] = "roughly"
    profile["machine"]["source"] = "rumoured"
    bare.write("p.yaml", json.dumps(profile))
    again = json.loads(bare.roofline("report", "p.yaml", "--format", "json").stdout)
    assert again["method"] == profile["method"]
    assert (again["runs_match"], again["machine"]["source"]) == ("roughly", "rumoured")
    text = " ".join(bare.roofline("report", "p.yaml").stdout.split())
    assert "(rumoured figures)" in text
    assert "FLOPs guessed; L1 bytes counted; L2 bytes divined; DRAM bytes sampled, " in text
    assert "reads only (a lower bound)" in text
