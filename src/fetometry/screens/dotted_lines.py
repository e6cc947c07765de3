"""Finding the straight lines of dots that join a caliper's two marks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from fetometry.model.geometry import Floats, Frame, Segment
from fetometry.screens.hidden_marks import hidden_mark_among
from fetometry.screens.marks import Marks
from fetometry.screens.spots import spots_at

ON_LINE_PX = 2.0
LEAST_LENGTH_PX = 10
_MARK_RADIUS_PX = 5
_PARTS, _LEAST_DOTTED_PARTS = 5, 3
"""Dots must be spread along a line. An ellipse's dots lie only near its chord's ends."""
_SHORT_PX = 60
"""A shorter line may have room for only two dots."""
_NEIGHBOURS = 3
_ON_ROW_PX = 1.2
"""A row that has no marks to fix it must be straighter than a line that has."""
_LEAST_ROW_DOTS = 3
_MOST_ROWS = 4
_LEAST_FAINT_ROW_PX = 70
_DOTS_BEYOND_CHANCE, _DENSE_PX = 8, 14
"""So many dots in a row, no further apart than this on average, are never speckle."""
_MOST_PITCH_PX = 60
_OFF_BEAT_SHARE = 0.08
"""A gap is on the beat if it is within this share of a pitch from a whole number of pitches."""
_LEAST_ON_BEAT_SHARE = 0.6
_MOST_MISSING_DOTS, _MOST_BARE_END_PX = 4, 25
"""A mark is sought so many pitches beyond a row's last dot, and so many pixels more."""
_PX_A_MISSING_DOT = 12
"""A mark that lies this much further beyond the last dot has one dot less to speak for it."""
_LEAST_END_CHANCE = 0.15
"""Dots that lead to a place are evidence too, so a fainter mark will do there."""


def along_and_off(line: Segment, points: Floats) -> tuple[Floats, Floats]:
    """How far along the line each point lies from its first end, and how far to its side."""
    first, last = line.ends
    dx, dy = (last - first) / line.length
    x, y = (points - first).T
    return x * dx + y * dy, np.abs(y * dx - x * dy)


def lies_along(line: Segment, other: Segment) -> bool:
    return bool((along_and_off(other, line.ends)[1] <= _MARK_RADIUS_PX + 1).all())


def dots_between(line: Segment, dots: Floats) -> np.ndarray:
    along_px, off_px = along_and_off(line, dots)
    return (off_px <= ON_LINE_PX) & (along_px > 0) & (along_px < line.length)


