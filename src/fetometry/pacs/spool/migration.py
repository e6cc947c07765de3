"""The spool of 0.2.0, format 1, to today's."""

import sqlite3
import time
from pathlib import Path

from pydicom import dcmread

from fetometry.pacs.documents import facts_of, predecessor_uids
from fetometry.pacs.spool.database import create_tables
from fetometry.pacs.spool.reports import (
    Kind,
    ReportFacts,
    State,
    insert_delivery,
    insert_report,
)

_OLD_TABLES = ("studies", "objects", "reports")


def _read_report(path: Path) -> tuple[ReportFacts, list[str]]:
    """Its facts and its predecessors."""
    try:
        report = dcmread(path)
        return facts_of(report), predecessor_uids(report)
    except Exception:  # One damaged file must not close the spool. Sending it says what is wrong.
        return ReportFacts(path.name, "", 1, "", "", frozenset()), []


def _migrate_reports(connection: sqlite3.Connection, files: Path) -> None:
    """Format 1 has a row for each SR, followed by one for its picture."""
    latest_report: dict[tuple[str, str], int] = {}
    for row in connection.execute("SELECT * FROM old_reports ORDER BY number").fetchall():
        exam = row["study"], row["exam"]
        if not row["is_picture"]:
            facts, predecessors = _read_report(files / row["file"])
            latest_report[exam] = insert_report(
                connection, row["study"], facts, predecessors, time.time()
            )
        insert_delivery(
            connection,
            latest_report[exam],
            Kind.PICTURE if row["is_picture"] else Kind.SR,
            row["file"],
            row["bytes"],
            # Nothing says whether the archive has seen one that is unsent, so it may have.
            State.SENT if row["is_sent"] else State.OFFERED,
        )


def migrate_from_format_1(connection: sqlite3.Connection, files: Path) -> None:
    """Objects get no digests, which would take reading them all. One sent again is measured."""
    for table in _OLD_TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    create_tables(connection)
    connection.execute(
        "INSERT INTO studies SELECT study, changed_at, arrivals, reported, outcome FROM old_studies"
    )
    connection.execute(
        "INSERT INTO objects (object, study, file, bytes) "
        "SELECT object, study, file, bytes FROM old_objects ORDER BY rowid"
    )
    _migrate_reports(connection, files)
    for table in _OLD_TABLES:
        connection.execute(f"DROP TABLE old_{table}")
