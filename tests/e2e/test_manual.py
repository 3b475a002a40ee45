"""The man pages stay in step with --help."""

import re

from harness import ROOT


def test_every_command_and_option_has_its_man_page_entry(bare):
    commands = re.findall(r"^  (\w+)  +[A-Z]", bare.roofline("--help").stdout, re.M)
    assert {"measure", "profile", "plot", "report"} <= set(commands)
    for command in commands:
        options = bare.roofline(command, "--help").stdout.split("Options:")[1]
        page = (ROOT / "man" / f"roofline-{command}.1").read_text()
        assert set(re.findall(r"^  (?:-\w, )?--([\w-]+)", options, re.M)) - {"help"} == set(
            re.findall(r"^\.It .*Fl -([\w-]+)", page, re.M)
        ), command
        assert f"roofline-{command}" in (ROOT / "man" / "roofline.1").read_text()


def test_every_help_has_examples_whose_options_exist(bare):
    for command in re.findall(r"^  (\w+)  +[A-Z]", bare.roofline("--help").stdout, re.M):
        options, examples = bare.roofline(command, "--help").stdout.split("Examples:\n")
        assert f"  roofline {command}" in examples
        assert set(re.findall(r" (--[a-z][\w-]*)", examples)) <= set(options.split()), command


def test_links_in_the_docs_exist():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page.name, name)
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page.name, name, anchor)


def test_the_source_files_that_the_architecture_page_names_exist():
    page = (ROOT / "docs" / "architecture.md").read_text()
    names = re.findall(r"`(?:src/)?((?!microbench)[a-z]+/[\w/]+\.[ch])`", page)
    assert names and not [name for name in names if not (ROOT / "src" / name).exists()]
