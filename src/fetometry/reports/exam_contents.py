"""What the report of one fetus's exam says."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from fetometry.exams.exam import Exam, View
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box
from fetometry.model.notices import Reader
from fetometry.model.observations import Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Section
from fetometry.model.vocabulary import VERSION
from fetometry.parallel import thread_map
from fetometry.reports import exam_text
from fetometry.reports.contents import (
    Alert,
    Contents,
    ReportCell,
    ReportTable,
    Tone,
    ViewFigure,
)
from fetometry.reports.exam_text import TITLES, Caveat, Headline, Line
from fetometry.reports.growth_plots import growth_plots
from fetometry.reports.overlays import as_jpeg, overlay_of, surroundings
from fetometry.reports.restriction_text import is_restricted, restriction_text
from fetometry.reports.result_tables import headline_values, quality_text
from fetometry.results import Measurement, Result
from fetometry.scans.scan import Pane
from fetometry.sources.records import file_numbers

_MINOR = ("z", "95% interval", "As an age", "From")
"""The columns that a phone has no room for."""
_TABLE_OF = {
    **dict.fromkeys((Section.FETAL_VESSELS, Section.PELVIC_VESSELS), "Doppler"),
    **dict.fromkeys(
        (Section.AMNIOTIC_SAC, Section.FETUS_SUMMARY, Section.PELVIS), "Other findings"
    ),
}
_MEASUREMENTS = "Measurements"
_ONLY_PRINTED = "Only the values that are printed on it were read."


def _whole_pane(_: Result, pane: Pane) -> Box:
    return pane.box


def picture_jpeg(
    result: Result, identify: bool = False, shows_operator: bool = False
) -> bytes | None:
    identify = identify and not result.part  # A split-off scan's banner names somebody else.
    framing = _whole_pane if identify else surroundings
    overlay = overlay_of(
        result, None, framing, hides_text=not identify, shows_operator=shows_operator
    )
    return None if overlay is None else bytes(as_jpeg(overlay))


def _elements_of(exam: Exam) -> Mapping[str, str]:
    """Those of its first DICOM header, if it has one."""
    for result in exam.results:
        if result.origin.header:
            return result.origin.header.elements
    return {}


def patient_of(exam: Exam) -> list[str]:
    """Her name and her ID, as far as they are known."""
    elements = _elements_of(exam)
    name = " ".join(elements.get("PatientName", "").replace("^", " ").replace("=", " ").split())
    parts = [name] if name else []
    if patient_id := elements.get("PatientID"):
        parts.append(f"ID {patient_id}")
    return parts


def _identity(exam: Exam, identify: bool) -> list[str]:
    parts = []
    if identify:
        accession = _elements_of(exam).get("AccessionNumber")
        parts = [*patient_of(exam), f"Accession {accession}" if accession else ""]
        if not any(result.study_uid or result.part for result in exam.results):
            parts.append(os.path.basename(exam.name))
    return [*filter(None, parts), f"Exam {exam.id}"]


def alerts_of(exam: Exam, prefix: str = "") -> list[Alert]:
    """Growth restriction, and then the flags. Each kind shares a paragraph."""

    paragraphs = [
        (Tone.FINDING, [restriction_text(exam)] if is_restricted(exam) else []),
        (Tone.FINDING, exam_text.flags(exam)),
        (Tone.CONFLICT, exam_text.labelled_possible_flags(exam)),
        (Tone.CONFLICT, exam_text.conflicts(exam)),
    ]
    return [Alert(tone, prefix + "\n".join(texts)) for tone, texts in paragraphs if texts]


def headlines_of(exam: Exam) -> list[Headline]:
    """A scan that was not for growth has no empty box for the weight."""
    headlines = exam_text.headlines(exam)
    has_biometry = bool(exam.views or exam.withheld or exam.age)
    if exam.is_dating_scan or not has_biometry:
        headlines = [each for each in headlines if each.is_known]
    if crl := exam.measurements.get("CRL"):
        centile = f"Centile {exam.growth['CRL'].centile_text}." if "CRL" in exam.growth else ""
        headlines.append(Headline(TITLES["CRL"], QUANTITIES["CRL"].unit.text(crl.value), centile))
    return headlines


def _row(line: Line) -> list[ReportCell]:
    # Only biometry can be measured here, so that anything else was reported goes without saying.
    is_obvious = line.mark == Caveat.REPORTED and line.name not in exam_text.BIOMETRY
    return [
        ReportCell(TITLES[line.name]),
        ReportCell(line.value, "" if is_obvious else line.mark, line.is_flagged),
        ReportCell(line.centile, is_flagged=line.is_flagged),
        ReportCell(aside=line.usual),
        ReportCell(line.z_score),
        ReportCell(line.interval),
        ReportCell(line.age),
        ReportCell(aside=line.basis),
    ]


def _tables(exam: Exam) -> Iterator[ReportTable]:
    rows = defaultdict(list)
    weight_first = sorted(exam_text.lines(exam), key=lambda line: line.name != "EFW")
    for line in weight_first:
        section = QUANTITIES[line.name].section if line.name in QUANTITIES else Section.BIOMETRY
        rows[_TABLE_OF.get(section, _MEASUREMENTS)].append(_row(line))
    for title, its_rows in rows.items():
        if title == _MEASUREMENTS and not exam.growth.keys().isdisjoint(exam_text.BIOMETRY):
            title += f", on {exam.growth_chart.title}"
        headings = ("", "Value", "Centile", "Usual", *_MINOR)
        yield ReportTable(title, headings, its_rows, _MINOR).without_empty_columns()


def _label(number: int, result: Result, names_file: bool) -> str:
    return f"Scan {number} ({os.path.basename(result.source)})" if names_file else f"Scan {number}"


def _figure(view: View, identify: bool, names_file: bool) -> ViewFigure:
    result = view.result
    plane = ", ".join(filter(None, (str(result.plane).capitalize(), result.subplane)))
    about = [_label(view.number, result, names_file)]
    if result.good_frames:
        about.append(f"frame {result.frame}")
    if result.review:
        about.append(f"{result.review} in review")
    details = [", ".join([*about, exam_text.view_outcome(view)])]
    if quality := quality_text(result):
        details.append(quality)
    return ViewFigure(
        picture_jpeg(result, identify),
        f"{plane}: {', '.join(headline_values(result))}",
        [*details, *(notice.text(Reader.REPORT) for notice in result.notices)],
        is_used=not view.left_out,
    )


def _drawn_figures(exam: Exam, identify: bool, names_files: bool) -> Iterator[ViewFigure]:
    """Each in its whole pane, since a nuchal translucency's own surroundings show nothing."""
    for number, result in zip(file_numbers(exam.results), exam.results, strict=True):
        for length in result.drawn:
            name, size = length.quantity, Measurement(length.px, length.mm)
            alone = replace(
                result,
                plane=None,
                candidate=None,
                shapes={name: length.line},
                measurements={name: size},
            )
            hides_text = not identify or bool(result.part)
            overlay = overlay_of(alone, None, _whole_pane, hides_text=hides_text)
            pooled = exam.measurements.get(name)
            yield ViewFigure(
                None if overlay is None else bytes(as_jpeg(overlay)),
                f"{QUANTITIES[name].title}: {size.text()}",
                [f"{_label(number, result, names_files)}, drawn in review"],
                is_used=bool(length.mm and pooled and pooled.source == Source.REVIEW),
            )


