import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from fetometry.labels.format import Label, write_labels
from fetometry.model.anatomy import STRUCTURES
from tests.review_support import Reader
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


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("needs chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def reader(browser):
    with browser.new_context(viewport={"width": 1366, "height": 768}, has_touch=True) as context:
        faults = []
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        context.set_default_timeout(15_000)
        yield Reader(context.new_page())
    assert faults == []
