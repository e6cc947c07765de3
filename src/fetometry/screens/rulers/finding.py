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
from fetometry.screens.rulers.units import HALF_CM_MM, WHOLE_CM_MM, are_all_alike, pitch_mm_of
from fetometry.screens.rulers.upright import upright_rows

_LEAST_SIDE_PX, _MOST_ROWS = 48, 1100
_SIDE_SHARE = 0.14
"""A ruler lies beside its scan or this far into it. Calipers' dotted lines lie further in."""
_BEYOND_SIDE_PX = 28
"""More than the longest tick reaches."""
_STRIP_PX, _NOISE_LEVELS = 8, 16
_SAME_PITCH_SHARE = 0.002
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
        is_upright = abs(self.ticks[0][0] - self.ticks[-1][0]) < 1
        spans = (
            [(self.ticks[0], self.ticks[-1])]
            if is_upright
            else zip(self.ticks, self.ticks, strict=True)
        )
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
    if shrink > 1:
        rows, columns = len(crop) // shrink, crop.shape[1] // shrink
        whole = crop[: rows * shrink, : columns * shrink]
        crop = np.asarray(cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA))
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
            pitch_mm=pitch_mm_of(row),
            steps=int(row.numbers[-1] - row.numbers[0]),
            is_plain=are_all_alike(row),
        )
        for row in found
    ]


def _pitch_by_depth(ruler: Ruler, depth_mm: float) -> float | None:
    """The pitch at which the ruler spans the depth. A zoomed scan shows less, and fits none."""
    fitting = [
        pitch_mm
        for pitch_mm in (HALF_CM_MM, WHOLE_CM_MM)
        if 0 <= depth_mm / pitch_mm - ruler.steps <= _MOST_UNSEEN_TICKS
    ]
    return fitting[0] if len(fitting) == 1 else None


def with_printed_depth(
    rulers: list[Ruler], read_depths_mm: Callable[[], set[float]]
) -> list[Ruler]:
    """Settle open units by the depth. That is read only if needed, since reading takes time."""
    # A scan zoomed to half its depth spans it in half centimetres. Those have a pattern, if worn.
    if not rulers or any(ruler.pitch_mm or not ruler.is_plain for ruler in rulers):
        return rulers
    depths_mm = read_depths_mm()
    if len(depths_mm) != 1:
        return rulers
    return [replace(ruler, pitch_mm=_pitch_by_depth(ruler, *depths_mm)) for ruler in rulers]
