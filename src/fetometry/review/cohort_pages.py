"""An open export as a cohort and as an audit, with the decisions that are saved now."""

import os
import threading
from dataclasses import replace
from typing import NamedTuple

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from fetometry.cohorts.audit import Audit
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.study import Study
from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.obstetrics.chart_file import Chart
from fetometry.reports.audit_table import AUDIT_COLUMNS, audit_cells
from fetometry.reports.cohort_flow import methods
from fetometry.reports.cohort_table import cohort_table, report_name
from fetometry.reports.contents import Contents
from fetometry.reports.html import page_of
from fetometry.reports.sheets import encoded
from fetometry.review.attachments import attachment, table_attachment, table_suffix
from fetometry.review.export import OpenExport
from fetometry.review.index import names_of
from fetometry.services.studies import study_of, without_collecting
from fetometry.sources.typed import Stated

_REPORT_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; frame-ancestors 'none'"
}
"""A report carries its own styles and pictures, and runs no script."""
_EXAM_PAGE = "../../"
_INDEX = "index.html"


class _KeptCohort(NamedTuple):
    cohort: Cohort
    chart: Chart
    saves: int


def _report(page: str) -> Response:
    return HTMLResponse(encoded(page), headers=_REPORT_HEADERS)


class CohortPages:
    def __init__(self, export: OpenExport) -> None:
        self._export = export
        self._kept: _KeptCohort | None = None
        self._lock = threading.Lock()

    def _study(self) -> Study:
        inputs = self._export.inputs
        if inputs.stated != Stated():
            raise UsageError(
                "A cohort takes its dates from a sheet, the headers or the page. "
                "Start the review again with no date or age in the command."
            )
        if inputs.study:
            return inputs.study
        root = os.path.commonpath(list(map(os.path.abspath, inputs.run.batch.walk.roots)))
        options = replace(self._export.options, decisions=inputs.decisions, columns=None)
        return study_of(root, None, options)

    def _cohort(self, request: Request) -> Cohort:
        """It is kept until something is saved, since each of its pages needs the whole."""
        worklist, chart = self._export.worklist, self._export.api.chart_named(request)
        with self._lock:
            saves = worklist.store.count_of_saves()
            if self._kept and (self._kept.chart, self._kept.saves) == (chart, saves):
                return self._kept.cohort
            self._kept = None
            decided = worklist.store.decided_contents()  # Another review may have saved too.
            worklist.refresh([item for item in worklist.items if item.content in decided])
            results = [result for item in worklist.items for result in item.results]
            empty_folders = self._export.inputs.run.batch.walk.empty_folders
            with without_collecting():
                cohort = Cohort.of(replace(self._study(), chart=chart), results, empty_folders)
            self._kept = _KeptCohort(cohort, chart, saves)
            return cohort

    def table(self, request: Request) -> Response:
        suffix = table_suffix(request)
        columns, rows = cohort_table(self._cohort(request), is_text=suffix == ".csv")
        return table_attachment(f"cohort{suffix}", columns, map(self._export.shown_cells, rows))

    def _names_by_exam_id(self) -> dict[str, str]:
        """As in the list of exams."""
        names = {}
        for key in self._export.api.exam_keys():
            items = self._export.worklist.members(key)
            names[key.id], _ = names_of(key, [result for item in items for result in item.results])
        return names

    def index(self, request: Request) -> Response:
        from fetometry.reports.cohort_html import index_page

        names = self._names_by_exam_id() if "identify" in request.query_params else None
        return _report(index_page(self._cohort(request), _EXAM_PAGE, names))

    def _pregnancy_contents(self, request: Request) -> Contents:
        from fetometry.reports.cohort_html import contents_of

        cohort, name = self._cohort(request), f"{request.path_params['name']}.html"
        for entries in cohort.pregnancies:
            if report_name(entries[0].pregnancy) == name:
                return contents_of(entries, methods(cohort))
        raise HTTPException(404, "There is no such pregnancy now. Open the list of them again.")

    def pregnancy(self, request: Request) -> Response:
        pdf = f"{request.path_params['name']}.pdf"
        return _report(page_of(self._pregnancy_contents(request), index=_INDEX, pdf=pdf))

    def pregnancy_pdf(self, request: Request) -> Response:
        from fetometry.reports.pdf import pdf_of

        content = pdf_of([self._pregnancy_contents(request)], "")
        return attachment(content, f"{request.path_params['name']}.pdf", "application/pdf")

    def _audit_page(self, request: Request) -> str:
        from fetometry.reports.audit_html import audit_page

        return audit_page(Audit.of(self._cohort(request)))

    def audit(self, request: Request) -> Response:
        return _report(self._audit_page(request))

    def audit_report(self, request: Request) -> Response:
        return attachment(encoded(self._audit_page(request)), "audit.html", "text/html")

    def audit_table(self, request: Request) -> Response:
        name = f"audit{table_suffix(request)}"
        audit = Audit.of(self._cohort(request))
        if not audit.rows:
            reasons = " ".join(notice.text(Reader.PAGE) for notice in audit.notices)
            raise UsageError(f"There is nothing to audit. {reasons}")
        return table_attachment(name, AUDIT_COLUMNS, map(audit_cells, audit.rows))
