"""The reports that were made, which of them stand, and how far each has got to the archive."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from fetometry.pacs.logs import log
from fetometry.pacs.spool.database import MARK_CHANGED, SpoolDatabase
from fetometry.pacs.spool.folder import SpoolFolder
from fetometry.pacs.spool.inbox import QuietStudy, StudyOutcome
from fetometry.pacs.spool.reports import (
    Kind,
    NewReport,
    PastReport,
    ReportFacts,
    State,
    facts_in,
    insert_delivery,
    insert_report,
)
from fetometry.pacs.spool.room import Room
from fetometry.pacs.spool.troubles import Trouble, Troubles

_MAY_BE_SENT = """SELECT * FROM pending
WHERE (is_withdrawal OR study NOT IN (SELECT study FROM studies WHERE reported < arrivals))"""
"""A report waits while more of its study is coming, since that may be a correction."""
_DROP_OUTDATED_PICTURES = """
UPDATE deliveries SET state = 'dropped' WHERE kind != 'SR' AND state IN ('new', 'offered')
    AND delivery NOT IN (SELECT delivery FROM pending)
    AND (SELECT is_expired FROM reports WHERE reports.report = deliveries.report)
"""
_IS_NEW_COPY = """
SELECT 1 FROM reports WHERE stamp = :stamp AND NOT is_withdrawal AND NOT EXISTS (
    SELECT 1 FROM reports WHERE study = :study AND instance_uid = :instance_uid)
