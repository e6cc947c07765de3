"""Learning a roundish structure, with mined negatives."""

import math
import statistics
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fetometry.engines.augmenting import Rng, perturbed
from fetometry.engines.holdout import dealt, least_score
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm, fit_kernel, fit_linear
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.invariant.detector import Level, Window
from fetometry.engines.invariant.engine import InvariantModel
from fetometry.engines.protocol import Example, Log
from fetometry.engines.resampling import Pyramid
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Ellipse, Floats, Shape, affine, transformed
from fetometry.parallel import thread_map

WINDOW = Window(
    Descriptor(("INT", "SFS", "MGOF"), rings=5, wavelength_px=7.5), structure_px=11.5, radius_px=16
)
PUBLISHED_WINDOW = Window(
    Descriptor(), structure_px=30, radius_px=30, stride=3, is_wavelength_resized=True
)
_MIN_SCANS = 4

# The sizes that are searched: between these quantiles of the labelled ones, with a margin.
_SIZE_QUANTILES = (0.01, 0.99)
_SIZE_MARGINS = (0.9, 1.1)

# Augmentation.
_TURN_SDS_DEG = (5, 60)
_LOG_SIZE_JITTER = 0.1
_CENTRE_JITTER_RADII = 0.05
_SEARCH_SIZE_JITTER = (0.95, 1.05)

# Samples.
_POSITIVES, _MOST_POSITIVES_PER_SCAN = 3000, 60
_MINED_SCANS, _MOST_VISITS_PER_SCAN = 1400, 4
_EXTRA_OTHER_SCANS = 10
"""Of each other plane, beyond the number of the structure's own."""
_RANDOM_WINDOWS_PER_SCAN, _HARD_WINDOWS_PER_SCAN = 40, 30
_MISS_RADII, _MISS_SIZE_RATIO = 0.3, 1.3
"""A window that is further from the truth than either of these is a negative."""
_NEGATIVES = 3000
"""The kernel SVM starts with these and a fifth as many easy ones. Each round adds half as many."""
_MINING_ROUNDS = 3
_TRIED_PER_NEGATIVE = 50
_HARD_SCORE = -0.8
_SCORING_PARTS = 60

# The threshold.
_CHECKED_SCANS = 300
_FOLDS = 4
_MOST_PASSED_SHARE = 0.25
"""One of the four other planes may look just like this one, as a chest does like an abdomen."""


class _DrawnScan(NamedTuple):
    """One augmented copy of a scan."""

    rng: Rng
    scan: Example
    scan_number: int


def _is_miss(circles: Floats, truth: Shape | None) -> np.ndarray:
    if truth is None:
        return np.ones(len(circles), bool)
    x, y, radius = circles.T
    true_x, true_y = truth.centre
    is_far = np.hypot(x - true_x, y - true_y) > _MISS_RADII * truth.radius
    is_wrong_size = np.abs(np.log(radius / truth.radius)) > math.log(_MISS_SIZE_RATIO)
    return np.asarray(is_far | is_wrong_size)


def _sizes(scans: list[Example], structure: str) -> tuple[float, float]:
    sizes = [scan.shapes[structure].radius / math.sqrt(scan.frame.size) for scan in scans]
    smallest, largest = (np.quantile(sizes, _SIZE_QUANTILES) * _SIZE_MARGINS).tolist()
    return smallest, largest


def _outlined(examples: Iterable[Example], structure: str) -> tuple[list[Example], Plane]:
    """The scans to learn from, and the plane that they show."""
    scans = [example for example in examples if isinstance(example.shapes.get(structure), Ellipse)]
    if len(scans) < _MIN_SCANS:
        raise UsageError(
            f"Training needs at least {_MIN_SCANS} scans with a {structure!r} ellipse."
        )
    return scans, statistics.mode(scan.plane for scan in scans)


