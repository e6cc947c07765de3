"""Writing an audit to the files that the user named."""

from collections.abc import Sequence
from pathlib import Path

from fetometry.exams.audit import Agreement, Pair
from fetometry.exams.cohort.cohort import Cohort
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import BpdConvention
from fetometry.reports.audit_table import AUDIT_COLUMNS, audit_cells
from fetometry.reports.cohort_files import subject_of_entry
from fetometry.reports.files import checked_ledgers, is_stdout
from fetometry.reports.sheets import encoded, table_bytes


class AuditFiles:
    def __init__(
        self, table: Path | None, page: Path | None, inputs: Sequence[Path], overwrite: bool
    ) -> None:
        self._table, self._page = table, page
        if page and not (page.suffix or is_stdout(page)):
            raise UsageError("An audit is one page. End the name after --html in .html.")
        outputs = (table, "--csv", (".csv", ".xlsx")), (page, "--html", (".html", ".htm"))
        self._ledgers = checked_ledgers(outputs, inputs, overwrite)
        self._files = [path for path in self._ledgers if not is_stdout(path)]
        self.journal_place = next(iter(self._files), None)

    def write(
        self,
        cohort: Cohort,
        pairs: Sequence[Pair],
        rows: Sequence[Agreement],
        convention: BpdConvention | None,
    ) -> list[str]:
        """Gives what to tell the user."""
        subjects = list(map(subject_of_entry, cohort.entries))
        marks = {mark for subject in subjects for mark in subject}
        for path in self._files:
            self._ledgers[path].check(path, marks)
        if table := self._table:
            content = table_bytes(AUDIT_COLUMNS, map(audit_cells, rows), table.suffix)
            self._ledgers[table].deliver(table, content, subjects)
        if self._page:
            from fetometry.reports.audit_html import audit_page

            content = encoded(audit_page(cohort, pairs, rows, convention))
            self._ledgers[self._page].deliver(self._page, content, subjects)
        return [f"Wrote {path}" for path in self._files]
