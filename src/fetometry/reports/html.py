"""The exam as one self-contained page."""

import base64
import os
from collections import defaultdict
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fetometry.exams.exam import Exam, View
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.parallel import thread_map
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.overlays import as_jpeg, overlay_of, surroundings
from fetometry.reports.restriction_text import restriction_text
from fetometry.reports.result_tables import headline_values
from fetometry.results import Result
from fetometry.scans.scan import Pane
from fetometry.sources.records import file_numbers


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("fetometry.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.globals |= {
        "notice": RESEARCH_NOTICE,
        "version": VERSION,
        "text": exam_text,
        "values": headline_values,
    }
    return environment


def _whole_pane(_: Result, pane: Pane) -> Box:
    return pane.box


def picture_base64(
    result: Result, identify: bool = False, shows_operator: bool = False
) -> str | None:
    framing = _whole_pane if identify else surroundings
    overlay = overlay_of(
        result, None, framing, hides_text=not identify, shows_operator=shows_operator
    )
    return None if overlay is None else base64.b64encode(as_jpeg(overlay)).decode()


def _identity(exam: Exam, identify: bool) -> list[str]:
    if not identify:
        return [f"Exam {exam.id}"]
    header = next(filter(None, (result.origin.header for result in exam.results)), None)
    elements = header.elements if header else {}
    name, patient_id, accession = (
        elements.get(k, "") for k in ("PatientName", "PatientID", "AccessionNumber")
    )
    parts = (
        name.replace("^", " ").strip(),
        patient_id and f"ID {patient_id}",
        accession and f"Accession {accession}",
    )
    return [str(part) for part in (*parts, os.path.basename(exam.name), f"Exam {exam.id}") if part]


def html_report(exam: Exam, banner: str = "", *, identify: bool = False) -> str:
    """One fetus's exam as a page that needs no other file, with its scans and growth charts.

    Args:
        exam: From `assess` or `assess_all`.
        banner: Text to show above everything, such as that the scans are simulated.
        identify: Whether to name the patient and the files, and to show whole panes.

    Returns:
        The HTML. Save it as UTF-8.

    Example:
        >>> from fetometry.reports.html import html_report
        >>> exam = fetometry.assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20w0d")
        >>> "339 g" in html_report(exam)
        True
    """

    def label(number: int, result: Result) -> str:
        file = f" ({os.path.basename(result.source)})" if identify else ""
        return f"Scan {number}{file}"

    def pictured(view: View) -> tuple[View, str | None]:
        return view, picture_base64(view.result, identify)

    unmeasured = defaultdict(list)
    numbers = file_numbers(exam.results)
    for index, result in exam.unmeasured.items():
        unmeasured[result.message].append(label(numbers[index], result))
    views = sorted(
        exam.views,
        key=lambda v: (bool(v.left_out), list(Plane).index(v.result.plane or Plane.OTHER)),
    )
    return (
        templates()
        .get_template("exam.html")
        .render(
            exam=exam,
            identity=_identity(exam, identify),
            banner=banner,
            restriction=restriction_text(exam),
            chart=exam.growth_chart.title,
            plots=growth_plots([exam]),
            views=list(thread_map(pictured, views)),
            label=label,
            unmeasured=unmeasured,
            models=sorted({view.result.model for view in views if view.result.model}),
        )
    )
