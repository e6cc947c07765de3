"""What the page is told of an exam. It shows this as it comes, and works out no value itself."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from fetometry.decisions.decision import SavedDates
from fetometry.exams.exam import Exam, View
from fetometry.measuring.reviewing import Reviewed
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import HEADLINE_MEASURES, Plane
from fetometry.model.geometry import Shapes, affine, transformed
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import READ_OFF_THE_SCREEN, ChartName
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.html import templates
from fetometry.reports.restriction_text import is_restricted, restriction_text
from fetometry.reports.result_tables import headline_values
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review.advice import advice_on
from fetometry.review.index import needs_a_person
from fetometry.review.worklist import Item
from fetometry.serialising import Record, to_plain
from fetometry.sources.fetus_names import LABELS
from fetometry.sources.records import as_shown

_RESCALABLE = (None, *READ_OFF_THE_SCREEN)
_CHARTED_FIRST = ("EFW", "AC", "HC", "FL")


def vocabulary(chart: str) -> Record:
    planes = {plane: to_plain(plane.structures) for plane in Plane}
    charts = list(dict.fromkeys([*ChartName, chart]))
    return {"planes": planes, "fetuses": list(LABELS), "charts": charts, "chart": chart}


def values(result: Result) -> list[Record]:
    return [
        {"name": name.replace("_", " "), "text": value.text(), "is_main": name in HEADLINE_MEASURES}
        for name, value in result.measurements.items()
    ]


def panes(screen: Screen) -> Record:
    """With square pixels, as the page shows them."""
    aspect = screen.scan.panes[0].aspect
    return {
        "frames": screen.scan.frame_count,
        "aspect": aspect,
        "panes": [
            {
                "left": pane.box.left,
                "right": pane.box.right,
                "top": pane.box.top * aspect,
                "bottom": pane.box.bottom * aspect,
                "can_be_scaled": bool(pane.conflict) or pane.scale_source in _RESCALABLE,
            }
            for pane in screen.panes
        ],
    }


@dataclass(frozen=True, slots=True)
class _Use:
    """What its exam makes of a finding."""

    view: View | None = None
    fetus: str | None = None
    is_unconfirmed: bool = False


def _uses(exams: Sequence[Exam]) -> dict[str, list[tuple[Result, _Use]]]:
    """By file, each measured finding with its use."""
    uses: dict[str, list[tuple[Result, _Use]]] = {}
    for exam in exams:
        pooled = [exam.measurements.get(name) for name in exam.unconfirmed]
        unconfirmed = {index for each in pooled if each for index in each.views}
        for view in exam.views:
            use = _Use(view, exam.fetus, view.index in unconfirmed)
            uses.setdefault(view.result.source, []).append((exam.results[view.index], use))
    return uses


def _shapes(finding: Reviewed, shown: Result) -> Shapes:
    """With square pixels. A rejected finding keeps its shapes in sight."""
    shapes, decision = shown.shapes, finding.decision
    if not shapes and decision and decision.verdict:
        shapes = decision.shapes
    aspect = shown.origin.pane.aspect if shown.origin.pane else 1
    return shapes if aspect == 1 else transformed(shapes, affine(1, aspect))


def _notes(shown: Result, view: View | None) -> list[str]:
    notes = advice_on(shown)
    if view and view.left_out:
        outcome = exam_text.view_outcome(view)
        notes.append(f"{outcome[0].upper()}{outcome[1:]}.")
    unmet = [name.replace("_", " ") for name, is_met in shown.quality.items() if not is_met]
    if unmet:
        notes.append(f"Not met: {', '.join(unmet)}.")
    return [printable(note) for note in notes]


def _finding(item: Item, index: int, use: _Use) -> Record:
    finding, view = item.findings[index], use.view
    result = as_shown(finding.result)
    summary = headline_values(result, interval=False)[0] if result.measurements else result.reason
    return {
        "file": item.number,
        "finding": index,
        "revision": item.revision,
        "name": printable(os.path.basename(item.source)),
        "has_image": bool(item.content),
        "frame": result.frame,
        "pane": result.pane,
        "plane": result.plane,
        "subplane": result.subplane,
        "status": "candidate" if result.candidate else result.status,
        "review": result.review,
        "confidence": result.confidence,
        "scale_source": result.scale_source,
        "fetus": result.fetus,
        "part": result.part,
        "chosen": result.chosen,
        "counts_for": use.fetus,
        "shapes": to_plain(_shapes(finding, result)),
        "values": values(result),
        "summary": summary,
        "is_used": bool(view and not view.left_out and not result.candidate),
        "is_unconfirmed": use.is_unconfirmed or result.candidate is not None,
        "is_waiting": needs_a_person(result),
        "number": view and view.number,
        "notes": _notes(result, view),
    }


def _place_in_list(item: Item) -> tuple[bool, int]:
    has_candidate = any(result.candidate for result in item.automatic)
    planes = [result.plane or Plane.OTHER for result in item.automatic]
    return not has_candidate, min(map(list(Plane).index, planes))


def findings(items: Sequence[Item], exams: Sequence[Exam]) -> list[Record]:
    """Candidates first, and then in the order of the model's planes. No decision changes it."""
    uses, listed = _uses(exams), []
    for item in sorted(items, key=_place_in_list):
        of_file = uses.get(item.source, [])
        for index, finding in enumerate(item.findings):
            use = next((use for result, use in of_file if result == finding.result), _Use())
            listed.append(_finding(item, index, use))
    return listed


def assessment(exam: Exam) -> Record:
    notes = exam_text.notes(exam, Reader.PAGE) + exam_text.values_not_used(exam)
    flags = exam_text.flags(exam, Reader.PAGE)
    if restriction := restriction_text(exam):
        (flags if is_restricted(exam) else notes).append(restriction)
    return {
        "fetus": exam.fetus,
        "headlines": to_plain(exam_text.headlines(exam)),
        "lines": to_plain(exam_text.lines(exam)),
        "flags": flags,
        "possible_flags": exam_text.possible_flags(exam, Reader.PAGE),
        "conflicts": exam_text.conflicts(exam, Reader.PAGE),
        "notes": [printable(note) for note in notes],
    }


def chart(history: Sequence[Exam], exams: Sequence[Exam]) -> Record | None:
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


def typed_dates(saved: SavedDates | None) -> Record:
    saved = saved or SavedDates()
    if saved.edd:
        kind, when = "edd", str(saved.edd)
    elif saved.age_days:
        kind, when = "age", weeks_and_days(saved.age_days)
    else:
        kind, when = "lmp", str(saved.lmp or "")
    return {"kind": kind, "when": when, "scan_date": str(saved.scan_date or "")}
