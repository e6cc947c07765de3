"""The parts that calipers are drawn from: marks, such as + or x, and the dots between them.

Cheap filters propose places, and a tiny network says what is at each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import cv2
import numpy as np
from numpy.lib.stride_tricks import as_strided

from fetometry.model.geometry import Box, Floats, Frame
from fetometry.screens.edges import CELL_PX, SharpEdges
from fetometry.screens.networks import SPOT_SORTER, run_network

PATCH_PX = 21
_REACH_PX = PATCH_PX // 2
_SIDE_PX = 3
"""A stroke stands out from the pixels this far to its left and right."""
_GLANCE_PLACES, _LEAST_GLANCE_LEVELS, _GLANCE_APART_PX = 14, 30, 12
"""Every scan gets a glance at so many places, which stand out so much and lie so far apart."""
_SEARCH_PLACES, _LEAST_SEARCH_LEVELS = 900, 11
"""A scan that shows a caliper's part at a glance is searched at more places, and fainter ones."""
_CELL_AND_SIDES = np.arange(-_SIDE_PX, CELL_PX + 1 + _SIDE_PX)[:, None]
_BATCH = 64
_SPECKLE_FLOOR_LEVELS = 5
"""Added to the speckle around a place, so that noise on black does not stand out."""
_STROKE = np.ones((1, 5), np.uint8)
_NEIGHBOURHOOD = np.ones((5, 5), np.uint8)
_SPECKLE_WINDOW = (15, 15)


class SpotKind(IntEnum):
    NOTHING = 0
    DOT = 1
    """Also a point of a dash."""
    PLUS = 2
    CROSS = 3
    RING = 4
    """Or a hollow square or diamond."""


@dataclass(frozen=True, slots=True)
class Spots:
    points: Floats
    """The x and y of each dot or mark's centre."""
    chances: Floats
    """For each point, the chance of each `SpotKind`."""

    @classmethod
    def known(cls, points: Floats, kind: SpotKind) -> Self:
        """Those that were found by other means."""
        return cls(points, np.tile(np.eye(len(SpotKind))[kind], (len(points), 1)))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: np.ndarray) -> Self:
        return type(self)(self.points[which], self.chances[which])

    def __add__(self, other: Self) -> Self:
        points = np.concatenate([self.points, other.points])
        return type(self)(points, np.concatenate([self.chances, other.chances]))

    @property
    def dot_chances(self) -> Floats:
        return self.chances[:, SpotKind.DOT]

    @property
    def mark_chances(self) -> Floats:
        return np.asarray(self.chances[:, SpotKind.PLUS :].sum(1))

    @property
    def are_crosses(self) -> np.ndarray:
        return self.chances[:, SpotKind.CROSS] > self.chances[:, SpotKind.PLUS]

    @property
    def are_rings(self) -> np.ndarray:
        return np.asarray(2 * self.chances[:, SpotKind.RING] > self.mark_chances)


def patches_at(frame: Frame, places: np.ndarray) -> tuple[Frame, np.ndarray]:
    """The patch around each place, and its centre, which is moved in from the frame's edge."""
    last = np.subtract(frame.shape[::-1], _REACH_PX + 1)
    centres = np.minimum(np.maximum(places, _REACH_PX), last)
    corners = centres - _REACH_PX
    shape = (len(frame) - PATCH_PX + 1, frame.shape[1] - PATCH_PX + 1, PATCH_PX, PATCH_PX)
    windows = as_strided(frame, shape, 2 * frame.strides, writeable=False)
    return windows[corners[:, 1], corners[:, 0]], centres


def spots_at(frame: Frame, places: np.ndarray) -> Spots:
    """What is at or next to each place, which is a whole x and y."""
    if not len(places):
        return Spots(np.empty((0, 2)), np.empty((0, len(SpotKind))))
    patches, centres = patches_at(frame, places)
    # Large batches would take new memory from the system each time, which doubles their cost.
    batches = (patches[start : start + _BATCH, None] for start in range(0, len(patches), _BATCH))
    answers = np.concatenate([run_network(SPOT_SORTER, batch) for batch in batches])
    return Spots(centres + answers[:, len(SpotKind) :], answers[:, : len(SpotKind)])


