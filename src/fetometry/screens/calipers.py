"""Finding the operator's calipers: lines between two marks, and outlines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations, islice
from operator import add

import numpy as np

from fetometry.model.geometry import Ellipse, Floats, Frame, Segment, Shape
from fetometry.model.markings import PrintedValue
from fetometry.screens.bare_marks import (
    CROSSING_OFFSET_SHARE,
    are_in_a_row,
    bare_lines,
    close_pair,
    ellipses_by_handles,
    plainest_pair,
)
from fetometry.screens.caliper_parts import (
    SAME_MARK_PX,
    NoCalipers,
    coloured_figures,
    dots_and_marks,
    is_near,
    likely_dots,
)
from fetometry.screens.dotted_lines import (
    DottedRow,
    along_and_off,
    dots_between,
    dotted_rows,
    lies_along,
    line_with_faint_marks,
    lines_between_marks,
)
from fetometry.screens.marks import Marks
from fetometry.screens.names import CIRCUMFERENCES
from fetometry.screens.outlines import (
    DrawnOutline,
    are_crossings,
    dotted_outline,
    partly_dotted_outline,
    polar,
)
from fetometry.screens.solid_strokes import is_ruled, solid_lines, solid_outline
from fetometry.screens.spots import spots_at
from fetometry.screens.unmarked_lines import unmarked_lines

_UNDOTTED_PX = 50
_BOLD_LEVELS, _MANY_DOTS = 90, 12
_PLAIN_SHARE = 0.3
"""A mark whose arms stand out less than this share of the boldest one's may be speckle."""
_MOST_ELLIPSES, _LINE_MARKS = 3, 2
_DIAMETER_RADII = (0.85, 1.1)
_PATH_STEP_PX, _LEAST_DOTS_BY_HANDLES = 2, 6
_SHORT_MM = 12
_MOST_BPD_TURN_DEG = 15


@dataclass(frozen=True, slots=True)
class FoundCaliper:
    shape: Shape
    is_firm: bool = True
    """False for a line with a faint mark, which may be speckle short of the true end."""


def _is_diameter(line: Segment, ellipse: Ellipse) -> bool:
    return math.dist(line.centre, ellipse.centre) <= CROSSING_OFFSET_SHARE * ellipse.b


def _aims_at(line: Segment, ellipse: Ellipse) -> bool:
    """Whether it would run through the middle, if it were longer."""
    _, (off_px,) = along_and_off(line, np.array([ellipse.centre]))
    return bool(off_px <= CROSSING_OFFSET_SHARE * ellipse.b)


def _spans(line: Segment, ellipse: Ellipse) -> bool:
    """Whether it runs through the middle, and nearly from one side to the other."""
    radii = polar(ellipse, line.ends)[1]
    least, most = _DIAMETER_RADII
    return _is_diameter(line, ellipse) and bool(least <= radii.min() and radii.max() <= most)


def _is_across(line: Segment, ellipse: Ellipse) -> bool:
    """Whether it lies near the short axis. An ellipse's own marks may be just at that's ends."""
    turn_deg = abs((line.angle_deg - ellipse.minor_axis.angle_deg + 90) % 180 - 90)
    are_handles = is_near(line.ends, ellipse.minor_axis.ends, SAME_MARK_PX / 2).all()
    return turn_deg <= _MOST_BPD_TURN_DEG and not are_handles


def _without_handles(marks: Marks, outline: DrawnOutline) -> Marks:
    """Drop the marks that an ellipse was drawn by: two opposite ones, and perhaps a third."""
    on_outline = marks.points[outline.holds(marks.points, SAME_MARK_PX / 2)].tolist()
    chords = (Segment(*first, *second) for first, second in combinations(on_outline, 2))
    diameters = [chord for chord in chords if _is_diameter(chord, outline.guide)]
    if diameters:
        marks = marks[~is_near(marks.points, max(diameters, key=lambda line: line.length).ends)]
    if len(marks) % 2:
        # A BPD's mark may lie on the outline too, but the handle is at the very end of an axis.
        axis_ends = np.vstack([outline.guide.major_axis.ends, outline.guide.minor_axis.ends])
        off_px = np.linalg.norm(marks.points[:, None] - axis_ends, axis=2).min(1)
        is_on_outline = outline.holds(marks.points, SAME_MARK_PX / 2)
        if is_on_outline.any():
            marks = marks[np.arange(len(marks)) != np.where(is_on_outline, off_px, np.inf).argmin()]
    return marks


