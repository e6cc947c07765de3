"""The fetus that a screen is said to be of."""

import re

from fetometry.model.geometry import Frame
from fetometry.screens.ocr import NARROW, read_line
from fetometry.screens.printed import ScreenValue
from fetometry.screens.text_lines import TextLine, word_after

_WORD = r"(?:f[oœ]?etus|feto|twin|baby)\W*"
_FETUS = re.compile(_WORD + r"(?P<letter>[A-D1-4])(?![a-z\d])", re.I)
_WAITS_FOR_LETTER = re.compile(_WORD + "$", re.I)
_LETTER_OF_NUMBER = dict(zip("1234", "ABCD", strict=True))
_LOOKS_LIKE_A_FETUS, _MOST_LINES = 0.6, 3


def _letter_in(frame: Frame, line: TextLine, lines: list[TextLine]) -> str | None:
    text = read_line(frame, [line.box], NARROW).text
    if _WAITS_FOR_LETTER.search(text) and (after := word_after(line, lines)):
        text = read_line(frame, [line.box, after], NARROW).text
    match = _FETUS.search(text)
    return _LETTER_OF_NUMBER.get(match["letter"], match["letter"].upper()) if match else None


def fetus_letters(frame: Frame, lines: list[TextLine], values: list[ScreenValue]) -> list[str]:
    """Those in words such as `Fetus B`, wherever they stand, and those beside a value's name."""
    likely = [line for line in lines if line.fetus >= _LOOKS_LIKE_A_FETUS]
    letters = {_letter_in(frame, line, lines) for line in likely[:_MOST_LINES]}
    letters |= {value.fetus_letter for value in values}
    return sorted(filter(None, letters))
