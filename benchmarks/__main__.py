"""Time everything: `python -m benchmarks`. Name sections to run only those."""

import compileall
import sys
import tempfile
from pathlib import Path

import fetometry
from benchmarks import features, node, page, peers, studies
from benchmarks.inputs import Inputs

SECTIONS = (
    *(peers.start, peers.net, peers.cpbt, peers.invariant),
    *(features.stills, features.clips, features.exams, page.page, studies.sheets),
    *(studies.audits, studies.cohorts, node.node, studies.training),
)

by_name = {section.__name__: section for section in SECTIONS}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"No section {', '.join(unknown)}. There are: {', '.join(by_name)}.")
compileall.compile_dir(Path(fetometry.__file__).parent, quiet=1)  # as an install does
with tempfile.TemporaryDirectory() as scratch:
    inputs = Inputs(Path(scratch))
    for name in sys.argv[1:] or by_name:
        by_name[name](inputs)
