"""What is printed around a value: its name, and the age that follows from it."""

import re
from dataclasses import dataclass, replace

from fetometry.model.geometry import Box, Frame
from fetometry.screens import names
from fetometry.screens.ocr import QUICK, LineSize, ReadText, read_line
from fetometry.screens.parsing import (
    PrintedNumber,
    age_in,
    ends_with_unit,
    name_certainty,
    numbers_in,
    starts_with_unit,
)
from fetometry.screens.text_lines import (
    BANNER_SHARE,
    UNIT_GAP_HEIGHTS,
    TextLine,
    ink_before,
    row_of,
    word_after,
    words_before,
)

NAME_COLUMN_HEIGHTS = 14
_NEXT_ROW_HEIGHTS, _INDENT_HEIGHTS = 1.5, 4
_LIKE_A_VALUE = re.compile(r"\d ?[a-z(]|\d[.,] ?\d|[:=] ?\d|[(\[] ?[cmg]")
_BROKEN_UNIT = re.compile(r"[.,]\d+ ?m[^m/]?$")
_BARE_NUMBER = re.compile(r"\d+[.,]\d+(?: |$)(?!%|SD)")
_WAITS_FOR_UNIT = re.compile(r"\d *$")
_LONGEST_NAME_HEIGHTS = 6
_DECIMAL = re.compile(r"\d+[.,]\d")
_LIKE_A_UNIT = re.compile(r"\d ?[a-z(]|[(\[] ?[cmg]")
_FROM_FIRST_NUMBER = re.compile(r"(?<=\D)\d.*")
_LEGIBLE = 0.95
_MAY_BE_AN_AGE, _CERTAIN_AGE = 0.5, 0.8


@dataclass(frozen=True, slots=True)
class Cell:
    """A number, and roughly the columns of pixels that it and its name take."""

    number: PrintedNumber
    left: float
    right: float

    @property
    def key(self) -> str:
        return names.key_of(self.number.name)

    def is_under(self, box: Box) -> bool:
        return min(self.right, box.right) - max(self.left, box.left) > box.height / 2


def _column_of(character_index: int, read: ReadText, box: Box) -> float:
    return box.left + box.width * character_index / len(read.text)


def _has_unit_or_known_name(read: ReadText) -> bool:
    name = names.name_for(names.key_of(_FROM_FIRST_NUMBER.sub("", read.text)))
    return bool(_LIKE_A_UNIT.search(read.text) or (name and name.quantity))


def _is_only_an_age(words: str) -> bool:
    age = age_in(ReadText(words, (1.0,) * len(words)))
    return age is not None and not names.key_of(age.rest)


def _named_from_behind(cell: Cell, read: ReadText) -> Cell:
    """A number that has no name before it may have one after it, as in `+ 6.41cm FL`."""
    _, end = cell.number.span
    words = read.text[end:]
    if cell.key or not names.name_for(names.key_of(words)):
        return cell
    number = replace(cell.number, name=words, name_certainty=name_certainty(read, end))
    return replace(cell, number=number)


