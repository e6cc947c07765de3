"""Measuring a plane where the page stands, by the model or by hand, and drawing further lengths."""

from dataclasses import replace

from fetometry.decisions.decision import Decision
from fetometry.measuring.frames import measure_pane
from fetometry.measuring.reviewing import Reviewed, opinion_of
from fetometry.measuring.sources import engine_for
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment, Shapes
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Section
from fetometry.model.vocabulary import Verdict
from fetometry.review.drawables import DRAWN_LENGTHS, title_of
from fetometry.review.edits.changes import (
    Changes,
    NothingFound,
    OpenScan,
    Question,
    check_pane,
    decision_on,
    passed,
    without_plane,
)
from fetometry.review.edits.checks import check_length, check_outlines, pane_of_drawn
from fetometry.review.edits.kinds import Draw, DrawLength, MeasureAs


def _moved_finding(scan: OpenScan, edit: MeasureAs) -> Reviewed | None:
    """The open finding, if it is to move to the frame shown. That may show the other twin."""
    result, decision = scan.finding.result, decision_on(scan.finding)
    is_same_view = (result.plane, result.pane) == (edit.plane, edit.pane)
    if not is_same_view or decision.lengths:
        return None
    if not decision.shapes and not decision.fetus:
        return scan.finding
    if edit.replaces_open is None:
        whose = f" for fetus {result.fetus}" if result.fetus else ""
        state = f"{result.review} " if result.review else ""
        raise Question(
            f"This clip has its {state}{edit.plane}{whose} on frame {result.frame}. "
            f"What does frame {edit.frame} show?",
            {
                "Another view or another fetus: keep both": {"replaces_open": False},
                f"A better view of it: replace frame {result.frame}": {"replaces_open": True},
            },
        )
    return scan.finding if edit.replaces_open else None


def _target(scan: OpenScan, edit: MeasureAs) -> Reviewed | None:
    """The finding that an edit replaces, if it does not add one."""
    return scan.finding_at(edit) or _moved_finding(scan, edit)


def _corrected(target: Reviewed | None, edit: MeasureAs, shapes: Shapes) -> Decision:
    if target is None:
        before, opinion = Decision(None, edit.frame, edit.pane, edit.plane, is_added=True), None
    else:
        before = decision_on(target)
        is_same_view = (before.frame, before.plane) == (edit.frame, edit.plane)
        opinion = (before.opinion or opinion_of(target.result)) if is_same_view else None
    return replace(
        before,
        verdict=Verdict.CORRECTED,
        frame=edit.frame,
        pane=edit.pane,
        plane=edit.plane,
        shapes=shapes,
        is_changed=True,
        is_redrawn=False,
        is_chosen=before.is_chosen and before.plane == edit.plane,
        opinion=opinion,
    )


def measure(scan: OpenScan, edit: MeasureAs) -> Changes:
    screen = scan.screen(edit.frame, {})
    check_pane(screen, edit.pane)
    here = scan.finding_at(edit)
    if here and here.result.plane == edit.plane:
        if here.result.candidate:  # Naming its plane confirms it.
            return scan.replacing(here, passed(decision_on(here)))
        if decision_on(here).shapes or edit.plane == Plane.OTHER:
            return Changes()
    if edit.plane == Plane.OTHER:
        return scan.replacing(here, without_plane(decision_on(here))) if here else Changes()
    found = measure_pane(screen, edit.pane, engine_for(scan.exam.worklist.settings), edit.plane)
    found = found.with_candidate_measured()  # The person has just said that it is this view.
    if found.reason:
        raise NothingFound(f"No {edit.plane} was measured here, and nothing has changed.")
    target = _target(scan, edit)
    decision = replace(_corrected(target, edit, found.shapes), opinion=opinion_of(found))
    return scan.replacing(target, decision)


def with_outlines(scan: OpenScan, edit: MeasureAs, drawn: Shapes) -> Changes:
    """`drawn` is in the stored image's pixels."""
    screen = scan.screen(edit.frame, drawn)
    pane = pane_of_drawn(drawn, screen, edit.pane)
    here = scan.finding_at(edit)
    before = decision_on(here) if here else None
    shapes = before.shapes | drawn if before and before.plane == edit.plane else drawn
    check_outlines(shapes, edit.plane, screen, pane)
    in_order = {name: shapes[name] for name in STRUCTURES[edit.plane] if name in shapes}
    target = _target(scan, edit)
    return scan.replacing(target, replace(_corrected(target, edit, in_order), is_redrawn=True))


def draw(scan: OpenScan, edit: Draw) -> Changes:
    return with_outlines(scan, edit, scan.stored(edit.shapes))


def _gives_up_its_plane(decision: Decision, edit: DrawLength) -> bool:
    """The model cannot tell a humerus from a femur, so one bone could count as both."""
    if decision.verdict == Verdict.REJECTED:
        return True
    is_long_bone = QUANTITIES[edit.quantity].section == Section.LONG_BONES
    is_new = edit.quantity not in decision.lengths
    if not (is_long_bone and is_new and decision.plane == Plane.FEMUR and decision.shapes):
        return False
    if edit.keeps_femur is None:
        raise Question(
            f"This scan also gives a femur length. Is that bone the one whose "
            f"{title_of(edit.quantity)} you have drawn?",
            {
                "Yes: it is no femur": {"keeps_femur": False},
                "No: the scan shows both bones": {"keeps_femur": True},
            },
        )
    return not edit.keeps_femur


def with_length(scan: OpenScan, edit: DrawLength, line: Segment) -> Changes:
    """`line` is in the stored image's pixels."""
    screen = scan.screen(edit.frame, {edit.quantity: line})
    pane = pane_of_drawn({edit.quantity: line}, screen, edit.pane)
    check_length(edit.quantity, line, screen, pane)
    here = scan.finding_at(edit)
    if here is None:
        decision = Decision(None, edit.frame, edit.pane, Plane.OTHER, is_added=True)
    else:
        decision = decision_on(here)
    if _gives_up_its_plane(decision, edit):
        decision = without_plane(decision)
    return scan.replacing(here, replace(decision, lengths=decision.lengths | {edit.quantity: line}))


def draw_length(scan: OpenScan, edit: DrawLength) -> Changes:
    if edit.quantity not in DRAWN_LENGTHS:
        raise UsageError("That is no length that can be drawn.")
    if edit.line:
        line = scan.stored({edit.quantity: edit.line})[edit.quantity]
        assert isinstance(line, Segment)
        return with_length(scan, edit, line)
    here = scan.finding_at(edit)
    if here is None:
        return Changes()
    decision = decision_on(here)
    lengths = {name: line for name, line in decision.lengths.items() if name != edit.quantity}
    return scan.replacing(here, replace(decision, lengths=lengths))
