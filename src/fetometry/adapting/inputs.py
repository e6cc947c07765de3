"""What each result of an export is good for: a label, a scan without one, or nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np

from fetometry.adapting.estimates import median_and_sd
from fetometry.engines.net.outlines import gap
from fetometry.measuring.pairing import coincide, length_px
from fetometry.model.anatomy import PLANE_OF, STRUCTURES, Plane
from fetometry.model.geometry import Ellipse, Segment, Shape, Shapes, affine, enlarged, inverse
from fetometry.model.markings import Naming, OperatorCaliper
from fetometry.model.vocabulary import Reason, Verdict
from fetometry.results import Result

ADAPTED_MEASURES = {PLANE_OF[name]: name for name in ("HC", "AC", "FL")}
"""The views that operators measure, and the main measure of each."""
GROSS_SHARE = 0.25
"""Two shapes that differ in size by more than this do not measure the same thing."""
_LEAST_AXIS_RATIO = 0.5
_LEAST_SHARE_IN_PANE = 0.6
_ODD_SDS, _LEAST_ODD_SHARE, _LEAST_TO_JUDGE_ODDNESS = 5, 0.15, 10
"""A label is odd if it is this far from the site's usual gap to the model, by both measures."""
_LEAST_ODD_OFFSET, _LEAST_ODD_BONE_OFFSET = 0.08, 0.25
"""The same for its place, as shares of its radius."""
_DIAMETER_NAMES = (None, "TAD", "APAD")
_MOST_DIAMETER_COSINE, _MOST_DIAMETER_OFFSET_SHARE = 0.26, 0.3


class InputUse(StrEnum):
    """docs/adapting.md explains each."""

    CALIPERS = "calipers"
    CORRECTED = "corrected"
    TABLE = "label-table"
    STANDARD_VIEW = "unlabelled-view"
    OTHER_VIEW = "other-view"
    UNCERTAIN_VIEW = "uncertain-view"
    DISPUTED = "far-from-anatomy"
    IMPOSSIBLE = "impossible-shape"
    SEVERAL = "several-calipers"
    UNNAMED = "unnamed-calipers"
    OTHER_CALIPERS = "other-calipers"
    REJECTED = "rejected"
    DUPLICATE = "duplicate"
    NOT_A_SCAN = "not-a-scan"
    NOT_NEEDED = "not-needed"


LABELLED = (InputUse.CALIPERS, InputUse.CORRECTED, InputUse.TABLE)
UNLABELLED = (InputUse.STANDARD_VIEW, InputUse.OTHER_VIEW, InputUse.UNCERTAIN_VIEW)
PLAINLY_OFF = (InputUse.DISPUTED, InputUse.IMPOSSIBLE, InputUse.SEVERAL)
_NO_SCAN_REASONS = (Reason.NOT_ULTRASOUND, Reason.BLANK, Reason.NOISE, Reason.NO_2D_REGION)


@dataclass(frozen=True, slots=True)
class SiteInput:
    """One still image, pane or finding of a clip."""

    result: Result
    use: InputUse
    plane: Plane = Plane.OTHER
    shapes: Shapes = field(default_factory=dict)
    """In the stored image's pixels: the label, or the model's own on a view that has none."""
    patient: int | None = None

    @property
    def _label_and_outline(self) -> tuple[Shape, Shape] | None:
        """The outline is the model's, on the screen as it was left."""
        ours = self.result.with_candidate_measured().shapes
        return next(((label, ours[n]) for n, label in self.shapes.items() if n in ours), None)

    @property
    def gap_share(self) -> float | None:
        """How much larger the label is than the model's outline."""
        if self._label_and_outline is None:
            return None
        label, outline = self._label_and_outline
        return length_px(label) / length_px(outline) - 1

    @property
    def offset_share(self) -> float | None:
        """How far the label lies from the model's outline, once both are of one size."""
        if self._label_and_outline is None:
            return None
        label, outline = self._label_and_outline
        return gap(label, enlarged(outline, length_px(label) / length_px(outline)))


def _is_of_kind(shape: Shape, plane: Plane) -> bool:
    return isinstance(shape, Segment) == plane.structures[0].is_line


def _plane_shown_by(caliper: OperatorCaliper, seen: Plane | None) -> Plane | None:
    """The view whose whole shape this is, by its name on the screen or else by what we see."""
    plane = seen
    if caliper.named_by in (Naming.PRINTED, Naming.LABEL):
        plane = PLANE_OF.get(caliper.quantity or "")
    if plane is None or plane not in ADAPTED_MEASURES:
        return None
    is_whole_shape = caliper.quantity in (None, ADAPTED_MEASURES[plane])
    return plane if is_whole_shape and _is_of_kind(caliper.shape, plane) else None


def _abdomen_by_diameters(result: Result) -> Shape | None:
    """Many operators mark two crossing diameters, and draw no ellipse."""
    lines = [each.shape for each in result.calipers if each.quantity in _DIAMETER_NAMES]
    is_named = any(each.quantity in _DIAMETER_NAMES[1:] for each in result.calipers)
    match lines:
        case [Segment(), Segment()] if is_named or result.plane == Plane.ABDOMEN:
            to_square = affine(1, result.origin.pane.aspect if result.origin.pane else 1)
            first, second = (line.transformed(to_square) for line in lines)
        case _:
            return None
    cosine = abs(math.cos(math.radians(first.angle_deg - second.angle_deg)))
    offset_share = math.dist(first.centre, second.centre) / first.radius
    if cosine > _MOST_DIAMETER_COSINE or offset_share > _MOST_DIAMETER_OFFSET_SHARE:
        return None
    cx, cy = np.mean([first.centre, second.centre], axis=0).tolist()
    ellipse = Ellipse(cx, cy, first.radius, second.radius, first.angle_deg)
    return ellipse.transformed(inverse(to_square))


