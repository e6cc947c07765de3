"""What the page says of a record."""

from fetometry.model import scan_notices
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import Reason, Verdict
from fetometry.results import Result

_CONFIRM = "If it is the {plane} view, press Confirm."
_NO_PLANE = "Review found none of the planes here. Automatic brings back what the model found."


def advice_on(result: Result) -> list[str]:
    """Why it was refused, if it was, and then its notes."""
    notes = [notice.text(Reader.PAGE) for notice in result.notices]
    if result.candidate:
        plane = result.candidate.plane
        cause = result.cause or scan_notices.UNCERTAIN_VIEW(plane=plane)
        return [f"{cause.text(Reader.REPORT)} {_CONFIRM.format(plane=plane)}", *notes]
    if result.drawn and result.reason in (Reason.OTHER_VIEW, Reason.REJECTED):
        return notes  # Somebody has found what there is to measure.
    if result.review == Verdict.CORRECTED and result.reason == Reason.REJECTED:
        return [_NO_PLANE, *notes]
    return [result.cause.text(Reader.PAGE), *notes] if result.cause else notes
