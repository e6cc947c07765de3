"""Where on a screen its scans are: their box, the seams between them, and their panes."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame

_SAMPLES_ACROSS = 160
_BLACK, _LIT = 3, 30
_TEXT_CELLS = 7
"""Lettering, rulers and grey bars are thinner than this many samples."""
_MINOR_SHARE = 0.15
_MARGIN_SHARE = 0.05
_SEAM_RATIO, _SEAM_REACH_PX, _BLOCK_PX = 2.4, 4, 16
_SEAM_LINES, _SEAMS_TRIED = 96, 4
_ALIKE_SHARE = 0.55
"""Panes are much of a width. What is narrower is an inset, or lies beyond a shadow."""
_LEAST_PANE_SHARE, _LEAST_PANE_PX = 0.12, 96
_SQUARE = np.ones((3, 3), np.uint8)
_THICK = np.ones((_TEXT_CELLS, _TEXT_CELLS), np.uint8)


@dataclass(frozen=True, slots=True)
class _Survey:
    """A screen, sampled coarsely."""

    step: int
    lit: np.ndarray
    """Neither flat nor dark."""
    solid: np.ndarray
    """Speckle, without banners, text and empty margins."""

    @classmethod
    def of(cls, frame: Frame) -> "_Survey":
        step = max(1, round(max(frame.shape) / _SAMPLES_ACROSS))
        sample = np.ascontiguousarray(frame[::step, ::step])
        is_uneven = cv2.morphologyEx(sample, cv2.MORPH_GRADIENT, _SQUARE) > 0
        speckle = (is_uneven & (sample > _BLACK)).view(np.uint8)
        return cls(
            step, is_uneven & (sample > _LIT), cv2.morphologyEx(speckle, cv2.MORPH_OPEN, _THICK)
        )

    def box(self, frame: Frame, margin_share: float) -> Box:
        outlines = cv2.findContours(self.solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        if not outlines:
            return Box.of(frame)
        areas = list(map(cv2.contourArea, outlines))
        major = (
            o for o, area in zip(outlines, areas, strict=True) if area >= _MINOR_SHARE * max(areas)
        )
        corners = [(x, y, x + w, y + h) for x, y, w, h in map(cv2.boundingRect, major)]
        lefts, tops, rights, bottoms = zip(*corners, strict=True)
        box = Box(
            *(self.step * side for side in (min(lefts), min(tops), max(rights), max(bottoms)))
        )
        margin = round(margin_share * max(box.width, box.height))
        return Box(
            box.left - margin, box.top - margin, box.right + margin, box.bottom + margin
        ) & Box.of(frame)


def scan_box(frame: Frame, margin_share: float = _MARGIN_SHARE) -> Box:
    """The box around all the speckle on a screen."""
    return _Survey.of(frame).box(frame, margin_share)


def _seam_ratios(lines: Frame, span_px: int) -> Floats:
    """For each column, how much more the image changes just before it than a little way off.

    Tissue changes evenly, and a thin line changes twice. Between two scans, or at a scan's
    straight edge, there is one jump. A span of one pixel finds a crisp one even in coarse speckle,
    and a longer span one that was blurred.
    """
    differences = cv2.absdiff(lines[:, span_px:], lines[:, :-span_px])
    changes = cv2.reduce(differences, 0, cv2.REDUCE_AVG, dtype=cv2.CV_32F)
    beside = np.zeros((1, 2 * _SEAM_REACH_PX + 1), np.uint8)
    beside[0, : _SEAM_REACH_PX - span_px + 1] = beside[0, _SEAM_REACH_PX + span_px :] = 1
    usual = cv2.dilate(changes, beside)[0]
    # Strong compression leaves a jump at the edge of every block, whatever its size has become.
    before = np.zeros((1, 2 * _BLOCK_PX + 1), np.uint8)
    before[0, : _BLOCK_PX - _SEAM_REACH_PX] = 1
    at_blocks = np.minimum(*(cv2.dilate(changes, side) for side in (before, before[:, ::-1])))[0]
    usual = np.maximum(usual, 0.8 * at_blocks)
    ratios = np.zeros(lines.shape[1], np.float32)
    ratios[(span_px + 1) // 2 :][: changes.size] = changes[0] / (usual + 0.7)
    return ratios


def _is_broken(frame: Frame, column: int, span_px: int) -> bool:
    """Tissue runs on past an inset or a blacked-out box, though the box's side is a jump too."""
    strip = frame[:, column - 8 : column + 8]
    both_lit = np.minimum(strip[:, 6], strip[:, 9]) > _BLACK + 5
    if both_lit.sum() < max(12, 0.06 * len(frame)):
        return True
    parts = np.array_split(strip[both_lit], 3)
    return all(_seam_ratios(part, span_px)[7:10].max() > 0.6 * _SEAM_RATIO for part in parts)


