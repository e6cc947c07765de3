"""An export that is open for review: its scans, its sheet of visits, or both."""

import os
import re
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from fetometry.cohorts.study import Study
from fetometry.decisions.store import DecisionStore
from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.reports.sheets import printable
from fetometry.review.background import BackgroundRun
from fetometry.review.routes import Api
from fetometry.review.worklist import Worklist
from fetometry.serialising import Record
from fetometry.services.options import Options
from fetometry.sources.typed import Stated

_SHEET_NOTES_SHOWN = 50
_START_OF_PATH, _END_OF_NAME = r"(?<![\w/\\])", r"(?![\w-])"


@dataclass(frozen=True, slots=True, kw_only=True)
class ExportInputs:
    name: str
    run: BackgroundRun
    decisions: Path
    study: Study | None = None
    """If there is a sheet."""
    sheet_name: str = ""
    stated: Stated = field(default_factory=Stated)
    copied_to: Path | None = None
    """The folder that dropped files lie in. It means nothing to the user, so no table shows it."""


def without_folder(text: str, folder: Path | None) -> str:
    """With the paths in it told from that folder."""
    if folder is None or folder == folder.parent or str(folder) not in text:
        return text
    start = _START_OF_PATH + re.escape(str(folder))
    below = re.sub(start + re.escape(os.sep), "", text)
    return re.sub(start + _END_OF_NAME, lambda _: folder.name, below)


def _folder_above(roots: Sequence[str]) -> Path | None:
    try:
        return Path(os.path.commonpath([Path(os.path.abspath(root)).parent for root in roots]))
    except ValueError:  # There are none, or they are on several drives.
        return None


class OpenExport:
    def __init__(self, inputs: ExportInputs, options: Options) -> None:
        """Takes in the run's results from now on. Raises `UsageError` for damaged decisions."""
        self.inputs, self.options = inputs, options
        store = DecisionStore(inputs.decisions, create=True)
        store.check()
        batch = inputs.run.batch
        self._folder_above = inputs.copied_to or _folder_above(batch.walk.roots)
        self.worklist = Worklist(batch.total, store, batch.scales, options.settings)
        self.api = Api(self.worklist, options, inputs.stated, inputs.study)
        self._is_closed = threading.Event()
        files = inputs.run.files(self._is_closed)
        threading.Thread(target=self.api.fill, args=(files,), daemon=True).start()

    def close(self) -> None:
        """The run goes on, as it may be opened again with another sheet."""
        self._is_closed.set()

    def is_measuring(self) -> bool:
        """Raises `UsageError` if the measuring has stopped short, and will never be done."""
        if self.worklist.failure:
            raise UsageError(f"{self.worklist.failure} So this would be incomplete.")
        return not self.api.is_done

    def shown_text(self, text: str) -> str:
        """A path or a message, without the folders above the export, which may name its user."""
        return without_folder(text, self._folder_above)

    def shown_cells(self, row: Iterable[object]) -> list[object]:
        return [self.shown_text(cell) if isinstance(cell, str) else cell for cell in row]

    def summary(self) -> Record:
        return {
            "name": printable(self.inputs.name),
            "sheet": printable(self.inputs.sheet_name),
            "sheet_notes": self._sheet_notes,
            "measured": len(self.worklist.items),
            "total": self.worklist.total,
            "skipped": self.inputs.run.batch.walk.skipped,
            "unread": self.worklist.unread_count,
            "is_done": self.api.is_done,
            "failure": self.worklist.failure,
        }

    @cached_property
    def _sheet_notes(self) -> list[str]:
        """What was read of the sheet and what was not, and then its first bad cells."""
        if self.inputs.study is None:
            return []
        sheet = self.inputs.study.sheet
        of_rows = (notice for row in sheet.visits for notice in (row.problem, *row.notices))
        problems = list(dict.fromkeys(each.text(Reader.PAGE) for each in of_rows if each))
        notes = [notice.text(Reader.PAGE) for notice in sheet.account]
        notes += problems[:_SHEET_NOTES_SHOWN]
        if len(problems) > _SHEET_NOTES_SHOWN:
            notes.append(f"There are {len(problems):,} notes on its rows in all.")
        return list(map(printable, notes))
