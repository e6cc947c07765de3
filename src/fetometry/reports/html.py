"""The exam as one self-contained page."""

import base64
import os
from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from fetometry.errors import NoMeasurement
from fetometry.obstetrics.exam import Exam
from fetometry.parallel import thread_map
from fetometry.reports import exam_text
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.overlays import as_jpeg, overlay_of
from fetometry.reports.result_tables import headline_values
from fetometry.results import Result
from fetometry.scans.reading import read
from fetometry.vocabulary import RESEARCH_NOTICE, VERSION, Plane


@dataclass(frozen=True, slots=True)
class _View:
    result: Result
    name: str
    jpeg_base64: str | None
    values: list[str]
    is_used: bool


@cache
def _template() -> Template:
    loader = PackageLoader("fetometry.reports")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True
    ).get_template("exam.html")


def _view(used: set[int], result: Result) -> _View:
    try:
        picture = base64.b64encode(as_jpeg(overlay_of(read(result.source), result))).decode()
    except NoMeasurement:
        picture = None  # It was measured from memory, or has been moved since.
    is_used = result.plane == Plane.THORAX or id(result) in used
    return _View(result, os.path.basename(result.source), picture, headline_values(result), is_used)


def html_report(exam: Exam, banner: str = "") -> str:
    """`banner` is shown above everything, as the demo's word that its scans are simulated."""
    measured = sorted(
        (r for r in exam.results if r.measurements),
        key=lambda r: list(Plane).index(r.plane or Plane.OTHER),
    )
    used = {id(result) for pooled in exam.measurements.values() for result in pooled.results}
    return _template().render(
        exam=exam,
        name=os.path.basename(exam.name),
        banner=banner,
        text=exam_text,
        plots=growth_plots(exam),
        views=list(thread_map(lambda result: _view(used, result), measured)),
        unmeasured=[(os.path.basename(r.source), r.message) for r in exam.results if r.reason],
        models=sorted({result.model for result in measured if result.model}),
        notice=RESEARCH_NOTICE,
        version=VERSION,
    )
