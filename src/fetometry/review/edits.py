"""What the page can ask to have changed, and the reviews that follow. Nothing is saved here."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from msgspec import Struct

from fetometry.decisions.decision import Decision, Review
from fetometry.exams.fetuses import by_fetus
from fetometry.measuring.frames import measure_pane
from fetometry.measuring.reviewing import Reviewed, as_decision, opinion_of, pane_holding, screen_of
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import engine_for
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment, Shapes, affine, rounded_shapes, transformed
from fetometry.model.vocabulary import Verdict
from fetometry.results import Result
from fetometry.review.drawing import check_drawn, marked_mm_per_pixel
from fetometry.review.worklist import Item, Worklist
from fetometry.sources.fetus_names import LABELS
from fetometry.sources.records import as_shown

_MAX_DECISIONS = 64
_FARTHEST_PX = 1e6
_PARTS = tuple("23456789")
Reviews = list[tuple[Item, Review]]


class NothingFound(UsageError):
    """The page then offers to draw."""


class Edit(Struct, frozen=True, tag=True, tag_field="kind", kw_only=True):
    file: int
    finding: int = 0
    """Its place among the file's findings, as the page last saw them."""


class Accept(Edit, frozen=True): ...


class Reject(Edit, frozen=True): ...


class Reset(Edit, frozen=True): ...


class Choose(Edit, frozen=True):
    is_chosen: bool


class Assign(Edit, frozen=True):
    fetus: str | None


class Split(Edit, frozen=True):
    part: str | None


class MeasureAs(Edit, frozen=True, tag="Measure"):
    """Ask the model for a plane, in the pane and on the frame that are shown."""

    frame: int
    pane: int
    plane: Plane


class Draw(MeasureAs, frozen=True, tag="Draw"):
    shapes: Shapes
    """With square pixels, as the page shows them. They join the finding's others."""


class SetScale(Edit, frozen=True):
    frame: int
    line: Segment
    mm: float


AnyEdit = Accept | Reject | Reset | Choose | Assign | Split | MeasureAs | Draw | SetScale


def _decision(finding: Reviewed) -> Decision:
    """One that has no verdict follows the model, so it is taken up afresh."""
    decision, automatic = finding.decision, finding.automatic
    if decision and (decision.verdict or automatic is None):
        return decision
    return replace(
        as_decision(automatic or finding.result), fetus=decision.fetus if decision else None
    )


def _with(item: Item, old: Reviewed | None, new: Decision | None) -> tuple[Item, Review]:
    kept = [each for each in item.review.decisions if old is None or each != old.decision]
    if len(kept) >= _MAX_DECISIONS:
        raise UsageError(f"A file can have at most {_MAX_DECISIONS} findings.")
    added = [new] if new and (new.verdict or new.fetus) else []
    return item, replace(item.review, decisions=(*kept, *added))


def _passed(decision: Decision) -> Decision:
    return replace(decision, verdict=Verdict.CORRECTED if decision.is_changed else Verdict.ACCEPTED)


def _reset(item: Item, finding: Reviewed) -> Reviews:
    """Its scale and its fetus are not the model's to give, so they stay."""
    old = _decision(finding)
    new = replace(as_decision(finding.automatic), fetus=old.fetus) if finding.automatic else None
    _, review = _with(item, finding, new)
    scales = {str(old.pane): old.ruler_mm_per_pixel} if old.ruler_mm_per_pixel else {}
    return [(item, replace(review, mm_per_pixel=scales | review.mm_per_pixel))]


def _rivals(finding: Reviewed, exam: Sequence[Item]) -> list[Result]:
    """The views of the same plane and the same fetus."""
    fetuses = by_fetus([result for item in exam for result in item.results]).values()
    siblings = next(results for results in fetuses if finding.result in results)
    return [result for result in siblings if result.plane == finding.result.plane]


def _choose(item: Item, finding: Reviewed, is_chosen: bool, exam: Sequence[Item]) -> Reviews:
    if not as_shown(finding.result).measurements:
        raise UsageError("This view has no measurement to count.")
    rivals = _rivals(finding, exam) if is_chosen else []
    reviews = []
    for other in exam:
        is_own_file = other.number == item.number
        if other.content == item.content and not is_own_file:
            continue  # Copies of a file share one review.
        outdone = [each.decision for each in other.findings if each.result in rivals]
        decisions = [
            replace(decision, is_chosen=False) if decision in outdone else decision
            for decision in other.review.decisions
            if not (is_own_file and decision == finding.decision)
        ]
        if is_own_file:
            decisions.append(replace(_passed(_decision(finding)), is_chosen=is_chosen))
        reviews.append((other, replace(other.review, decisions=tuple(decisions))))
    return reviews


def _assign(item: Item, finding: Reviewed, fetus: str | None) -> Reviews:
    """A view that was chosen for one fetus is not thereby chosen for another."""
    before = _decision(finding)
    is_chosen = before.is_chosen and before.fetus == fetus
    return [_with(item, finding, replace(before, fetus=fetus, is_chosen=is_chosen))]


def _target(item: Item, finding: Reviewed, edit: MeasureAs) -> Reviewed | None:
    """The finding that an edit replaces: the one in that place, or the open one if that moves."""
    for each in (finding, *item.findings):
        if (each.result.frame, each.result.pane) == (edit.frame, edit.pane):
            return each
    moves = (finding.result.plane, finding.result.pane) == (edit.plane, edit.pane)
    return finding if moves else None


