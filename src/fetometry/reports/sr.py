"""The exam as a DICOM Comprehensive SR, after TID 5000 (OB-GYN Ultrasound Procedure Report)."""

import io
from collections.abc import Iterable, Iterator
from datetime import date, timedelta

import highdicom as hd
import numpy as np
from highdicom import sr
from pydicom import Dataset
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.errors import UsageError
from fetometry.geometry import Ellipse, Floats, inverse
from fetometry.obstetrics.age import TERM_DAYS
from fetometry.obstetrics.charts import CHARTS, HADLOCK_WEIGHT
from fetometry.obstetrics.estimates import HADLOCK_AGE
from fetometry.obstetrics.exam import Exam
from fetometry.obstetrics.pooling import MEASURES
from fetometry.reports import exam_text
from fetometry.reports.result_tables import printable
from fetometry.results import Result
from fetometry.scans.reading import read_header
from fetometry.vocabulary import RESEARCH_NOTICE, VERSION

DCM, LN = codes.DCM, codes.LN
MANUFACTURER = "fetometry"
_SCHEME = "99FETOMETRY"
_DEVICE_UID = "2.25.183467150624517931860274412395068217743"
_MM, _GRAMS, _DAYS = Code("mm", "UCUM", "mm"), Code("g", "UCUM", "g"), Code("d", "UCUM", "days")
_PERCENT, _RATIO = Code("%", "UCUM", "percent"), Code("{ratio}", "UCUM", "ratio")
_MEASURE_CODES = {
    "HC": (LN.HeadCircumference, LN.HCHadlock1984),
    "BPD": (LN.BiparietalDiameter, LN.BPDHadlock1984),
    "OFD": (LN.OccipitalFrontalDiameter, None),
    "AC": (LN.AbdominalCircumference, LN.ACHadlock1984),
    "FL": (LN.FemurLength, LN.FLHadlock1984),
}
_RATIO_CODES = {
    "HC/AC": LN.HCAC,
    "FL/AC": LN.FLAC,
    "FL/BPD": LN.FLBPD,
    "FL/HC": LN.FLHC,
    "cephalic_index": LN.CephalicIndex,
}
_WEIGHT_CODES = {
    HADLOCK_WEIGHT: LN.EFWByACFLHCHadlock1985,
    "Hadlock 1985 (AC, FL)": LN.EFWByACFLHadlock1985,
    "Hadlock 1985 (BPD, AC, FL)": LN.EFWByACBPDFLHadlock1985,
}
_REQUIRED_OF_IMAGES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_MAY_BE_EMPTY = (
    "PatientID",
    "PatientName",
    "PatientBirthDate",
    "PatientSex",
    "AccessionNumber",
    "StudyID",
    "StudyDate",
    "StudyTime",
    "ReferringPhysicianName",
)
_CONTAINS, _INFERRED, _MODIFIER = "CONTAINS", "INFERRED FROM", "HAS CONCEPT MOD"

Item = sr.ContentItem


def _with(parent: Item, children: Iterable[Item]) -> Item:
    if children := list(children):
        parent.ContentSequence = sr.ContentSequence(children)
    return parent


def _container(name: Code, children: Iterable[Item]) -> list[Item]:
    """A list of one container, or of none if it would be empty."""
    container = _with(sr.ContainerContentItem(name, False, relationship_type=_CONTAINS), children)
    return [container] if "ContentSequence" in container else []


def _number(name: Code, value: float, unit: Code, *children: Item, link: str = _CONTAINS) -> Item:
    return _with(sr.NumContentItem(name, round(value, 3), unit, relationship_type=link), children)


def _equation(code: Code) -> Item:
    return sr.CodeContentItem(DCM.Equation, code, _INFERRED)


def _citation(text: str) -> Item:
    return sr.TextContentItem(DCM.EquationCitation, text, _INFERRED)


def _two_sd(days: float | None) -> list[Item]:
    name = Code("121417", "DCM", "2 Sigma deviation of population")
    return [_number(name, days, _DAYS, link="HAS PROPERTIES")] if days else []


