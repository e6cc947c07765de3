"""The node's one contact with the rest of fetometry: a study's results to its exams."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fetometry.exams.exam import Exam
from fetometry.reports.capture import exam_picture
from fetometry.reports.sr import structured_report
from fetometry.results import Result
from fetometry.services import exam as exam_service
from fetometry.services.options import Options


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

    def structured_report(self) -> bytes:
        return structured_report(self.fetuses)

    def picture(self, version: int) -> np.ndarray:
        return exam_picture(self.fetuses, version)

    def pdf(self, version: int) -> bytes:
        from fetometry.reports.pdf import pdf_report

        banner = f"Version {version}: it replaces the earlier reports." if version > 1 else ""
        return pdf_report(self.fetuses, identify=True, banner=banner)


def exams_of(results: Sequence[Result], options: Options) -> list[StudyExam]:
    """Those that have images. Patients who share a study's UID stay apart."""
    by_exam = defaultdict(list)
    fetuses, _ = exam_service.exams_of(results, options)
    for fetus in fetuses:
        by_exam[fetus.id].append(fetus)
    exams = map(StudyExam, by_exam.values())
    return [exam for exam in exams if exam.has_images]
