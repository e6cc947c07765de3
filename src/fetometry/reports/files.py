"""The one policy for writing files: without --overwrite, no row, report or edit is ever lost.

Beside each name that the user gives lies a hidden ledger of the files written under it. It holds
each one's hash and its subjects: the scans or exams that it is about, as hashes too.
"""

import hashlib
import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TextIO

from fetometry.model.errors import UsageError

Subject = Collection[str]
"""The marks by which a scan or an exam is known again. One in common is enough."""

MARK_DIGITS = 14
_KNOWN_SUFFIXES = {
    *(".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".html", ".htm", ".dcm", ".xml", ".pdf"),
    *(".xlsx", ".xls", ".ods", ".docx", ".doc", ".png", ".jpg", ".jpeg", ".zip", ".gz", ".parquet"),
}


def mark_of(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:MARK_DIGITS]


def is_stdout(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout")


def stream_beside(*outputs: Path | None) -> TextIO:
    """Where to print for people: standard output, unless one of the outputs goes there."""
    return sys.stderr if any(path and is_stdout(path) for path in outputs) else sys.stdout


def check_suffix(path: Path, option: str, suffixes: Collection[str]) -> None:
    suffix = path.suffix.lower()
    if suffix in _KNOWN_SUFFIXES and suffix not in suffixes:
        hint = ""
        if suffix == ".pdf" and ".html" in suffixes:
            hint = " For a PDF, give --pdf."
        raise UsageError(
            f"{option} cannot write {suffix} files. End the name in {' or '.join(suffixes)}.{hint}"
        )


def check_distinct(outputs: Iterable[Path], inputs: Iterable[str | Path] = ()) -> None:
    targets = [path.resolve() for path in outputs]
    hits_input = any(Path(path).is_file() and Path(path).resolve() in targets for path in inputs)
    if len(set(targets)) < len(targets) or hits_input:
        raise UsageError("Each output needs a file of its own, which is not an input.")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` once it is whole."""
    if path.exists() and not path.is_file():
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        scratch.touch()
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


class _LedgerEntry(NamedTuple):
    digest: str | None
    """None for a file that is still being streamed."""
    subjects: list[str]
    """Each one's marks, parted by spaces."""


class Ledger:
    """For the files written under one name: that name itself, or others in its folder."""

    def __init__(self, target: Path, overwrite: bool) -> None:
        self._path = target.with_name(f".{target.name}.written")
        self._overwrite = overwrite
        self._entries: dict[str, _LedgerEntry] = {}
        with suppress(OSError, ValueError, TypeError):  # Then no file counts as ours.
            listed = json.loads(self._path.read_bytes())
            self._entries = {
                name: _LedgerEntry(digest, subjects) for name, digest, subjects in listed
            }

    def _objection(self, path: Path, marks: Set[str] | None, start: bytes | None) -> str | None:
        """Why a file may not be replaced, or None if nothing would be lost."""
        if path.name not in self._entries:
            return "exists, and is not from this command"
        digest, subjects = self._entries[path.name]
        if digest is None and start is not None:
            with path.open("rb") as file:
                is_unchanged = start.startswith(file.read(len(start)))
        else:
            is_unchanged = digest == _digest(path)
        if not is_unchanged:
            return "has been changed since it was written"
        if marks is None:
            return None
        lost = sum(marks.isdisjoint(subject.split()) for subject in subjects)
        if not lost:
            return None
        return f"holds the results of other scans or exams ({lost:,}), which this run would lose"

    def check(self, path: Path, marks: Set[str] | None = None, start: bytes | None = None) -> None:
        """`marks` are those of all that will be written. `start` begins a file that is streamed."""
        if path.is_dir():
            raise UsageError(f"{path} is a folder. Name a file.")
        if self._overwrite or not path.is_file() or not path.stat().st_size:
            return
        if objection := self._objection(path, marks, start):
            raise UsageError(f"{path} {objection}. Choose another name, or add --overwrite.")

    def enter(self, path: Path, subjects: Iterable[Subject], is_whole: bool = True) -> None:
        """Note that a file is ours. A device or a pipe that has been written is not noted."""
        if is_whole and not path.is_file():
            return
        digest = _digest(path) if is_whole else None
        listed = [" ".join(subject) for subject in subjects if subject]
        self._entries[path.name] = _LedgerEntry(digest, listed)

    def write(self, path: Path, content: bytes, subjects: Iterable[Subject] = ()) -> None:
        with replacing(path) as scratch:
            scratch.write_bytes(content)
        self.enter(path, subjects)

    def deliver(self, path: Path, content: bytes, subjects: Iterable[Subject] = ()) -> None:
        """Write the one file of this ledger, or print it."""
        if is_stdout(path):
            sys.stdout.buffer.write(content)
        else:
            with self.saving():
                self.write(path, content, subjects)

    def clear_stale(self, current: Collection[Path], marks: Set[str]) -> list[Path]:
        """Delete earlier files that the current ones replace, and give those that must stay."""
        staying = []
        for name in self._entries.keys() - {path.name for path in current}:
            path = self._path.with_name(Path(name).name)
            if path.is_file() and self._objection(path, marks, None):
                staying.append(path)
            else:
                path.unlink(missing_ok=True)
                del self._entries[name]
        return sorted(staying)

    def save(self) -> None:
        if not self._entries:
            return
        listed = [(name, entry.digest, entry.subjects) for name, entry in self._entries.items()]
        with replacing(self._path) as scratch:
            scratch.write_text(json.dumps(listed))

    @contextmanager
    def saving(self) -> Iterator["Ledger"]:
        try:
            yield self
        finally:
            self.save()


def checked_ledgers(
    outputs: Iterable[tuple[Path | None, str, Collection[str]]],
    inputs: Iterable[Path],
    overwrite: bool,
) -> dict[Path, Ledger]:
    """A ledger for each path that is given, which comes with its option and its suffixes."""
    named = [(path, option, suffixes) for path, option, suffixes in outputs if path]
    check_distinct((path for path, _, _ in named), inputs)
    ledgers = {path: Ledger(path, overwrite) for path, _, _ in named}
    for path, option, suffixes in named:
        if not is_stdout(path):
            check_suffix(path, option, suffixes)
            ledgers[path].check(path)
    return ledgers