def _changed(target: Reviewed | None, edit: MeasureAs, shapes: Shapes) -> Decision:
    before = _decision(target) if target else Decision(None, 0, 0, edit.plane, is_added=True)
    is_same_view = (before.frame, before.plane) == (edit.frame, edit.plane)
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
        opinion=(before.opinion or opinion_of(target.result)) if target and is_same_view else None,
    )


def _screen(worklist: Worklist, item: Item, frame: int, shapes: Shapes) -> Screen:
    if frame < 0:
        raise UsageError("There is no such frame.")
    return screen_of(worklist.scan(item), frame, shapes, item.review, worklist.settings)


def _measure(worklist: Worklist, item: Item, finding: Reviewed, edit: MeasureAs) -> Reviews:
    screen = _screen(worklist, item, edit.frame, {})
    target = _target(item, finding, edit)
    if not 0 <= edit.pane < len(screen.panes):
        raise UsageError("There is no such pane.")
    is_there = target and (target.result.frame, target.result.plane) == (edit.frame, edit.plane)
    if target and is_there and target.result.candidate:  # Naming its plane confirms it.
        return [_with(item, target, _passed(_decision(target)))]
    if target and is_there and (_decision(target).shapes or edit.plane == Plane.OTHER):
        return []
    if edit.plane == Plane.OTHER:
        is_in_sight = target is not None and target.result.frame == edit.frame
        return [_with(item, target, _changed(target, edit, {}))] if is_in_sight else []
    found = measure_pane(screen, edit.pane, engine_for(worklist.settings), edit.plane)
    found = found.with_candidate_measured()  # The person has just said that it is this view.
    if found.reason:
        raise NothingFound(f"No {edit.plane} was measured here, and nothing has changed.")
    decision = replace(_changed(target, edit, found.shapes), opinion=opinion_of(found))
    return [_with(item, target, decision)]


def _draw(worklist: Worklist, item: Item, finding: Reviewed, edit: Draw) -> Reviews:
    if any(max(map(abs, astuple(shape))) > _FARTHEST_PX for shape in edit.shapes.values()):
        raise UsageError("That is far outside the image.")
    to_stored = affine(1, 1 / worklist.scan(item).panes[0].aspect)
    drawn = rounded_shapes(transformed(edit.shapes, to_stored))
    screen = _screen(worklist, item, edit.frame, drawn)
    pane = pane_holding(drawn, screen, max(edit.pane, 0))
    if pane != edit.pane and len(screen.panes) > 1:
        raise UsageError("That lies in another pane. Click that pane first, or press P.")
    target = _target(item, finding, edit)
    before = _decision(target) if target else None
    is_same_view = before is not None and (before.frame, before.plane) == (edit.frame, edit.plane)
    shapes = before.shapes | drawn if before and is_same_view else drawn
    check_drawn(shapes, edit.plane, screen, pane)
    in_order = {name: shapes[name] for name in STRUCTURES[edit.plane] if name in shapes}
    return [_with(item, target, replace(_changed(target, edit, in_order), is_redrawn=True))]


def _set_scale(worklist: Worklist, item: Item, edit: SetScale) -> Reviews:
    stored = edit.line.transformed(affine(1, 1 / worklist.scan(item).panes[0].aspect))
    screen = _screen(worklist, item, edit.frame, {})
    number = pane_holding({"line": stored}, screen)
    mm_per_pixel = marked_mm_per_pixel(edit.line, edit.mm, screen.panes[number])
    decisions = (
        replace(d, ruler_mm_per_pixel=None) if d.pane == number else d
        for d in item.review.decisions
    )
    scales = item.review.mm_per_pixel | {str(number): mm_per_pixel}
    return [(item, replace(item.review, decisions=tuple(decisions), mm_per_pixel=scales))]


def _reviews(worklist: Worklist, exam: Sequence[Item], item: Item, edit: AnyEdit) -> Reviews:
    finding = item.findings[edit.finding]
    match edit:
        case Accept():
            return [_with(item, finding, _passed(_decision(finding)))]
        case Reject():
            rejected = replace(_decision(finding), verdict=Verdict.REJECTED, is_chosen=False)
            return [_with(item, finding, rejected)]
        case Reset():
            return _reset(item, finding)
        case Choose():
            return _choose(item, finding, edit.is_chosen, exam)
        case Assign() if edit.fetus in (None, *LABELS):
            return _assign(item, finding, edit.fetus)
        case Split() if edit.part in (None, *_PARTS):
            return [(item, replace(item.review, part=edit.part))]
        case Draw():
            return _draw(worklist, item, finding, edit)
        case MeasureAs():
            return _measure(worklist, item, finding, edit)
        case SetScale():
            return _set_scale(worklist, item, edit)
    raise UsageError("There is no such fetus or part.")


def reviews_after(worklist: Worklist, exam: Sequence[Item], edit: AnyEdit) -> Reviews:
    """The files whose reviews an edit changes, with the new ones."""
    item = next((each for each in exam if each.number == edit.file), None)
    if item is None or not 0 <= edit.finding < len(item.findings):
        raise UsageError("This exam has no such scan.")
    worklist.scan(item)  # Nobody can decide on a file that cannot be shown.
    reviews = _reviews(worklist, exam, item, edit)
    return [(each, review) for each, review in reviews if not _is_same(review, each.review)]


def _is_same(first: Review, second: Review) -> bool:
    """The order of a file's decisions means nothing."""
    are_same_decisions = len(first.decisions) == len(second.decisions) and all(
        decision in second.decisions for decision in first.decisions
    )
    return are_same_decisions and replace(first, decisions=()) == replace(second, decisions=())
