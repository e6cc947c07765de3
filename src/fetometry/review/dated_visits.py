"""Dates that were typed at a patient's other visits.

Without a sheet the page dates each exam alone, and a cohort dates a pregnancy once. So that the
two never differ unseen, an exam tells of them.
"""

from collections import defaultdict
from datetime import date

from fetometry.exams.grouping import ExamKey, Group
from fetometry.model.claims import TERM_DAYS
from fetometry.reports.exam_text import day_text
from fetometry.sources.dicom import headers_of

_TYPED_ELSEWHERE = (
    "A date was typed at her visit of {days}. This exam does not use it, but a cohort's table "
    "may. If it is this pregnancy's, type it here too."
)


def _patient_of(group: Group) -> str:
    return next((header.id_key for header in headers_of(group.results)), "")


class DatedVisits:
    def __init__(self) -> None:
        self._by_patient: dict[str, dict[ExamKey, date]] = defaultdict(dict)

    def take_up(self, group: Group) -> None:
        patient, day = _patient_of(group), group.key.scan_date
        if patient and day and group.saved and group.saved.has_dating:
            self._by_patient[patient][group.key] = day
        elif patient in self._by_patient:
            self._by_patient[patient].pop(group.key, None)

    def note_for(self, group: Group) -> str:
        """Empty for an exam that has a typed date of its own."""
        own_day = group.key.scan_date
        if own_day is None or (group.saved and group.saved.has_dating):
            return ""
        visits = self._by_patient.get(_patient_of(group), {})
        days = sorted(day for day in visits.values() if abs((day - own_day).days) < TERM_DAYS)
        return _TYPED_ELSEWHERE.format(days=" and ".join(map(day_text, days))) if days else ""
