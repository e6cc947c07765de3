"""A CSV file, a workbook or a DataFrame, as visits and an account of what was read."""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from fetometry.model.arguments import is_missing
from fetometry.model.errors import UsageError
from fetometry.model.notices import Notice, NoticeKind
from fetometry.sources.sheets.account import account_of
from fetometry.sources.sheets.day_order import Witness
from fetometry.sources.sheets.header import (
    Column,
    ColumnMap,
    HeaderRows,
    find_header,
    header_at,
    without_rivals,
)
from fetometry.sources.sheets.headings import meaning_as_mapped
from fetometry.sources.sheets.reading import read_visits
from fetometry.sources.sheets.roles import NAMING, Preference, Role
from fetometry.sources.sheets.side_by_side import with_series_settled
from fetometry.sources.sheets.table import Table
from fetometry.sources.sheets.visit import Visit
from fetometry.tables.cells import text_of
from fetometry.tables.grids import Grid, read_grids

HIDDEN_SHEET = NoticeKind("hidden-sheet", "Sheet {name} is not read: it is hidden.")
OTHER_SHEET = NoticeKind("other-sheet", "Sheet {name} is not read: it has no header of visits.")
NO_HEADER = NoticeKind(
    "no-header",
    "{place} has no header row with two known headings, such as patient_id, scan_date, lmp or HC.",
    command='Say what its own headings mean, as in --column "Datum=scan_date".',
)


class Sheet(Struct, frozen=True):
    """All the visible sheets that hold visits, as one."""

    visits: Sequence[Visit] = ()
    tables: Sequence[Table] = ()
    account: Sequence[Notice] = ()
    """Which sheets and columns were read, as what, and which were not."""
    left_out: Sequence[Notice] = ()
    is_text: bool = False

    @classmethod
    def of(
        cls,
        tables: Sequence[Table],
        left_out: Sequence[Notice],
        is_text: bool,
        witnesses: Mapping[tuple[str, int], Witness],
    ) -> "Sheet":
        visits: list[Visit] = []
        account: list[Notice] = []
        for table in tables:
            own, dates_read = read_visits(table, len(visits), witnesses)
            visits += own
            account += account_of(table, own, dates_read)
        if len(tables) > 1:
            _share_ids(tables, visits)
        return cls(visits, tables, [*account, *left_out], left_out, is_text)

    def seen_with(self, witnesses: Mapping[tuple[str, int], Witness]) -> "Sheet":
        """Read again, now that the scans can tell which of a date's numbers is the day."""
        return Sheet.of(self.tables, self.left_out, self.is_text, witnesses)


def _share_ids(tables: Sequence[Table], visits: Sequence[Visit]) -> None:
    """A sheet with two IDs for each patient tells who is who in one that has the lesser only."""
    better_ids: dict[tuple[str, str], str] = {}
    heading_of: dict[str, str] = {}
    for table in tables:
        for best in table.with_roles(Role.PATIENT_ID):
            heading_of[table.name] = best.heading.casefold()
            for column in filter(_is_a_lesser_id, table.columns):
                ids = zip(table.texts[column.index], table.texts[best.index], strict=True)
                heading = column.heading.casefold()
                better_ids |= {(heading, lesser): id_ for lesser, id_ in ids if lesser and id_}
    for visit in visits:
        known_as = heading_of.get(visit.sheet, ""), visit.patient_id
        visit.patient_id = better_ids.get(known_as, visit.patient_id)


def _is_a_lesser_id(column: Column) -> bool:
    """A bare "ID" beside a better one may only number the rows."""
    meaning = column.meaning
    if meaning is None or not column.unread:
        return False
    return meaning.role == Role.PATIENT_ID and meaning.preference != Preference.LAST_RESORT


