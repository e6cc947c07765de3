"""The files that an exam can be written as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fetometry.exams.exam import Exam
from fetometry.exams.exam_json import exams_json
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_rows
from fetometry.reports.sheets import encoded, table_bytes


@dataclass(frozen=True, slots=True)
class RenderOptions:
    suffix: str = ""
    identify: bool = False
    comment: str = ""


@dataclass(frozen=True, slots=True)
class Format:
    render: Callable[[Sequence[Exam], RenderOptions], bytes]
    holds: Literal["all", "study", "fetus"]
    """How much goes into one file."""
    suffixes: tuple[str, ...]
    media_type: str


def _json(exams: Sequence[Exam], _: RenderOptions) -> bytes:
    return encoded(exams_json(exams))


def _table(exams: Sequence[Exam], options: RenderOptions) -> bytes:
    return table_bytes(EXAM_COLUMNS, exam_rows(exams), options.suffix)


def _html(exams: Sequence[Exam], options: RenderOptions) -> bytes:
    from fetometry.reports.html import html_report

    return encoded(html_report(exams[0], identify=options.identify, comment=options.comment))


def _pdf(exams: Sequence[Exam], options: RenderOptions) -> bytes:
    from fetometry.reports.pdf import pdf_report

    return pdf_report(exams, options.comment, identify=options.identify)


def _sr(exams: Sequence[Exam], _: RenderOptions) -> bytes:
    from fetometry.reports.sr import structured_report

    return structured_report(exams)


FORMATS = {
    "json": Format(_json, "all", (".json",), "application/json"),
    "csv": Format(_table, "all", (".csv", ".xlsx"), "text/csv"),
    "html": Format(_html, "fetus", (".html", ".htm"), "text/html"),
    "pdf": Format(_pdf, "study", (".pdf",), "application/pdf"),
    "sr": Format(_sr, "study", (".dcm",), "application/dicom"),
}
