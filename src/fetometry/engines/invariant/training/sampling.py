"""Windows to learn from, taken from turned, mirrored and re-tuned copies of the scans."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np

from fetometry.engines.augmenting import Rng, perturbed
from fetometry.engines.holdout import dealt
from fetometry.engines.invariant import detector
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.detector import Level, Window, Windows
from fetometry.engines.protocol import Example
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Frame, Shape, affine
from fetometry.parallel import thread_map

FOLDS = 4

# Augmentation.
_TURN_SDS_DEG = (5, 60)
_LOG_SIZE_JITTER = 0.12
_CENTRE_JITTER_RADII = 0.06
_SEARCH_SIZE_JITTER = (0.95, 1.05)

# Negatives.
_MISS_RADII, _MISS_SIZE_RATIO = 0.3, 1.3
"""A window that is further from the truth than either of these is a negative."""
_RANDOM_WINDOWS_PER_SCAN, _SHORTLISTED_WINDOWS_PER_SCAN, _HARD_WINDOWS_PER_SCAN = 40, 30, 4
_HARD_SCORE = -0.8


class DealtScan(NamedTuple):
    example: Example
    fold: int


def in_folds(examples: Sequence[Example]) -> list[DealtScan]:
    return list(map(DealtScan, examples, dealt(examples, FOLDS).tolist()))


@dataclass(frozen=True, slots=True)
class Samples:
    """Descriptors, each with the fold of the scan that it came from."""

    descriptors: Floats
    folds: np.ndarray

    def __len__(self) -> int:
        return len(self.folds)

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(
            np.concatenate([part.descriptors for part in parts]),
            np.concatenate([part.folds for part in parts]),
        )

    def some(self, rng: Rng, count: int) -> "Samples":
        rows = rng.permutation(len(self))[:count]
        return Samples(self.descriptors[rows], self.folds[rows])

    def outside(self, fold: int) -> Floats:
        descriptors: Floats = self.descriptors[self.folds != fold]
        return descriptors


_Picking = Callable[[Rng, Frame, Shape | None], Floats]
"""From an augmented frame and its true shape, if it has one, to some descriptors."""


def _misses(windows: Windows, truth: Shape | None) -> Floats:
    """The descriptors of those windows that are not on the structure."""
    if truth is None:
        return windows.descriptors
    x, y, radius = windows.circles.T
    true_x, true_y = truth.centre
    is_far = np.hypot(x - true_x, y - true_y) > _MISS_RADII * truth.radius
    is_wrong_size = np.abs(np.log(radius / truth.radius)) > math.log(_MISS_SIZE_RATIO)
    return windows[is_far | is_wrong_size].descriptors


@dataclass(frozen=True, slots=True)
class WindowSampler:
    """Each public method makes so many visits to some scans, going round them in a random order."""

    rng: Rng
    structure: str
    window: Window
    sizes: tuple[float, float]

    def _gathered(self, scans: list[DealtScan], visits: int, pick: _Picking) -> Samples:
        def visit(rng_and_scan: tuple[Rng, DealtScan]) -> Samples:
            rng, scan = rng_and_scan
            turn_deg = rng.normal(0, rng.choice(_TURN_SDS_DEG))
            frame, shapes = perturbed(rng, scan.example, turn_deg)
            descriptors = pick(rng, frame, shapes.get(self.structure))
            return Samples(descriptors, np.full(len(descriptors), scan.fold))

        shuffled = [scans[number] for number in self.rng.permutation(len(scans))]
        rngs_and_scans = zip(self.rng.spawn(visits), cycle(shuffled))
        return Samples.joined(*thread_map(visit, rngs_and_scans))

    def _radii(self, rng: Rng, frame: Frame) -> Floats:
        scale = math.sqrt(frame.size) * rng.uniform(*_SEARCH_SIZE_JITTER)
        radii: Floats = np.array(self.window.radii_between(*self.sizes)) * scale
        return radii

    def _shortlist(self, rng: Rng, frame: Frame, linear: LinearSvm) -> Windows:
        levels = (Level(frame, radius, self.window) for radius in self._radii(rng, frame))
        return detector.shortlist((level.best_windows(linear) for level in levels), linear)

    def _described(self, frame: Frame, centre: Floats, radius: float) -> Floats:
        """One window, from a patch around it. That is much faster than the whole frame."""
        window = self.window
        reach_px = window.radius_px + window.descriptor.wavelength_px
        middle_cell = math.ceil(reach_px / window.stride)
        half_side = middle_cell * window.stride
        zoom = window.structure_px / radius
        shift_x, shift_y = half_side - zoom * centre
        size = 2 * half_side, 2 * half_side
        patch = Pyramid(frame).view(affine(zoom, zoom, shift_x, shift_y), size)
        return Level(patch, window.structure_px, window).dense[:, middle_cell, middle_cell]

    def positives(self, scans: list[DealtScan], visits: int) -> Samples:
        """Windows very near the truth."""

        def pick(rng: Rng, frame: Frame, truth: Shape | None) -> Floats:
            assert truth is not None
            radius = truth.radius * math.exp(rng.uniform(-_LOG_SIZE_JITTER, _LOG_SIZE_JITTER))
            centre = rng.normal(truth.centre, _CENTRE_JITTER_RADII * truth.radius)
            return np.array([self._described(frame, centre, radius)])

        return self._gathered(scans, visits, pick)

    def random_misses(self, scans: list[DealtScan], visits: int) -> Samples:
        def pick(rng: Rng, frame: Frame, truth: Shape | None) -> Floats:
            level = Level(frame, rng.choice(self._radii(rng, frame)), self.window)
            cells = rng.integers(level.cell_count, size=_RANDOM_WINDOWS_PER_SCAN)
            return _misses(level.windows(cells), truth)

        return self._gathered(scans, visits, pick)

    def shortlisted_misses(self, scans: list[DealtScan], visits: int, linear: LinearSvm) -> Samples:
        """Wrong windows that the linear SVM lets through."""

        def pick(rng: Rng, frame: Frame, truth: Shape | None) -> Floats:
            misses = _misses(self._shortlist(rng, frame, linear), truth)
            return misses[rng.permutation(len(misses))[:_SHORTLISTED_WINDOWS_PER_SCAN]]

        return self._gathered(scans, visits, pick)

    def hard_misses(
        self, scans: list[DealtScan], visits: int, linear: LinearSvm, kernel: KernelSvm
    ) -> Samples:
        """Each scan's few wrong windows that the kernel SVM likes best, if it likes any."""

        def pick(rng: Rng, frame: Frame, truth: Shape | None) -> Floats:
            misses = _misses(self._shortlist(rng, frame, linear), truth)
            scores = kernel.scores(misses)
            hardest = detector.highest(scores, _HARD_WINDOWS_PER_SCAN)
            hard: Floats = misses[hardest[scores[hardest] > _HARD_SCORE]]
            return hard

        return self._gathered(scans, visits, pick)
