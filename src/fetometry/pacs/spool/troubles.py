"""What is holding the node up, since when and why. `--status` reads it from another process."""

import logging
import sqlite3
import time
from contextlib import suppress
from enum import StrEnum

from fetometry.pacs.logs import log_sparingly
from fetometry.pacs.spool.database import SpoolDatabase


class Trouble(StrEnum):
    """The codes are stable, and docs/node.md explains each."""

    ARCHIVE_UNREACHABLE = "archive-unreachable"
    NOT_DELIVERED = "not-delivered"
    REPORT_FAILED = "report-failed"
    REPORT_OVERDUE = "report-overdue"
    REPORT_STANDS = "report-stands"
    PICTURE_OUTDATED = "picture-outdated"
    STUDY_SPLIT = "study-split"
    OBJECT_DAMAGED = "object-damaged"
    REFUSING_OBJECTS = "refusing-objects"
    DISK_FULL = "disk-full"
    CANNOT_MEASURE = "cannot-measure"
    SPOOL_ERROR = "spool-error"
    NOT_RESPONDING = "not-responding"


_PAST_EVENTS = (Trouble.STUDY_SPLIT, Trouble.OBJECT_DAMAGED)
"""These hold nothing up and may never be put right, so they are listed only for a time."""
_EVENTS_LISTED_S = 24 * 3600


class Troubles:
    def __init__(self, database: SpoolDatabase) -> None:
        self._database = database

    def note(self, code: Trouble, cause: str, study: str = "") -> None:
        """Log it and list it. One that is listed already keeps the time that it began."""
        log_sparingly(logging.ERROR, f"Study {study}: {cause}" if study else cause)
        with suppress(sqlite3.Error):  # The trouble may be that nothing can be written.
            self._database.change(
                "INSERT INTO troubles VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE "
                "SET cause = excluded.cause WHERE cause != excluded.cause",
                code,
                study,
                time.time(),
                cause,
            )

    def forget_past_events(self) -> None:
        statement = "DELETE FROM troubles WHERE code IN (?, ?) AND since < ?"
        self._database.change(statement, *_PAST_EVENTS, time.time() - _EVENTS_LISTED_S)

    def clear(self, code: Trouble, study: str = "") -> None:
        with suppress(sqlite3.Error):
            self._database.change("DELETE FROM troubles WHERE code = ? AND study = ?", code, study)
