"""Finding lines of text that run at any angle, as stamps and some viewers' notes do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.model.geometry import Floats, Frame

_INK_LEVELS = (45, 90)
"""How far a stroke stands out. Dim text shows only at the first, text on speckle at the last."""
_STROKE = np.ones((1, 7), np.uint8)
"""Tissue is blurred from side to side, so little of it is narrower than this."""
_JOINS = [np.ones((px, px), np.uint8) for px in (7, 15)]
"""These close the gaps between small letters, and between large ones."""
_THINNEST = np.ones((4, 4), np.uint8)
"""A caliper's line is thinner than this, and must not join the words that it crosses."""
_HEIGHTS_PX, _LEAST_WIDTH_HEIGHTS = (7, 60), 1.8
_HIDDEN_SHARE = 0.95
_READ_MARGIN_HEIGHTS = (0.25, 0.2)
_HIDDEN_MARGIN_HEIGHTS = (1.5, 0.45)
"""Beyond each end, where a letter may have been missed, and above and below."""
_MOST_LINES = 12


@dataclass(frozen=True, slots=True)
class _TiltedBox:
    centre: Floats
    along: Floats
    """The direction of its long sides."""
    width: float
    height: float

    def corners(self, margin_heights: tuple[float, float]) -> Floats:
        """Clockwise, with its long sides as the top and the bottom."""
        beside, above = margin_heights
        along = (self.width / 2 + beside * self.height) * self.along
        down = (0.5 + above) * self.height * self.along[::-1] * (-1, 1)
        offsets = np.array([-along - down, along - down, along + down, down - along])
        return np.asarray(self.centre + offsets)

    def levelled(
        self, frame: Frame, margin_heights: tuple[float, float], interpolation: int
    ) -> Frame:
        """What it holds, turned so that its long sides are level."""
        top_left, top_right, _, bottom_left = self.corners(margin_heights)
        sides = np.column_stack([top_right - top_left, bottom_left - top_left])
        size = np.linalg.norm(sides, axis=0)
        to_frame = np.column_stack([sides / size, top_left])
        flags = interpolation | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(frame, to_frame, size.astype(int).tolist(), flags=flags))


def _tilted_box(outline: np.ndarray) -> _TiltedBox:
    centre, (width, height), angle_deg = cv2.minAreaRect(outline)
    if width < height:
        width, height, angle_deg = height, width, angle_deg + 90
    angle = np.radians(angle_deg)
    return _TiltedBox(np.array(centre), np.array([np.cos(angle), np.sin(angle)]), width, height)


def _crowds_of_strokes(frame: Frame) -> list[_TiltedBox]:
    """Those that have the shape of a word or a line, the longest first."""
    ridges = cv2.morphologyEx(frame, cv2.MORPH_TOPHAT, _STROKE)
    boxes: list[_TiltedBox] = []
    for least_levels in _INK_LEVELS:
        for join in _JOINS:
            crowds = cv2.morphologyEx(
                (ridges >= least_levels).view(np.uint8), cv2.MORPH_CLOSE, join
            )
            crowds = cv2.morphologyEx(crowds, cv2.MORPH_OPEN, _THINNEST)
            outlines, _ = cv2.findContours(crowds, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
            boxes += map(_tilted_box, outlines)
    least_px, most_px = _HEIGHTS_PX
    lines = [
        box
        for box in boxes
        if least_px <= box.height <= most_px and box.width >= _LEAST_WIDTH_HEIGHTS * box.height
    ]
    return sorted(lines, key=lambda box: -box.width)


def slanted_lines(
    frame: Frame, is_hidden: Frame, is_legible: Callable[[Frame], bool]
) -> Iterator[Floats]:
    """The corners of each line whose picture, once it is level, `is_legible`.

    `is_hidden` is 1 where nothing need be sought.
    """
    is_hidden, read_count = is_hidden.copy(), 0
    for box in _crowds_of_strokes(frame):
        if box.levelled(is_hidden, (0, 0), cv2.INTER_NEAREST).mean() >= _HIDDEN_SHARE:
            continue
        if is_legible(box.levelled(frame, _READ_MARGIN_HEIGHTS, cv2.INTER_CUBIC)):
            corners = box.corners(_HIDDEN_MARGIN_HEIGHTS)
            cv2.fillConvexPoly(is_hidden, np.rint(corners).astype(np.int32), 1)
            yield corners
        read_count += 1
        if read_count == _MOST_LINES:
            return
