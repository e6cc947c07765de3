"""One cell's text to what it says. Each reader raises `UsageError` with what is wrong."""

import re
from collections.abc import Iterable
from datetime import date, timedelta
from statistics import median

from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.model.quantity import Quantity
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.model.vocabulary import BpdConvention, Sex
from fetometry.obstetrics.charts import sex_of
from fetometry.obstetrics.dating import parse_date
from fetometry.sources.sheets.headings import BLASTOCYST_DAYS, AgeUnit, calipers_of
from fetometry.sources.typed import read_word
from fetometry.tables.cells import number_of

_SAYS_UNKNOWN = re.compile(
    r"\?+|unk(nown)?|n[./]?[kd]\.?|not (known|done|seen|sure|recorded|measured|available)"
    r"|unsure|uncertain|missing|tbc|tbd",
    re.IGNORECASE,
)
_NUMERIC_DATE = re.compile(
    r"(\d\d?) ?[-/. ] ?(\d\d?) ?[-/. ] ?(\d{4}|\d\d)\.?(?:[ T,]+\d\d?:\d\d.*)?"
)
_ISO_DATE = re.compile(r"(19[5-9]\d|2[01]\d\d)-\d\d-\d\d")
_MONTH_IN_WORDS = re.compile(r"[^\W\d_]{3}")
_EXCEL_DAYS = re.compile(r"([2-7]\d{4})([.,]\d+)?")
_MONTHS, _CENTURY, _FIRST_YEAR_OF_LAST_CENTURY = 12, 100, 70
_WEEKS_AND_DAYS = re.compile(
    r"(\d\d?) *(?:w(?:ee)?k?s?\.?[ ,+]*|/40[ +]*|\+ *| +(?=\d/7))"
    r"(?:([0-6]) *(?:d(?:ays?)?|/7(?: *w(?:ee)?ks?)?|/40|w(?:ee)?ks?)?)?",
    re.IGNORECASE,
)
_ONLY_DAYS = re.compile(r"(\d{2,3}) *d(?:ays?)?", re.IGNORECASE)
_POINTED_AGE = re.compile(r"(\d\d?)[.,](\d+)(?: *w(?:ee)?k?s?)?", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"[0-9]{1,3}([.,][0-9]+)?")
_ENOUGH_TO_SHOW_A_UNIT, _MOST_TIMES_USUAL = 3, 2
_SHARES_IN_ONE_UNIT = (0.2, 2.5)
"""Of the usual length. A cell beyond these may have been written in the other unit."""
_MAX_WEEKS = 45
_ENOUGH_FRACTIONS = 12
"""Of this many decimal ages, one would end in 7, 8 or 9 in 99 columns of 100."""
_COUNTS = {
    **dict.fromkeys(("single", "singleton", "no", "n", "false"), 1),
    **dict.fromkeys(("twin", "twins", "multiple", "yes", "y", "true"), 2),
    **dict.fromkeys(("dcda", "mcda", "mcma", "dc", "mc", "dichorionic", "monochorionic"), 2),
    **dict.fromkeys(("triplet", "triplets", "tcta", "dcta", "mcta"), 3),
}
_POSSIBLE_COUNTS = range(1, 9)
_EMBRYO_DAYS = re.compile(r"(?:d(?:ay)? ?)?([1-7])(?: ?d(?:ays?)?)?", re.IGNORECASE)


class Readings(Struct, frozen=True, gc=False):
    """A date, and what it would be with its day and month swapped. One at least exists."""

    first: date | None
    """As it is stored or, if it is typed in numbers, with the day first."""
    swapped: date | None
    is_typed: bool
    """As in 03/04/2026, where nothing but custom says which is the day."""
    is_spelled_out: bool = False
    """As text such as 2026-04-03 or 3 April 2026, which is how a doubt is settled."""


def says_unknown(text: str) -> bool:
    """Whether a cell says in words that there is no value, so that nothing is left unread."""
    return bool(_SAYS_UNKNOWN.fullmatch(text))


def is_error(text: str) -> bool:
    """As a spreadsheet shows a formula that failed, or a column that is too narrow."""
    return text.startswith("#") and (text.endswith(("!", "?", "#")) or text.upper() == "#N/A")


def _date_or_none(year: int, month: int, day: int) -> date | None:
    try:
        return parse_date(date(year, month, day))
    except ValueError:
        return None


def swapped(day: date) -> date | None:
    return _date_or_none(day.year, day.day, day.month) if day.day <= _MONTHS else None


def read_date(text: str, day_0: date) -> Readings:
    if typed := _NUMERIC_DATE.fullmatch(text):
        first, second, year = map(int, typed.groups())
        if year < _CENTURY:
            year += 1900 if year >= _FIRST_YEAR_OF_LAST_CENTURY else 2000
        day_first = _date_or_none(year, second, first)
        month_first = _date_or_none(year, first, second)
        if not (day_first or month_first):
            raise UsageError(f"{text!r} is not a date of this pregnancy.")
        return Readings(day_first, month_first, is_typed=True)
    if days := _EXCEL_DAYS.fullmatch(text):
        day = day_0 + timedelta(int(days[1]))
    elif _ISO_DATE.fullmatch(text):
        day = _date_or_none(*map(int, text.split("-"))) or parse_date(text)
    else:
        day = parse_date(text)
    return Readings(day, swapped(day), is_typed=False)


