"""A pregnancy's dating claims, from all its visits. `exams/dating.py` decides between them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from fetometry.cohorts.calendars import apart_from_a_shifted_day
from fetometry.cohorts.match import Match
from fetometry.cohorts.visit_pairs import FAR_FROM_SIZE_DAYS, MAX_REDATING_DAYS
from fetometry.exams.dating import FROM_PEOPLE, LATEST_DATING_BY_SIZE_DAYS, allowed_gap_days
from fetometry.model.claims import DatingClaim, DatingMethod, Objection
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice
from fetometry.model.observations import Source
from fetometry.model.units import MM_PER_CM
from fetometry.model.vocabulary import CrlFormula
from fetometry.sources.dicom import CRL_NOT_USED, header_claims
from fetometry.sources.review import crl_claims
from fetometry.sources.screens import screen_claims
from fetometry.sources.sheets.claims import (
    EMBRYO_AGE_UNKNOWN,
    WHOLE_WEEKS,
    SeenVisit,
    claim_of,
    sheet_claims,
)
from fetometry.sources.sheets.roles import Role
from fetometry.sources.typed import crl_claim, saved_claims

AGREED = (DatingMethod.DUE_DATE, DatingMethod.STATED_AGE)
_LAST_CRL_DAYS = 15 * 7
"""A fetus that is larger than this no longer has its crown-rump length measured."""
_CRL_TO_SIZE_DAYS = 10
_MAY_BE_INEXACT = (DatingMethod.CONCEPTION, DatingMethod.STATED_AGE, DatingMethod.LMP)
"""An LMP may be known only by an age in whole weeks."""


def own_claims(match: Match, formula: CrlFormula) -> list[DatingClaim]:
    """What review, the command's options and the scans say."""
    claims = [*saved_claims(match.saved, match.scan_date), *match.typed_claims]
    claims = apart_from_a_shifted_day(claims, match)
    if match.headers:
        claims += header_claims(match.headers, match.scan_date, formula)
    if match.groups:
        claims += screen_claims(match.results, match.scan_date, formula)
        claims += crl_claims(match.saved, match.results, match.scan_date, formula)
    return claims


def pregnancy_claims(
    matches: Sequence[Match], formula: CrlFormula
) -> tuple[list[DatingClaim], list[Notice]]:
    """All but those by size."""
    usable = [match for match in matches if not match.fault]
    rows = [SeenVisit(m.visit, m.scan_date, m.size_days) for m in usable if m.visit]
    claims = [claim for match in usable for claim in own_claims(match, formula)]
    claims = _without_retyped(claims, usable)
    claims += sheet_claims(rows)
    notices: list[Notice] = []
    claims += _crl_claims(rows, claims, formula, notices)
    claims = _without_a_mistyped_first(claims, usable)
    claims = _without_late_changes(claims, usable)
    for match in matches:
        if match.fault:
            claims += _withheld_claims(match, formula)
    return claims, notices


def _without_retyped(claims: list[DatingClaim], matches: Sequence[Match]) -> list[DatingClaim]:
    """Of dates that were typed in review at several visits, the last correction stands."""
    typed_at = {
        match.saved.dated_visit.typed_at: match.scan_date
        for match in matches
        if match.saved and match.saved.has_dating and match.saved.dated_visit
    }
    if not typed_at:
        return claims
    last_visit = typed_at[max(typed_at)]
    return [
        replace(claim, objection=claim.objection or Objection.RETYPED)
        if claim.source == Source.REVIEW and claim.visit != last_visit
        else claim
        for claim in claims
    ]


def _without_a_mistyped_first(
    claims: list[DatingClaim], matches: Sequence[Match]
) -> list[DatingClaim]:
    """The first agreed date stands, unless its own visit's size and every later one deny it."""
    running = (claim for claim in claims if claim.start and not claim.objection)
    agreed = [c for c in running if c.method in AGREED and c.source != Source.SCREEN]
    if len({claim.start for claim in agreed}) <= 1:
        return claims
    first = min(agreed, key=lambda claim: claim.visit or date.max)
    age_days = first.age_on(first.visit)
    if age_days is None or first.source in FROM_PEOPLE:
        return claims
    by_later = [claim.age_on(first.visit) for claim in agreed if claim != first]
    by_size = [match.size_days for match in matches if match.scan_date == first.visit]
    by_size += [
        claim.age_on(first.visit)
        for claim in claims
        if claim.method == DatingMethod.CRL and not claim.objection
    ]
    is_alone = all(abs(days - age_days) > MAX_REDATING_DAYS for days in filter(None, by_later))
    gaps_days = [abs(days - age_days) for days in filter(None, by_size)]
    if is_alone and min(gaps_days, default=0) > FAR_FROM_SIZE_DAYS:
        outvoted = replace(first, objection=Objection.OUTVOTED)
        return [outvoted if claim == first else claim for claim in claims]
    return claims


def _without_late_changes(claims: list[DatingClaim], matches: Sequence[Match]) -> list[DatingClaim]:
    """A due date by the LMP is agreed once an early scan bears it out. Then no later one stands.

    A later one that fits the early scan better is a re-dating by that scan, and is left alone.
    """
    running = [claim for claim in claims if claim.start and not claim.objection]
    lmps = {claim.start for claim in running if claim.method == DatingMethod.LMP}
    others = [
        claim
        for claim in running
        if claim.method in AGREED and claim.start not in lmps and claim.source not in FROM_PEOPLE
    ]
    if len(lmps) != 1 or not others:
        return claims
    (lmp,) = lmps
    early = _first_early_size(running, matches)
    if lmp is None or early is None or early.start is None or early.visit is None:
        return claims
    gap_days = abs((early.start - lmp).days)
    agreed_on = [match.scan_date for match in matches if _restates(match, lmp, running)]
    first_day = min(filter(None, agreed_on), default=date.max)
    if gap_days > allowed_gap_days((early.visit - lmp).days):
        return claims
    late = [
        claim
        for claim in others
        if claim.visit and claim.visit > max(first_day, early.visit)
        if claim.start and abs((early.start - claim.start).days) > gap_days
    ]
    return [replace(c, objection=Objection.AGREED_LATER) if c in late else c for c in claims]


