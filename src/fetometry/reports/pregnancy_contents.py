"""What the report of a whole pregnancy says. Its last visit comes first."""

from collections.abc import Iterator, Sequence

from fetometry.exams.exam import Exam
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.reports import exam_text
from fetometry.reports.contents import Alert, Contents, ReportCell, ReportTable, Tone
from fetometry.reports.exam_contents import alerts_of
from fetometry.reports.exam_text import Headline, Line, day_text
from fetometry.reports.growth_plots import growth_plots, last_scan_date
from fetometry.reports.restriction_text import VERDICTS, is_restricted, restriction_text

_MAIN_TABLES = {
    "Dating": ("CRL", "NT"),
    "Growth": ("EFW", "HC", "AC", "FL"),
    "Doppler": ("UA_PI", "MCA_PI", "CPR", "UtA_PI"),
    "Fluid, heart and cervix": ("DVP", "AFI", "FHR", "cervix"),
}
_LEFT_TO_THE_EXAM = ("BPD", "OFD", "UA_RI", "UA_SD", "UA_EDF", "UtA_left_PI", "UtA_right_PI")
"""These are shown only where they are flagged."""
_COLUMNS_ON_A_PHONE = 4


def last_visit(exams: Sequence[Exam]) -> list[Exam]:
    """An exam for each of its fetuses."""
    last_day = last_scan_date(exams)
    if last_day is None:
        return list({exam.fetus: exam for exam in exams}.values())
    return [exam for exam in exams if exam.scan_date == last_day]


def earlier_visits(exams: Sequence[Exam]) -> list[Exam]:
    """The exams that are not of the last visit."""
    last = last_visit(exams)
    return [exam for exam in exams if all(exam is not each for each in last)]


def visit_name(exam: Exam) -> str:
    day = day_text(exam.scan_date) if exam.scan_date else "A visit with no date"
    return f"{day}, fetus {exam.fetus}" if exam.fetus else day


def _visit_cell(exam: Exam) -> ReportCell:
    about = [weeks_and_days(exam.dating.age_days)] if exam.dating else []
    if exam.is_multiple or exam.fetus:
        about.append(f"fetus {exam.fetus or 'not known'}")
    return ReportCell(day_text(exam.scan_date), ", ".join(about))


def _changed_formulas(exams: Sequence[Exam]) -> list[str]:
    """For each exam, its weight's formula if that is not the one before, or else the chart's."""
    before: dict[str | None, str] = {}
    changes = []
    for exam in exams:
        formula = exam.weight.formula if exam.weight else ""
        usual = before.get(exam.fetus, exam.growth_chart.weight_formula)
        changes.append("" if formula == usual else formula)
        before[exam.fetus] = formula or usual
    return changes


def _value_cell(exam: Exam, line: Line | None, changed_formula: str) -> ReportCell:
    if line is None:
        return ReportCell()
    asides = [f"centile {line.centile}" if line.name in exam.growth else line.centile]
    if line.name in exam.unconfirmed or (exam.views and line.name in exam_text.BIOMETRY):
        asides.append(line.mark)
    if line.name == "EFW":
        asides.append(changed_formula)
    if line.name == "EFW" and exam.discordance_percent is not None:
        asides.append(f"{exam.discordance_percent:.0f}% discordant")
    return ReportCell(line.value, ", ".join(filter(None, asides)), line.is_flagged)


def _heading(name: str) -> str:
    """Short enough for four across a phone."""
    if name == "EFW":
        return "Weight"
    label = QUANTITIES[name].label
    return label[:1].upper() + label[1:]


def _table_columns(lines: list[dict[str, Line]]) -> list[tuple[str, tuple[str, ...]]]:
    """Each table's title and quantities: the main tables, then what else any visit has."""
    shown = {
        name
        for own in lines
        for name, line in own.items()
        if line.is_flagged or name not in _LEFT_TO_THE_EXAM
    }
    shown -= {name for names in _MAIN_TABLES.values() for name in names}
    further = tuple(name for name in QUANTITIES if name in shown)
    groups = list(_MAIN_TABLES.items())
    for first in range(0, len(further), _COLUMNS_ON_A_PHONE):
        title = "" if first else "Other findings"
        groups.append((title, further[first : first + _COLUMNS_ON_A_PHONE]))
    return groups


def _tables(exams: Sequence[Exam]) -> Iterator[ReportTable]:
    lines = [{line.name: line for line in exam_text.lines(exam)} for exam in exams]
    visits = list(zip(exams, lines, _changed_formulas(exams), strict=True))
    for title, names in _table_columns(lines):
        rows = [
            [_visit_cell(exam), *(_value_cell(exam, own.get(name), formula) for name in names)]
            for exam, own, formula in visits
            if not own.keys().isdisjoint(names)
        ]
        if "EFW" in names:
            title += f", on {exams[0].growth_chart.title}"
        if rows:
            headings = ["", *map(_heading, names)]
            yield ReportTable(title, headings, rows).without_empty_columns()


def _headlines(last: Sequence[Exam]) -> Iterator[Headline]:
    if dating := last[0].dating:
        due = f"Due {day_text(dating.due_date)}. " if dating.due_date else ""
        age = weeks_and_days(dating.age_days)
        yield Headline("Age at the last visit", age, f"{due}By {dating.source}.")
    for exam in last:
        weight = exam_text.weight_headline(exam)
        label = f"{weight.label}, fetus {exam.fetus}" if exam.fetus else weight.label
        if weight.is_known:
            yield Headline(label, weight.value, weight.detail)


def _earlier_findings(exam: Exam) -> str:
    verdict = [f"{VERDICTS[exam.restriction.verdict]}."] if is_restricted(exam) else []
    return " ".join([*verdict, *exam_text.flags(exam), *exam_text.possible_flags(exam)])


def pregnancy_contents(
    name: str,
    exams: Sequence[Exam],
    methods: Sequence[str],
    *,
    remarks: Sequence[str] = (),
    visit_notes: Sequence[str] = (),
    identity: Sequence[str] = (),
) -> Contents:
    """`exams` are in order of date. `remarks` are on the whole pregnancy."""
    last = last_visit(exams)
    notes = [
        Alert(Tone.PLAIN, f"{visit_name(exam)}: {restriction_text(exam)}")
        for exam in last
        if restriction_text(exam) and not is_restricted(exam)
    ]
    for exam in reversed(earlier_visits(exams)):
        if findings := _earlier_findings(exam):
            notes.append(Alert(Tone.NOTE, f"{visit_name(exam)}: {findings}"))
    lists = [("Notes on the visits", visit_notes), ("Methods", methods)]
    return Contents(
        title=f"Pregnancy {name}".rstrip(),
        subtitle=f"Last visit: {day_text(last[0].scan_date)}",
        identity=identity,
        alerts=[alert for exam in last for alert in alerts_of(exam, f"{visit_name(exam)}: ")],
        headlines=list(_headlines(last)),
        notes=[*notes, *(Alert(Tone.NOTE, remark) for remark in remarks)],
        tables=list(_tables(exams)),
        plots=growth_plots(exams, ("EFW", "HC", "AC", "FL", *_MAIN_TABLES["Doppler"])),
        lists=[(heading, items) for heading, items in lists if items],
    )