def unit_of_ages(texts: Iterable[str], stated: str) -> AgeUnit | None:
    """Whether 26.4 is 26 weeks and 4 days, or a decimal. None if the column does not show."""
    if stated in (AgeUnit.DAYS, AgeUnit.WEEKS_AND_DAYS, AgeUnit.DECIMAL_WEEKS):
        return AgeUnit(stated)
    pointed = filter(None, map(_POINTED_AGE.fullmatch, set(texts)))
    fractions = [digits for age in pointed if (digits := age[2].rstrip("0"))]
    if any(len(digits) > 1 or int(digits) >= DAYS_PER_WEEK for digits in fractions):
        return AgeUnit.DECIMAL_WEEKS
    if len(fractions) >= _ENOUGH_FRACTIONS:
        return AgeUnit.WEEKS_AND_DAYS
    return AgeUnit.DECIMAL_WEEKS if stated == AgeUnit.WEEKS else None


def read_age_days(text: str, unit: AgeUnit | None) -> int:
    """Read 26+4, 26w4d, 26 4/7, 186d, 26, and 26.4 or 186 where the column shows their unit."""
    if both := _WEEKS_AND_DAYS.fullmatch(text):
        return DAYS_PER_WEEK * int(both[1]) + int(both[2] or 0)
    if days := _ONLY_DAYS.fullmatch(text):
        return int(days[1])
    if text.isdecimal():
        is_in_days = unit == AgeUnit.DAYS or int(text) > _MAX_WEEKS
        return int(text) if is_in_days else DAYS_PER_WEEK * int(text)
    pointed = _POINTED_AGE.fullmatch(text)
    if pointed is None:
        raise UsageError(f"{text!r} is not a clear age. Write weeks and days, as 26+4.")
    as_decimal = round(DAYS_PER_WEEK * float(f"{pointed[1]}.{pointed[2]}"))
    extra_days = int(pointed[2].rstrip("0") or 0)
    as_days = DAYS_PER_WEEK * int(pointed[1]) + extra_days
    if unit == AgeUnit.DECIMAL_WEEKS or as_decimal == as_days:
        return as_decimal
    if unit == AgeUnit.WEEKS_AND_DAYS and extra_days < DAYS_PER_WEEK:
        return as_days
    raise UsageError(
        f"{text!r} is ambiguous: it may be decimal weeks, or weeks and days. "
        "Add (decimal weeks) or (weeks.days) to the heading."
    )


def looks_like_an_age(text: str) -> bool:
    return bool(_WEEKS_AND_DAYS.fullmatch(text))


def looks_like_a_date(text: str) -> bool:
    return bool(_NUMERIC_DATE.fullmatch(text) or _ISO_DATE.fullmatch(text))


def is_spelled_out(cell: object) -> bool:
    """Of a cell as the file holds it. A number or a time of day comes from a stored date."""
    if not isinstance(cell, str):
        return False
    return bool(_ISO_DATE.fullmatch(cell.strip()) or _MONTH_IN_WORDS.search(cell))


def read_value(text: str, quantity: Quantity, unit: str, has_decimal_commas: bool) -> float:
    """In the quantity's own unit. A unit in the cell counts for more than the heading's."""
    if quantity.unit.words:
        return read_word(quantity, text)
    if text[-1].isalpha():
        unit = quantity.unit.ending(text) or unit
    try:
        number = number_of(text, unit, has_decimal_commas)
    except UsageError as error:
        raise UsageError(f"It {error}") from error
    if number < 0 or (number == 0 and not quantity.may_be_zero):
        least = "zero or more" if quantity.may_be_zero else "above zero"
        raise UsageError(f"It should be {least}. Leave it empty if unknown.")
    if not unit and quantity.needs_unit(number):
        raise UsageError(f"{text} may be in either unit. Add (cm) or (mm) to the heading.")
    return round(number * quantity.unit.factors.get(unit, 1), 6)


def unit_shown_by(texts: Iterable[str], quantity: Quantity) -> str:
    """Of a length that is written in either: the one in which a column's median is about usual."""
    numbers = [float(text.replace(",", ".")) for text in texts if _BARE_NUMBER.fullmatch(text)]
    if quantity.usual_mm is None or len(set(numbers)) < _ENOUGH_TO_SHOW_A_UNIT:
        return ""
    for unit in ("mm", "cm"):
        shares = [each * quantity.unit.factors[unit] / quantity.usual_mm for each in numbers]
        least, most = _SHARES_IN_ONE_UNIT
        may_be_mixed = any(each and not least <= each <= most for each in shares)
        if 1 / _MOST_TIMES_USUAL <= median(shares) <= _MOST_TIMES_USUAL and not may_be_mixed:
            return unit
    return ""


def count_in_words(text: str) -> int | None:
    """Such as "Singleton" or "DCDA twins"."""
    words = re.findall(r"[a-z]+|\d+", text.lower())
    counts = {_COUNTS.get(word) for word in words if word != "pregnancy"}
    return counts.pop() if len(counts) == 1 else None


def read_count(text: str) -> int:
    count = count_in_words(text) or (int(text) if text.isdecimal() else None)
    if count is None or count not in _POSSIBLE_COUNTS:
        raise UsageError(f"It should be a count such as 1 or 2, but is {text!r}.")
    return count


def read_sex(text: str) -> Sex | None:
    return sex_of(text)


def read_calipers(text: str) -> BpdConvention:
    if calipers := calipers_of(text):
        return calipers
    raise UsageError(f"It should be outer-outer or outer-inner, but is {text!r}.")


def read_embryo_days(text: str) -> int:
    if text.lower() == "blastocyst":
        return BLASTOCYST_DAYS
    if days := _EMBRYO_DAYS.fullmatch(text):
        return int(days[1])
    raise UsageError(f"It should be the embryo's age in days, such as 5, but is {text!r}.")
