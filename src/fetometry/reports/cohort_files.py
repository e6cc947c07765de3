"""Writing a cohort to the files that the user named."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.pseudonyms import pseudonym
from fetometry.model.errors import UsageError
from fetometry.reports.cohort_flow import methods
from fetometry.reports.cohort_table import cohort_table, report_name
from fetometry.reports.exam_files import subject_of, unkeyed_marks
from fetometry.reports.files import (
    MARK_DIGITS,
    Ledger,
    Subject,
    checked_ledgers,
    is_stdout,
    mark_of,
)
from fetometry.reports.sheets import encoded, table_bytes

if TYPE_CHECKING:
    from fetometry.reports.contents import Contents

INDEX = "index.html"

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
        return [pseudonym(key, text, MARK_DIGITS) for text in _descriptions(entry)]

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
    """Two ways to know a visit with no scans, so that one holds after a cell is corrected."""
    visit = entry.match.visit
    if visit is None:
        return ()
    who = visit.pregnancy or visit.patient_id or visit.folder or visit.study_uid
    by_day = f"{who} {visit.scan_date}"
    without_day = f"{who} {visit.line}" if who else str(visit.values())
    return by_day, without_day


class _ReportFolder:
    """A report for each pregnancy: PDFs, or pages with their index. Making one checks its files."""

    def __init__(
        self, folder: Path, suffix: str, ledger: Ledger, cohort: Cohort, subjects: Subjects
    ) -> None:
        self._ledger = ledger
        self._cohort = cohort
        self._subjects = subjects
        self._reports = {
            (folder / report_name(entries[0].pregnancy)).with_suffix(suffix): entries
            for entries in cohort.pregnancies
        }
        self.index = folder / INDEX if suffix == ".html" else None
        self._paths = [self.index, *self._reports] if self.index else list(self._reports)
        self._marks = subjects.check(ledger, self._paths)

    def write(self, comment: str, review_link: str = "") -> list[Path]:
        """Gives the earlier reports of other pregnancies, which are left as they are."""
        from fetometry.reports.cohort_html import contents_of, index_page

        its_methods = methods(self._cohort)
        with self._ledger.saving() as ledger:
            for path, entries in self._reports.items():
                content = _rendered(contents_of(entries, its_methods), path.suffix, comment)
                ledger.write(path, content, map(self._subjects.of, entries))
            if self.index:
                ledger.write(self.index, encoded(index_page(self._cohort, review_link)))
            return ledger.clear_stale(self._paths, self._marks)


def _rendered(contents: "Contents", suffix: str, comment: str) -> bytes:
    if suffix == ".pdf":
        from fetometry.reports.pdf import pdf_of

        return pdf_of([contents], comment)
    from fetometry.reports.html import page_of

    return encoded(page_of(contents, comment, INDEX))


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
        self._table = table
        self._pages = pages
        self._flow = flow
        self._pdfs = pdfs
        self._overwrite = overwrite
        self._review_link, _, _fragment = review_link.partition("#")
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
        if comment and (len(cohort.pregnancies) > 1 or not (self._pages or self._pdfs)):
            raise UsageError("--comment goes with --pdf or --html, and holds for one pregnancy.")
        subjects = Subjects(cohort)
        pdfs = pages = None
        if self._pdfs:
            ledger = Ledger(self._pdfs / "pdfs", self._overwrite)
            pdfs = _ReportFolder(self._pdfs, ".pdf", ledger, cohort, subjects)
        if self._table and self._table.is_file() and not self._overwrite:
            subjects.check(self._ledgers[self._table], [self._table])
        if self._pages:
            ledger = self._ledgers[self._pages]
            pages = _ReportFolder(self._pages, ".html", ledger, cohort, subjects)

        if self._table:
            self._write_table(self._table, cohort, subjects)
        if self._flow:
            self._ledgers[self._flow].deliver(self._flow, encoded(flow_text))
        written = self._table, self._flow, pages.index if pages else None
        said = [f"Wrote {path}" for path in written if path and not is_stdout(path)]
        if pages and (stale := pages.write(comment, self._review_link)):
            said.append(f"{len(stale):,} earlier pages in {self._pages} are of other pregnancies.")
        if pdfs:
            pdfs.write(comment)
            said.append(f"Wrote a PDF for each pregnancy in {self._pdfs}")
        return said

    def _write_table(self, path: Path, cohort: Cohort, subjects: Subjects) -> None:
        suffix = path.suffix.lower()
        has_reports = self._pages is not None
        columns, rows = cohort_table(cohort, has_reports, is_text=suffix != ".xlsx")
        self._ledgers[path].deliver(path, table_bytes(columns, rows, suffix), subjects.each)
