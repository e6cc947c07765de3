"""Rows whose patient or day is not the one that the headers of their scans give."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from fetometry.cohorts.match import Match
from fetometry.cohorts.study import Study
from fetometry.model.claims import PREGNANCY_DAYS
from fetometry.model.notices import Notice, NoticeKind
from fetometry.scans.header import key_of_id
from fetometry.sources.sheets.claims import claim_of
from fetometry.sources.sheets.roles import Preference, Role
from fetometry.sources.sheets.sheet import Sheet
from fetometry.sources.sheets.values import swapped

_TRUST = "If the export was anonymised and the sheet is right, give --trust-sheet."
OTHER_PATIENT = NoticeKind(
    "contradicts-headers",
    "{place} names another patient than the headers of its scans do.",
    command=_TRUST,
)
OTHER_DAY = NoticeKind(
    "contradicts-headers",
    "{place} has the scan on {day}, and the headers of its scans have it on {header_date}.",
    command=_TRUST,
)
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
DAY_REPLACED = NoticeKind(
    "scan-date-replaced", "The given scan date replaces the header's, {header_date}."
)
OWN_NUMBERING = NoticeKind(
    "own-numbering",
    "No patient's ID in the sheet is in any header, so the two are taken to number patients "
    "differently, and are not compared.",
)
_PAST_MIDNIGHT_DAYS = 1
_LEAST_IDS_OF_A_NUMBERING = 3


def _header_id(match: Match) -> str:
    return next((header.id_key for header in match.headers if header.id_key), "")


def _sheet_id(match: Match) -> str:
    return key_of_id(match.visit.patient_id) if match.visit else ""


def has_own_numbering(sheet: Sheet, matches: Sequence[Match]) -> bool:
    """As when the sheet has a study's numbers, or the export an anonymiser's."""
    in_headers = {_header_id(match) for match in matches if match.headers} - {""}
    in_sheet = {_sheet_id(match) for match in matches if match.headers} - {""}
    if not (in_headers and in_sheet) or not in_headers.isdisjoint(in_sheet):
        return False
    is_study_number = all(
        column.meaning and column.meaning.preference >= Preference.LOOSE
        for table in sheet.tables
        for column in table.with_roles(Role.PATIENT_ID)
    )
    is_one_id_for_all = len(in_headers) == 1 < len(in_sheet)
    return is_study_number or is_one_id_for_all or len(in_sheet) >= _LEAST_IDS_OF_A_NUMBERING


def rows_under_a_placeholder(matches: Sequence[Match]) -> frozenset[int]:
    """The rows whose ID is many patients', and whose scans are shown to be theirs even so.

    That is shown by another visit with the same date of the pregnancy and the same header's ID.
    """
    rows = [(m.visit, m) for m in matches if m.visit and _sheet_id(m) and _header_id(m)]
    header_ids = defaultdict(set)
    for _, match in rows:
        header_ids[_sheet_id(match)].add(_header_id(match))
    by_pregnancy: dict[tuple[str, date], dict[int, date | None]] = defaultdict(dict)
    for visit, match in rows:
        if len(header_ids[_sheet_id(match)]) < _LEAST_IDS_OF_A_NUMBERING:
            continue
        claims = (claim_of(said, visit, match.scan_date) for said in visit.dates)
        for start in filter(None, (claim.start for claim in claims)):
            by_pregnancy[_header_id(match), start][visit.number] = match.header_date
    repeated = (days for days in by_pregnancy.values() if len(set(days.values())) > 1)
    return frozenset(number for days in repeated for number in days)


def mark_contradictions(matches: Sequence[Match], study: Study) -> None:
    """What was set in review is a person's later word, and stands."""
    with_headers = [match for match in matches if match.headers and not match.fault]
    strays = _strays(with_headers) if study.has_own_numbering else _of_other_patients(with_headers)
    excused_rows = study.rows_under_a_placeholder or frozenset()
    for match in with_headers:
        if not study.trusts_sheet:
            match.fault = _other_day(match)
            if match.visit and match.number in strays and match.visit.number not in excused_rows:
                match.fault = OTHER_PATIENT(place=match.visit.place)
        if not match.fault and match.header_date not in (None, match.scan_date):
            match.notices += (DAY_REPLACED(header_date=match.header_date),)


def _of_other_patients(matches: Sequence[Match]) -> set[int]:
    return {
        match.number
        for match in matches
        if _sheet_id(match) and _header_id(match) not in ("", _sheet_id(match))
    }


def _strays(matches: Sequence[Match]) -> set[int]:
    """Under two numberings, folders are mixed up where the IDs cross on both sides."""
    pairs = [(m.number, _sheet_id(m), _header_id(m)) for m in matches]
    pairs = [(number, ours, theirs) for number, ours, theirs in pairs if ours and theirs]
    of_sheet_id, of_header_id = defaultdict(set), defaultdict(set)
    for _, sheet_id, header_id in pairs:
        of_sheet_id[sheet_id].add(header_id)
        of_header_id[header_id].add(sheet_id)
    return {
        number
        for number, sheet_id, header_id in pairs
        if len(of_sheet_id[sheet_id]) > 1 and len(of_header_id[header_id]) > 1
    }


def _other_day(match: Match) -> Notice | None:
    visit, header_date = match.visit, match.header_date
    if visit is None or visit.scan_date is None or header_date is None:
        return None
    if match.saved and match.saved.scan_date:
        return None
    shift = header_date - visit.scan_date
    is_admitted = any(header.has_shifted_dates for header in match.headers)
    if is_admitted or abs(shift.days) <= _PAST_MIDNIGHT_DAYS:
        return None
    # An anonymiser moves all of a study's dates alike, and then both sources give one age.
    shifted_lmps = {lmp + shift for lmp in visit.lmps()}
    if any(header.lmp in shifted_lmps for header in match.headers):
        return None
    return OTHER_DAY(place=visit.place, day=visit.scan_date, header_date=header_date)


def day_as_witness(match: Match) -> date | None:
    """The headers' day, unless it may be shifted. A shift of a month can look like a swap."""
    dates = match.visit.dates if match.visit else ()
    lmps = [said.day for said in dates if said.day and said.role == Role.LMP]
    in_sheet = {*lmps, *map(swapped, lmps)}
    in_headers = {header.lmp for header in match.headers if header.lmp}
    has_other_lmp = bool(in_sheet and in_headers) and in_sheet.isdisjoint(in_headers)
    if has_other_lmp or any(header.has_shifted_dates for header in match.headers):
        return None
    return match.header_date


def mark_other_calendars(matches: Sequence[Match]) -> None:
    """The sheet's dates are never counted to a scan date that may be of another calendar."""
    by_header = [match for match in matches if match.is_dated_by_header and not match.fault]
    if not by_header or any(match.saved and match.saved.has_dating for match in matches):
        return
    visits = [match.visit for match in matches if match.visit and not match.fault]
    has_days = any(visit.scan_date or any(said.day for said in visit.dates) for visit in visits)
    in_sheet = {said.day for visit in visits for said in visit.dates if said.role == Role.LMP}
    in_sheet.discard(None)
    for match in by_header:
        in_headers = {header.lmp for header in match.headers if _is_possible(header.lmp, match)}
        if has_days and match.has_shifted_day:
            match.fault = SHIFTED_HEADERS()
        elif in_sheet and in_headers and in_sheet.isdisjoint(in_headers):
            match.fault = TWO_CALENDARS()


def _is_possible(lmp: date | None, match: Match) -> bool:
    return bool(lmp and match.header_date and (match.header_date - lmp).days in PREGNANCY_DAYS)