@dataclass(frozen=True, slots=True)
class ResultLine:
    """A line that looks like a value, among all the lines of its screen."""

    frame: Frame
    line: TextLine
    lines: list[TextLine]

    def read(self, boxes: list[Box], size: LineSize) -> ReadText:
        return read_line(self.frame, boxes, size)

    def may_hide_a_value(self, size: LineSize) -> bool:
        """Whether a line in which no value was read is worth reading wider."""
        read = self._whole_reading(size)
        is_legible = min(read.certainties, default=0) >= _LEGIBLE
        if is_legible and not _has_unit_or_known_name(read):  # A setting, such as `D 17.7`.
            return False
        decimal = _DECIMAL.search(read.text)
        if decimal and names.name_for(names.key_of(read.text[: decimal.start()])):
            return True
        is_in_banner = self.line.box.bottom <= BANNER_SHARE * len(self.frame)
        if size == QUICK and not is_in_banner:
            is_only_an_age = age_in(read) is not None and not numbers_in(read)
            return bool(_LIKE_A_VALUE.search(read.text)) and not is_only_an_age
        # In a narrow font, the two letters of `mm` run together.
        return bool(_BROKEN_UNIT.search(read.text))

    def _with_unit(self, read: ReadText, after: Box, size: LineSize) -> ReadText:
        box = self.line.box
        is_near = after.left - box.right <= UNIT_GAP_HEIGHTS * box.height
        if not (is_near and _WAITS_FOR_UNIT.search(read.text)):
            return read
        # Small letters alone would be enlarged, and read as capitals.
        unit = self.read([replace(after, top=box.top, bottom=box.bottom)], size)
        return read + unit if starts_with_unit(unit) else read

    def _whole_reading(self, size: LineSize) -> ReadText:
        """In a table, `FL (mm)` has its number in the next column, or `FL 41.6` its unit."""
        read, after = self.read([self.line.box], size), word_after(self.line, self.lines)
        if after is None:
            return read
        if not ends_with_unit(read):
            return self._with_unit(read, after, size)
        read += self.read([after], size)
        # With further numbers after it, the first is no longer taken for the result.
        for other in row_of(self.line, self.lines):
            if other.box.left >= after.right:
                further = self.read([other.box], size)
                return read + further if _BARE_NUMBER.match(further.text) else read
        return read

    def _words_above(self) -> list[Box]:
        box = self.line.box
        return [
            other.box
            for other in self.lines
            if 0 <= box.top - other.box.bottom <= _NEXT_ROW_HEIGHTS * box.height
            and not other.looks_like_a_value
            and other.age < _MAY_BE_AN_AGE
        ]

    def _named_by(self, cell: Cell, words: list[Box], size: LineSize) -> Cell:
        """In `0.95 PI`, only what follows the earlier value is this one's name."""
        read = self.read(words, size)
        earlier = numbers_in(read)
        start = earlier[-1].span[1] if earlier else 0
        name = read.text[start:].strip()
        if not name or (earlier and _is_only_an_age(name)):
            return cell
        certainty = min(cell.number.name_certainty, name_certainty(read, start))
        number = replace(cell.number, name=f"{name} {cell.number.name}", name_certainty=certainty)
        left = _column_of(read.text.rindex(name), read, words[0] | words[-1])
        return Cell(number, min(left, cell.left), cell.right)

    def _named_from_above(self, cell: Cell, words: list[Box], size: LineSize) -> Cell:
        if len(words) != 1:
            return cell
        named = self._named_by(cell, words, size)
        return named if names.name_for(named.key) else cell

    def _named_by_stray_ink(self, cell: Cell, size: LineSize) -> Cell:
        word = ink_before(self.line.box, self.frame)
        if word is None or word.width > _LONGEST_NAME_HEIGHTS * word.height:
            return cell
        named = self._named_by(cell, [word], size)
        return named if names.name_for(named.key) or names.is_doppler_value(named.key) else cell

    def _named(self, cells: list[Cell], size: LineSize) -> list[Cell]:
        """Some makes set the names in a column of their own, and some above the values."""
        first, *others = cells
        if names.name_for(first.key) or names.is_setting(first.key):
            return cells
        if before := words_before(self.line, self.lines, is_near_only=bool(first.key)):
            first = self._named_by(first, before, size)
        elif not first.key:
            first = self._named_by_stray_ink(first, size)
        if first.key:
            return [first, *others]
        box, above = self.line.box, self._words_above()
        indent_px = _INDENT_HEIGHTS * box.height
        at_start = [word for word in above if abs(word.left - box.left) <= indent_px]
        over_first = [word for word in above if first.is_under(word)] if before else at_start[-1:]
        named = [self._named_from_above(first, over_first, size)]
        for cell in others:
            words = [word for word in above if cell.is_under(word) and not cell.key]
            named.append(self._named_from_above(cell, words, size))
        return named

    def cells(self, size: LineSize) -> list[Cell]:
        """Its numbers, from the left."""
        read, box = self._whole_reading(size), self.line.box
        cells = [
            Cell(
                number, _column_of(number.span[0], read, box), _column_of(number.span[1], read, box)
            )
            for number in numbers_in(read)
        ]
        if not cells:
            return []
        cells = self._named(cells, size)
        return [_named_from_behind(cells[0], read)] if len(cells) == 1 else cells

    def age_by_size_days(self) -> int | None:
        """The age that is printed after the value, or under it."""
        box = self.line.box
        reach = NAME_COLUMN_HEIGHTS * box.height
        below = round(box.bottom + _NEXT_ROW_HEIGHTS * box.height)
        near = Box(box.left - box.height, box.top, box.right + reach, below)
        for other in self.lines:
            if other.age >= _MAY_BE_AN_AGE and (other.box & near).area:
                age = age_in(self.read([other.box], QUICK))
                return age.days if age and age.certainty >= _CERTAIN_AGE else None
        return None
