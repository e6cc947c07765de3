"""Everything that the operator and the scanner left on one frame, read once."""

import math
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, moved, resizing
from fetometry.scans.scan import Picture
from fetometry.screens import names
from fetometry.screens.banner import banner_age_days
from fetometry.screens.caliper_parts import NoCalipers, grey_and_colour, may_have_calipers
from fetometry.screens.calipers import FoundCaliper, find_calipers
from fetometry.screens.edges import SharpEdges
from fetometry.screens.fetus_letters import fetus_letters
from fetometry.screens.ocr import NARROW, read_line
from fetometry.screens.parsing import depth_mm_in, name_certainty
from fetometry.screens.printed import ScreenValue, read_values
from fetometry.screens.text_lines import TextLine, find_text_lines, is_on_plain_ground, words_before
from fetometry.screens.typed_words import typed_lines

_LEAST_SIDE_PX = 96
_MOST_ROWS, _MOST_COLUMNS = 1250, 2600
"""A larger screen has larger letters and marks than the sorters know, so it is shrunk."""
_SURELY_TEXT, _LOOKS_LIKE_A_DEPTH = 0.9, 0.5
_WORD_HEIGHTS = (1.4, 9)
"""The least and greatest width of a name."""
_LEAST_LABEL_HEIGHT_PX = 7
_LEGEND_HEIGHTS = _NUMBERED_MARK_HEIGHTS = 3
_EDGE_SHARE = 0.02
_RIM_SHARE = 0.1
"""Settings may be printed this far into a scan."""
_CHANGED_LEVELS = 60
_SAME_LINE_SHARE = 0.7
_MOST_LABELS, _MOST_TYPED, _MOST_DEPTHS = 4, 6, 3
_CERTAIN_NAME, _CERTAIN_DEPTH = 0.8, 0.95


@dataclass(frozen=True, slots=True)
class Lettering:
    """A frame's lines of text. Each is read only when something asks for it."""

    frame: Frame
    """Shrunk, if the screen is very large."""
    lines: list[TextLine]
    to_screen: Floats
    in_colour: "Lettering | None" = None
    """Coloured words on bright tissue hardly show in grey. Sought on screens with calipers."""

    def corners(self, box: Box) -> Floats:
        """A line's top left and bottom right, on the screen."""
        return moved(np.array([(box.left, box.top), (box.right, box.bottom)]), self.to_screen)

    def _distance_px(self, box: Box, points: Floats) -> float:
        return float(np.linalg.norm(points - np.clip(points, *self.corners(box)), axis=1).min())

    def names_near(self, points: Floats, reach_px: float) -> list[tuple[str, Floats]]:
        """The quantities that are named in words near some points, and where each word is."""
        words = [
            line.box
            for line in self.lines
            if line.text >= _SURELY_TEXT
            and not line.looks_like_a_value
            and line.box.height >= _LEAST_LABEL_HEIGHT_PX
            and _WORD_HEIGHTS[0] <= line.box.width / line.box.height <= _WORD_HEIGHTS[1]
            and self._distance_px(line.box, points) <= reach_px
        ]
        found = []
        for box in words[:_MOST_LABELS]:
            word = read_line(self.frame, [box], NARROW)
            name = names.name_for(names.key_of(word.text))
            if name and name.quantity and name_certainty(word) >= _CERTAIN_NAME:
                found.append((name.quantity, self.corners(box).mean(0)))
        return found

    def bones_typed_in(self, pane: Box) -> list[str]:
        """The quantities of the bones, other than a femur, that are named anywhere in a pane."""
        typed = [line.box for line in typed_lines(self.frame, self.lines)]
        inside = [box for box in typed if pane.holds(self.corners(box).mean(0))]
        read = (read_line(self.frame, [box], NARROW) for box in inside[:_MOST_TYPED])
        bones = [bone for line in read for bone in names.bones_in(line.text)]
        return bones + (self.in_colour.bones_typed_in(pane) if self.in_colour else [])

    def depths_mm(self) -> set[float]:
        """The depth setting, which some makes print twice."""
        likely = [
            line.box
            for line in self.lines
            if line.depth >= _LOOKS_LIKE_A_DEPTH and not line.looks_like_a_value
        ]
        read = (read_line(self.frame, [box], NARROW) for box in likely[:_MOST_DEPTHS])
        depths_mm = (depth_mm_in(line, _CERTAIN_DEPTH) for line in read)
        return {depth_mm for depth_mm in depths_mm if depth_mm}


@dataclass(frozen=True, slots=True)
class Markings:
    calipers: list[FoundCaliper] = field(default_factory=list)
    values: list[ScreenValue] = field(default_factory=list)
    banner_age_days: int | None = None
    lettering: Lettering | None = None
    fetus_letters: list[str] = field(default_factory=list)

    def are_unchanged(self, before: Frame, frame: Frame) -> bool:
        """Whether a clip's next frame shows the same results, and the calipers in their places."""
        if self.lettering is None:
            return True
        boxes = [
            Box.around(end[None], 4) for each in self.calipers for end in each.shape.outline(2)
        ]
        boxes += [
            Box.around(self.lettering.corners(line.box))
            for line in self.lettering.lines
            if self.values and line.looks_like_a_value
        ]
        boxes = [box & Box.of(frame) for box in boxes]
        return all(
            cv2.norm(box.crop(before), box.crop(frame), cv2.NORM_INF) < _CHANGED_LEVELS
            for box in boxes
            if box.area
        )


