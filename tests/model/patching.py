"""Trying a copy of the package that has one more entry in one of its tables."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import fetometry
from tests.support import ROOT


def assert_runs_with_patch(script, file, old, new):
    copy = shutil.copytree(Path(fetometry.__file__).parent, Path("patched/fetometry"))
    table = copy / file
    table.write_text(table.read_text().replace(old, new))
    done = subprocess.run(
        [sys.executable, "-m", script],
        env=os.environ | {"PYTHONPATH": f"{copy.parent.absolute()}{os.pathsep}{ROOT}"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (0, "All through\n"), done.stderr
