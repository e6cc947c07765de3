"""The exam as one self-contained page."""

import base64
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from fetometry.exams.exam import Exam
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.reports import exam_text, plot_marks
from fetometry.reports.contents import Contents
from fetometry.reports.exam_contents import exam_contents, picture_jpeg
from fetometry.results import Result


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
        "marks": plot_marks,
    }
    environment.filters["base64"] = _base64
    return environment


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def picture_base64(
    result: Result, identify: bool = False, shows_operator: bool = False
) -> str | None:
    jpeg = picture_jpeg(result, identify, shows_operator)
    return None if jpeg is None else _base64(jpeg)


def page_of(contents: Contents, comment: str = "", index: str = "", pdf: str = "") -> str:
    """`index` and `pdf` are the addresses of the cohort's index and of this page's PDF, if any."""
    page = templates().get_template("report.html")
    return page.render(report=contents, comment=comment, index=index, pdf=pdf)


def html_report(exam: Exam, banner: str = "", *, identify: bool = False, comment: str = "") -> str:
    """One fetus's exam as a page that needs no other file, with its scans and growth charts.

    Args:
        exam: From `assess` or `assess_all`.
        banner: Text to show above everything, such as that the scans are simulated.
        identify: Whether to name the patient and the files, and to show whole panes.
        comment: The reader's own words.

    Returns:
        The HTML. Save it as UTF-8.

    Example:
        >>> from fetometry.reports.html import html_report
        >>> exam = fetometry.assess(hc_mm=175, ac_mm=150, fl_mm=33, age="20w0d")
        >>> "339 g" in html_report(exam)
        True
    """
    return page_of(exam_contents(exam, banner, identify, names_files=identify), comment)
