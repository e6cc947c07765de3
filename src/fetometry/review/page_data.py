"""What the page is told of an exam. It shows this as it comes, and works out no value itself."""

from collections.abc import Sequence

from fetometry.decisions.decision import ExamReview, GivenPatient
from fetometry.exams.exam import Exam
from fetometry.model.anatomy import Plane
from fetometry.model.claims import DatingMethod
from fetometry.model.notices import Reader
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Quantity
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.html import templates
from fetometry.reports.restriction_text import is_restricted, restriction_text
from fetometry.reports.sheets import printable
from fetometry.review.drawables import drawables
from fetometry.review.index import Listed
from fetometry.review.outstanding import ADVICE, Outstanding
from fetometry.review.worklist import Item
from fetometry.serialising import Record, to_plain
from fetometry.sources.fetus_names import LABELS

_CHARTED_FIRST = ("EFW", "AC", "HC", "FL")


def _typeable(quantity: Quantity) -> Record:
    """With a hint of what to type."""
    hint = ", ".join(quantity.unit.usual_words) or quantity.unit.symbol
    if quantity.usual_mm:
        hint = "with cm or mm"
    if quantity.name == "BPD":
        hint += ", outer to outer"
    return {
        "name": quantity.name,
        "title": quantity.title,
        "hint": hint,
        "is_maternal": quantity.is_maternal,
    }


def vocabulary(chart: str) -> Record:
    return {
        "planes": list(Plane),
        "drawables": to_plain(drawables()),
        "quantities": list(map(_typeable, QUANTITIES.values())),
        "fetuses": list(LABELS),
        "charts": list(dict.fromkeys([*ChartName, chart])),
        "chart": chart,
    }


def row(listed: Listed) -> Record:
    return {
        "id": listed.id,
        "name": listed.name,
        "detail": listed.detail,
        "concern": listed.concern,
        "left": listed.outstanding.text,
        "is_done": listed.outstanding.is_done,
    }


def left_to_do(outstanding: Outstanding) -> Record:
    return {
        "text": outstanding.text,
        "is_done": outstanding.is_done,
        "is_closed": outstanding.is_closed,
        "advice": ADVICE[outstanding.lack] if outstanding.lack else "",
    }


def _fetus(exam: Exam) -> Record:
    notes = exam_text.notes(exam, Reader.PAGE) + exam_text.values_not_used(exam)
    flags = exam_text.flags(exam, Reader.PAGE)
    restriction = restriction_text(exam)
    if is_restricted(exam):
        flags.insert(0, restriction)
    elif restriction:
        notes.append(restriction)
    return {
        "fetus": exam.fetus,
        "headlines": to_plain(exam_text.headlines(exam)),
        "lines": to_plain(exam_text.lines(exam)),
        "flags": flags,
        "possible_flags": exam_text.possible_flags(exam, Reader.PAGE),
        "conflicts": exam_text.conflicts(exam, Reader.PAGE),
        "notes": [printable(note) for note in notes],
    }


def _why_not_compared(fetuses: Sequence[Exam]) -> str:
    if not fetuses:
        return "no scan is assigned to a fetus"
    if len(fetuses) == 1:
        return f"only fetus {fetuses[0].fetus} has scans or values"
    unweighed = [str(exam.fetus) for exam in fetuses if not exam.weight]
    if unweighed:
        return f"there is no weight for fetus {' or '.join(unweighed)}"
    return "no one formula weighs them all"


def _discordance(exams: Sequence[Exam]) -> str | None:
    """For more than one fetus: how far their weights differ, or why that is not known."""
    if len(exams) <= 1 and not any(exam.is_multiple for exam in exams):
        return None
    fetuses = [exam for exam in exams if exam.fetus]
    compared = [exam for exam in fetuses if exam.discordance_percent is not None]
    if not compared:
        return f"Discordance is not known, as {_why_not_compared(fetuses)}."
    text = f"Discordance {compared[0].discordance_percent:.0f}%."
    lightest = next((exam.fetus for exam in compared if exam.is_lightest), None)
    return f"{text} Fetus {lightest} weighs least." if lightest else text


def _chart(history: Sequence[Exam], exams: Sequence[Exam]) -> Record | None:
    """The weight's chart or, failing that, the first that there is. The open exam's come first."""
    names = [
        name
        for some in (exams, history)
        for name in _CHARTED_FIRST
        if any(name in exam.growth for exam in some)
    ]
    if not names:
        return None
    (plot,) = growth_plots(history, names[:1], current=exams)
    draw = vars(templates().get_template("charts.html").module)["growth"]
    return {"title": plot.title, "svg": str(draw(plot))}


def _lmp_in_force(exams: Sequence[Exam]) -> str:
    winner = exams[0].dates.winner if exams else None
    return str(winner.stated_day or "") if winner and winner.method == DatingMethod.LMP else ""


def assessment(
    exams: Sequence[Exam], history: Sequence[Exam], problem: str | None = None
) -> Record:
    """`history` is all of the pregnancy's exams, and `problem` why there are none."""
    return {
        "fetuses": list(map(_fetus, exams)),
        "discordance": _discordance(exams),
        "chart": _chart(history, exams),
        "lmp_in_force": _lmp_in_force(exams),
        "problem": problem,
    }


def typed_dates(saved: ExamReview) -> Record:
    if saved.edd:
        dated_by, when = "edd", str(saved.edd)
    elif saved.age_days:
        dated_by, when = "age", weeks_and_days(saved.age_days)
    else:
        dated_by, when = "lmp", str(saved.lmp or "")
    return {"dated_by": dated_by, "when": when, "scan_date": str(saved.scan_date or "")}


def typed_values(saved: ExamReview) -> list[Record]:
    records = []
    for typed in saved.values:
        quantity = QUANTITIES[typed.quantity]
        text = f"{quantity.label} {quantity.unit.text(typed.value)}"
        records.append({"quantity": typed.quantity, "fetus": typed.fetus, "text": text})
    return records


def given_patient(items: Sequence[Item]) -> Record:
    """Of a split-off part, as it would be typed."""
    patient = next(filter(None, (item.review.patient for item in items)), GivenPatient())
    return {"name": patient.name.replace("^", ", "), "patient_id": patient.patient_id}
