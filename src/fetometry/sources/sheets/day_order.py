"""Which is the day and which the month, in a table's columns of dates.

Each column's order is put to a vote. The voters are its dates that can be read in one way only,
its heading, the other columns, and the rows in which only one reading fits the fetus's size.
A date whose order stays open, or whose other reading alone fits the size, is not guessed.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from enum import Enum, auto
from itertools import islice

from msgspec import Struct

from fetometry.model.claims import CONCEPTION_DAY, PREGNANCY_DAYS, TERM_DAYS
from fetometry.sources.sheets.headings import BLASTOCYST_DAYS, DayOrder
from fetometry.sources.sheets.roles import DUE_DATES, Role
from fetometry.sources.sheets.values import Readings

_AGE_ON_THE_DAY = {
    Role.LMP: 0,
    Role.CONCEPTION_DATE: CONCEPTION_DAY,
    Role.TRANSFER_DATE: CONCEPTION_DAY + BLASTOCYST_DAYS,
    Role.CRL_DATE: 11 * 7,
    **dict.fromkeys(DUE_DATES, TERM_DAYS),
}
_FITTING_DAYS = 14
_POSSIBLE_LEAD_DAYS = range(-8 * 7, 5 * 7 + 1)
"""By how much a real fetus's size can be ahead of its age. A small one lags far."""
_LARGEST_LEAD_SHARE = 0.15
_SUSPECT_DAYS = 21
"""In a column of mixed orders, a date this far from the size is suspect. Swaps move 27 or more."""
_LEAST_VOTES, _MAJORITY = 2, 3
_VOTES_OF_HEADING, _VOTES_OF_OTHER_COLUMNS = 3, 2
_LEAST_VOTES_TO_UNSWAP = 3
_ROWS_THAT_VOTE = 300


class Reading(Enum):
    FIRST = auto()
    SWAPPED = auto()

    def of(self, readings: Readings) -> date | None:
        return readings.first if self == Reading.FIRST else readings.swapped


class Witness(Struct, frozen=True, gc=False):
    """What is known of a row apart from its dates."""

    size_days: int | None = None
    header_date: date | None = None


class OpenDate(Struct, frozen=True):
    """A cell that may be either of two days."""

    either: tuple[date, date]
    is_against_size: bool = False
    """Then its column's order gives the first, and only the second fits the fetus."""


class Poll:
    """On how the dates of one kind in one column are to be read."""

    def __init__(self, votes: Counter[Reading], presumed: Reading | None) -> None:
        self.votes = votes
        self.presumed = presumed