@dataclass(slots=True)
class _CaliperSearch:
    """Takes the plainest calipers first. Each uses up its dots and marks."""

    dots: Floats
    plain_marks: Marks
    no_calipers: NoCalipers
    outlines: list[DrawnOutline] = field(default_factory=list)
    lines: list[Segment] = field(default_factory=list)

    @property
    def has_any(self) -> bool:
        return bool(self.lines or self.outlines)

    def take_outline(self, outline: DrawnOutline) -> None:
        self.outlines.append(outline)
        self.dots = self.dots[~outline.holds(self.dots, SAME_MARK_PX / 2)]

    def take_dotted_outlines(self) -> None:
        while len(self.outlines) < _MOST_ELLIPSES and (outline := dotted_outline(self.dots)):
            self.take_outline(outline)

    def take_faint_outline(self, frame: Frame) -> None:
        """Three marks show where to look for dots that are too dim to be found alone."""
        for ellipse in islice(ellipses_by_handles(self.plain_marks.points), _MOST_ELLIPSES):
            path = ellipse.outline(round(ellipse.perimeter / _PATH_STEP_PX))
            dots = likely_dots(spots_at(frame, np.rint(path).astype(int)))
            dots = dots[~is_near(dots, self.plain_marks.points)]
            by_handles = DrawnOutline.on(ellipse)
            if by_handles.holds(dots, SAME_MARK_PX / 2).sum() >= _LEAST_DOTS_BY_HANDLES:
                self.take_outline(dotted_outline(dots) or by_handles)
                return

    def take_partly_dotted_outline(self, marks: Marks, layers: list[Frame]) -> None:
        """Bone hides much of a head's outline. The dots that show say where to look for more."""

        def dots_along(path: Floats) -> Floats:
            places = np.rint(path).astype(int)
            return likely_dots(reduce(add, (spots_at(layer, places) for layer in layers)))

        handles = marks.points[marks.are_probable]
        if outline := partly_dotted_outline(self.dots, handles, dots_along):
            self.take_outline(outline)

    def take(self, line: Segment) -> None:
        self.lines.append(line)
        self.dots = self.dots[~dots_between(line, self.dots)]
        points = self.plain_marks.points
        is_used = dots_between(line, points) | is_near(points, line.ends)
        self.plain_marks = self.plain_marks[~is_used]

    def take_solid_lines(self, marks: Marks, layers: list[Frame]) -> None:
        """Unless it is in colour, at least one end must be a plain mark that no other line has."""
        points = self.no_calipers.bare_marks(marks).points
        for line in solid_lines(layers, points[~are_crossings(points, self.outlines)]):
            has_plain_end = is_near(line.ends, self.plain_marks.points).any()
            is_drawn = has_plain_end or any(is_ruled(line, colour) for colour in layers[1:])
            is_taken = any(lies_along(line, each) for each in self.lines)
            if is_drawn and not is_taken and not self._is_along_outline(line):
                self.take(line)

    def _is_along_outline(self, line: Segment) -> bool:
        """A short stretch of an outline is as straight as a line."""
        return any(each.holds(line.outline(5), SAME_MARK_PX).all() for each in self.outlines)

    def take_dotted_lines(self) -> None:
        # Speckle between an ellipse's own marks must not pass for a line.
        must_be_even = bool(self.outlines)
        for line in lines_between_marks(self.plain_marks, self.dots, must_be_even):
            if not self._is_along_outline(line):
                self.take(line)

    def take_undotted_lines(self, all_marks: Marks, lengths_mm: Sequence[float]) -> None:
        """A scanner that dots its lines dots them all, but for those too short to hold a dot."""
        has_dotted_lines = bool(self.lines)
        marks = self.no_calipers.bare_marks(self.plain_marks)
        marks = marks[~are_in_a_row(marks.points, all_marks.points)]
        for outline in self.outlines:
            marks = _without_handles(marks, outline)
        for line in bare_lines(marks, lengths_mm):
            is_across_ellipses = all(_is_diameter(line, each.guide) for each in self.outlines)
            may_be_long = is_across_ellipses and not has_dotted_lines
            if (line.length < _UNDOTTED_PX or may_be_long) and not self._is_along_outline(line):
                self.take(line)

    def _is_worth_following(self, row: DottedRow) -> bool:
        """Within an outline, a line with faint marks counts only if it is a diameter."""
        if any(lies_along(row.span, each) for each in self.lines):
            return False
        return not self.outlines or any(_aims_at(row.span, each.guide) for each in self.outlines)

    def take_faint_lines(self, marks: Marks, layers: list[Frame]) -> None:
        """A mark of the tissue's own grey hardly shows, so even dots must lead to it."""
        has_bold_marks = (marks.are_sure & (marks.arm_levels >= _BOLD_LEVELS)).any()

        def may_be_drawn(line: Segment) -> bool:
            if line.length < _UNDOTTED_PX or any(lies_along(line, each) for each in self.lines):
                return False
            if self.outlines and not any(_spans(line, each.guide) for each in self.outlines):
                return False
            has_plain_end = is_near(line.ends, self.plain_marks.points).any()
            has_many_dots = dots_between(line, self.dots).sum() >= _MANY_DOTS
            return bool(has_plain_end or has_many_dots or not has_bold_marks)

        for row in filter(self._is_worth_following, dotted_rows(self.dots)):
            line = line_with_faint_marks(row, layers, marks[marks.are_sure])
            if line and may_be_drawn(line):
                self.take(line)
        for line in lines_between_marks(marks, self.dots, must_be_even=True):
            if may_be_drawn(line):
                self.take(line)

    def take_faint_diameter(self, marks: Marks) -> None:
        """The far mark of a BPD lies on bone. It is the one that is opposite a sure mark."""
        ellipse = self.outlines[0].guide
        diameters = [
            Segment(*start, *end)
            for start in marks.points[marks.are_sure].tolist()
            for end in marks.points[marks.are_inked].tolist()
            if start != end
        ]
        across = [line for line in diameters if _spans(line, ellipse) and _is_across(line, ellipse)]
        if across and all(is_near(line.ends, across[0].ends).all() for line in across):
            self.take(across[0])

    def take_unmarked_lines(self, layers: list[Frame]) -> None:
        for line in unmarked_lines(layers, self.no_calipers.certain, self.outlines):
            if all(_spans(line, outline.guide) for outline in self.outlines):
                self.take(line)

    def take_coloured_pair(self, colour: Frame) -> None:
        """Tissue has no colour, so two lone figures in colour are marks, whatever their form."""
        points = coloured_figures(colour, self.no_calipers)
        if len(points) == _LINE_MARKS:
            self.take(Segment(*points.ravel().tolist()))

    def take_doubtful_pair(self, marks: Marks, length_mm: float) -> None:
        marks = self.no_calipers.bare_marks(marks[~are_in_a_row(marks.points, marks.points)])
        pair = close_pair(marks) if length_mm <= _SHORT_MM else plainest_pair(marks)
        if pair:
            self.take(pair)


