"""`cpbt` by cross-validation over the train split's patients, with and without our additions.

Name planes to try only those.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import product

import numpy as np

from benchmarks.common import labels, one_thread, share, show
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.training.recipe import (
    ANGLE_STEPS_DEG,
    Recipe,
    at_working_size,
    train_detector,
)
from fetometry.engines.holdout import fold_of
from fetometry.labels.examples import examples
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry

FOLDS, OTHERS_A_FOLD, GROSS_PERCENT = 4, 80, 15
RECIPES = {"As published": Recipe(is_as_published=True), "Ours": Recipe()}


@cache
def scans():
    return list(map(at_working_size, examples(labels("train"))))


def outcomes(job):
    """For the fold's scans: their plane, whether each is measured, and its error in percent."""
    plane, name, fold = job
    unseen = [scan for scan in scans() if fold_of(scan.patient, FOLDS) == fold]
    seen = [scan for scan in scans() if fold_of(scan.patient, FOLDS) != fold]
    detector, main = train_detector(seen, plane, RECIPES[name]), plane.measures[0].name
    least, tried = detector.least_evidence, [scan for scan in unseen if plane in scan.shapes]
    for other in (other for other in Plane if other != plane and least is not None):
        group = [scan for scan in unseen if scan.plane == other]
        tried += [
            group[n] for n in np.random.default_rng(0).permutation(len(group))[:OTHERS_A_FOLD]
        ]
    rows = []
    for scan in tried:
        shape, evidence, is_ambiguous = detector.method.find(Search(scan.frame, detector.anatomy))
        ratio = biometry({plane: shape})[main] / biometry(scan.shapes).get(main, np.nan)
        is_measured = (least is None or evidence >= least) and not is_ambiguous
        rows.append((scan.plane, is_measured, 100 * abs(ratio - 1)))
    return rows


def row(plane, name, found):
    errors = np.array([error for shown, is_kept, error in found if shown == plane and is_kept])
    wrong = [is_kept for shown, is_kept, _ in found if shown != plane]
    return (
        f"{plane.measures[0].name}, {name.lower()}",
        share([is_kept for shown, is_kept, _ in found if shown == plane]),
        f"{errors.mean():.2f} ({np.median(errors):.2f})",
        share(errors > GROSS_PERCENT),
        share(wrong) if wrong else "all",
    )


if __name__ == "__main__":
    planes = [Plane(name) for name in sys.argv[1:]] or ANGLE_STEPS_DEG
    cells = list(product(planes, RECIPES))
    with ProcessPoolExecutor(2, initializer=one_thread) as pool:
        folds = pool.map(outcomes, [(*cell, fold) for cell in cells for fold in range(FOLDS)])
        rows = [row(*cell, [r for _ in range(FOLDS) for r in next(folds)]) for cell in cells]
    show(
        ("", "Measured", "Error, mean (median) %", "Off by over 15%", "Other planes measured"), rows
    )
