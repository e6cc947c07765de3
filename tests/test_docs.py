"""The manual's examples. `sh` and `python` blocks run; `console` blocks are only parsed."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
import typer

from fetometry.cli import app
from fetometry.cohorts.exclusions import Excluded
from fetometry.demo.simulated_cohort import write_simulated_cohort
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.exams.exam import ConflictCode
from fetometry.model.flags import FlagCode
from fetometry.model.vocabulary import VERSION, Reason
from tests.pacs.support import archived, free_port, is_listening, wait_until_sent
from tests.support import COMMAND, ROOT, needs_program, run, running, wait_until

# What each tutorial tells its reader to expect.
TUTORIALS = {
    "tutorial-exam.md": ("Growth restriction is not known", "Early growth restriction"),
    "tutorial-cohort.md": ("Files measured | 30 |", "Rows with a weight centile | 10 |"),
    "tutorial-audit.md": ("no difference shown | | Ben", "no difference shown | | Cleo", "differs"),
    "tutorial-scanner.md": ("Their patients: 48", "Wrote site.onnx"),
}
PAGES = [
    ROOT / "README.md",
    *(page for page in sorted(ROOT.glob("docs/*.md")) if page.name not in TUTORIALS),
    ROOT / "src/fetometry/models/README.md",
]


def blocks_of(text):
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def single_spaced(text):
    return " ".join(text.split())


def run_examples(text):
    """Gives all that their commands printed."""
    namespace, printed = {}, ""
    for language, block in blocks_of(text):
        if language == "python":
            exec(block, namespace)
        for line in re.findall(
            r"^fetometry (.*)", block.replace("\\\n", "").replace(" &", ""), re.MULTILINE
        ):
            name, *arguments = shlex.split(line, comments=True)
            typer.main.get_command(app).commands[name].make_context(name, list(arguments))
            if language == "sh":
                printed += run(name, *arguments).stdout
    return single_spaced(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work_and_its_links_lead_somewhere(page, scans, labels):
    """`make docs` checks the anchors too."""
    text = page.read_text()
    if "fetometry-demo/scans" in text:
        write_simulated_exam(Path("fetometry-demo/scans"))
    if "fetometry-demo/cohort" in text:
        sheet = write_simulated_cohort(Path("fetometry-demo/cohort"))
        Path("fetometry-demo/visits.csv").write_bytes(sheet)
    shutil.copytree(labels, "labels")
    Path("scales.csv").write_text("filename,mm_per_pixel\nhead.png,0.15\n")
    run_examples(text)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for module in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert any((root / module).exists() for root in (ROOT, ROOT / "src/fetometry")), module


@pytest.mark.parametrize("name", TUTORIALS)
def test_a_tutorial_works_in_an_empty_folder(name):
    printed = run_examples((ROOT / "docs" / name).read_text())
    for expected in TUTORIALS[name]:
        assert expected in printed


def apply_addition(diff):
    """Its added lines go after its one line of context or, with none, into a new file."""
    heading, *lines = diff.splitlines(keepends=True)
    path = Path(heading.removeprefix("+++").strip())
    edited = "".join(line[1:] for line in lines)
    if lines[0].startswith(" "):
        context, text = lines[0][1:], path.read_text()
        assert text.count(context) == 1
        edited = text.replace(context, edited)
    path.write_text(edited)


def test_the_contributors_examples_work_on_a_copy_of_the_source():
    shutil.copytree(ROOT / "src/fetometry", "src/fetometry")
    programs = {".venv/bin/fetometry": COMMAND, ".venv/bin/python": [sys.executable]}
    environment = os.environ | {"PYTHONPATH": str(Path("src").absolute())}
    printed = ""
    for language, block in blocks_of((ROOT / "docs/contributing.md").read_text()):
        if language == "diff":
            apply_addition(block)
        elif language == "bash":
            for program, *arguments in map(shlex.split, block.splitlines()):
                command = [*programs[program], *arguments]
                printed = subprocess.check_output(command, env=environment, text=True)
        else:
            assert single_spaced(block) in single_spaced(printed)


def test_the_version_is_the_same_everywhere():
    citation = (ROOT / "CITATION.cff").read_text()
    version, day = re.search(r"^version: (.*)\ndate-released: (.*)", citation, re.M).groups()
    assert version == VERSION
    assert f"\n## {version} ({day})\n" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    ("codes", "name"),
    [(Reason, "record"), (Excluded, "cohorts"), (ConflictCode, "exams"), (FlagCode, "exams")],
)
def test_every_code_is_explained(codes, name):
    page = (ROOT / f"docs/{name}.md").read_text()
    assert [code for code in codes if f"`{code}`" not in page] == []


@needs_program("storescu")
def test_the_nodes_walkthrough():
    """On free ports, and with the node's own pause in place of the reader's."""
    write_simulated_exam(Path("fetometry-demo/scans"))
    block = re.search(r"```bash\n(.*?)```", (ROOT / "docs/node.md").read_text(), re.DOTALL)[1]
    archive_port, node_port = free_port(), free_port()
    block = block.replace("4242", str(archive_port)).replace("11112", str(node_port))
    with ExitStack() as stack, Path("node.log").open("w") as log:
        for line in block.splitlines():
            program, *arguments = shlex.split(line.replace(" &", ""), comments=True)
            command = [*(COMMAND if program == "fetometry" else [program]), *arguments]
            if " &" in line:
                stack.enter_context(running(*command, stderr=log))
                wait_until(partial(is_listening, node_port if "node" in line else archive_port))
            else:
                subprocess.run(command, check=True)
        wait_until_sent(2)
    assert len(archived()) == 1
