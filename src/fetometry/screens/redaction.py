"""Blacking out a screen's text, which may name the patient."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.model.geometry import Box, Frame
from fetometry.screens.caliper_parts import grey_and_colour
from fetometry.screens.edges import SharpEdges
from fetometry.screens.ocr import QUICK, read_line
from fetometry.screens.shrinking import shrink_of, shrunk
from fetometry.screens.slanted_text import slanted_lines
from fetometry.screens.text_lines import (
    LEAST_READABLE_PX,
    is_on_plain_ground,
    line_boxes,
    sorted_lines,
)

_MAY_BE_TEXT = 0.5
_SEARCHES = ((1, 36), (1, 14), (1, 64), (1, 110), (2, 36), (2, 80))
"""How much the frame is shrunk, and the least step of an edge. Dim text shows only at a small
step, text on coarse speckle only at a large one, and large or blurred text only when shrunk."""
_TURNED_SEARCHES = ((1, 36), (1, 80), (2, 80))
_LEAST_TURNED_CHARACTERS, _SURELY_TEXT = 3, 0.9
"""Turned on its side, tissue is full of sharp upright edges, so turned text must be plainer."""
_ROWS_A_MARGIN_PX = 7
"""A slanted line's picture has this margin above and below its letters."""
_LEAST_SIDE_PX = 16
_BESIDE_HEIGHTS, _ABOVE_HEIGHTS = 1.0, 0.3
_COVERED_SHARE = 0.9
_LEAST_STEM_PX, _LEAST_STEM_SHARE = 4, 0.12
_AROUND_SHOWN_PX = 64
"""Enough of a line that runs out of the picture for it to be known as text."""
_LEAST_CHARACTERS, _LEGIBLE = 2, 0.7
_PLAINLY_LEGIBLE = 0.9
"""Coarse speckle reads as something at one angle or another, but not with such certainty."""
_HEIGHTS_A_CHARACTER, _MANY_CHARACTERS = 3, 5
"""Text has a legible character in every stretch of that length, or at least so many in all."""


def _is_legible(
    box: Box, frame: Frame, least_characters: int, least_chance: float = _LEGIBLE
) -> bool:
    """A caliper's dots along a bone read as one digit again and again, or as stray letters."""
    if box.height < LEAST_READABLE_PX:
        return False
    line = read_line(frame, [box], QUICK)
    pairs = zip(line.text, line.certainties, strict=True)
    legible = [each for each, chance in pairs if each.isalnum() and chance >= least_chance]
    enough_for_its_width = min(box.width / box.height / _HEIGHTS_A_CHARACTER, _MANY_CHARACTERS)
    return len(set(legible)) >= least_characters and len(legible) >= enough_for_its_width


def _has_stems(line: Frame) -> bool:
    """Whether some of its ink is in upright strokes. A caliper's dots in dark fluid have none."""
    contrast = np.abs(line - np.median(line))
    ink_px = (contrast > contrast.max() / 3).sum(0)
    return bool((ink_px >= _LEAST_STEM_PX).sum() >= _LEAST_STEM_SHARE * (ink_px > 0).sum())


def _is_text(box: Box, frame: Frame, is_upright: bool) -> bool:
    if is_upright:
        is_plainly_text = is_on_plain_ground(box, frame) and _has_stems(box.crop(frame))
        return is_plainly_text or _is_legible(box, frame, _LEAST_CHARACTERS)
    return _is_legible(box, frame, _LEAST_TURNED_CHARACTERS)


def _reads_turned(line: Frame) -> bool:
    """Whether a picture of one line looks like text and can be read, either way up."""
    margin_px = len(line) // _ROWS_A_MARGIN_PX
    letters = Box(0, margin_px, line.shape[1], len(line) - margin_px)
    for turned in (line, np.ascontiguousarray(line[::-1, ::-1])):
        (sorted_line,) = sorted_lines(turned, [letters])
        is_like_text = sorted_line.text >= _SURELY_TEXT
        if is_like_text and _is_legible(
            letters, turned, _LEAST_TURNED_CHARACTERS, _PLAINLY_LEGIBLE
        ):
            return True
    return False


def _with_margins(box: Box, frame: Frame) -> Box:
    beside = math.ceil(_BESIDE_HEIGHTS * box.height) + 1
    above = math.ceil(_ABOVE_HEIGHTS * box.height) + 1
    wider = Box(box.left - beside, box.top - above, box.right + beside, box.bottom + above)
    return wider & Box.of(frame)


