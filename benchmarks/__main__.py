"""Time everything: `python -m benchmarks`. Name sections to run only those."""

import compileall
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import fetometry
from benchmarks import features, node, page, peers, studies
from benchmarks.inputs import Inputs


def _apart(*arguments):
    """For a benchmark that changes its process, as by limiting threads."""
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def live(_inputs):
    _apart("benchmarks.live")


def downloads(_inputs):
    _apart("benchmarks.exports", "2000", "20000")


SECTIONS = (
    *(peers.start, peers.net, peers.cpbt, peers.invariant),
    *(features.stills, features.clips, live, features.exams, features.research),
    *(studies.audits, studies.cohorts, studies.sheets, features.formulas),
    *(page.page, downloads, node.node, studies.training),
)

by_name = {section.__name__: section for section in SECTIONS}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"No section {', '.join(unknown)}. There are: {', '.join(by_name)}.")
compileall.compile_dir(Path(fetometry.__file__).parent, quiet=1)  # as an install does
with tempfile.TemporaryDirectory() as scratch:
    inputs = Inputs(Path(scratch))
    for name in sys.argv[1:] or by_name:
        started = time.perf_counter()
        by_name[name](inputs)
        print(f"{name} took {time.perf_counter() - started:.0f} s\n", file=sys.stderr)
