"""From any edit to its changes."""

from dataclasses import replace

from fetometry.decisions.decision import Review
from fetometry.model.errors import UsageError
from fetometry.review.edits import kinds, outlines, scales, splitting, taking, typed, verdicts
from fetometry.review.edits.changes import Changes, OpenExam, OpenScan


def _opened(exam: OpenExam, edit: kinds.ScanEdit) -> OpenScan:
    item = next((each for each in exam.items if each.number == edit.file), None)
    if item is None or not 0 <= edit.finding < len(item.findings):
        raise UsageError("This exam has no such scan.")
    exam.worklist.scan(item)  # Nobody can decide on a file that cannot be shown.
    return OpenScan(exam, item, item.findings[edit.finding])


def _of_exam(exam: OpenExam, edit: kinds.ExamEdits) -> Changes:
    match edit:
        case kinds.SetDates():
            return typed.set_dates(exam, edit)
        case kinds.TypeValue():
            return typed.type_value(exam, edit)
        case kinds.CloseExam():
            return typed.close(exam, edit.is_closed)
        case kinds.NamePatient():
            return splitting.name_patient(exam, edit)


def _of_finding(scan: OpenScan, edit: kinds.FindingEdits) -> Changes:
    match edit:
        case kinds.Accept():
            return verdicts.accept(scan)
        case kinds.Reject():
            return verdicts.reject(scan, edit.keeps_lengths)
        case kinds.Reset():
            return verdicts.reset(scan)
        case kinds.Choose():
            return verdicts.choose(scan, edit.is_chosen)
        case kinds.Assign():
            return verdicts.assign(scan, edit.fetus)
        case kinds.TakeOperators():
            return taking.take_operators(scan, edit)
        case kinds.Split():
            return splitting.split(scan, edit)


def _of_place(scan: OpenScan, edit: kinds.PlaceEdits) -> Changes:
    match edit:
        case kinds.Draw():
            return outlines.draw(scan, edit)
        case kinds.MeasureAs():
            return outlines.measure(scan, edit)
        case kinds.DrawLength():
            return outlines.draw_length(scan, edit)
        case kinds.SetScale():
            return scales.set_scale(scan, edit)
        case kinds.RemoveScale():
            return scales.remove_scale(scan, edit)


def is_same_review(first: Review, second: Review) -> bool:
    """The order of a file's decisions means nothing."""
    are_same_decisions = len(first.decisions) == len(second.decisions) and all(
        decision in second.decisions for decision in first.decisions
    )
    return are_same_decisions and replace(first, decisions=()) == replace(second, decisions=())


def changes_of(exam: OpenExam, edit: kinds.AnyEdit) -> Changes:
    """Only what would differ afterwards. Raises a `Question`, or `UsageError` to refuse."""
    if isinstance(edit, kinds.ExamEdits):
        changes = _of_exam(exam, edit)
    elif isinstance(edit, kinds.FindingEdits):
        changes = _of_finding(_opened(exam, edit), edit)
    else:
        changes = _of_place(_opened(exam, edit), edit)
    reviews = [(item, new) for item, new in changes.reviews if not is_same_review(new, item.review)]
    return Changes(reviews, None if changes.saved == exam.saved else changes.saved)
