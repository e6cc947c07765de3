"""A pane's rulers, and what the printed depth says of their unit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fetometry.model.geometry import Box, Frame
from fetometry.screens.rulers.slanted import slanted_row
from fetometry.screens.rulers.thin_marks import FAINT_LEVELS, STRONG_LEVELS, ThinMarks
from fetometry.screens.rulers.tick_rows import TickRow
from fetometry.screens.rulers.units import (
    HALF_CM_MM,
    WHOLE_CM_MM,
    are_all_alike,
    has_few_ticks,
    pitch_mm_of,
)
from fetometry.screens.rulers.upright import upright_rows
from fetometry.screens.shrinking import shrunk

_LEAST_SIDE_PX, _MOST_ROWS = 48, 1100
_SIDE_SHARE = 0.14
"""A ruler lies beside its scan or this far into it. Calipers' dotted lines lie further in."""
_BEYOND_SIDE_PX = 28
"""More than the longest tick reaches."""
_STRIP_PX, _NOISE_LEVELS = 8, 16
_SAME_PITCH_SHARE = 0.002
_USUAL_SPANS_MM = (45, 200)
_MOST_UNSEEN_TICKS = 2
"""Text or the screen's edge may hide a ruler's first tick, and the depth may pass its last."""


@dataclass(frozen=True, slots=True)
class Ruler:
    ticks: tuple[tuple[float, float], ...]
    pitch_px: float
    """Between nearest ticks, in pixel widths."""
    margin: float
    pitch_mm: float | None
    """None where the screen does not settle it."""
    steps: int
    """From its first tick to its last."""
    is_plain: bool
    """Whether its ticks are all alike."""

    @property
    def strips(self) -> list[Box]:
        """Boxes that cover its ticks, and little else."""
        first_x, _ = self.ticks[0]
        last_x, _ = self.ticks[-1]
        if abs(first_x - last_x) < 1:  # One box covers an upright ruler.
            spans = [(self.ticks[0], self.ticks[-1])]
        else:
            spans = [(tick, tick) for tick in self.ticks]
        return [
            Box(
                int(x) - _STRIP_PX,
                int(top) - _STRIP_PX,
                int(x) + _STRIP_PX,
                int(bottom) + _STRIP_PX,
            )
            for (x, top), (_, bottom) in spans
        ]

    def is_unchanged(self, before: Frame, frame: Frame) -> bool:
        """Whether no tick has come or gone. Tissue may move behind them."""
        whole = Box.of(frame)
        strips = (strip & whole for strip in self.strips)
        return all(
            _has_same_ticks(each.crop(before), each.crop(frame), len(self.ticks)) for each in strips
        )

    def reads_like(self, other: "Ruler") -> bool:
        has_same_pitch = abs(other.pitch_px / self.pitch_px - 1) <= _SAME_PITCH_SHARE
        return has_same_pitch and (self.pitch_mm, self.steps) == (other.pitch_mm, other.steps)


def _has_same_ticks(before: Frame, after: Frame, tick_count: int) -> bool:
    """Speckle comes and goes at the strength of faint ticks, so only strong ones can be told."""
    if cv2.norm(before, after, cv2.NORM_INF) < _NOISE_LEVELS:
        return True
    if len(before) < _LEAST_SIDE_PX:
        return False
    old, new = ThinMarks(before).excess, ThinMarks(after).excess
    has_come_or_gone = (np.maximum(old, new) >= STRONG_LEVELS) & (
        np.minimum(old, new) < FAINT_LEVELS
    )
    strong_rows = (old >= STRONG_LEVELS).any(1).sum()
    return bool(strong_rows >= tick_count and not has_come_or_gone.any())


def _upright_rows(frame: Frame, left: int, right: int) -> list[TickRow]:
    """Those before the column `left`, and from the column `right` on."""
    width, sides = frame.shape[1], []
    for first, last in ((0, min(left, width)), (max(right, 0), width)):
        if first < last:
            start = max(0, first - _BEYOND_SIDE_PX)
            marks = ThinMarks(frame[:, start : last + _BEYOND_SIDE_PX])
            sides.append((marks, start, first - start, last - start))
    rows: list[TickRow] = []
    for least_levels in (STRONG_LEVELS, FAINT_LEVELS):
        for marks, start, first, last in sides:
            found = upright_rows(marks, first, last, least_levels)
            rows += [replace(row, points=row.points + np.array([start, 0])) for row in found]
        if rows:
            break
    return rows


