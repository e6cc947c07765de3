"""What stands over a block of values: its vessel, or the names of its columns."""

import re
from collections.abc import Iterator
from functools import reduce
from operator import add

from fetometry.screens import names
from fetometry.screens.ocr import LINE_SIZES, QUICK
from fetometry.screens.parsing import numbers_in
from fetometry.screens.surroundings import NAME_COLUMN_HEIGHTS, Cell, ResultLine
from fetometry.screens.text_lines import BANNER_SHARE, TextLine, lines_on_row, row_of
from fetometry.screens.vessels import speaks_of_the_mother, vessel_named

_HEADING_HEIGHTS = 3
"""A heading lies at most this many text heights above its first value."""
_LEAST_HEIGHT_SHARE = 0.6
"""Lettering that is smaller than this beside the results is a logo or the like."""
_MAY_BE_TEXT = 0.5
_MOST_LINES = 40
_RESULT_COLUMN = re.compile(r"avg|average|mean|moy|moyenne|media|mittel|mw|value|result", re.I)


def _rows_above(result: ResultLine) -> Iterator[list[TextLine]]:
    """The rows of a value's block, upwards, until there is a gap."""
    box = result.line.box
    top, reach_px = box.top, NAME_COLUMN_HEIGHTS * box.height
    near = [
        line
        for line in result.lines
        if line.box.right > box.left - reach_px
        and line.box.left < box.right + reach_px
        and line.box.height >= _LEAST_HEIGHT_SHARE * box.height
    ]
    for line in reversed(near):
        is_next = 0 <= top - line.box.bottom <= _HEADING_HEIGHTS * box.height
        if is_next and line.box.left < box.right:
            yield [other for other in lines_on_row(line.box, near) if other.box.bottom <= top]
            top = line.box.top


def _is_heading(result: ResultLine, line: TextLine) -> bool:
    """It is neither a value nor a value's name."""
    if line.looks_like_a_value:
        return False
    read = result.read([line.box], QUICK)
    return not numbers_in(read) and not names.is_doppler_value(names.key_of(read.text))


def _names_its_own_vessel(result: ResultLine, line: TextLine) -> bool:
    """As `MCA PI 1.88` does, which ends the block of any heading above it."""
    numbers = numbers_in(result.read([line.box], QUICK))
    return any(names.split_at_vessel(names.key_of(number.name)) for number in numbers)


def vessel_over(result: ResultLine, cell: Cell, row: list[Cell]) -> str | None:
    """The vessel in a value's heading, if just one heading can be its own."""
    before = row[: row.index(cell)]
    if any(names.split_at_vessel(other.key) for other in before):
        return None
    has_neighbour = not cell.key or [other.key for other in row].count(cell.key) > 1
    for lines in _rows_above(result):
        over = [line for line in lines if cell.is_under(line.box)]
        if any(_names_its_own_vessel(result, line) for line in over or lines):
            return None
        headings = [line for line in over or lines if _is_heading(result, line)]
        if not headings:
            continue
        headings = [line for line in headings if line.text >= _MAY_BE_TEXT] or headings
        if len(headings) > 1 or (has_neighbour and not over):
            return None
        for size in LINE_SIZES:
            if vessel := vessel_named(names.key_of(result.read([headings[0].box], size).text)):
                return vessel
        return None
    return None


def _keys_on_row(result: ResultLine, line: TextLine) -> list[str]:
    reads = (result.read([other.box], QUICK) for other in row_of(line, result.lines))
    return [names.key_of(number.name) for number in numbers_in(reduce(add, reads))]


def vessel_of_strip(result: ResultLine) -> str | None:
    """The vessel that starts a strip of values, as in `MCA  PS 42.3 cm/s  PI 1.88  RI 0.82`.

    A strip may run on into a second row. It names one vessel, and none of its values twice.
    """
    keys = _keys_on_row(result, result.line)
    keys_below: list[str] = []
    if keys and names.is_doppler_value(keys[0]) and (above := next(_rows_above(result), None)):
        keys, keys_below = _keys_on_row(result, above[0]), keys
    first = names.split_at_vessel(keys[0]) if len(keys) > 1 else None
    if first is None:
        return None
    vessel, first_key = first
    keys = [first_key, *keys[1:], *keys_below]
    is_one_set = len(set(keys)) == len(keys) and all(map(names.is_doppler_value, keys))
    return vessel if is_one_set else None


def result_column(result: ResultLine, column_count: int) -> int | None:
    """Which of a table's columns is headed `Avg` or the like, if each has a heading."""
    for lines in _rows_above(result):
        reads = [result.read([line.box], QUICK) for line in row_of(lines[0], result.lines)]
        if any(map(numbers_in, reads)):
            continue
        words = [word for read in reads for word in re.findall(r"\w+", read.text)]
        columns = [index for index, word in enumerate(words) if _RESULT_COLUMN.fullmatch(word)]
        return columns[0] if len(words) == column_count and len(columns) == 1 else None
    return None


def is_mother_named(result: ResultLine) -> bool:
    """Whether her pulse or a uterine artery is named. A hospital's name in the banner is not."""
    box = result.line.box
    top = min(BANNER_SHARE * len(result.frame), box.top - 2 * _HEADING_HEIGHTS * box.height)
    lines = [line for line in result.lines if line.text >= _MAY_BE_TEXT and line.box.bottom > top]
    lines.sort(key=lambda line: abs(line.box.top - box.top))
    return any(
        speaks_of_the_mother(result.read([line.box], QUICK).text) for line in lines[:_MOST_LINES]
    )
