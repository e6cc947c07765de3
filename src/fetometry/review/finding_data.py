"""What the page is told of each scan. Shapes and panes have square pixels, as it shows them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from fetometry.exams.exam import Exam, View
from fetometry.measuring.marked_scales import can_be_scaled
from fetometry.measuring.reviewing import Reviewed
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import HEADLINE_MEASURES, Plane
from fetometry.model.geometry import Shape, Shapes, affine
from fetometry.model.markings import DrawnLength
from fetometry.model.vocabulary import Verdict
from fetometry.reports import exam_text
from fetometry.reports.result_tables import headline_values, quality_text
from fetometry.reports.sheets import printable
from fetometry.results import Measurement, Result
from fetometry.review.advice import advice_on
from fetometry.review.operators import operators_texts, value_to_take
from fetometry.review.outstanding import needs_a_person
from fetometry.review.worklist import Item
from fetometry.serialising import Record, to_plain
from fetometry.sources.records import as_shown


@dataclass(frozen=True, slots=True)
class ValueRow:
    name: str
    text: str
    operators: str
    is_main: bool = False
    is_drawn_length: bool = False


def _length_text(length: DrawnLength) -> str:
    return Measurement(length.px, length.mm).text()


def values(result: Result) -> list[Record]:
    """Ours beside the operator's, and then those that only the operator has."""
    theirs = operators_texts(result)
    rows = [
        ValueRow(name, value.text(), theirs.get(name, ""), is_main=name in HEADLINE_MEASURES)
        for name, value in result.measurements.items()
    ]
    for length in result.drawn:
        name, text = length.quantity, _length_text(length)
        rows.append(ValueRow(name, text, theirs.get(name, ""), is_main=True, is_drawn_length=True))
    ours = {row.name for row in rows}
    rows += [ValueRow(name, "", text) for name, text in theirs.items() if name not in ours]
    return list(map(to_plain, rows))


def panes(screen: Screen) -> Record:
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
                "can_be_scaled": can_be_scaled(pane),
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
    """By file, each finding with its use."""
    uses: dict[str, list[tuple[Result, _Use]]] = {}
    for exam in exams:
        pooled = [exam.measurements.get(name) for name in exam.unconfirmed]
        unconfirmed = {index for each in pooled if each for index in each.views}
        views = {view.index: view for view in exam.views}
        for index, result in enumerate(exam.results):
            # Scans that give nothing are kept with the first fetus, and are not thereby its own.
            fetus = exam.fetus if index in views or result.drawn else result.fetus
            use = _Use(views.get(index), fetus, index in unconfirmed)
            uses.setdefault(result.source, []).append((result, use))
    return uses


def _square(shape: Shape, result: Result) -> Record:
    aspect = result.origin.pane.aspect if result.origin.pane else 1
    record: Record = to_plain(shape if aspect == 1 else shape.transformed(affine(1, aspect)))
    return record


def _shapes(finding: Reviewed, shown: Result) -> Shapes:
    """A rejected finding keeps its shapes in sight."""
    decision = finding.decision
    if decision is None:
        return shown.shapes
    outlines = decision.shapes if decision.verdict and not shown.shapes else shown.shapes
    return {**outlines, **decision.lengths}


def _notes(shown: Result, view: View | None) -> list[str]:
    notes = advice_on(shown)
    if view and view.left_out:
        outcome = exam_text.view_outcome(view)
        notes.append(f"{outcome[0].upper()}{outcome[1:]}.")
    if quality := quality_text(shown):
        notes.append(quality)
    return [printable(note) for note in notes]


def _summary(result: Result) -> str:
    if result.measurements:
        return headline_values(result, interval=False)[0]
    if result.drawn:
        return f"{result.drawn[0].quantity} {_length_text(result.drawn[0])}"
    if result.review == Verdict.CORRECTED and result.plane == Plane.OTHER:
        return "other view"
    plane = "" if result.plane in (None, Plane.OTHER) else f"{result.plane}: "
    return f"{plane}{result.reason}".replace("-", " ")


def _status(result: Result) -> str:
    if result.candidate:
        return "candidate"
    return "drawn" if result.drawn and not result.measurements else result.status


def _finding(item: Item, index: int, use: _Use) -> Record:
    finding, view = item.findings[index], use.view
    result = as_shown(finding.result)
    is_counted_view = view is not None and not view.left_out and not result.candidate
    return {
        "file": item.number,
        "finding": index,
        "revision": item.saves,
        "name": printable(os.path.basename(item.source)),
        "has_image": bool(item.content),
        "frame": result.frame,
        "pane": result.pane,
        "plane": result.plane,
        "subplane": result.subplane,
        "status": _status(result),
        "review": result.review,
        "confidence": result.confidence,
        "scale_source": result.scale_source,
        "fetus": result.fetus,
        "chosen": result.chosen,
        "counts_for": use.fetus,
        "shapes": {name: _square(each, result) for name, each in _shapes(finding, result).items()},
        "calipers": [
            {"label": caliper.quantity or "", "shape": _square(caliper.shape, result)}
            for caliper in result.calipers
        ],
        "can_take": value_to_take(result) is not None,
        "values": values(result),
        "is_measured": bool(result.measurements),
        "summary": _summary(result),
        "is_used": is_counted_view or any(length.mm for length in result.drawn),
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
