"""A screen's depth ruler, and the unit that its pattern of long and short ticks settles."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame
from fetometry.screens.ticks import Marks, TickRow

_MOST_ROWS = 1100
_SIDE_SHARE = 0.14
"""A ruler lies beside its scan or this far into it. Calipers' dotted lines lie further in."""
_LONGER, _ALIKE = 1.18, 1.45
_DEEPEST_MM = 310
_STRIP_PX, _NOISE_LEVELS = 8, 16


@dataclass(frozen=True, slots=True)
class Ruler:
    ticks: tuple[tuple[float, float], ...]
    pitch_px: float
    """Between nearest ticks, in pixel widths."""
    margin: float
    pitch_mm: float | None
    """None where the screen does not settle it."""

    def is_unchanged(self, before: Frame, frame: Frame) -> bool:
        strip = Box.around(np.array(self.ticks), _STRIP_PX) & Box.of(frame)
        return cv2.norm(strip.crop(before), strip.crop(frame), cv2.NORM_INF) < _NOISE_LEVELS


def _alternate(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every other tick is the longer, in nearly every pair of neighbours."""
    is_pair = np.diff(numbers) == 1
    ratios = (sizes[:, 1:] / sizes[:, :-1])[:, is_pair] ** np.where(numbers[1:] % 2, 1, -1)[is_pair]
    agreeing = max((ratios >= _LONGER).all(0).sum(), (ratios <= 1 / _LONGER).all(0).sum())
    return bool(agreeing >= max(5, 0.75 * is_pair.sum()))


def _every_fifth(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every fifth tick is plainly longer than the rest, and like its fellows."""
    for phase in set((numbers[np.argsort(sizes[0])[-2:]] % 5).tolist()):
        long = sizes[:, numbers % 5 == phase]
        short = np.sort(sizes[:, numbers % 5 != phase])
        if long.shape[1] < 2 or short.shape[1] < 4:
            continue
        # A focus marker may lengthen a short one.
        is_longer = long.min(1) >= _LONGER * short[:, -1 - short.shape[1] // 5]
        if is_longer.all() and (long.shape[1] > 2 or long[0].max() < _ALIKE * long[0].min()):
            return True
    return False


def _pitch_mm(row: TickRow) -> float | None:
    """Makers mark whole centimetres among half ones, or every fifth among whole ones."""
    has_halves = _alternate(row.numbers, row.sizes)
    if has_halves == _every_fifth(row.numbers, row.sizes):
        return None
    pitch_mm = 5.0 if has_halves else 10.0
    # Finer ticks, as a probe for shallow work has, would make for a depth that none reaches.
    return pitch_mm if pitch_mm * np.ptp(row.numbers) <= _DEEPEST_MM else None


def find_rulers(frame: Frame, box: Box, scanned: Box, aspect: float = 1.0) -> list[Ruler]:
    """The rulers within `box`, beside the scan that covers `scanned`."""
    shrink = math.ceil(box.height / _MOST_ROWS)
    crop = box.crop(frame)
    if min(crop.shape) < 48 * shrink:
        return []
    if shrink > 1:
        crop = crop[: len(crop) // shrink * shrink, : crop.shape[1] // shrink * shrink]
        crop = np.asarray(
            cv2.resize(crop, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA)
        )
    marks, inset = Marks(crop), _SIDE_SHARE * scanned.width
    left, right = (
        round((x - box.left) / shrink) for x in (scanned.left + inset, scanned.right - inset)
    )
    rows = marks.upright_rows(0, left) + marks.upright_rows(right, crop.shape[1])
    corner = np.array([box.left, box.top]) + (shrink - 1) / 2
    return [
        Ruler(
            tuple(map(tuple, (row.points * shrink + corner).round(1).tolist())),
            shrink * math.hypot(row.step[0], row.step[1] * aspect),
            row.margin,
            _pitch_mm(row),
        )
        for row in rows or filter(None, [marks.slanted_row()])
    ]
