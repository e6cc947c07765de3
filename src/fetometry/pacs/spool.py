"""What the node has received and has yet to send, kept so that a crash loses and repeats nothing.

A file is on disk before the database names it, and is deleted only after it no longer does.
Names are hashes, so nothing from the wire becomes a path. Whatever quotes a header is a file:
SQLite can keep pieces of deleted rows, even with `secure_delete`.
"""

import os
import secrets
import shutil
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from fetometry.model.errors import UsageError

_DATABASE = "spool.sqlite"
_STALLED_TRANSFER_S = 3600
_SCHEMA = """
CREATE TABLE IF NOT EXISTS studies (
    study TEXT PRIMARY KEY, changed_at REAL, arrivals INTEGER, reported INTEGER, outcome TEXT);
CREATE TABLE IF NOT EXISTS objects (
    object TEXT PRIMARY KEY, study TEXT, patient TEXT, file TEXT UNIQUE, bytes INTEGER,
    is_measured INTEGER);
CREATE TABLE IF NOT EXISTS reports (
    number INTEGER PRIMARY KEY AUTOINCREMENT, study TEXT, exam TEXT, basis TEXT, is_picture INTEGER,
    file TEXT, bytes INTEGER, is_sent INTEGER);
CREATE INDEX IF NOT EXISTS objects_of_study ON objects (study);
CREATE INDEX IF NOT EXISTS reports_of_study ON reports (study);
CREATE INDEX IF NOT EXISTS unmeasured ON objects (study) WHERE NOT is_measured;
CREATE INDEX IF NOT EXISTS unreported ON studies (changed_at) WHERE reported < arrivals;
CREATE INDEX IF NOT EXISTS unsent ON reports (number) WHERE NOT is_sent;
"""
_BYTES = "SELECT (SELECT total(bytes) FROM objects) + (SELECT total(bytes) FROM reports)"
_COUNTS = {
    "Objects held": "SELECT count(*) FROM objects",
    "Megabytes held": f"SELECT ({_BYTES}) / 1e6",
    "Studies waiting": "SELECT count(*) FROM studies WHERE reported < arrivals",
    "Studies reported": "SELECT count(*) FROM studies WHERE outcome = 'reported'",
    "Studies with nothing to measure": "SELECT count(*) FROM studies WHERE outcome = 'empty'",
    "Studies that failed": "SELECT count(*) FROM studies WHERE outcome = 'failed'",
    "Objects sent": "SELECT count(*) FROM reports WHERE is_sent",
    "Objects waiting for the archive": "SELECT count(*) FROM reports WHERE NOT is_sent",
}


class SpoolFull(OSError):
    pass


class Report(NamedTuple):
    exam: str
    basis: str
    """A hash of the objects that it was made from."""
    is_picture: bool
    content: bytes


def _sync(path: Path) -> None:
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _hold(folder: Path) -> sqlite3.Connection | None:
    """A lock that ends with its process, however that ends. None if another node has it."""
    lock = sqlite3.connect(folder / "lock", timeout=0.5)
    try:
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        return None
    return lock


def status(folder: Path) -> dict[str, str]:
    if not (folder / _DATABASE).is_file():
        raise UsageError(f"No node has used {folder} as its spool.")
    if lock := _hold(folder):
        lock.close()
    with closing(sqlite3.connect(folder / _DATABASE)) as database:
        counts = {name: database.execute(query).fetchone()[0] for name, query in _COUNTS.items()}
    return {"Node": "stopped" if lock else "running"} | {k: f"{n:,.0f}" for k, n in counts.items()}


