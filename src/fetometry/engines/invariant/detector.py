"""Searching a frame over position and size."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import cv2
import numpy as np

from fetometry.engines.invariant.basis import FilterBank
from fetometry.engines.invariant.classifier import KernelSvm, LinearSvm
from fetometry.engines.invariant.descriptor import Descriptor
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Ellipse, Floats, Frame, inverse, moved

SIZE_STEP = 1.2
_WORKING_SIDE_PX = 400
_CANDIDATES = 400
_CANDIDATES_PER_LEVEL = _CANDIDATES // 2
_AVERAGING_REACH = 0.5
"""In radii: windows this near to one another form a cluster."""
_AVERAGING_SOFTNESS = 0.35
"""A window that scores this much less than the best weighs 1/e as much."""
_GAIN_SAMPLING_STEP_PX = 4
_BLACK_LEVEL, _EVENED_MEAN_LEVEL, _WHITE_LEVEL = 5, 110, 255
_GAMMA = 0.6


@dataclass(frozen=True, slots=True)
class Window:
    """How a structure is described. Each frame is resized to make it `structure_px` in radius."""

    descriptor: Descriptor
    structure_px: float
    radius_px: float
    stride: int = 2
    is_wavelength_resized: bool = False
    """Whether the descriptor's wavelength is in the scan's own pixels, as the paper's is."""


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


@lru_cache(maxsize=24)
def _bank(window: Window, shape: tuple[int, int]) -> FilterBank:
    return window.descriptor.bank(shape, window.radius_px, window.stride)


def prepared(frame: Frame) -> tuple[Frame, Floats]:
    """A small copy of a frame, with shadows lifted and the scanner's gain evened out."""
    zoom = min(1, _WORKING_SIDE_PX / math.sqrt(frame.size))
    small, matrix = rescaled(frame, zoom, zoom)
    sample = small[::_GAIN_SAMPLING_STEP_PX, ::_GAIN_SAMPLING_STEP_PX]
    lit = sample[sample > _BLACK_LEVEL]
    mean_level = lit.mean() if lit.size else _WHITE_LEVEL
    levels = _EVENED_MEAN_LEVEL * (np.arange(_WHITE_LEVEL + 1) / mean_level) ** _GAMMA
    table = np.minimum(levels, _WHITE_LEVEL).astype(np.uint8)
    return np.asarray(cv2.LUT(small, table)), matrix


class Level:
    """The dense descriptor of a frame, for structures of one radius."""

    def __init__(self, frame: Frame, radius: float, window: Window) -> None:
        zoom = window.structure_px / radius
        image, to_image = rescaled(frame, zoom, zoom)
        descriptor = window.descriptor
        if window.is_wavelength_resized:
            descriptor = replace(descriptor, wavelength_px=zoom * descriptor.wavelength_px)
        self.dense = descriptor.compute(image, _bank(window, image.shape))
        self._to_frame = inverse(to_image / window.stride)
        self._radius = radius

    def circles(self, cells: np.ndarray) -> Floats:
        """`cells` number the windows row by row."""
        rows, columns = np.divmod(cells, self.dense.shape[2])
        points = moved(np.column_stack([columns, rows]), self._to_frame)
        return np.column_stack([points, np.full(len(cells), self._radius)])

    def windows(self, cells: np.ndarray) -> Windows:
        by_feature = self.dense.reshape(len(self.dense), -1)
        return Windows(self.circles(cells), by_feature[:, cells].T)

    def all_windows(self) -> Windows:
        return self.windows(np.arange(self.dense[0].size))

    def best_windows(self, linear: LinearSvm) -> Windows:
        return self.windows(_highest(linear.score_map(self.dense).ravel(), _CANDIDATES_PER_LEVEL))


def _highest(scores: Floats, count: int) -> np.ndarray:
    return np.argpartition(-scores, min(count, len(scores) - 1))[:count]


def candidates(parts: Iterable[Windows], linear: LinearSvm) -> Windows:
    windows = Windows.joined(list(parts))
    return windows[_highest(windows.descriptors @ linear.weights, _CANDIDATES)]


def best_circle(windows: Windows, kernel: KernelSvm) -> tuple[Ellipse, float]:
    """The weighted mean of the strongest cluster of windows, and its top score."""
    scores = kernel.scores(windows.descriptors)
    weights = np.exp((scores - scores.max()) / _AVERAGING_SOFTNESS)
    x, y, radius = windows.circles.T.astype(np.float32)
    squared_gaps = (x - x[:, None]) ** 2 + (y - y[:, None]) ** 2
    is_near = squared_gaps < (_AVERAGING_REACH * radius[:, None]) ** 2
    in_cluster = is_near[np.argmax(is_near @ weights)]
    mean = np.average(windows.circles[in_cluster], axis=0, weights=weights[in_cluster])
    cx, cy, mean_radius = mean.tolist()
    return Ellipse(cx, cy, mean_radius, mean_radius), float(scores[in_cluster].max())


def radii_between(smallest: float, largest: float) -> list[float]:
    steps = max(0, math.ceil(math.log(largest / smallest) / math.log(SIZE_STEP)))
    return list(np.geomspace(smallest, largest, steps + 1))
