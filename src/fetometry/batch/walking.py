"""Paths to the files under them, in a fixed order and in constant memory."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from fetometry.model.errors import NoMeasurement, UsageError, unreadable
from fetometry.model.vocabulary import Reason
from fetometry.scans.formats import HEAD_BYTES, format_of
from fetometry.scans.listings import DOCUMENT_NAME, files_listed_by

OVERLAY_MARK = ".overlay."
_OURS = re.compile(r"^\..*\.(journal|journal-journal|written)$")
_Identity = tuple[int, int]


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
    if not DOCUMENT_NAME.search(name):
        return False
    try:
        if not entry.is_file():
            return True
        with open(entry.path, "rb") as file:
            return format_of(file.read(HEAD_BYTES)) is None
    except OSError:
        return False


def _file(path: str, is_named: bool = False) -> list[Entry]:
    try:
        return list(map(Entry, files_listed_by(path, is_named)))
    except NoMeasurement as failure:
        return [Entry(path, failure)]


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
        self.empty_folders: list[str] = []

    def __iter__(self) -> Iterator[Entry]:
        self.skipped, self.empty_folders = 0, []
        seen: set[_Identity] = set()
        for root in self.roots:
            yield from self._tree(root, seen) if os.path.isdir(root) else _file(root, is_named=True)

    def sources(self) -> Iterator[str]:
        return (entry.source for entry in self)

    def count(self) -> int:
        """How many files there are. None at all is a mistake in the call."""
        total = sum(1 for _ in self)
        if self.roots and not total:
            raise UsageError(f"There are no scans in {', '.join(self.roots)}.")
        return total

    def _tree(self, root: str, seen: set[_Identity]) -> Iterator[Entry]:
        """Depth first, with a stack of its own, as folders can nest deeper than calls can."""
        waiting: list[tuple[_Identity | None, Iterator[tuple[str, bool]]]] = [
            (None, iter([(root, True)]))
        ]
        while waiting:
            path, is_folder = next(waiting[-1][1], ("", False))
            if not path:
                waiting.pop()
            elif not is_folder:
                yield from _file(path)
            else:
                try:
                    status = os.stat(path)
                    identity = status.st_dev, status.st_ino
                    if identity not in seen:
                        seen.add(identity)
                        waiting.append((identity, iter(self._contents(path))))
                    elif any(identity == above for above, _ in waiting):
                        message = "This link leads back to a folder above it. Remove it."
                        yield Entry(path, NoMeasurement(Reason.LINK_LOOP, message))
                except OSError as error:
                    yield Entry(path, unreadable(error))

    def _contents(self, folder: str) -> list[tuple[str, bool]]:
        """Each path in a folder, and whether it is a folder too."""
        contents, absolute = [], os.path.abspath(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                path = os.path.join(absolute, entry.name)
                if path in self._leave_out or path in self._named:
                    continue
                is_folder = os.path.isdir(path) if entry.is_symlink() else entry.is_dir()
                if entry.name.startswith(".") if is_folder else _is_not_a_scan(entry):
                    self.skipped += not _OURS.search(entry.name)
                else:
                    contents.append((entry.path, is_folder))
        if not contents:
            self.empty_folders.append(absolute)
        return sorted(contents)