"""
_FAILURES_OF_THE_REFUSED = 3
"""An object that has failed so often has met more than a hiccup of the archive."""
_OUTDATED_PICTURE = (
    "There was no room for the picture or PDF of its latest report, so an earlier one may stand. "
    "Once the archive has the SR, delete that picture there and use --give-up."
)


class Delivery(NamedTuple):
    number: int
    study: str
    kind: Kind
    path: Path
    failures: int
    is_withdrawal: bool

    @property
    def name(self) -> str:
        return f"{self.kind} of withdrawal" if self.is_withdrawal else self.kind


class Outbox:
    def __init__(
        self, database: SpoolDatabase, folder: SpoolFolder, room: Room, troubles: Troubles
    ) -> None:
        self._database = database
        self._folder = folder
        self._room = room
        self._troubles = troubles

    def resume(self, with_picture: bool, with_pdf: bool = False) -> None:
        with self._database.transaction() as connection:
            connection.execute("UPDATE deliveries SET next_try_at = 0 WHERE state = 'offered'")
            for kind, is_wanted in ((Kind.PICTURE, with_picture), (Kind.PDF, with_pdf)):
                if not is_wanted:
                    connection.execute(
                        "UPDATE deliveries SET state = 'dropped' "
                        "WHERE kind = ? AND state != 'sent'",
                        (kind,),
                    )

    def history(self, study: str) -> list[PastReport]:
        """The oldest first."""
        rows = self._database.rows(
            "SELECT * FROM reports LEFT JOIN deliveries "
            "ON deliveries.report = reports.report AND kind = 'SR' "
            "WHERE study = ? ORDER BY reports.report",
            study,
        )
        return [
            PastReport(
                facts_in(row),
                row["superseded_by"],
                is_delivered=row["state"] in (State.SENT, None),
                path=self._folder.files / row["file"] if row["file"] else None,
                is_expired=bool(row["is_expired"]),
            )
            for row in rows
        ]

    def adopt_copy(self, study: str, facts: ReportFacts) -> None:
        """Count an archive's renumbered copy of one of our SRs among its study's reports.

        Its values are from before the correction, so the study's next report must replace it.
        """
        with self._database.transaction() as connection:
            if not connection.execute(_IS_NEW_COPY, facts._asdict() | {"study": study}).fetchone():
                return
            outdated = facts._replace(answer="", images=frozenset())
            number = insert_report(connection, study, outdated, (), time.time())
            connection.execute("UPDATE reports SET is_expired = 1 WHERE report = ?", (number,))
            connection.execute(MARK_CHANGED, (study,))

    def recall_unoffered(self, study: str) -> None:
        """Forget a study's latest reports if the archive has seen nothing of them.

        An expired one is kept, since it could not be made again.
        """
        files = []
        with self._database.transaction() as connection:
            query = "SELECT * FROM reports WHERE study = ? ORDER BY report DESC"
            for row in connection.execute(query, (study,)).fetchall():
                report, instance_uid = row["report"], row["instance_uid"]
                query = "SELECT state, file FROM deliveries WHERE report = ?"
                deliveries = connection.execute(query, (report,)).fetchall()
                is_unoffered = {delivery["state"] for delivery in deliveries} == {State.NEW}
                if row["is_expired"] or not is_unoffered:
                    break
                files += [delivery["file"] for delivery in deliveries]
                connection.execute("DELETE FROM deliveries WHERE report = ?", (report,))
                connection.execute("DELETE FROM reports WHERE report = ?", (report,))
                connection.execute(
                    "UPDATE reports SET superseded_by = NULL WHERE study = ? AND superseded_by = ?",
                    (study, instance_uid),
                )
        self._folder.delete(files)

    def conclude(
        self, quiet: QuietStudy, outcome: StudyOutcome, reports: Sequence[NewReport] = ()
    ) -> None:
        """Reports are stored before they are sent, so one that is sent again is the same object."""
        files: dict[tuple[str, Kind], str] = {}
        try:
            for report in reports:
                for kind, content in report.files.items():
                    self._room.clear_for(len(content))
                    files[report.facts.instance_uid, kind] = self._folder.write(content)
            with self._database.transaction() as connection:
                for report in reports:
                    number = insert_report(
                        connection, quiet.study, report.facts, report.supersedes, time.time()
                    )
                    for kind, content in report.files.items():
                        file = files[report.facts.instance_uid, kind]
                        insert_delivery(connection, number, kind, file, len(content), State.NEW)
                connection.execute(
                    "UPDATE studies SET reported = :arrivals, "
                    "outcome = CASE WHEN arrivals = :arrivals THEN :outcome END "
                    "WHERE study = :study",
                    quiet._asdict() | {"outcome": outcome},
                )
                if outcome != StudyOutcome.FAILED:
                    connection.execute(
                        "DELETE FROM troubles WHERE code = ? AND study = ?",
                        (Trouble.REPORT_FAILED, quiet.study),
                    )
        except BaseException:
            self._folder.delete(files.values())
            raise

    def _deliveries(self, condition: str, *values: object) -> list[Delivery]:
        rows = self._database.rows(f"{_MAY_BE_SENT} AND {condition}", *values)
        return [
            Delivery(
                row["delivery"],
                row["study"],
                Kind(row["kind"]),
                self._folder.files / row["file"],
                row["failures"],
                bool(row["is_withdrawal"]),
            )
            for row in rows
        ]

    def new_deliveries(self) -> list[Delivery]:
        return self._deliveries("state = 'new' ORDER BY delivery")

    def next_retry(self) -> Delivery | None:
        """One that has failed once goes before those that fail every time, which take turns."""
        due = self._deliveries(
            "state = 'offered' AND next_try_at <= ? "
            "ORDER BY min(failures, ?), next_try_at, delivery LIMIT 1",
            time.time(),
            _FAILURES_OF_THE_REFUSED,
        )
        return due[0] if due else None

    def has_pending(self) -> bool:
        return bool(self._database.rows("SELECT 1 FROM pending LIMIT 1"))

    def mark_offered(self, delivery: Delivery, answer_within_s: float) -> bool:
        """Call it before sending. False if it has been recalled or outdated meanwhile."""
        changed = self._database.change(
            "UPDATE deliveries SET state = 'offered', next_try_at = ? "
            f"WHERE delivery IN (SELECT delivery FROM ({_MAY_BE_SENT} AND delivery = ?))",
            time.time() + answer_within_s,
            delivery.number,
        )
        return changed > 0

    def mark_sent(self, delivery: Delivery) -> None:
        query = "UPDATE deliveries SET state = 'sent' WHERE delivery = ?"
        self._database.change(query, delivery.number)
        self.delete_spent_pictures()

    def mark_failed(self, delivery: Delivery, cause: str, retry_in_s: float) -> None:
        now = time.time()
        self._database.change(
            "UPDATE deliveries SET failures = failures + 1, next_try_at = ?, cause = ?, "
            "failing_since = coalesce(failing_since, ?) WHERE delivery = ?",
            now + retry_in_s,
            cause,
            now,
            delivery.number,
        )

    def note_missing_picture(self, study: str, version: int) -> None:
        """A first report can do without one. A later one leaves the earlier picture on show."""
        if version > 1:
            self._troubles.note(Trouble.PICTURE_OUTDATED, _OUTDATED_PICTURE, study)

    def drop_a_refused_picture(self) -> bool:
        """Give up the oldest picture or PDF that the archive keeps refusing, to make room.

        Its SR, which is a hundredth of the size, is still tried. False if there is none.
        """
        query = "SELECT * FROM pending WHERE kind != 'SR' AND failures >= ? ORDER BY delivery"
        refused = self._database.rows(f"{query} LIMIT 1", _FAILURES_OF_THE_REFUSED)
        if not refused:
            return False
        (row,) = refused
        self.note_missing_picture(row["study"], row["version"])
        statement = "UPDATE deliveries SET state = 'dropped' WHERE delivery = ?"
        self._database.change(statement, row["delivery"])
        self.delete_spent_pictures()
        message = "Study %s: the archive keeps refusing its %s, which is dropped to make room."
        log.warning(message, row["study"], row["kind"])
        return True

    def drop_outdated_pictures(self) -> None:
        """Not before they expire, since a successor that is recalled makes them current again."""
        if self._database.change(_DROP_OUTDATED_PICTURES):
            self.delete_spent_pictures()

    def delete_spent_pictures(self) -> None:
        """They are large, and nothing is made from them. An SR stays for its withdrawal."""
        is_spent = "kind != 'SR' AND state IN ('sent', 'dropped') AND file IS NOT NULL"
        with self._database.transaction() as connection:
            spent = connection.execute(f"SELECT file FROM deliveries WHERE {is_spent}").fetchall()
            connection.execute(f"UPDATE deliveries SET file = NULL, bytes = 0 WHERE {is_spent}")
        self._folder.delete(row["file"] for row in spent)