def working_size(pixels: np.ndarray) -> tuple[np.ndarray, Floats]:
    """A frame at a size that the sorters know, and the map from that back to the screen."""
    rows, columns = pixels.shape[:2]
    shrink = math.ceil(max(rows / _MOST_ROWS, columns / _MOST_COLUMNS))
    if shrink > 1:
        pixels = pixels[: rows // shrink * shrink, : columns // shrink * shrink]
        size = (max(1, columns // shrink), max(1, rows // shrink))
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return pixels, resizing(shrink, shrink)


def _shrunk(box: Box, to_screen: Floats) -> Box:
    shrink = round(to_screen[0, 0])
    return Box(box.left // shrink, box.top // shrink, box.right // shrink, box.bottom // shrink)


def _with_legend(result: TextLine, lines: list[TextLine]) -> Box:
    """A result's whole row, with the copy of its caliper's mark that may start it."""
    box = result.box
    first = min([box, *words_before(result, lines)], key=lambda word: word.left)
    return Box(first.left - _LEGEND_HEIGHTS * box.height, box.top - 2, box.right, box.bottom + 2)


def _no_calipers(lines: list[TextLine], scanned: Box, taken: list[Box]) -> NoCalipers:
    across, down = round(_RIM_SHARE * scanned.width), round(_RIM_SHARE * scanned.height / 2)
    middle = Box(scanned.left + across, scanned.top + down, scanned.right - across, scanned.bottom)
    text = [line.box for line in lines if line.text >= _SURELY_TEXT]
    results = [_with_legend(line, lines) for line in lines if line.looks_like_a_value]
    inset = round(_EDGE_SHARE * scanned.width)
    beside = [replace(scanned, left=0, right=scanned.left + inset)]
    beside.append(replace(scanned, left=scanned.right - inset, right=_MOST_COLUMNS))
    unsure = [
        box
        for box in text
        if box & middle == box or box.width < _NUMBERED_MARK_HEIGHTS * box.height
    ]
    return NoCalipers(taken + results + [box for box in text if box not in unsure], unsure, beside)


def _sure_count(values: list[ScreenValue]) -> int:
    return sum(not value.needs_witness for value in values)


def _only_in_colour(lines: list[TextLine], in_grey: list[Box]) -> list[TextLine]:
    return [
        line
        for line in lines
        if all((line.box & box).area < _SAME_LINE_SHARE * line.box.area for box in in_grey)
    ]


def read_markings(picture: Picture, scanned: Box, no_calipers: list[Box]) -> Markings:
    """`scanned` is around all the screen's scans, and `no_calipers` are its rulers and traces."""
    if min(picture.grey.shape) < _LEAST_SIDE_PX * max(1, max(picture.grey.shape) / _MOST_ROWS):
        return Markings()
    frame, to_screen = working_size(picture.grey)
    edges = SharpEdges.of(frame)
    lines = find_text_lines(edges)
    values = read_values(frame, lines)

    scanned, taken = _shrunk(scanned, to_screen), [_shrunk(box, to_screen) for box in no_calipers]
    text = [line.box for line in lines if line.text >= _SURELY_TEXT]
    has_lengths = any(value.printed.unit == "mm" for value in values)
    are_values_on_tissue = any(
        line.looks_like_a_value and not is_on_plain_ground(line.box, frame) for line in lines
    )
    letters = set(fetus_letters(frame, lines, values))
    calipers, in_colour = [], None
    seeks_calipers = has_lengths or may_have_calipers(edges, scanned, taken + text)
    if seeks_calipers or are_values_on_tissue:
        rgb = working_size(np.ascontiguousarray(picture.rgb()))[0] if picture.rgb else None
        layers = grey_and_colour(frame, rgb)
        for colour in layers[1:]:
            coloured = find_text_lines(SharpEdges.of(colour))
            if are_values_on_tissue:  # In grey, bright tissue swallows a coloured digit.
                values = max(read_values(colour, coloured), values, key=_sure_count)
            in_colour = Lettering(colour, _only_in_colour(coloured, text), to_screen)
            letters.update(fetus_letters(colour, in_colour.lines, values))
        lengths = [value.printed for value in values if value.printed.unit == "mm"]
        straight_mm = [each.value for each in lengths if each.quantity not in names.CIRCUMFERENCES]
        if seeks_calipers or lengths:
            found = find_calipers(layers, _no_calipers(lines, scanned, taken), straight_mm)
            calipers = [replace(each, shape=each.shape.transformed(to_screen)) for each in found]
    return Markings(
        calipers,
        values,
        banner_age_days(frame, lines),
        Lettering(frame, lines, to_screen, in_colour),
        sorted(letters),
    )
