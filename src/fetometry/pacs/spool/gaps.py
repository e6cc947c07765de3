"""The objects that a study should have and has not, so that its report can say so."""

import sqlite3
import time
from contextlib import suppress
from enum import StrEnum

from fetometry.pacs.spool.database import MARK_CHANGED, SpoolDatabase

_REMEMBERED_S = 24 * 3600
"""For a study of which nothing is held. A sender tries again well within that."""


class Gap(StrEnum):
    REFUSED = "refused"
    DAMAGED = "damaged"


class Gaps:
    """A gap is closed when its object arrives."""

    def __init__(self, database: SpoolDatabase) -> None:
        self._database = database

    def note(self, object_key: str, study: str, gap: Gap) -> None:
        """Nothing is missing if an earlier copy of the object is held."""
        with suppress(sqlite3.Error):  # The disk may be too full even for this.
            self._database.change(
                "INSERT OR IGNORE INTO gaps SELECT ?1, ?2, ?3, ?4 "
                "WHERE NOT EXISTS (SELECT 1 FROM objects WHERE object = ?1)",
                object_key,
                study,
                gap,
                time.time(),
            )

    def close(self, object_key: str) -> None:
        """For an object that has proved to be of no use. A report that missed it is made again."""
        with self._database.transaction() as connection:
            statement = "DELETE FROM gaps WHERE object = ? RETURNING study"
            for (study,) in connection.execute(statement, (object_key,)).fetchall():
                connection.execute(MARK_CHANGED, (study,))

    def of(self, study: str) -> list[Gap]:
        query = "SELECT DISTINCT gap FROM gaps WHERE study = ? ORDER BY gap"
        return [Gap(row["gap"]) for row in self._database.rows(query, study)]

    def forget_old(self) -> None:
        self._database.change(
            "DELETE FROM gaps WHERE since < ? AND study NOT IN (SELECT study FROM studies)",
            time.time() - _REMEMBERED_S,
        )