class DateColumn:
    """Its dates are typed in numbers, as text, or are stored as dates by a spreadsheet."""

    def __init__(
        self, role: Role, cells: Sequence[Readings | None], stated: DayOrder | None
    ) -> None:
        self.role, self.cells = role, cells
        distinct = {cell for cell in set(cells) if cell}
        stored = [cell for cell in distinct if not cell.is_typed]
        typed = [cell for cell in distinct if cell.is_typed]
        self.has_typed = bool(typed)
        self.written = Counter(
            Reading.FIRST if cell.first else Reading.SWAPPED
            for cell in typed
            if not (cell.first and cell.swapped)
        )
        self.is_mixed = bool(stored and typed) or len(self.written) > 1
        self.could_be_converted = bool(stored) and all(cell.swapped for cell in stored)
        self.is_spelled_out = all(cell.is_spelled_out for cell in stored)
        self.is_half_converted = False
        self.typed = Poll(Counter(self.written), presumed=None)
        if stated:
            by_heading = Reading.FIRST if stated == DayOrder.DAY_FIRST else Reading.SWAPPED
            self.typed.votes[by_heading] += _VOTES_OF_HEADING
        # By chance, fewer than half of all dates fall in a month's first twelve days.
        votes_to_unswap = Counter({Reading.SWAPPED: (len(stored) + 1) // 2})
        self.stored = Poll(votes_to_unswap, presumed=Reading.FIRST)

    def poll_for(self, cell: Readings) -> Poll:
        return self.typed if cell.is_typed else self.stored

    def count_votes(self) -> None:
        self.typed.presumed = _elected(self.typed.votes, _LEAST_VOTES)
        if self.is_half_converted:
            self.stored.presumed = _elected(self.stored.votes, _LEAST_VOTES_TO_UNSWAP)

    @property
    def order(self) -> DayOrder | None:
        """Of its typed dates."""
        orders = {Reading.FIRST: DayOrder.DAY_FIRST, Reading.SWAPPED: DayOrder.MONTH_FIRST}
        presumed = self.typed.presumed
        return orders[presumed] if presumed and self.has_typed else None

    def rows_in_other_order(self) -> list[int]:
        """Those whose date cannot be in the column's order. Their other dates may not be either."""
        presumed = self.typed.presumed
        if presumed is None or self.written.keys() <= {presumed}:
            return []
        typed = ((row, cell) for row, cell in enumerate(self.cells) if cell and cell.is_typed)
        return [row for row, cell in typed if presumed.of(cell) is None]

    def options(self, row: int) -> tuple[date, ...]:
        """The days that a cell may mean, by what is presumed of its column."""
        cell = self.cells[row]
        if cell is None:
            return ()
        presumed = self.poll_for(cell).presumed
        if presumed and (day := presumed.of(cell)):
            return (day,)
        return _every_reading(cell)


def _every_reading(cell: Readings | None) -> tuple[date, ...]:
    return tuple(dict.fromkeys(filter(None, (cell.first, cell.swapped)))) if cell else ()


def _elected(votes: Counter[Reading], least: int) -> Reading | None:
    for reading, count in votes.items():
        if count >= max(least, _MAJORITY * (votes.total() - count)):
            return reading
    return None


def age_by(role: Role, day: date, scan_date: date) -> int:
    return (scan_date - day).days + _AGE_ON_THE_DAY[role]


def _fits(age_days: int, witness: Witness, within_days: int = _FITTING_DAYS) -> bool:
    return witness.size_days is not None and abs(witness.size_days - age_days) <= within_days


def is_possible(age_days: int, witness: Witness) -> bool:
    if age_days not in PREGNANCY_DAYS:
        return False
    return witness.size_days is None or witness.size_days - age_days in _POSSIBLE_LEAD_DAYS


def _is_far_ahead(age_days: int, witness: Witness) -> bool:
    """Early on, even a large fetus is never weeks ahead of its age."""
    lead_days = (witness.size_days or 0) - age_days
    return lead_days > max(_FITTING_DAYS, _LARGEST_LEAD_SHARE * age_days)


class DateTable:
    """The columns of dates of one table, with a witness for each row."""

    def __init__(self, columns: Sequence[DateColumn], witnesses: Sequence[Witness]) -> None:
        self._columns, self._witnesses = columns, witnesses
        self._scan = next((each for each in columns if each.role == Role.SCAN_DATE), None)
        self._claims = [each for each in columns if each is not self._scan]
        # Excel converts the dates that its own order can read, and leaves the others as text.
        self._is_converted = any(map(self._looks_converted, columns))
        for column in columns:
            column.is_half_converted = self._is_converted and column.could_be_converted
            column.count_votes()
        for column in columns:
            self._add_votes_of_other_columns(column)
            if column.has_typed or column.is_half_converted:
                self._add_votes_of_sizes(column)
        for column in columns:
            column.count_votes()
        if any(column.stored.presumed == Reading.SWAPPED for column in columns):
            for column in columns:
                column.stored.votes[Reading.SWAPPED] += _LEAST_VOTES_TO_UNSWAP
                column.count_votes()
        self._rows_in_other_order = {row for each in columns for row in each.rows_in_other_order()}

    def _looks_converted(self, column: DateColumn) -> bool:
        """Dates that are spelled out are rather a person's corrections, unless sizes deny it."""
        if not (column.could_be_converted and column.written):
            return False
        if not column.is_spelled_out:
            return True
        votes = Counter(reading for cell, reading in self._by_sizes(column) if not cell.is_typed)
        return _elected(votes, _LEAST_VOTES) == Reading.SWAPPED

    def _add_votes_of_other_columns(self, column: DateColumn) -> None:
        others = sum((each.written for each in self._columns if each is not column), Counter())
        if reading := _elected(others, 1):
            column.typed.votes[reading] += min(others[reading], _VOTES_OF_OTHER_COLUMNS)

    def _add_votes_of_sizes(self, column: DateColumn) -> None:
        for cell, reading in self._by_sizes(column):
            column.poll_for(cell).votes[reading] += 1

    def _by_sizes(self, column: DateColumn) -> Iterator[tuple[Readings, Reading]]:
        """The cells of which only one reading fits the fetus."""
        row_of = {cell: row for row, cell in enumerate(column.cells) if cell}
        two_ways = (cell for cell in row_of if len(_every_reading(cell)) > 1)
        for cell in islice(two_ways, _ROWS_THAT_VOTE):
            fitting = [
                reading
                for reading in Reading
                if self._can_fit(column, row_of[cell], reading.of(cell))
            ]
            if len(fitting) == 1:
                yield cell, fitting[0]

    def _can_fit(self, column: DateColumn, row: int, day: date | None) -> bool:
        """With any reading of the row's other dates."""
        assert day
        witness = self._witnesses[row]
        if column is self._scan and witness.header_date:
            return day == witness.header_date
        return any(_fits(age, witness) for age in self._ages(column, row, day))

    def _ages(self, column: DateColumn, row: int, day: date) -> Iterator[int]:
        """The ages at the row's scan that follow, if the column's cell means that day."""
        if column is self._scan:
            for claim in self._claims:
                yield from (age_by(claim.role, each, day) for each in claim.options(row))
        else:
            yield from (age_by(column.role, day, each) for each in self._scan_dates(row))

    def _scan_dates(self, row: int) -> tuple[date, ...]:
        written = self._scan.options(row) if self._scan else ()
        header_date = self._witnesses[row].header_date
        if header_date and (header_date in written or not written):
            return (header_date,)
        return written

    def read(self, column: DateColumn, row: int) -> date | OpenDate | None:
        cell = column.cells[row]
        if cell is None:
            return None
        if cell.first is None or cell.swapped is None or cell.first == cell.swapped:
            return cell.first or cell.swapped
        witness = self._witnesses[row]
        if column is self._scan and witness.header_date in (cell.first, cell.swapped):
            return witness.header_date
        presumed = column.poll_for(cell).presumed
        if presumed is None or (cell.is_typed and row in self._rows_in_other_order):
            return self._only_possible(column, row, (cell.first, cell.swapped))
        day, other = cell.first, cell.swapped
        if presumed == Reading.SWAPPED:
            day, other = other, day
        is_suspect = self._is_converted or (column.is_mixed and not cell.is_spelled_out)
        if not self._is_against_size(column, row, day, is_suspect):
            return day
        is_doubted = cell.is_typed and not self._can_be(column, row, day)
        if self._can_fit(column, row, other) or (is_doubted and self._can_be(column, row, other)):
            return OpenDate((day, other), is_against_size=True)
        return day

    def _can_be(self, column: DateColumn, row: int, day: date) -> bool:
        return any(is_possible(age, self._witnesses[row]) for age in self._ages(column, row, day))

    def _only_possible(
        self, column: DateColumn, row: int, either: tuple[date, date]
    ) -> date | OpenDate:
        possible = [day for day in either if self._can_be(column, row, day)]
        return possible[0] if len(possible) == 1 else OpenDate(either)

    def _is_against_size(self, column: DateColumn, row: int, day: date, is_suspect: bool) -> bool:
        witness = self._witnesses[row]
        if witness.size_days is None or column.role == Role.CRL_DATE:
            return False
        for age in self._ages(column, row, day):
            is_near = _fits(age, witness, _SUSPECT_DAYS)
            may_be_right = is_near if is_suspect else is_possible(age, witness)
            if may_be_right and not _is_far_ahead(age, witness):
                return False
        return True
