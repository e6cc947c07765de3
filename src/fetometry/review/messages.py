"""What the page and the server say to each other."""

import os
from dataclasses import asdict, astuple
from typing import Any

from fetometry.anatomy import HEADLINE_MEASURES, LINES, STRUCTURES, Plane
from fetometry.decisions.decision import Decision
from fetometry.errors import UsageError
from fetometry.exams.exam import Exam
from fetometry.geometry import Segment
from fetometry.reports import exam_text
from fetometry.reports.result_tables import headline_values, printable
from fetometry.results import Result
from fetometry.review.worklist import Item
from fetometry.scans.scan import Scan
from fetometry.serialising import Record, from_plain, to_plain

_MAX_DECISIONS = 32


def anatomy() -> Record:
    return {plane: to_plain(plane.structures) for plane in Plane}


def rows(item: Item) -> list[Record]:
    """The list's rows for one file. Their order is the model's, so a decision moves nothing."""
    first = item.automatic[0]
    # A refused view of a known plane most needs a person; other refusals least.
    unmeasured = 0 if first.plane in STRUCTURES else 2
    certainty = min(
        (r.confidence for r in item.automatic if r.confidence is not None), default=unmeasured
    )
    return [
        {
            "number": item.number,
            "finding": index,
            "frame": result.frame,
            "exam": item.exam,
            "name": printable(os.path.basename(item.source)),
            "plane": result.plane,
            "status": result.status,
            "review": result.review,
            "certainty": round(certainty, 3),
            "summary": result.reason or headline_values(result, interval=False)[0],
        }
        for index, result in enumerate(item.results)
    ]


def finding(result: Result, decisions: list[Decision]) -> Record:
    place = result.frame, result.pane, result.plane
    own = (d for d in decisions if result.review and (d.frame, d.pane, d.plane) == place)
    decision = next(own, None)
    return result.to_dict() | {
        "source": printable(result.source),
        "decision": to_plain(decision),
        "values": [
            {
                "name": name.replace("_", " "),
                "text": value.text(),
                "is_main": name in HEADLINE_MEASURES,
            }
            for name, value in result.measurements.items()
        ],
    }


def screen(scan: Scan) -> Record:
    panes = [
        asdict(pane.box) | {"aspect": pane.aspect, "has_scale": bool(pane.scale)}
        for pane in scan.panes
    ]
    return {"frames": scan.frame_count, "panes": panes}


def exam_summary(exam: Exam) -> Record:
    return {
        "headlines": list(map(asdict, exam_text.headlines(exam))),
        "lines": list(map(asdict, exam_text.lines(exam))),
        "conflicts": list(map(printable, exam_text.conflicts(exam))),
        "warnings": [*(flag.message for flag in exam.flags), *exam_text.notes(exam)],
    }


def _check(decision: Decision, scan: Scan) -> None:
    if not (0 <= decision.frame < scan.frame_count and 0 <= decision.pane < len(scan.panes)):
        raise ValueError("there is no such frame or pane")
    structures = STRUCTURES.get(decision.plane, ())
    if decision.shapes and decision.shapes.keys() not in (set(structures), set(structures[-1:])):
        raise ValueError("the shapes are not those of the plane")
    box = scan.panes[decision.pane].box
    for name, shape in decision.shapes.items():
        if isinstance(shape, Segment) != (name in LINES):
            raise ValueError(f"the {name} has the wrong kind of shape")
        narrowest = shape.length if isinstance(shape, Segment) else shape.b
        if narrowest < 1 or max(map(abs, astuple(shape)[:4])) > 4 * max(box.right, box.bottom):
            raise ValueError(f"the {name} is under a pixel wide, or far outside the image")
    if decision.ruler_mm_per_pixel is not None and not 1e-4 < decision.ruler_mm_per_pixel < 100:
        raise ValueError("the marked distance gives no possible scale")


def decisions_from(listed: Any, scan: Scan) -> list[Decision]:
    try:
        decisions = from_plain(listed, list[Decision])
        if (
            len({(d.frame, d.pane) for d in decisions}) < len(decisions)
            or len(decisions) > _MAX_DECISIONS
        ):
            raise ValueError("another finding is on this frame already")
        for decision in decisions:
            _check(decision, scan)
    except ValueError as error:
        raise UsageError(f"This cannot be saved: {error}.") from error
    return decisions
