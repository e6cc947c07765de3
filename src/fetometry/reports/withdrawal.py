"""An SR and a picture that take back an earlier report. They hold no values."""

import io
from datetime import datetime

import numpy as np
from highdicom import sr
from PIL import Image, ImageDraw, ImageFont
from pydicom import Dataset, dcmread
from pydicom.sr.codedict import codes

from fetometry.reports import identity
from fetometry.reports.dicom_objects import make_new_instance
from fetometry.reports.looks import ALERT
from fetometry.reports.sr_items import CONTAINS, container

_PICTURE_PX = (1050, 180)
_MARGIN_PX = 24
_FONT_PX, _FONT_PT = 28, 14


def _lines(report: Dataset) -> list[str]:
    """They say which report is meant, since a viewer may show its successor beside them."""
    made = datetime.strptime(report.ContentDate + report.ContentTime[:6], "%Y%m%d%H%M%S")
    return [
        "WITHDRAWN.",
        f"Do not use the fetometry report that was made at {made:%Y-%m-%d %H:%M:%S}.",
        "Its images have since been given to another patient or study.",
    ]


def without_findings(earlier_report: bytes) -> bytes:
    """As much of one of our SRs as its withdrawal needs: its patient, study and series."""
    report = dcmread(io.BytesIO(earlier_report))
    context = [item for item in report.ContentSequence if item.RelationshipType != CONTAINS]
    report.ContentSequence = context
    report.pop("CurrentRequestedProcedureEvidenceSequence", None)
    report.pop("PredecessorDocumentsSequence", None)
    return identity.encoded(report)


def withdrawal_report(earlier_report: bytes) -> bytes:
    """An SR of the same patient, study and series as one of ours."""
    report = dcmread(io.BytesIO(without_findings(earlier_report)))
    comment = sr.TextContentItem(codes.DCM.Comment, " ".join(_lines(report)), CONTAINS)
    report.ContentSequence.extend(container(codes.DCM.Summary, [comment]))
    make_new_instance(report)
    return identity.encoded(report)


def withdrawal_picture(earlier_report: bytes) -> np.ndarray:
    """The same words, in RGB."""
    picture = Image.new("RGB", _PICTURE_PX, "white")
    ImageDraw.Draw(picture).multiline_text(
        (_MARGIN_PX, _MARGIN_PX),
        "\n".join(_lines(dcmread(io.BytesIO(earlier_report)))),
        ALERT,
        ImageFont.load_default(_FONT_PX),
        spacing=_FONT_PX // 2,
    )
    return np.asarray(picture)


def withdrawal_pdf(earlier_report: bytes) -> bytes:
    """The same words, on a page."""
    from fetometry.reports.pdf_pages import MARGIN_MM, Pages

    pages = Pages("Withdrawn")
    pages.add_page()
    text = "\n".join(_lines(dcmread(io.BytesIO(earlier_report))))
    pages.put(text, MARGIN_MM, pages.epw, _FONT_PT, ALERT)
    return pages.finished()
