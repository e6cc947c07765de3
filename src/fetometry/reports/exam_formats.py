"""The files that an exam can be written as."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from fetometry.obstetrics.exam import Exam
from fetometry.reports.exam_data import CSV_HEADER, exams_csv, exams_json


@dataclass(frozen=True, slots=True)
class Format:
    render: Callable[[Sequence[Exam]], bytes]
    holds_many: bool
    signature: bytes
    """Found near the start of every such file that we write."""
    suffix: str
    media_type: str


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _html(exams: Sequence[Exam]) -> bytes:
    from fetometry.reports.html import html_report

    return _encoded(html_report(exams[0]))


def _sr(exams: Sequence[Exam]) -> bytes:
    from fetometry.reports.sr import structured_report

    return structured_report(exams[0])


FORMATS = {
    "json": Format(
        lambda exams: _encoded(exams_json(exams)),
        True,
        b'{\n "fetometry": ',
        "json",
        "application/json",
    ),
    "csv": Format(
        lambda exams: _encoded(exams_csv(exams)), True, _encoded(CSV_HEADER), "csv", "text/csv"
    ),
    "html": Format(_html, False, b"<!-- fetometry ", "html", "text/html"),
    "sr": Format(_sr, False, b"fetometry biometry", "dcm", "application/dicom"),
}
