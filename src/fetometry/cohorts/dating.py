"""A pregnancy's dating claims, from all its visits. `exams/dating.py` decides between them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from fetometry.cohorts.kinship import MAX_REDATING_DAYS, Sighting
from fetometry.cohorts.match import Match
from fetometry.exams.dating import PREGNANCY_DAYS
from fetometry.model.claims import DatingClaim, DatingMethod, Objection
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Source
from fetometry.model.vocabulary import CrlFormula
from fetometry.sources.dicom import CRL_NOT_USED, header_claims
from fetometry.sources.sheets.claims import (
    EMBRYO_AGE_UNKNOWN,
    WHOLE_WEEKS,
    SeenVisit,
    claim_of,
    sheet_claims,
)
from fetometry.sources.sheets.roles import Role
from fetometry.sources.typed import crl_claim, saved_claims

TWO_CALENDARS = NoticeKind(
    "contradicts-headers",
    "The sheet's LMP is not the headers', and only the headers give the day of the scan. If an "
    "anonymiser has shifted their dates, the two cannot be paired. Add the scan_date to the sheet.",
    command="If the headers' scan date and the sheet's LMP are both right, give --trust-sheet.",
)
SHIFTED_HEADERS = NoticeKind(
    "contradicts-headers",
    "The headers say that their dates have been changed, so their day of the scan cannot be paired "
    "with the sheet's dates. Add the scan_date to the sheet.",
    command="If the sheet's dates were changed alike, give --trust-sheet.",
)
_AGREED = (DatingMethod.DUE_DATE, DatingMethod.STATED_AGE)
_LAST_CRL_DAYS = 15 * 7
"""A fetus that is larger than this no longer has its crown-rump length measured."""
_CRL_TO_SIZE_DAYS, _CRL_TO_DATES_DAYS = 10, 21


def own_claims(match: Match, formula: CrlFormula) -> list[DatingClaim]:
    """What review and the scans say."""
    claims: list[DatingClaim] = []
    if match.saved:
        claims += saved_claims(match.saved, match.scan_date)
    if match.headers:
        claims += header_claims(match.headers, match.scan_date, formula)
    return claims


def pregnancy_claims(
    matches: Sequence[Match], formula: CrlFormula
) -> tuple[list[DatingClaim], list[Notice]]:
    """All but those by size."""
    usable = [match for match in matches if not match.fault]
    rows = [SeenVisit(m.visit, m.scan_date, m.size_days) for m in usable if m.visit]
    claims = [claim for match in usable for claim in own_claims(match, formula)]
    claims += sheet_claims(rows)
    claims = _without_a_mistyped_first(claims, usable)
    notices: list[Notice] = []
    claims += _crl_claims(rows, claims, formula, notices)
    # A row that cannot be used may hold the only date, and size must not stand in for that.
    for match in matches:
        if match.fault and _has_dates(match, formula):
            claims.append(DatingClaim.unreadable(DatingMethod.LMP, Source.SHEET, match.scan_date))
    return claims, notices


def _without_a_mistyped_first(
    claims: list[DatingClaim], matches: Sequence[Match]
) -> list[DatingClaim]:
    """The first agreed date stands, unless its own visit's size and every later one deny it."""
    agreed = [claim for claim in claims if claim.method in _AGREED and not claim.objection]
    starts = {claim.start for claim in agreed if claim.start}
    if len(starts) <= 1:
        return claims
    first = min(agreed, key=lambda claim: claim.visit or date.max)
    age_days = first.age_on(first.visit)
    if first.start is None or age_days is None or first.source == Source.REVIEW:
        return claims
    others = [claim.start for claim in agreed if claim.start and claim != first]
    is_alone = all(abs((start - first.start).days) > MAX_REDATING_DAYS for start in others)
    sizes_days = [m.size_days for m in matches if m.size_days and m.scan_date == first.visit]
    is_denied = bool(sizes_days) and all(
        abs(days - age_days) > _CRL_TO_DATES_DAYS for days in sizes_days
    )
    if not (is_alone and is_denied):
        return claims
    return [replace(c, objection=Objection.OUTVOTED) if c == first else c for c in claims]


def _has_dates(match: Match, formula: CrlFormula) -> bool:
    visit = match.visit
    is_in_sheet = visit is not None and (visit.dates or "CRL" in visit.values())
    return bool(is_in_sheet or own_claims(match, formula))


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
    for row, crl_mm in measured:
        day = row.visit.crl_date or row.scan_date
        try:
            claim = crl_claim(crl_mm, formula, Source.SHEET, day)
        except UsageError as error:
            notices.append(CRL_NOT_USED(why=str(error)))
            continue
        if day != row.scan_date:
            claims.append(claim)
        elif _is_an_older_crl(claim, row, others, is_repeated=days_with[crl_mm] > 1):
            claims.append(replace(claim, objection=Objection.NOT_OF_VISIT))
        elif day is None:
            claims.append(replace(claim, objection=Objection.NO_SCAN_DATE))
        else:
            claims.append(claim)
    for row in rows:
        if row.visit.unread and row.visit.has_unread("CRL", Role.CRL_DATE):
            claims.append(DatingClaim.unreadable(DatingMethod.CRL, Source.SHEET, row.scan_date))
    return claims


