"""One entry in the table of anatomy is all that a new measurement needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fetometry
from tests.support import ROOT

ENTRY = """    HUMERUS = (
        "humerus",
        Structure("humerus", is_line=True),
        Measure("HL", "Humerus length", ("humerus", Caliper.LENGTH)),
    )
"""


def test_a_humerus_goes_through_labels_records_overlays_tables_and_the_sr():
    copy = shutil.copytree(Path(fetometry.__file__).parent, Path("patched/fetometry"))
    table, last = (copy / "model/anatomy.py").read_text(), '    OTHER = "other"\n'
    (copy / "model/anatomy.py").write_text(table.replace(last, ENTRY + last))
    done = subprocess.run(
        [sys.executable, "-m", "tests.model.humerus"],
        env=os.environ | {"PYTHONPATH": f"{copy.parent.absolute()}{os.pathsep}{ROOT}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "All through\n"), done.stderr
