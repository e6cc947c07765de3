"""What keeps a cold start short."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from tests.support import save_png


def modules_after(code):
    command = sys.executable, "-c", f"{code}\nimport sys\nprint(*sys.modules)"
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_a_workers_job_is_ready_before_numpy_is_imported():
    modules = modules_after("from fetometry.services.options import Options\nOptions.of().job()")
    assert "fetometry.batch.pools" in modules
    assert "numpy" not in modules


def test_a_worker_reads_a_plain_png_without_pillow_or_pydicom():
    save_png(Path("plain.png"), np.zeros((20, 30), np.uint8))
    modules = modules_after("import fetometry.batch.answering\nfetometry.read('plain.png')")
    assert "kornia_rs" in modules
    assert {"PIL", "pydicom"}.isdisjoint(modules)
