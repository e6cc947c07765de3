"""Everything that the operator and the scanner left on one frame, read once."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from fetometry.model.geometry import Box, Floats, Frame, moved
from fetometry.model.markings import PrintedValue
from fetometry.scans.scan import Picture
from fetometry.screens import names
from fetometry.screens.banner import banner_age_days
from fetometry.screens.caliper_parts import NoCalipers, grey_and_colour, may_have_calipers
from fetometry.screens.calipers import FoundCaliper, find_calipers
from fetometry.screens.edges import SharpEdges
from fetometry.screens.fetus_letters import fetus_letters
from fetometry.screens.ocr import QUICK, ReadText, read_line
from fetometry.screens.parsing import depth_mm_in, name_certainty
from fetometry.screens.printed import ScreenValue, read_values, with_overlooked_values
from fetometry.screens.shrinking import MOST_COLUMNS, MOST_ROWS, working_size
from fetometry.screens.text_lines import (
    BANNER_SHARE,
    TextLine,
    find_text_lines,
    is_on_plain_ground,
    words_before,
)
from fetometry.screens.typed_words import MOST_TYPED_LINES, typed_lines

_LEAST_SIDE_PX = 96
_SURELY_TEXT = 0.9
_LOOKS_LIKE_A_DEPTH = 0.5
_WORD_HEIGHTS = (1.4, 9)
"""The least and greatest width of a name, in heights of its line."""
_LEAST_LABEL_HEIGHT_PX = 7
_LEGEND_HEIGHTS = 3
"""A copy of its caliper's mark may stand this far before a result."""
_NAME_ABOVE_HEIGHTS, _AROUND_RESULT_PX = 2, 2
_NUMBERED_MARK_HEIGHTS = 3
"""A mark and its number together are narrower than this."""
_LEAST_RESULT_CHARACTERS = 3
_EDGE_SHARE = 0.02
"""A ruler's ticks may reach this far into a scan."""
_RIM_SHARE = 0.1
"""Settings may be printed this far into a scan."""
_CHANGED_LEVELS = 60
"""More than a video's compression changes a pixel from one frame to the next."""
_MOST_DECIMALS = 100
_SAME_LINE_SHARE = 0.7
_MOST_LABELS, _MOST_DEPTHS = 4, 3
"""How many lines of each kind are read at most. Each takes about as long as measuring a scan."""
_CERTAIN_NAME = 0.8
_CERTAIN_DEPTH = 0.95


@dataclass(frozen=True, slots=True)
class Lettering:
    """A frame's lines of text. Each is read only when something asks for it."""

    frame: Frame
    """Shrunk, if the screen is very large."""
    lines: list[TextLine]
    to_screen: Floats
    in_colour: "Lettering | None" = None
    """Coloured words on bright tissue hardly show in grey. Sought on screens with calipers."""
    _readings: dict[Box, ReadText] = field(default_factory=dict, compare=False, repr=False)

    def read(self, box: Box) -> ReadText:
        """A clip asks for the same lines at every frame, so each reading is kept."""
        if box not in self._readings:
            self._readings[box] = read_line(self.frame, [box], QUICK)
        return self._readings[box]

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
            word = self.read(box)
            name = names.name_for(names.key_of(word.text))
            if name and name.quantity and name_certainty(word) >= _CERTAIN_NAME:
                found.append((name.quantity, self.corners(box).mean(0)))
        return found

    def bones_typed_in(self, pane: Box) -> list[str]:
        """The quantities of the bones, other than a femur, that are named anywhere in a pane."""
        typed = [line.box for line in typed_lines(self.frame, self.lines)]
        inside = [box for box in typed if pane.holds(self.corners(box).mean(0))]
        read = map(self.read, inside[:MOST_TYPED_LINES])
        bones = [bone for line in read for bone in names.bones_in(line.text)]
        return bones + (self.in_colour.bones_typed_in(pane) if self.in_colour else [])

    def depths_mm(self) -> set[float]:
        """The depth setting, which some makes print twice."""
        likely = [
            line.box
            for line in self.lines
            if line.depth >= _LOOKS_LIKE_A_DEPTH and not line.looks_like_a_value
        ]
        read = map(self.read, likely[:_MOST_DEPTHS])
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