def _upside_down(box: Box, frame: Frame) -> Box:
    """Where it lies once its frame is given half a turn."""
    rows, columns = frame.shape
    return Box(columns - box.right, rows - box.bottom, columns - box.left, rows - box.top)


def _enlarged(box: Box, times: int) -> Box:
    return Box(times * box.left, times * box.top, times * box.right, times * box.bottom)


@dataclass(frozen=True, slots=True)
class _Turned:
    """A frame that is turned by quarters, with views of its masks that are turned alike."""

    frame: Frame
    is_text: Frame
    is_shown: Frame
    is_upright: bool

    def is_to_be_seen(self, box: Box) -> bool:
        is_shown = _with_margins(box, self.frame).crop(self.is_shown).any()
        return bool(is_shown and box.crop(self.is_text).mean() < _COVERED_SHARE)

    def hide_text_among(self, boxes: list[Box]) -> None:
        """A line is sorted and read only while some of it is still to be seen."""
        least_chance = _MAY_BE_TEXT if self.is_upright else _SURELY_TEXT
        for line in sorted_lines(self.frame, list(filter(self.is_to_be_seen, boxes))):
            if line.text < least_chance or not self.is_to_be_seen(line.box):
                continue
            if _is_text(line.box, self.frame, self.is_upright):
                _with_margins(line.box, self.frame).crop(self.is_text)[:] = 1


def _boxes_found(frame: Frame, shrink: int, least_levels: int) -> list[Box]:
    if min(frame.shape) < shrink * _LEAST_SIDE_PX:
        return []
    boxes = line_boxes(SharpEdges.above(shrunk(frame, shrink), least_levels))
    return [_enlarged(box, shrink) for box in boxes]


def _text_mask(frame: Frame, is_shown: Frame) -> Frame:
    """1 wherever text must be hidden."""
    is_text = np.zeros_like(frame)
    upright, on_its_side, upside_down, on_its_other_side = (
        _Turned(
            np.ascontiguousarray(np.rot90(frame, quarter_turns)),
            np.rot90(is_text, quarter_turns),
            np.rot90(is_shown, quarter_turns),
            is_upright=not quarter_turns,
        )
        for quarter_turns in range(4)
    )
    level_boxes = {each: _boxes_found(frame, *each) for each in {*_SEARCHES, *_TURNED_SEARCHES}}
    for search in _SEARCHES:
        upright.hide_text_among(level_boxes[search])
    # Half a turn leaves a line's edges as they are, so one search serves both ways up.
    for search in _TURNED_SEARCHES:
        upside_down.hide_text_among([_upside_down(box, frame) for box in level_boxes[search]])
        boxes = _boxes_found(on_its_side.frame, *search)
        on_its_side.hide_text_among(boxes)
        on_its_other_side.hide_text_among([_upside_down(box, on_its_side.frame) for box in boxes])
    for corners in slanted_lines(frame, is_text | (1 - is_shown), _reads_turned):
        cv2.fillConvexPoly(is_text, np.rint(corners).astype(np.int32), 1)
    return is_text


def without_text(frame: Frame, shown: Box | None = None, rgb: np.ndarray | None = None) -> Frame:
    """A copy of a frame, with every line of text blacked out, at least in the part `shown`.

    What looks like text on a plain ground goes unread. Within tissue, speckle can look like text
    too, so there it goes only if something can be read in it. `rgb` is the frame in colour: red
    text on tissue is faint in grey, and yet legible. Text that is slanted, on its side or upside
    down goes if it can be read.
    """
    redacted, shown, shrink = frame.copy(), shown or Box.of(frame), shrink_of(frame)
    corners = np.array([(shown.left, shown.top), (shown.right, shown.bottom)])
    searched = Box.around(corners, shrink * _AROUND_SHOWN_PX) & Box.of(frame)
    is_shown = np.zeros_like(frame)
    (shown & searched).crop(is_shown)[:] = 1
    is_shown, part = shrunk(searched.crop(is_shown), shrink), searched.crop(redacted)
    for layer in grey_and_colour(searched.crop(frame), None if rgb is None else searched.crop(rgb)):
        is_text = _text_mask(shrunk(layer, shrink), is_shown)
        part[cv2.resize(is_text, part.shape[::-1], interpolation=cv2.INTER_NEAREST) > 0] = 0
    return redacted
