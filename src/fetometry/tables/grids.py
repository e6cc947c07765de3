"""A file as grids of cells: one for a CSV file, and one for each sheet of a workbook."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.tables import formulas

if TYPE_CHECKING:
    from python_calamine import CalamineWorkbook

Cells = Sequence[object]
HEADER_SEARCH_ROWS = 50
EXCEL_DAY_0 = date(1899, 12, 30)
_MAC_EXCEL_DAY_0 = date(1904, 1, 1)
_COUNTS_FROM_1904 = re.compile(rb"date1904=.(1|true)")
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a formula that has no value yet, as an error would."""
_SETTINGS_BYTES = 1 << 16
_ZIP_START, _OLD_EXCEL_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The first that fits is taken. Hardly any other text is valid UTF-8 by chance."""
_SEPARATORS = ",;\t|"
_MAX_MEGABYTES = 256


class Grid(Struct, frozen=True):
    rows: Sequence[Cells]
    lines: Sequence[int]
    """Each row's number, as the user's editor shows it."""
    name: str = ""
    """Of a workbook's sheet."""
    separator: str = ""
    """Of a text file."""
    is_hidden: bool = False
    """Then its rows are not read."""
    day_0: date = EXCEL_DAY_0
    """From which a date that is written as a number counts."""


def read_grids(path: Path, has_header: Callable[[Sequence[Cells]], bool]) -> list[Grid]:
    """Text is split by the first separator that gives its top rows a header, if any does."""
    try:
        if path.stat().st_size > _MAX_MEGABYTES << 20:
            raise ValueError(f"it is over {_MAX_MEGABYTES} MB")
        content = path.read_bytes()
        if content.startswith((_ZIP_START, _OLD_EXCEL_START)):
            return _workbook_grids(content)
        return _text_grids(content, has_header)
    except UsageError:
        raise
    except (OSError, ValueError, csv.Error) as error:
        raise UsageError(f"Cannot read {path}: {error}.") from error


def _text_grids(content: bytes, has_header: Callable[[Sequence[Cells]], bool]) -> list[Grid]:
    from charset_normalizer import from_bytes

    possible = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1)
    text = str(min(possible, key=lambda each: _ENCODINGS.index(each.encoding), default=""))
    text = text.replace("\0", "")  # Exports of fixed width pad with these.
    for separator in _SEPARATORS:
        top = [cells for _, cells in islice(_numbered_rows(text, separator), HEADER_SEARCH_ROWS)]
        if has_header(top):
            lines, rows = zip(*_numbered_rows(text, separator), strict=True)
            _check_quotes(text, separator, lines)
            return [Grid(rows, lines, separator=separator)]
    return []


def _numbered_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, None), delimiter=separator, skipinitialspace=True)
    for cells in reader:
        yield reader.line_num, cells


def _check_quotes(text: str, separator: str, ends: Sequence[int]) -> None:
    """A quote that is never closed would swallow the rows after it."""
    if ends[-1] == len(ends):
        return
    lines = io.StringIO(text, None).readlines()
    for before, end in pairwise((0, *ends)):
        try:
            if end - before > 1:
                spanned = lines[before:end]
                list(csv.reader(spanned, delimiter=separator, skipinitialspace=True, strict=True))
        except csv.Error as error:
            raise ValueError(f"a quote on line {before + 1} is not closed") from error


def _workbook_grids(content: bytes) -> list[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    grids = []
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        xlsx = _as_xlsx(content)
        day_0 = _day_0(xlsx) if xlsx else EXCEL_DAY_0
        for sheet in workbook.sheets_metadata:
            if sheet.visible != SheetVisibleEnum.Visible:
                grids.append(Grid((), (), sheet.name, is_hidden=True))
            elif sheet.typ == SheetTypeEnum.WorkSheet:
                rows = _rows_of_sheet(workbook, sheet.name)
                if xlsx:
                    _mark_uncalculated(rows, formulas.uncalculated_cells(xlsx, sheet.name))
                grids.append(Grid(rows, range(1, len(rows) + 1), sheet.name, day_0=day_0))
    except (CalamineError, zipfile.BadZipFile, KeyError, SyntaxError) as error:
        raise ValueError("it is damaged, or not a workbook") from error
    return grids


def _as_xlsx(content: bytes) -> zipfile.ZipFile | None:
    if not content.startswith(_ZIP_START):
        return None
    archive = zipfile.ZipFile(io.BytesIO(content))
    return archive if formulas.SETTINGS in archive.namelist() else None


def _day_0(xlsx: zipfile.ZipFile) -> date:
    """Calamine applies the workbook's epoch to cells that are formatted as dates, and no others."""
    with xlsx.open(formulas.SETTINGS) as file:
        counts_from_1904 = _COUNTS_FROM_1904.search(file.read(_SETTINGS_BYTES))
    return _MAC_EXCEL_DAY_0 if counts_from_1904 else EXCEL_DAY_0


def _mark_uncalculated(rows: list[list[object]], places: Iterable[tuple[int, int]]) -> None:
    """A row of nothing else, as where a formula is filled down ahead of use, is empty."""
    marked = set()
    for row, column in places:
        if row < len(rows) and column < len(rows[row]):
            rows[row][column] = UNCALCULATED
            marked.add(row)
    for row in marked:
        if all(cell in ("", UNCALCULATED) for cell in rows[row]):
            rows[row] = []


def _rows_of_sheet(workbook: "CalamineWorkbook", name: str) -> list[list[object]]:
    """An error comes as the text that Excel shows, such as #REF!."""
    from python_calamine import CellError, MergedCellsNotSupported

    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        merged = []
    rows: list[list[object]] = [
        [cell.value if type(cell) is CellError else cell for cell in cells]
        for cells in sheet.to_python(skip_empty_area=False, preserve_errors=True)
    ]
    # A cell that is merged over several rows holds for each.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            if left < len(row):
                row[left] = rows[top][left]
    return rows
