"""A dataset to its `Header`, with the values of an OB-GYN report if it is one (TID 5000)."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta

from pydicom import Dataset

from fetometry.model.quantities import QUANTITIES
from fetometry.scans.dicom_identity import identity_bytes
from fetometry.scans.header import Header, Report, hashed, key_of_id

_SCAN_DATE_KEYWORDS = ("StudyDate", "AcquisitionDate", "SeriesDate", "ContentDate")
_KEPT_KEYWORDS = (
    *("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Rows", "Columns"),
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "StudyDescription"),
    "ReferringPhysicianName",
)
_NAME_OF_CODE = {quantity.concept.code: name for name, quantity in QUANTITIES.items()}
_MM_PER_UNIT = {"mm": 1, "cm": 10, "m": 1000}
_LMP, _LMP_FROM_DUE_DATE, _DUE_DATE = ("8665-2", "11955-2"), "33066-2", "11778-8"
_FETUS_NAMES, _FETUS_COUNTS = ("11951-1", "121030", "121037"), ("11878-6", "55281-0")
_OBSERVER, _SELECTION, _DERIVATION = "121008", "121404", "121401"
_MEANS = ("373098007", "R-00317")
_BIOMETRY_SECTIONS = ("125002", "125003", "125004", "125009")
_DEEPEST = 12


def _date(value: object) -> date | None:
    """As YYYYMMDD, or with the dots or dashes that older systems and reports' text have."""
    with suppress(ValueError):
        day = date.fromisoformat(re.sub(r"[-./ ]", "", str(value))[:8])
        return day if 1950 < day.year < 2200 else None
    return None


def _code(item: Dataset, keyword: str = "ConceptNameCodeSequence") -> str:
    return next((str(code.get("CodeValue")) for code in item.get(keyword) or ()), "")


def _children(item: Dataset) -> list[Dataset]:
    return list(item.get("ContentSequence") or ())


def _number(item: Dataset) -> tuple[float, str]:
    for value in item.get("MeasuredValueSequence") or ():
        with suppress(TypeError, ValueError):
            return float(value.get("NumericValue")), _code(value, "MeasurementUnitsCodeSequence")
    return math.nan, ""


def _text(item: Dataset) -> str:
    if (number := _number(item)[0]) == number:
        return f"{number:g}"
    return str(item.get("TextValue") or item.get("Date") or item.get("PersonName") or "").strip()


def _items(parent: Dataset, fetus: str = "", depth: int = 0) -> Iterator[tuple[str, Dataset]]:
    """Everything that a container holds, each with its fetus."""
    children = _children(parent)
    fetus = next((_text(child) for child in children if _code(child) in _FETUS_NAMES), fetus)
    for child in children:
        yield fetus, child
        if child.get("ValueType") == "CONTAINER" and depth < _DEEPEST:
            yield from _items(child, fetus, depth + 1)


def _chosen_mm(repeats: list[Dataset]) -> float | None:
    """The selected value, else the mean, else the only one. A scanner may repeat one as a mean."""

    def has(item: Dataset, code: str) -> list[str]:
        return [_code(c, "ConceptCodeSequence") for c in _children(item) if _code(c) == code]

    selected = [item for item in repeats if has(item, _SELECTION)]
    means = [item for item in repeats if set(has(item, _DERIVATION)) & set(_MEANS)]
    values = {
        round(n * _MM_PER_UNIT.get(unit, math.nan), 3)
        for n, unit in map(_number, selected or means or repeats)
    }
    return values.pop() if len(values) == 1 and min(values) > 0 else None


def _read_report(dataset: Dataset) -> tuple[Report, date | None, str]:
    """The report, its LMP and its observer."""
    repeats: dict[tuple[str, str], list[Dataset]] = defaultdict(list)
    texts: dict[str, str] = {}
    for fetus, item in _items(dataset):
        if (code := _code(item)) in _NAME_OF_CODE and item.get("ValueType") == "NUM":
            repeats[fetus, _NAME_OF_CODE[code]].append(item)
        elif text := _text(item):
            texts.setdefault(code, text)
    lengths_mm: dict[str, dict[str, float]] = defaultdict(dict)
    for (fetus, name), items in repeats.items():
        if mm := _chosen_mm(items):
            lengths_mm[fetus][name] = mm
    counts = [int(texts[code]) for code in _FETUS_COUNTS if texts.get(code, "").isdecimal()]
    # Sections that name no fetus show that there are two by being there twice.
    sections = [_code(item) for item in _children(dataset)]
    fetuses = max([*counts, len(lengths_mm), *map(sections.count, _BIOMETRY_SECTIONS)])
    worked_back = _date(texts.get(_LMP_FROM_DUE_DATE))
    edd = _date(texts.get(_DUE_DATE)) or (worked_back and worked_back + timedelta(280))
    lmp = next(filter(None, (_date(texts.get(code)) for code in _LMP)), None)
    return Report(dict(lengths_mm), fetuses or None, edd), lmp, texts.get(_OBSERVER, "")


def header_of(dataset: Dataset) -> Header:
    received = identity_bytes(dataset)  # First, since reading an attribute decodes it in place.
    elements = {key: str(value) for key in _KEPT_KEYWORDS if (value := dataset.get(key))}
    patient_id = elements.get("PatientID", "")
    name = elements.get("PatientName", "").rstrip("^ ")
    report, lmp, observer = (
        _read_report(dataset) if "ContentSequence" in dataset else (None, None, "")
    )
    operator = dataset.get("OperatorsName") or observer or dataset.get("PerformingPhysicianName")
    return Header(
        elements,
        hashed(patient_id, name.casefold()) if patient_id or name else "",
        key_of_id(patient_id),
        next(filter(None, (_date(dataset.get(keyword)) for keyword in _SCAN_DATE_KEYWORDS)), None),
        lmp or _date(dataset.get("LastMenstrualDate")),
        " ".join(str(operator or "").replace("^", " ").split()),
        report,
        identity_bytes=received,
    )
