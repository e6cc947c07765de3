"""The objects that were received, and the studies that they make."""

import logging
import sqlite3
import time
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from fetometry.pacs.logs import log_sparingly
from fetometry.pacs.spool.database import HELD_BYTES, STUDIES_WAITING, SpoolDatabase
from fetometry.pacs.spool.folder import SpoolFolder
from fetometry.pacs.spool.room import Room
from fetometry.pacs.spool.same_image import NEW_REPLACES_OLD, ImageMarks


class StudyOutcome(StrEnum):
    REPORTED = "reported"
    EMPTY = "empty"
    FAILED = "failed"


class Arrival(NamedTuple):
    """Hashes that tell a new object from a repeat and from a correction."""

    object: str
    """Of its study's UID and its own."""
    study: str
    instance: str
    """Of its own UID alone."""
    content: str
    subject: str
    """Of what people correct: the patient and the dates."""
    marks: ImageMarks


class HeldObject(NamedTuple):
    object: str
    study: str
    file: str


class QuietStudy(NamedTuple):
    study: str
    arrivals: int


class NoRoom(Exception):
    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause


AT_CAP = "The spool is at its cap, --max-spool-mb."
DISK_SHORT = "The spool's disk has only the room left that reports need."

_COLUMNS = (
    *("object", "study", "file", "bytes", "instance", "content", "subject"),
    *ImageMarks._fields,
)
_NAMES = ", ".join(_COLUMNS)
_VALUES = ", ".join(f":{column}" for column in _COLUMNS)
# Updating in place keeps the order of a study's objects, and with it the order in its report.
_PUT_OBJECT = f"""
INSERT INTO objects ({_NAMES}) VALUES ({_VALUES})
ON CONFLICT (object) DO UPDATE SET ({_NAMES}) = ({_VALUES})
"""
_TAKE_EARLIER_FORMS = f"""
DELETE FROM objects WHERE object IN (
    SELECT old.object FROM objects AS new JOIN objects AS old ON {NEW_REPLACES_OLD}
    WHERE new.object = ?)
RETURNING *
"""
# The rest of a study that is being sent again must not find the start of it expired.
_NOTE_REPEAT = """
UPDATE studies SET changed_at = ?
WHERE study = (SELECT study FROM objects WHERE object = ? AND content = ?)
"""
_TAKE_FORMER_COPIES = """
DELETE FROM former_copies
WHERE study = (SELECT study FROM studies WHERE study = :study AND arrivals = :arrivals) RETURNING *
"""
_COUNT_ARRIVAL = """
INSERT INTO studies VALUES (:study, :now, 1, 0, NULL)
ON CONFLICT DO UPDATE SET changed_at = :now, arrivals = arrivals + 1, outcome = NULL
"""


def _log_replacement(earlier: sqlite3.Row, arrival: Arrival) -> None:
    if earlier["study"] != arrival.study:
        change = f"has moved to study {arrival.study}"
    elif earlier["subject"] not in (None, arrival.subject):
        change = "has come again with another patient or date"
    elif earlier["pixels"] not in (None, arrival.marks.pixels):
        change = "has come again with other pixels, or in another encoding"
    else:
        return
    message = f"Study {earlier['study']}: an object {change}. The later copy counts."
    log_sparingly(logging.WARNING, message)


def _set_aside(connection: sqlite3.Connection, earlier: sqlite3.Row, arrival: Arrival) -> list[str]:
    """Keep a copy that was replaced, unless it was corrected. Gives the files to delete."""
    if earlier["object"] == arrival.object and earlier["subject"] == arrival.subject:
        statement = f"INSERT OR IGNORE INTO former_copies ({_NAMES}) VALUES ({_VALUES})"
        kept = connection.execute(statement, dict(earlier))
        return [] if kept.rowcount else [earlier["file"]]
    query = "DELETE FROM former_copies WHERE object = ? RETURNING file"
    older = connection.execute(query, (earlier["object"],)).fetchall()
    return [row["file"] for row in (earlier, *older)]


