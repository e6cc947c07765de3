"""Dating each pregnancy once. `exam`, `cohort`, the review page and the node all date here."""

from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.cohorts.calendars import in_calendar_of, with_calendars_apart
from fetometry.cohorts.dating import notices_on_winner, pregnancy_claims
from fetometry.cohorts.doubts import settle_with_doubts
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.exams.assessing import size_claims
from fetometry.exams.dates import SettledDates
from fetometry.exams.dating import needs_sizes, settle
from fetometry.exams.evidence import Evidence
from fetometry.model.claims import DatingClaim, Objection
from fetometry.model.vocabulary import CrlFormula

CHUNK = 20_000
"""Exams assessed at once. More would only take memory."""


def date_pregnancies(
    pregnancies: Sequence[Pregnancy], cases: Sequence[Sequence[Evidence]], formula: CrlFormula
) -> None:
    """Sets each one's dates and notices. `cases` has each one's evidence, for its sizes."""
    claims_of: list[list[DatingClaim]] = []
    to_size: list[tuple[list[DatingClaim], Evidence]] = []
    for pregnancy, own in zip(pregnancies, cases, strict=True):
        claims, notices = pregnancy_claims([*pregnancy.matches, *pregnancy.absent_visits], formula)
        claims, on_calendars = with_calendars_apart(claims, pregnancy.matches)
        # An age at a scan whose day is unknown holds for that scan alone.
        claims = [claim for claim in claims if claim.age_days is None or claim.objection]
        pregnancy.notices = (*filter(None, [pregnancy.doubt]), *notices, *on_calendars)
        claims_of.append(claims)
        may_use_size = not pregnancy.doubt or any(not claim.objection for claim in claims)
        if may_use_size and needs_sizes(claims):
            to_size += [(claims, evidence) for evidence in own if evidence.scan_date]
    for first in range(0, len(to_size), CHUNK):
        chunk = to_size[first : first + CHUNK]
        by_size = size_claims([evidence for _, evidence in chunk])
        for (claims, _), claim in zip(chunk, by_size, strict=True):
            if claim:
                claims.append(claim)
    for pregnancy, claims in zip(pregnancies, claims_of, strict=True):
        pregnancy.dates = settle_with_doubts(pregnancy, claims, formula)
        if winner := pregnancy.dates.winner:
            pregnancy.notices += tuple(notices_on_winner(pregnancy.matches, winner))


def dates_at(match: Match, pregnancy: Pregnancy, formula: CrlFormula) -> SettledDates:
    """A pregnancy's dates, as they bear on one of its visits."""
    if match.fault:
        return SettledDates()
    if match.scan_date is None:
        return _dates_without_a_day(match, formula) or pregnancy.dates
    dates = in_calendar_of(match, pregnancy.dates, pregnancy.matches)
    return _without_other_rows_copies(dates, match) if dates.losers else dates


def _dates_without_a_day(match: Match, formula: CrlFormula) -> SettledDates | None:
    claims, _ = pregnancy_claims([match], formula)
    ages = [claim for claim in claims if claim.age_days is not None and not claim.objection]
    return settle(ages) if ages else None


def _without_other_rows_copies(dates: SettledDates, match: Match) -> SettledDates:
    """That a row only repeats an older CRL is of no concern to the other visits."""
    losers = (
        lost
        for lost in dates.losers
        if lost.objection != Objection.NOT_OF_VISIT or lost.claim.visit == match.scan_date
    )
    return replace(dates, losers=tuple(losers))
