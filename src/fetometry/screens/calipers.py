"""Finding the operator's calipers: lines between two marks, and dotted ellipses."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from operator import add

import cv2
import numpy as np

from fetometry.model.geometry import Box, Ellipse, Floats, Frame, Segment, Shape
from fetometry.screens.dotted_ellipses import dots_on, dotted_ellipse
from fetometry.screens.dotted_lines import (
    LEAST_LENGTH_PX,
    along_and_off,
    dots_between,
    lines_between_marks,
    lines_with_faint_marks,
)
from fetometry.screens.edges import SharpEdges
from fetometry.screens.marks import Marks
from fetometry.screens.spots import sharpest_places, spots_at, thin_places

_LIKELY, _SURE = 0.5, 0.95
_UNDOTTED_PX = 50
_BOLD_LEVELS, _MANY_DOTS = 90, 12
_PLAIN_SHARE = 0.3
"""A mark whose arms stand out less than this share of the boldest one's may be speckle."""
_LONG_WORD_HEIGHTS, _BETWEEN_LINES_PX = 4, 3
_LEAST_GLANCED_DOTS = 3
_SIDE_SHARE = 0.07
"""Rulers and their markers lie within this share of the scan's width from its sides."""
_SAME_DOT_PX, _SAME_MARK_PX = 2.2, 6.0
_MOST_DOTS, _MOST_MARKS, _MOST_ELLIPSES = 400, 16, 3
_LEAST_CHROMA_LEVELS = 60
_LINE_MARKS, _CROSSING_MARKS = 2, 4
_CROSSING_COSINE, _CROSSING_OFFSET_SHARE = 0.26, 0.2
"""Two diameters cross within 15 degrees of a right angle, near both their middles."""


@dataclass(frozen=True, slots=True)
class FoundCaliper:
    shape: Shape
    is_firm: bool = True
    """False for a line with a faint mark, which may be speckle short of the true end."""


def may_have_calipers(edges: SharpEdges, scanned: Box, text: list[Box]) -> bool:
    """A glance at the sharpest few places. Most scans have no calipers, and stop here."""
    inset = round(_SIDE_SHARE * scanned.width)
    within = Box(scanned.left + inset, scanned.top, scanned.right - inset, scanned.bottom)
    spots = spots_at(edges.frame, sharpest_places(edges, within, text))
    has_mark = (spots.mark_chances > _LIKELY).any()
    return bool(has_mark or (spots.dot_chances > _SURE).sum() >= _LEAST_GLANCED_DOTS)


def _distinct(points: Floats, merits: Floats, apart_px: float, most: int) -> np.ndarray:
    """The indices of the best points, each once though it was seen from several places."""
    order = np.argsort(-merits, kind="stable")
    places = (points[order, 0] + 1j * points[order, 1]).astype(np.complex64)
    is_repeat = np.tril(np.abs(places[:, None] - places) < apart_px, -1).any(1)
    return np.asarray(order[~is_repeat][:most])


def grey_and_colour(frame: Frame, rgb: np.ndarray | None) -> list[Frame]:
    """The grey frame, and any colour alone: yellow on bone hardly shows in grey."""
    if rgb is None:
        return [frame]
    red, green, blue = cv2.split(np.ascontiguousarray(rgb))
    chroma = np.asarray(cv2.max(cv2.absdiff(red, green), cv2.absdiff(green, blue)), np.uint8)
    return [frame, chroma] if chroma.max() >= _LEAST_CHROMA_LEVELS else [frame]


def _dots_and_marks(layers: list[Frame], no_calipers: list[Box]) -> tuple[Floats, Marks]:
    # A mark with a name or number beside it may be taken for a short word.
    skipped = [box for box in no_calipers if box.width > _LONG_WORD_HEIGHTS * box.height]
    in_layers = [spots_at(layer, thin_places(layer, skipped)) for layer in layers]
    marks = reduce(add, map(Marks.among, in_layers, layers))
    marks = marks[_distinct(marks.points, marks.support, _SAME_MARK_PX, _MOST_MARKS)]
    spots = reduce(add, in_layers)
    dots = spots[(spots.dot_chances > _LIKELY) & ~_is_in_any(no_calipers, spots.points)]
    apart_px = _SAME_DOT_PX if len(dots) <= _MOST_DOTS else 2 * _SAME_DOT_PX
    points = dots.points[_distinct(dots.points, dots.dot_chances, apart_px, _MOST_DOTS)]
    return points[~_is_near(points, marks.points[marks.are_sure])], marks


def _is_in_any(boxes: list[Box], points: Floats, margin_px: int = 0) -> np.ndarray:
    is_inside = np.zeros(len(points), bool)
    for box in boxes:
        is_inside |= Box(box.left, box.top - margin_px, box.right, box.bottom + margin_px).holds(
            points
        )
    return is_inside


def _is_near(points: Floats, others: Floats) -> np.ndarray:
    """Which of the points are at one of the others."""
    distances_px = np.linalg.norm(points[:, None] - others.reshape(-1, 2), axis=2)
    return np.asarray((distances_px <= _SAME_MARK_PX).any(1))


def _lies_along(line: Segment, other: Segment) -> bool:
    return bool((along_and_off(other, line.ends)[1] <= _SAME_MARK_PX).all())


def _is_diameter(line: Segment, ellipse: Ellipse) -> bool:
    return math.dist(line.centre, ellipse.centre) <= _CROSSING_OFFSET_SHARE * ellipse.b


