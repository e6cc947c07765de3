"""The fetus that a screen's results are said to be of."""

import re
from functools import reduce
from operator import or_

from fetometry.model.geometry import Frame
from fetometry.screens.ocr import NARROW, read_line
from fetometry.screens.text_lines import TextLine, are_stacked, words_before

_FETUS = re.compile(r"(?:f[oœ]?etus|feto|twin|baby)\W*(?P<letter>[A-D1-4])(?![a-z\d])", re.I)
_LETTER_OF_NUMBER = dict(zip("1234", "ABCD", strict=True))
_LEAST_WIDTH_HEIGHTS = 3


def fetus_letter(frame: Frame, lines: list[TextLine]) -> str | None:
    """The letter in a heading such as `Fetus B`, just above the first value."""
    value = next((line for line in lines if line.looks_like_a_value), None)
    if value is None:
        return None
    first = reduce(or_, words_before(value, lines), value.box)
    headings = [
        line.box
        for line in lines
        if line.box.bottom <= first.top
        and line.box.width >= _LEAST_WIDTH_HEIGHTS * line.box.height
        and are_stacked(line.box, first)
    ]
    match = _FETUS.search(read_line(frame, headings[-1:], NARROW).text) if headings else None
    if match is None:
        return None
    return _LETTER_OF_NUMBER.get(match["letter"], match["letter"].upper())
