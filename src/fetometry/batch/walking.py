"""Paths to the files under them, in a fixed order and in constant memory."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fetometry.model.errors import NoMeasurement, UsageError, unreadable
from fetometry.model.vocabulary import Reason
from fetometry.scans.formats import DOCUMENT_NAME, HEAD_BYTES, format_of
from fetometry.scans.listings import files_listed_by

OVERLAY_MARK = ".overlay."
_OVERLAY_ENDINGS = (f"{OVERLAY_MARK}png", f"{OVERLAY_MARK}mp4")
_HC18_OUTLINE_ENDING = "hc_annotation.png"
_JOURNAL_OR_LEDGER = re.compile(r"^\..*\.(journal|journal-journal|written)$")
_FolderId = tuple[int, int]
"""Its device and inode, which are the same by whatever link it is reached."""


@dataclass(frozen=True, slots=True)
class FoundFile:
    source: str
    """The path as the user would write it."""
    failure: NoMeasurement | None = None


class _Child(NamedTuple):
    path: str
    is_folder: bool


class _OpenFolder(NamedTuple):
    folder_id: _FolderId | None
    children_left: Iterator[_Child]


def _is_not_a_scan(entry: os.DirEntry[str]) -> bool:
    """A DICOM file may have any name, so a name alone never rules a file out."""
    name = entry.name.lower()
    if name.endswith((*_OVERLAY_ENDINGS, _HC18_OUTLINE_ENDING)):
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


def _files_at(path: str, is_named: bool = False) -> list[FoundFile]:
    try:
        return [FoundFile(listed) for listed in files_listed_by(path, is_named)]
    except NoMeasurement as failure:
        return [FoundFile(path, failure)]


class Walk:
    """Iterable any number of times. Files that are plainly not scans are counted, not yielded."""

    def __init__(
        self, paths: Sequence[str | os.PathLike[str]], leave_out: Collection[str] = ()
    ) -> None:
        first_spellings: dict[str, str] = {}
        for path in paths:
            first_spellings.setdefault(os.path.abspath(path), os.fspath(path))
        self.roots = list(first_spellings.values())
        # A root that lies within another is walked as a root, and so only once.
        self._passed_over = {*first_spellings, *(os.path.abspath(path) for path in leave_out)}
        self.skipped = 0
        self.empty_folders: list[str] = []

    def __iter__(self) -> Iterator[FoundFile]:
        self.skipped = 0
        self.empty_folders = []
        seen: set[_FolderId] = set()
        for root in self.roots:
            if os.path.isdir(root):
                yield from self._tree(root, seen)
            else:
                yield from _files_at(root, is_named=True)

    def sources(self) -> Iterator[str]:
        return (found.source for found in self)

    def count(self) -> int:
        """How many files there are. None at all is a mistake in the call."""
        total = sum(1 for _ in self)
        if self.roots and not total:
            raise UsageError(f"There are no scans in {', '.join(self.roots)}.")
        return total

    def _tree(self, root: str, seen: set[_FolderId]) -> Iterator[FoundFile]:
        """Depth first, with a stack of its own, as folders can nest deeper than calls can."""
        stack = [_OpenFolder(None, iter([_Child(root, is_folder=True)]))]
        while stack:
            child = next(stack[-1].children_left, None)
            if child is None:
                stack.pop()
            elif child.is_folder:
                failure = self._enter(child.path, stack, seen)
                if failure:
                    yield FoundFile(child.path, failure)
            else:
                yield from _files_at(child.path)

    def _enter(
        self, folder: str, stack: list[_OpenFolder], seen: set[_FolderId]
    ) -> NoMeasurement | None:
        """Put a folder on the stack, unless it has been walked already or cannot be."""
        try:
            status = os.stat(folder)
            folder_id = status.st_dev, status.st_ino
            if folder_id not in seen:
                seen.add(folder_id)
                stack.append(_OpenFolder(folder_id, iter(self._children(folder))))
                return None
        except OSError as error:
            return unreadable(error)
        if any(above.folder_id == folder_id for above in stack):
            message = "This link leads back to a folder above it. Remove it."
            return NoMeasurement(Reason.LINK_LOOP, message)
        return None

    def _children(self, folder: str) -> list[_Child]:
        children = []
        absolute = os.path.abspath(folder)
        with os.scandir(folder) as entries:
            for entry in entries:
                path = os.path.join(absolute, entry.name)
                if path in self._passed_over:
                    continue
                is_folder = os.path.isdir(path) if entry.is_symlink() else entry.is_dir()
                is_left_out = entry.name.startswith(".") if is_folder else _is_not_a_scan(entry)
                if not is_left_out:
                    children.append(_Child(entry.path, is_folder))
                elif not _JOURNAL_OR_LEDGER.search(entry.name):
                    self.skipped += 1
        if not children:
            self.empty_folders.append(absolute)
        return sorted(children)
