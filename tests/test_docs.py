"""The manual's examples. `sh` and `python` blocks run; `console` blocks are only parsed."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from fetometry.cli import app
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.vocabulary import Reason
from tests.support import ROOT, run

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "src/fetometry/models/README.md",
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work_and_its_links_lead_somewhere(page, scans, labels):
    write_simulated_exam(Path("fetometry-demo/scans"))
    shutil.copytree(labels, "labels")
    Path("scales.csv").write_text("filename,mm_per_pixel\nhead.png,0.15\n")
    text, namespace = page.read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, namespace)
        for line in re.findall(r"^fetometry (.*)", block.replace("\\\n", ""), re.MULTILINE):
            name, *arguments = shlex.split(line, comments=True)
            typer.main.get_command(app).commands[name].make_context(name, list(arguments))
            if language == "sh":
                run(name, *arguments)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for module in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert any((root / module).exists() for root in (ROOT, ROOT / "src/fetometry")), module


def test_every_reason_code_is_explained():
    page = (ROOT / "docs/record.md").read_text()
    assert [reason for reason in Reason if f"`{reason}`" not in page] == []
