"""The exports that are open, each under a link of its own."""

import gc
import shutil
import threading
from dataclasses import dataclass, field, replace
from pathlib import Path

from fetometry.batch.batch import Batch
from fetometry.cohorts.study import Study
from fetometry.model.errors import UsageError
from fetometry.review.application import application, closed_application
from fetometry.review.background import BackgroundRun
from fetometry.review.export import ExportInputs, OpenExport
from fetometry.review.guard import Guard, new_token
from fetometry.review.start import contents
from fetometry.review.start.copies import Copies
from fetometry.review.start.recent import RecentExport, RecentExports
from fetometry.scans.files import file_holding, opener_of
from fetometry.services.options import Options
from fetometry.services.studies import study_of

MOST_OPEN = 8
_LARGE_EXPORT_FILES = 1000
_CLOSED = "This export was closed. Open it again from the start page."


@dataclass(frozen=True, slots=True, kw_only=True)
class DeskEntry:
    token: str
    export: OpenExport
    remembered: RecentExport
    """The paths of as much of it as was not dropped."""
    scans: Path | None = None
    stamp: str = ""
    offered_sheets: list[Path] = field(default_factory=list)
    """The one that it was last opened with, and those that lie in it."""

    @property
    def inputs(self) -> ExportInputs:
        return self.export.inputs

    @property
    def has_failures(self) -> bool:
        worklist = self.export.worklist
        return worklist.unread_count > 0 or worklist.failure is not None

    @property
    def is_large(self) -> bool:
        """Whether it would take a while to measure again, so that it is kept open for longer."""
        return self.export.worklist.total > _LARGE_EXPORT_FILES


