"""The spool's tables, and the one connection that the node's threads share."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fetometry.model.errors import UsageError

FILE_NAME = "spool.sqlite"
FORMAT = 2
_LOG_PAGES = 200  # The write-ahead log is reused at 0.8 MB, so it needs little room.

_OBJECT_COLUMNS = """
    object TEXT PRIMARY KEY,
    study TEXT,
    file TEXT UNIQUE,
    bytes INTEGER,
    instance TEXT,
    content TEXT,
    subject TEXT,
    digest TEXT,
    pixels TEXT,
    filing TEXT,
    acquisition TEXT,
    untimed_root TEXT,
    may_correct INTEGER
"""
_SCHEMA = (
    """CREATE TABLE studies (
        study TEXT PRIMARY KEY,
        changed_at REAL,
        arrivals INTEGER,  -- How often it has changed.
        reported INTEGER,  -- How many of those changes its reports reflect.
        outcome TEXT)""",
    f"CREATE TABLE objects ({_OBJECT_COLUMNS})",
    # An object that was sent again, kept until its new copy has proved readable.
    f"CREATE TABLE former_copies ({_OBJECT_COLUMNS})",
    "CREATE TABLE gaps (object TEXT PRIMARY KEY, study TEXT, gap TEXT, since REAL)",
    """CREATE TABLE reports (
        report INTEGER PRIMARY KEY AUTOINCREMENT,
        study TEXT,
        made_at REAL,
        instance_uid TEXT,
        series_uid TEXT,
        version INTEGER,
        patient TEXT,
        answer TEXT,
        images TEXT,
        is_withdrawal INTEGER,
        stamp TEXT,
        superseded_by TEXT,
        is_expired INTEGER DEFAULT 0,
        contents TEXT,  -- Once it has expired, a short digest of each object of its study.
        seal BLOB  -- And its patient, whom only its images can unseal.
    )""",
    """CREATE TABLE expired_images (
        report INTEGER REFERENCES reports ON DELETE CASCADE,
        pixels TEXT,
        instance TEXT,
        filing TEXT,
        acquisition TEXT,
        untimed_root TEXT,
        PRIMARY KEY (report, pixels, instance)) WITHOUT ROWID""",
    """CREATE TABLE deliveries (
        delivery INTEGER PRIMARY KEY AUTOINCREMENT,
        report INTEGER,
        kind TEXT,
        file TEXT,
        bytes INTEGER,
        state TEXT,
        failures INTEGER DEFAULT 0,
        next_try_at REAL DEFAULT 0,
        failing_since REAL,
        cause TEXT)""",
    """CREATE TABLE troubles (
        code TEXT,
        study TEXT,
        since REAL,
        cause TEXT,
        PRIMARY KEY (code, study))""",
    "CREATE TABLE node (quiet_s REAL, held_bytes INTEGER)",
    "INSERT INTO node VALUES (NULL, 0)",
    "CREATE INDEX studies_waiting ON studies (changed_at) WHERE reported < arrivals",
    "CREATE INDEX objects_by_pixels ON objects (pixels)",
    "CREATE INDEX objects_by_study ON objects (study)",
    "CREATE INDEX reports_by_study ON reports (study)",
    "CREATE INDEX expired_images_by_pixels ON expired_images (pixels)",
    "CREATE INDEX reports_by_stamp ON reports (stamp)",
    "CREATE INDEX reports_by_age ON reports (made_at)",
    "CREATE INDEX deliveries_by_report ON deliveries (report)",
    "CREATE INDEX deliveries_by_state ON deliveries (state)",
    # An outdated report is not sent. A withdrawal is, since it goes to another patient's record.
    """CREATE VIEW pending AS SELECT * FROM deliveries JOIN reports USING (report)
        WHERE state IN ('new', 'offered') AND (superseded_by IS NULL OR is_withdrawal)""",
)
_BYTES_CHANGE = {
    "INSERT": "new.bytes",
    "DELETE": "-old.bytes",
    "UPDATE OF bytes": "new.bytes - old.bytes",
}
"""Triggers keep the total, since adding it up for each object would slow a full spool."""
HELD_BYTES = "SELECT held_bytes FROM node"
MARK_CHANGED = "UPDATE studies SET arrivals = arrivals + 1, outcome = NULL WHERE study = ?"
STUDIES_WAITING = "SELECT count(*) FROM studies WHERE reported < arrivals"


def create_tables(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)
    for table in ("objects", "deliveries"):
        for event, change in _BYTES_CHANGE.items():
            connection.execute(
                f"CREATE TRIGGER count_{table}_{event.split()[0]} AFTER {event} ON {table} "
                f"BEGIN UPDATE node SET held_bytes = held_bytes + {change}; END"
            )


def _is_format_1(connection: sqlite3.Connection) -> bool:
    """It has no number, and so differs from an empty database only by its tables."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'unsent'").fetchone())


def _make_room_for_migration(connection: sqlite3.Connection, files: Path) -> None:
    """0.2.0 kept the pictures that it had sent, and could fill its disk with them."""
    for row in connection.execute("SELECT file FROM reports WHERE is_picture AND is_sent"):
        (files / row["file"]).unlink(missing_ok=True)


def bring_up_to_date(connection: sqlite3.Connection, files: Path) -> None:
    """Make the tables, or migrate those of 0.2.0. A crash leaves either the old or the new."""
    stored_format = connection.execute("PRAGMA user_version").fetchone()[0]
    if stored_format == FORMAT:
        return
    if stored_format > FORMAT:
        raise UsageError("A later version of fetometry has used this spool. Upgrade this one.")
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if _is_format_1(connection):
            from fetometry.pacs.spool.migration import migrate_from_format_1

            migrate_from_format_1(connection, files)
        else:
            for table in ("studies", "objects", "reports"):  # 0.2.0 may have died at its start.
                connection.execute(f"DROP TABLE IF EXISTS {table}")
            create_tables(connection)
        connection.execute(f"PRAGMA user_version = {FORMAT}")


def connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    return connection


class SpoolDatabase:
    def __init__(self, path: Path, files: Path) -> None:
        self._lock = threading.RLock()
        self._connection = connect(path)
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA secure_delete = ON")
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute(f"PRAGMA wal_autocheckpoint = {_LOG_PAGES}")
        if _is_format_1(self._connection):
            _make_room_for_migration(self._connection, files)
        bring_up_to_date(self._connection, files)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection:
            yield self._connection

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._connection.execute(query, values).fetchall()

    def count(self, query: str) -> int:
        """The one number that a query gives."""
        ((number,),) = self.rows(query)
        return int(number)

    def change(self, statement: str, *values: object) -> int:
        """Gives the number of rows that changed."""
        with self.transaction() as connection:
            return connection.execute(statement, values).rowcount

    def close(self) -> None:
        with self._lock:
            self._connection.close()
