"""The files that the page offers."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from starlette.responses import Response

from fetometry.exams.exam import Exam
from fetometry.labels.export import export_labels
from fetometry.reports.exam_files import file_name_of
from fetometry.reports.exam_formats import Format, RenderOptions
from fetometry.reports.result_tables import CSV_COLUMNS, csv_row
from fetometry.reports.sheets import csv_header, encoded
from fetometry.review.worklist import Worklist

_LONGEST_NAME = 60


def _download(content: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=media_type, headers=headers)


def report(
    exams: Sequence[Exam], form: Format, exam_name: str, fetus: str | None, identify: bool
) -> Response:
    holds_one_fetus = form.holds == "fetus"
    if holds_one_fetus:
        exams = [next((exam for exam in exams if exam.fetus == fetus), exams[0])]
    words = re.findall(r"[A-Za-z0-9]+", exam_name[:_LONGEST_NAME]) or ["exam"]
    name = "-".join([*words, file_name_of(exams[0], holds_one_fetus)]) + form.suffixes[0]
    return _download(form.render(exams, RenderOptions(identify=identify)), name, form.media_type)


def table(worklist: Worklist) -> Response:
    lines = (csv_row(result) for item in worklist.items for result in item.results)
    return _download(encoded(csv_header(CSV_COLUMNS) + "".join(lines)), "scans.csv", "text/csv")


def labels(worklist: Worklist) -> Response:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "labels")
        sources = (item.source for item in worklist.items if item.review)
        export_labels(sources, worklist.store, worklist.scales, worklist.settings, folder)
        archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
        return _download(Path(archive).read_bytes(), "labels.zip", "application/zip")