def read_sheet(source: Any, mapping: ColumnMap | None = None) -> Sheet:
    """From the path of a CSV file or a workbook, or from a DataFrame."""
    mapping = _checked(mapping or {})
    if isinstance(source, str | os.PathLike):
        tables, left_out, is_text = _tables_of_file(Path(source), mapping)
    elif hasattr(source, "itertuples"):
        tables, left_out, is_text = [_table_of_frame(source, mapping)], [], False
    else:
        kind = type(source).__name__
        raise UsageError(f"The visits should be a path or a DataFrame, not {kind}.")
    columns = [column for table in tables for column in table.written_columns]
    for name in mapping:
        if not any(column.mapped_as == name for column in columns):
            headings = ", ".join(dict.fromkeys(filter(None, (c.heading for c in columns))))
            raise UsageError(f"The sheet has no column {name!r}. It has {headings}.")
    if not any(table.rows for table in tables):
        raise UsageError("The sheet of visits has no rows below its header.")
    return Sheet.of(tables, left_out, is_text, {})


def _checked(mapping: object) -> ColumnMap:
    if not isinstance(mapping, Mapping):
        raise UsageError('The columns should be a dict, such as {"Termin": "edd"}.')
    texts = {str(name): str(wanted) for name, wanted in mapping.items()}
    for name, wanted in texts.items():
        meaning_as_mapped(wanted, name)
    return texts


def _tables_of_file(path: Path, mapping: ColumnMap) -> tuple[list[Table], list[Notice], bool]:
    grids = read_grids(path, lambda top: find_header(top, mapping) is not None)
    headers = {grid.name: header for grid in grids if (header := find_header(grid.rows, mapping))}
    if not headers:
        raise UsageError(NO_HEADER(place=path))
    # Beside sheets that say whose their rows are, one that does not is a chart or a summary.
    named = {name: each for name, each in headers.items() if _says_whose(each.columns)}
    headers = named or headers
    for grid in grids:
        if grid.name not in headers and (header := _header_of_unknown_dates(grid, mapping)):
            headers[grid.name] = header
    tables = []
    for grid in grids:
        if header := headers.get(grid.name):
            name = grid.name if len(headers) > 1 else ""
            place = f"Sheet {name} of {path}" if name else str(path)
            tables.append(Table.of(grid, header.end, _settled(header, place), name))
    return tables, list(_left_out(grids, headers)), bool(grids[0].separator)


def _settled(header: HeaderRows, place: str) -> list[Column]:
    return without_rivals(with_series_settled(header.columns), place)


def _header_of_unknown_dates(grid: Grid, mapping: ColumnMap) -> HeaderRows | None:
    """Of a sheet of patients whose only other headings are not known, but may date them."""
    header = find_header(grid.rows, mapping, least=1)
    if header is None or not _says_whose(header.columns):
        return None
    table = Table.of(grid, header.end, with_series_settled(header.columns), grid.name)
    _, dates_read = read_visits(table, 0, {})
    return header if dates_read.may_date else None


def _says_whose(columns: Sequence[Column]) -> bool:
    return any(column.role in (*NAMING, Role.SCAN_DATE) for column in columns)


def _left_out(grids: Sequence[Grid], read: Mapping[str, object]) -> Iterator[Notice]:
    for grid in grids:
        if grid.is_hidden:
            yield HIDDEN_SHEET(name=grid.name)
        elif grid.rows and grid.name not in read:
            yield OTHER_SHEET(name=grid.name)


def _table_of_frame(frame: Any, mapping: ColumnMap) -> Table:
    """Its first row is line 2, as it would be in a file."""
    if frame.index.names != [None]:
        frame = frame.reset_index()
    headings = [
        " ".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    rows = [
        [None if is_missing(cell) else cell for cell in row]
        for row in frame.itertuples(index=False, name=None)
    ]
    header = header_at([headings, *(list(map(text_of, row)) for row in rows[:1])], 0, mapping)
    if not header.known:
        raise UsageError(NO_HEADER(place="The table"))
    grid = Grid([headings, *rows], range(1, len(rows) + 2))
    return Table.of(grid, header.end, _settled(header, "The table"), "")
