"""The exports that were opened last."""

import threading
from pathlib import Path

from msgspec import Struct

from fetometry.review.start.private_files import read_private, write_private

_MOST_KEPT = 10


class RecentExport(Struct, frozen=True):
    """Whole paths. Dropped files have none, and are not remembered."""

    scans: str | None = None
    sheet: str | None = None

    @property
    def path(self) -> str:
        return self.scans or self.sheet or ""

    def is_of(self, scans: Path) -> bool:
        return self.scans == str(scans)


class RecentExports:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._lock = threading.Lock()

    def listed(self) -> list[RecentExport]:
        """The latest first."""
        return read_private(self._file, list[RecentExport]) or []

    def remember(self, export: RecentExport) -> None:
        if not export.path:
            return
        with self._lock:
            others = [old for old in self.listed() if old.path not in (export.scans, export.sheet)]
            write_private(self._file, [export, *others][:_MOST_KEPT])

    def forget(self, path: str) -> None:
        with self._lock:
            write_private(self._file, [old for old in self.listed() if old.path != path])
