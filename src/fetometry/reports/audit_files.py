"""Writing an audit to the files that the user named."""

from collections.abc import Sequence
from pathlib import Path

from fetometry.cohorts.audit import Audit
from fetometry.model.errors import UsageError
from fetometry.reports.audit_table import AUDIT_COLUMNS, audit_cells
from fetometry.reports.cohort_files import Subjects
from fetometry.reports.files import checked_ledgers, is_stdout
from fetometry.reports.sheets import encoded, table_bytes


class AuditFiles:
    def __init__(
        self, table: Path | None, page: Path | None, inputs: Sequence[Path], overwrite: bool
    ) -> None:
        self._table = table
        self._page = page
        if page and not (page.suffix or is_stdout(page)):
            raise UsageError("An audit is one page. End the name after --html in .html.")
        outputs = (table, "--csv", (".csv", ".xlsx")), (page, "--html", (".html", ".htm"))
        self._ledgers = checked_ledgers(outputs, inputs, overwrite)
        self._files = [path for path in self._ledgers if not is_stdout(path)]
        self.journal_place = next(iter(self._files), None)

    def write(self, audit: Audit) -> list[str]:
        """Gives what to tell the user."""
        subjects = Subjects(audit.cohort)
        for path in self._files:
            subjects.check(self._ledgers[path], [path])
        if self._table:
            content = table_bytes(AUDIT_COLUMNS, map(audit_cells, audit.rows), self._table.suffix)
            self._ledgers[self._table].deliver(self._table, content, subjects.each)
        if self._page:
            from fetometry.reports.audit_html import audit_page

            self._ledgers[self._page].deliver(self._page, encoded(audit_page(audit)), subjects.each)
        return [f"Wrote {path}" for path in self._files]
