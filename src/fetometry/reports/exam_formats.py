"""The files that an exam can be written as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fetometry.exams.exam import Exam
from fetometry.exams.exam_json import exams_json
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_cells
from fetometry.reports.sheets import encoded, table_bytes


@dataclass(frozen=True, slots=True)
class Wishes:
    suffix: str = ""
    identify: bool = False


@dataclass(frozen=True, slots=True)
class Format:
    render: Callable[[Sequence[Exam], Wishes], bytes]
    holds: Literal["all", "study", "fetus"]
    """How much goes into one file."""
    suffixes: tuple[str, ...]
    media_type: str


def _json(exams: Sequence[Exam], _: Wishes) -> bytes:
    return encoded(exams_json(exams))


def _table(exams: Sequence[Exam], wishes: Wishes) -> bytes:
    return table_bytes(EXAM_COLUMNS, map(exam_cells, exams), wishes.suffix)


def _html(exams: Sequence[Exam], wishes: Wishes) -> bytes:
    from fetometry.reports.html import html_report

    return encoded(html_report(exams[0], identify=wishes.identify))


def _sr(exams: Sequence[Exam], _: Wishes) -> bytes:
    from fetometry.reports.sr import structured_report

    return structured_report(exams)


FORMATS = {
    "json": Format(_json, "all", (".json",), "application/json"),
    "csv": Format(_table, "all", (".csv", ".xlsx"), "text/csv"),
    "html": Format(_html, "fetus", (".html", ".htm"), "text/html"),
    "sr": Format(_sr, "study", (".dcm",), "application/dicom"),
}
