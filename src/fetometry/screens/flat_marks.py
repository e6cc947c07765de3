"""Finding marks that have the grey of the tissue under them.

A red or blue + that was saved in grey is nearly invisible. But it is of one grey throughout, as
speckle never is, and the screen's other marks are of that same grey.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame

_PEN_GREYS = range(25, 200)
_ARMS_PX, _STROKE_PX = (4, 6), 3
_OFF_CENTRE_PX = 2
_AROUND_PX = 2
_MOST_INK_LEVELS = 3.0
"""Compression leaves ink this far off its own grey, on average."""
_NOISE_LEVELS, _FAR_LEVELS = 1.0, 20
_SAMPLE_RATIO, _COPY_RATIO = 3.3, 2.7
"""How many times further from the pen's grey the tissue around a mark is than the mark itself."""
_MOST_COPIES, _APART_PX = 8, 9
_MOST_INK_SHARE = 0.04
"""A grey that covers more of the screen is its background."""


@dataclass(frozen=True, slots=True)
class _FlatPen:
    grey: int
    arm_px: int

    def flatness(self, frame: Frame) -> Floats:
        """How plainly each place is the centre of such a mark. It is 0 where it cannot be."""
        off = cv2.min(
            cv2.absdiff(frame, np.full_like(frame, self.grey)), np.full_like(frame, _FAR_LEVELS)
        )

        def summed(columns: int, rows: int) -> Floats:
            return np.asarray(cv2.boxFilter(off, cv2.CV_32F, (columns, rows), normalize=False))

        span, side = 2 * self.arm_px + 1, 2 * (self.arm_px + _AROUND_PX) + 1
        ink = summed(span, _STROKE_PX) + summed(_STROKE_PX, span) - summed(_STROKE_PX, _STROKE_PX)
        ink_area = (2 * span - _STROKE_PX) * _STROKE_PX
        around_levels = (summed(side, side) - ink) / (side**2 - ink_area)
        ink_levels = ink / ink_area
        return (ink_levels <= _MOST_INK_LEVELS) * around_levels / (ink_levels + _NOISE_LEVELS)


def _pen_of(frame: Frame, marks: Floats) -> _FlatPen | None:
    """The pen that drew one of these marks, if it is a flat grey one."""
    ratios: dict[_FlatPen, float] = {}
    for mark, arm_px in product(np.rint(marks), _ARMS_PX):
        reach_px = arm_px + _AROUND_PX + _OFF_CENTRE_PX
        box = Box.around(mark[None], reach_px)
        if box & Box.of(frame) != box:
            continue
        patch, middle = box.crop(frame), Box.around(np.full((1, 2), reach_px), _OFF_CENTRE_PX)
        pen = _FlatPen(int(np.median(middle.crop(patch)[1:-1, 1:-1])), arm_px)
        if pen.grey in _PEN_GREYS:
            flatness = pen.flatness(patch)[middle.top : middle.bottom, middle.left : middle.right]
            ratios[pen] = max(ratios.get(pen, 0), float(flatness.max()))
    best = max(ratios, key=ratios.__getitem__, default=None)
    return best if best and ratios[best] >= _SAMPLE_RATIO else None


def flat_marks(frame: Frame, likely_marks: Floats) -> Floats:
    """The centres of all the marks that are drawn like the plainest flat one among these."""
    pen = _pen_of(frame, likely_marks)
    if pen is None:
        return np.empty((0, 2))
    if (frame == pen.grey).mean() > _MOST_INK_SHARE:
        return np.empty((0, 2))
    flatness = pen.flatness(frame)
    centres: list[Sequence[int]] = []
    while len(centres) <= _MOST_COPIES:
        _, ratio, _, centre = cv2.minMaxLoc(flatness)
        if ratio < _COPY_RATIO:
            return np.reshape(centres, (-1, 2)).astype(float)
        centres.append(centre)
        cv2.circle(flatness, centre, _APART_PX, 0, cv2.FILLED)
    return np.empty((0, 2))
