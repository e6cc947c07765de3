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


class _Lattice(NamedTuple):
    points: Floats
    """(3, rows, columns): the x, y and 1 of each sample. The outermost only give slopes."""
    by_rows: Floats
    by_columns: Floats


def _pooling(samples: Floats, cells: Sequence[float], period: float | None = None) -> Floats:
    weights = np.array(
        [np.interp(samples[1:-1], cells, row, period=period) for row in np.eye(len(cells))]
    )
    return np.asarray(weights / weights.sum(1, keepdims=True), np.float32)


@cache
def _lattice(is_line: bool) -> _Lattice:
    if is_line:
        down, along = np.linspace(-0.6, 0.7, 42), np.linspace(-1.5, 1.5, 98)
        x, y = np.meshgrid(along, down)
        cells = [*-_ALONG_BONE[::-1], *_ALONG_BONE]
        pools = _pooling(down, _ACROSS_BONE), _pooling(along, cells)
    else:
        radii = np.linspace(0.12, 1.5, 46)
        turns = np.arange(-1, _RAYS + 1) * (math.tau / _RAYS)
        x, y = np.outer(radii, np.cos(turns)), np.outer(radii, np.sin(turns))
        sectors = [sector * math.tau / _SECTORS for sector in range(_SECTORS)]
        pools = _pooling(radii, _RINGS), _pooling(turns, sectors, math.tau)
    return _Lattice(np.array([x, y, np.ones_like(x)], np.float32), *pools)


class Surroundings:
    def __init__(self, pyramid: Pyramid, is_line: bool) -> None:
        self._pyramid, self._lattice = pyramid, _lattice(is_line)
        self._smoothed: dict[int, np.ndarray] = {}

    def _sampled(self, pose: Floats) -> np.ndarray:
        radius = math.sqrt(abs(pose[0, 0] * pose[1, 1] - pose[0, 1] * pose[1, 0]))
        halvings = min(math.log2(radius / _LEAST_RADIUS_PX), _LEVELS - 1)
        level, to_level = self._pyramid.nearest_level(halvings)
        if level not in self._smoothed:
            self._smoothed[level] = cv2.GaussianBlur(self._pyramid.level(level), (3, 3), 0)
        placing = chained(pose, to_level).astype(np.float32)
        points = self._lattice.points
        x, y = (placing @ points.reshape(3, -1)).reshape(2, *points.shape[1:])
        return cv2.remap(self._smoothed[level], x, y, cv2.INTER_LINEAR)

    def features(self, poses: Sequence[Floats]) -> Floats:
        """A row for each pose. The scanner's gain cancels out."""
        greys = np.array(list(map(self._sampled, poses)), np.float32)
        _, by_rows, by_columns = self._lattice
        slopes = np.stack(
            [greys[:, 2:, 1:-1] - greys[:, :-2, 1:-1], greys[:, 1:-1, 2:] - greys[:, 1:-1, :-2]], 1
        )
        rises = _SLOPES @ slopes.reshape(len(poses), 2, -1)
        rises = np.maximum(rises, 0, out=rises).reshape(len(poses), -1, *slopes.shape[2:])
        parts = []
        for planes, floor, gain in ((rises, 0.3, 1), (greys[:, None, 1:-1, 1:-1], 3, 2)):
            cells = (by_rows @ planes @ by_columns.T).reshape(len(poses), -1)
            parts.append(gain * np.sqrt(cells / (cells.mean(1, keepdims=True) + floor)))
        return np.hstack(parts)
