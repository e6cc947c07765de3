"""Saying which of a table's columns were read, as what, and which were not."""

from collections.abc import Iterator, Sequence

from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.quantities import QUANTITIES
from fetometry.sources.sheets.dates import DatesRead
from fetometry.sources.sheets.header import Column, Unread
from fetometry.sources.sheets.table import SUMMARY_ROWS, Table
from fetometry.sources.sheets.visit import SAY_WHAT_IT_IS, UNREAD_DATES, Visit

SHEET_READ = NoticeKind("sheet-read", "Rows in {title}: {rows:,}. Read: {columns}.")
SIDE_BY_SIDE = NoticeKind("side-by-side", "Its visits stand side by side, and now have a row each.")
COLUMNS_UNREAD = NoticeKind("columns-unread", "Not read, since {why}: {headings}.")
COLUMNS_MAY_DATE = NoticeKind(
    "unread-column",
    "Not read, since {why}: {headings}. No pregnancy with such a cell is dated by its size.",
    command=SAY_WHAT_IT_IS,
)
CELLS_UNREAD = NoticeKind("cells-unread", "Cells that are not used: {count:,}. Their rows say why.")
_LINES_LISTED = 10


def account_of(table: Table, visits: Sequence[Visit], found: DatesRead) -> Iterator[Notice]:
    read = tuple(_read_as(column, found) for column in table.columns if column.role)
    title = f"sheet {table.name}" if table.name else "the sheet"
    yield SHEET_READ(title=title, rows=len(table.rows), columns=read)
    if table.visit_labels:
        yield SIDE_BY_SIDE()
    unread: dict[Unread, list[str]] = {}
    for column in table.columns:
        why = Unread.MAY_DATE if column.index in found.may_date else column.unread
        if why and (column.heading or any(table.texts[column.index])):
            unread.setdefault(why, []).append(column.heading or f"column {column.letters}")
    for why, headings in unread.items():
        kind = COLUMNS_MAY_DATE if why == Unread.MAY_DATE else COLUMNS_UNREAD
        yield kind(why=why, headings=tuple(headings), heading=headings[0])
    if lines := table.summary_lines:
        more = ("and more",) if len(lines) > _LINES_LISTED else ()
        yield SUMMARY_ROWS(lines=(*lines[:_LINES_LISTED], *more))
    notices = (notice for visit in visits for _, notice in visit.unread)
    if count := sum(notice.kind is not UNREAD_DATES for notice in notices):
        yield CELLS_UNREAD(count=count)


def _read_as(column: Column, found: DatesRead) -> str:
    meaning = column.meaning
    assert meaning
    details: list[str | None] = [meaning.stated.calipers]
    if meaning.is_in_words:
        details.append("words only")
    elif meaning.quantity:
        unit = meaning.stated.unit or QUANTITIES[meaning.quantity].unit.symbol
        details.append(None if unit in column.heading else unit)
    if meaning.fetus:
        details.append(f"fetus {meaning.fetus}")
    if meaning.series:
        details.append("a repeat")
    if meaning.quadrant:
        details.append("a quadrant, added to the others")
    if dates := found.dates.get(column.index):
        details.append(dates.order)
        if dates.is_half_converted:
            details.append("half converted by a spreadsheet")
    details.append(found.age_units.get(column.index))
    if column.index in found.following_size:
        details.append("it only follows each visit's size")
    words = column.heading
    if not column.heading.casefold().startswith(meaning.name.casefold()) or column.is_mapped:
        words += f" as {meaning.name}"
    stated = "; ".join(filter(None, details))
    return f"{words} ({stated})" if stated else words
