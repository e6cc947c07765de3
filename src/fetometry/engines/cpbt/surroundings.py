"""What lies along and around a hypothesis: brightness and slopes, pooled finest at its outline."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, chained

_DIRECTIONS = 6
_TURNS = np.arange(_DIRECTIONS) * (2 * math.pi / _DIRECTIONS)
_SLOPES = np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1).astype(np.float32)
_LEAST_RADIUS_PX, _LEVELS = 28, 4
# The centres of the cells, in radii.
_RINGS = (0.2, 0.45, 0.65, 0.78, 0.87, 0.94, 1, 1.06, 1.14, 1.27, 1.45)
_ALONG_BONE = np.array([0.25, 0.55, 0.75, 0.87, 0.96, 1.04, 1.13, 1.26, 1.45])
_ACROSS_BONE = (-0.5, -0.27, -0.14, -0.05, 0.03, 0.12, 0.24, 0.42, 0.65)
_SECTORS, _RAYS = 16, 96
# The samples, in radii: the first, the last, and their number.
_SAMPLES_ACROSS_BONE = (-0.6, 0.7, 42)
_SAMPLES_ALONG_BONE = (-1.5, 1.5, 98)
_SAMPLES_ALONG_RAY = (0.12, 1.5, 46)
_RISE_FLOOR, _GREY_FLOOR = 0.3, 3
"""In grey levels. They keep a black area's noise from being normalised into a signal."""
_GREY_GAIN = 2


class _Lattice(NamedTuple):
    points: Floats
    """(3, rows, columns): the x, y and 1 of each sample. The outermost only give slopes."""
    by_rows: Floats
    """This and `by_columns` average the samples into cells."""
    by_columns: Floats


def _pooling(samples: Floats, cells: Sequence[float], period: float | None = None) -> Floats:
    """A row for each cell, which averages the inner samples with triangular weights."""
    inner = samples[1:-1]
    weights = np.array([np.interp(inner, cells, row, period=period) for row in np.eye(len(cells))])
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


@cache
def _lattice(is_line: bool) -> _Lattice:
    if is_line:
        down = np.linspace(*_SAMPLES_ACROSS_BONE)
        along = np.linspace(*_SAMPLES_ALONG_BONE)
        x, y = np.meshgrid(along, down)
        cells = [*-_ALONG_BONE[::-1], *_ALONG_BONE]
        pools = _pooling(down, _ACROSS_BONE), _pooling(along, cells)
    else:
        radii = np.linspace(*_SAMPLES_ALONG_RAY)
        turns = np.arange(-1, _RAYS + 1) * (math.tau / _RAYS)
        x, y = np.outer(radii, np.cos(turns)), np.outer(radii, np.sin(turns))
        sectors = [sector * math.tau / _SECTORS for sector in range(_SECTORS)]
        pools = _pooling(radii, _RINGS), _pooling(turns, sectors, math.tau)
    return _Lattice(np.array([x, y, np.ones_like(x)], np.float32), *pools)


class Surroundings:
    """Describes poses on one frame, by sampling a lattice of points that each pose carries."""

    def __init__(self, pyramid: Pyramid, is_line: bool) -> None:
        self._pyramid = pyramid
        self._lattice = _lattice(is_line)
        self._smoothed: dict[int, np.ndarray] = {}

    def _sampled(self, pose: Floats) -> np.ndarray:
        """The grey levels at the lattice's points, from a copy that is shrunk to suit them."""
        determinant = pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]
        radius = math.sqrt(abs(determinant))
        halvings = min(math.log2(radius / _LEAST_RADIUS_PX), _LEVELS - 1)
        level, to_level = self._pyramid.nearest_level(halvings)
        if level not in self._smoothed:
            self._smoothed[level] = cv2.GaussianBlur(self._pyramid.level(level), (3, 3), 0)
        placing = chained(pose, to_level).astype(np.float32)
        points = self._lattice.points
        x, y = (placing @ points.reshape(3, -1)).reshape(2, *points.shape[1:])
        return cv2.remap(self._smoothed[level], x, y, cv2.INTER_LINEAR)

    def _pooled(self, planes: Floats, floor: float) -> Floats:
        """(poses, planes, rows, columns) to a row of cells for each pose, over their mean."""
        pooled = self._lattice.by_rows @ planes @ self._lattice.by_columns.T
        cells = pooled.reshape(len(planes), -1)
        relative: Floats = np.sqrt(cells / (cells.mean(axis=1, keepdims=True) + floor))
        return relative

    def features(self, poses: Sequence[Floats]) -> Floats:
        """A row for each pose. The scanner's gain cancels out."""
        greys = np.array([self._sampled(pose) for pose in poses], np.float32)
        inner_greys = greys[:, None, 1:-1, 1:-1]
        slope_down = greys[:, 2:, 1:-1] - greys[:, :-2, 1:-1]
        slope_along = greys[:, 1:-1, 2:] - greys[:, 1:-1, :-2]
        slopes = np.stack([slope_down, slope_along], axis=1).reshape(len(poses), 2, -1)
        # How much the brightness rises in each direction. A fall is the opposite one's rise.
        rises = _SLOPES @ slopes
        np.maximum(rises, 0, out=rises)
        rises = rises.reshape(len(poses), _DIRECTIONS, *slope_down.shape[1:])
        return np.hstack(
            [self._pooled(rises, _RISE_FLOOR), _GREY_GAIN * self._pooled(inner_greys, _GREY_FLOOR)]
        )
