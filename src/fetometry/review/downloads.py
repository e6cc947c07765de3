"""The files that the page offers, of one exam and of them all."""

import io
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import ZipFile

from msgspec.structs import replace
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from fetometry.exams.exam import Exam
from fetometry.exams.grouping import ExamKey
from fetometry.labels.export import export_labels
from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.reports import exam_text
from fetometry.reports.exam_contents import made_by, patient_of
from fetometry.reports.exam_files import file_name_of
from fetometry.reports.exam_formats import FORMATS, RenderOptions
from fetometry.reports.pregnancy_contents import pregnancy_contents, visit_name
from fetometry.reports.sheets import encoded
from fetometry.results import Result
from fetometry.review import tables
from fetometry.review.attachments import attachment, name_part, table_attachment, table_suffix
from fetometry.review.export import OpenExport
from fetometry.review.index import names_of
from fetometry.review.tables import AssessedExam
from fetometry.review.worklist import UNREAD

MOST_ZIPPED_EXAMS = 500
_PREGNANCY = "pregnancy"


def _render_options(request: Request) -> RenderOptions:
    query = request.query_params
    return RenderOptions(identify="identify" in query, comment=query.get("comment", ""))


def _file_name(exam_name: str, ending: str, options: RenderOptions) -> str:
    """An exam's name is the patient's, or that of a folder that may be named after her."""
    start = name_part(exam_name) if options.identify else ""
    return f"{start or 'exam'}-{ending}"


def _remarks(exam: Exam) -> list[str]:
    return exam_text.conflicts(exam) + exam_text.notes(exam)


def _pregnancy_pdf(exams: Sequence[Exam], history: Sequence[Exam], options: RenderOptions) -> bytes:
    """Of all the visits that are known."""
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
    return pdf_of([contents], options.comment)


class Downloads:
    def __init__(self, export: OpenExport) -> None:
        self._export, self._api, self._worklist = export, export.api, export.worklist

    def _results_of(self, key: ExamKey) -> list[Result]:
        return [result for item in self._worklist.members(key) for result in item.results]

    def report(self, request: Request) -> Response:
        key, query = self._api.key_of(request), request.query_params
        kind, options = request.path_params["kind"], _render_options(request)
        if kind not in FORMATS and kind != _PREGNANCY:
            raise HTTPException(404)
        exams, history = self._api.assessed(key, self._api.chart_named(request), query.get("stamp"))
        exam_name, _ = names_of(key, self._results_of(key))
        if kind == _PREGNANCY:
            name = _file_name(exam_name, f"{key.id}-pregnancy.pdf", options)
            return attachment(_pregnancy_pdf(exams, history, options), name, "application/pdf")
        form = FORMATS[kind]
        holds_one_fetus = form.holds == "fetus"
        if holds_one_fetus:
            fetus = query.get("fetus") or None
            exams = [next((exam for exam in exams if exam.fetus == fetus), exams[0])]
        exams = [replace(exam, name=self._export.shown_text(exam.name)) for exam in exams]
        ending = file_name_of(exams[0], holds_one_fetus) + form.suffixes[0]
        name = _file_name(exam_name, ending, options)
        return attachment(form.render(exams, options), name, form.media_type)

    def _all_exams(self, request: Request) -> Iterator[AssessedExam]:
        """Each as the page shows it. The page can be used meanwhile, between one and the next."""
        chart = self._api.chart_named(request)
        for key in self._api.exam_keys():
            with self._worklist.lock:
                try:
                    fetuses, _ = self._api.assessed(key, chart)
                    problem = ""
                except UsageError as error:
                    fetuses, problem = [], error.text(Reader.PAGE)
                results = self._results_of(key)
            exam_id = "" if key == UNREAD else key.id
            yield AssessedExam(exam_id, names_of(key, results)[0], results, fetuses, problem)

    def exam_table(self, request: Request) -> Response:
        name = f"exams{table_suffix(request)}"
        columns = tables.exam_columns(_render_options(request).identify)
        rows = (
            self._export.shown_cells(map(row.get, columns))
            for exam in self._all_exams(request)
            for row in tables.exam_rows(exam)
        )
        return table_attachment(name, columns, rows)

    def scan_table(self, request: Request) -> Response:
        rows = (
            self._export.shown_cells(map(row.get, tables.SCAN_COLUMNS))
            for exam in self._all_exams(request)
            for row in tables.scan_rows(exam)
        )
        return table_attachment("scans.csv", tables.SCAN_COLUMNS, rows)

    def exam_reports(self, request: Request) -> Response:
        """A zip with each exam's PDF, or with the reason why it has none."""
        if len(self._api.exam_keys()) > MOST_ZIPPED_EXAMS:
            raise UsageError(
                f"One zip holds the PDFs of up to {MOST_ZIPPED_EXAMS} exams. "
                "Open a smaller folder, or take each PDF from its exam."
            )
        options, content = _render_options(request), io.BytesIO()
        with ZipFile(content, "w") as archive:
            for exam in self._all_exams(request):
                day = exam.fetuses[0].scan_date if exam.fetuses else None
                stem = _file_name(f"{exam.name} {day or ''}", exam.id or "none", options)
                if exam.problem:
                    archive.writestr(f"{stem}.txt", encoded(exam.problem))
                else:
                    archive.writestr(f"{stem}.pdf", FORMATS["pdf"].render(exam.fetuses, options))
        name = "named-exam-reports.zip" if options.identify else "exam-reports.zip"
        return attachment(content.getvalue(), name, "application/zip")

    def labels(self, _: Request) -> Response:
        worklist = self._worklist
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "labels")
            sources = (item.source for item in worklist.items)
            study = self._export.inputs.study
            export_labels(
                sources, worklist.store, worklist.scales, worklist.settings, folder, study=study
            )
            archive = shutil.make_archive(str(folder), "zip", scratch, folder.name)
            return attachment(Path(archive).read_bytes(), "labels.zip", "application/zip")
