"""What the page says of a record. Its own words are for the command, and name its options."""

from fetometry.measuring.values import NO_SCALE
from fetometry.model.vocabulary import Reason
from fetometry.results import Result

_REFUSALS = {
    Reason.OTHER_VIEW: "This is not a view that is measured. If it is, choose its plane.",
    Reason.UNCERTAIN_VIEW: "This may be the {plane} view, but not surely. "
    "If it is, choose its plane.",
    Reason.NOT_FOUND: "Nothing to measure was found. Choose its plane, or use Draw.",
    Reason.POOR_FIT: "The outline is too unclear to trust. Use Draw.",
    Reason.NO_STEADY_VIEW: "No view holds steady. Choose a frame, and then its plane.",
    Reason.REJECTED: "Review found nothing to measure. Accept or Automatic brings it back.",
    Reason.SCALE_CONFLICT: "Its scales contradict each other, or do not fit the image. "
    "Use Set scale, and then choose its plane.",
}
_CANDIDATE = "This may be the {plane} view, but not surely. If it is, press Confirm."
_UNSCALED = "No scale is known, so lengths are in pixels. Use Set scale."


def advice_on(result: Result) -> list[str]:
    """Why it was refused, if it was, and then its notes."""
    texts = []
    if result.candidate:
        texts.append(_CANDIDATE.format(plane=result.candidate.plane))
    elif result.reason in _REFUSALS:
        texts.append(_REFUSALS[result.reason].format(plane=result.plane))
    elif result.message:
        texts.append(result.message)
    if result.mm_per_pixel:
        return [*texts, *result.notes]
    # Without a scale, the pane's notes all say how to give one to the command.
    on_scale = {NO_SCALE, *(result.origin.pane.notes if result.origin.pane else ())}
    others = [note for note in result.notes if note not in on_scale]
    if len(others) < len(result.notes):
        texts.append(_UNSCALED)
    return texts + others
