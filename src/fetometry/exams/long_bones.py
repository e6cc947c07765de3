"""Two long bones of different lengths. The femur is the longest, so the other is likely not it."""

from collections.abc import Sequence

from fetometry.exams.choice import Choice, gap, majority, mean_of
from fetometry.exams.mixtures import UNUSUAL_SD, misfit_sd
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation, Source, ViewRank
from fetometry.model.quantity import MAX_REPEAT_GAP

_MAX_FEMUR_EXCESS = 0.45
"""The femur is up to this much longer than the shortest long bone, the radius."""

SHORTER_BONE = NoticeKind("shorter-bone", "a longer bone is the likelier femur")
TWO_BONES = NoticeKind(
    "two-long-bones",
    "There are two long bones: {shorter} and {longer}. The longer is the likelier femur.",
    command="Check them in review.",
    page="Accept the femur, or reject the other bone.",
)


def _is_longer(length_mm: float, than_mm: float) -> bool:
    return length_mm > than_mm and MAX_REPEAT_GAP < gap(length_mm, than_mm) <= _MAX_FEMUR_EXCESS


def _is_reviewed(bones: Sequence[Observation]) -> bool:
    return any(bone.source == Source.REVIEW for bone in bones)


def _misfit_sd(choice: Choice, femur_mm: float) -> float:
    """With the head or the abdomen, whichever it fits better, as either may be abnormal."""
    others = [name for name in ("HC", "AC") if name in choice.values]
    misfits = [misfit_sd("FL", femur_mm, name, choice.values[name].value) for name in others]
    return min(misfits, default=0)


def _challengers(
    choice: Choice, bones: Sequence[Observation], agreed: Sequence[Observation], taken_mm: float
) -> list[Observation]:
    """The longer bones, if there is reason to think that they are the femur."""
    longer = majority([bone for bone in bones if _is_longer(bone.value, taken_mm)])
    if not longer or _is_reviewed(agreed):
        return []
    misfit = _misfit_sd(choice, mean_of(longer))
    fits_better = misfit < _misfit_sd(choice, taken_mm)
    votes = sum(bone.rank != ViewRank.CANDIDATE for bone in longer)
    is_outvoted = votes == 0 or votes < len(agreed)
    return longer if fits_better or (misfit < UNUSUAL_SD and not is_outvoted) else []


def likelier_femurs(choice: Choice, bones: list[Observation]) -> list[Observation]:
    """The bones from which FL is to be chosen. Call it once the head and the abdomen are."""
    rank = min(bone.rank for bone in bones)
    if len(bones) == 1 or rank == ViewRank.CHOSEN:
        return bones
    best = [bone for bone in bones if bone.rank == rank]
    agreed = majority(best)
    shortest = min(agreed or best, key=lambda bone: bone.value)
    taken_mm = mean_of(agreed) if agreed else shortest.value
    longer = _challengers(choice, bones, agreed, taken_mm)
    others = [bone for bone in bones if bone not in longer]
    if not longer or (_is_reviewed(longer) and _is_reviewed(others)):
        level = (bone for bone in bones if bone.rank != ViewRank.STEEP_BONE)
        shorter = next((bone for bone in level if _is_longer(taken_mm, bone.value)), None)
        if agreed and shorter and not _is_reviewed(agreed):
            _ask(choice, shorter, agreed[0])
        return bones
    choice.leave_out((bone.view for bone in others), SHORTER_BONE())
    if not _is_reviewed(longer):
        choice.unconfirmed.add("FL")
        _ask(choice, shortest, longer[0])
    return longer


def _ask(choice: Choice, shorter: Observation, longer: Observation) -> None:
    choice.notices.append(
        TWO_BONES(shorter=choice.scan_text(shorter), longer=choice.scan_text(longer))
    )