def find_calipers(
    layers: list[Frame], no_calipers: NoCalipers, printed: Sequence[PrintedValue] = ()
) -> list[FoundCaliper]:
    """The outlines, and then the lines, in a frame's `grey_and_colour`.

    `printed` are the lengths on the screen. They help to pair bare marks, and show that a line or
    an outline is there to be found.
    """
    lengths_mm = [each.value for each in printed if each.quantity not in CIRCUMFERENCES]
    is_circumference_printed = len(lengths_mm) < len(printed)
    dots, marks = dots_and_marks(layers, no_calipers)
    boldest_levels = marks.arm_levels[marks.are_sure].max(initial=0)
    is_plain = marks.are_sure & (marks.arm_levels >= _PLAIN_SHARE * boldest_levels)
    search = _CaliperSearch(dots, marks[is_plain], no_calipers)

    search.take_dotted_outlines()
    if not search.outlines and (solid := solid_outline(layers, no_calipers.certain)):
        search.take_outline(solid)
    if not search.outlines:
        search.take_faint_outline(layers[0])
    if is_circumference_printed and not search.outlines:
        search.take_partly_dotted_outline(marks, layers)

    search.take_solid_lines(marks[marks.are_sure], layers)
    solid_count = len(search.lines)
    search.take_dotted_lines()
    if search.lines and not search.outlines:  # The lines' dots no longer hide an outline's.
        search.take_dotted_outlines()
    search.take_undotted_lines(marks, lengths_mm)
    search.take_faint_lines(marks, layers)

    # Less evidence will do for a line whose length is printed.
    are_all_solid = len(search.lines) == solid_count
    if are_all_solid and len(search.lines) < len(lengths_mm):
        search.take_solid_lines(marks[marks.are_inked | marks.are_shapely], layers)
    if lengths_mm and search.outlines and not search.lines:
        search.take_faint_diameter(marks)
    if lengths_mm and not search.lines:
        search.take_unmarked_lines(layers)
    if lengths_mm and not search.has_any and len(layers) > 1:
        search.take_coloured_pair(layers[-1])
    # A box that lists several lengths may be the whole exam's, on a screen without calipers.
    if len(printed) == len(lengths_mm) == 1 and not search.has_any:
        search.take_doubtful_pair(marks, *lengths_mm)

    sure_points = marks.points[marks.are_sure]
    return [FoundCaliper(outline.ellipse) for outline in search.outlines] + [
        FoundCaliper(line, is_firm=bool(is_near(line.ends, sure_points).all()))
        for line in search.lines
    ]