def _caliper_points(name: str, result: Result) -> tuple[str, Floats]:
    shape, scale = result.shapes[MEASURES[name]], result.mm_per_pixel
    assert scale is not None
    if not isinstance(shape, Ellipse):
        return "POLYLINE", shape.ends
    if name in ("HC", "AC"):
        return "ELLIPSE", np.concatenate([shape.major_axis.ends, shape.minor_axis.ends])
    # With pixels that are not square, the true axes are not those of the ellipse on the image.
    in_mm = shape.transformed(scale.to_mm)
    axis = in_mm.minor_axis if name == "BPD" else in_mm.major_axis
    return "POLYLINE", axis.transformed(inverse(scale.to_mm)).ends


def _calipers(name: str, result: Result, header: Dataset) -> list[Item]:
    kind, points = _caliper_points(name, result)
    points = points + 0.5  # DICOM counts from the first pixel's outer corner.
    limits = header.Columns, header.Rows
    if (points < 0).any() or (points > limits).any():
        # Coordinates must lie on the image, so draw as much of the shape as does.
        outline = result.shapes[MEASURES[name]].outline() + 0.5
        traced = np.concatenate([outline, outline[:1]]) if kind == "ELLIPSE" else points
        kind, points = "POLYLINE", np.clip(traced, 0, limits)
    frames = result.frame + 1 if "NumberOfFrames" in header else None
    image = sr.ImageContentItem(
        DCM.SourceOfMeasurement,
        header.SOPClassUID,
        header.SOPInstanceUID,
        frames,
        relationship_type="SELECTED FROM",
    )
    return [
        _with(
            sr.ScoordContentItem(
                DCM.SourceOfMeasurement, kind, points, relationship_type=_INFERRED
            ),
            [image],
        )
    ]


def _biometry_group(exam: Exam, name: str, headers: dict[str, Dataset]) -> Iterator[Item]:
    (concept, age_equation), pooled = _MEASURE_CODES[name], exam.measurements[name]

    def length(mm: float, *children: Item) -> Item:
        convention = Code("BPD-OO", _SCHEME, "Outer edge to outer edge")
        method = (
            [sr.CodeContentItem(codes.SCT.MeasurementMethod, convention, _MODIFIER)]
            if name == "BPD"
            else []
        )
        return _number(concept, mm, _MM, *method, *children)

    for result in pooled.results:
        yield length(
            result.measurements[name].amount, *_calipers(name, result, headers[result.source])
        )
    if not pooled.results:
        yield length(pooled.value)
    elif len(pooled.results) > 1:
        yield length(pooled.value, sr.CodeContentItem(DCM.Derivation, codes.SCT.Mean, _MODIFIER))
    for age in exam.ages:
        if age_equation and (age.method, age.inputs) == (HADLOCK_AGE, (name,)):
            yield _number(
                LN.GestationalAge,
                round(age.days),
                _DAYS,
                _equation(age_equation),
                *_two_sd(age.two_sd_days),
            )
    if (growth := exam.growth.get(name)) and growth.centile is not None:
        yield _number(DCM.GrowthPercentileRank, growth.centile, _PERCENT, _chart(exam))


def _chart(exam: Exam) -> Item:
    return _equation(Code(exam.chart.upper(), _SCHEME, CHARTS[exam.chart].title))


def _fetus_summary(exam: Exam) -> Iterator[Item]:
    if exam.dating:
        concept = LN.GestationalAgeByLMP if "LMP" in exam.dating.source else LN.GestationalAge
        yield _number(concept, exam.dating.age_days, _DAYS)
    if age := exam.age:
        citation = _citation(f"{age.method} ({', '.join(age.inputs)}), Radiology 1984;152:497-501")
        yield _number(
            LN.CompositeUltrasoundAge, round(age.days), _DAYS, citation, *_two_sd(age.two_sd_days)
        )
    if weight := exam.weight:
        code = _WEIGHT_CODES.get(weight.formula)
        yield _number(
            LN.EstimatedWeight,
            round(weight.grams),
            _GRAMS,
            _equation(code) if code else _citation(weight.formula),
        )
    if (growth := exam.growth.get("EFW")) and growth.centile is not None:
        yield _number(LN.EFWPercentileRank, growth.centile, _PERCENT, _chart(exam))


