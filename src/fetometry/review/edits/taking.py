"""Taking the operator's calipers, or their printed value, in place of ours."""

from fetometry.decisions.decision import TypedValue
from fetometry.model.anatomy import MEASURES, PLANE_OF
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment
from fetometry.model.quantities import QUANTITIES
from fetometry.review.edits.changes import Changes, OpenScan, Question
from fetometry.review.edits.kinds import DrawLength, MeasureAs, TakeOperators
from fetometry.review.edits.outlines import with_length, with_outlines
from fetometry.review.edits.typed import with_value
from fetometry.review.operators import OperatorsValue, can_be_ours, value_to_take


def _quantity_of(theirs: OperatorsValue, answer: str | None) -> str:
    """The screen's name for it or, for a bare distance, the reviewer's."""
    if theirs.quantity:
        return theirs.quantity
    assert theirs.shape
    possible = [name for name in QUANTITIES if can_be_ours(name, theirs.shape)]
    if answer is None or answer not in possible:
        answers = {QUANTITIES[name].title: {"quantity": name} for name in possible}
        raise Question("The screen does not say what the operator measured. What is it?", answers)
    return answer


def take_operators(scan: OpenScan, edit: TakeOperators) -> Changes:
    result = scan.finding.result
    theirs = value_to_take(result)
    if theirs is None:
        raise UsageError("The operator has left no value on this scan that can be taken.")
    quantity, shape = _quantity_of(theirs, edit.quantity), theirs.shape
    calipers_give_mm = shape is not None and result.mm_per_pixel is not None
    if theirs.printed_mm and not calipers_give_mm:
        return with_value(scan.exam, TypedValue(quantity, theirs.printed_mm, edit.fetus))
    assert shape
    place = {"file": edit.file, "frame": result.frame, "pane": result.pane}
    if quantity in MEASURES:
        as_plane = MeasureAs(plane=PLANE_OF[quantity], replaces_open=None, **place)
        return with_outlines(scan, as_plane, {MEASURES[quantity].structure: shape})
    assert isinstance(shape, Segment)
    as_length = DrawLength(quantity=quantity, line=shape, keeps_femur=False, **place)
    return with_length(scan, as_length, shape)
