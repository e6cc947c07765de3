"""Dates and ages as people type them, and the day on which a pregnancy is due."""

import math
import re
from datetime import date, datetime, timedelta
from functools import cache

import numpy as np

from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.age import CRL_RANGES_MM, TERM_DAYS, crl_age_days

_YEARS = range(1950, 2200)
_AGE = re.compile(
    r"(?:(\d{1,2}) *(?:w(?:ee)?k?s?[ ,+]*|\+ *|$))?(?:(\d{1,3}) *(d(?:ays?)?|/7)?)?", re.IGNORECASE
)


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


def _spelled_date(text: str) -> date:
    from dateutil import parser

    advice = "Write it as YYYY-MM-DD, or name the month."
    text = text.strip()
    orders = (False,) if re.match(r"\d{4}", text) else (False, True)
    try:
        # A missing part would be taken from the default, so two defaults expose it.
        readings = [
            {
                parser.parse(text, default=default, dayfirst=order, ignoretz=True).date()
                for order in orders
            }
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        ]
    except (ValueError, OverflowError) as error:
        raise UsageError(f"{text!r} is not a date. {advice}") from error
    if readings[0] != readings[1] or not re.search(
        r"\d{4}|^\d\d?[ -]*[A-Za-z]{3,}[ -]*\d\d$", text
    ):
        raise UsageError(f"{text!r} needs a day, a month and a four-digit year. {advice}")
    if len(readings[0]) > 1:
        either = " or ".join(f"{day.day} {day:%B %Y}" for day in sorted(readings[0]))
        raise UsageError(f"{text!r} is ambiguous: it could be {either}. {advice}")
    return readings[0].pop()


def parse_age_days(text: object) -> int:
    """Read 20w3d, 20+3, 20 weeks, 20 or 143d."""
    if not isinstance(text, str):
        raise UsageError(f'An age should be text, such as "20w3d" or "143d", not {text!r}.')
    match = _AGE.fullmatch(text.strip())
    weeks, days, unit = match.groups() if match else (None, None, None)
    if (weeks and int(days or 0) < 7) or (not weeks and days and unit):
        return 7 * int(weeks or 0) + int(days or 0)
    raise UsageError(f"{text!r} is not a clear age. Write weeks and days, as 20w3d or 20+3.")


def weeks_and_days(days: float) -> str:
    return "{}w{}d".format(*divmod(round(days), 7))


_days = cache(timedelta)


@cache
def days_by_crl(crl_mm: float, formula: CrlFormula) -> int:
    if math.isnan(days := float(crl_age_days(crl_mm, formula))):
        low, high = CRL_RANGES_MM[formula]
        raise UsageError(
            f"A CRL of {crl_mm:g} mm is outside the {formula} formula's {low} to {high} mm."
        )
    return round(days)


def due_date(scan_date: date | None, age_days: float) -> date | None:
    return scan_date and scan_date + _days(TERM_DAYS - round(age_days))
