"""Each warning has a stable code beside its text."""

import json
import re

import pytest
import yaml

from harness import FIXTURES, ROOT


def documented_codes():
    return re.findall(r"^\| `(\w+)` \|", (ROOT / "docs" / "warnings.md").read_text(), re.M)


def reopened(bare, tmp_path, **keys):
    document = yaml.safe_load((FIXTURES / "machine-1.yaml").read_text())
    path = tmp_path / "edited.yaml"
    path.write_text(json.dumps({**document, **keys}))
    return json.loads(bare.roofline("report", path, "--format", "json").stdout)


def test_the_documented_codes_are_those_of_the_program(bare, tmp_path):
    codes = documented_codes()
    header = (ROOT / "src" / "model" / "warnings.h").read_text()
    declared = re.findall(r"^    WARNING_(\w+),", header, re.M)
    assert sorted(declared) == sorted(["CODE_COUNT", *map(str.upper, codes)])
    texts = [f"Text {i}." for i in range(len(codes))]
    result = reopened(bare, tmp_path, warnings=texts, warning_codes=codes)
    assert (result["warning_codes"], result["warnings"]) == (codes, texts)
    assert list(result)[-1] == "warnings"


@pytest.mark.parametrize(
    "codes, expected",
    [
        (None, ["other", "other"]),
        (["throttling"], ["other", "other"]),
        (["throttling", "cpu_quota", "little_memory"], ["other", "other"]),
        ("throttling", ["other", "other"]),
        (["from_a_later_release", "throttling"], ["other", "throttling"]),
        ([{"a": 1}, None], ["other", "other"]),
    ],
)
def test_a_code_that_cannot_be_trusted_is_neutral(bare, tmp_path, codes, expected):
    result = reopened(bare, tmp_path, warnings=["One.", "Two."], warning_codes=codes)
    assert (result["warning_codes"], result["warnings"]) == (expected, ["One.", "Two."])


def test_comparisons_and_projections_have_codes(bare, tmp_path):
    compared = json.loads(bare.roofline("compare", "a100", "h100", "--format", "json").stdout)
    assert "datasheets_only" in compared["warning_codes"]
    assert len(compared["warning_codes"]) == len(compared["warnings"])
    table = tmp_path / "points.csv"
    table.write_text("name,flops,bytes,time\nk,1e9,1e9,1\n")
    projected = json.loads(
        bare.roofline("project", table, "--to", "h100", "--format", "json").stdout
    )
    texts = dict(zip(projected["warning_codes"], projected["warnings"]))
    assert "names no unit" in texts["unit_assumed"]
    assert "holds no machine" in texts["no_source_machine"]
