"""The invariant engine: against its paper, under rotation, and learning from few abdomens."""

import math
import time

import cv2
import numpy as np

from benchmarks.common import labels, show
from fetometry import read
from fetometry.engines.invariant.training.recipe import prepared, train_as_published, train_model
from fetometry.engines.loading import load_engine
from fetometry.labels.evaluation import HIT_RADII
from fetometry.labels.examples import examples


def turned(frame, shape, angle_deg):
    """Rotate onto a canvas large enough to lose nothing."""
    rows, columns = frame.shape
    matrix = cv2.getRotationMatrix2D((0, 0), angle_deg, 1)
    corners = np.array([(0, 0), (columns, 0), (0, rows), (columns, rows)]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(0)
    return cv2.warpAffine(
        frame, matrix, np.ptp(corners, axis=0).round().astype(int).tolist()
    ), shape.transformed(matrix)


def scores(model, cases, knows_radius=False):
    """Hits (a refusal is a miss), the mean error of the rest in radii, and the share refused."""
    gaps = []
    for frame, truth in cases:
        circle, score = model.locate(frame, truth.radius if knows_radius else None)
        gaps.append(
            math.dist(circle.centre, truth.centre) / truth.radius
            if model.threshold is None or score >= model.threshold
            else np.nan
        )
    return (
        f"{np.mean(np.less(gaps, HIT_RADII)):.1%}",
        f"{np.nanmean(gaps):.3f}",
        f"{np.isnan(gaps).mean():.1%}",
    )


def cases_of(structure):
    return [
        (read(label.image).frame(), label.shapes[structure])
        for label in labels("test")
        if structure in label.shapes
    ]


if __name__ == "__main__":
    rng, columns = np.random.default_rng(0), ("Hits", "Mean error, radii", "Refused")
    hearts, shipped = cases_of("heart"), load_engine("invariant").model
    rotated = [turned(*case, rng.uniform(0, 360)) for case in hearts for _ in range(4)]
    published = train_as_published(examples(labels("train", "focus")), "heart", seed=0)
    trials = {
        "radius given": (hearts, True),
        "no radius": (hearts, False),
        "no radius, each at four random angles": (rotated, False),
    }
    rows = [
        (f"{name}, {trial}", *scores(model, *how))
        for name, model in (("As published", published), ("Ours", shipped))
        for trial, how in trials.items()
    ]
    show(("Hearts", *columns), rows)

    scans = list(map(prepared, examples(labels("train"))))
    labelled = [scan for scan in scans if "abdomen" in scan.shapes]
    others = [scan for scan in scans if scan.plane != "abdomen"]
    abdomens = cases_of("abdomen")
    rows = []
    elsewhere = cases_of("head")[::6] + cases_of("femur")
    order = rng.permutation(len(labelled))
    for count in (5, 10, 20, 50, len(labelled)):
        started = time.perf_counter()
        model = train_model(
            [labelled[n] for n in order[:count]] + others, "abdomen", 0, lambda _: None
        )
        rows.append(
            (
                count,
                f"{time.perf_counter() - started:.0f}",
                *scores(model, abdomens),
                scores(model, elsewhere)[2],
            )
        )
    show(("Labelled abdomens", "Training, s", *columns, "Heads and femurs refused"), rows)