def find_rulers(frame: Frame, box: Box, scanned: Box, aspect: float = 1.0) -> list[Ruler]:
    """The rulers within `box`, beside the scan that covers `scanned`."""
    shrink, crop = math.ceil(box.height / _MOST_ROWS), box.crop(frame)
    if not shrink or min(crop.shape) < _LEAST_SIDE_PX * shrink:
        return []
    crop = shrunk(crop, shrink)
    inset = _SIDE_SHARE * scanned.width
    left = round((scanned.left + inset - box.left) / shrink)
    right = round((scanned.right - inset - box.left) / shrink)
    found = _upright_rows(crop, left, right)
    if not found and (slanted := slanted_row(crop)):
        found = [slanted]
    corner = np.array([box.left, box.top]) + (shrink - 1) / 2
    return [
        Ruler(
            ticks=tuple(map(tuple, (row.points * shrink + corner).round(1).tolist())),
            pitch_px=shrink * math.hypot(row.step[0], row.step[1] * aspect),
            margin=row.margin,
            pitch_mm=pitch_mm_of(row, crop),
            steps=int(row.numbers[-1] - row.numbers[0]),
            is_plain=are_all_alike(row),
        )
        for row in found
    ]


def _spans(ruler: Ruler, pitch_mm: float, depth_mm: float) -> bool:
    """A zoomed scan shows less than its depth, and its ruler may span that at no pitch."""
    return 0 <= depth_mm / pitch_mm - ruler.steps <= _MOST_UNSEEN_TICKS


def _pitch_by_depth(ruler: Ruler, depth_mm: float) -> float | None:
    fitting = [each for each in (HALF_CM_MM, WHOLE_CM_MM) if _spans(ruler, each, depth_mm)]
    return fitting[0] if len(fitting) == 1 else None


def _is_in_doubt(ruler: Ruler) -> bool:
    assert ruler.pitch_mm
    least_mm, most_mm = _USUAL_SPANS_MM
    return (
        has_few_ticks(len(ruler.ticks)) or not least_mm <= ruler.pitch_mm * ruler.steps <= most_mm
    )


def _checked_by_depth(ruler: Ruler, depth_mm: float) -> Ruler:
    """Open the unit again if the depth fits half of it or, with a doubtful pattern, twice it."""
    if ruler.pitch_mm is None or _spans(ruler, ruler.pitch_mm, depth_mm):
        return ruler
    is_too_long = _spans(ruler, ruler.pitch_mm / 2, depth_mm)
    may_be_too_short = _is_in_doubt(ruler) and _spans(ruler, 2 * ruler.pitch_mm, depth_mm)
    return replace(ruler, pitch_mm=None) if is_too_long or may_be_too_short else ruler


def with_printed_depth(
    rulers: list[Ruler], read_depths_mm: Callable[[], set[float]], has_results: bool
) -> list[Ruler]:
    """Settle open units by the depth, or check settled ones.

    Reading the depth takes half as long as measuring. So a ruler that is not in doubt is checked
    only on a screen with results, on which much else is read.
    """
    settled = [ruler for ruler in rulers if ruler.pitch_mm]
    if settled:
        is_worth_reading = has_results or any(map(_is_in_doubt, settled))
    else:
        # A scan zoomed to half its depth spans it in half centimetres. Those have a pattern.
        is_worth_reading = bool(rulers) and all(ruler.is_plain for ruler in rulers)
    depths_mm = read_depths_mm() if is_worth_reading else set()
    if len(depths_mm) != 1:
        return rulers
    if settled:
        return [_checked_by_depth(ruler, *depths_mm) for ruler in rulers]
    return [replace(ruler, pitch_mm=_pitch_by_depth(ruler, *depths_mm)) for ruler in rulers]
