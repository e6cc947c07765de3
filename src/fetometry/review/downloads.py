"""The files that the page offers."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from starlette.responses import Response

from fetometry.exams.exam import Exam
from fetometry.labels.export import export_labels
from fetometry.reports import exam_text
from fetometry.reports.exam_contents import made_by, patient_of
from fetometry.reports.exam_files import file_name_of
from fetometry.reports.exam_formats import Format, RenderOptions
from fetometry.reports.pregnancy_contents import pregnancy_contents, visit_name
from fetometry.reports.result_tables import CSV_COLUMNS, csv_row
from fetometry.reports.sheets import csv_header, encoded
from fetometry.review.worklist import Worklist

_LONGEST_NAME = 60
PREGNANCY = "pregnancy"


def _download(content: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


def report(
    exams: Sequence[Exam], form: Format, exam_name: str, fetus: str | None, options: RenderOptions
) -> Response:
    holds_one_fetus = form.holds == "fetus"
    if holds_one_fetus:
        exams = [next((exam for exam in exams if exam.fetus == fetus), exams[0])]
    words = re.findall(r"[A-Za-z0-9]+", exam_name[:_LONGEST_NAME]) or ["exam"]
    name = "-".join([*words, file_name_of(exams[0], holds_one_fetus)]) + form.suffixes[0]
    return _download(form.render(exams, options), name, form.media_type)


def pregnancy(exams: Sequence[Exam], history: Sequence[Exam], options: RenderOptions) -> Response:
    """A PDF of all the visits that are known."""
    from fetometry.reports.pdf import pdf_of

    notes = [f"{visit_name(e)}: {' '.join(texts)}" for e in history if (texts := _remarks(e))]
    methods = dict.fromkeys(text for exam in history for text in exam_text.methods(exam))
    identity = patient_of(exams[0]) if options.identify else []
    contents = pregnancy_contents(
        "",
        history,
        [*methods, made_by()],
        visit_notes=notes,
        identity=[*identity, f"Exam {exams[0].id}"],
    )
    name = f"pregnancy-{exams[0].id}.pdf"
    return _download(pdf_of([contents], options.comment), name, "application/pdf")


def _remarks(exam: Exam) -> list[str]:
    return exam_text.conflicts(exam) + exam_text.notes(exam)


def table(worklist: Worklist) -> Response:
    lines = (csv_row(result) for item in worklist.items for result in item.results)
    return _download(encoded(csv_header(CSV_COLUMNS) + "".join(lines)), "scans.csv", "text/csv")


def labels(worklist: Worklist) -> Response:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "labels")
        sources = (item.source for item in worklist.items)
        export_labels(sources, worklist.store, worklist.scales, worklist.settings, folder)
        archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
        return _download(Path(archive).read_bytes(), "labels.zip", "application/zip")
