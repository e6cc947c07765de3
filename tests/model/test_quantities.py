"""One entry in the table of quantities is all that a value which no image shows needs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fetometry
from tests.support import ROOT

ENTRY = """Quantity("DV_PI", "Ductus venosus PI", INDEX, (0.3, 5), Concept("12008-9", "PI"),
    Section.FETAL_VESSELS, Concept("367624001", "Ductus venosus", "SCT")),"""


def test_a_doppler_index_goes_from_a_sheet_an_sr_and_an_option_to_every_output():
    copy = shutil.copytree(Path(fetometry.__file__).parent, Path("patched/fetometry"))
    table = copy / "model/quantities.py"
    table.write_text(table.read_text().replace("_TABLE = (", f"_TABLE = ({ENTRY}"))
    done = subprocess.run(
        [sys.executable, "-m", "tests.model.doppler_index"],
        env=os.environ | {"PYTHONPATH": f"{copy.parent.absolute()}{os.pathsep}{ROOT}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "All through\n"), done.stderr
