"""What a spool holds and what is stuck in it, seen from outside the node."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from fetometry.model.errors import UsageError
from fetometry.pacs.logs import cause_of
from fetometry.pacs.spool import database
from fetometry.pacs.spool.folder import FILES_NAME, LOCK_NAME, take_lock
from fetometry.pacs.spool.room import free_bytes, is_disk_full
from fetometry.pacs.spool.troubles import Trouble

_OVERDUE_S = 600
"""Far longer than measuring a study takes, so that only a backlog or a hang reaches it."""
_SILENT_S = 120
_LABEL_WIDTH = 34
_MOST_LINES = 50
_BYTES_PER_MB = 1_000_000


class _Count(NamedTuple):
    label: str
    query: str


_STUDIES = "SELECT count(*) FROM studies WHERE outcome ="
_COUNTS = {
    "objects_held": _Count("Objects held", "SELECT count(*) FROM objects"),
    "megabytes_held": _Count("Megabytes held", f"SELECT ({database.HELD_BYTES}) / 1e6"),
    "studies_waiting": _Count("Studies waiting", database.STUDIES_WAITING),
    "studies_reported": _Count("Studies reported", f"{_STUDIES} 'reported'"),
    "studies_empty": _Count("Studies with nothing to measure", f"{_STUDIES} 'empty'"),
    "studies_failed": _Count("Studies that failed", f"{_STUDIES} 'failed'"),
    "objects_sent": _Count("Objects sent", "SELECT count(*) FROM deliveries WHERE state = 'sent'"),
    "objects_unsent": _Count("Objects waiting for the archive", "SELECT count(*) FROM pending"),
}


class NodeState(StrEnum):
    RUNNING = "running"
    STUCK = "stuck"
    STOPPED = "stopped"


_EXIT_STATUS = {NodeState.RUNNING: 0, NodeState.STUCK: 1, NodeState.STOPPED: 3}


class Stuck(NamedTuple):
    code: Trouble
    study: str | None
    since: float
    cause: str


def _moment(seconds: float) -> str:
    return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")


@dataclass(frozen=True, slots=True)
class NodeStatus:
    state: NodeState
    counts: dict[str, int]
    megabytes_free: int
    stuck: list[Stuck]
    """The oldest first."""

    @property
    def exit_status(self) -> int:
        return _EXIT_STATUS[self.state]

    def as_json(self) -> str:
        stuck = [item._asdict() | {"since": _moment(item.since)} for item in self.stuck]
        totals = self.counts | {"megabytes_free": self.megabytes_free}
        return json.dumps({"node": self.state, **totals, "stuck": stuck}, indent=2)

    def as_text(self) -> str:
        values = {
            "Node": str(self.state),
            **{_COUNTS[key].label: f"{count:,}" for key, count in self.counts.items()},
            "Megabytes free on the disk": f"{self.megabytes_free:,}",
        }
        lines = [f"{label + ':':{_LABEL_WIDTH}}{value}" for label, value in values.items()]
        if self.stuck:
            lines += ["", "Stuck:"]
        for item in self.stuck[:_MOST_LINES]:
            what = f"{item.code}, study {item.study}" if item.study else item.code
            lines.append(f"  Since {_moment(item.since)}  {what}. {item.cause}")
        if len(self.stuck) > _MOST_LINES:
            lines.append(f"  And {len(self.stuck) - _MOST_LINES:,} more, which --json lists.")
        return "\n".join(lines)


def _one_value(connection: sqlite3.Connection, query: str) -> Any:
    (value,) = connection.execute(query).fetchone()
    return value


def _is_up_to_date(connection: sqlite3.Connection) -> bool:
    return bool(_one_value(connection, "PRAGMA user_version") == database.FORMAT)


def _database_of(folder: Path) -> Path:
    path = folder / database.FILE_NAME
    if not path.is_file():
        raise UsageError(f"No node has used {folder} as its spool.")
    return path


def _for_reading(folder: Path) -> sqlite3.Connection:
    """An older spool is migrated in memory only, since its node may still be running."""
    stored = database.connect(_database_of(folder))
    if _is_up_to_date(stored):
        return stored
    copy = database.connect(":memory:")
    with closing(stored):
        stored.backup(copy)
    database.bring_up_to_date(copy, folder / FILES_NAME)
    return copy


def _stuck_in(connection: sqlite3.Connection) -> Iterator[Stuck]:
    for row in connection.execute("SELECT * FROM troubles"):
        yield Stuck(Trouble(row["code"]), row["study"] or None, row["since"], row["cause"])
    for row in connection.execute("SELECT * FROM pending WHERE failures > 0"):
        yield Stuck(Trouble.NOT_DELIVERED, row["study"], row["failing_since"], row["cause"])
    overdue = connection.execute(
        "SELECT study, changed_at + quiet_s AS due_at FROM studies, node "
        "WHERE reported < arrivals AND due_at < ? AND study NOT IN (SELECT study FROM troubles)",
        (time.time() - _OVERDUE_S,),
    )
    for row in overdue:
        cause = "It is complete, but has not been measured and reported yet."
        yield Stuck(Trouble.REPORT_OVERDUE, row["study"], row["due_at"], cause)


def _is_running(folder: Path) -> bool:
    lock = take_lock(folder)
    if lock is not None:
        lock.close()
    return lock is None


def status(folder: Path) -> NodeStatus:
    now = time.time()
    counts: dict[str, int] = {}
    stuck: list[Stuck] = []
    shows_life = False
    try:
        with closing(_for_reading(folder)) as connection:
            connection.execute("BEGIN")  # All of it is of one moment.
            for key, count in _COUNTS.items():
                counts[key] = round(_one_value(connection, count.query))
            stuck += _stuck_in(connection)
            # A node of 0.2.0 stores no settings, and gives no signs of life.
            shows_life = _one_value(connection, "SELECT quiet_s FROM node") is not None
    except sqlite3.Error as error:
        cause = f"The spool's database cannot be read ({cause_of(error)})."
        stuck.append(Stuck(Trouble.SPOOL_ERROR, None, now, cause))
    if is_disk_full(folder):
        last_written_at = max(path.stat().st_mtime for path in folder.glob("spool.sqlite*"))
        stuck.append(Stuck(Trouble.DISK_FULL, None, last_written_at, "The spool's disk is full."))

    is_running = _is_running(folder)
    last_seen_at = (folder / LOCK_NAME).stat().st_mtime
    if is_running and shows_life and now - last_seen_at > _SILENT_S:
        cause = "The node holds the spool, but has given no sign of life."
        stuck.append(Stuck(Trouble.NOT_RESPONDING, None, last_seen_at, cause))

    if not is_running:
        state = NodeState.STOPPED
    elif stuck:
        state = NodeState.STUCK
    else:
        state = NodeState.RUNNING
    stuck.sort(key=lambda item: item.since)
    return NodeStatus(state, counts, free_bytes(folder) // _BYTES_PER_MB, stuck)


def give_up(folder: Path, study: str) -> None:
    """Stop sending a study's reports and stop listing it. Sent again, it is reported again."""
    with closing(database.connect(_database_of(folder))) as connection, connection:
        if not _is_up_to_date(connection):
            raise UsageError("Start this version's node on the spool first.")
        dropped = connection.execute(
            "UPDATE deliveries SET state = 'dropped' WHERE delivery IN "
            "(SELECT delivery FROM pending WHERE study = ?) RETURNING report",
            (study,),
        ).fetchall()
        cleared = connection.execute(
            "DELETE FROM troubles WHERE study = ? AND study != ''", (study,)
        )
        if not dropped and not cleared.rowcount:
            raise UsageError(f"Nothing of study {study!r} is stuck. Name it as --status does.")
        for (report,) in dropped:
            statement = "UPDATE reports SET answer = '', contents = NULL WHERE report = ?"
            connection.execute(statement, (report,))
        connection.execute("UPDATE objects SET content = NULL WHERE study = ?", (study,))
