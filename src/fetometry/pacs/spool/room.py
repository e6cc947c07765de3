"""Keeping room on the spool's disk for the reports of the studies that were accepted."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

_DATABASE_BYTES = 2_000_000
"""What the database and the results of measuring may grow by at short notice."""
_SR_BYTES = 500_000
_PICTURE_BYTES = 5_500_000


def free_bytes(folder: Path) -> int:
    return shutil.disk_usage(folder).free


def is_disk_full(folder: Path) -> bool:
    return free_bytes(folder) < _SR_BYTES


class Room:
    """Senders are refused before they take what our reports need.

    Other programs cannot be refused, so a reserve file holds the room for one study's reports.
    It is deleted when the disk fills, and written again when there is space.
    """

    def __init__(self, folder: Path, with_picture: bool) -> None:
        self._folder = folder
        self._reserve = folder / "reserve"
        self._study_bytes = _SR_BYTES + _PICTURE_BYTES if with_picture else _SR_BYTES
        self._reserve_bytes = self._study_bytes + _DATABASE_BYTES

    def _reserved_bytes(self) -> int:
        try:
            return self._reserve.stat().st_size
        except FileNotFoundError:
            return 0

    def can_take(self, size_bytes: int, waiting_studies: int) -> bool:
        """Whether so much more still leaves room for the reports of so many studies."""
        needed = 2 * _DATABASE_BYTES + self._study_bytes * max(1, waiting_studies)
        return free_bytes(self._folder) + self._reserved_bytes() - size_bytes >= needed

    def clear_for(self, size_bytes: int) -> None:
        """Give up the reserve if that is what it takes to write so much of our own."""
        if free_bytes(self._folder) < size_bytes + _SR_BYTES:
            self._reserve.unlink(missing_ok=True)

    def tend(self) -> None:
        self.clear_for(0)
        is_missing = self._reserved_bytes() < self._reserve_bytes
        if is_missing and free_bytes(self._folder) >= self._reserve_bytes + _DATABASE_BYTES:
            with suppress(OSError):
                # Some file systems would compress zeros to nothing.
                self._reserve.write_bytes(os.urandom(self._reserve_bytes))
