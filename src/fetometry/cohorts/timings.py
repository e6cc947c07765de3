"""What each visit shows of its pregnancy, before any are linked."""

from collections.abc import Sequence
from datetime import date

from fetometry.cohorts.dating import own_claims
from fetometry.cohorts.match import Match
from fetometry.cohorts.visit_pairs import FAR_FROM_SIZE_DAYS, VisitTiming
from fetometry.exams.dating import FROM_PEOPLE
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim, DatingMethod
from fetometry.model.errors import UsageError
from fetometry.model.observations import Source
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.dating import days_by_crl
from fetometry.sources.sheets.claims import claim_of


def timings_of(matches: Sequence[Match], formula: CrlFormula) -> list[VisitTiming]:
    """Of visits in order of date. A CRL that comes again is only a copy."""
    seen_crls_mm: set[float] = set()
    return [_timing(match, formula, seen_crls_mm) for match in matches]


def _timing(match: Match, formula: CrlFormula, seen_crls_mm: set[float]) -> VisitTiming:
    visit = match.visit
    day = match.scan_date.toordinal() if match.scan_date else None
    claims = own_claims(match, formula)
    if visit:
        claims += [claim_of(said, visit, match.scan_date) for said in visit.dates]
    fitting, starts, unfitting_starts = [], [], []
    for claim in claims:
        # A screen's banner may only repeat the size, or what was typed for the patient before.
        if claim.start is None or claim.objection or claim.source == Source.SCREEN:
            continue
        start = claim.start.toordinal()
        if day is None or day - start in PREGNANCY_DAYS:
            fitting.append(claim)
            starts.append(start)
        else:
            unfitting_starts.append(start)
    # The scans of a row that is withheld may be another patient's.
    size_days = visit.size_days if visit and match.fault else match.size_days
    size_days = size_days or _age_by_own_crl(match, starts, formula, seen_crls_mm)
    return VisitTiming(
        match,
        day,
        size_days or _age_by_scans_crl(fitting, match.scan_date),
        tuple(starts),
        tuple(unfitting_starts),
        _sole_lmp(fitting),
        visit.fetus if visit else None,
    )


def _sole_lmp(claims: Sequence[DatingClaim]) -> int | None:
    lmp = None
    for claim in claims:
        if claim.source in FROM_PEOPLE:
            return None
        if claim.method == DatingMethod.LMP:
            lmp = lmp or claim.start
    for claim in claims:
        if claim.method != DatingMethod.LMP and claim.start != lmp:
            return None
    return lmp.toordinal() if lmp else None


def _age_by_scans_crl(claims: Sequence[DatingClaim], scan_date: date | None) -> int | None:
    """By one in its report or drawn on its scans, unless its dates show that it is older."""
    ages_days = {claim: claim.age_on(scan_date) or 0 for claim in claims}
    crls = [each for each in claims if each.method == DatingMethod.CRL and each.visit == scan_date]
    if scan_date is None or not crls:
        return None
    by_crl_days = max(ages_days[crl] for crl in crls)
    is_older = max(ages_days.values()) - by_crl_days > FAR_FROM_SIZE_DAYS
    return None if is_older else by_crl_days


def _age_by_own_crl(
    match: Match, starts: Sequence[int], formula: CrlFormula, seen_crls_mm: set[float]
) -> int | None:
    visit, day = match.visit, match.scan_date
    crl_mm = visit.values().get("CRL") if visit and visit.crl_date in (None, day) else None
    if crl_mm is None or day is None or crl_mm in seen_crls_mm:
        return None
    seen_crls_mm.add(crl_mm)
    try:
        age_days = days_by_crl(crl_mm, formula)
    except UsageError:
        return None
    gaps_days = [abs(day.toordinal() - start - age_days) for start in starts]
    return age_days if min(gaps_days, default=0) <= FAR_FROM_SIZE_DAYS else None
