"""Dates that may be of two calendars, because an anonymiser has shifted those of the headers.

The age between a true LMP and a shifted day of the scan is plausible and wrong. An anonymiser
need not mark its work, so the two are paired only where nothing speaks against it.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.cohorts.match import Match
from fetometry.exams.dates import LostClaim, SettledDates
from fetometry.exams.dating import FROM_PEOPLE, allowed_gap_days
from fetometry.model.claims import PREGNANCY_DAYS, DatingClaim, DatingMethod, Objection
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Source

MAY_BE_SHIFTED = NoticeKind(
    "header-scan-date",
    "The typed date is counted to the scan date in an anonymised header. The size bears that out.",
    command="If the anonymiser may have shifted the header's dates, give --scan-date too.",
)
_IN_HEADERS = (Source.HEADER, Source.SR)
_SAME_DATE_DAYS = 2
"""A shift as small as this changes no answer that matters."""


def _is_a_day_of_the_calendar(claim: DatingClaim, match: Match) -> bool:
    """Unlike an age or a CRL at this very scan, which holds whatever its day is called."""
    is_an_age = claim.method in (DatingMethod.STATED_AGE, DatingMethod.CRL)
    return not (is_an_age and claim.visit == match.scan_date)


def apart_from_a_shifted_day(claims: list[DatingClaim], match: Match) -> list[DatingClaim]:
    """People's dates are true ones, and cannot go with a day that is known to be shifted."""
    if not (claims and match.has_shifted_day):
        return claims
    return [
        replace(claim, objection=Objection.OTHER_CALENDAR)
        if _is_a_day_of_the_calendar(claim, match)
        else claim
        for claim in claims
    ]


def _lmps_in_headers(claims: Sequence[DatingClaim]) -> list[DatingClaim]:
    return [
        claim
        for claim in claims
        if claim.method == DatingMethod.LMP and claim.source in _IN_HEADERS
        if not claim.objection and claim.age_on(claim.visit) in PREGNANCY_DAYS
    ]


def _agrees(claim: DatingClaim, other: DatingClaim) -> bool:
    if claim.start is None or other.start is None:
        return False
    return abs((claim.start - other.start).days) <= _SAME_DATE_DAYS


def _fits_size(claim: DatingClaim, match: Match) -> bool:
    age_days = claim.age_on(match.scan_date)
    if age_days is None or match.size_days is None:
        return False
    return abs(match.size_days - age_days) <= allowed_gap_days(age_days)


def _is_anonymised(match: Match) -> bool:
    return any(header.may_have_shifted_dates for header in match.headers)


def _may_be_shifted(typed: DatingClaim, lmps: Sequence[DatingClaim], first: Match) -> bool:
    """`first` is the earliest visit, whose size says most about the age."""
    if lmps and (typed.method == DatingMethod.LMP or _is_anonymised(first)):
        return True
    # A due date often differs from the LMP. That is suspect only if the fetus has outgrown it.
    is_too_large = (first.size_days or 0) > (typed.age_on(first.scan_date) or 0)
    is_suspect = is_too_large and any(_fits_size(lmp, first) for lmp in lmps)
    return (is_suspect or _is_anonymised(first)) and not _fits_size(typed, first)


def with_calendars_apart(
    claims: list[DatingClaim], matches: Sequence[Match]
) -> tuple[list[DatingClaim], list[Notice]]:
    """For a command's dates, where only the headers give the day of the scan.

    If they may be of two calendars, neither stands, and both are tried for possible flags.
    """
    by_header = [match for match in matches if match.typed_claims and match.is_dated_by_header]
    typed = [
        claim
        for match in by_header
        for claim in match.typed_claims
        if claim in claims and _is_a_day_of_the_calendar(claim, match)
    ]
    if not typed:
        return claims, []
    lmps = _lmps_in_headers(claims)
    if any(_agrees(claim, lmp) for claim in typed for lmp in lmps):
        return claims, []
    first = by_header[0]
    if not any(_may_be_shifted(claim, lmps, first) for claim in typed):
        return claims, [MAY_BE_SHIFTED()] if _is_anonymised(first) else []

    def objection_to(claim: DatingClaim) -> Objection | None:
        if claim in typed:
            return Objection.OTHER_CALENDAR
        is_of_headers = claim.source in _IN_HEADERS and claim.method != DatingMethod.CRL
        return claim.objection or (Objection.CONTRADICTED if is_of_headers else None)

    return [replace(claim, objection=objection_to(claim)) for claim in claims], []


def in_calendar_of(match: Match, dates: SettledDates, matches: Sequence[Match]) -> SettledDates:
    """A pregnancy's dates at one visit. Another visit's date may be of another calendar."""
    winner = dates.winner
    if winner is None or winner.visit == match.scan_date or not match.headers:
        return dates
    if winner.source in FROM_PEOPLE:
        is_of_shifted_visit = any(
            each.has_shifted_day and each.scan_date == winner.visit for each in matches
        )
        is_apart = match.has_shifted_day and not is_of_shifted_visit
    else:
        has_true_day = not match.is_dated_by_header and match.scan_date != match.header_date
        is_shifted = any(header.has_shifted_dates for header in match.headers)
        is_apart = winner.source in _IN_HEADERS and has_true_day and is_shifted
    if not is_apart:
        return dates
    return SettledDates(None, (LostClaim(winner, Objection.OTHER_CALENDAR), *dates.losers))
