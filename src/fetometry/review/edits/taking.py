"""Taking the operator's calipers, or their printed value, in place of ours."""

from fetometry.decisions.decision import TypedValue
from fetometry.model.anatomy import MEASURES, PLANE_OF
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Segment
from fetometry.review.edits.changes import Changes, OpenScan
from fetometry.review.edits.kinds import DrawLength, MeasureAs, TakeOperators
from fetometry.review.edits.outlines import with_length, with_outlines
from fetometry.review.edits.typed import with_value
from fetometry.review.operators import value_to_take


def take_operators(scan: OpenScan, edit: TakeOperators) -> Changes:
    result = scan.finding.result
    theirs = value_to_take(result)
    if theirs is None:
        raise UsageError("The operator has left no value on this scan that can be taken.")
    quantity, shape = theirs.quantity, theirs.shape
    if shape is None:
        assert theirs.printed is not None
        return with_value(scan.exam, TypedValue(quantity, theirs.printed, edit.fetus))
    place = {"file": edit.file, "frame": result.frame, "pane": result.pane}
    if quantity in MEASURES:
        as_plane = MeasureAs(PLANE_OF[quantity], None, **place)
        return with_outlines(scan, as_plane, {MEASURES[quantity].structure: shape})
    assert isinstance(shape, Segment)
    # The operator has named the bone, so it is no femur.
    return with_length(scan, DrawLength(quantity, shape, False, **place), shape)