def _without_handles(marks: Marks, ellipse: Ellipse) -> Marks:
    """Drop the marks that an ellipse was drawn by: two opposite ones, and perhaps a third."""
    on_outline = marks.points[dots_on(ellipse, marks.points, _SAME_MARK_PX / 2)].tolist()
    chords = (Segment(*first, *second) for first, second in combinations(on_outline, 2))
    diameters = [chord for chord in chords if _is_diameter(chord, ellipse)]
    if diameters:
        marks = marks[~_is_near(marks.points, max(diameters, key=lambda line: line.length).ends)]
    if len(marks) % 2:
        marks = marks[~dots_on(ellipse, marks.points, _SAME_MARK_PX / 2)]
    return marks


def _crossing_diameters(points: Floats) -> Iterator[Segment]:
    order = np.argsort(np.arctan2(*(points - points.mean(0)).T))
    first, second = (Segment(*points[order[start::2]].ravel().tolist()) for start in (0, 1))
    cosine = np.cos(np.radians(first.angle_deg - second.angle_deg))
    offset_px = np.hypot(*np.subtract(first.centre, second.centre))
    if abs(cosine) < _CROSSING_COSINE and offset_px < _CROSSING_OFFSET_SHARE * first.length:
        yield from (first, second)


def _undotted_lines(marks: Marks) -> Iterator[Segment]:
    """With no dots to join them, marks are paired only where there is one way to do it."""
    for is_kind in (marks.spots.are_crosses, ~marks.spots.are_crosses):
        alike = marks.points[is_kind]
        if len(alike) == _CROSSING_MARKS:
            yield from _crossing_diameters(alike)
        elif len(alike) == _LINE_MARKS:
            yield Segment(*alike.ravel().tolist())


@dataclass(slots=True)
class _CaliperSearch:
    """Takes the plainest calipers first. Each uses up its dots and marks."""

    dots: Floats
    plain_marks: Marks
    ellipses: list[Ellipse] = field(default_factory=list)
    lines: list[Segment] = field(default_factory=list)

    def take_ellipses(self) -> None:
        while len(self.ellipses) < _MOST_ELLIPSES and (ellipse := dotted_ellipse(self.dots)):
            self.ellipses.append(ellipse)
            self.dots = self.dots[~dots_on(ellipse, self.dots, _SAME_MARK_PX / 2)]

    def take(self, line: Segment) -> None:
        self.lines.append(line)
        self.dots = self.dots[~dots_between(line, self.dots)]
        points = self.plain_marks.points
        is_used = dots_between(line, points) | _is_near(points, line.ends)
        self.plain_marks = self.plain_marks[~is_used]

    def take_dotted_lines(self) -> None:
        # Speckle between an ellipse's own marks must not pass for a line.
        must_be_even = bool(self.ellipses)
        for line in lines_between_marks(self.plain_marks, self.dots, must_be_even):
            self.take(line)

    def take_undotted_lines(self) -> None:
        """A scanner that dots its lines dots them all, but for those too short to hold a dot."""
        has_dotted_lines, marks = bool(self.lines), self.plain_marks
        for ellipse in self.ellipses:
            marks = _without_handles(marks, ellipse)
        for line in _undotted_lines(marks):
            is_across_ellipses = all(_is_diameter(line, ellipse) for ellipse in self.ellipses)
            may_be_long = is_across_ellipses and not has_dotted_lines
            if line.length >= LEAST_LENGTH_PX and (line.length < _UNDOTTED_PX or may_be_long):
                self.take(line)

    def take_faint_lines(self, marks: Marks, layers: list[Frame]) -> None:
        """A mark of the tissue's own grey hardly shows, so even dots must lead to it."""
        has_bold_marks = (marks.are_sure & (marks.arm_levels >= _BOLD_LEVELS)).any()

        def may_be_drawn(line: Segment) -> bool:
            if line.length < _UNDOTTED_PX or any(_lies_along(line, each) for each in self.lines):
                return False
            if self.ellipses and not any(_is_diameter(line, each) for each in self.ellipses):
                return False
            has_plain_end = _is_near(line.ends, self.plain_marks.points).any()
            has_many_dots = dots_between(line, self.dots).sum() >= _MANY_DOTS
            return bool(has_plain_end or has_many_dots or not has_bold_marks)

        for line in lines_between_marks(marks, self.dots, must_be_even=True):
            if may_be_drawn(line):
                self.take(line)
        for line in lines_with_faint_marks(layers, self.dots):
            if may_be_drawn(line):
                self.take(line)


def find_calipers(
    frame: Frame, rgb: np.ndarray | None, no_calipers: list[Box]
) -> list[FoundCaliper]:
    """The ellipses, and then the lines. `no_calipers` are the screen's text and rulers."""
    layers = grey_and_colour(frame, rgb)
    dots, marks = _dots_and_marks(layers, no_calipers)
    # Two lines of text can make a + between them.
    is_plain = marks.are_sure & ~_is_in_any(no_calipers, marks.points, _BETWEEN_LINES_PX)
    is_plain &= marks.arm_levels >= _PLAIN_SHARE * marks.arm_levels[is_plain].max(initial=0)
    search = _CaliperSearch(dots, marks[is_plain])
    search.take_ellipses()
    search.take_dotted_lines()
    if search.lines and not search.ellipses:
        search.take_ellipses()
    search.take_undotted_lines()
    search.take_faint_lines(marks, layers)
    sure_points = marks.points[marks.are_sure]
    return [FoundCaliper(ellipse) for ellipse in search.ellipses] + [
        FoundCaliper(line, is_firm=bool(_is_near(line.ends, sure_points).all()))
        for line in search.lines
    ]