def _first_early_size(
    running: Sequence[DatingClaim], matches: Sequence[Match]
) -> DatingClaim | None:
    sizes = [claim for claim in running if claim.method == DatingMethod.CRL]
    for match in matches:
        if match.scan_date and match.size_days and match.size_days < LATEST_DATING_BY_SIZE_DAYS:
            method, days = DatingMethod.SIZE, match.size_days
            sizes.append(DatingClaim.of_age(method, days, Source.ENGINE, match.scan_date))
    return min(sizes, key=lambda claim: claim.visit or date.max, default=None)


def _restates(match: Match, lmp: date, running: Sequence[DatingClaim]) -> bool:
    """Whether a visit gives the due date or the age that follows from the LMP."""
    claims = [claim for claim in running if claim.visit == match.scan_date]
    if visit := match.visit:
        if visit.has_due_date_by_lmp:
            return True
        claims += [claim_of(said, visit, match.scan_date) for said in visit.dates]
    return any(claim.method in AGREED and claim.start == lmp for claim in claims)


def _withheld_claims(match: Match, formula: CrlFormula) -> list[DatingClaim]:
    """A row that cannot be used may hold the only date, and size must not stand in for that."""
    visit = match.visit
    claims = [claim_of(said, visit, match.scan_date) for said in visit.dates] if visit else []
    if not claims and (own_claims(match, formula) or (visit and "CRL" in visit.values())):
        return [DatingClaim.unreadable(DatingMethod.LMP, Source.SHEET, match.scan_date)]
    return [replace(claim, objection=Objection.UNREADABLE) for claim in claims]


def _crl_claims(
    rows: Sequence[SeenVisit],
    others: Sequence[DatingClaim],
    formula: CrlFormula,
    notices: list[Notice],
) -> list[DatingClaim]:
    """A sheet may repeat the dating scan's CRL on every row, without saying of which day it is."""
    claims = []
    measured = [
        (row, each.value)
        for row in rows
        for each in row.visit.observations
        if each.quantity == "CRL"
    ]
    days_with = Counter(crl_mm for _, crl_mm in {(row.scan_date, mm) for row, mm in measured})
    first_days: dict[float, date | None] = {}
    for row, crl_mm in measured:
        is_copy = first_days.setdefault(crl_mm, row.scan_date) != row.scan_date
        day = row.visit.crl_date or row.scan_date
        try:
            claim = crl_claim(crl_mm, formula, Source.SHEET, day)
        except UsageError as error:
            notices.append(CRL_NOT_USED(why=str(error)))
            claims += _if_in_centimetres(crl_mm, day, rows, formula)
            continue
        if day != row.scan_date:
            claims.append(claim)
        elif is_copy or _is_an_older_crl(claim, row, others, days_with[crl_mm] > 1):
            claims.append(replace(claim, objection=Objection.NOT_OF_VISIT))
        elif day is None:
            claims.append(replace(claim, objection=Objection.NO_SCAN_DATE))
        else:
            claims.append(claim)
    for row in rows:
        if row.visit.unread and row.visit.has_unread("CRL", Role.CRL_DATE):
            claims.append(DatingClaim.unreadable(DatingMethod.CRL, Source.SHEET, row.scan_date))
    return claims


def _if_in_centimetres(
    crl_mm: float, day: date | None, rows: Sequence[SeenVisit], formula: CrlFormula
) -> list[DatingClaim]:
    """A CRL that fits the other visits at ten times its length is a date that was not read."""
    try:
        claim = crl_claim(crl_mm * MM_PER_CM, formula, Source.SHEET, day)
    except UsageError:
        return []
    for row in rows:
        age_days = claim.age_on(row.scan_date)
        if age_days and row.size_days and abs(row.size_days - age_days) <= FAR_FROM_SIZE_DAYS:
            return [replace(claim, objection=Objection.UNREADABLE)]
    return []


def _is_an_older_crl(
    crl: DatingClaim, row: SeenVisit, others: Sequence[DatingClaim], is_repeated: bool
) -> bool:
    age_days = crl.age_on(row.scan_date) or 0
    if row.size_days:
        return row.size_days > _LAST_CRL_DAYS and row.size_days - age_days > _CRL_TO_SIZE_DAYS
    by_dates = [claim.age_on(row.scan_date) for claim in others if not claim.objection]
    youngest_days = min(filter(None, by_dates), default=0)
    is_past_crl = youngest_days > max(_LAST_CRL_DAYS, age_days + FAR_FROM_SIZE_DAYS)
    return is_repeated and is_past_crl


def notices_on_winner(matches: Sequence[Match], winner: DatingClaim) -> Iterator[Notice]:
    """What is less than exact about the date that stands."""
    if winner.method not in _MAY_BE_INEXACT:
        return
    for match in matches:
        visit = match.visit
        if visit is None:
            continue
        cells = [said for said in visit.dates if claim_of(said, visit, match.scan_date) == winner]
        if not cells:
            continue
        if all(said.is_whole_weeks for said in cells):
            yield WHOLE_WEEKS()
        if cells[0].role == Role.TRANSFER_DATE and not visit.embryo_days:
            yield EMBRYO_AGE_UNKNOWN()
        return
