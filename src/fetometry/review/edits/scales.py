"""Marking a known distance, and taking such a scale away again."""

from dataclasses import replace

from fetometry.decisions.decision import Decision, MarkedScale, Review
from fetometry.measuring.marked_scales import (
    can_be_scaled,
    gap_from_screen,
    gap_notice,
    nearest_marked,
)
from fetometry.measuring.rulers import MOST_MISFIT
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment, Shapes
from fetometry.review.edits.changes import Changes, OpenScan, Question, check_pane, decision_on
from fetometry.review.edits.kinds import PlaceEdit, RemoveScale, SetScale
from fetometry.scans.scan import Pane

_POSSIBLE_MM_PER_PIXEL = (1e-3, 10)
_USUAL_DEPTH_MM = (30, 400)
"""From a close-up of the neck to a whole screen. Centimetres typed as millimetres fall below."""
_SHORTEST_LINE_PX = 20
"""On a shorter line, a slip of one pixel is over 5%."""


def _shapes_at(scan: OpenScan, edit: PlaceEdit) -> Shapes:
    """They show whether a dark band parts the screen into panes."""
    here = scan.finding_at(edit)
    return decision_on(here).shapes if here else {}


def _without_own_scales(review: Review, edit: PlaceEdit) -> tuple[Decision, ...]:
    """Format 1 kept a scale with each finding."""
    return tuple(
        replace(decision, ruler_mm_per_pixel=None)
        if (decision.frame, decision.pane) == (edit.frame, edit.pane)
        else decision
        for decision in review.decisions
    )


def _mm_per_pixel(edit: SetScale) -> float:
    length_px = edit.line.length
    if length_px < _SHORTEST_LINE_PX:
        raise UsageError("That line is too short to give a scale. Mark a longer distance.")
    finest, coarsest = _POSSIBLE_MM_PER_PIXEL
    if not finest * length_px < edit.mm < coarsest * length_px:
        raise UsageError("That distance gives no possible scale. Type it in millimetres.")
    return edit.mm / length_px


def _doubt_about(mm_per_pixel: float, pane: Pane) -> str | None:
    gap = gap_from_screen(mm_per_pixel, pane)
    if abs(gap) > MOST_MISFIT:
        return gap_notice(gap).text()
    depth_mm = pane.box.height * pane.aspect * mm_per_pixel
    least_mm, most_mm = _USUAL_DEPTH_MM
    if not least_mm <= depth_mm <= most_mm:
        return f"That makes the picture {depth_mm:.0f} mm high. Is the distance in millimetres?"
    return None


def set_scale(scan: OpenScan, edit: SetScale) -> Changes:
    """For the open pane, wherever the line lies: two panes may share one ruler."""
    shapes = _shapes_at(scan, edit)
    unmarked = scan.screen(edit.frame, shapes, Review())
    check_pane(unmarked, edit.pane)
    pane = unmarked.showing(edit.pane, shapes).panes[edit.pane]
    if not can_be_scaled(pane):
        raise UsageError("This scan has its scale already.")
    mm_per_pixel = _mm_per_pixel(edit)
    doubt = _doubt_about(mm_per_pixel, pane)
    if doubt and not edit.is_insisted_on:
        raise Question(doubt, {"Use my scale all the same": {"is_insisted_on": True}})

    line = scan.stored({"line": edit.line})["line"]
    assert isinstance(line, Segment)
    review = scan.item.review
    others = [each for each in review.scales if (each.frame, each.pane) != (edit.frame, edit.pane)]
    scales = (*others, MarkedScale(edit.frame, edit.pane, mm_per_pixel, line))
    review = replace(review, decisions=_without_own_scales(review, edit), scales=scales)
    return Changes([(scan.item, review)])


def remove_scale(scan: OpenScan, edit: RemoveScale) -> Changes:
    """Every marked scale that holds here, so that no older one comes to light."""
    review = scan.item.review
    screen = scan.screen(edit.frame, _shapes_at(scan, edit), Review())
    while marked := nearest_marked(screen, edit.pane, review):
        review = replace(review, scales=tuple(each for each in review.scales if each != marked))
    of_format_2 = dict(review.mm_per_pixel)
    of_format_2.pop(str(edit.pane), None)
    review = replace(review, decisions=_without_own_scales(review, edit), mm_per_pixel=of_format_2)
    return Changes([(scan.item, review)])