class Inbox:
    def __init__(
        self, database: SpoolDatabase, folder: SpoolFolder, room: Room, cap_bytes: float
    ) -> None:
        self._database = database
        self._folder = folder
        self._room = room
        self._cap_bytes = cap_bytes

    def resume(self) -> None:
        with self._database.transaction() as connection:
            # Senders could not reach us meanwhile, so the rest of a study may be yet to come.
            connection.execute(
                "UPDATE studies SET changed_at = ? WHERE reported < arrivals AND outcome IS NOT ?",
                (time.time(), StudyOutcome.FAILED),
            )
            connection.execute(
                "UPDATE studies SET reported = 0 WHERE outcome = ?", (StudyOutcome.FAILED,)
            )

    def _waiting_studies(self) -> int:
        return self._database.count(STUDIES_WAITING)

    def _is_over_cap(self, more_bytes: int) -> bool:
        held_bytes = self._database.count(HELD_BYTES)
        return held_bytes + more_bytes > self._cap_bytes

    def has_disk_for(self, size_bytes: int) -> bool:
        return self._room.can_take(size_bytes, self._waiting_studies())

    def would_take(self, size_bytes: int) -> bool:
        """Whether an object of a new study would be accepted."""
        has_disk = self._room.can_take(size_bytes, self._waiting_studies() + 1)
        return has_disk and not self._is_over_cap(size_bytes)

    def _insert(
        self, connection: sqlite3.Connection, arrival: Arrival, file: str, size_bytes: int
    ) -> list[str]:
        """Gives the files that are no longer needed."""
        query = "SELECT * FROM objects WHERE object = ?"
        earlier_forms = connection.execute(query, (arrival.object,)).fetchall()
        where = {"file": file, "bytes": size_bytes}
        connection.execute(_PUT_OBJECT, arrival._asdict() | arrival.marks._asdict() | where)
        earlier_forms += connection.execute(_TAKE_EARLIER_FORMS, (arrival.object,)).fetchall()
        connection.execute("DELETE FROM gaps WHERE object = ?", (arrival.object,))
        for study in {arrival.study, *(earlier["study"] for earlier in earlier_forms)}:
            connection.execute(_COUNT_ARRIVAL, {"study": study, "now": time.time()})
        if self._is_over_cap(0):
            raise NoRoom(AT_CAP)
        if not self.has_disk_for(0):
            raise NoRoom(DISK_SHORT)
        for earlier in earlier_forms:
            _log_replacement(earlier, arrival)
        return [file for each in earlier_forms for file in _set_aside(connection, each, arrival)]

    def add(self, incoming: Path, arrival: Arrival) -> HeldObject | None:
        """Returns once it is safe, or raises `NoRoom`. None if the very same is held already."""
        if self._database.change(_NOTE_REPEAT, time.time(), arrival.object, arrival.content):
            return None
        size_bytes = incoming.stat().st_size
        file = self._folder.keep(incoming)
        try:
            with self._database.transaction() as connection:
                replaced = self._insert(connection, arrival, file, size_bytes)
        except BaseException:
            self._folder.delete([file])
            raise
        self._folder.delete(replaced)
        return HeldObject(arrival.object, arrival.study, file)

    def settle_copies(self, quiet: QuietStudy, unreadable: set[str]) -> int:
        """Of each object that came twice keep the later copy, unless its key is `unreadable`.

        Gives the number of earlier copies that were put back.
        """
        needless = []
        restored = 0
        with self._database.transaction() as connection:
            formers = connection.execute(_TAKE_FORMER_COPIES, quiet._asdict()).fetchall()
            for former in formers:
                if former["object"] not in unreadable:
                    needless.append(former["file"])
                    continue
                query = "SELECT file FROM objects WHERE object = ?"
                needless += connection.execute(query, (former["object"],)).fetchone()
                connection.execute(_PUT_OBJECT, dict(former))
                restored += 1
        self._folder.delete(needless)
        return restored

    def note_activity(self, study: str) -> None:
        """A sender is still at this study, though with an object that is of no use."""
        self._database.change(
            "UPDATE studies SET changed_at = ? WHERE study = ? AND reported < arrivals",
            time.time(),
            study,
        )

    def quiet_studies(self, quiet_s: float) -> list[QuietStudy]:
        """Those that are due a report, the oldest first."""
        rows = self._database.rows(
            "SELECT study, arrivals FROM studies WHERE reported < arrivals AND changed_at <= ? "
            "ORDER BY changed_at",
            time.time() - quiet_s,
        )
        return [QuietStudy(*row) for row in rows]

    def objects_of(self, study: str) -> list[HeldObject]:
        query = "SELECT object, study, file FROM objects WHERE study = ? ORDER BY rowid"
        return [HeldObject(*row) for row in self._database.rows(query, study)]

    def waiting_objects(self) -> list[HeldObject]:
        rows = self._database.rows(
            "SELECT object, study, file FROM studies JOIN objects USING (study) "
            "WHERE reported < arrivals ORDER BY changed_at"
        )
        return [HeldObject(*row) for row in rows]
