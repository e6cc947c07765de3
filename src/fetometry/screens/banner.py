"""The age in a screen's banner, which follows from the dates that were entered.

An age that the scanner works out from a size must never date a pregnancy. It stands among the
results, or has a centile after it, or another name.
"""

import re

from fetometry.model.geometry import Box, Frame
from fetometry.screens.ocr import NARROW, WIDE, read_line
from fetometry.screens.parsing import age_in
from fetometry.screens.text_lines import TextLine, words_before

_LOOKS_LIKE_AN_AGE = 0.8
_BANNER_SHARE = 0.14
_BLOCK_HEIGHTS, _BLOCK_WIDTH_HEIGHTS = 3, 10
"""A line this near to a value, down and across, belongs to the results."""
_CERTAIN = 0.95
_AGE_RANGE_DAYS = (4 * 7, 44 * 7)
_BY_DATES = re.compile(
    r"(?<![A-Z])(GA|AG|EG|SSW)\W*(\(?(LMP|EDD|DDR|FUM|CLIN|IVF|DOC)\)?)?\W*$", re.I
)
_BY_SIZE = re.compile(r"%|SD|±|\+/?-|AUA|CUA|BPD|HC|AC\b|FL\b|CRL|EFW|U/?S\b")


def _is_among_results(box: Box, lines: list[TextLine]) -> bool:
    across, down = _BLOCK_WIDTH_HEIGHTS * box.height, _BLOCK_HEIGHTS * box.height
    around = Box(box.left - across, box.top - down, box.right + box.height, box.bottom)
    return any(line.looks_like_a_value and (line.box & around).area for line in lines)


def _age_days(frame: Frame, line: TextLine, lines: list[TextLine], stretch: float) -> int | None:
    age = age_in(read_line(frame, [line.box], stretch))
    if age and not age.name.strip() and (words := words_before(line, lines)):
        age = age_in(read_line(frame, [words[-1], line.box], stretch))
    if age is None or age.certainty < _CERTAIN:
        return None
    is_by_dates = _BY_DATES.search(age.name) and not _BY_SIZE.search(age.name[-12:] + age.rest)
    return (
        age.days if is_by_dates and _AGE_RANGE_DAYS[0] <= age.days <= _AGE_RANGE_DAYS[1] else None
    )


def banner_age_days(frame: Frame, lines: list[TextLine]) -> int | None:
    """None unless the banner holds exactly one age, and that is plainly by the dates."""
    ages = {
        _age_days(frame, line, lines, NARROW) or _age_days(frame, line, lines, WIDE)
        for line in lines
        if line.age >= _LOOKS_LIKE_AN_AGE
        and line.box.bottom <= _BANNER_SHARE * len(frame)
        and not _is_among_results(line.box, lines)
    }
    ages.discard(None)
    return ages.pop() if len(ages) == 1 else None
