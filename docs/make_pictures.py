"""Draw the manual's pictures, all from phantoms: `python -m docs.make_pictures`."""

import shutil
import subprocess
import tempfile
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


def screenshots(folder):
    def save(page, name):
        page.screenshot(path=folder / "shot.png")
        Image.open(folder / "shot.png").save(PICTURES / f"{name}.webp", quality=85)

    run("demo", "--out", folder)
    review = (
        *COMMAND,
        "review",
        folder / "cohort",
        "--visits",
        folder / "visits.csv",
        "--no-browser",
        "--decisions",
        folder / "decisions",
    )
    with sync_playwright() as playwright, running(*review, stdout=subprocess.PIPE) as server:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_viewport_size({"width": 980, "height": 1420})
        page.goto((folder / "report.html").as_uri())
        save(page, "report")
        page.set_viewport_size({"width": 1366, "height": 768})
        page.goto(server.stdout.readline().split()[-1])
        page.wait_for_selector("#progress:has-text('exams left')")
        page.click(".row:has-text('2026-09-14'):has-text('twins')")
        page.wait_for_selector("#values :text('OFD')")
        page.wait_for_timeout(1500)
        save(page, "review")


if __name__ == "__main__":
    PICTURES.mkdir(exist_ok=True)
    invariant_figures()
    with tempfile.TemporaryDirectory() as scratch:
        screenshots(Path(scratch))
