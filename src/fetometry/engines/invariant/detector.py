"""Searching a frame over position and size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.engines.invariant.basis import FilterBank
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Ellipse, Floats, Frame, inverse, moved

_WORKING_SIDE_PX = 400
_SHORTLISTED = 400
_SHORTLISTED_PER_LEVEL = _SHORTLISTED // 2
_AVERAGING_REACH = 0.5
"""In radii: windows this near to one another form a cluster."""
_AVERAGING_SOFTNESS = 0.35
"""A window that scores this much less than the best weighs 1/e as much."""
_ABSENT_WINDOW_SCORE = -2.0
"""A cluster with too few windows is made up with this, which is a sure negative's score."""
_PATCH_MARGIN_PX = 8
"""Beyond a window, in the resized frame. It leaves room for that window's neighbours."""
_GAIN_SAMPLING_STEP_PX = 4
_BLACK_LEVEL, _EVENED_MEAN_LEVEL, _WHITE_LEVEL = 5, 110, 255
_GAMMA = 0.6


@dataclass(frozen=True, slots=True)
class Window:
    """How a structure is described, and how finely it is searched for.

    The defaults are those of model files that do not state these fields.
    """

    descriptor: Descriptor
    structure_px: float
    """A frame is resized so that the structure would have this radius."""
    radius_px: float
    """The window's own radius. A larger one takes in the structure's surroundings too."""
    stride: int = 2
    """The distance between neighbouring windows, in the resized frame's pixels."""
    size_step: float = 1.2
    """The largest ratio between neighbouring sizes."""
    scored_count: int = 1
    """A finding's score is the mean of this many of its best windows.

    The real structure also fits the windows beside the best one. A chance likeness does not.
    """
    is_wavelength_resized: bool = False
    """Whether the descriptor's wavelength is in the scan's pixels, and not the resized frame's."""

    def radii_between(self, smallest: float, largest: float) -> list[float]:
        steps = max(0, math.ceil(math.log(largest / smallest) / math.log(self.size_step)))
        return list(np.geomspace(smallest, largest, steps + 1))


@dataclass(frozen=True, slots=True)
class Windows:
    """Some windows of a frame."""

    circles: Floats
    """Rows of (x, y, radius) in the frame's pixels."""
    descriptors: Floats

    def __getitem__(self, rows: np.ndarray) -> "Windows":
        return Windows(self.circles[rows], self.descriptors[rows])

    @classmethod
    def joined(cls, parts: Sequence["Windows"]) -> "Windows":
        return cls(
            np.concatenate([part.circles for part in parts]),
            np.concatenate([part.descriptors for part in parts]),
        )


class ScoredCircle(NamedTuple):
    circle: Ellipse
    score: float


@lru_cache(maxsize=24)
def _bank(window: Window, shape: tuple[int, int]) -> FilterBank:
    return window.descriptor.bank(shape, window.radius_px, window.stride)


def prepared(frame: Frame) -> tuple[Frame, Floats]:
    """A small copy of a frame, with its shadows lifted and its gain evened; and the map to it."""
    zoom = min(1, _WORKING_SIDE_PX / math.sqrt(frame.size))
    small, to_small = rescaled(frame, zoom, zoom)
    sample = small[::_GAIN_SAMPLING_STEP_PX, ::_GAIN_SAMPLING_STEP_PX]
    lit = sample[sample > _BLACK_LEVEL]
    mean_level = lit.mean() if lit.size else _WHITE_LEVEL
    levels = _EVENED_MEAN_LEVEL * (np.arange(_WHITE_LEVEL + 1) / mean_level) ** _GAMMA
    table = np.minimum(levels, _WHITE_LEVEL).astype(np.uint8)
    return np.asarray(cv2.LUT(small, table)), to_small


def highest(scores: Floats, count: int) -> np.ndarray:
    """The indices of so many of the highest scores, in no order."""
    if len(scores) <= count:
        return np.arange(len(scores))
    return np.argpartition(-scores, count)[:count]