def _sharp_cells(edges: SharpEdges, within: Box, text: list[Box]) -> tuple[np.ndarray, np.ndarray]:
    """The row and the column of each, outside the text."""
    frame, cells = edges.frame, edges.cells.copy()
    for box in text:
        top, left = max(0, box.top - _SIDE_PX), max(0, box.left // CELL_PX - 1)
        cells[top : box.bottom + _SIDE_PX, left : box.right // CELL_PX + 1] = 0
    cells[:, : max(within.left, _REACH_PX) // CELL_PX] = 0
    cells[:, min(within.right, frame.shape[1] - _REACH_PX) // CELL_PX :] = 0
    cells[: within.top] = cells[within.bottom :] = 0
    return np.divmod(np.flatnonzero(cells.view(bool)), cells.shape[1])


def _ridges_in_cells(frame: Frame, rows: np.ndarray, cell_columns: np.ndarray) -> np.ndarray:
    """How far each pixel stands out from both its sides. Each cell is a column of the answer."""
    greys = frame[rows, CELL_PX * cell_columns + _CELL_AND_SIDES].astype(np.int16)
    middles = greys[_SIDE_PX:-_SIDE_PX]
    over_left, over_right = middles - greys[: -2 * _SIDE_PX], middles - greys[2 * _SIDE_PX :]
    bright, dark = np.minimum(over_left, over_right), -np.maximum(over_left, over_right)
    return np.asarray(np.maximum(bright, dark))


def sharpest_places(edges: SharpEdges, within: Box, text: list[Box]) -> np.ndarray:
    """The few most striking thin strokes outside the text: enough to tell if calipers are there."""
    frame = edges.frame
    rows, cell_columns = _sharp_cells(edges, within, text)
    if not len(rows):
        return np.empty((0, 2), int)
    ridges = _ridges_in_cells(frame, rows, cell_columns)
    strengths = ridges.max(0)
    strong = np.flatnonzero(strengths >= _LEAST_GLANCE_LEVELS)
    if not len(strong):
        return np.empty((0, 2), int)
    order = strong[np.argsort(-strengths[strong], kind="stable")]
    x, y = CELL_PX * cell_columns[order] + ridges[:, order].argmax(0), rows[order]
    squares = y // _GLANCE_APART_PX * frame.shape[1] + x // _GLANCE_APART_PX
    firsts = np.sort(np.unique(squares, return_index=True)[1])[:_GLANCE_PLACES]
    return np.stack([x[firsts], y[firsts]], 1)


def ridge_levels(frame: Frame) -> Frame:
    """How far each pixel stands out, bright or dark, from those to its left and right."""
    bright = cv2.morphologyEx(frame, cv2.MORPH_TOPHAT, _STROKE)
    return np.asarray(cv2.max(bright, cv2.morphologyEx(frame, cv2.MORPH_BLACKHAT, _STROKE)))


def thin_places(frame: Frame, skipped: Sequence[Box] = ()) -> np.ndarray:
    """Wherever something thin, bright or dark, stands out from the speckle around it."""
    ridges = ridge_levels(frame)
    for box in skipped:
        (box & Box.of(frame)).crop(ridges)[:] = 0
    is_peak = (ridges >= cv2.dilate(ridges, _NEIGHBOURHOOD)) & (ridges >= _LEAST_SEARCH_LEVELS)
    y, x = np.divmod(np.flatnonzero(is_peak), frame.shape[1])
    speckle = cv2.blur(ridges, _SPECKLE_WINDOW)[y, x].astype(float)
    order = np.argsort(-(ridges[y, x] / (speckle + _SPECKLE_FLOOR_LEVELS)), kind="stable")
    # A stroke of one grey peaks at every pixel, and one place in each small square is enough.
    squares = y[order] // _SIDE_PX * frame.shape[1] + x[order] // _SIDE_PX
    firsts = order[np.sort(np.unique(squares, return_index=True)[1])[:_SEARCH_PLACES]]
    return np.stack([x[firsts], y[firsts]], 1)
