"""Install the product into fresh environments, and use each as a user would.

The wheel gets the lowest versions that it allows. The git URL gets the newest, on the Python that
NEWEST_PYTHON names. On the other systems that we claim, the requirements must resolve to wheels.

The commands run with no network, and with the installed package mounted read-only.
Needs Linux, root, and the shared material beside the checkout.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from fetometry.labels.format import read_labels  # noqa: E402
from fetometry.scans.reading import read  # noqa: E402
from tests.support import SHARED, pasted, phantom, save_video  # noqa: E402

CALLS = {"net": "head", "cpbt": "head", "invariant": "thorax"}
PROJECT, UV = ROOT / "pyproject.toml", (sys.executable, "-m", "uv", "--quiet", "pip")
SYSTEMS = "x86_64-manylinux_2_28", "aarch64-apple-darwin", "x86_64-pc-windows-msvc"


def check_wheels_exist():
    oldest, *_, newest = re.findall(r"Python :: (3\.\d+)", PROJECT.read_text())
    for python, system in product((oldest, newest), SYSTEMS):
        target = "--python-version", python, "--python-platform", system
        subprocess.run(
            [*UV, "compile", PROJECT, "--only-binary", ":all:", *target],
            check=True,
            stdout=subprocess.DEVNULL,
            env=os.environ | {"MACOSX_DEPLOYMENT_TARGET": "14.0"},
        )
        print(f"Resolved to wheels for Python {python} on {system}")


def write_scans(folder):
    labels = read_labels(SHARED / "scans", "train")
    for plane, source in (("head", "hc18"), ("thorax", "focus")):
        label = [label for label in labels if label.source == source][100]
        frame = read(label.image).frame()[:, 50:]  # Its ruler would contradict the made-up scale.
        dataset, _ = pasted(frame, "philips_epiq7_jpeg_lossless", 0.12)
        dataset.save_as(folder / plane)
    save_video(folder / "clip.mp4", [phantom("head").frame] * 4)


def check(requirement, folder, python, scans):
    venv = folder / "venv"
    subprocess.run([python, "-m", "venv", venv], check=True)
    install = venv / "bin/pip", "install", "--quiet"
    if isinstance(requirement, Path):
        lowest = "--resolution", "lowest-direct", "--only-binary", ":all:", "-r", PROJECT
        install = *UV, "install", "--python", venv, *lowest
    subprocess.run([*install, requirement], check=True)
    assert not list(venv.glob("lib/*/site-packages/torch")), "the default install has PyTorch"
    confine = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'

    def fetometry(*arguments, status=0):
        command = ["unshare", "--net", "--mount", "sh", "-c", confine, venv, venv / "bin/fetometry"]
        environment = {"PATH": "/usr/bin:/bin", "HOME": str(folder)}
        done = subprocess.run(
            [*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    assert "simulated" in fetometry("demo")
    assert (folder / "fetometry-demo/report.html").is_file()
    for engine, plane in CALLS.items():
        output = fetometry(
            "measure", scans / plane, "--engine", engine, "--plane", plane, "--jsonl", "-"
        )
        line, *others = output.splitlines()
        # On a slow machine, a line of progress follows on standard error.
        assert all(" of 1 files" in other for other in others), output
        record = json.loads(line)
        assert (record["status"], record["scale_source"]) == ("measured", "dicom-region"), record
    assert "HC" in fetometry("measure", scans / "clip.mp4", "--overlays", ".", "--overlay-video")
    assert "Wrote" in fetometry("exam", "fetometry-demo/scans", "--sr", "report.dcm")
    assert "Wrote" in fetometry("exam", "fetometry-demo/scans", "--pdf", "report.pdf")
    cohort = "fetometry-demo/cohort", "--visits", "fetometry-demo/visits.csv"
    assert "Wrote" in fetometry("cohort", *cohort, "--csv", "table.xlsx", "--html", "pages")
    unread = fetometry("measure", SHARED / "dicom", "--jsonl", "-", status=1).count(
        '"status": "error"'
    )
    assert unread == 1, "only the JPEG XL file should fail to decode"
    assert 'pip install ".[train]"' in fetometry(
        "train", SHARED / "scans", "--engine", "net", "--out", "m", status=2
    )
    assert 'pip install ".[cluster]"' in fetometry(
        "measure", scans, "--scheduler", "127.0.0.1:1", status=2
    )
    size_mb = sum(path.lstat().st_size for path in venv.rglob("*")) / 1e6
    print(f"In {size_mb:.0f} MB, installed and ran {requirement} with {python}")


check_wheels_exist()
with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
    scans, wheel, git = (Path(scratch, name) for name in ("scans", "wheel", "git"))
    scans.mkdir()
    write_scans(scans)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", wheel, ROOT],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    requirements = next(wheel.glob("*.whl")), f"git+{ROOT.resolve().as_uri()}"
    pythons = sys.executable, os.environ.get("NEWEST_PYTHON", sys.executable)
    list(pool.map(check, requirements, (wheel, git), pythons, (scans, scans)))
