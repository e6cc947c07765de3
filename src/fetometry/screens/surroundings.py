"""What is printed around a value: its name, its vessel and the age that follows from it."""

import re
from dataclasses import dataclass, replace

from fetometry.model.geometry import Box, Frame
from fetometry.screens import names
from fetometry.screens.ocr import NARROW, WIDE, ReadText, read_line
from fetometry.screens.parsing import (
    PrintedNumber,
    age_in,
    ends_with_unit,
    name_certainty,
    numbers_in,
)
from fetometry.screens.text_lines import BANNER_SHARE, TextLine, word_after, words_before
from fetometry.screens.vessels import vessel_named

_HEADING_HEIGHTS = 3
"""A vessel's name lies at most this many text heights above its first value."""
_NAME_COLUMN_HEIGHTS = 14
_NEXT_ROW_HEIGHTS, _INDENT_HEIGHTS = 1.5, 4
_LIKE_A_VALUE = re.compile(r"\d ?[a-z(]|\d[.,] ?\d|[:=] ?\d|[(\[] ?[cmg]")
_BROKEN_UNIT = re.compile(r"[.,]\d+ ?m[^m/]?$")
_MAY_BE_AN_AGE, _CERTAIN_AGE = 0.5, 0.8


@dataclass(frozen=True, slots=True)
class ResultLine:
    """A line that looks like a value, among all the lines of its screen."""

    frame: Frame
    line: TextLine
    lines: list[TextLine]

    def _read(self, boxes: list[Box], stretch: float) -> ReadText:
        return read_line(self.frame, boxes, stretch)

    def may_hide_a_value(self, stretch: float) -> bool:
        """Whether a line in which no value was read is worth reading wider."""
        read = self._with_its_number(stretch)
        is_in_banner = self.line.box.bottom <= BANNER_SHARE * len(self.frame)
        if stretch == NARROW and not is_in_banner:
            is_only_an_age = age_in(read) is not None and not numbers_in(read)
            return bool(_LIKE_A_VALUE.search(read.text)) and not is_only_an_age
        # In a narrow font, the two letters of `mm` run together.
        return bool(_BROKEN_UNIT.search(read.text))

    def _with_its_number(self, stretch: float) -> ReadText:
        """In a table, `FL (mm)` has its number in the next column."""
        read = self._read([self.line.box], stretch)
        after = word_after(self.line, self.lines) if ends_with_unit(read) else None
        return read + self._read([after], stretch) if after else read

    def _word_above(self) -> list[Box]:
        box = self.line.box
        return [
            other.box
            for other in self.lines
            if 0 <= box.top - other.box.bottom <= _NEXT_ROW_HEIGHTS * box.height
            and abs(other.box.left - box.left) <= _INDENT_HEIGHTS * box.height
            and not other.looks_like_a_value
            and other.age < _MAY_BE_AN_AGE
        ][-1:]

    def _named(self, number: PrintedNumber, stretch: float) -> PrintedNumber:
        """Some makes set the names in a column of their own, and some above the values."""

        def named_by(words: list[Box]) -> PrintedNumber:
            read = self._read(words, stretch)
            certainty = min(number.name_certainty, name_certainty(read))
            return replace(number, name=f"{read.text} {number.name}", name_certainty=certainty)

        key = names.key_of(number.name)
        if names.name_for(key) or names.is_setting(key):
            return number
        if before := words_before(self.line, self.lines, is_near_only=bool(key)):
            return named_by(before)
        if not key and (above := self._word_above()):
            named = named_by(above)
            return named if names.name_for(names.key_of(named.name)) else number
        return number

    def numbers(self, stretch: float) -> list[PrintedNumber]:
        numbers = numbers_in(self._with_its_number(stretch))
        if numbers:
            numbers[0] = self._named(numbers[0], stretch)
        return numbers

    def _vessel_in(self, box: Box, stretch: float) -> str | None:
        return vessel_named(names.key_of(self._read([box], stretch).text))

    def vessel_above(self) -> str | None:
        """Climb a block of values, past the names in its first column, to its heading."""
        box = self.line.box
        top, left = box.top, box.left - _NAME_COLUMN_HEIGHTS * box.height
        for above in reversed(self.lines):
            is_in_column = above.box.left < box.right and above.box.right > left
            is_next = 0 <= top - above.box.bottom <= _HEADING_HEIGHTS * box.height
            if not is_in_column or not is_next:
                continue
            if above.looks_like_a_value or self._is_no_heading(above.box):
                top = above.box.top
            else:
                return self._vessel_in(above.box, NARROW) or self._vessel_in(above.box, WIDE)
        return None

    def _is_no_heading(self, box: Box) -> bool:
        """It is a value's name, or a value that did not look like one."""
        read = self._read([box], NARROW)
        return bool(numbers_in(read)) or names.is_doppler_value(names.key_of(read.text))

    def age_by_size_days(self) -> int | None:
        """The age that is printed after the value, or under it."""
        box = self.line.box
        reach = _NAME_COLUMN_HEIGHTS * box.height
        below = round(box.bottom + _NEXT_ROW_HEIGHTS * box.height)
        near = Box(box.left - box.height, box.top, box.right + reach, below)
        for other in self.lines:
            if other.age >= _MAY_BE_AN_AGE and (other.box & near).area:
                age = age_in(self._read([other.box], NARROW))
                return age.days if age and age.certainty >= _CERTAIN_AGE else None
        return None
