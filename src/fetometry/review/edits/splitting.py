"""Moving a scan to another part of a mixed folder or study, and saying whose a part is."""

from dataclasses import replace

from fetometry.decisions.decision import GivenPatient
from fetometry.model.errors import UsageError
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.reports.exam_text import day_text
from fetometry.review.edits.changes import Changes, OpenExam, OpenScan, Question
from fetometry.review.edits.kinds import FiledPatient, NamePatient, Split
from fetometry.review.index import names_of
from fetometry.review.worklist import PARTS, Item
from fetometry.sources.dicom import headers_of

_LONGEST_TEXT = 64
"""Of a name or an ID in DICOM."""


def _dates_in_words(exam: OpenExam) -> str:
    saved = exam.saved
    if saved.edd:
        return f", due {day_text(saved.edd)}"
    if saved.age_days:
        return f", at {weeks_and_days(saved.age_days)}"
    lmp = saved.lmp or next((each.lmp for each in headers_of(exam.group.results) if each.lmp), None)
    return f", LMP {day_text(lmp)}" if lmp else ""


def _whose_question(exam: OpenExam) -> Question:
    name, _ = names_of(exam.group.key, exam.group.results)
    return Question(
        f"This exam is filed as {name}{_dates_in_words(exam)}. Whose are that name, its dates "
        "and its typed values? The other patient gets none of them.",
        {
            "The other scans': move this scan": {"filed_patient": FiledPatient.OF_OTHER_SCANS},
            "This scan's: move all the others": {"filed_patient": FiledPatient.OF_THIS_SCAN},
        },
    )


def _moved(items: list[Item], part: str | None, patient: GivenPatient | None) -> Changes:
    return Changes([(item, replace(item.review, part=part, patient=patient)) for item in items])


def split(scan: OpenScan, edit: Split) -> Changes:
    """The name and the dates always stay where they are filed, so the other patient moves."""
    if edit.part not in (None, *PARTS):
        raise UsageError("There is no such part.")
    exam = scan.exam
    joined = exam.worklist.parts_beside(exam.group.key).get(edit.part or "")
    if joined:
        patients = (item.review.patient for item in exam.worklist.members(joined))
        return _moved([scan.item], edit.part, next(filter(None, patients), None))
    others = [item for item in exam.items if item.content and item.number != scan.item.number]
    if edit.part is None or not others:
        return _moved([scan.item], edit.part, None)
    if edit.filed_patient is None:
        raise _whose_question(exam)
    is_this_scans = edit.filed_patient == FiledPatient.OF_THIS_SCAN
    return _moved(others if is_this_scans else [scan.item], edit.part, None)


def name_patient(exam: OpenExam, edit: NamePatient) -> Changes:
    part = exam.group.key.part
    if not part:
        raise UsageError("Only a part that was split off can be given a name.")
    name, patient_id = " ".join(edit.name.split()), edit.patient_id.strip()
    for text in (name, patient_id):
        if len(text) > _LONGEST_TEXT or "\\" in text or not text.isprintable():
            raise UsageError(
                f"A name or an ID has at most {_LONGEST_TEXT} characters, and no backslash."
            )
    in_dicom_form = "^".join(each.strip() for each in name.split(",", maxsplit=1))
    patient = GivenPatient(in_dicom_form, patient_id) if name or patient_id else None
    return _moved([item for item in exam.items if item.content], part, patient)
