"""The sheet of visits, read as people keep it. A bad cell costs its row."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from fetometry.model.anatomy import EXAM_LENGTHS
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import Sex
from fetometry.obstetrics.charts import sex_of
from fetometry.obstetrics.dating import parse_date
from fetometry.settings import is_missing
from fetometry.sources.fetus_names import label_of
from fetometry.tables import Row, read_rows, rows_of_table

LENGTH_COLUMNS = {f"{name}_mm": name for name in EXAM_LENGTHS}
_DATES = ("scan_date", "lmp", "edd")
_SPELLINGS = {
    "folder": ("directory", "folder name", "path"),
    "study_uid": ("study instance uid",),
    "patient_id": ("patient", "mrn", "participant id", "subject id"),
    "pregnancy": ("pregnancy id",),
    "scan_date": ("date of scan", "study date", "visit date", "exam date"),
    "lmp": ("lmp date", "last menstrual period"),
    "edd": ("due date", "estimated due date"),
    "crl_mm": ("crl",),
    "fetus": ("fetus id", "foetus"),
    "fetuses": ("number of fetuses", "foetuses"),
    "sex": ("fetal sex",),
    "operator": ("sonographer",),
    **{column: (name, f"reported {column}") for column, name in LENGTH_COLUMNS.items()},
}
_IN_CENTIMETRES = {f"{name}_cm": f"{name}_mm" for name in (*EXAM_LENGTHS, "crl")}
_LAST_RESORTS = {"scan_date": "date"}
_NUMERIC_DATE = re.compile(r"(\d\d?)[-/. ](\d\d?)[-/. ](\d{4}|\d\d)(?:[ T]+\d\d?:\d\d.*)?")
_EXCEL_DAY_0 = date(1899, 12, 30)
_EXCEL_DAYS = re.compile(r"([2-7]\d{4})([.,]\d+)?")
_COUNTS = {"single": 1, "singleton": 1, "twin": 2, "twins": 2, "triplets": 3}


class Visit(Struct):
    """One row of the sheet."""

    line: int
    cells: Sequence[object]
    """As they were written."""
    problem: str | None = None
    folder: str = ""
    study_uid: str = ""
    patient_id: str = ""
    pregnancy: str = ""
    operator: str = ""
    fetus_as_written: str = ""
    fetus: str | None = None
    fetuses: int | None = None
    sex: Sex | None = None
    scan_date: date | None = None
    lmp: date | None = None
    edd: date | None = None
    crl_mm: float | None = None
    reported_mm: dict[str, float] = {}


class Sheet(Struct, frozen=True):
    headings: Sequence[str] = ()
    columns: Sequence[str] = ()
    """What each heading stands for, or nothing."""
    visits: Sequence[Visit] = ()
    is_text: bool = False


def _day_orders(cells: Iterable[str]) -> set[bool]:
    """Whether the day comes first, by each date of a column that can be read in one way only."""
    pairs = [(int(m[1]), int(m[2])) for cell in set(cells) if (m := _NUMERIC_DATE.fullmatch(cell))]
    return {a > 12 for a, b in pairs if min(a, b) <= 12 < max(a, b) <= 31}


def _date_reader(orders: set[bool]) -> Callable[[str], date]:
    @cache
    def read(text: str) -> date:
        if days := _EXCEL_DAYS.fullmatch(text):
            return _EXCEL_DAY_0 + timedelta(int(days[1]))
        if (parts := _NUMERIC_DATE.fullmatch(text)) and len(orders) == 1:
            first, second, year = map(int, parts.groups())
            day, month = (first, second) if True in orders else (second, first)
            try:
                return parse_date(date(year + 2000 * (year < 100), month, day))
            except ValueError:
                pass
        return parse_date(text)

    return read


def _length_mm(row: Row, column: str) -> float:
    unit = "cm" if row.cells[column].lower().endswith("cm") or column.endswith("_cm") else "mm"
    if (number := row.number(column, unit)) <= 0:
        raise row.fault(f"{column} should be above zero. Leave it empty if unknown.")
    return number * 10 if unit == "cm" else number


def _count(row: Row) -> int:
    count = _COUNTS.get(row.cells["fetuses"].lower()) or row.number("fetuses")
    if count not in range(1, 9):
        raise row.fault(f"fetuses should be a count such as 1 or 2, but is {count:g}.")
    return int(count)


def _fill(visit: Visit, row: Row, column: str, read_date: dict[str, Callable[[str], date]]) -> None:
    meaning = _IN_CENTIMETRES.get(column, column)
    if meaning in LENGTH_COLUMNS:
        visit.reported_mm[LENGTH_COLUMNS[meaning]] = _length_mm(row, column)
    elif column in read_date or column == "sex":
        try:
            setattr(visit, column, read_date.get(column, sex_of)(row.cells[column]))
        except UsageError as error:
            raise row.fault(f"{column}: {error}") from error
    elif meaning == "crl_mm":
        visit.crl_mm = _length_mm(row, column)
    elif column == "fetuses":
        visit.fetuses = _count(row)
    elif column == "fetus":
        visit.fetus_as_written = row.text(column)
        visit.fetus = label_of(row.text(column))
    else:
        setattr(visit, column, row.text(column))


def _visits(rows: list[Row]) -> list[Visit]:
    columns = [column for column in dict.fromkeys(rows[0].columns) if column]
    read_date = {
        column: _date_reader(_day_orders(row.cells.get(column, "") for row in rows))
        for column in _DATES
    }
    visits = []
    for row in rows:
        visits.append(visit := Visit(row.line, row.raw, row.problem))
        for column in columns:
            try:
                if not row.is_blank(column):
                    _fill(visit, row, column, read_date)
            except UsageError as error:
                visit.problem = visit.problem or str(error)
    return visits


def read_sheet(source: Any) -> Sheet:
    """From the path of a CSV file or a workbook, or from a DataFrame."""
    spellings = _SPELLINGS | dict.fromkeys(_IN_CENTIMETRES, ())
    if isinstance(source, str | os.PathLike):
        rows = list(read_rows(Path(source), (), spellings, _LAST_RESORTS, is_lenient=True))
    elif hasattr(source, "itertuples"):
        table = source if source.index.names == [None] else source.reset_index()
        cells = (
            [None if is_missing(c) else c for c in row] for row in table.itertuples(False, None)
        )
        rows = list(rows_of_table(list(map(str, table.columns)), cells, spellings, _LAST_RESORTS))
    else:
        raise UsageError(
            f"The visits should be a path or a DataFrame, not {type(source).__name__}."
        )
    if not rows:
        raise UsageError("The sheet of visits has no rows below its header.")
    return Sheet(rows[0].headings, rows[0].columns, _visits(rows), bool(rows[0].separator))
