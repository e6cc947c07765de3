"""The record of a run, kept beside its output, from which the same command carries on."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import msgpack

from fetometry.model.errors import UsageError
from fetometry.results import Result
from fetometry.scans.files import file_holding
from fetometry.scans.origin import Facts

_COMMIT_EVERY_S = 0.5
_OWNER_ONLY = 0o600
_FACTS = msgpack.Decoder(list[Facts])
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA cache_size = -500;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS done (path BLOB PRIMARY KEY, stamp TEXT, records TEXT, origins BLOB);
    COMMIT;
"""


def file_stamp(path: str, recipe: str = "") -> str | None:
    """Changes when the file or the way it is measured does."""
    try:
        status = os.stat(file_holding(path))
    except OSError:
        return None
    # The change time catches a file that was replaced with its old modification time.
    facts = status.st_size, status.st_mtime_ns, status.st_ctime_ns, recipe
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


@contextmanager
def as_os_errors() -> Iterator[None]:
    """A full disk is the same trouble whether the journal or an output meets it first."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write beside the output: {error}") from error


def _make_private(journal: Path) -> None:
    """It holds paths, which can name patients. Earlier releases left it readable by all."""
    with suppress(FileExistsError):
        journal.touch(_OWNER_ONLY, exist_ok=False)
    # SQLite gives a new rollback file the database's mode, but a killed run may have left one.
    for path in (journal, journal.with_name(f"{journal.name}-journal")):
        with suppress(OSError):  # It is not there, or its file system has no modes.
            path.chmod(_OWNER_ONLY)


class Journal:
    def __init__(self, output: Path) -> None:
        path = output.with_name(f".{output.name}.journal")
        path.parent.mkdir(parents=True, exist_ok=True)
        _make_private(path)
        if not os.access(path, os.R_OK | os.W_OK):
            raise UsageError(f"{path} is another user's. Delete it, or choose another output.")
        self._database = sqlite3.connect(path, timeout=0)
        try:
            self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            self._database.close()
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise UsageError(
                    "Another run is writing to this output. Wait, or choose another."
                ) from error
            if error.sqlite_errorname in ("SQLITE_NOTADB", "SQLITE_CORRUPT"):
                raise UsageError(f"{path} is damaged. Delete it, and run again.") from error
            raise
        self._committed_at = time.monotonic()

    @staticmethod
    def stamp(path: str, recipe: str) -> str | None:
        return file_stamp(path, recipe)

    def recall(self, path: str, stamp: str | None) -> list[Result] | None:
        query = "SELECT records, origins FROM done WHERE path = ? AND stamp = ?"
        row = self._database.execute(query, (os.fsencode(path), stamp)).fetchone()
        if row is None:
            return None
        records, origins = row
        results = [Result.from_json(line) for line in records.split("\n")]
        if any(result.overlay and not os.path.exists(result.overlay) for result in results):
            return None
        for result, facts in zip(results, _FACTS.decode(origins), strict=False):
            result.origin.restore(facts, path, result.frame)
        return results

    def remember(self, path: str, stamp: str, results: list[Result]) -> None:
        facts = [result.origin.facts() for result in results if result.origin.folder is not None]
        records = "\n".join(result.to_json() for result in results)
        row = os.fsencode(path), stamp, records, msgpack.encode(facts)
        self._database.execute("INSERT OR REPLACE INTO done VALUES (?, ?, ?, ?)", row)
        if time.monotonic() - self._committed_at > _COMMIT_EVERY_S:
            self._commit()

    def _commit(self) -> None:
        self._database.commit()
        self._committed_at = time.monotonic()

    def close(self) -> None:
        try:
            self._commit()
        finally:
            self._database.close()
