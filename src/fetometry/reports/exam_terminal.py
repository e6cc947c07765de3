"""An exam as the command prints it."""

import os
from collections import Counter

from fetometry.exams.exam import Exam, View
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import RESEARCH_NOTICE
from fetometry.reports import exam_text
from fetometry.reports.exam_text import Line
from fetometry.reports.restriction_text import restriction_text
from fetometry.reports.result_tables import main_value
from fetometry.reports.sheets import printable

_HEADINGS = Line("", "Value", "95% interval", "Centile", "z", "Age", "From")


def _title(exam: Exam) -> str:
    fetus = f", fetus {exam.fetus}" if exam.fetus else ""
    day = exam_text.day_text(exam.scan_date)
    return f"Exam {exam.name or 'of typed values'}{fetus}, scan date {day}"


def _alerts(exam: Exam) -> list[str]:
    restriction = restriction_text(exam)
    restrictions = [f"  {restriction}"] if restriction else []
    return [
        *(f"  FLAG: {text}" for text in exam_text.flags(exam, Reader.COMMAND)),
        *restrictions,
        *(f"  Possible flag: {text}" for text in exam_text.possible_flags(exam, Reader.COMMAND)),
        *(f"  Conflict: {text}" for text in exam_text.conflicts(exam, Reader.COMMAND)),
    ]


def _row(line: Line, name_width: int) -> str:
    mark = "!" if line.is_flagged else ""
    usual = f"; usually {line.usual}" if line.usual else ""
    return (
        f"{mark:2}{line.label:{name_width}} {line.value:>10}  {line.interval:15}"
        f"{line.centile:>8}{line.z_score:>7}  {line.age:12}{line.basis}{usual}"
    )


def _view_line(view: View) -> str:
    result = view.result
    place = os.path.basename(result.source)
    if result.good_frames:
        place += f" frame {result.frame}"
    if result.pane:
        place += f" pane {result.pane}"
    value = main_value(result)
    return f"  Scan {view.number}, {place}: {value}, {exam_text.view_outcome(view)}"


def _inputs(exam: Exam) -> list[str]:
    lines = [_view_line(view) for view in exam.views]
    lines += [f"  {text}" for text in exam_text.values_not_used(exam)]
    unmeasured = Counter(result.reason for result in exam.unmeasured.values())
    if unmeasured:
        counts = ", ".join(f"{reason} {count}" for reason, count in unmeasured.most_common())
        lines.append(f"  Not measured: {counts}")
    return lines


def terminal_report(exam: Exam) -> str:
    notes = [f"  Note: {text}" for text in exam_text.notes(exam, Reader.COMMAND)]
    lines = [_HEADINGS, *exam_text.lines(exam)]
    name_width = max(len(line.name) for line in lines) + 1
    paragraphs = [
        [_title(exam)],
        _alerts(exam),
        [f"  {each.label:21} {each.value:13}{each.detail}" for each in exam_text.headlines(exam)],
        [_row(line, name_width) for line in lines] if len(lines) > 1 else [],
        [f"  {label:42}{value}" for label, value in exam_text.further_figures(exam)],
        _inputs(exam),
        [*notes, f"  {exam_text.chart_method(exam)}", f"  {RESEARCH_NOTICE}"],
    ]
    return "\n\n".join(
        "\n".join(printable(line).rstrip() for line in lines) for lines in paragraphs if lines
    )