def seam_between(frame: Frame, first: int, last: int) -> int | None:
    """The first column of a second scan, or of whatever cuts this one off, within a range."""
    first, last = max(first, 8), min(last, frame.shape[1] - 8)
    if first >= last:
        return None
    left, step = max(0, first - _BLOCK_PX), max(1, len(frame) // _SEAM_LINES)
    lines = np.ascontiguousarray(frame[::step, left : last + _BLOCK_PX])
    for span_px in (1, 4):
        ratios = _seam_ratios(lines, span_px)[first - left : last - left]
        for _ in range(_SEAMS_TRIED):
            if ratios[peak := int(ratios.argmax())] < _SEAM_RATIO:
                break
            start = max(0, peak - span_px)
            near = ratios[start : peak + span_px + 1]
            column = (
                first + start + round(float(np.flatnonzero(near > 0.8 * ratios[peak]).mean()) + 0.1)
            )
            if _is_broken(frame, column, span_px):
                return column
            near[:] = 0
    return None


def _gap(lit: np.ndarray, solid: np.ndarray, first: int, last: int) -> float | None:
    """An empty column between two scans, as near as can be to midway between their centres."""
    empty = first + np.flatnonzero(~lit[:, first:last].any(0) & ~solid[:, first:last].any(0))
    if not len(empty):
        return None
    covered = np.flatnonzero(solid.any(0))
    middle = empty[np.abs(empty - solid.shape[1] / 2).argmin()]
    sides = covered[covered < middle], covered[covered > middle]
    if not all(map(len, sides)):
        return None
    widths = [np.ptp(side) for side in sides]
    lit_counts = [side.sum() for side in np.hsplit(lit, [middle])]
    if min(widths) < _ALIKE_SHARE * max(widths) or min(lit_counts) < 0.15 * max(lit_counts):
        return None
    between = empty[(empty > sides[0][-1]) & (empty < sides[1][0])]
    midway = sum(side[0] + side[-1] for side in sides) / 4
    return float(np.clip(midway, between[0], between[-1])) + 0.5


def _cut(frame: Frame, survey: _Survey, box: Box, least_share: float) -> tuple[int, bool] | None:
    """The column that parts two scans, and whether they touch there."""
    step = survey.step
    reach = max(_LEAST_PANE_PX, round(least_share * box.width))
    first, last = box.left + reach, box.right - reach
    if first >= last:
        return None
    rows = slice(box.top // step, box.bottom // step)
    solid = survey.solid[rows]
    seam = seam_between(frame[box.top : box.bottom], first, last)
    gap = None if seam else _gap(survey.lit[rows], solid, first // step, last // step)
    if (column := seam or (gap and round(gap * step))) is None:
        return None
    left, right = (int(side.sum()) for side in np.hsplit(solid, [int(column) // step]))
    return (
        (int(column), bool(seam))
        if min(left, right) > least_share**2 * 2 * (left + right)
        else None
    )


@dataclass(frozen=True, slots=True)
class Layout:
    panes: tuple[Box, ...]
    """In reading order."""
    scanned: Box
    is_sure: bool = True
    """False where only darkness or a level line parts the panes, as it might within one scan."""


def _stacked(frame: Frame, survey: _Survey, box: Box) -> tuple[int, bool] | None:
    """The row that parts two scans. Bands of fluid are common, so it must lie near the middle."""
    turned = _Survey(survey.step, survey.lit.T, survey.solid.T)
    return _cut(frame.T, turned, Box(box.top, box.left, box.bottom, box.right), 0.38)


def layout(frame: Frame, may_stack: bool = True) -> Layout:
    """One pane, two side by side or stacked, or four."""
    survey, whole = _Survey.of(frame), Box.of(frame)
    box = survey.box(frame, 0)
    across = _cut(frame, survey, box, _LEAST_PANE_SHARE)
    down = _stacked(frame, survey, box) if across or may_stack else None
    xs = (0, across[0], whole.right) if across else (0, whole.right)
    ys = (0, down[0], whole.bottom) if down else (0, whole.bottom)
    panes = tuple(
        Box(left, top, right, bottom)
        for top, bottom in pairwise(ys)
        for left, right in pairwise(xs)
    )
    return Layout(panes, box, bool(across and across[1]) or len(panes) == 1)
