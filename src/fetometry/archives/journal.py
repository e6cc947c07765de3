"""The record of a run, kept beside its output, from which the same command carries on."""

import hashlib
import json
import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fetometry.errors import UsageError

_COMMIT_EVERY_S = 0.5
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA cache_size = -500;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files
        (path BLOB PRIMARY KEY, stamp TEXT, records TEXT, overlays TEXT);
    CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
    COMMIT;
"""


def journal_path(output: Path) -> Path:
    return output.with_name(f".{output.name}.journal")


def file_stamp(path: str, settings: str) -> str | None:
    """Changes when the file or the way it is measured does."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    # The change time catches a file that was replaced with its old modification time.
    facts = status.st_size, status.st_mtime_ns, status.st_ctime_ns, settings
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


@contextmanager
def as_os_errors() -> Iterator[None]:
    """A full disk is the same trouble whether the journal or an output meets it first."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot write beside the output: {error}") from error


class Journal:
    def __init__(self, path: Path) -> None:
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
                raise UsageError(f"{path} is damaged. Delete it, and add --overwrite.") from error
            raise
        self._committed_at = time.monotonic()

    def recall(self, path: str, stamp: str | None) -> list[str] | None:
        query = "SELECT records, overlays FROM files WHERE path = ? AND stamp = ?"
        row = self._database.execute(query, (os.fsencode(path), stamp)).fetchone()
        return row[0].split("\n") if row and all(map(os.path.exists, json.loads(row[1]))) else None

    def remember(
        self, path: str, stamp: str, records: list[str], overlays: Collection[str]
    ) -> None:
        row = os.fsencode(path), stamp, "\n".join(records), json.dumps(list(overlays))
        self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", row)
        if time.monotonic() - self._committed_at > _COMMIT_EVERY_S:
            self._commit()

    def fact(self, name: str) -> Any:
        row = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return row and json.loads(row[0])

    def note(self, name: str, value: object) -> None:
        self._database.execute(
            "INSERT OR REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value))
        )
        self._commit()

    def _commit(self) -> None:
        self._database.commit()
        self._committed_at = time.monotonic()

    def close(self) -> None:
        try:
            self._commit()
        finally:
            self._database.close()
