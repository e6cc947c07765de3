"""Dates and ages as people type them, and the day on which a pregnancy is due."""

import math
import re
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np

from fetometry.model.claims import TERM_DAYS
from fetometry.model.errors import UsageError
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.age import CRL_RANGES_MM, crl_age_days

_YEARS = range(1950, 2200)
_AGE = re.compile(
    r"""
    (?: (?P<weeks>\d{1,2}) [ ]* (?: w(?:ee)?k?s? [ ,+]* | \+[ ]* | $ ) )?
    (?: (?P<days>\d{1,3}) [ ]* (?P<day_unit> d(?:ays?)? | /7 )? )?
    """,
    re.IGNORECASE | re.VERBOSE,
)
_FOUR_DIGITS = re.compile(r"\d{4}")
_NAMED_MONTH_AND_SHORT_YEAR = re.compile(r"\d\d?[ -]*[A-Za-z]{3,}[ -]*\d\d")
_DATE_ADVICE = "Write it as YYYY-MM-DD, or name the month."
_DEFAULT_DAY, _ANOTHER_DEFAULT_DAY = datetime(2000, 1, 1), datetime(2004, 3, 3)


def parse_date(value: object) -> date:
    """Read a date, or any plain spelling of one unless it could mean two different days."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[D]").item()
    if isinstance(value, date):
        day = date(value.year, value.month, value.day)
    elif isinstance(value, str):
        day = _spelled_date(value)
    else:
        raise UsageError(f"A date should be a date or text, not {type(value).__name__}.")
    if day.year not in _YEARS:
        raise UsageError(
            f"{day} cannot be a date of this pregnancy. Leave it out if it is unknown."
        )
    return day


def _readings(text: str, default: datetime) -> set[date]:
    """With the month first and with the day first, unless the text starts with its year."""
    from dateutil import parser

    day_first_choices = (False,) if _FOUR_DIGITS.match(text) else (False, True)
    try:
        return {
            parser.parse(text, default=default, dayfirst=is_day_first, ignoretz=True).date()
            for is_day_first in day_first_choices
        }
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{text!r} is not a date. {_DATE_ADVICE}") from error


def _spelled_date(text: str) -> date:
    text = text.strip()
    readings = _readings(text, _DEFAULT_DAY)
    # A missing part would be taken from the default, so another default exposes it.
    is_complete = readings == _readings(text, _ANOTHER_DEFAULT_DAY)
    has_clear_year = _FOUR_DIGITS.search(text) or _NAMED_MONTH_AND_SHORT_YEAR.fullmatch(text)
    if not is_complete or not has_clear_year:
        raise UsageError(f"{text!r} needs a day, a month and a four-digit year. {_DATE_ADVICE}")
    if len(readings) > 1:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(readings))
        raise UsageError(f"{text!r} is ambiguous: it could be {either}. {_DATE_ADVICE}")
    return readings.pop()


def parse_age_days(text: object) -> int:
    """Read 20w3d, 20+3, 20 weeks, 20 or 143d."""
    if not isinstance(text, str):
        raise UsageError(f'An age should be text, such as "20w3d" or "143d", not {text!r}.')
    if age := _AGE.fullmatch(text.strip()):
        days = int(age["days"] or 0)
        if age["weeks"] and days < DAYS_PER_WEEK:
            return DAYS_PER_WEEK * int(age["weeks"]) + days
        if not age["weeks"] and age["day_unit"]:
            return days
    raise UsageError(f"{text!r} is not a clear age. Write weeks and days, as 20w3d or 20+3.")


def weeks_and_days(days: float) -> str:
    weeks, odd_days = divmod(round(days), DAYS_PER_WEEK)
    return f"{weeks}w{odd_days}d"


_days = cache(timedelta)
"""A cohort asks for the same few hundred over and over."""


@cache
def days_by_crl(crl_mm: float, formula: CrlFormula) -> int:
    days = float(crl_age_days(crl_mm, formula))
    if math.isnan(days):
        low, high = CRL_RANGES_MM[formula]
        raise UsageError(
            f"A CRL of {crl_mm:g} mm is outside the {formula} formula's {low} to {high} mm."
        )
    return round(days)


def due_date(scan_date: date | None, age_days: float) -> date | None:
    if scan_date is None:
        return None
    return scan_date + _days(TERM_DAYS - round(age_days))
