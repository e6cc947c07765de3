"""Paths to the files under them, in a fixed order and in constant memory."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from fetometry.errors import NoMeasurement, UsageError, unreadable
from fetometry.scans.formats import HEAD_BYTES, format_of
from fetometry.vocabulary import Reason

OVERLAY_MARK = ".overlay."
_NOT_A_SCANS_NAME = re.compile(
    r"^\.|(-journal|\.(csv|tsv|txt|md|jsonl?|xml|html?|css|js|pdf|docx?|xlsx?|ini|inf|log|db|sqlite"
    r"|py|exe|dll))$"
)


@dataclass(frozen=True, slots=True)
class Entry:
    source: str
    """The path as the user would write it."""
    failure: NoMeasurement | None = None


def _is_not_a_scan(entry: os.DirEntry[str]) -> bool:
    """A DICOM file may have any name, so a name alone never rules a file out."""
    name = entry.name.lower()
    if name.endswith((f"{OVERLAY_MARK}png", f"{OVERLAY_MARK}mp4")):
        return True
    if not _NOT_A_SCANS_NAME.search(name):
        return False
    try:
        if not entry.is_file():
            return True
        with open(entry.path, "rb") as file:
            return format_of(file.read(HEAD_BYTES)) is None
    except OSError:
        return False


class Walk:
    """Iterable any number of times. Files that are plainly not scans are counted, not yielded."""

    def __init__(
        self, paths: Sequence[str | os.PathLike[str]], leave_out: Collection[str] = ()
    ) -> None:
        named = {os.path.abspath(path): os.fspath(path) for path in reversed(paths)}
        self.roots = [named[root] for root in dict.fromkeys(map(os.path.abspath, paths))]
        self._named = named.keys()
        self._leave_out = {os.path.abspath(path) for path in leave_out}
        self.skipped = 0

    def __iter__(self) -> Iterator[Entry]:
        self.skipped = 0
        seen: set[tuple[int, int]] = set()
        for root in self.roots:
            yield from self._folder(root, seen, ()) if os.path.isdir(root) else [Entry(root)]

    def sources(self) -> Iterator[str]:
        return (entry.source for entry in self)

    def count(self) -> int:
        """How many files there are. None at all is a mistake in the call."""
        total = sum(1 for _ in self)
        if self.roots and not total:
            raise UsageError(f"There are no scans in {', '.join(self.roots)}.")
        return total

    def _folder(
        self, folder: str, seen: set[tuple[int, int]], above: tuple[tuple[int, int], ...]
    ) -> Iterator[Entry]:
        try:
            status = os.stat(folder)
            identity = status.st_dev, status.st_ino
            if identity in above:
                message = "This link leads back to a folder above it. Remove it."
                yield Entry(folder, NoMeasurement(Reason.LINK_LOOP, message))
            if identity in seen:
                return
            seen.add(identity)
            names = self._names(folder)
        except OSError as error:
            yield Entry(folder, unreadable(error))
            return
        for name in names:
            path = os.path.join(folder, name)
            yield from (
                self._folder(path, seen, (*above, identity))
                if os.path.isdir(path)
                else [Entry(path)]
            )

    def _names(self, folder: str) -> list[str]:
        names, absolute = [], os.path.abspath(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                path = os.path.join(absolute, entry.name)
                if path in self._leave_out or path in self._named:
                    continue
                if entry.name.startswith(".") if os.path.isdir(path) else _is_not_a_scan(entry):
                    self.skipped += 1
                else:
                    names.append(entry.name)
        return sorted(names)
