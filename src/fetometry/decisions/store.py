"""Reviewers' decisions, kept in SQLite under a hash of each scan's content."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import cast

from fetometry.decisions.decision import Decision
from fetometry.errors import UsageError
from fetometry.results import Result
from fetometry.scans.files import opener_of
from fetometry.scans.scan import decoding
from fetometry.serialising import from_plain, to_plain

STORE_FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"FETO")
_SCHEMA = f"""
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {STORE_FORMAT};
    CREATE TABLE IF NOT EXISTS revisions (
        content TEXT NOT NULL,
        revision INTEGER NOT NULL,
        saved_at TEXT NOT NULL,
        decisions TEXT NOT NULL,
        automatic TEXT NOT NULL,
        PRIMARY KEY (content, revision)
    );
"""


class StaleRevision(Exception):
    """Someone else has saved a decision on this scan since it was loaded."""


def content_key(path: str) -> str:
    with opener_of(path)() as file, decoding("file"):
        return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


class DecisionStore:
    """Append-only: every save is a new revision of a scan's decisions, and none is lost."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        if not (create or path.is_file()):
            raise UsageError(
                f"There are no saved decisions at {path}. Run `fetometry review` first."
            )
        with self._connection() as database:
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            elif database.execute(query).fetchone() != (_APPLICATION_ID, STORE_FORMAT):
                raise UsageError(f"{path} is not a decisions file that this version can open.")

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Whatever goes wrong within is the file's fault, and never a scan's."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path)) as database, database:
                yield database
        except UsageError:
            raise
        except sqlite3.IntegrityError as error:
            raise StaleRevision from error
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            raise UsageError(
                f"The decisions at {self.path} are damaged or cannot be opened ({error}). "
                "Restore that file from a copy, or name another with --decisions."
            ) from error

    def check(self) -> None:
        """A damaged index could hide a decision, and the model's value would pass for reviewed."""
        with self._connection() as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise ValueError("its pages do not add up")

    def load(self, content: str) -> tuple[int, list[Decision]]:
        """A scan's latest revision number, and its decisions."""
        query = "SELECT revision, decisions FROM revisions WHERE content = ? ORDER BY revision DESC"
        with self._connection() as database:
            number, decisions = database.execute(query, (content,)).fetchone() or (0, "[]")
            return number, from_plain(json.loads(decisions), list[Decision])

    def save(
        self, content: str, after: int, decisions: list[Decision], automatic: list[Result]
    ) -> None:
        """Save the revision that follows `after`, beside what the model said."""
        row = (
            content,
            after + 1,
            datetime.now(UTC).isoformat(timespec="seconds"),
            json.dumps(to_plain(decisions)),
            # A path may hold a patient's name, and the content is the key anyway.
            json.dumps([replace(result, source="").to_dict() for result in automatic]),
        )
        if self.load(content)[0] != after:
            raise StaleRevision
        with self._connection() as database:
            database.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?)", row)

    def stamp(self) -> int:
        """A number that changes with every save."""
        with self._connection() as database:
            return int(database.execute("SELECT count(*) FROM revisions").fetchone()[0])