def _summary(exam: Exam) -> Iterator[Item]:
    dates: list[tuple[Code, date | None]] = [
        (
            Code("EDD-CUA", _SCHEME, "EDD from composite ultrasound age"),
            exam.age.due_date if exam.age else None,
        )
    ]
    if exam.dating and exam.dating.due_date:
        is_lmp = "LMP" in exam.dating.source
        dates.insert(0, (LN.EDDFromLMP if is_lmp else LN.EDD, exam.dating.due_date))
        if is_lmp:
            dates.insert(0, (LN.LMP, exam.dating.due_date - timedelta(TERM_DAYS)))
    yield from (sr.DateContentItem(concept, day, _CONTAINS) for concept, day in dates if day)
    corrected = [
        f"{name} was corrected in review."
        for name, p in exam.measurements.items()
        if p.is_corrected
    ]
    for comment in (
        RESEARCH_NOTICE,
        *exam_text.conflicts(exam),
        *exam_text.warnings(exam),
        *corrected,
    ):
        yield sr.TextContentItem(DCM.Comment, printable(comment), _CONTAINS)
    yield from _container(DCM.FetusSummary, _fetus_summary(exam))


def _source_headers(exam: Exam) -> dict[str, Dataset]:
    headers = {}
    for source in dict.fromkeys(result.source for result in exam.results if result.was_examined):
        header = read_header(source)
        if header is None or not all(map(header.get, _REQUIRED_OF_IMAGES)):
            raise UsageError(
                f"An SR joins its images' DICOM study, but {source} is in none. "
                "Use --html or --json."
            )
        header.decode()
        for keyword in _MAY_BE_EMPTY:
            header.setdefault(keyword, "")
        headers[source] = header
    if not headers:
        raise UsageError(
            "An SR joins its images' DICOM study, so it needs DICOM scans. Use --html or --json."
        )
    return headers


def structured_report(exam: Exam) -> bytes:
    """A DICOM file in a new series of the exam's study. It names the patient, as its images do."""
    headers = _source_headers(exam)
    images = list({header.SOPInstanceUID: header for header in headers.values()}.values())
    library = (
        sr.ImageContentItem(
            DCM.SourceOfMeasurement, h.SOPClassUID, h.SOPInstanceUID, relationship_type=_CONTAINS
        )
        for h in images
    )
    ratios = (
        _number(code, exam.ratios[name], _PERCENT if name == "cephalic_index" else _RATIO)
        for name, code in _RATIO_CODES.items()
        if name in exam.ratios
    )
    groups = (
        g
        for name in exam.measurements
        for g in _container(DCM.BiometryGroup, _biometry_group(exam, name, headers))
    )
    root = _with(
        sr.ContainerContentItem(DCM.OBGYNUltrasoundProcedureReport, False, template_id="5000"),
        [
            sr.CodeContentItem(
                DCM.LanguageOfContentItemAndDescendants, Code("en", "RFC5646", "English"), _MODIFIER
            ),
            sr.CodeContentItem(DCM.ObserverType, DCM.Device, "HAS OBS CONTEXT"),
            sr.UIDRefContentItem(DCM.DeviceObserverUID, _DEVICE_UID, "HAS OBS CONTEXT"),
            *_container(DCM.ImageLibrary, library),
            *_container(DCM.Summary, _summary(exam)),
            *_container(DCM.FetalBiometryRatios, ratios),
            *_container(DCM.FetalBiometry, groups),
        ],
    )
    report = sr.ComprehensiveSR(
        evidence=images,
        content=root,
        series_instance_uid=hd.UID(),
        series_number=900,
        sop_instance_uid=hd.UID(),
        instance_number=1,
        manufacturer=MANUFACTURER,
        software_versions=VERSION,
        series_description="fetometry biometry (research use)",
        is_complete=True,
        is_verified=False,
        specific_character_set="ISO_IR 192",
        coding_schemes=[
            hd.coding_schemes.CodingSchemeIdentificationItem(_SCHEME, name=MANUFACTURER)
        ],
    )
    encoded = io.BytesIO()
    report.save_as(encoded, enforce_file_format=True)
    return encoded.getvalue()