class _WindowSampler:
    def __init__(self, scans: list[Example], structure: str, window: Window, rng: Rng) -> None:
        self._structure = structure
        self._window = window
        self._rng = rng
        self.sizes = _sizes(scans, structure)

    def draws(self, scans: list[Example], count: int) -> list[_DrawnScan]:
        """The scans in a random order, over and over."""
        numbers = cycle(self._rng.permutation(len(scans)))
        rngs = self._rng.spawn(count)
        return [_DrawnScan(rng, scans[n], n) for rng, n in zip(rngs, numbers, strict=False)]

    def _augmented(self, draw: _DrawnScan) -> tuple[np.ndarray, Shape | None]:
        turn_deg = draw.rng.normal(0, draw.rng.choice(_TURN_SDS_DEG))
        frame, shapes = perturbed(draw.rng, draw.scan, turn_deg)
        return frame, shapes.get(self._structure)

    def positive(self, draw: _DrawnScan) -> Floats:
        """The descriptor of a window very near the truth, from a patch around it."""
        frame, truth = self._augmented(draw)
        assert truth is not None
        window = self._window
        radius = truth.radius * math.exp(draw.rng.uniform(-_LOG_SIZE_JITTER, _LOG_SIZE_JITTER))
        centre = draw.rng.normal(truth.centre, _CENTRE_JITTER_RADII * truth.radius)
        zoom = window.structure_px / radius
        reach_px = window.radius_px + window.descriptor.wavelength_px
        middle_cell = math.ceil(reach_px / window.stride)
        half_side = middle_cell * window.stride
        shift_x, shift_y = half_side - zoom * centre
        size = 2 * half_side, 2 * half_side
        patch = Pyramid(frame).view(affine(zoom, zoom, shift_x, shift_y), size)
        return Level(patch, window.structure_px, window).dense[:, middle_cell, middle_cell].copy()

    def _misses_in(self, linear: LinearSvm | None, draw: _DrawnScan) -> Floats:
        """Of windows as detection meets them or, before there is a classifier, at random."""
        frame, truth = self._augmented(draw)
        usual_radii = np.array(detector.radii_between(*self.sizes)) * math.sqrt(frame.size)
        radii = usual_radii * draw.rng.uniform(*_SEARCH_SIZE_JITTER)
        if linear is None:
            level = Level(frame, draw.rng.choice(radii), self._window)
            cells = draw.rng.integers(level.dense[0].size, size=_RANDOM_WINDOWS_PER_SCAN)
            windows = level.windows(cells)
        else:
            parts = (Level(frame, radius, self._window).best_windows(linear) for radius in radii)
            windows = detector.candidates(parts, linear)
        misses: Floats = windows.descriptors[_is_miss(windows.circles, truth)]
        return misses

    def misses(self, scans: list[Example], count: int, linear: LinearSvm | None) -> list[Floats]:
        """The descriptors of the wrong windows in each of so many scans."""
        return list(thread_map(partial(self._misses_in, linear), self.draws(scans, count)))


def _some(rng: Rng, pool: Floats, count: int) -> Floats:
    return pool[rng.permutation(len(pool))[:count]]


def _top_scores(
    model: InvariantModel, scans: list[Example], kernels: list[KernelSvm]
) -> list[float]:
    """Of an even sample of the scans, each by its own kernel SVM."""
    step = 1 + len(scans) // _CHECKED_SCANS
    scores = []
    for scan, kernel in zip(scans[::step], kernels[::step], strict=True):
        _, score = detector.best_circle(model.candidates(scan.frame), kernel)
        scores.append(score)
    return scores


def _other_planes(examples: list[Example], plane: Plane, rng: Rng) -> list[list[Example]]:
    """The scans of each other plane, shuffled."""
    groups = []
    for other in Plane:
        if other != plane:
            group = [scan for scan in examples if scan.plane == other]
            groups.append([group[number] for number in rng.permutation(len(group))])
    return groups


