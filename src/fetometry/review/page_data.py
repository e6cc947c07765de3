"""What the page is told of an exam. It shows this as it comes, and works out no value itself."""

import os
from collections.abc import Sequence

from fetometry.decisions.decision import SavedDates
from fetometry.exams.exam import Exam, View
from fetometry.measuring.reviewing import Reviewed
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import HEADLINE_MEASURES, Plane
from fetometry.model.geometry import affine, transformed
from fetometry.model.notices import Reader
from fetometry.model.vocabulary import ChartName, ScaleSource
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.html import templates
from fetometry.reports.result_tables import headline_values
from fetometry.reports.sheets import printable
from fetometry.results import Result
from fetometry.review.advice import advice_on
from fetometry.review.index import needs_a_person
from fetometry.review.worklist import Item
from fetometry.serialising import Record, to_plain
from fetometry.sources.fetus_names import LABELS

_RESCALABLE = (None, ScaleSource.RULER, ScaleSource.SCREEN_RULER)


def vocabulary(chart: ChartName) -> Record:
    planes = {plane: to_plain(plane.structures) for plane in Plane}
    return {"planes": planes, "fetuses": list(LABELS), "charts": list(ChartName), "chart": chart}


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


def _finding(
    item: Item,
    index: int,
    finding: Reviewed,
    use: tuple[View | None, str | None],
    is_unconfirmed: bool,
) -> Record:
    result, decision, (view, fetus) = finding.result, finding.decision, use
    shapes = result.shapes or (decision.shapes if decision and decision.verdict else {})
    aspect = result.origin.pane.aspect if result.origin.pane else 1
    unmet = [
        str(criterion).replace("_", " ")
        for criterion, is_met in result.quality.items()
        if not is_met
    ]
    return {
        "file": item.number,
        "finding": index,
        "revision": item.revision,
        "name": printable(os.path.basename(item.source)),
        "has_image": bool(item.content),
        **{
            key: getattr(result, key)
            for key in ("frame", "pane", "plane", "subplane", "status", "review")
        },
        **{
            key: getattr(result, key)
            for key in ("confidence", "scale_source", "fetus", "part", "chosen")
        },
        "counts_for": fetus,
        "shapes": to_plain(shapes if aspect == 1 else transformed(shapes, affine(1, aspect))),
        "values": values(result),
        "summary": result.reason or headline_values(result, interval=False)[0],
        "is_used": bool(view and not view.left_out),
        "is_unconfirmed": is_unconfirmed,
        "is_waiting": needs_a_person(result),
        "number": view and view.number,
        "notes": [
            printable(note)
            for note in (
                *advice_on(result),
                view and view.left_out and f"{exam_text.view_outcome(view).capitalize()}.",
                unmet and f"Not met: {', '.join(unmet)}.",
            )
            if note
        ],
    }


def findings(items: Sequence[Item], exams: Sequence[Exam]) -> list[Record]:
    """In the order of the model's planes, which no decision changes."""
    views = {id(view.result): (view, exam.fetus) for exam in exams for view in exam.views}
    unconfirmed = {
        id(r)
        for exam in exams
        for name in exam.unconfirmed
        for r in exam.measurements[name].results
    }
    order = {
        item.number: min(list(Plane).index(r.plane or Plane.OTHER) for r in item.automatic)
        for item in items
    }
    return [
        _finding(
            item,
            index,
            finding,
            views.get(id(finding.result), (None, None)),
            id(finding.result) in unconfirmed,
        )
        for item in sorted(items, key=lambda item: order[item.number])
        for index, finding in enumerate(item.findings)
    ]


def assessment(exam: Exam) -> Record:
    return {
        "fetus": exam.fetus,
        "headlines": to_plain(exam_text.headlines(exam)),
        "lines": to_plain(exam_text.lines(exam)),
        "flags": exam_text.flags(exam, Reader.PAGE),
        "possible_flags": exam_text.possible_flags(exam, Reader.PAGE),
        "conflicts": exam_text.conflicts(exam, Reader.PAGE),
        "notes": list(
            map(printable, exam_text.notes(exam, Reader.PAGE) + exam_text.values_not_used(exam))
        ),
    }


def chart(history: Sequence[Exam]) -> Record | None:
    """The weight's chart or, failing that, the first that there is."""
    name = next(
        (n for n in ("EFW", "AC", "HC", "FL") if any(n in exam.growth for exam in history)), None
    )
    if name is None:
        return None
    (plot,) = growth_plots(history, [name])
    draw = vars(templates().get_template("charts.html").module)["growth"]
    return {"title": plot.title, "svg": str(draw(plot))}


def typed_dates(saved: SavedDates | None) -> Record:
    saved = saved or SavedDates()
    kind = "edd" if saved.edd else "age" if saved.age_days else "lmp"
    when = weeks_and_days(saved.age_days) if saved.age_days else saved.lmp or saved.edd or ""
    return {"kind": kind, "when": str(when), "scan_date": str(saved.scan_date or "")}
