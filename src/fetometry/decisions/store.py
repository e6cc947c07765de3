"""Reviewers' decisions, kept in SQLite under a hash of each scan's content."""

import hashlib
import json
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import NamedTuple, cast

from fetometry.decisions.copies import copy_key, copy_keys, is_another_copy
from fetometry.decisions.decision import Decision, ExamReview, Review
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import Verdict
from fetometry.results import Result
from fetometry.scans.damage import decoding
from fetometry.scans.files import opener_of
from fetometry.serialising import from_plain, to_plain

STORE_FORMAT = 3
_FORMAT_WITHOUT_DATES = 1
_APPLICATION_ID = int.from_bytes(b"FETO")
# Run on an older store, this is all the migration that it needs. Its rows stay as they are.
_SCHEMA = f"""
    BEGIN IMMEDIATE;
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
    CREATE TABLE IF NOT EXISTS dates (
        exam TEXT NOT NULL,
        revision INTEGER NOT NULL,
        saved_at TEXT NOT NULL,
        images TEXT NOT NULL,
        dates TEXT NOT NULL,
        PRIMARY KEY (exam, revision)
    );
    COMMIT;
"""


class ExamIdentity(NamedTuple):
    key: str
    images: frozenset[int]
    """Fingerprints, of which one must be in common, where the key alone does not settle it."""


class Change(NamedTuple):
    key: str
    """A `content_key`, or a `copy_key`."""
    after_revision: int
    review: Review
    automatic: Sequence[Result]


class StoredReview(NamedTuple):
    key: str
    revision: int
    review: Review


class StaleRevision(Exception):
    """Someone else has saved on this since it was loaded."""


def content_key(path: str) -> str:
    with opener_of(path)() as file, decoding("file"):
        return hashlib.file_digest(cast(BufferedReader, file), "sha256").hexdigest()


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _review_of_format_1(listed: object, automatic: list[dict[str, object]]) -> Review:
    """It called a finding corrected if only its scale was set, which the stored records show."""
    results = [from_plain(record, Result) for record in automatic]
    found = [(result.frame, result.plane or Plane.OTHER, result.shapes) for result in results]
    decisions = []
    for decision in from_plain(listed, list[Decision]):
        is_as_found = (decision.frame, decision.plane, decision.shapes) in found
        is_changed = not is_as_found and decision.verdict != Verdict.ACCEPTED
        decisions.append(replace(decision, is_changed=is_changed, is_redrawn=is_changed))
    return Review(tuple(decisions))


def _row_of(change: Change) -> tuple[str, int, str, str, str]:
    # A path may hold a patient's name, and the content is the key anyway.
    records = [replace(result, source="").to_dict() for result in change.automatic]
    review = json.dumps(to_plain(change.review))
    return change.key, change.after_revision + 1, _now(), review, json.dumps(records)