class Spool:
    def __init__(self, folder: Path, cap_bytes: float) -> None:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        if not (folder / "lock").exists() and set(os.listdir(folder)) - {"lost+found"}:
            raise UsageError(f"{folder} holds other files. The spool needs a folder of its own.")
        folder.chmod(0o700)
        if (lock := _hold(folder)) is None:
            raise UsageError(f"Another node is using {folder}.")
        self._process_lock = lock
        self._lock = threading.Lock()
        self._cap_bytes = cap_bytes
        self.incoming = folder.absolute() / "incoming"
        self._files = folder.absolute() / "files"
        for part in (self.incoming, self._files):
            part.mkdir(0o700, exist_ok=True)
        self._database = sqlite3.connect(folder / _DATABASE, check_same_thread=False)
        self._database.executescript(f"PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; {_SCHEMA}")
        _sync(folder)
        with self._changing() as database:
            database.execute("UPDATE objects SET is_measured = 0")  # The model may be another now.
            # Senders could not reach us meanwhile, so the rest of a study may be yet to come.
            database.execute(
                "UPDATE studies SET changed_at = ? WHERE reported < arrivals", (time.time(),)
            )
            database.execute("UPDATE studies SET reported = 0 WHERE outcome = 'failed'")
            named = database.execute("SELECT file FROM objects UNION SELECT file FROM reports")
            strays = set(self._files.iterdir()) - {self._files / name for (name,) in named}
            self._bytes: float = database.execute(_BYTES).fetchone()[0]
        for path in (*strays, *self.incoming.iterdir()):
            path.unlink()

    def close(self) -> None:
        self._database.close()
        self._process_lock.close()

    @contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            yield self._database

    def _rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    @contextmanager
    def _new_file(self) -> Iterator[Path]:
        path = self._files / secrets.token_hex(12)
        try:
            yield path
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def _results_file(self, name: str) -> Path:
        return self._files / f"{name}.results"

    def _delete(self, name: str) -> None:
        for path in (self._files / name, self._results_file(name)):
            path.unlink(missing_ok=True)

    def add(self, received: Path, study: str, key: str, patient: str) -> None:
        """Returns once it is safe. An object sent again counts only if its patient has changed."""
        query = "SELECT patient, file, bytes FROM objects WHERE object = ?"
        if any(row[0] == patient for row in self._rows(query, key)):
            return
        size = received.stat().st_size
        with self._new_file() as path:
            shutil.copyfile(received, path)
            _sync(path)
            _sync(self._files)
            with self._changing() as database:
                if self._bytes + size > self._cap_bytes:
                    raise SpoolFull
                replaced = database.execute(query, (key,)).fetchone()
                database.execute(
                    "REPLACE INTO objects VALUES (?, ?, ?, ?, ?, 0)",
                    (key, study, patient, path.name, size),
                )
                database.execute(
                    "INSERT INTO studies VALUES (?1, ?2, 1, 0, NULL) ON CONFLICT DO UPDATE "
                    "SET changed_at = ?2, arrivals = arrivals + 1, outcome = NULL",
                    (study, time.time()),
                )
                self._bytes += size - (replaced[2] if replaced else 0)
        if replaced:
            self._delete(replaced[1])

    def unmeasured(self, most: int) -> list[Path]:
        """The oldest of those that a report is waiting for."""
        rows = self._rows(
            "SELECT file FROM studies CROSS JOIN objects USING (study) "
            "WHERE reported < arrivals AND NOT is_measured ORDER BY changed_at LIMIT ?",
            most,
        )
        return [self._files / name for (name,) in rows]

    def keep_results(self, results: dict[Path, bytes]) -> None:
        """They are not synced, since every start measures afresh."""
        query = "UPDATE objects SET is_measured = 1 WHERE file = ?"
        with self._changing() as database:
            for path, packed in results.items():
                if database.execute(query, (path.name,)).rowcount:  # Or it was replaced meanwhile.
                    self._results_file(path.name).write_bytes(packed)

    def next_quiet(self, quiet_s: float) -> tuple[str, int, list[bytes]] | None:
        """A study that is quiet and measured: its key, its count of arrivals, and its results."""
        with self._changing() as database:
            found = database.execute(
                "SELECT study, arrivals FROM studies WHERE reported < arrivals AND changed_at <= ? "
                "AND NOT EXISTS (SELECT 1 FROM objects WHERE objects.study = studies.study "
                "AND NOT is_measured) ORDER BY changed_at LIMIT 1",
                (time.time() - quiet_s,),
            ).fetchone()
            if found is None:
                return None
            names = database.execute(
                "SELECT file FROM objects WHERE study = ? ORDER BY rowid", found[:1]
            )
            return found[0], found[1], [self._results_file(name).read_bytes() for (name,) in names]

    def last_reports(self, study: str) -> dict[str, tuple[str, Path]]:
        """By exam, the basis and the file of its latest SR."""
        query = "SELECT exam, basis, file FROM reports WHERE study = ? AND NOT is_picture"
        rows = self._rows(f"{query} ORDER BY number", study)
        return {exam: (basis, self._files / name) for exam, basis, name in rows}

    def conclude(self, study: str, arrivals: int, outcome: str, reports: Sequence[Report]) -> None:
        """Reports are stored before they are sent, so one that is sent again is the same object."""
        rows = []
        for exam, basis, is_picture, content in reports:
            with self._new_file() as path:
                path.write_bytes(content)
                _sync(path)
            rows.append((study, exam, basis, is_picture, path.name, len(content)))
        _sync(self._files)
        with self._changing() as database:
            database.executemany("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, ?, 0)", rows)
            database.execute(
                "UPDATE studies SET reported = ?, outcome = ? WHERE study = ?",
                (arrivals, outcome, study),
            )
            self._bytes += sum(len(report.content) for report in reports)

    def unsent(self) -> list[tuple[int, str, bool, Path]]:
        """Each one's number, its study, whether it is a picture, and its file."""
        query = "SELECT number, study, is_picture, file FROM reports WHERE NOT is_sent"
        rows = self._rows(f"{query} ORDER BY number")
        return [(number, study, bool(p), self._files / name) for number, study, p, name in rows]

    def mark_sent(self, number: int) -> None:
        with self._changing() as database:
            database.execute("UPDATE reports SET is_sent = 1 WHERE number = ?", (number,))

    def forget_unsent_pictures(self) -> None:
        with self._changing() as database:
            database.execute("UPDATE reports SET is_sent = 1 WHERE is_picture")

    def expire(self, keep_s: float) -> int:
        """Delete the studies that are done and old, and give their number."""
        names = []
        with self._changing() as database:
            old = database.execute(
                "DELETE FROM studies WHERE reported = arrivals AND changed_at < ? AND study NOT IN "
                "(SELECT study FROM reports WHERE NOT is_sent) RETURNING study",
                (time.time() - keep_s,),
            ).fetchall()
            for study in old:
                for table in ("objects", "reports"):
                    query = f"DELETE FROM {table} WHERE study = ? RETURNING file, bytes"
                    names += database.execute(query, study).fetchall()
            self._bytes -= sum(size for _, size in names)
        for name, _ in names:
            self._delete(name)
        for path in self.incoming.iterdir():
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - min(_STALLED_TRANSFER_S, keep_s + 60):
                    path.unlink()
        return len(old)
