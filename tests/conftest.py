import os
import subprocess
import sys

import pytest
from hypothesis import settings

from fetometry.labels.format import Label, write_labels
from fetometry.model.anatomy import STRUCTURES
from tests.support import SCALE, SHARED, phantom, save_png

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# pynetdicom installs its own storescu and storescp, which must not stand in for DCMTK's.
os.environ["PATH"] = os.pathsep.join(["/usr/bin", os.environ["PATH"], "/usr/sbin"])


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may touch the user's own decisions, or write into the checkout."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def scans(tmp_path):
    """A folder with one phantom of each measurable plane."""
    for plane in STRUCTURES:
        save_png(tmp_path / "scans" / f"{plane}.png", phantom(plane).frame)
    return tmp_path / "scans"


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    """A label folder of phantoms: six of each plane to train on, and two to test on."""
    folder = tmp_path_factory.mktemp("labels")

    def label(plane, seed):
        simulated = phantom(plane, seed)
        image = save_png(folder / f"{plane}-{seed}.png", simulated.frame)
        split = "train" if seed < 6 else "test"
        return Label(
            image, split, "phantom", f"{plane}{seed}", plane, None, SCALE, simulated.shapes
        )

    write_labels(folder, [label(plane, seed) for plane in STRUCTURES for seed in range(8)])
    return folder


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """The inputs that ../shared/cases makes, with their right answers."""
    if not SHARED.is_dir() and not os.environ.get("CI"):
        pytest.skip("needs ../shared")
    folder = tmp_path_factory.mktemp("cases")
    subprocess.run([sys.executable, SHARED / "cases/make_cases.py", folder], check=True)
    return folder