def _even_pitch_px(along_px: Floats) -> float | None:
    """The pitch of dots at these places along a line, if they have one. Some may be missing."""
    gaps_px = np.diff(np.sort(along_px))
    pitch_px = float(np.sort(gaps_px)[(len(gaps_px) - 1) // 2])
    if not 0 < pitch_px <= _MOST_PITCH_PX:
        return None
    beats = gaps_px / pitch_px
    tolerance = np.clip(1 / pitch_px, _OFF_BEAT_SHARE, 2 * _OFF_BEAT_SHARE)
    is_even = (np.abs(beats - beats.round().clip(1)) <= tolerance).mean() >= _LEAST_ON_BEAT_SHARE
    # Dashes and fine dots are seen at no even pitch, but lie closer than speckle ever does.
    is_dense = len(along_px) >= _DOTS_BEYOND_CHANCE and gaps_px.mean() <= _DENSE_PX
    return pitch_px if is_even or is_dense else None


def _is_dotted(line: Segment, dots: Floats, must_be_even: bool) -> bool:
    along_px = along_and_off(line, dots[dots_between(line, dots)])[0]
    along_px = along_px[(along_px > _MARK_RADIUS_PX) & (along_px < line.length - _MARK_RADIUS_PX)]
    parts = len(np.unique((along_px / line.length * _PARTS).astype(int)))
    if parts < _LEAST_DOTTED_PARTS:
        return parts > 1 and line.length < _SHORT_PX and not must_be_even
    return not must_be_even or _even_pitch_px(along_px) is not None


def _runs_on(line: Segment, dots: Floats) -> bool:
    """Whether its dots go on past an end, which is then no end, as with a + on a ruler."""
    along_px, off_px = along_and_off(line, dots)
    along_px = along_px[off_px <= _ON_ROW_PX]
    reach_px = max(_SHORT_PX, line.length / 3)
    beyond_px = (-along_px, along_px - line.length)
    counts = (((each > _MARK_RADIUS_PX) & (each < reach_px)).sum() for each in beyond_px)
    return bool(max(counts) >= _LEAST_ROW_DOTS)


def _pairs_with_dots(marks: Floats, dots: Floats, must_be_even: bool) -> list[list[int]]:
    """The two indices of each pair of marks that has several dots between them, and their count."""
    firsts, seconds = np.triu_indices(len(marks), 1)
    places, dot_places = marks @ (1, 1j), dots @ (1, 1j)
    steps = (places[seconds] - places[firsts])[:, None]
    lengths_px = np.maximum(np.abs(steps), 1)
    # Turned so that each pair's line runs along the real axis.
    turned = (dot_places - places[firsts, None]) * steps.conj() / lengths_px
    is_between = (
        (np.abs(turned.imag) <= ON_LINE_PX) & (turned.real > 0) & (turned.real < lengths_px)
    )
    counts = is_between.sum(1)
    least_dots = _LEAST_DOTTED_PARTS if must_be_even else 2
    is_kept = (counts >= least_dots) & (lengths_px[:, 0] >= LEAST_LENGTH_PX)
    pairs: list[list[int]] = np.column_stack([firsts, seconds, counts])[is_kept].tolist()
    return pairs


def lines_between_marks(marks: Marks, dots: Floats, must_be_even: bool) -> list[Segment]:
    """The pairs of marks that dots join. A dot serves one line, the best supported first."""
    points, of_marks = marks.points.tolist(), marks.support
    support = {}
    for first, second, dot_count in _pairs_with_dots(marks.points, dots, must_be_even):
        pair = Segment(*points[first], *points[second])
        if _is_dotted(pair, dots, must_be_even) and not _runs_on(pair, dots):
            support[pair] = dot_count + of_marks[first] + of_marks[second]
    lines = []
    for pair in sorted(support, key=lambda pair: -support[pair]):
        if _is_dotted(pair, dots, must_be_even):
            lines.append(pair)
            dots = dots[~dots_between(pair, dots)]
    return lines


def _straightest_row(dots: Floats) -> np.ndarray:
    """Which dots lie on the fullest line through some dot and one of its near neighbours."""
    steps = dots[None] - dots[:, None]
    distances_px = np.hypot(steps[..., 0], steps[..., 1])
    distances_px[distances_px < LEAST_LENGTH_PX] = np.inf
    neighbours = np.argsort(distances_px, axis=1, kind="stable")[:, :_NEIGHBOURS]
    each = np.arange(len(dots))[:, None]
    directions = steps[each, neighbours] / distances_px[each, neighbours, None]
    normals = (directions[..., ::-1] * (1, -1))[np.isfinite(distances_px[each, neighbours])]
    if not len(normals):
        return np.zeros(len(dots), bool)
    origins = dots[np.nonzero(np.isfinite(distances_px[each, neighbours]))[0]]
    is_on = np.abs(normals @ dots.T - (normals * origins).sum(1, keepdims=True)) <= _ON_ROW_PX
    return np.asarray(is_on[is_on.sum(1).argmax()])


def _through(dots: Floats) -> Segment:
    """The best line through some dots, from the first of them to the last."""
    centre = dots.mean(0)
    _, _, principal_axes = np.linalg.svd(dots - centre, full_matrices=False)
    direction = principal_axes[0]
    along_px = (dots - centre) @ direction
    return Segment(*(centre + along_px.min() * direction), *(centre + along_px.max() * direction))


def _mark_beyond(
    layers: list[Frame], end: Floats, outward: Floats, reach_px: float, plain: Marks
) -> Marks:
    """The likeliest mark on a row's way on from its last dot, if there is any."""
    way = end + np.arange(0, reach_px, 2)[:, None] * outward
    places = np.rint(way).astype(int)
    found = (Marks.among(spots_at(layer, places), layer, _LEAST_END_CHANCE) for layer in layers)
    marks = reduce(add, found)
    aside = outward[::-1] * (1, -1)
    marks = marks[np.abs((marks.points - end) @ aside) <= ON_LINE_PX + 1]
    if not marks.are_sure.any():
        steps_px = np.arange(reach_px)[:, None]
        near = np.vstack([end + steps_px * outward + side * aside for side in range(-2, 3)])
        marks = hidden_mark_among(near, layers[0], plain) or marks
    merits = marks.support - np.linalg.norm(marks.points - end, axis=1) / _PX_A_MISSING_DOT
    return marks[np.argsort(-merits)[:1]]


@dataclass(frozen=True, slots=True)
class DottedRow:
    """Dots in a straight line, at an even pitch."""

    span: Segment
    """From its first dot to its last."""
    pitch_px: float
    dot_count: int


def dotted_rows(dots: Floats) -> Iterator[DottedRow]:
    """The fullest few."""
    for _ in range(_MOST_ROWS):
        if len(dots) < _LEAST_ROW_DOTS:
            return
        is_member = _straightest_row(dots)
        if is_member.sum() < _LEAST_ROW_DOTS:
            return
        is_member = along_and_off(_through(dots[is_member]), dots)[1] <= _ON_ROW_PX
        own, dots = dots[is_member], dots[~is_member]
        if len(own) < _LEAST_ROW_DOTS:
            return
        span = _through(own)
        pitch_px = _even_pitch_px(along_and_off(span, own)[0])
        # A short stretch of an ellipse is as straight as a line.
        if pitch_px is not None and span.length >= _LEAST_FAINT_ROW_PX:
            yield DottedRow(span, pitch_px, len(own))


def line_with_faint_marks(row: DottedRow, layers: list[Frame], plain: Marks) -> Segment | None:
    """Follow a row of dots outwards, for marks that are too faint to be found alone."""
    span, reach_px = row.span, _MOST_MISSING_DOTS * row.pitch_px + _MOST_BARE_END_PX
    found = []
    for end in span.ends:
        mark = _mark_beyond(layers, end, (end - span.centre) / span.radius, reach_px, plain)
        if not mark:
            return None
        found.append(mark)
    ends = reduce(add, found)
    are_plain = ends.are_sure if row.dot_count == _LEAST_ROW_DOTS else ends.are_probable
    are_apart = np.ptp(ends.points, axis=0).any()
    return Segment(*ends.points.ravel().tolist()) if are_plain.any() and are_apart else None