class Desk:
    def __init__(
        self,
        guard: Guard,
        start_token: str,
        options: Options,
        recent: RecentExports,
        copies: Copies,
    ) -> None:
        """`options.decisions` is where decisions are saved."""
        assert options.decisions
        self._guard, self._recent, self._copies = guard, recent, copies
        self._start_path = f"/{start_token}/"
        self._decisions = options.decisions
        # Workers apply no decisions. The page does, as it needs the automatic results too.
        self._options = replace(options, decisions=None)
        self._entries: dict[str, DeskEntry] = {}
        self._lock = threading.RLock()

    def entries(self) -> list[DeskEntry]:
        """The latest first."""
        with self._lock:
            return list(reversed(self._entries.values()))

    def entry(self, token: str) -> DeskEntry:
        if token not in self._entries:
            raise UsageError(_CLOSED)
        return self._entries[token]

    def read_sheet(self, sheet: Path) -> Study:
        """It may lie in a zip."""
        if file_holding(str(sheet)) == str(sheet):
            return study_of(None, sheet, self._options)
        with self._copies.kept_on_success(self._copies.new_folder()) as folder:
            with opener_of(str(sheet))() as member, (folder / sheet.name).open("wb") as file:
                shutil.copyfileobj(member, file)
            study = study_of(None, folder / sheet.name, self._options)
        self._copies.remove(folder)
        return study

    def _batch(self, scans: list[Path], decisions: Path) -> Batch:
        job = replace(self._options.job(), is_background=True)
        return self._options.batch(scans, [decisions], job)

    def _open_in_place(self, path: Path) -> DeskEntry | None:
        return next((each for each in self.entries() if each.remembered.path == str(path)), None)

    def _open_scans_at(self, scans: Path) -> DeskEntry | None:
        return next((each for each in self.entries() if each.scans == scans), None)

    def open_sheet(self, sheet: Path, is_copy: bool = False) -> DeskEntry:
        """On its own, as a cohort with no scans."""
        study = self.read_sheet(sheet)
        run = BackgroundRun(self._batch([], self._decisions))
        run.start()
        inputs = ExportInputs(name=sheet.name, run=run, decisions=self._decisions)
        export = OpenExport(_with_sheet(inputs, None, study, sheet.name), self._options)
        token = new_token()
        if earlier := self._open_in_place(sheet):
            self.close(earlier.token)
            token = earlier.token
        remembered = RecentExport(sheet=None if is_copy else str(sheet))
        return self._list(DeskEntry(token=token, export=export, remembered=remembered))

    def open_scans(
        self, scans: Path, copied_to: Path | None = None, decisions: Path | None = None
    ) -> DeskEntry:
        """Of a folder that is open already, only new, changed and failed files are measured.

        `copied_to` holds the files if they are copies, and is removed when the export is closed.
        """
        name, decisions = scans.name or str(scans), decisions or self._decisions
        stamp = contents.stamp_of_scans(scans, name)
        earlier = self._open_scans_at(scans)
        if earlier and earlier.stamp == stamp and not earlier.has_failures:
            return self._list(earlier)
        last_sheets = [Path(r.sheet) for r in self._recent.listed() if r.sheet and r.is_of(scans)]
        offered = list(dict.fromkeys([*last_sheets, *contents.sheets_within(scans)]))
        run = BackgroundRun(
            self._batch([scans], decisions), earlier.inputs.run if earlier else None
        )
        try:
            run.start()
            inputs = ExportInputs(name=name, run=run, decisions=decisions, copied_to=copied_to)
            if earlier and earlier.inputs.study:
                inputs = _with_sheet(inputs, scans, earlier.inputs.study, earlier.inputs.sheet_name)
            export = OpenExport(inputs, self._options)
        except Exception:
            run.close()
            raise
        token, remembered = new_token(), RecentExport(None if copied_to else str(scans))
        if replaced := self._open_scans_at(scans):  # Its link, and a dropped copy, go on.
            token, remembered = replaced.token, replaced.remembered
            replaced.export.close()
            replaced.inputs.run.close()
        entry = DeskEntry(
            token=token,
            export=export,
            remembered=remembered,
            scans=scans,
            stamp=stamp,
            offered_sheets=offered,
        )
        return self._list(entry)

    def read_again(self, token: str) -> DeskEntry:
        """For dropped scans too, whose failed files get another try."""
        entry = self.entry(token)
        if entry.scans is None:
            raise UsageError("This sheet has no scans to read again.")
        return self.open_scans(entry.scans, entry.inputs.copied_to, entry.inputs.decisions)

    def use_sheet(self, token: str, study: Study | None, name: str, path: str | None) -> DeskEntry:
        """In place of any other, or None for no sheet. The link stays, and nothing is measured."""
        with self._lock:
            old = self.entry(token)
            export = OpenExport(_with_sheet(old.inputs, old.scans, study, name), self._options)
            old.export.close()
            remembered = old.remembered
            if remembered.scans:
                remembered = RecentExport(remembered.scans, path)
            return self._list(replace(old, export=export, remembered=remembered))

    def _list(self, entry: DeskEntry) -> DeskEntry:
        with self._lock:
            self._entries.pop(entry.token, None)
            self._entries[entry.token] = entry
            self._guard.admit(entry.token, application(entry.export, self._start_path))
            if len(self._entries) > MOST_OPEN:
                *older, _ = self._entries.values()
                self.close(next((e for e in older if not e.is_large), older[0]).token)
        self._recent.remember(entry.remembered)
        return entry

    def close(self, token: str) -> None:
        with self._lock:
            entry = self._entries.pop(token, None)
        if entry is None:
            return
        self._guard.admit(token, closed_application(self._start_path, _CLOSED))
        entry.export.close()
        entry.inputs.run.close()
        if entry.inputs.copied_to:
            self._copies.remove(entry.inputs.copied_to)
        if entry.is_large:
            gc.unfreeze()  # A long worklist freezes its items, and they would never be collected.

    def close_all(self) -> None:
        for entry in self.entries():
            self.close(entry.token)


def _with_sheet(
    inputs: ExportInputs, scans: Path | None, study: Study | None, name: str
) -> ExportInputs:
    whole = replace(study, root=scans, decisions=inputs.decisions) if study else None
    return replace(inputs, study=whole, sheet_name=name)