def _shrunk(box: Box, to_screen: Floats) -> Box:
    shrink = round(to_screen[0, 0])
    return Box(box.left // shrink, box.top // shrink, box.right // shrink, box.bottom // shrink)


def _with_legend(result: TextLine, lettering: Lettering) -> Box:
    """A result and its name, with the copy of its caliper's mark that may start it."""
    box = result.box
    words = words_before(result, lettering.lines)
    is_named_above = not words and not lettering.read(box).text.lstrip()[:1].isalpha()
    left = min(word.left for word in (box, *words)) - _LEGEND_HEIGHTS * box.height
    top = box.top - (_NAME_ABOVE_HEIGHTS * box.height if is_named_above else 0)
    return Box(left, top - _AROUND_RESULT_PX, box.right, box.bottom + _AROUND_RESULT_PX)


def _is_result(line: TextLine, lettering: Lettering) -> bool:
    """A level row of dots, or a mark with its number, may look like a value but reads as none."""
    if not line.looks_like_a_value:
        return False
    text = lettering.read(line.box).text
    return sum(map(str.isalnum, text)) >= _LEAST_RESULT_CHARACTERS


def _no_calipers(lettering: Lettering, scanned: Box, taken: list[Box]) -> NoCalipers:
    lines = lettering.lines
    across, down = round(_RIM_SHARE * scanned.width), round(_RIM_SHARE * scanned.height / 2)
    middle = Box(scanned.left + across, scanned.top + down, scanned.right - across, scanned.bottom)

    def may_be_a_caliper(box: Box) -> bool:
        is_short = box.width < _NUMBERED_MARK_HEIGHTS * box.height
        is_row_of_dots = box.height < _LEAST_LABEL_HEIGHT_PX and (box & scanned) == box
        return is_short or is_row_of_dots or (box & middle) == box

    text = [line.box for line in lines if line.text >= _SURELY_TEXT]
    results = [_with_legend(line, lettering) for line in lines if _is_result(line, lettering)]
    inset = round(_EDGE_SHARE * scanned.width)
    return NoCalipers(
        certain=taken + results + [box for box in text if not may_be_a_caliper(box)],
        likely=list(filter(may_be_a_caliper, text)),
        beside=[
            replace(scanned, left=0, right=scanned.left + inset),
            replace(scanned, left=scanned.right - inset, right=MOST_COLUMNS),
            Box(0, 0, MOST_COLUMNS, min(scanned.top, round(BANNER_SHARE * len(lettering.frame)))),
        ],
    )


def _sure(values: list[ScreenValue]) -> list[ScreenValue]:
    return [value for value in values if not value.needs_witness]


def _doubted(value: ScreenValue) -> ScreenValue:
    """On tissue, whole millimetres may be all that shows of `21.74 mm`."""
    is_whole_mm = (
        value.printed.unit == "mm" and value.step == 1 and value.printed.value < _MOST_DECIMALS
    )
    return replace(value, needs_witness=True) if is_whole_mm else value


def _merged(in_colour: list[ScreenValue], in_grey: list[ScreenValue]) -> list[ScreenValue]:
    """The fuller of two readings of a screen, and the sure values that only the other one has."""
    in_colour, in_grey = list(map(_doubted, in_colour)), list(map(_doubted, in_grey))
    is_colour_fuller = len(_sure(in_colour)) >= len(_sure(in_grey))
    fuller, other = (in_colour, in_grey) if is_colour_fuller else (in_grey, in_colour)
    known = {None, *(value.printed.quantity for value in fuller)}
    return fuller + [value for value in _sure(other) if value.printed.quantity not in known]


def _only_in_colour(lines: list[TextLine], in_grey: list[Box]) -> list[TextLine]:
    return [
        line
        for line in lines
        if all((line.box & box).area < _SAME_LINE_SHARE * line.box.area for box in in_grey)
    ]


def _has_values_on_tissue(lettering: Lettering) -> bool:
    boxes = (line.box for line in lettering.lines if line.looks_like_a_value)
    return not all(is_on_plain_ground(box, lettering.frame) for box in boxes)


def _lengths(values: list[ScreenValue]) -> list[PrintedValue]:
    return [value.printed for value in values if value.printed.unit == "mm"]


def _has_measured_length(values: list[ScreenValue]) -> bool:
    """A length that has no name and needs a witness is most often the depth."""
    return bool(_lengths(_sure(values))) or any(each.quantity for each in _lengths(values))


def read_markings(picture: Picture, scanned: Box, no_calipers: list[Box]) -> Markings:
    """`scanned` is around all the screen's scans, and `no_calipers` are its rulers and traces."""
    if min(picture.grey.shape) < _LEAST_SIDE_PX * max(1, max(picture.grey.shape) / MOST_ROWS):
        return Markings()
    frame, to_screen = working_size(picture.grey)
    scanned, taken = _shrunk(scanned, to_screen), [_shrunk(box, to_screen) for box in no_calipers]
    edges = SharpEdges.of(frame)
    lines = with_overlooked_values(frame, find_text_lines(edges))
    lettering = Lettering(frame, lines, to_screen)
    values = read_values(frame, lines)
    letters = set(fetus_letters(frame, lines, values))

    text = [line.box for line in lines if line.text >= _SURELY_TEXT]
    seeks_calipers = _has_measured_length(values) or may_have_calipers(edges, scanned, taken + text)
    are_values_on_tissue = _has_values_on_tissue(lettering)
    layers = [frame]
    if picture.rgb and (seeks_calipers or are_values_on_tissue):
        rgb, _ = working_size(np.ascontiguousarray(picture.rgb()))
        layers = grey_and_colour(frame, rgb)
    for colour in layers[1:]:
        coloured_lines = find_text_lines(SharpEdges.of(colour))
        if are_values_on_tissue:  # In grey, bright tissue swallows a coloured digit.
            values = _merged(read_values(colour, coloured_lines), values)
        in_colour = Lettering(colour, _only_in_colour(coloured_lines, text), to_screen)
        lettering = replace(lettering, in_colour=in_colour)
        letters.update(fetus_letters(colour, in_colour.lines, values))

    calipers = []
    if seeks_calipers or _has_measured_length(values):
        found = find_calipers(layers, _no_calipers(lettering, scanned, taken), _lengths(values))
        calipers = [replace(each, shape=each.shape.transformed(to_screen)) for each in found]
    return Markings(calipers, values, banner_age_days(frame, lines), lettering, sorted(letters))
