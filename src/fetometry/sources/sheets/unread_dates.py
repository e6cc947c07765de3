"""What is not read, and may yet date a pregnancy: an unknown column, or the row above."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from itertools import pairwise

from msgspec.structs import replace

from fetometry.model.errors import UsageError
from fetometry.model.notices import NoticeKind
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.sources.sheets import values
from fetometry.sources.sheets.day_order import Witness, age_by, is_possible
from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.headings import AgeUnit, speaks_of_age
from fetometry.sources.sheets.roles import Preference, Role
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.visit import UNREAD_DATES, StatedDate, Visit
from fetometry.tables.cells import BLANKS, number_of

LEFT_BLANK = NoticeKind(
    "bad-cell",
    "{place} has no ID and no date of its pregnancy. If it goes on from the row above, as merged "
    "cells do once they are saved as text, fill it in.",
)
_SAMPLED_CELLS = 50
_NEAR_THE_SCAN_DAYS = 330
_NEAR_THE_SIZE_DAYS = 35
_DIGITS_OF_AN_AGE = 3
_BARE_AGE = re.compile(r"\d{2,3}|\d\d[.,]\d+")
_WEEKS_THAT_TELL = 2
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_AND_MONTH = re.compile(rf"\d\d?(?:st|nd|rd|th)?\W*{_MONTH}|{_MONTH}\W*\d\d?", re.IGNORECASE)
_NOTE_OF_A_DATE = re.compile(r"\b(?:edd|edc|lmp|ga|due)\b[\w ]{0,12}?\W{1,3}\d", re.IGNORECASE)
"""Such as "EDD 29/06/2026" among a column's remarks."""
_DATE_OR_AGE = re.compile(r"\d\d?([-/.])\d\d?\1\d{2,4}|\d{4}-\d\d-\d\d|\b\d\d ?[+w] ?[0-6]\b")
_read_date = lru_cache(maxsize=4096)(values.read_date)


