"""When the date that would stand is in too much doubt, so that none does.

Every date is then tried for possible flags, so a small fetus still shows.
"""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.cohorts.dating import AGREED, pregnancy_claims
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.visit_pairs import FAR_FROM_SIZE_DAYS, MAX_LAG_DAYS, MAX_REDATING_DAYS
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
    if dates.losers and (_is_denied_by_unusable(winner, claims) or _is_denied_by_crl(dates)):
        return _none_standing(claims, Objection.CONTRADICTED)
    if dates.losers and _is_denied_by_two_witnesses(winner, claims):
        return _none_standing(claims, Objection.CONTRADICTED)
    if pregnancy.doubt is None:
        return dates
    if rival := _date_if_linked(pregnancy, winner, formula):
        return _none_standing([*claims, rival], Objection.CONTRADICTED)
    if others := _other_dates(pregnancy, winner, formula):
        return _none_standing([*claims, *others], Objection.CONTRADICTED)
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
    return len(support) <= 1 and all(_is_far_from(claim, winner) for claim in unusable)


def _is_far_from(claim: DatingClaim, winner: DatingClaim) -> bool:
    """Dates of different kinds often differ. Two of one kind should not."""
    allowed_days = _BEARING_OUT_DAYS if claim.method == winner.method else FAR_FROM_SIZE_DAYS
    return _gap_days(claim, winner) > allowed_days


def _is_denied_by_crl(dates: SettledDates) -> bool:
    """Two CRLs that are weeks apart are of two pregnancies, or one of them holds a slip."""
    winner = dates.winner
    if winner is None or winner.method != DatingMethod.CRL:
        return False
    later = (lost.claim for lost in dates.losers if lost.objection == Objection.MEASURED_LATER)
    return any(_gap_days(crl, winner) > FAR_FROM_SIZE_DAYS for crl in later)


def _is_denied_by_two_witnesses(winner: DatingClaim, claims: Sequence[DatingClaim]) -> bool:
    """By a CRL and a stated date that agree, and lie further off than anyone moves a due date."""
    usable = (claim for claim in claims if not claim.objection)
    far = [claim for claim in usable if _gap_days(claim, winner) > MAX_REDATING_DAYS]
    crls = [claim for claim in far if claim.method == DatingMethod.CRL]
    stated = [claim for claim in far if claim.method in (*AGREED, DatingMethod.LMP)]
    return any(_gap_days(crl, claim) <= _BEARING_OUT_DAYS for crl in crls for claim in stated)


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


def _other_dates(
    pregnancy: Pregnancy, winner: DatingClaim, formula: CrlFormula
) -> list[DatingClaim]:
    """Those of the unlinked visits that may be this woman's, where no visit repeats her own."""
    if winner.method == DatingMethod.CRL:
        return []
    claims_of = (pregnancy_claims([visit], formula) for visit in pregnancy.possible_relatives)
    winners = filter(None, (settle(claims).winner for claims, _ in claims_of))
    return [other for other in winners if _gap_days(other, winner) > _SAME_DATE_DAYS]


def _is_denied_by_size(pregnancy: Pregnancy, winner: DatingClaim) -> bool:
    """If it has the date of visits that it cannot go with, a smaller lag will do."""
    sizes_by_age: dict[int, list[int]] = defaultdict(list)
    for match in pregnancy.matches:
        age_days = winner.age_on(match.scan_date)
        if match.size_days and age_days is not None and age_days in PREGNANCY_DAYS:
            sizes_by_age[age_days].append(match.size_days)
    leads_days = [max(sizes_days) - age_days for age_days, sizes_days in sizes_by_age.items()]
    if not leads_days:
        return False
    is_one_visit = len({match.scan_date for match in pregnancy.matches}) == 1
    max_lag_days = FAR_FROM_SIZE_DAYS if pregnancy.has_others_date else MAX_LAG_DAYS
    is_far_behind = is_one_visit and -max(leads_days) > max_lag_days
    return max(leads_days) > FAR_FROM_SIZE_DAYS or is_far_behind
