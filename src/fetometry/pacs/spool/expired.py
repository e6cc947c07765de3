"""What the reports of an expired study can still tell, from hashes alone."""

from collections.abc import Sequence

from fetometry.pacs.spool.database import SpoolDatabase
from fetometry.pacs.spool.outbox import NewReport, PastReport

REMEMBER_CONTENTS = """
UPDATE reports SET contents = (
    SELECT group_concat(substr(content, 1, 12), ' ') FROM objects WHERE study = :study)
WHERE study = :study AND superseded_by IS NULL AND contents IS NULL
    AND (SELECT outcome FROM studies WHERE study = :study) = 'reported'
"""
_UNKNOWN_OBJECTS = """
SELECT 1 FROM objects WHERE study = ?1 AND NOT coalesce(instr(
    (SELECT contents FROM reports WHERE study = ?1 ORDER BY report DESC LIMIT 1),
    substr(content, 1, 12)), 0)
"""
_REPORTS_OF_THE_SAME_IMAGES = """
SELECT study FROM reports WHERE image_set = ? AND study != ?
    AND superseded_by IS NULL AND NOT is_withdrawal AND study NOT IN (SELECT study FROM studies)
"""


class ExpiredStudies:
    def __init__(self, database: SpoolDatabase) -> None:
        self._database = database

    def is_repeat(self, study: str) -> bool:
        """Whether all that a study holds went, unchanged, into its report before it expired."""
        holds_any = self._database.rows("SELECT 1 FROM objects WHERE study = ? LIMIT 1", study)
        return bool(holds_any) and not self._database.rows(_UNKNOWN_OBJECTS, study)

    def left_standing(
        self, study: str, reports: Sequence[NewReport], history: Sequence[PastReport]
    ) -> set[str]:
        """The studies with a report that these show to be misfiled, too late to withdraw it."""
        expired = [
            past.facts
            for past in history
            if past.path is None and past.superseded_by is None and not past.facts.is_withdrawal
        ]
        studies = set()
        for new in (report.facts for report in reports if not report.facts.is_withdrawal):
            if any(old.patient != new.patient and old.images & new.images for old in expired):
                studies.add(study)
            elsewhere = self._database.rows(_REPORTS_OF_THE_SAME_IMAGES, new.image_set, study)
            studies.update(row["study"] for row in elsewhere)
        return studies
