"""Reviewers' decisions, kept in SQLite under a hash of each scan's content."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Scale, Shapes
from fetometry.measuring.frames import blank_result, measured
from fetometry.measuring.screening import check_one_pane
from fetometry.results import Record, Result, shapes_from_json, shapes_to_json
from fetometry.scans.reading import open_file
from fetometry.scans.scan import Scan, decoding
from fetometry.vocabulary import Plane, Reason, ScaleSource, Verdict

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


@dataclass(frozen=True, slots=True)
class Decision:
    """A verdict on one finding. Its shapes are stored too, so a new model changes nothing."""

    verdict: Verdict
    frame: int
    pane: int
    plane: Plane
    shapes: Shapes
    replaces: Plane | None = None
    """The plane that the model reported for this finding."""
    ruler_mm_per_pixel: float | None = None

    def to_dict(self) -> dict[str, object]:
        fields = {key: getattr(self, key) for key in self.__dataclass_fields__}
        return fields | {"shapes": shapes_to_json(self.shapes)}

    @classmethod
    def from_dict(cls, fields: Record) -> "Decision":
        return cls(
            Verdict(fields["verdict"]),
            int(fields["frame"]),
            int(fields["pane"]),
            Plane(fields["plane"]),
            shapes_from_json(fields["shapes"]),
            fields.get("replaces") and Plane(fields["replaces"]),
            fields.get("ruler_mm_per_pixel"),
        )

    def result(self, scan: Scan, automatic: Result | None = None) -> Result:
        """The decision as a result, by the same code as any other."""
        # The panes can change with the options, such as a header that is now ignored.
        index = min(self.pane, len(scan.panes) - 1)
        pane = scan.panes[index]
        blank = replace(
            blank_result(scan, self.frame, index), review=self.verdict, plane=self.plane
        )
        if automatic:
            blank = replace(blank, engine=automatic.engine, model=automatic.model)
        if self.ruler_mm_per_pixel:
            ruler = Scale(self.ruler_mm_per_pixel, self.ruler_mm_per_pixel * pane.aspect)
            if blank.mm_per_pixel is None:
                blank = replace(blank, mm_per_pixel=ruler, scale_source=ScaleSource.RULER)
            elif not ruler.agrees_with(blank.mm_per_pixel):
                blank = replace(
                    blank, notes=(*blank.notes, "The ruler marked in review is not used.")
                )
        try:
            if self.verdict == Verdict.REJECTED or not self.shapes:
                raise NoMeasurement(
                    Reason.REJECTED, "Review found nothing to measure. Undo that there."
                )
            check_one_pane(self.shapes, scan, pane)
            if pane.conflict:
                raise NoMeasurement(Reason.SCALE_CONFLICT, pane.conflict)
        except NoMeasurement as refusal:
            return blank.failed(refusal)
        detection = Detection(self.plane, self.shapes, confidence=1.0)
        if automatic and automatic.plane == self.plane and automatic.frame == self.frame:
            # The model's interval describes the model's shape, not a redrawn one.
            is_same = shapes_to_json(automatic.shapes) == shapes_to_json(self.shapes)
            margins = {
                k: m.margin for k, m in automatic.measurements.items() if m.margin and is_same
            }
            detection = replace(detection, subplane=automatic.subplane, margins=margins)
        return measured(blank, detection, pane)

    def overrules(self, result: Result, is_summary: bool) -> bool:
        """In a clip's summary a decision covers its plane, whichever frame a model now prefers."""
        if result.pane != self.pane and result.reason is None:
            return False
        if is_summary:
            return result.reason is not None or result.plane in (self.plane, self.replaces)
        return result.frame == self.frame


def with_decisions(
    scan: Scan, results: list[Result], decisions: list[Decision], every_frame: bool = False
) -> list[Result]:
    is_summary = scan.frame_count > 1 and not every_frame
    decided = [
        decision.result(scan, next((r for r in results if decision.overrules(r, is_summary)), None))
        for decision in decisions
    ]
    kept = [r for r in results if not any(d.overrules(r, is_summary) for d in decisions)]
    return sorted(kept + decided, key=lambda result: (result.frame, result.pane))


def content_key(path: str) -> str:
    with open_file(path) as file, decoding("file"):
        return hashlib.file_digest(file, "sha256").hexdigest()


class DecisionStore:
    """Append-only: every save is a new revision of a scan's decisions, and none is lost."""

    def __init__(self, path: Path, create: bool = False) -> None:
        self.path = path
        if not (create or path.is_file()):
            raise UsageError(
                f"There are no saved decisions at {path}. Run `fetometry review` first."
            )
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with self._connection() as database:
                marks = database.execute(
                    "SELECT * FROM pragma_application_id, pragma_user_version"
                ).fetchone()
                if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    database.executescript(_SCHEMA)
                elif marks != (_APPLICATION_ID, STORE_FORMAT):
                    raise UsageError(f"{path} is not a decisions file that this version can open.")
        except (sqlite3.Error, OSError) as error:
            raise UsageError(f"Cannot open the decisions at {path}: {error}.") from error

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path)) as database, database:
            yield database

    def load(self, content: str) -> tuple[int, list[Decision]]:
        """A scan's latest revision number, and its decisions."""
        query = "SELECT revision, decisions FROM revisions WHERE content = ? ORDER BY revision DESC"
        with self._connection() as database:
            number, decisions = database.execute(query, (content,)).fetchone() or (0, "[]")
        return number, [Decision.from_dict(fields) for fields in json.loads(decisions)]

    def save(
        self, content: str, after: int, decisions: list[Decision], automatic: list[Result]
    ) -> None:
        """Save the revision that follows `after`, beside what the model said."""
        row = (
            content,
            after + 1,
            datetime.now(UTC).isoformat(timespec="seconds"),
            json.dumps([decision.to_dict() for decision in decisions]),
            # A path may hold a patient's name, and the content is the key anyway.
            json.dumps([replace(result, source="").to_dict() for result in automatic]),
        )
        if self.load(content)[0] != after:
            raise StaleRevision
        try:
            with self._connection() as database:
                database.execute("INSERT INTO revisions VALUES (?, ?, ?, ?, ?)", row)
        except sqlite3.IntegrityError as error:
            raise StaleRevision from error

    def stamp(self) -> int:
        """A number that changes with every save."""
        with self._connection() as database:
            return int(database.execute("SELECT count(*) FROM revisions").fetchone()[0])
