"""When the date that would stand is in too much doubt, so that none does.

Every date is then tried for possible flags, so a small fetus still shows.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.cohorts.dating import AGREED, pregnancy_claims
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.visit_pairs import FAR_FROM_SIZE_DAYS, MAX_LAG_DAYS
from fetometry.exams.dates import SettledDates
from fetometry.exams.dating import FROM_PEOPLE, settle
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim, DatingMethod, Objection
from fetometry.model.vocabulary import CrlFormula

_SAME_DATE_DAYS = 2
"""Ages are rounded, so two that are of one date may lie this far apart."""
_BEARING_OUT_DAYS = 7


def settle_with_doubts(
    pregnancy: Pregnancy, claims: Sequence[DatingClaim], formula: CrlFormula
) -> SettledDates:
    dates = settle(claims)
    winner = dates.winner
    if winner is None or winner.source in FROM_PEOPLE:
        return dates
    if dates.losers and _is_denied_by_unusable(winner, claims):
        return _none_standing(claims, Objection.CONTRADICTED)
    if pregnancy.doubt is None:
        return dates
    if rival := _date_if_linked(pregnancy, winner, formula):
        return _none_standing([*claims, rival], Objection.CONTRADICTED)
    if _is_denied_by_size(pregnancy, winner):
        return _none_standing(claims, Objection.UNSUPPORTED)
    return dates


def _none_standing(claims: Sequence[DatingClaim], objection: Objection) -> SettledDates:
    stated = (claim for claim in claims if claim.method != DatingMethod.SIZE)
    return settle(replace(claim, objection=claim.objection or objection) for claim in stated)


def _gap_days(claim: DatingClaim, other: DatingClaim) -> int:
    return abs((claim.start - other.start).days) if claim.start and other.start else 0


def _is_denied_by_unusable(winner: DatingClaim, claims: Sequence[DatingClaim]) -> bool:
    """By a date in a withheld row, an unread column or an ambiguous cell, which may be right."""
    unusable = [
        claim
        for claim in claims
        if claim.objection == Objection.UNREADABLE and claim.age_on(claim.visit) in PREGNANCY_DAYS
    ]
    if not unusable or winner.method == DatingMethod.CONCEPTION:
        return False
    outranking = [claim for claim in unusable if _would_outrank(claim, winner)]
    harmless_days = _BEARING_OUT_DAYS if winner.method == DatingMethod.LMP else _SAME_DATE_DAYS
    if outranking and all(_gap_days(claim, winner) > harmless_days for claim in outranking):
        return True
    support = {
        (claim.visit, claim.method)
        for claim in claims
        if claim.method != DatingMethod.SIZE
        and not claim.objection
        and _gap_days(claim, winner) <= _BEARING_OUT_DAYS
    }
    are_all_far = all(_gap_days(claim, winner) > FAR_FROM_SIZE_DAYS for claim in unusable)
    return are_all_far and len(support) <= 1


def _would_outrank(claim: DatingClaim, winner: DatingClaim) -> bool:
    if claim.method in AGREED and winner.method == DatingMethod.LMP:
        return True
    if claim.method not in AGREED or winner.method not in AGREED:
        return False
    return bool(claim.visit and winner.visit and claim.visit < winner.visit)


def _date_if_linked(
    pregnancy: Pregnancy, winner: DatingClaim, formula: CrlFormula
) -> DatingClaim | None:
    """Another one, as when an unlinked visit with the same LMP has a CRL that replaces it."""
    if not pregnancy.with_same_lmp:
        return None
    claims, _ = pregnancy_claims(pregnancy.with_same_lmp, formula)
    rival = settle(claims).winner
    return rival if rival and _gap_days(rival, winner) > _SAME_DATE_DAYS else None


def _is_denied_by_size(pregnancy: Pregnancy, winner: DatingClaim) -> bool:
    """Of a lone visit. If it has the date of visits that it cannot go with, less will do."""
    ages_days = {winner.age_on(match.scan_date) for match in pregnancy.matches}
    sizes_days = [match.size_days for match in pregnancy.matches if match.size_days]
    age_days = ages_days.pop()
    if ages_days or age_days is None or age_days not in PREGNANCY_DAYS or not sizes_days:
        return False
    lead_days = max(sizes_days) - age_days
    max_lag_days = FAR_FROM_SIZE_DAYS if pregnancy.has_others_date else MAX_LAG_DAYS
    return lead_days > FAR_FROM_SIZE_DAYS or -lead_days > max_lag_days
