"""What the page can ask to have changed, and the reviews that follow. Nothing is saved here."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from msgspec import Struct

from fetometry.decisions.decision import Decision, Review
from fetometry.exams.fetuses import by_fetus
from fetometry.measuring.frames import measure_pane
from fetometry.measuring.placement import MIN_SHARE_IN_VIEW
from fetometry.measuring.reviewing import Reviewed, as_decision, opinion_of, pane_holding, screen_of
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import engine_for
from fetometry.model.anatomy import LINES, STRUCTURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment, Shapes, affine, rounded_shapes, transformed
from fetometry.model.vocabulary import ScaleSource, Verdict
from fetometry.review.worklist import Item, Worklist
from fetometry.sources.fetus_names import LABELS

_MAX_DECISIONS = 64
_LEAST_PX = 2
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


class Measure(Edit, frozen=True):
    """Ask the model for a plane, in the pane and on the frame that are shown."""

    frame: int
    pane: int
    plane: Plane


class Draw(Measure, frozen=True):
    shapes: Shapes
    """With square pixels, as the page shows them. They join the finding's others."""


class SetScale(Edit, frozen=True):
    frame: int
    line: Segment
    mm: float


AnyEdit = Accept | Reject | Reset | Choose | Assign | Split | Measure | Draw | SetScale


def _decision(finding: Reviewed) -> Decision:
    """One that has no verdict follows the model, so it is taken up afresh."""
    decision, automatic = finding.decision, finding.automatic
    if decision and (decision.verdict or automatic is None):
        return decision
    return replace(
        as_decision(automatic or finding.result), fetus=decision.fetus if decision else None
    )


def _with(item: Item, old: Reviewed | None, new: Decision | None) -> tuple[Item, Review]:
    kept = [each for each in item.review.decisions if old is None or each is not old.decision]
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


def _choose(item: Item, finding: Reviewed, is_chosen: bool, exam: Sequence[Item]) -> Reviews:
    if not finding.result.measurements:
        raise UsageError("This view has no measurement to count.")
    fetuses = by_fetus([result for other in exam for result in other.results]).values()
    siblings = next(results for results in fetuses if any(r is finding.result for r in results))
    rivals = {id(result) for result in siblings if result.plane == finding.result.plane}
    reviews = []
    for other in (other for other in exam if other is item or other.content != item.content):
        outdone = {
            id(each.decision) for each in other.findings if is_chosen and id(each.result) in rivals
        }
        decisions = tuple(
            replace(each, is_chosen=False) if id(each) in outdone else each
            for each in other.review.decisions
            if each is not finding.decision
        )
        if other is item:
            decisions += (replace(_passed(_decision(finding)), is_chosen=is_chosen),)
        reviews.append((other, replace(other.review, decisions=decisions)))
    return reviews


def _target(item: Item, finding: Reviewed, edit: Measure) -> Reviewed | None:
    """The finding that an edit replaces: the one in that place, or the open one if that moves."""
    place = edit.frame, edit.pane
    there = (
        each for each in (finding, *item.findings) if (each.result.frame, each.result.pane) == place
    )
    moves = (finding.result.plane, finding.result.pane) == (edit.plane, edit.pane)
    return next(there, finding if moves else None)


def _changed(target: Reviewed | None, edit: Measure, shapes: Shapes) -> Decision:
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


def _measure(worklist: Worklist, item: Item, finding: Reviewed, edit: Measure) -> Reviews:
    screen = _screen(worklist, item, edit.frame, {})
    target = _target(item, finding, edit)
    if not 0 <= edit.pane < len(screen.panes):
        raise UsageError("There is no such pane.")
    is_there = target and (target.result.frame, target.result.plane) == (edit.frame, edit.plane)
    if target and is_there and (_decision(target).shapes or edit.plane == Plane.OTHER):
        return []
    if edit.plane == Plane.OTHER:
        return (
            [_with(item, target, _changed(target, edit, {}))]
            if target and target.result.frame == edit.frame
            else []
        )
    found = measure_pane(screen, edit.pane, engine_for(worklist.settings), edit.plane)
    if found.reason:
        raise NothingFound(
            f"No {edit.plane} was measured here, and nothing has changed. {found.message}"
        )
    return [
        _with(
            item, target, replace(_changed(target, edit, found.shapes), opinion=opinion_of(found))
        )
    ]


