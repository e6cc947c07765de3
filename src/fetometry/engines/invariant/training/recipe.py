"""Learning a roundish structure, with mined negatives."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.engines.augmenting import Rng, perturbed
from fetometry.engines.holdout import dealt, least_score
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm, fit_kernel, fit_linear
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window, Windows
from fetometry.engines.invariant.engine import Model
from fetometry.engines.protocol import Example, Log
from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Ellipse, Floats, Shape, affine, transformed
from fetometry.parallel import thread_map

WINDOW = Window(Descriptor(("INT", "SFS", "MGOF"), 5, 4, 2, 7.5), structure_px=11.5, radius_px=16)
PUBLISHED_WINDOW = Window(Descriptor(), 30, 30, stride=3, is_wavelength_resized=True)
_MIN_SCANS = 4
_CHECKED_SCANS = 300
_POSITIVES = 3000
_MINED_SCANS = 1400
_NEGATIVES = 3000
"""Added in each of the rounds of mining."""
_MISS_RADII, _MISS_SIZE_RATIO = 0.3, 1.3
_FOLDS = 4
_MOST_PASSED_SHARE = 0.25
"""One of the four other planes may look just like this one, as a chest does like an abdomen."""


def _is_miss(circles: Floats, truth: Shape | None) -> np.ndarray:
    if truth is None:
        return np.ones(len(circles), bool)
    far = np.hypot(*(circles[:, :2] - truth.centre).T) > _MISS_RADII * truth.radius
    return np.asarray(
        far | (np.abs(np.log(circles[:, 2] / truth.radius)) > math.log(_MISS_SIZE_RATIO))
    )


def _sizes(scans: list[Example], structure: str) -> tuple[float, float]:
    sizes = [scan.shapes[structure].radius / math.sqrt(scan.frame.size) for scan in scans]
    return float(np.quantile(sizes, 0.01)) * 0.9, float(np.quantile(sizes, 0.99)) * 1.1


def _outlined(examples: Iterable[Example], structure: str) -> tuple[list[Example], Plane]:
    """The scans to learn from, and the plane that they show."""
    scans = [example for example in examples if isinstance(example.shapes.get(structure), Ellipse)]
    if len(scans) < _MIN_SCANS:
        raise UsageError(
            f"Training needs at least {_MIN_SCANS} scans with a {structure!r} ellipse."
        )
    return scans, Counter(scan.plane for scan in scans).most_common(1)[0][0]


class _Trainer:
    def __init__(self, scans: list[Example], structure: str, window: Window, rng: Rng) -> None:
        self.structure, self.window, self.rng = structure, window, rng
        self.sizes = _sizes(scans, structure)

    def _varied(self, rng: Rng, scan: Example) -> tuple[np.ndarray, Shape | None]:
        frame, shapes = perturbed(rng, scan, rng.normal(0, rng.choice([5, 60])))
        return frame, shapes.get(self.structure)

    def positive(self, job: tuple[Rng, Example]) -> Floats:
        """The descriptor of a window very near the truth, from a patch around it."""
        rng, scan = job
        frame, truth = self._varied(rng, scan)
        assert truth is not None
        window = self.window
        cell = math.ceil((window.radius_px + window.descriptor.wavelength_px) / window.stride)
        zoom = window.structure_px / (truth.radius * math.exp(rng.uniform(-0.1, 0.1)))
        x, y = cell * window.stride - zoom * rng.normal(truth.centre, 0.05 * truth.radius)
        side = 2 * cell * window.stride
        patch = Pyramid(frame).view(affine(zoom, zoom, x, y), (side, side))
        return Level(patch, window.structure_px, window).dense[:, cell, cell].copy()

    def windows(
        self, job: tuple[Rng, Example], linear: LinearSvm | None
    ) -> tuple[Windows, Shape | None]:
        """Windows as detection meets them or, before there is a classifier, at random."""
        rng, scan = job
        frame, truth = self._varied(rng, scan)
        radii = (
            np.array(detector.radii_between(*self.sizes))
            * math.sqrt(frame.size)
            * rng.uniform(0.95, 1.05)
        )
        if linear is None:
            level = Level(frame, rng.choice(radii), self.window)
            return level.windows(rng.integers(level.dense[0].size, size=40)), truth
        parts = (Level(frame, radius, self.window).best_windows(linear) for radius in radii)
        return detector.candidates(parts, linear), truth

    def jobs(self, scans: list[Example], count: int) -> list[tuple[Rng, Example]]:
        order = self.rng.permutation(len(scans))
        return [(rng, scans[order[n % len(scans)]]) for n, rng in enumerate(self.rng.spawn(count))]

    def misses(self, scans: list[Example], count: int, linear: LinearSvm | None) -> list[Floats]:
        """The descriptors of the wrong windows in each of so many scans."""
        found = thread_map(lambda job: self.windows(job, linear), self.jobs(scans, count))
        return [windows.descriptors[_is_miss(windows.circles, truth)] for windows, truth in found]


def _some(rng: Rng, pool: Floats, count: int) -> Floats:
    return pool[rng.permutation(len(pool))[:count]]


def _threshold(
    model: Model, blind: list[KernelSvm], own: list[Example], others: list[Example]
) -> float:
    """Each of its own scans is scored by a kernel SVM that never saw that patient's structure."""

    def top_scores(scans: list[Example], kernels: list[KernelSvm]) -> list[float]:
        pairs = list(zip(scans, kernels, strict=True))[:: 1 + len(scans) // _CHECKED_SCANS]
        return [detector.best_circle(model.candidates(s.frame), k)[1] for s, k in pairs]

    right = top_scores(own, [blind[fold] for fold in dealt(own, _FOLDS)])
    wrong = top_scores(others, [model.kernel] * len(others))
    return least_score(right, wrong, _MOST_PASSED_SHARE)


def train_model(
    examples: list[Example], structure: str, seed: int, log: Log, window: Window = WINDOW
) -> Model:
    """`examples` have been `prepared`, and include scans of other planes."""
    scans, plane = _outlined(examples, structure)
    rng = np.random.default_rng(seed)
    # As many of each other plane, or the heads would crowd out the abdomens, which look more alike.
    groups = [[e for e in examples if e.plane == other] for other in Plane if other != plane]
    groups = [[group[n] for n in rng.permutation(len(group))] for group in groups]
    searched = scans * 2 + [scan for group in groups for scan in group[: len(scans) + 10]]
    trainer = _Trainer(scans, structure, window, rng)
    mined = min(_MINED_SCANS, 4 * len(searched))

    jobs = trainer.jobs(scans, min(_POSITIVES, 60 * len(scans)))
    positives = np.array(list(thread_map(trainer.positive, jobs)))
    easy = np.concatenate(trainer.misses(searched, mined // 3, None))
    linear = fit_linear(positives, easy)
    hard = np.concatenate(
        [_some(rng, wrong, 30) for wrong in trainer.misses(searched, mined // 6, linear)]
    )
    linear = fit_linear(positives, np.concatenate([easy, hard]))
    log(f"Linear SVM on {len(positives)} positives and {len(easy) + len(hard)} negatives")

    pool = np.concatenate(trainer.misses(searched, mined, linear))
    negatives = np.concatenate([_some(rng, pool, _NEGATIVES), _some(rng, easy, _NEGATIVES // 5)])
    kernel = fit_kernel(positives, negatives)
    for _ in range(3):
        fresh = _some(rng, pool, 50 * _NEGATIVES)
        scores = np.concatenate([kernel.scores(part) for part in np.array_split(fresh, 60)])
        negatives = np.concatenate([negatives, _some(rng, fresh[scores > -0.8], _NEGATIVES // 2)])
        kernel = fit_kernel(positives, negatives)
    log(f"Kernel SVM with {len(kernel.supports)} support vectors")

    model = Model(structure, plane, window, trainer.sizes, None, linear, kernel)
    fold_of = dict(zip(map(id, scans), dealt(scans, _FOLDS), strict=True))
    folds = np.array([fold_of[id(scan)] for _, scan in jobs])
    blind = [fit_kernel(positives[folds != fold], negatives) for fold in range(_FOLDS)]
    others = [scan for group in groups for scan in group[-_CHECKED_SCANS // len(groups) :]]
    return replace(model, threshold=_threshold(model, blind, scans, others))


def train_as_published(
    examples: Iterable[Example], structure: str, seed: int, window: Window = PUBLISHED_WINDOW
) -> Model:
    """One SVM, on the labelled window and one random window of each scan."""
    scans, plane = _outlined(examples, structure)
    rng = np.random.default_rng(seed)

    def pair(rng: Rng, scan: Example) -> Floats:
        truth = scan.shapes[structure]
        windows = Level(scan.frame, truth.radius, window).all_windows()
        gaps = np.hypot(*(windows.circles[:, :2] - truth.centre).T)
        background = rng.choice(np.flatnonzero(gaps >= min(truth.radius, gaps.max())))
        return windows.descriptors[[gaps.argmin(), background]]

    pairs = thread_map(lambda job: pair(*job), zip(rng.spawn(len(scans)), scans, strict=True))
    kernel = fit_kernel(*np.stack(list(pairs), 1))
    return Model(structure, plane, window, _sizes(scans, structure), None, None, kernel)


def prepared(example: Example) -> Example:
    frame, matrix = detector.prepared(example.frame)
    return replace(example, frame=frame, shapes=transformed(example.shapes, matrix))


def train(
    examples: Iterable[Example],
    out: Path,
    *,
    structure: str,
    choices: dict[str, Any],
    is_as_published: bool,
    seed: int,
    log: Log,
) -> None:
    """`choices` replaces fields of the descriptor."""
    window = PUBLISHED_WINDOW if is_as_published else WINDOW
    try:
        window = replace(window, descriptor=replace(window.descriptor, **choices))
    except ValueError as error:
        raise UsageError(str(error)) from error
    if is_as_published:
        model = train_as_published(examples, structure, seed, window)
    else:
        model = train_model(list(map(prepared, examples)), structure, seed, log, window)
    model.save(out)