def _patch(image: Frame, centre: Floats, window: Window) -> tuple[Frame, np.ndarray]:
    """The part of a resized frame around a point, and its top left corner.

    The corner is that of a cell, so the patch's windows are among the whole frame's.
    """
    half_side = math.ceil(window.radius_px) + _PATCH_MARGIN_PX
    corner = window.stride * np.round((centre - half_side) / window.stride).astype(int)
    left, top = start = np.maximum(corner, 0)
    right, bottom = corner + 2 * half_side
    return image[top:bottom, left:right], start


class Level:
    """The dense descriptor of a frame, for structures of one radius.

    Its windows are numbered row by row, and a window's number is called its cell. With `around`,
    only a patch at that point is described.
    """

    def __init__(
        self, frame: Frame, radius: float, window: Window, around: Floats | None = None
    ) -> None:
        zoom = window.structure_px / radius
        image, to_image = rescaled(frame, zoom, zoom)
        if around is not None:
            image, corner = _patch(image, moved(around, to_image), window)
            to_image[:, 2] -= corner
        descriptor = window.descriptor
        if window.is_wavelength_resized:
            descriptor = replace(descriptor, wavelength_px=zoom * descriptor.wavelength_px)
        self.dense = descriptor.compute(image, _bank(window, image.shape))
        self.cell_count = self.dense[0].size
        self._to_frame = inverse(to_image / window.stride)
        self._radius = radius

    def _centres(self, cells: np.ndarray) -> Floats:
        rows, columns = np.divmod(cells, self.dense.shape[2])
        return moved(np.column_stack([columns, rows]), self._to_frame)

    def windows(self, cells: np.ndarray) -> Windows:
        circles = np.column_stack([self._centres(cells), np.full(len(cells), self._radius)])
        by_feature = self.dense.reshape(len(self.dense), -1)
        return Windows(circles, by_feature[:, cells].T)

    def all_windows(self) -> Windows:
        return self.windows(np.arange(self.cell_count))

    def best_windows(self, linear: LinearSvm) -> Windows:
        scores = linear.score_map(self.dense).ravel()
        return self.windows(highest(scores, _SHORTLISTED_PER_LEVEL))

    def windows_nearest(self, point: Floats, count: int) -> Windows:
        gaps = np.linalg.norm(self._centres(np.arange(self.cell_count)) - point, axis=1)
        return self.windows(highest(-gaps, count))


def shortlist(parts: Iterable[Windows], linear: LinearSvm) -> Windows:
    """Of the windows of all sizes, those that are worth the kernel SVM's time."""
    windows = Windows.joined(list(parts))
    return windows[highest(windows.descriptors @ linear.weights, _SHORTLISTED)]


def _mean_of_best(scores: Floats, count: int) -> float:
    padded = np.append(scores, np.full(max(0, count - len(scores)), _ABSENT_WINDOW_SCORE))
    return float(padded[highest(padded, count)].mean())


def best_circle(windows: Windows, kernel: KernelSvm, scored_count: int) -> ScoredCircle:
    """The weighted mean of the strongest cluster of windows, and the score of its best few."""
    scores = kernel.scores(windows.descriptors)
    weights = np.exp((scores - scores.max()) / _AVERAGING_SOFTNESS)

    # Each window has a cluster: a row of `is_near`.
    x, y, radius = windows.circles.T.astype(np.float32)
    squared_gaps = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    is_near = squared_gaps < (_AVERAGING_REACH * radius[:, None]) ** 2
    cluster_weights = is_near @ weights
    in_cluster = is_near[cluster_weights.argmax()]

    mean = np.average(windows.circles[in_cluster], axis=0, weights=weights[in_cluster])
    cx, cy, mean_radius = mean.tolist()
    circle = Ellipse(cx, cy, mean_radius, mean_radius)
    return ScoredCircle(circle, _mean_of_best(scores[in_cluster], scored_count))