def _check_drawn(shapes: Shapes, plane: Plane, screen: Screen, pane: int) -> None:
    box = screen.panes[pane].box
    scanned = screen.scanned[pane]
    names = STRUCTURES.get(plane, ())
    if not names or names[-1] not in shapes or not shapes.keys() <= set(names):
        raise UsageError(f"Draw the {names[-1]} first." if names else "Choose the plane first.")
    for name, shape in shapes.items():
        if isinstance(shape, Segment) != (name in LINES):
            raise UsageError(f"The {name} has the wrong kind of shape.")
        if (shape.length if isinstance(shape, Segment) else shape.b) < _LEAST_PX:
            raise UsageError(f"The {name} is too small to measure.")
        outline = shape.outline()
        least = 1 if isinstance(shape, Segment) else MIN_SHARE_IN_VIEW
        if box.holds(outline).mean() < least or scanned.holds(outline).mean() < 0.3:
            raise UsageError(f"That puts the {name} off the scan, so it was not saved.")


def _draw(worklist: Worklist, item: Item, finding: Reviewed, edit: Draw) -> Reviews:
    if any(max(map(abs, astuple(shape))) > 1e6 for shape in edit.shapes.values()):
        raise UsageError("That is far outside the image.")
    to_stored = affine(1, 1 / worklist.scan(item).panes[0].aspect)
    drawn = rounded_shapes(transformed(edit.shapes, to_stored))
    screen = _screen(worklist, item, edit.frame, drawn)
    pane = pane_holding(drawn, screen, max(edit.pane, 0))
    if pane != edit.pane and len(screen.panes) > 1:
        raise UsageError("That lies in another pane. Click that pane first, or press P.")
    target = _target(item, finding, edit)
    before = _decision(target) if target else None
    kept = (
        before.shapes if before and (before.frame, before.plane) == (edit.frame, edit.plane) else {}
    )
    shapes = kept | drawn
    _check_drawn(shapes, edit.plane, screen, pane)
    in_order = {name: shapes[name] for name in STRUCTURES[edit.plane] if name in shapes}
    return [_with(item, target, replace(_changed(target, edit, in_order), is_redrawn=True))]


def _set_scale(worklist: Worklist, item: Item, edit: SetScale) -> Reviews:
    stored = edit.line.transformed(affine(1, 1 / worklist.scan(item).panes[0].aspect))
    screen = _screen(worklist, item, edit.frame, {})
    number = pane_holding({"line": stored}, screen)
    pane = screen.panes[number]
    if (
        pane.scale
        and not pane.conflict
        and pane.scale_source not in (ScaleSource.RULER, ScaleSource.SCREEN_RULER)
    ):
        raise UsageError("This scan has its scale already.")
    if not 1e-3 < (mm_per_pixel := edit.mm / edit.line.length) < 10:
        raise UsageError("That distance gives no possible scale. Type it in millimetres.")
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
            return [
                _with(
                    item,
                    finding,
                    replace(_decision(finding), verdict=Verdict.REJECTED, is_chosen=False),
                )
            ]
        case Reset():
            return _reset(item, finding)
        case Choose():
            return _choose(item, finding, edit.is_chosen, exam)
        case Assign() if edit.fetus in (None, *LABELS):
            is_chosen = _decision(finding).is_chosen and _decision(finding).fetus == edit.fetus
            return [
                _with(
                    item,
                    finding,
                    replace(_decision(finding), fetus=edit.fetus, is_chosen=is_chosen),
                )
            ]
        case Split() if edit.part in (None, *"23456789"):
            return [(item, replace(item.review, part=edit.part))]
        case Draw():
            return _draw(worklist, item, finding, edit)
        case Measure():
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
    return [
        (each, review)
        for each, review in _reviews(worklist, exam, item, edit)
        if sorted(map(repr, review.decisions)) != sorted(map(repr, each.review.decisions))
        or replace(review, decisions=()) != replace(each.review, decisions=())
    ]
