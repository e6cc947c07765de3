"""Draw the manual's pictures, all from phantoms: `python -m docs.make_pictures [GROUP ...]`."""

import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, contextmanager
from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.colors import hsv_to_rgb
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

from fetometry.engines.invariant import Descriptor, dense_descriptor, monogenic_signal
from fetometry.engines.invariant.basis import basis_function
from fetometry.engines.invariant.detector import Level, prepared
from fetometry.engines.loading import load_engine
from tests.support import COMMAND, phantom, run, running

PICTURES = Path(__file__).with_name("pictures")
REPORT_WIDTH_PX = 980


def in_colour(field):
    """Hue shows the argument, and saturation the magnitude."""
    hue = np.angle(field) / (2 * np.pi) % 1
    return hsv_to_rgb(np.dstack([hue, np.abs(field) / np.abs(field).max(), np.ones(field.shape)]))


def sheet(name, panels, columns, size):
    figure = Figure(figsize=size, layout="constrained")
    for axes, (title, image) in zip(
        figure.subplots(len(panels) // columns, columns).flat, panels.items(), strict=True
    ):
        axes.imshow(image, cmap="gray")
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(PICTURES / f"{name}.webp", dpi=90)


def invariant_figures():
    frame = phantom("thorax").frame
    signal = monogenic_signal(frame, 50)
    panels = {
        "A phantom": frame,
        "Even response": signal.even,
        "Odd response (MGOF)": in_colour(signal.odd),
    }
    panels |= {
        "Symmetry": signal.symmetry(),
        "Signed symmetry (SFS)": in_colour(signal.signed_symmetry()),
        "Oriented asymmetry (OFA)": in_colour(signal.oriented_asymmetry()),
    }
    sheet("monogenic", panels, 3, (11, 5.6))
    sheet(
        "basis",
        {
            f"j={j}, k={k}": in_colour(basis_function(j, k, 3, 60))
            for j in range(3)
            for k in range(5)
        },
        5,
        (8, 5.4),
    )
    dense, features = dense_descriptor(frame, 110), Descriptor().features
    panels = {
        "j={0.j}, k={0.k}, m={0.m}, {0.part}".format(features[n]): dense[n]
        for n in (1, 10, 38, 50, 74)
    }
    model, (small, matrix) = load_engine("invariant").model, prepared(frame)
    level = Level(small, phantom("thorax").shapes["heart"].a * matrix[0, 0], model.window)
    scores = model.kernel.scores(level.dense.reshape(len(level.dense), -1).T)
    sheet("descriptor", panels | {"Score map": scores.reshape(level.dense.shape[1:])}, 3, (11, 5.6))


@contextmanager
def browser_page():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()


def save(page, name, **options):
    Image.open(BytesIO(page.screenshot(**options))).save(PICTURES / f"{name}.webp", quality=75)


def save_part(page, file, name, height_px, heading=None):
    """A strip of a report, from its top or from a heading."""
    page.set_viewport_size({"width": REPORT_WIDTH_PX, "height": height_px})
    page.goto(Path(file).absolute().as_uri())
    top = page.locator("h2", has_text=heading).last.bounding_box()["y"] - 10 if heading else 0
    strip = {"x": 0, "y": top, "width": REPORT_WIDTH_PX, "height": height_px}
    save(page, name, clip=strip, full_page=True)


def demo_screenshots():
    run("demo")
    cohort = "fetometry-demo/cohort", "--visits", "fetometry-demo/visits.csv"
    run("cohort", *cohort, "--html", "reports")
    run("exam", "fetometry-demo/scans", "--html", "report.html")
    (falling,) = Path("reports").glob("*falling*.html")
    review = *COMMAND, "review", *cohort, "--no-browser"
    with browser_page() as page, running(*review, stdout=subprocess.PIPE) as server:
        save_part(page, "report.html", "report", 1035)
        save_part(page, "reports/index.html", "cohort-index", 745)
        save_part(page, falling, "cohort-pregnancy", 358, "Charts")
        page.set_viewport_size({"width": 1366, "height": 768})
        page.goto(server.stdout.readline().split()[-1])
        page.wait_for_selector("#progress:has-text('exams left')", timeout=120_000)
        page.click(".row:has-text('2026-09-14'):has-text('twins')")
        page.wait_for_selector("#values :text('OFD')")
        page.wait_for_timeout(1500)
        save(page, "review")
    (overlay,) = Path("fetometry-demo/overlays").glob("*head*")
    Image.open(overlay).save(PICTURES / "overlay.webp", quality=60)


def department_screenshots():
    run("demo", "--department")
    department = "fetometry-demo/department"
    run("audit", department, "--html", "audit.html")
    run("adapt", department, "--out", "site.onnx", "--html", "site.html", "--no-fine-tune")
    with browser_page() as page:
        save_part(page, "audit.html", "audit", 700)
        save_part(page, "audit.html", "audit-scans", 312, "The largest disagreements")
        save_part(page, "site.html", "adapt", 760)


GROUPS = {
    "invariant": invariant_figures,
    "demo": demo_screenshots,
    "department": department_screenshots,
}

if __name__ == "__main__":
    for group in sys.argv[1:] or GROUPS:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            os.environ["XDG_CONFIG_HOME"] = scratch  # The user's own decisions stay out.
            GROUPS[group]()