def _mined_kernel(
    rng: Rng, positives: Floats, easy: Floats, pool: Floats
) -> tuple[KernelSvm, Floats]:
    """A kernel SVM, and its negatives. Each round adds those of the pool that it finds hard."""
    negatives = np.concatenate([_some(rng, pool, _NEGATIVES), _some(rng, easy, _NEGATIVES // 5)])
    kernel = fit_kernel(positives, negatives)
    for _ in range(_MINING_ROUNDS):
        tried = _some(rng, pool, _TRIED_PER_NEGATIVE * _NEGATIVES)
        parts = np.array_split(tried, _SCORING_PARTS)  # To bound the kernel matrix's memory.
        scores = np.concatenate([kernel.scores(part) for part in parts])
        hard = _some(rng, tried[scores > _HARD_SCORE], _NEGATIVES // 2)
        negatives = np.concatenate([negatives, hard])
        kernel = fit_kernel(positives, negatives)
    return kernel, negatives


def train_model(
    examples: list[Example], structure: str, seed: int, log: Log, window: Window = WINDOW
) -> InvariantModel:
    """`examples` have been `prepared`, and include scans of other planes."""
    scans, plane = _outlined(examples, structure)
    rng = np.random.default_rng(seed)
    groups = _other_planes(examples, plane, rng)
    # As many of each other plane, or the heads would crowd out the abdomens, which look more alike.
    searched = [*scans, *scans]
    for group in groups:
        searched += group[: len(scans) + _EXTRA_OTHER_SCANS]
    sampler = _WindowSampler(scans, structure, window, rng)
    visits = min(_MINED_SCANS, _MOST_VISITS_PER_SCAN * len(searched))

    draws = sampler.draws(scans, min(_POSITIVES, _MOST_POSITIVES_PER_SCAN * len(scans)))
    positives = np.array(list(thread_map(sampler.positive, draws)))
    easy = np.concatenate(sampler.misses(searched, visits // 3, linear=None))
    first_misses = sampler.misses(searched, visits // 6, fit_linear(positives, easy))
    hard = np.concatenate([_some(rng, misses, _HARD_WINDOWS_PER_SCAN) for misses in first_misses])
    linear = fit_linear(positives, np.concatenate([easy, hard]))
    log(f"Linear SVM on {len(positives)} positives and {len(easy) + len(hard)} negatives")

    pool = np.concatenate(sampler.misses(searched, visits, linear))
    kernel, negatives = _mined_kernel(rng, positives, easy, pool)
    log(f"Kernel SVM with {len(kernel.supports)} support vectors")
    model = InvariantModel(structure, plane, window, sampler.sizes, None, linear, kernel)

    # Each of its own scans is scored by a kernel SVM that never saw that patient's structure.
    scan_folds = dealt(scans, _FOLDS)
    positive_folds = scan_folds[[draw.scan_number for draw in draws]]
    held_out = [fit_kernel(positives[positive_folds != fold], negatives) for fold in range(_FOLDS)]
    right = _top_scores(model, scans, [held_out[fold] for fold in scan_folds])
    others = [scan for group in groups for scan in group[-_CHECKED_SCANS // len(groups) :]]
    wrong = _top_scores(model, others, [kernel for _ in others])
    return replace(model, threshold=least_score(right, wrong, _MOST_PASSED_SHARE))


def train_as_published(
    examples: Iterable[Example], structure: str, seed: int, window: Window = PUBLISHED_WINDOW
) -> InvariantModel:
    """One SVM, on the labelled window and one random window of each scan."""
    scans, plane = _outlined(examples, structure)
    rng = np.random.default_rng(seed)

    def positive_and_negative(rng_and_scan: tuple[Rng, Example]) -> Floats:
        rng, scan = rng_and_scan
        truth = scan.shapes[structure]
        windows = Level(scan.frame, truth.radius, window).all_windows()
        gaps = np.hypot(*(windows.circles[:, :2] - truth.centre).T)
        background = rng.choice(np.flatnonzero(gaps >= min(truth.radius, gaps.max())))
        return windows.descriptors[[gaps.argmin(), background]]

    pairs = thread_map(positive_and_negative, zip(rng.spawn(len(scans)), scans, strict=True))
    positives, negatives = np.stack(list(pairs), axis=1)
    kernel = fit_kernel(positives, negatives)
    sizes = _sizes(scans, structure)
    return InvariantModel(
        structure, plane, window, sizes, threshold=None, linear=None, kernel=kernel
    )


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
