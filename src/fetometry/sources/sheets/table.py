"""The rows below one header, and those of them that are no visits."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from typing import Any, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.quantities import QUANTITIES
from fetometry.sources.sheets.header import Column, header_at
from fetometry.sources.sheets.roles import DATES, NAMING, Role
from fetometry.sources.sheets.side_by_side import Stacking, stacking_of
from fetometry.sources.sheets.values import is_error, says_unknown, unit_shown_by
from fetometry.sources.sheets.visit import BAD_CELL, UNKNOWN_CELL, Visit
from fetometry.tables.cells import BLANKS, names_a_total, text_of
from fetometry.tables.grids import UNCALCULATED, Cells, Grid

Value = TypeVar("Value")
SUMMARY_ROWS = NoticeKind("summary-rows", "Passed over as totals, headings or notes: line {lines}.")
SECOND_HEADER = NoticeKind(
    "second-header",
    "{place} is a second header, with other columns than the first. Give each table its own sheet.",
)
_NO_VALUE_YET = "Its formula has no value yet. Open the workbook in a spreadsheet, and save it."
QUADRANTS = 4
_FLOW_AND_FLUID = ("UA_EDF", "DVP", "AFI")
_DITTO = re.compile(r"-?[\"“”„〃]+-?|''|ditto|idem|same|(same )?as above", re.IGNORECASE)
_DIGIT = re.compile(r"\d")
_NOTE = re.compile(r"\W+|(\S+\s+){3}.+", re.DOTALL)
"""A rule, or four words or more."""


class Table(Struct, frozen=True):
    name: str
    """Of its sheet, if several are read."""
    columns: Sequence[Column]
    written_columns: Sequence[Column]
    """As the sheet has them, which differs if its visits stand side by side."""
    rows: Sequence[Cells]
    lines: Sequence[int]
    texts: Sequence[Sequence[str]]
    """By column, and then by row."""
    overflowing: frozenset[int]
    """The rows that have more cells than there are headings."""
    summary_lines: tuple[int, ...]
    has_decimal_commas: bool
    day_0: date
    visit_labels: Sequence[str] = ()
    """Of each row, if the visits stood side by side and now have a row each."""

    @classmethod
    def of(cls, grid: Grid, first_row: int, columns: Sequence[Column], name: str) -> "Table":
        width = len(columns)
        rows: list[Cells] = []
        lines, all_texts, summary_lines, overflowing = [], [], [], set()
        as_text: Callable[[Any], str] = str.strip if grid.separator else text_of
        is_summary = _summary_test(columns, grid.rows[:first_row])
        for line, cells in zip(grid.lines[first_row:], grid.rows[first_row:], strict=True):
            texts = list(map(as_text, cells))
            if not any(texts):
                continue
            if len(texts) != width:
                if any(texts[width:]):
                    overflowing.add(len(rows))
                texts = [*texts, *("" for _ in range(width))][:width]
            if is_summary(texts):
                overflowing.discard(len(rows))
                summary_lines.append(line)
                continue
            if not _DIGIT.search("".join(texts)) and _is_another_header(texts, columns):
                raise UsageError(SECOND_HEADER(place=Visit(0, line, (), name).place))
            rows.append(cells)
            lines.append(line)
            all_texts.append(texts)
        table = cls(
            name,
            columns,
            columns,
            rows,
            lines,
            _by_column(all_texts, width),
            frozenset(overflowing),
            tuple(summary_lines),
            grid.separator == ";",
            grid.day_0,
        )
        if stacking := stacking_of(columns):
            table = table._stacked(stacking)
        columns = [_with_shown_unit(each, table.texts[each.index]) for each in table.columns]
        filled = list(map(_with_dittos_filled, columns, table.texts))
        return replace(table, columns=columns, texts=filled)

    def _stacked(self, stacking: Stacking) -> Self:
        origins, labels, rows = [], [], []
        for origin, written in enumerate(self.rows):
            for label, cells in stacking.rows_of(written):
                origins.append(origin)
                labels.append(label)
                rows.append(cells)
        return replace(
            self,
            columns=stacking.columns,
            rows=rows,
            lines=[self.lines[origin] for origin in origins],
            texts=_by_column([list(map(text_of, row)) for row in rows], len(stacking.columns)),
            overflowing=frozenset(n for n, row in enumerate(origins) if row in self.overflowing),
            visit_labels=labels,
        )

    def with_roles(self, *roles: Role) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def read(
        self,
        column: Column,
        visits: Sequence[Visit],
        reader: Callable[[str], Value],
        on_unread: Callable[[Visit], None] | None = None,
    ) -> Iterator[tuple[Visit, Value]]:
        """Each visit whose cell has a value, with it. Any other cell is noted on its visit.

        A text that comes again, as most do, is read once.
        """
        assert column.meaning
        texts = self.texts[column.index]
        values: dict[str, Value] = {}
        faults: dict[str, str | None] = {}
        blanks = _blanks(column, texts)
        for text in set(texts):
            try:
                if text.lower() in blanks:
                    continue
                if text == UNCALCULATED:
                    faults[text] = _NO_VALUE_YET
                elif is_error(text):
                    faults[text] = f"It holds the error {text}."
                elif says_unknown(text) and not _may_be_a_finding(column, text):
                    faults[text] = None
                else:
                    values[text] = reader(text)
            except UsageError as error:
                faults[text] = str(error)
        for visit, text in zip(visits, texts, strict=True):
            if text in values:
                yield visit, values[text]
            elif text in faults:
                notice = _cell_notice(visit, column, text, faults[text])
                visit.add_unread(column.meaning.name, notice)
                if on_unread and faults[text]:
                    on_unread(visit)


def _by_column(rows: Sequence[Sequence[str]], width: int) -> list[Sequence[str]]:
    return list(zip(*rows, strict=True)) or [() for _ in range(width)]


def _with_dittos_filled(column: Column, texts: Sequence[str]) -> Sequence[str]:
    """Of who and when. Under an LMP, "same" may speak of her last visit, in another row."""
    if column.role not in (*NAMING, Role.SCAN_DATE):
        return texts
    dittos = set(filter(_DITTO.fullmatch, set(texts)))
    if not dittos:
        return texts
    filled = [texts[0]]
    for text in texts[1:]:
        filled.append(filled[-1] if text in dittos else text)
    return filled


def _may_be_a_finding(column: Column, text: str) -> bool:
    is_flow_or_fluid = column.meaning is not None and column.meaning.quantity in _FLOW_AND_FLUID
    is_a_question = column.meaning is not None and bool(column.meaning.asked_flows)
    return is_flow_or_fluid and not is_a_question and text.lower() == "not seen"


def _blanks(column: Column, texts: Sequence[str]) -> frozenset[str]:
    """Of flow or fluid, "none" may be the finding itself. So may a minus, beside a plus."""
    if column.meaning is None or column.meaning.quantity not in _FLOW_AND_FLUID:
        return BLANKS
    return BLANKS - ({"none", "-"} if "+" in texts or "+ve" in texts else {"none"})


def _with_shown_unit(column: Column, texts: Sequence[str]) -> Column:
    meaning = column.meaning
    quantity = QUANTITIES.get(meaning.quantity or "") if meaning else None
    if not (meaning and quantity and quantity.usual_mm) or meaning.stated.unit:
        return column
    if meaning.quadrant:
        quantity = dataclasses.replace(quantity, usual_mm=quantity.usual_mm / QUADRANTS)
    stated = replace(meaning.stated, unit=unit_shown_by(texts, quantity))
    return replace(column, meaning=replace(meaning, stated=stated))


def _cell_notice(visit: Visit, column: Column, text: str, fault: str | None) -> Notice:
    if fault is None:
        return UNKNOWN_CELL(place=visit.place, heading=column.heading, text=text)
    return BAD_CELL(place=visit.place, heading=column.heading, why=fault)


def _is_another_header(texts: list[str], columns: Sequence[Column]) -> bool:
    """One that would put other things under the first one's headings."""
    others = header_at([texts], 0, {}).columns
    known = [(other, own) for other, own in zip(others, columns, strict=True) if other.role]
    is_header = 2 * len(known) > sum(column.role is not None for column in columns) > 1
    return is_header and any(other.meaning != own.meaning for other, own in known)


def _summary_test(columns: Sequence[Column], above: Sequence[Cells]) -> Callable[[list[str]], bool]:
    """A total has no date, so that a patient called Max stays. Pasting may repeat the header."""
    dated = [column.index for column in columns if column.role in DATES]
    folders = [column.index for column in columns if column.role == Role.FOLDER]
    headers = {tuple(filter(None, map(text_of, cells))) for cells in above}

    def is_summary(texts: list[str]) -> bool:
        for index in dated:
            if texts[index][:1].isdigit() and not texts[index].isdecimal():
                return False
        filled = tuple(filter(None, texts))
        if len(filled) == 1 and not any(texts[index] for index in folders):
            return bool(_NOTE.fullmatch(filled[0])) or names_a_total(filled[0])
        return filled in headers or bool(filled and names_a_total(filled[0]))

    return is_summary
