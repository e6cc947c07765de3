"""The age in a screen's banner, which follows from the dates that were entered.

An age that the scanner works out from a size must never date a pregnancy. It stands among the
results, or has a centile after it, or another name.
"""

import re

from fetometry.model.geometry import Box, Frame
from fetometry.screens.ocr import CAREFUL, QUICK, LineSize, read_line
from fetometry.screens.parsing import PrintedAge, age_in
from fetometry.screens.text_lines import BANNER_SHARE, TextLine, words_before

_LOOKS_LIKE_AN_AGE = 0.8
_BLOCK_HEIGHTS, _BLOCK_WIDTH_HEIGHTS = 3, 10
"""A line this near to a value, down and across, belongs to the results."""
_CERTAIN = 0.95
_PREGNANCY_DAYS = range(4 * 7, 45 * 7)
_BY_DATES = re.compile(
    r"(?<![A-Z])(GA|AG|EG|IG|MA|SSW)\W*(\(?(LMP|EDD|DDR|FUM|CLIN|IVF|DOC)\)?)?\W*$", re.I
)
_BY_SIZE = r"AUA|CUA|BPD|HC|AC|FL|CRL|EFW|U/?S"
_SIZE_BEFORE = re.compile(rf"\b({_BY_SIZE})\b.{{0,10}}$")
_SIZE_AFTER = re.compile(rf"\W*([\d.,]*\s*(%|SD)|({_BY_SIZE})\))|\s*(±|\+/?-)")
"""Such as a centile, a range, or `(AUA)`."""


def _is_among_results(box: Box, lines: list[TextLine]) -> bool:
    across, down = _BLOCK_WIDTH_HEIGHTS * box.height, _BLOCK_HEIGHTS * box.height
    around = Box(box.left - across, box.top - down, box.right + box.height, box.bottom)
    return any(line.looks_like_a_value and (line.box & around).area for line in lines)


def _age_read(
    frame: Frame, line: TextLine, lines: list[TextLine], size: LineSize
) -> PrintedAge | None:
    age = age_in(read_line(frame, [line.box], size))
    if age and not age.name.strip() and (words := words_before(line, lines)):
        return age_in(read_line(frame, [words[-1], line.box], size))
    return age


def _days_by_dates(frame: Frame, line: TextLine, lines: list[TextLine]) -> int | None:
    age = _age_read(frame, line, lines, QUICK)
    if age and age.certainty < _CERTAIN:
        age = _age_read(frame, line, lines, CAREFUL)
    if age is None or age.certainty < _CERTAIN or age.days not in _PREGNANCY_DAYS:
        return None
    is_by_size = _SIZE_BEFORE.search(age.name) or _SIZE_AFTER.match(age.rest)
    return age.days if _BY_DATES.search(age.name) and not is_by_size else None


def banner_age_days(frame: Frame, lines: list[TextLine]) -> int | None:
    """None unless the banner holds exactly one age that is plainly by the dates."""
    ages = {
        _days_by_dates(frame, line, lines)
        for line in lines
        if line.age >= _LOOKS_LIKE_AN_AGE
        and line.box.bottom <= BANNER_SHARE * len(frame)
        and not _is_among_results(line.box, lines)
    }
    ages.discard(None)
    return ages.pop() if len(ages) == 1 else None
