"""Bridge and Noble's Table 1 on FOCUS's train split, by the paper's own protocol.

Seven folds, the radius given, and one heart and one random background window from each scan.
"""

import numpy as np

from benchmarks.common import labels, show
from fetometry import read
from fetometry.engines.invariant import Descriptor
from fetometry.engines.invariant.classifier import fit_kernel
from fetometry.engines.invariant.representations import CHANNELS, DIRECTIONAL
from fetometry.engines.resampling import rescaled
from fetometry.labels.evaluation import HIT_RADII
from fetometry.parallel import thread_map

FOLDS, RADIUS_PX, STRIDE = 7, 30, 3
WAVELENGTH_PX = 75
"""In each scan's own pixels, as in the paper."""
COLUMNS = ("INT", "GRAD", "INT+GRAD", "SFS", "MGOF", "OFA", "SFS+OFA", "SFS+MGOF")
ROWS = [(3, 4, 4), (4, 4, 4), (5, 4, 4), (6, 4, 4), (4, 2, 4), (4, 3, 4), (4, 5, 4)]
ROWS += [(4, 4, 2), (4, 4, 3), (4, 4, 5)]


def superset(rings, wavelength_px=1):
    """One descriptor that holds the features of every cell with this many rings."""
    order = 5 if rings == 4 else 4
    return Descriptor(tuple(CHANNELS), rings, order, order, wavelength_px)


def described(label, rings):
    """Features by window, and each window's distance from the heart in radii."""
    heart = label.shapes["heart"]
    zoom = RADIUS_PX / heart.a
    image, matrix = rescaled(read(label.image).frame(), zoom, zoom)
    descriptor = superset(rings, WAVELENGTH_PX * zoom)
    dense = descriptor.compute(image, descriptor.bank(image.shape, RADIUS_PX, STRIDE))
    (y, x), (cx, cy) = STRIDE * np.indices(dense.shape[1:]), heart.transformed(matrix).centre
    return dense.reshape(len(dense), -1), np.hypot(x - cx, y - cy).ravel() / RADIUS_PX


def errors_in_radii(scans, rings):
    """For each cell of the table with this many rings, every scan's error."""
    index = {feature: row for row, feature in enumerate(superset(rings).features)}
    cells = {
        (row, column): [
            index[feature] for feature in Descriptor(tuple(column.split("+")), *row).features
        ]
        for row in ROWS
        for column in COLUMNS
        if row[0] == rings and (row[2] == 4 or any(name in column for name in DIRECTIONAL))
    }
    rng, folds = np.random.default_rng(0), np.arange(len(scans)) % FOLDS
    pairs = np.array(
        [
            dense[:, [gaps.argmin(), rng.choice(np.flatnonzero(gaps > 1))]].T
            for dense, gaps in thread_map(lambda label: described(label, rings), scans)
        ]
    )
    svms = [
        [fit_kernel(*pairs[folds != fold][..., rows].transpose(1, 0, 2)) for rows in cells.values()]
        for fold in range(FOLDS)
    ]

    def errors(number):
        dense, gaps = described(scans[number], rings)
        its_svms = zip(svms[folds[number]], cells.values(), strict=True)
        return [gaps[svm.scores(dense[rows].T).argmax()] for svm, rows in its_svms]

    return dict(zip(cells, np.transpose(list(thread_map(errors, range(len(scans))))), strict=True))


if __name__ == "__main__":
    scans, errors = labels("train", "focus"), {}
    for rings in (3, 4, 5, 6):
        errors |= errors_in_radii(scans, rings)
    for title, summary in (
        ("Hits", lambda gaps: np.mean(gaps < HIT_RADII)),
        ("Error, radii", np.mean),
    ):
        cells = {cell: f"{summary(gaps):.2f}" for cell, gaps in errors.items()}
        show(
            (f"{title}: J, K, M", *COLUMNS),
            [
                (str(row)[1:-1], *(cells.get((row, column), "-") for column in COLUMNS))
                for row in ROWS
            ],
        )
