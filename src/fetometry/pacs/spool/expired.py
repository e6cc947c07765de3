"""Deleting old studies, and what their reports can still do after that.

A study's images go after their time whatever the archive does, since otherwise the studies that
it refuses would fill the disk. A report that it has not taken stays, and is still tried.
"""

import logging
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from fetometry.pacs.logs import cause_of, log_sparingly
from fetometry.pacs.spool.database import SpoolDatabase
from fetometry.pacs.spool.folder import SpoolFolder
from fetometry.pacs.spool.reports import Kind, NewReport, PastReport, State, insert_delivery
from fetometry.pacs.spool.same_image import NEW_REPLACES_OLD
from fetometry.pacs.spool.seals import sealed, unsealed
from fetometry.pacs.spool.troubles import Trouble
from fetometry.reports.withdrawal import without_findings

_HISTORY_S = 365 * 24 * 3600
"""A correction that comes within a year still replaces or withdraws its report."""
_EXPIRED_AT_ONCE = 20
"""Small steps need little room on a full disk, and do not keep senders waiting."""

_REMEMBER_CONTENTS = """
UPDATE reports SET contents = (
    SELECT group_concat(substr(content, 1, 12), ' ') FROM objects WHERE study = :study)
WHERE study = :study AND superseded_by IS NULL AND contents IS NULL AND answer != ''
    AND (SELECT outcome FROM studies WHERE study = :study) = 'reported'
"""
_REPORTS_TO_SEAL = """
SELECT report, images, file FROM reports JOIN deliveries USING (report)
WHERE study = ? AND kind = 'SR' AND superseded_by IS NULL AND NOT is_withdrawal AND NOT is_expired
"""
_REMEMBER_IMAGE = """
INSERT OR REPLACE INTO expired_images
VALUES (:report, :pixels, :instance, :filing, :acquisition, :untimed_root)
"""
_DELETE_FINISHED_DELIVERIES = """
DELETE FROM deliveries WHERE report IN (
    SELECT report FROM deliveries JOIN reports USING (report)
    WHERE study NOT IN (SELECT study FROM studies) AND study NOT IN (SELECT study FROM pending))
RETURNING file
"""
_FORGET_OLD_REPORTS = """
DELETE FROM reports WHERE made_at < ? AND is_expired
    AND report NOT IN (SELECT report FROM deliveries)
"""
_UNKNOWN_OBJECTS = """
SELECT 1 FROM objects WHERE study = ?1 AND NOT coalesce(instr(
    (SELECT contents FROM reports WHERE study = ?1 ORDER BY report DESC LIMIT 1),
    substr(content, 1, 12)), 0)
"""
_OUTDATED_REPORTS = f"""
SELECT old.report, old.study, old.seal, group_concat(DISTINCT new.digest) AS digests
FROM objects AS new
JOIN (SELECT * FROM expired_images JOIN reports USING (report)) AS old ON {NEW_REPLACES_OLD}
WHERE new.study = ? AND old.superseded_by IS NULL AND old.is_expired
GROUP BY old.report
"""
# It has been quiet for as long as the study that took its images.
_MAKE_DUE = """
INSERT INTO studies SELECT ?1, changed_at, 1, 0, NULL FROM studies WHERE study = ?2
ON CONFLICT DO UPDATE SET arrivals = arrivals + 1, outcome = NULL
"""


class OutdatedReport(NamedTuple):
    """An expired report of which some images have come again, corrected or moved."""

    number: int
    study: str
    header: bytes | None
    """The SR without its findings. None unless all its images have come, which unseals it."""