def note_unread_dates(table: Table, column: Column, visits: Sequence[Visit]) -> bool:
    """If a column that is not read may date its pregnancies, size must not do so in its place."""
    filled = [
        (visit, text)
        for visit, text in zip(visits, table.texts[column.index], strict=True)
        if text and text.lower() not in BLANKS and not values.says_unknown(text)
    ]
    sample = filled[:: len(filled) // _SAMPLED_CELLS + 1]
    dating = sum(_may_date(text, visit, table.day_0) for visit, text in sample)
    has_digits = any(character.isdigit() for _, text in sample for character in text)
    is_named_so = has_digits and speaks_of_age(column.heading)
    if not (is_named_so or 2 * dating >= len(sample) > 0 or _counts_days(filled)):
        filled = [(visit, text) for visit, text in filled if _is_lone_date(text, visit, table)]
    notice = UNREAD_DATES(heading=column.heading)
    for visit, text in filled:
        visit.add_unread(Role.EDD, notice)
        has_dates = any(not said.is_open and (said.day or said.age_days) for said in visit.dates)
        guesses = () if has_dates else tuple(_guesses(text, visit, table.day_0))
        visit.dates += guesses or (StatedDate(Role.IGNORE),)
    return bool(filled)


def is_age_of_fetus(table: Table, column: Column, visits: Sequence[Visit]) -> bool:
    """Whether a column that is called just "Age" holds weeks and days, or counts the weeks."""
    meaning = column.meaning
    if meaning is None or (meaning.role, meaning.preference) != (Role.IGNORE, Preference.LOOSE):
        return False
    texts = table.texts[column.index]
    if any(map(values.looks_like_an_age, set(texts))):
        return True
    filled = [(visit, text) for visit, text in zip(visits, texts, strict=True) if text]
    return _counts_days(filled) or _counts_weeks(filled)


def note_rows_left_blank(table: Table, visits: Sequence[Visit]) -> None:
    """Such a row may be of the patient above, so her dates are tried for possible flags."""
    columns = table.with_roles(Role.PATIENT_ID, Role.PREGNANCY, Role.FOLDER, Role.STUDY_UID)
    names_by_row = zip(*(table.texts[column.index] for column in columns), strict=True)
    named = None
    for visit, names in zip(visits, names_by_row, strict=False):
        if any(names):
            named = visit
        elif named and named.dates and visit.size_days and not visit.dates:
            _try_dates_of(named, visit)


def _try_dates_of(named: Visit, blank: Visit) -> None:
    notice = LEFT_BLANK(place=blank.place)
    blank.add_unread(Role.EDD, notice)
    is_of_that_day = not (blank.scan_date or blank.has_unread(Role.SCAN_DATE))
    if is_of_that_day and named.scan_date:
        blank.unread += ((Role.SCAN_DATE, notice),)
        blank.open_scan_dates = (named.scan_date,)
    blank.dates = tuple(
        replace(said, age_days=said.age_days if is_of_that_day else None, is_open=True)
        for said in named.dates
    )


def _is_lone_date(text: str, visit: Visit, table: Table) -> bool:
    """In a column that mostly holds other things."""
    is_plain = values.looks_like_a_date(text) or values.looks_like_an_age(text)
    return (is_plain and _may_date(text, visit, table.day_0)) or bool(_NOTE_OF_A_DATE.search(text))


def _counts_days(filled: Sequence[tuple[Visit, str]]) -> bool:
    """Whether its numbers are about the age in days, and go up by one with each day."""
    days_by_start = defaultdict(set)
    for visit, text in filled:
        is_number = text.isdecimal() and len(text) <= _DIGITS_OF_AN_AGE
        if is_number and visit.scan_date and is_possible(int(text), Witness(visit.size_days)):
            start = visit.scan_date - timedelta(int(text))
            days_by_start[visit.pregnancy, visit.patient_id, start].add(visit.scan_date)
    counted = sum(len(days) for days in days_by_start.values() if len(days) > 1)
    return 2 * counted >= len(filled) > 0


def _counts_weeks(filled: Sequence[tuple[Visit, str]]) -> bool:
    """Whether its numbers go up by about one with each week, as no mother's age does."""
    by_patient = defaultdict(list)
    for visit, text in filled:
        with suppress(UsageError):
            if visit.scan_date and (visit.pregnancy or visit.patient_id):
                dated = visit.scan_date, number_of(text)
                by_patient[visit.pregnancy, visit.patient_id].append(dated)
    are_in_step = [
        abs(number - earlier_number - weeks) <= 1
        for own in by_patient.values()
        for (earlier_day, earlier_number), (day, number) in pairwise(sorted(own))
        if (weeks := (day - earlier_day).days / DAYS_PER_WEEK) > _WEEKS_THAT_TELL
    ]
    return 2 * sum(are_in_step) > len(are_in_step)


def _guesses(text: str, visit: Visit, day_0: date) -> Iterator[StatedDate]:
    """What the cell could be, given the size. None is used, but each is tried for flags."""
    witness = Witness(visit.size_days)
    if in_a_remark := _DATE_OR_AGE.search(text):
        text = in_a_remark[0]
    with suppress(UsageError):
        if values.looks_like_an_age(text) or _BARE_AGE.fullmatch(text):
            age_days = values.read_age_days(text, AgeUnit.DECIMAL_WEEKS)
            if is_possible(age_days, witness):
                yield StatedDate(Role.GA, age_days=age_days, is_open=True, is_guess=True)
        elif visit.scan_date:
            readings = _read_date(text, day_0)
            other = readings.swapped if readings.is_typed else None
            for day in filter(None, (readings.first, other)):
                role = Role.LMP if day < visit.scan_date else Role.EDD
                if is_possible(age_by(role, day, visit.scan_date), witness):
                    yield StatedDate(role, day, is_open=True, is_guess=True)


def _may_date(text: str, visit: Visit, day_0: date) -> bool:
    is_formula = text.startswith("=")
    if values.looks_like_an_age(text) or values.is_error(text) or is_formula:
        return True
    with suppress(UsageError):
        readings = values.read_date(text, day_0)
        days = filter(None, (readings.first, readings.swapped))
        scan_date = visit.scan_date
        if scan_date is None:
            return not text.isdecimal()
        return any(0 < abs((day - scan_date).days) < _NEAR_THE_SCAN_DAYS for day in days)
    with suppress(UsageError):
        if visit.size_days:
            return abs(7 * number_of(text) - visit.size_days) < _NEAR_THE_SIZE_DAYS
    return values.looks_like_a_date(text) or bool(_DAY_AND_MONTH.fullmatch(text))
