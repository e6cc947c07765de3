"""A report as the spool remembers it, and its rows."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple


class Kind(StrEnum):
    SR = "SR"
    PICTURE = "picture"
    PDF = "PDF"


class State(StrEnum):
    NEW = "new"
    OFFERED = "offered"
    """The archive may have it, but has not said so."""
    SENT = "sent"
    DROPPED = "dropped"


class ReportFacts(NamedTuple):
    """What is remembered of an SR, even after its study has gone: our own UIDs, and hashes."""

    instance_uid: str
    series_uid: str
    version: int
    patient: str
    answer: str
    images: frozenset[str]
    is_withdrawal: bool = False
    stamp: str = ""
    """When it was made, to the microsecond. A copy under new UIDs still has that."""


@dataclass(frozen=True, slots=True)
class NewReport:
    facts: ReportFacts
    supersedes: tuple[str, ...]
    files: dict[Kind, bytes]


@dataclass(frozen=True, slots=True)
class PastReport:
    facts: ReportFacts
    superseded_by: str | None
    is_delivered: bool
    path: Path | None
    """Of its SR. None once it has expired and the archive has it."""
    is_expired: bool = False


def insert_report(
    connection: sqlite3.Connection,
    study: str,
    facts: ReportFacts,
    supersedes: Sequence[str],
    made_at: float,
) -> int:
    for instance_uid in supersedes:
        connection.execute(
            "UPDATE reports SET superseded_by = ? WHERE study = ? AND instance_uid = ?",
            (facts.instance_uid, study, instance_uid),
        )
    images = " ".join(sorted(facts.images))
    values = facts._asdict() | {"study": study, "made_at": made_at, "images": images}
    inserted = connection.execute(
        "INSERT INTO reports (study, made_at, instance_uid, series_uid, version, patient, answer, "
        "images, is_withdrawal, stamp) VALUES (:study, :made_at, :instance_uid, :series_uid, "
        ":version, :patient, :answer, :images, :is_withdrawal, :stamp) RETURNING report",
        values,
    )
    return int(inserted.fetchone()[0])


def insert_delivery(
    connection: sqlite3.Connection, report: int, kind: Kind, file: str, size: int, state: State
) -> None:
    connection.execute(
        "INSERT INTO deliveries (report, kind, file, bytes, state) VALUES (?, ?, ?, ?, ?)",
        (report, kind, file, size, state),
    )


def facts_in(row: sqlite3.Row) -> ReportFacts:
    return ReportFacts(
        row["instance_uid"],
        row["series_uid"],
        row["version"],
        row["patient"],
        row["answer"],
        frozenset(row["images"].split()),
        bool(row["is_withdrawal"]),
        row["stamp"],
    )