def _marked_shapes(result: Result) -> list[tuple[Plane, Shape]]:
    """The operator's whole shapes. One that has a name comes before any that has none."""
    named: list[tuple[Plane, Shape]] = []
    unnamed: list[tuple[Plane, Shape]] = []
    for caliper in result.calipers:
        if plane := _plane_shown_by(caliper, result.plane):
            (named if caliper.quantity else unnamed).append((plane, caliper.shape))
    if named or unnamed:
        return named or unnamed
    abdomen = _abdomen_by_diameters(result)
    return [(Plane.ABDOMEN, abdomen)] if abdomen else []


def _is_possible(shape: Shape, result: Result) -> bool:
    pane = result.origin.pane
    assert pane
    square = shape.transformed(affine(1, pane.aspect))
    is_too_flat = isinstance(square, Ellipse) and square.b < _LEAST_AXIS_RATIO * square.a
    return not is_too_flat and pane.box.holds(shape.outline()).mean() >= _LEAST_SHARE_IN_PANE


def _from_calipers(result: Result) -> SiteInput:
    marked = _marked_shapes(result)
    if not marked:
        is_known = result.plane in STRUCTURES or any(each.quantity for each in result.calipers)
        return SiteInput(result, InputUse.OTHER_CALIPERS if is_known else InputUse.UNNAMED)
    plane, shape = marked[0]
    (structure,) = STRUCTURES[plane]
    ours = result.with_candidate_measured().shapes.get(structure)
    if len(marked) > 1:
        use = InputUse.SEVERAL
    elif not _is_possible(shape, result):
        use = InputUse.IMPOSSIBLE
    elif ours and not coincide(shape, ours, GROSS_SHARE):
        use = InputUse.DISPUTED
    else:
        use = InputUse.CALIPERS
    return SiteInput(result, use, plane, {structure: shape})


def stated_input(result: Result, use: InputUse, plane: Plane, shapes: Shapes) -> SiteInput:
    """A view whose shapes a person drew, in review or for a table of labels."""
    if plane == Plane.OTHER:
        return SiteInput(result, InputUse.OTHER_VIEW)
    if plane not in ADAPTED_MEASURES:
        return SiteInput(result, InputUse.STANDARD_VIEW, plane, shapes)
    (structure,) = STRUCTURES[plane]
    if structure not in shapes:
        return SiteInput(result, InputUse.STANDARD_VIEW, plane)
    is_possible = _is_possible(shapes[structure], result)
    own = {structure: shapes[structure]}
    return SiteInput(result, use if is_possible else InputUse.IMPOSSIBLE, plane, own)


def is_scan(result: Result) -> bool:
    has_pixels = result.origin.pane is not None and result.origin.pixels is not None
    return result.was_examined and has_pixels and result.reason not in _NO_SCAN_REASONS


def input_of(result: Result, is_redrawn: bool = False) -> SiteInput:
    """A reviewer's own shape comes before the operator's. An accepted one is no label."""
    if not is_scan(result):
        return SiteInput(result, InputUse.NOT_A_SCAN)
    if result.review == Verdict.REJECTED:
        return SiteInput(result, InputUse.REJECTED)
    if result.review == Verdict.CORRECTED and result.plane == Plane.OTHER:
        return SiteInput(result, InputUse.OTHER_VIEW)
    if is_redrawn and result.plane and result.shapes:
        return stated_input(result, InputUse.CORRECTED, result.plane, result.shapes)
    if result.calipers:
        return _from_calipers(result)
    if result.plane and result.shapes:
        return SiteInput(result, InputUse.STANDARD_VIEW, result.plane, result.shapes)
    is_other = result.reason == Reason.OTHER_VIEW
    return SiteInput(result, InputUse.OTHER_VIEW if is_other else InputUse.UNCERTAIN_VIEW)


def _odd_ones(values: dict[int, float | None], least_odd: float) -> list[int]:
    known = {index: value for index, value in values.items() if value is not None}
    if len(known) < _LEAST_TO_JUDGE_ODDNESS:
        return []
    usual, sd = median_and_sd(list(known.values()))
    reach = max(_ODD_SDS * sd, least_odd)
    return [index for index, value in known.items() if abs(value - usual) > reach]


def with_odd_labels_disputed(inputs: Sequence[SiteInput]) -> list[SiteInput]:
    """A site's habit is no fault, so a label is judged against the site's usual gap."""
    checked = list(inputs)
    for plane in ADAPTED_MEASURES:
        own = {
            index: each
            for index, each in enumerate(inputs)
            if each.use in (InputUse.CALIPERS, InputUse.TABLE) and each.plane == plane
        }
        # A bone with one end off lies elsewhere too, and that is an error to count and to mend.
        least_offset = _LEAST_ODD_BONE_OFFSET if plane == Plane.FEMUR else _LEAST_ODD_OFFSET
        odd = _odd_ones({index: each.gap_share for index, each in own.items()}, _LEAST_ODD_SHARE)
        odd += _odd_ones({index: each.offset_share for index, each in own.items()}, least_offset)
        for index in odd:
            checked[index] = replace(inputs[index], use=InputUse.DISPUTED)
    return checked
