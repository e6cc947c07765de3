"""Blacking out a screen's text, which may name the patient."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, moved
from fetometry.screens.caliper_parts import grey_and_colour
from fetometry.screens.edges import SharpEdges
from fetometry.screens.markings import working_size
from fetometry.screens.ocr import NARROW, read_line
from fetometry.screens.text_lines import LEAST_READABLE_PX, find_text_lines, is_on_plain_ground

_MAY_BE_TEXT = 0.5
_SEARCHES = ((1, 36), (1, 14), (1, 64), (1, 110), (2, 36), (2, 80))
"""How much the frame is shrunk, and the least step of an edge. Dim text shows only at a small
step, text on coarse speckle only at a large one, and large or blurred text only when shrunk."""
_TURNED_SEARCHES = ((1, 36), (1, 80), (2, 80))
_LEAST_TURNED_CHARACTERS, _SURELY_TEXT = 3, 0.9
"""Turned on its side, tissue is full of sharp upright edges, so turned text must be plainer."""
_LEAST_SIDE_PX = 16
_BESIDE_HEIGHTS, _ABOVE_HEIGHTS = 1.0, 0.3
_COVERED_SHARE = 0.9
_LEAST_CHARACTERS, _LEGIBLE = 2, 0.7


def _possible_lines(
    frame: Frame, searches: Sequence[tuple[int, int]], least_chance: float
) -> Iterator[Box]:
    for shrink, least_levels in searches:
        rows, columns = (side // shrink for side in frame.shape)
        if min(rows, columns) < _LEAST_SIDE_PX:
            continue
        whole = frame[: rows * shrink, : columns * shrink]
        small = np.asarray(
            cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA), np.uint8
        )
        for line in find_text_lines(SharpEdges.above(small, least_levels)):
            if line.text >= least_chance:
                box = line.box
                yield Box(*(shrink * side for side in (box.left, box.top, box.right, box.bottom)))


def _is_legible(box: Box, frame: Frame, least_characters: int) -> bool:
    if box.height < LEAST_READABLE_PX:
        return False
    line = read_line(frame, [box], NARROW)
    pairs = zip(line.text, line.certainties, strict=True)
    return sum(each.isalnum() and chance >= _LEGIBLE for each, chance in pairs) >= least_characters


def _is_text(box: Box, frame: Frame, is_upright: bool) -> bool:
    if is_upright:
        return is_on_plain_ground(box, frame) or _is_legible(box, frame, _LEAST_CHARACTERS)
    return _is_legible(box, frame, _LEAST_TURNED_CHARACTERS)


def _turned_back(corners: Floats, turned: Frame, quarter_turns: int) -> Floats:
    """Where points of a frame that `np.rot90` turned lie in the frame itself."""
    rows, columns = turned.shape
    for _ in range(quarter_turns):
        corners = np.column_stack([rows - corners[:, 1], corners[:, 0]])
        rows, columns = columns, rows
    return corners


def _text_boxes(frame: Frame, shown: Box) -> Iterator[Box]:
    working, to_screen = working_size(frame)
    is_hidden = np.zeros_like(working)
    for quarter_turns in range(4):
        turned = np.ascontiguousarray(np.rot90(working, quarter_turns))
        if quarter_turns:
            boxes = _possible_lines(turned, _TURNED_SEARCHES, _SURELY_TEXT)
        else:
            boxes = _possible_lines(turned, _SEARCHES, _MAY_BE_TEXT)
        for box in boxes:
            margin = box.height * np.array([_BESIDE_HEIGHTS, _ABOVE_HEIGHTS])
            corners = np.add([(box.left, box.top), (box.right, box.bottom)], [-margin, margin])
            corners = _turned_back(corners, turned, quarter_turns)
            on_screen = Box.around(moved(corners, to_screen)) & shown
            hidden_share = box.crop(np.rot90(is_hidden, quarter_turns)).mean()
            if not on_screen.area or hidden_share >= _COVERED_SHARE:
                continue
            if _is_text(box, turned, is_upright=not quarter_turns):
                (Box.around(corners) & Box.of(working)).crop(is_hidden)[:] = 1
                yield on_screen


def without_text(frame: Frame, shown: Box | None = None, rgb: np.ndarray | None = None) -> Frame:
    """A copy of a frame, with every line of text blacked out, at least in the part `shown`.

    What looks like text on a plain ground goes unread. Within tissue, speckle can look like text
    too, so there it goes only if something can be read in it. `rgb` is the frame in colour: red
    text on tissue is faint in grey, and yet legible. Text on its side or upside down goes if it can
    be read.
    """
    redacted = frame.copy()
    for layer in grey_and_colour(frame, rgb):
        for box in _text_boxes(layer, shown or Box.of(frame)):
            box.crop(redacted)[:] = 0
    return redacted
