"""The fetus that a screen is said to be of."""

import re

from fetometry.model.geometry import Frame
from fetometry.screens.ocr import QUICK, read_line
from fetometry.screens.printed import ScreenValue
from fetometry.screens.text_lines import TextLine, are_stacked, word_after
from fetometry.screens.typed_words import typed_lines

_WORD = (
    r"(?:f[oœöé]?e?tus|feto|twin|triplet|baby|b[eé]b[eé]|jumeau|jumelle|gemell?[oa]|g[eê]meo"
    r"|zwilling|drilling|tweeling)\W*"
)
# A logo may run into the letter, as in `B8`, but `C5` is a probe. An I is often read as an l.
_LETTER = r"B(?![a-z])|[ACD1-4](?![a-z\d])|(?!11)[Il1]{2,3}(?![a-z\d])|I(?![a-z\d])"
_FETUS = re.compile(f"{_WORD}(?P<letter>{_LETTER})", re.I)
_WAITS_FOR_LETTER = re.compile(_WORD + "$", re.I)
_LETTERS = "ABCD"
_LOOKS_LIKE_A_FETUS, _MOST_LINES = 0.4, 6


def letter_in(words: str) -> str | None:
    """The letter of the fetus that some words name, by a letter, a number or a Roman numeral.

    >>> letter_in("Jumeau B"), letter_in("Zwilling II"), letter_in("Baby Brown")
    ('B', 'B', None)
    """
    match = _FETUS.search(words)
    if match is None:
        return None
    mark = match["letter"].upper()
    if mark in _LETTERS:
        return mark
    number = int(mark) if mark.isdigit() else len(mark)
    return _LETTERS[number - 1]


def _letter_on(frame: Frame, line: TextLine, lines: list[TextLine]) -> str | None:
    text = read_line(frame, [line.box], QUICK).text
    if _WAITS_FOR_LETTER.search(text) and (after := word_after(line, lines)):
        text = read_line(frame, [line.box, after], QUICK).text
    return letter_in(text)


def _over_results(lines: list[TextLine]) -> list[TextLine]:
    """The lines just above the first result, which head its box."""
    first = next((line.box for line in lines if line.looks_like_a_value), None)
    if first is None:
        return []
    return [line for line in lines if line.box.bottom <= first.top and are_stacked(first, line.box)]


def fetus_letters(frame: Frame, lines: list[TextLine], values: list[ScreenValue]) -> list[str]:
    """Those in words such as `Fetus B`, wherever they stand, and those beside a value's name."""
    likely = [line for line in lines if min(line.text, line.fetus) >= _LOOKS_LIKE_A_FETUS]
    headings = _over_results(lines) if values else []
    worth_reading = list(dict.fromkeys(likely + headings + typed_lines(frame, lines)))
    letters = {_letter_on(frame, line, lines) for line in worth_reading[:_MOST_LINES]}
    letters |= {value.fetus_letter for value in values}
    return sorted(filter(None, letters))
