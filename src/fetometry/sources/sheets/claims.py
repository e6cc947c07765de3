"""What the rows of one pregnancy claim of its age."""

from collections.abc import Iterator, Sequence
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.claims import DatingClaim, DatingMethod, Objection
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Source
from fetometry.sources.sheets.headings import BLASTOCYST_DAYS
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.visit import StatedDate, Visit

EMBRYO_AGE_UNKNOWN = NoticeKind(
    "embryo-age-unknown",
    "The embryo's age at its transfer is not given, so it is taken as 5 days. If it was 3, the "
    "pregnancy is 2 days younger.",
    command="Add a column embryo_days.",
)
WHOLE_WEEKS = NoticeKind(
    "whole-weeks",
    "The age is given in whole weeks, so the fetus may be up to 6 days older, and its centiles "
    "lower.",
)
_BY_SCAN = (Role.EDD_BY_SCAN, Role.GA_BY_SCAN)
_METHODS = {
    Role.LMP: DatingMethod.LMP,
    Role.EDD_BY_LMP: DatingMethod.LMP,
    Role.GA_BY_LMP: DatingMethod.LMP,
    Role.EDD: DatingMethod.DUE_DATE,
    Role.EDD_BY_SCAN: DatingMethod.DUE_DATE,
    Role.IGNORE: DatingMethod.DUE_DATE,
    Role.GA: DatingMethod.STATED_AGE,
    Role.GA_BY_SCAN: DatingMethod.STATED_AGE,
    Role.CONCEPTION_DATE: DatingMethod.CONCEPTION,
    Role.TRANSFER_DATE: DatingMethod.CONCEPTION,
}
_FOLLOWING_SIZE_DAYS = 10
"""Scanners reckon an age by size otherwise than we do, but come this close."""
_ROUNDED_DAYS = range(-1, 2)
_WHOLE_WEEK_DAYS = range(-3, 7)
"""By how much a true age can exceed one that was rounded or cut to whole weeks."""


class SeenVisit(Struct, frozen=True, gc=False):
    """A row, with what its scans add to it."""

    visit: Visit
    scan_date: date | None
    size_days: int | None


def claim_of(stated: StatedDate, visit: Visit, scan_date: date | None) -> DatingClaim:
    if stated.is_open:
        claim = claim_of(replace(stated, is_open=False), visit, scan_date)
        return replace(claim, objection=Objection.UNREADABLE)
    method = _METHODS[stated.role]
    if stated.age_days is not None:
        return DatingClaim.of_age(method, stated.age_days, Source.SHEET, scan_date)
    if stated.day is None:
        return DatingClaim.unreadable(method, Source.SHEET, scan_date)
    if stated.role == Role.LMP:
        return DatingClaim.of_lmp(stated.day, Source.SHEET, scan_date)
    if stated.role == Role.CONCEPTION_DATE:
        return DatingClaim.of_conception(stated.day, Source.SHEET, scan_date)
    if stated.role == Role.TRANSFER_DATE:
        embryo_days = visit.embryo_days or BLASTOCYST_DAYS
        return DatingClaim.of_conception(stated.day, Source.SHEET, scan_date, embryo_days)
    claim = DatingClaim.of_due_date(stated.day, Source.SHEET, scan_date)
    return claim if method == claim.method else replace(claim, method=method)


def sheet_claims(rows: Sequence[SeenVisit]) -> Iterator[DatingClaim]:
    """All but those by crown-rump length."""
    claimed = [
        (row, stated, claim_of(stated, row.visit, row.scan_date))
        for row in rows
        for stated in row.visit.dates
    ]
    by_day = [claim for _, stated, claim in claimed if _is_exact(stated)]
    has_transfer = any(stated.role == Role.TRANSFER_DATE for _, stated, _ in claimed)
    has_dates = any(claim.start and not claim.objection for _, _, claim in claimed)
    for row, stated, claim in claimed:
        if stated.is_guess and has_dates:
            yield DatingClaim.unreadable(claim.method, claim.source, claim.visit)
            continue
        if stated.role == Role.CONCEPTION_DATE and has_transfer:
            # The embryo may have lain frozen for years.
            claim = replace(claim, objection=claim.objection or Objection.OUTRANKED)
        elif stated.role in _BY_SCAN and not claim.objection and _follows_size(claim, row):
            others = (other for _, said, other in claimed if said.role == stated.role)
            if not any(_is_kept_from(claim, other) for other in others):
                claim = replace(claim, objection=Objection.FROM_SIZE)
        elif stated.age_days and any(_rounds(stated, claim, exact) for exact in by_day):
            continue
        yield claim


def _is_exact(stated: StatedDate) -> bool:
    return stated.day is not None and not stated.is_open and stated.role not in _BY_SCAN


def _follows_size(claim: DatingClaim, row: SeenVisit) -> bool:
    age_days = claim.age_on(row.scan_date)
    if age_days is None or row.size_days is None:
        return False
    return abs(age_days - row.size_days) <= _FOLLOWING_SIZE_DAYS


def _is_kept_from(claim: DatingClaim, other: DatingClaim) -> bool:
    """A due date that stays the same from an earlier visit is not this visit's own."""
    if claim.visit is None or other.visit is None:
        return False
    return other.visit < claim.visit and other.start == claim.start


def _rounds(stated: StatedDate, age: DatingClaim, exact: DatingClaim) -> bool:
    """Whether an age only repeats a date, less precisely."""
    if age.start is None or exact.start is None:
        return False
    older_days = (age.start - exact.start).days
    return older_days in (_WHOLE_WEEK_DAYS if stated.is_whole_weeks else _ROUNDED_DAYS)
