"""Writing a cohort to the files that the user named."""

import re
from collections.abc import Sequence
from pathlib import Path

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.pseudonyms import pseudonym
from fetometry.model.errors import UsageError
from fetometry.reports.cohort_flow import methods
from fetometry.reports.cohort_table import cohort_table, report_name
from fetometry.reports.exam_files import subject_of, unkeyed_marks
from fetometry.reports.files import Ledger, Subject, checked_ledgers, is_stdout, mark_of
from fetometry.reports.sheets import encoded, table_bytes

INDEX = "index.html"
_MARK_DIGITS = 14
_REVIEW_LINK = re.compile(r"http://(127\.0\.0\.1|localhost):\d+/[\w-]+/")


class Subjects:
    """What a cohort's files are about, for their ledgers, which must not give an ID away."""

    def __init__(self, cohort: Cohort) -> None:
        self._cohort = cohort
        self.each = [self.of(entry) for entry in cohort.entries]

    def of(self, entry: Entry) -> Subject:
        if entry.exam.results:
            return subject_of(entry.exam)
        key = self._cohort.study.key
        return [pseudonym(key, text, _MARK_DIGITS) for text in _descriptions(entry)]

    def check(self, ledger: Ledger, paths: Sequence[Path]) -> set[str]:
        """Raises if one of these files is about other visits. Gives the marks of this cohort."""
        marks = {mark for subject in self.each for mark in subject}
        # The ledgers of version 0.2.0 hold marks with no key.
        for entry in self._cohort.entries:
            marks.update(map(mark_of, _descriptions(entry)), unkeyed_marks(entry.exam))
        for path in paths:
            ledger.check(path, marks)
        return marks


def _descriptions(entry: Entry) -> tuple[str, ...]:
    """A visit with no scans is known again after any one of its cells is corrected."""
    visit = entry.match.visit
    if visit is None:
        return ()
    who = visit.pregnancy or visit.patient_id or visit.folder or visit.study_uid
    by_day = f"{who} {visit.scan_date}"
    without_day = f"{who} {visit.line}" if who else str(visit.values())
    return by_day, without_day


class CohortFiles:
    def __init__(
        self,
        table: Path | None,
        pages: Path | None,
        flow: Path | None,
        inputs: Sequence[Path],
        overwrite: bool,
        *,
        pdfs: Path | None = None,
        review_link: str = "",
    ) -> None:
        """Fails now, before any scan is measured, on what can be told now."""
        self._table, self._pages, self._flow, self._overwrite = table, pages, flow, overwrite
        self._pdfs, self._review_link = pdfs, review_link.partition("#")[0]
        for option, folder in (("--html", pages), ("--pdf", pdfs)):
            if folder and (folder.is_file() or folder.suffix.lower() in (".html", ".htm", ".pdf")):
                raise UsageError(f"{option} takes a folder, since each pregnancy gets a report.")
        if review_link and not _REVIEW_LINK.fullmatch(self._review_link):
            raise UsageError("--review-link takes the link that `fetometry review` has printed.")
        outputs = (table, "--csv", (".csv", ".xlsx")), (flow, "--flow", (".md", ".txt"))
        self._ledgers = checked_ledgers(outputs, inputs, overwrite)
        if pages:
            self._ledgers[pages] = Ledger(pages / "reports", overwrite)

    @property
    def journal_place(self) -> Path | None:
        """The journal lies beside the first output that is a file."""
        pages = self._pages / "reports" if self._pages else None
        pdfs = self._pdfs / "pdfs" if self._pdfs else None
        named = self._table, pages, self._flow, pdfs
        return next((path for path in named if path and not is_stdout(path)), None)

    def write(self, cohort: Cohort, flow_text: str, comment: str = "") -> list[str]:
        """Checks every file before it writes any. Gives what to tell the user."""
        table, folder, subjects = self._table, self._pages, Subjects(cohort)
        if comment and (len(cohort.pregnancies) > 1 or not (folder or self._pdfs)):
            raise UsageError("--comment goes with --pdf or --html, and holds for one pregnancy.")
        pdfs: dict[Path, list[Entry]] = {}
        if self._pdfs:
            pdf_ledger = Ledger(self._pdfs / "pdfs", self._overwrite)
            for own in cohort.pregnancies:
                pdfs[(self._pdfs / report_name(own[0].pregnancy)).with_suffix(".pdf")] = own
            pdf_marks = subjects.check(pdf_ledger, list(pdfs))
        pages: dict[Path, list[Entry]] = {}
        marks: set[str] = set()
        if table and table.is_file() and not self._overwrite:
            subjects.check(self._ledgers[table], [table])
        if folder:
            pages = {folder / report_name(own[0].pregnancy): own for own in cohort.pregnancies}
            marks = subjects.check(self._ledgers[folder], [folder / INDEX, *pages])
        if table:
            suffix = table.suffix.lower()
            columns, rows = cohort_table(cohort, has_reports=bool(pages), is_text=suffix != ".xlsx")
            self._ledgers[table].deliver(table, table_bytes(columns, rows, suffix), subjects.each)
        if self._flow:
            self._ledgers[self._flow].deliver(self._flow, encoded(flow_text))
        written = table, self._flow, folder and folder / INDEX
        said = [f"Wrote {path}" for path in written if path and not is_stdout(path)]
        if folder:
            with self._ledgers[folder].saving() as ledger:
                _write_pages(ledger, cohort, pages, subjects, comment)
                ledger.write(folder / INDEX, _index(cohort, self._review_link))
                stale = ledger.clear_stale([folder / INDEX, *pages], marks)
            if stale:
                said.append(f"{len(stale):,} earlier pages in {folder} are of other pregnancies.")
        if self._pdfs:
            with pdf_ledger.saving():
                _write_pages(pdf_ledger, cohort, pdfs, subjects, comment)
                pdf_ledger.clear_stale(pdfs, pdf_marks)
            said.append(f"Wrote a PDF for each pregnancy in {self._pdfs}")
        return said


def _write_pages(
    ledger: Ledger, cohort: Cohort, pages: dict[Path, list[Entry]], subjects: Subjects, comment: str
) -> None:
    """Each in the format of its name."""
    from fetometry.reports.cohort_html import contents_of
    from fetometry.reports.html import page_of

    its_methods = methods(cohort)
    for path, entries in pages.items():
        contents = contents_of(entries, its_methods)
        if path.suffix == ".pdf":
            from fetometry.reports.pdf import pdf_of

            content = pdf_of([contents], comment)
        else:
            content = encoded(page_of(contents, comment, INDEX))
        ledger.write(path, content, map(subjects.of, entries))


def _index(cohort: Cohort, review_link: str) -> bytes:
    from fetometry.reports.cohort_html import index_page

    return encoded(index_page(cohort, review_link))
