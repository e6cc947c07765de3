"""The manual's examples. `sh` and `python` blocks run; `console` blocks are only parsed."""

import re
import shlex
import shutil
import subprocess
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest
import typer

from fetometry.cli import app
from fetometry.cohorts.exclusions import Excluded
from fetometry.demo.simulated_cohort import write_simulated_cohort
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.exams.exam import ConflictCode, FlagCode
from fetometry.model.vocabulary import Reason
from tests.pacs.support import archived, free_port, is_listening, wait_until_sent
from tests.support import COMMAND, ROOT, needs_program, run, running, wait_until

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    ROOT / "src/fetometry/models/README.md",
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_work_and_its_links_lead_somewhere(page, scans, labels):
    write_simulated_exam(Path("fetometry-demo/scans"))
    Path("fetometry-demo/visits.csv").write_bytes(
        write_simulated_cohort(Path("fetometry-demo/cohort"))
    )
    shutil.copytree(labels, "labels")
    Path("scales.csv").write_text("filename,mm_per_pixel\nhead.png,0.15\n")
    text, namespace = page.read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block, namespace)
        for line in re.findall(
            r"^fetometry (.*)", block.replace("\\\n", "").replace(" &", ""), re.MULTILINE
        ):
            name, *arguments = shlex.split(line, comments=True)
            typer.main.get_command(app).commands[name].make_context(name, list(arguments))
            if language == "sh":
                run(name, *arguments)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link
    for module in re.findall(r"`(\w+/[\w/]+\.py)`", text):
        assert any((root / module).exists() for root in (ROOT, ROOT / "src/fetometry")), module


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