def _unmeasured(exam: Exam, names_files: bool) -> list[str]:
    scans = defaultdict(list)
    numbers = file_numbers(exam.results)
    for index, result in exam.unmeasured.items():
        cause = result.cause.text(Reader.REPORT) if result.cause else result.reason
        message = _ONLY_PRINTED if result.printed else cause
        scans[message].append(_label(numbers[index], result, names_files))
    return [f"{', '.join(labels)}: {message}" for message, labels in scans.items()]


def made_by(models: Sequence[str] = ()) -> str:
    with_models = f" with {', '.join(models)}" if models else ""
    return f"Made by fetometry {VERSION}{with_models}. Not verified by a clinician."


def _used_first_by_plane(view: View) -> tuple[bool, int]:
    plane_order = list(Plane).index(view.result.plane or Plane.OTHER)
    return bool(view.left_out), plane_order


def exam_contents(
    exam: Exam, banner: str = "", identify: bool = False, names_files: bool = False
) -> Contents:
    """Only with `identify` does it name the patient, and show whole panes."""
    views = sorted(exam.views, key=_used_first_by_plane)
    notes = [Alert(Tone.NOTE, text) for text in exam_text.notes(exam)]
    if restriction_text(exam) and not is_restricted(exam):
        notes.insert(0, Alert(Tone.PLAIN, restriction_text(exam)))
    alerts = alerts_of(exam)
    if banner:
        alerts.insert(0, Alert(Tone.NOTE, banner))
    models = sorted({view.result.model for view in views if view.result.model})
    lists = [
        ("Not used", exam_text.values_not_used(exam)),
        ("Not measured", _unmeasured(exam, names_files)),
        ("Methods", [*exam_text.methods(exam), made_by(models)]),
    ]
    return Contents(
        title=f"Fetal ultrasound, fetus {exam.fetus}" if exam.fetus else "Fetal ultrasound",
        subtitle=f"Scan date: {exam_text.day_text(exam.scan_date)}",
        identity=_identity(exam, identify),
        alerts=alerts,
        headlines=headlines_of(exam),
        notes=notes,
        tables=list(_tables(exam)),
        figures=exam_text.further_figures(exam),
        plots=growth_plots([exam]),
        views=[
            *thread_map(lambda view: _figure(view, identify, names_files), views),
            *_drawn_figures(exam, identify, names_files),
        ],
        lists=[(heading, items) for heading, items in lists if items],
    )
