"""The rows of the two tables of a whole export: one of its exams, and one of its scans."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from fetometry.exams.exam import Exam, View
from fetometry.model.notices import Reader
from fetometry.reports import exam_table
from fetometry.reports.exam_contents import patient_of
from fetometry.reports.result_tables import CSV_COLUMNS, csv_cells
from fetometry.results import Result

Row = dict[str, object]
SCAN_COLUMNS = (
    *CSV_COLUMNS,
    *("exam_id", "exam_fetus", "view", "counted", "counted_for", "not_counted_because"),
)


@dataclass(frozen=True, slots=True)
class AssessedExam:
    id: str
    name: str
    """What the page calls it, which may be the patient's name."""
    results: list[Result]
    fetuses: list[Exam]
    problem: str = ""
    """Why it could not be assessed. Then it has no fetuses."""


def exam_columns(identify: bool) -> list[str]:
    return [*exam_table.EXAM_COLUMNS, "patient"] if identify else list(exam_table.EXAM_COLUMNS)


def exam_rows(exam: AssessedExam) -> Iterator[Row]:
    """One for each fetus. An exam that could not be assessed has a row that says why."""
    if exam.problem:
        scans = len({result.source for result in exam.results})
        yield {"exam_id": exam.id, "scans": scans, "warnings": exam.problem}
    for fetus in exam.fetuses:
        row: Row = dict(zip(exam_table.EXAM_COLUMNS, *exam_table.exam_rows([fetus]), strict=True))
        yield row | {"exam": fetus.name, "patient": ", ".join(patient_of(fetus))}


def _why_not_counted(view: View, fetus: Exam, used_for: Sequence[str]) -> str:
    if view.left_out:
        return view.left_out.text(Reader.REPORT)
    if used_for:
        return "It is unconfirmed."
    measured = view.result.measurements
    conflicts = (each for each in fetus.conflicts if not measured.keys().isdisjoint(each.withheld))
    reasons = " ".join(conflict.notice.text(Reader.REPORT) for conflict in conflicts)
    return reasons or "The exam takes no value from it."


def _use_of(fetus: Exam, index: int) -> Row:
    """What an exam makes of one of its results."""
    row: Row = {"exam_fetus": fetus.fetus}
    view = next((view for view in fetus.views if view.index == index), None)
    used_for = [name for name, pooled in fetus.measurements.items() if index in pooled.views]
    counted_for = [name for name in used_for if name not in fetus.unconfirmed]
    if view:
        row["view"] = view.number
    if counted_for:
        row |= {"counted": True, "counted_for": " ".join(counted_for)}
    elif view:
        row["not_counted_because"] = _why_not_counted(view, fetus, used_for)
    return row


def _uses(result: Result, places: Sequence[tuple[Exam, int]]) -> list[Row]:
    uses = [_use_of(fetus, index) for fetus, index in places if fetus.results[index] == result]
    return sorted(uses, key=lambda use: ("counted" not in use, "view" not in use))


def scan_rows(exam: AssessedExam) -> Iterator[Row]:
    """One for each finding, with the columns of `measure` and what its exam makes of it."""
    places: dict[str, list[tuple[Exam, int]]] = defaultdict(list)
    for fetus in exam.fetuses:
        for index, result in enumerate(fetus.results):
            places[result.source].append((fetus, index))
    for result in exam.results:
        row = csv_cells(result)
        row |= {"source": os.path.abspath(result.source), "exam_id": exam.id, "counted": False}
        row["not_counted_because"] = exam.problem
        uses = _uses(result, places[result.source])
        yield row | (uses[0] if uses else {})
