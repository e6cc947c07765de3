"""Writing a cohort to the files that the user named."""

from collections.abc import Sequence
from pathlib import Path

from fetometry.exams.cohort.cohort import Cohort
from fetometry.exams.cohort.entries import Entry
from fetometry.model.errors import UsageError
from fetometry.reports.cohort_flow import methods
from fetometry.reports.cohort_table import cohort_table, report_name
from fetometry.reports.exam_files import subject_of
from fetometry.reports.files import Ledger, Subject, checked_ledgers, is_stdout, mark_of
from fetometry.reports.sheets import encoded, table_bytes


def subject_of_entry(entry: Entry) -> Subject:
    """A visit is known again by its scans or, after any one cell is corrected, by the others."""
    if entry.exam and entry.exam.results:
        return subject_of(entry.exam)
    if (visit := entry.match.visit) is None:
        return ()
    who = visit.pregnancy or visit.patient_id or visit.folder or visit.study_uid
    return mark_of(f"{who} {visit.scan_date}"), mark_of(
        f"{who} {visit.line}" if who else str(visit.reported_mm)
    )


def _marks(entries: Sequence[Entry], subjects: dict[int, Subject]) -> set[str]:
    return {mark for entry in entries for mark in subjects[id(entry)]}


class CohortFiles:
    def __init__(
        self,
        table: Path | None,
        pages: Path | None,
        flow: Path | None,
        inputs: Sequence[Path],
        overwrite: bool,
    ) -> None:
        """Fails now, before any scan is measured, on what can be told now."""
        self._table, self._pages, self._flow = table, pages, flow
        if pages and (pages.is_file() or pages.suffix.lower() in (".html", ".htm", ".pdf")):
            raise UsageError("--html takes a folder, since each pregnancy gets a page.")
        outputs = (table, "--csv", (".csv", ".xlsx")), (flow, "--flow", (".md", ".txt"))
        self._ledgers = checked_ledgers(outputs, inputs, overwrite)
        if pages:
            self._ledgers[pages] = Ledger(pages / "reports", overwrite)

    @property
    def journal_place(self) -> Path | None:
        named = self._table, self._pages and self._pages / "reports", self._flow
        return next((path for path in named if path and not is_stdout(path)), None)

    def write(self, cohort: Cohort, flow_text: str) -> list[str]:
        """Gives what to tell the user."""
        subjects = {id(entry): subject_of_entry(entry) for entry in cohort.entries}
        everything, said = _marks(cohort.entries, subjects), []
        pages = {}
        if self._table and not is_stdout(self._table):
            self._ledgers[self._table].check(self._table, everything)
        if folder := self._pages:
            pages = {
                folder / report_name(es[0].pregnancy): es
                for es in cohort.pregnancies
                if es[0].pregnancy
            }
            for path in (folder / "index.html", *pages):
                self._ledgers[folder].check(path, everything)
        if self._table:
            suffix = self._table.suffix.lower()
            content = table_bytes(*cohort_table(cohort, bool(pages), suffix != ".xlsx"), suffix)
            self._ledgers[self._table].deliver(self._table, content, list(subjects.values()))
        if self._flow:
            self._ledgers[self._flow].deliver(self._flow, encoded(flow_text))
        if folder:
            from fetometry.reports.cohort_html import index_page, pregnancy_page

            its_methods = methods(cohort)
            with self._ledgers[folder].saving() as ledger:
                for path, entries in pages.items():
                    ledger.write(
                        path,
                        encoded(pregnancy_page(entries, its_methods)),
                        [subjects[id(e)] for e in entries],
                    )
                ledger.write(folder / "index.html", encoded(index_page(cohort)))
                if stale := ledger.clear_stale([folder / "index.html", *pages], everything):
                    said.append(
                        f"{len(stale):,} earlier pages in {folder} are of other pregnancies."
                    )
        written = self._table, self._flow, folder and folder / "index.html"
        return [*(f"Wrote {path}" for path in written if path and not is_stdout(path)), *said]
