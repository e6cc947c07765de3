"""One cell of a table: as text, as a number or as a path."""

import math
import re
import unicodedata
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath

from fetometry.model.errors import UsageError

BLANKS = frozenset({"", "na", "n/a", "nan", "nat", "null", "none", "-", "'-", "--", ".", "\u2013"})
"""What people and programs write in a cell that has no value, in lower case."""
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,15}(\.[0-9]*)?")
_SIGNED_NUMBER = re.compile(r"[+-]\d+([.,]\d+)?")
_DECIMALS_OR_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_THOUSANDS_AND_DECIMALS = re.compile(r"-?\d{1,3}([ ,.])\d{3}(?!\1)[,.]\d+")
_TOTAL = re.compile(
    r"((grand |sub ?)?totals?|sum|mean|average|avg|median|count|sd|st\.? ?dev|std|"
    r"min(imum)?|max(imum)?)\b[^a-z]*(\(.*\)|n ?= ?\d+)?",
    re.IGNORECASE,
)


def names_a_total(text: str) -> bool:
    """Whether it is what stands first in a row of totals, means or the like."""
    return bool(_TOTAL.fullmatch(text))


def text_of(cell: object) -> str:
    """A cell of a workbook or a DataFrame, as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell.strip()
    if cell is None:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    if isinstance(cell, datetime):
        return str(cell.date())
    return str(cell)


@lru_cache(maxsize=1024)
def as_text_cell(text: str) -> str:
    """Guard text with an apostrophe where a spreadsheet would run it as a formula."""
    starts_a_formula = text.lstrip(" '").startswith(_FORMULA_STARTS)
    if starts_a_formula and not _SIGNED_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def unguarded(text: str) -> str:
    """The text as it was before `as_text_cell`."""
    if text.startswith("'") and as_text_cell(text[1:]) == text:
        return text[1:]
    return text


def number_of(text: str, unit: str = "", has_decimal_commas: bool = False) -> float:
    """A number, perhaps followed by its unit. An error's message follows the column's name."""
    if _PLAIN_NUMBER.fullmatch(text):
        return float(text)
    text = unicodedata.normalize("NFKC", unguarded(text)).replace("\N{MINUS SIGN}", "-")
    if not has_decimal_commas and _DECIMALS_OR_THOUSANDS.fullmatch(text):
        raise UsageError(f"has a comma in {text!r} that may mark decimals or thousands.")
    digits = text.lower().removesuffix(unit).strip()
    if grouped := _THOUSANDS_AND_DECIMALS.fullmatch(digits):
        digits = digits.replace(grouped[1], "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UsageError(f"should be a plain number, but is {text!r}.")
    return number


def path_parts(name: str) -> tuple[str, ...]:
    """A path as a table may spell it. macOS spells accents otherwise than spreadsheets do."""
    return PurePosixPath(unicodedata.normalize("NFKC", name).replace("\\", "/").casefold()).parts
