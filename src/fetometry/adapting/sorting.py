"""Sorting each result by what it is good for, and setting aside the labels that are plainly off."""

from collections.abc import Sequence
from dataclasses import replace

from fetometry.adapting.estimates import median_and_sd
from fetometry.adapting.inputs import ADAPTED_MEASURES, GROSS_SHARE, InputUse, SiteInput
from fetometry.adapting.marked_shapes import marked_shapes
from fetometry.measuring.pairing import coincide
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Ellipse, Shape, Shapes, affine
from fetometry.model.vocabulary import Reason, Verdict
from fetometry.results import Result

_LEAST_AXIS_RATIO = 0.5
_LEAST_SHARE_IN_PANE = 0.6
_NO_SCAN_REASONS = (Reason.NOT_ULTRASOUND, Reason.BLANK, Reason.NOISE, Reason.NO_2D_REGION)

_LEAST_TO_JUDGE_ODDNESS = 10
_ODD_SDS = 5
"""A label is odd if it is this far from what is usual at its site, and also by a share below."""
_ODD_SIZE_SHARE = 0.15
_ODD_OFFSET_SHARES = {Plane.HEAD: 0.08, Plane.ABDOMEN: 0.08, Plane.FEMUR: 0.25}
"""Of its radius. A bone with one end off lies elsewhere too, and that is an error to mend."""


def _is_possible(shape: Shape, result: Result) -> bool:
    pane = result.origin.pane
    assert pane
    square = shape.transformed(affine(1, pane.aspect))
    is_too_flat = isinstance(square, Ellipse) and square.b < _LEAST_AXIS_RATIO * square.a
    share_in_pane = pane.box.holds(shape.outline()).mean()
    return not is_too_flat and share_in_pane >= _LEAST_SHARE_IN_PANE


def _from_calipers(result: Result) -> SiteInput:
    marked = marked_shapes(result)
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


def _odd_ones(values: dict[int, float | None], least_odd: float) -> set[int]:
    known = {index: value for index, value in values.items() if value is not None}
    if len(known) < _LEAST_TO_JUDGE_ODDNESS:
        return set()
    usual, sd = median_and_sd(list(known.values()))
    reach = max(_ODD_SDS * sd, least_odd)
    return {index for index, value in known.items() if abs(value - usual) > reach}


def with_odd_labels_disputed(inputs: Sequence[SiteInput]) -> list[SiteInput]:
    """A site's habit is no fault, so a label is judged against the site's usual gap."""
    checked = list(inputs)
    for plane, odd_offset_share in _ODD_OFFSET_SHARES.items():
        unreviewed = {
            index: each
            for index, each in enumerate(inputs)
            if each.use in (InputUse.CALIPERS, InputUse.TABLE) and each.plane == plane
        }
        gaps = {index: each.gap_share for index, each in unreviewed.items()}
        offsets = {index: each.offset_share for index, each in unreviewed.items()}
        for index in _odd_ones(gaps, _ODD_SIZE_SHARE) | _odd_ones(offsets, odd_offset_share):
            checked[index] = replace(inputs[index], use=InputUse.DISPUTED)
    return checked
