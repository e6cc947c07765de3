"""Pairing marks that nothing joins. That is done only where there is one way to do it."""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from fetometry.model.geometry import Ellipse, Floats, Segment
from fetometry.screens.dotted_lines import along_and_off
from fetometry.screens.marks import Marks

_LINE_MARKS, _CROSSING_MARKS, _MOST_MARKS = 2, 4, 8
_CROSSING_COSINE, CROSSING_OFFSET_SHARE = 0.26, 0.2
"""Two diameters cross within 15 degrees of a right angle, near both their middles."""
_READING_ERROR_PX, _ROUNDING_SHARE = 1.0, 0.004
_LEAST_ROW_MARKS = 4
_SHORT_PX = 50
_BEYOND_DOUBT = 0.995
_HANDLE_SHARE, _LEAST_AXIS_RATIO = 0.03, 0.55


def are_in_a_row(points: Floats, marks: Floats) -> np.ndarray:
    """Which points are exactly level with several marks, as ticks along a scan's foot are."""
    is_level = np.abs(points[:, None, 1] - marks[:, 1]) <= _READING_ERROR_PX
    return np.asarray(is_level.sum(1) >= _LEAST_ROW_MARKS)


def _crossing_diameters(points: Floats) -> Iterator[Segment]:
    order = np.argsort(np.arctan2(*(points - points.mean(0)).T))
    first, second = (Segment(*points[order[start::2]].ravel().tolist()) for start in (0, 1))
    cosine = np.cos(np.radians(first.angle_deg - second.angle_deg))
    offset_px = math.dist(first.centre, second.centre)
    if abs(cosine) < _CROSSING_COSINE and offset_px < CROSSING_OFFSET_SHARE * first.length:
        yield from (first, second)


def _lines_by_place(marks: Marks) -> Iterator[Segment]:
    """Two marks of one kind, or the four ends of two crossing diameters."""
    for is_kind in (marks.spots.are_crosses, ~marks.spots.are_crosses):
        alike = marks.points[is_kind]
        if len(alike) == _CROSSING_MARKS:
            yield from _crossing_diameters(alike)
        elif len(alike) == _LINE_MARKS:
            yield Segment(*alike.ravel().tolist())


def _pairings(points: list[list[float]]) -> Iterator[list[Segment]]:
    if not points:
        yield []
        return
    first, *others = points
    for index, second in enumerate(others):
        for rest in _pairings(others[:index] + others[index + 1 :]):
            yield [Segment(*first, *second), *rest]


def _share_one_scale(lines: list[Segment], lengths_mm: Sequence[float]) -> bool:
    lengths_px = np.sort([line.length for line in lines])
    scales = np.sort(lengths_mm) / lengths_px
    margins = _READING_ERROR_PX / lengths_px + _ROUNDING_SHARE
    return bool((scales * (1 - margins)).max() <= (scales * (1 + margins)).min())


def lines_by_printed_lengths(marks: Floats, lengths_mm: Sequence[float]) -> list[Segment]:
    """The pairing whose lines are in the printed lengths' proportions, if only one is."""
    if len(marks) != 2 * len(lengths_mm) or not _CROSSING_MARKS <= len(marks) <= _MOST_MARKS:
        return []
    fitting = [lines for lines in _pairings(marks.tolist()) if _share_one_scale(lines, lengths_mm)]
    return fitting[0] if len(fitting) == 1 else []


def bare_lines(marks: Marks, lengths_mm: Sequence[float]) -> list[Segment]:
    """A letter or a logo may pass for one mark more, but is seldom as plain as the true ones."""
    plainest = marks[marks.spots.mark_chances > _BEYOND_DOUBT]
    for some in (marks, plainest) if len(plainest) == len(marks) - 1 else (marks,):
        lines = lines_by_printed_lengths(some.points, lengths_mm) or list(_lines_by_place(some))
        if lines:
            return lines
    return []


def plainest_pair(marks: Marks) -> Segment | None:
    """The only two marks that are probable or, if one is sure, the only two with plain arms."""
    pair = marks[marks.are_probable]
    if len(pair) == 1 and pair.are_sure.all():
        pair = marks[marks.are_inked]
    return Segment(*pair.points.ravel().tolist()) if len(pair) == _LINE_MARKS else None


def close_pair(marks: Marks) -> Segment | None:
    """Marks shrink as they near each other, as across a nuchal translucency, and grow faint."""
    best = marks.points[np.argsort(-marks.support)[:_CROSSING_MARKS]].tolist()
    pairs = (Segment(*first, *second) for first, second in combinations(best, 2))
    close = [line for line in pairs if line.length <= _SHORT_PX]
    return close[0] if len(close) == 1 else None


def ellipses_by_handles(marks: Floats) -> Iterator[Ellipse]:
    """Those that three marks would fix: two at the ends of one axis, and one on the other."""
    for first, second in combinations(marks.tolist(), 2):
        axis = Segment(*first, *second)
        along_px, off_px = along_and_off(axis, marks)
        is_square = np.abs(along_px - axis.radius) <= _READING_ERROR_PX + _HANDLE_SHARE * off_px
        is_round = (off_px >= _LEAST_AXIS_RATIO * axis.radius) & (
            axis.radius >= _LEAST_AXIS_RATIO * off_px
        )
        if axis.length > _SHORT_PX and (is_square & is_round).any():
            yield Ellipse(
                *axis.centre, axis.radius, off_px[is_square & is_round][0], axis.angle_deg
            )
