"""What decides the hits of Bridge and Noble's method, with one thing changed at a time.

Each trial is scored by seven folds of FOCUS's train split, and then on its test split.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from benchmarks.common import labels, show
from fetometry.engines.invariant.classifier import fit_kernel
from fetometry.engines.invariant.detector import Level
from fetometry.engines.invariant.training.recipe import PUBLISHED_WINDOW
from fetometry.labels.evaluation import HIT_RADII
from fetometry.labels.examples import examples

FOLDS, DRAWS = 7, 5
UNSCALED_WINDOW = replace(
    PUBLISHED_WINDOW,
    descriptor=replace(PUBLISHED_WINDOW.descriptor, wavelength_px=75),
    is_wavelength_resized=True,
)


@dataclass(frozen=True)
class Trial:
    window: object = PUBLISHED_WINDOW
    enlargement: float = 1
    most_scans: int | None = None
    negatives_per_scan: int = 1
    keeps_off_edges: bool = False


TRIALS = {
    "The paper's method, with a wavelength of one radius": Trial(),
    "A wavelength of 75 of our scans' pixels": Trial(window=UNSCALED_WINDOW),
    "A window a fifth larger than the label": Trial(enlargement=1.2),
    "Only 42 scans to learn from": Trial(most_scans=42),
    "Only 84 scans to learn from": Trial(most_scans=84),
    "Three negatives a scan, as many in all as the paper's": Trial(negatives_per_scan=3),
    "No window that crosses the frame's edge": Trial(keeps_off_edges=True),
}


class Described(NamedTuple):
    """The windows of one scan."""

    descriptors: np.ndarray
    gaps_radii: np.ndarray


@lru_cache(maxsize=2)
def described(split, window, enlargement, keeps_off_edges):
    scans = []
    for scan in examples(labels(split, "focus")):
        heart = scan.shapes["heart"]
        windows = Level(scan.frame, enlargement * heart.radius, window).all_windows()
        if keeps_off_edges:
            centres = windows.circles[:, :2]
            room = np.minimum(centres, scan.frame.shape[::-1] - centres).min(axis=1)
            windows = windows[room > heart.radius]
        gaps = np.linalg.norm(windows.circles[:, :2] - heart.centre, axis=1)
        scans.append(Described(np.ascontiguousarray(windows.descriptors), gaps / heart.radius))
    return scans


def errors_radii(rng, trial, seen, unseen):
    positives, negatives = [], []
    for number in rng.permutation(len(seen))[: trial.most_scans]:
        descriptors, gaps = seen[number]
        positives.append(descriptors[gaps.argmin()])
        negatives.extend(rng.choice(descriptors[gaps > 1], trial.negatives_per_scan))
    svm = fit_kernel(np.array(positives), np.array(negatives))
    return [gaps[svm.scores(descriptors).argmax()] for descriptors, gaps in unseen]


def cross_validated(rng, trial, scans):
    errors = []
    for fold in range(FOLDS):
        seen = [scan for number, scan in enumerate(scans) if number % FOLDS != fold]
        errors += errors_radii(rng, trial, seen, unseen=scans[fold::FOLDS])
    return errors


def summary(errors_by_draw):
    hits = np.less(errors_by_draw, HIT_RADII).mean(axis=1)
    spread = f"{hits.min():.0%} to {hits.max():.0%}"
    return f"{hits.mean():.0%} ({spread})", f"{np.mean(errors_by_draw):.2f}"


def row(trial):
    how = trial.window, trial.enlargement, trial.keeps_off_edges
    train, test = described("train", *how), described("test", *how)
    rngs = np.random.default_rng(0).spawn(DRAWS)
    in_folds = [cross_validated(rng, trial, train) for rng in rngs]
    on_test = [errors_radii(rng, trial, train, test) for rng in rngs]
    return *summary(in_folds), *summary(on_test)


if __name__ == "__main__":
    header = "", "Hits in folds", "Error, radii", "Hits on test", "Error, radii"
    show(header, [(name, *row(trial)) for name, trial in TRIALS.items()])
