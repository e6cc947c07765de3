"""Whose each number on a row is: which vessel's, and whether it is a result or one of several."""

from dataclasses import dataclass, replace

from fetometry.screens import names
from fetometry.screens.headings import is_mother_named, result_column, vessel_of_strip, vessel_over
from fetometry.screens.ocr import LineSize
from fetometry.screens.parsing import PrintedNumber
from fetometry.screens.surroundings import Cell, ResultLine
from fetometry.screens.text_lines import row_of
from fetometry.screens.vessels import MATERNAL_VESSELS

_MOST_REPEAT_RATIO = 2
"""A number that is further than this from a value is something else, such as its spread."""


@dataclass(frozen=True, slots=True)
class OwnedNumber:
    number: PrintedNumber
    vessel: str | None = None
    """That of its heading."""
    is_unclear: bool = False
    """It may be another vessel's, the mother's, or just one of several tries."""


def _continues(first: Cell, cell: Cell) -> bool:
    """Whether a cell has no name of its own, and is printed just as the named one before it."""
    is_named = names.is_doppler_value(first.key) or names.name_for(first.key) is not None
    same_unit = cell.number.printed_unit == first.number.printed_unit
    same_decimals = cell.number.decimals == first.number.decimals
    return is_named and same_unit and same_decimals and not cell.number.name.strip(" |/,;")


def _runs(row: list[Cell]) -> list[list[Cell]]:
    """Each name's cells."""
    runs: list[list[Cell]] = []
    for cell in row:
        if runs and _continues(runs[-1][0], cell):
            runs[-1].append(cell)
        else:
            runs.append([cell])
    return runs


def _is_unclear(result: ResultLine, key: str, vessel: str | None) -> bool:
    if not names.is_anyones_pulse(key):
        return names.is_doppler_value(key) and vessel is None
    return vessel in MATERNAL_VESSELS if vessel else is_mother_named(result)


def _are_alike(number: PrintedNumber, other: PrintedNumber) -> bool:
    smaller, larger = sorted((abs(number.value), abs(other.value)))
    return larger <= _MOST_REPEAT_RATIO * smaller


def _owned(result: ResultLine, run: list[Cell], row: list[Cell]) -> list[OwnedNumber]:
    key, first = run[0].key, run[0].number
    has_heading = names.is_doppler_value(key)
    vessels = [vessel_over(result, cell, row) if has_heading else None for cell in run]
    numbers = [
        replace(cell.number, name=first.name, name_certainty=first.name_certainty) for cell in run
    ]
    if None not in vessels and len(set(vessels)) == len(run):
        return [
            OwnedNumber(number, vessel, _is_unclear(result, key, vessel))
            for number, vessel in zip(numbers, vessels, strict=True)
        ]

    vessel = vessels[0] or (vessel_of_strip(result) if has_heading else None)
    own = OwnedNumber(first, vessel, _is_unclear(result, key, vessel))
    if not any(_are_alike(first, number) for number in numbers[1:]):
        return [own, *(OwnedNumber(cell.number) for cell in run[1:])]
    are_equal = len({number.value for number in numbers}) == 1
    column = 0 if are_equal else result_column(result, len(run))
    chosen = None if column is None else numbers[column].value
    return [
        replace(own, number=number, is_unclear=own.is_unclear or number.value != chosen)
        for number in numbers
    ]


def owned_numbers(result: ResultLine, size: LineSize) -> list[OwnedNumber]:
    """A line's numbers, in the light of its whole row."""
    own = result.cells(size)
    if not own:
        return []
    row: list[Cell] = []
    for line in row_of(result.line, result.lines):
        if line == result.line:
            row += own
        elif line.looks_like_a_value:
            row += replace(result, line=line).cells(size)
    owned = []
    for run in _runs(row):
        if any(cell in own for cell in run):
            pairs = zip(run, _owned(result, run, row), strict=True)
            owned += [number for cell, number in pairs if cell in own]
    return owned
