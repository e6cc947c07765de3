"""The values that were typed and the lengths that were drawn in review, as evidence."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from statistics import fmean
from typing import NamedTuple

from fetometry.decisions.decision import ExamReview, TypedValue
from fetometry.model.claims import DatingClaim
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import BpdConvention, CrlFormula
from fetometry.results import Result
from fetometry.sources.records import folder_of
from fetometry.sources.typed import crl_claim

OF_NO_FETUS = NoticeKind(
    "reviewed-for-no-fetus",
    "Review gave {values}, but not for a fetus of this exam, so that is not used.",
    page="Give its scan a fetus, or type it again.",
)
DRAWN_IN_PIXELS = NoticeKind(
    "drawn-without-scale",
    "{names} was drawn on a scan that has no scale, so that is not used.",
    page="Use Set scale.",
)


class ReviewedValues(NamedTuple):
    observations: tuple[Observation, ...]
    notices: tuple[Notice, ...]
    """On those that are not used."""


def _observation(quantity: str, value: float, source: Source) -> Observation:
    calipers = BpdConvention.OUTER_OUTER if quantity == "BPD" else None
    return Observation(quantity, value, source, calipers=calipers)


def _drawn_on(results: Iterable[Result]) -> list[Observation]:
    lengths = (length for result in results for length in result.drawn)
    return [_observation(each.quantity, each.mm, Source.REVIEW) for each in lengths if each.mm]


def _is_maternal(value: Observation | TypedValue) -> bool:
    return QUANTITIES[value.quantity].is_maternal


def _in_words(value: Observation | TypedValue) -> str:
    quantity = QUANTITIES[value.quantity]
    return f"{quantity.label} {quantity.unit.text(value.value)}"


def reviewed_values(
    saved: ExamReview | None,
    of_visit: Sequence[Result],
    of_fetus: Sequence[Result],
    fetus: str | None,
    has_several: bool,
) -> ReviewedValues:
    """Those of one fetus, and the mother's. Of several fetuses, None is none of them."""
    is_unassigned = has_several and fetus is None
    own_labels = {fetus} if has_several else {fetus, None}
    used: list[Observation] = []
    unused: list[Observation | TypedValue] = []
    typed_values = saved.values if saved else ()
    for typed in typed_values:
        is_own = _is_maternal(typed) or typed.fetus in own_labels
        is_another_fetuses = has_several and typed.fetus is not None
        if is_own and not is_unassigned:
            used.append(_observation(typed.quantity, typed.value, Source.TYPED))
        elif not is_another_fetuses and not _is_maternal(typed):
            unused.append(typed)
    fetal = [each for each in _drawn_on(of_fetus) if not _is_maternal(each)]
    if is_unassigned:
        unused += fetal
    else:
        used += [*fetal, *filter(_is_maternal, _drawn_on(of_visit))]

    notices = []
    if unused:
        notices.append(OF_NO_FETUS(values=tuple(map(_in_words, unused))))
    in_pixels = [each.quantity for result in of_fetus for each in result.drawn if not each.mm]
    if in_pixels:
        notices.append(DRAWN_IN_PIXELS(names=tuple(in_pixels)))
    return ReviewedValues(tuple(used), tuple(notices))


def _drawn_crls_mm(results: Sequence[Result]) -> list[float]:
    """The mean of each fetus's, as far as review and the folders tell the fetuses apart."""
    by_fetus: dict[str, list[float]] = {}
    for result in results:
        crls = [each for each in _drawn_on([result]) if each.quantity == "CRL"]
        for crl in crls:
            by_fetus.setdefault(result.fetus or folder_of(result), []).append(crl.value)
    return [fmean(lengths_mm) for lengths_mm in by_fetus.values()]


def crl_claims(
    saved: ExamReview | None, results: Sequence[Result], visit: date | None, formula: CrlFormula
) -> list[DatingClaim]:
    """A typed CRL ranks as the command's does, and a drawn one as any other from the scans."""
    typed = saved.values if saved else ()
    crls = [(each.value, Source.TYPED) for each in typed if each.quantity == "CRL"]
    crls += [(crl_mm, Source.ENGINE) for crl_mm in _drawn_crls_mm(results)]
    claims = []
    for crl_mm, source in crls:
        # A CRL that the formula does not cover is still listed, as a value.
        with suppress(UsageError):
            claims.append(crl_claim(crl_mm, formula, source, visit))
    return claims