class ExpiredStudies:
    def __init__(self, database: SpoolDatabase, folder: SpoolFolder) -> None:
        self._database = database
        self._folder = folder

    def _seal(self, connection: sqlite3.Connection, study: str, report: sqlite3.Row) -> None:
        its_keys = set(report["images"].split())
        query = "SELECT * FROM objects WHERE study = ? AND digest IS NOT NULL"
        images = [row for row in connection.execute(query, (study,)) if row["object"] in its_keys]
        if not images:  # 0.2.0 took no digests.
            return
        for image in images:
            connection.execute(_REMEMBER_IMAGE, dict(image) | {"report": report["report"]})
        try:
            header = without_findings((self._folder.files / report["file"]).read_bytes())
        except Exception as error:  # One damaged file must not keep every old study on the disk.
            message = f"Study {study}: its report can no longer be withdrawn ({cause_of(error)})."
            log_sparingly(logging.WARNING, message)
            return
        seal = sealed(header, [image["digest"] for image in images])
        connection.execute("UPDATE reports SET seal = ? WHERE report = ?", (seal, report["report"]))

    def _expire_study(self, connection: sqlite3.Connection, study: str) -> list[str]:
        """Gives the files to delete."""
        connection.execute(_REMEMBER_CONTENTS, {"study": study})
        for report in connection.execute(_REPORTS_TO_SEAL, (study,)).fetchall():
            self._seal(connection, study, report)
        connection.execute("UPDATE reports SET is_expired = 1 WHERE study = ?", (study,))
        connection.execute("DELETE FROM studies WHERE study = ?", (study,))
        deleted = connection.execute("DELETE FROM objects WHERE study = ? RETURNING file", (study,))
        return [row["file"] for row in deleted]

    def _expire_some(self, keep_s: float) -> int:
        files = []
        with self._database.transaction() as connection:
            expired = connection.execute(
                "SELECT study FROM studies WHERE reported = arrivals AND changed_at < ? LIMIT ?",
                (time.time() - keep_s, _EXPIRED_AT_ONCE),
            ).fetchall()
            for (study,) in expired:
                files += self._expire_study(connection, study)
            files += [row["file"] for row in connection.execute(_DELETE_FINISHED_DELIVERIES)]
        self._folder.delete(files)
        return len(expired)

    def expire(self, keep_s: float) -> int:
        """Delete the studies that are reported and old, and give their number."""
        total = 0
        while count := self._expire_some(keep_s):
            total += count
        self._database.change(_FORGET_OLD_REPORTS, time.time() - _HISTORY_S)
        return total

    def is_repeat(self, study: str) -> bool:
        """Whether all that a study holds went, unchanged, into its report before it expired."""
        holds_any = self._database.rows("SELECT 1 FROM objects WHERE study = ? LIMIT 1", study)
        return bool(holds_any) and not self._database.rows(_UNKNOWN_OBJECTS, study)

    def outdated_by(self, study: str) -> list[OutdatedReport]:
        """The expired reports, in any study, whose images this study now holds in a later form."""
        outdated = []
        for row in self._database.rows(_OUTDATED_REPORTS, study):
            header = unsealed(row["seal"], row["digests"].split(",")) if row["seal"] else None
            outdated.append(OutdatedReport(row["report"], row["study"], header))
        return outdated

    def reopen(self, report: OutdatedReport, by_study: str) -> None:
        """Hold it as if it had never expired, so that it is replaced or withdrawn like any."""
        assert report.header is not None
        number = report.number
        query = "SELECT 1 FROM deliveries WHERE report = ? AND kind = 'SR'"
        is_still_held = bool(self._database.rows(query, number))
        file = None if is_still_held else self._folder.write(report.header)
        with self._database.transaction() as connection:
            if file is not None:
                insert_delivery(connection, number, Kind.SR, file, len(report.header), State.SENT)
            connection.execute(
                "UPDATE reports SET is_expired = 0, contents = NULL, seal = NULL WHERE report = ?",
                (number,),
            )
            connection.execute("DELETE FROM expired_images WHERE report = ?", (number,))
            connection.execute(
                "DELETE FROM troubles WHERE code = ? AND study = ?",
                (Trouble.REPORT_STANDS, report.study),
            )
            if report.study != by_study:
                connection.execute(_MAKE_DUE, (report.study, by_study))


def is_misfiled(history: Sequence[PastReport], reports: Sequence[NewReport]) -> bool:
    """Whether these reports give another patient an image of an expired one of their study."""
    expired = [
        past.facts
        for past in history
        if past.is_expired and past.superseded_by is None and not past.facts.is_withdrawal
    ]
    withdrawn = {old for new in reports if new.facts.is_withdrawal for old in new.supersedes}
    return any(
        old.patient != new.facts.patient and old.images & new.facts.images
        for old in expired
        for new in reports
        if not new.facts.is_withdrawal and old.instance_uid not in withdrawn
    )