class DecisionStore:
    """Append-only: every save is a new revision, and none is lost."""

    def __init__(self, path: Path, create: bool = False) -> None:
        """Only a store that is opened to `create` is ever written to."""
        self.path = path
        if not (create or path.is_file()):
            raise UsageError(
                f"There are no saved decisions at {path}. Run `fetometry review` first."
            )
        with self._connection() as database:
            query = "SELECT * FROM pragma_application_id, pragma_user_version"
            application, self._format = database.execute(query).fetchone()
            is_new = create and not database.execute("SELECT 1 FROM sqlite_master").fetchone()
            is_known_format = _FORMAT_WITHOUT_DATES <= self._format <= STORE_FORMAT
            if not is_new and not (application == _APPLICATION_ID and is_known_format):
                raise UsageError(f"{path} is not a decisions file that this version can open.")
            if create and self._format != STORE_FORMAT:
                database.executescript(_SCHEMA)
                self._format = STORE_FORMAT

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
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise UsageError(
                    f"The decisions at {self.path} are in use by another program. "
                    "Nothing is lost. Close that program, and try again."
                ) from error
            raise UsageError(
                f"The decisions at {self.path} are damaged or cannot be opened ({error}). "
                "Restore that file from a copy, or name another with --decisions."
            ) from error

    def check(self) -> None:
        """A damaged index could hide a decision, and the model's value would pass for reviewed."""
        with self._connection() as database:
            if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
                raise ValueError("its pages do not add up")

    def load_file(self, path: str, content: str | None = None) -> StoredReview:
        """What was decided on this very copy of a file or, failing that, on its content.

        `content` is its `content_key`, where the caller has that already.
        """
        content = content or content_key(path)
        query = "SELECT DISTINCT content FROM revisions WHERE content BETWEEN ? AND ?"
        last_possible = f"{content}@\N{TILDE}"
        with self._connection() as database:
            stored = {key for (key,) in database.execute(query, (content, last_possible))}
        if not stored:
            return StoredReview(content, 0, Review())
        own = [key for key in copy_keys(content, path) if key in stored]
        if own:
            return StoredReview(own[-1], *self.load(own[-1]))
        revision, review = self.load(content)
        decided_at = review.whereabouts
        if decided_at and is_another_copy(path, decided_at):
            return StoredReview(copy_key(content, path, decided_at.path_marks), 0, Review())
        return StoredReview(content, revision, review)

    def load(self, key: str, revision: int | None = None) -> tuple[int, Review]:
        """The latest revision under a key, or the one asked for. Revision 0 is empty."""
        query = (
            "SELECT revision, decisions, automatic FROM revisions "
            "WHERE content = ? AND revision <= coalesce(?, revision) ORDER BY revision DESC"
        )
        with self._connection() as database:
            row = database.execute(query, (key, revision)).fetchone()
            if row is None:
                return 0, Review()
            found_revision, decisions, automatic = row
            stored = json.loads(decisions)
            if isinstance(stored, list):
                return found_revision, _review_of_format_1(stored, json.loads(automatic))
            return found_revision, from_plain(stored, Review)

    def save(self, changes: Sequence[Change]) -> None:
        """All or none, each beside what the model said."""
        rows = [_row_of(change) for change in changes]
        with self._connection() as database:
            database.executemany("INSERT INTO revisions VALUES (?, ?, ?, ?, ?)", rows)

    def has_exams(self) -> bool:
        with self._connection() as database:
            if self._format == _FORMAT_WITHOUT_DATES:
                return False
            return database.execute("SELECT 1 FROM dates").fetchone() is not None

    def exam_revisions(self) -> dict[str, int]:
        """The latest revision of each exam that has any, by its identity's key."""
        with self._connection() as database:
            return dict(database.execute("SELECT exam, max(revision) FROM dates GROUP BY exam"))

    def load_exam(self, exam: ExamIdentity) -> tuple[int, ExamReview | None]:
        query = "SELECT revision, images, dates FROM dates WHERE exam = ? ORDER BY revision DESC"
        with self._connection() as database:
            for revision, images, dates in database.execute(query, (exam.key,)):
                if not exam.images or exam.images.intersection(json.loads(images)):
                    saved = from_plain(json.loads(dates), ExamReview)
                    return revision, None if saved == ExamReview() else saved
        return 0, None

    def dated_exams(self, patients: Collection[str]) -> dict[str, ExamReview]:
        """Those patients' exams that have a typed date now, by their identities' keys."""
        query = """
            SELECT exam, dates FROM dates AS this
            WHERE json_extract(dates, '$.dated_visit.patient') IN (SELECT value FROM json_each(?))
            AND revision = (SELECT max(revision) FROM dates WHERE exam = this.exam)
        """
        with self._connection() as database:
            rows = database.execute(query, (json.dumps(list(patients)),))
            reviews = {key: from_plain(json.loads(text), ExamReview) for key, text in rows}
        return {key: review for key, review in reviews.items() if review.has_dating}

    def save_exam(self, exam: ExamIdentity, review: ExamReview) -> None:
        row = {
            "exam": exam.key,
            "now": _now(),
            "images": json.dumps(sorted(exam.images)),
            "dates": json.dumps(to_plain(review)),
        }
        statement = (
            "INSERT INTO dates SELECT :exam, coalesce(max(revision), 0) + 1, :now, :images, :dates "
            "FROM dates WHERE exam = :exam"
        )
        with self._connection() as database:
            database.execute(statement, row)

    def stamp(self) -> int:
        """A number that changes with every save on a file."""
        with self._connection() as database:
            (count,) = database.execute("SELECT count(*) FROM revisions").fetchone()
            return int(count)

    def count_of_saves(self) -> int:
        """It changes with every save, on a file or of dates."""
        query = "SELECT (SELECT count(*) FROM revisions) + (SELECT count(*) FROM dates)"
        with self._connection() as database:
            return int(database.execute(query).fetchone()[0])

    def decided_contents(self) -> set[str]:
        """The `content_key` of each file with a revision, under whichever key."""
        with self._connection() as database:
            keys = database.execute("SELECT DISTINCT content FROM revisions")
            return {key.partition("@")[0] for (key,) in keys}
