"""The node's one contact with the rest of fetometry: a study's results to its exams."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fetometry.exams.exam import Exam
from fetometry.model.notices import Notice, NoticeKind
from fetometry.pacs.spool.gaps import Gap
from fetometry.reports.capture import exam_picture
from fetometry.reports.sr import structured_report
from fetometry.results import Result
from fetometry.services import exam as exam_service
from fetometry.services.options import Options

STUDY_SPLIT = NoticeKind(
    "study-split",
    "This report is of only some of the study's images. The others have another patient ID, name "
    "or day, and are assessed apart. If all are of one exam, correct them and send them again.",
)
_GAP_NOTICES = {
    Gap.REFUSED: NoticeKind(
        "object-refused",
        "This study is incomplete: there was no room to receive some of it. Send it again.",
    ),
    Gap.DAMAGED: NoticeKind(
        "object-damaged", "This study is incomplete: an image or report of it arrived damaged."
    ),
}


@dataclass(frozen=True, slots=True)
class StudyExam:
    """One patient's exam in a study."""

    fetuses: Sequence[Exam]

    @property
    def has_images(self) -> bool:
        return any(result.was_examined for fetus in self.fetuses for result in fetus.results)

    @property
    def has_findings(self) -> bool:
        """A value that is withheld or unconfirmed counts only if it raises a warning.

        Otherwise a study of another organ could get a report for one doubtful outline.
        """
        for fetus in self.fetuses:
            confirmed = fetus.measurements.keys() - fetus.unconfirmed
            if confirmed or fetus.flags or fetus.possible_flags or fetus.conflicts:
                return True
        return False

    def with_notices(self, notices: Sequence[Notice]) -> "StudyExam":
        """They are of the whole study, so they are given once, before the others."""
        first, *others = self.fetuses
        return StudyExam([replace(first, notices=(*notices, *first.notices)), *others])

    def structured_report(self) -> bytes:
        return structured_report(self.fetuses)

    def picture(self, version: int) -> np.ndarray:
        return exam_picture(self.fetuses, version)

    def pdf(self, version: int) -> bytes:
        from fetometry.reports.pdf import pdf_report

        banner = f"Version {version}: it replaces the earlier reports." if version > 1 else ""
        return pdf_report(self.fetuses, identify=True, banner=banner)


def exams_of(results: Sequence[Result], options: Options, gaps: Sequence[Gap]) -> list[StudyExam]:
    """Those that have images. Patients who share a study's UID stay apart."""
    by_exam = defaultdict(list)
    fetuses, _ = exam_service.exams_of(results, options)
    for fetus in fetuses:
        by_exam[fetus.id].append(fetus)
    exams = [exam for exam in map(StudyExam, by_exam.values()) if exam.has_images]
    notices = [_GAP_NOTICES[gap]() for gap in gaps]
    if len(exams) > 1:
        notices.append(STUDY_SPLIT())
    return [exam.with_notices(notices) for exam in exams]