def _is_an_older_crl(
    crl: DatingClaim, row: SeenVisit, others: Sequence[DatingClaim], is_repeated: bool
) -> bool:
    age_days = crl.age_on(row.scan_date) or 0
    if row.size_days:
        return row.size_days > _LAST_CRL_DAYS and row.size_days - age_days > _CRL_TO_SIZE_DAYS
    by_dates = [claim.age_on(row.scan_date) for claim in others if not claim.objection]
    is_past_crl = any(
        days and days > _LAST_CRL_DAYS and days - age_days > _CRL_TO_DATES_DAYS for days in by_dates
    )
    return is_repeated and is_past_crl


def mark_other_calendars(matches: Sequence[Match]) -> None:
    """The sheet's dates are never counted to a scan date that may be of another calendar."""
    by_header = [match for match in matches if match.is_dated_by_header and not match.fault]
    if not by_header or any(match.saved and match.saved.has_dating for match in matches):
        return
    visits = [match.visit for match in matches if match.visit and not match.fault]
    has_days = any(visit.scan_date or any(said.day for said in visit.dates) for visit in visits)
    in_sheet = {lmp for visit in visits for lmp in visit.lmps()}
    for match in by_header:
        in_headers = {header.lmp for header in match.headers if _is_possible(header.lmp, match)}
        if has_days and any(header.has_shifted_dates for header in match.headers):
            match.fault = SHIFTED_HEADERS()
        elif in_sheet and in_headers and in_sheet.isdisjoint(in_headers):
            match.fault = TWO_CALENDARS()


def _is_possible(lmp: date | None, match: Match) -> bool:
    return bool(lmp and match.header_date and (match.header_date - lmp).days in PREGNANCY_DAYS)


def notices_on_winner(matches: Sequence[Match], winner: DatingClaim) -> Iterator[Notice]:
    """What is less than exact about the date that stands."""
    if winner.method not in (DatingMethod.CONCEPTION, DatingMethod.STATED_AGE):
        return
    for match in matches:
        for said in match.visit.dates if match.visit else ():
            assert match.visit
            if claim_of(said, match.visit, match.scan_date) != winner:
                continue
            if said.is_whole_weeks:
                yield WHOLE_WEEKS()
            if said.role == Role.TRANSFER_DATE and not match.visit.embryo_days:
                yield EMBRYO_AGE_UNKNOWN()
            return


def sightings_of(matches: Sequence[Match], formula: CrlFormula) -> list[Sighting]:
    seen_crls_mm: set[float] = set()
    return [_sighting(match, formula, seen_crls_mm) for match in matches]


def _sighting(match: Match, formula: CrlFormula, seen_crls_mm: set[float]) -> Sighting:
    visit, day = match.visit, match.scan_date
    claims = own_claims(match, formula) if match.groups else []
    if visit:
        claims += [claim_of(said, visit, day) for said in visit.dates]
    possible = [
        (claim, claim.start.toordinal())
        for claim in claims
        if claim.start and not claim.objection
        if day is None or claim.age_on(day) in PREGNANCY_DAYS
    ]
    starts = tuple(start for _, start in possible)
    is_by_lmp = bool(possible) and all(
        claim.source != Source.REVIEW and (claim.method == DatingMethod.LMP or start == starts[0])
        for claim, start in possible
    )
    has_lmp = is_by_lmp and any(claim.method == DatingMethod.LMP for claim, _ in possible)
    return Sighting(
        match,
        day.toordinal() if day else None,
        match.size_days or _age_by_own_crl(match, starts, formula, seen_crls_mm),
        starts,
        tuple({c.start.toordinal() for c in claims if c.start and not c.objection} - {*starts}),
        starts[0] if has_lmp else None,
        visit.fetus if visit else None,
    )


def _age_by_own_crl(
    match: Match, starts: Sequence[int], formula: CrlFormula, seen_crls_mm: set[float]
) -> int | None:
    visit, day = match.visit, match.scan_date
    crl_mm = visit.values().get("CRL") if visit and visit.crl_date in (None, day) else None
    if crl_mm is None or day is None or crl_mm in seen_crls_mm:
        return None
    seen_crls_mm.add(crl_mm)
    try:
        age_days = crl_claim(crl_mm, formula, Source.SHEET, day).age_on(day)
    except UsageError:
        return None
    gaps_days = [abs(day.toordinal() - start - (age_days or 0)) for start in starts]
    return age_days if min(gaps_days, default=0) <= _CRL_TO_DATES_DAYS else None
