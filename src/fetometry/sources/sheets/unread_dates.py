"""Columns whose headings are not known, and which may yet date their pregnancies."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from fetometry.model.errors import UsageError
from fetometry.sources.sheets import values
from fetometry.sources.sheets.day_order import Witness, age_by, is_possible
from fetometry.sources.sheets.header import Column
from fetometry.sources.sheets.headings import speaks_of_age
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.visit import UNREAD_DATES, StatedDate, Visit
from fetometry.tables.cells import BLANKS, number_of

_SAMPLED_CELLS = 50
_NEAR_THE_SCAN_DAYS = 330
_NEAR_THE_SIZE_DAYS = 35
_DIGITS_OF_AN_AGE = 3
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY_AND_MONTH = re.compile(rf"\d\d?(?:st|nd|rd|th)?\W*{_MONTH}|{_MONTH}\W*\d\d?", re.IGNORECASE)
_NOTE_OF_A_DATE = re.compile(r"\b(?:edd|edc|lmp|ga|due)\b[\w ]{0,12}?\W{1,3}\d", re.IGNORECASE)
"""Such as "EDD 29/06/2026" among a column's remarks."""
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


def _guesses(text: str, visit: Visit, day_0: date) -> Iterator[StatedDate]:
    """What the cell could be, given the size. None is used, but each is tried for flags."""
    witness = Witness(visit.size_days)
    with suppress(UsageError):
        if values.looks_like_an_age(text):
            age_days = values.read_age_days(text, None)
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
