"""The patient and study attributes of the DICOM objects that we write.

An archive compares them with the images', so they are copied byte for byte.
"""

import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from datetime import date
from typing import NamedTuple

from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.dataelem import RawDataElement
from pydicom.tag import Tag

from fetometry.exams.exam import Exam
from fetometry.model.errors import UsageError
from fetometry.scans.dicom_identity import (
    CHARACTER_SET,
    SEQUENCE_KEYWORDS,
    TEXT_KEYWORDS,
    value_bytes,
)
from fetometry.scans.header import Header

UTF_8 = "ISO_IR 192"
_IMAGE_UIDS = ("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID")
_PRESENT_EVEN_IF_EMPTY = (
    "PatientID",
    "PatientName",
    "AccessionNumber",
    "StudyID",
    "ReferringPhysicianName",
)
_DATE = re.compile(r"[0-9]{8}")
_TIME = re.compile(r"([01][0-9]|2[0-3])([0-5][0-9](([0-5][0-9]|60)(\.[0-9]{1,6})?)?)?")
_ESCAPE = b"\x1b"  # It switches character sets, so bytes that look like ASCII may not be.
_ASCII_SPELLINGS = {
    "\N{PLUS-MINUS SIGN}": "+/-",
    "\N{DEGREE SIGN}": " degrees",
    "\N{MULTIPLICATION SIGN}": "x",
    "\N{MINUS SIGN}": "-",
    "\N{EN DASH}": "-",
    "\N{EM DASH}": "-",
    "\N{GREATER-THAN OR EQUAL TO}": ">=",
    "\N{LESS-THAN OR EQUAL TO}": "<=",
    "\N{RIGHT SINGLE QUOTATION MARK}": "'",
}


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return bool(_DATE.fullmatch(text))


_IS_VALID: dict[str, Callable[[str], object]] = {
    "PatientSex": lambda text: text in ("M", "F", "O"),
    "PatientBirthDate": _is_date,
    "StudyDate": _is_date,
    "StudyTime": _TIME.fullmatch,
}


class InstanceReference(NamedTuple):
    series_uid: str
    sop_class: str
    instance_uid: str

    @classmethod
    def of(cls, image: Header) -> "InstanceReference":
        elements = image.elements
        return cls(
            elements["SeriesInstanceUID"], elements["SOPClassUID"], elements["SOPInstanceUID"]
        )


def image_headers(exams: Sequence[Exam]) -> list[Header]:
    """Each image's header as it was when it was measured. The first gives the patient."""
    headers = {}
    for exam in exams:
        for result in exam.results:
            if not result.was_examined:
                continue
            header = result.origin.header
            if header and all(keyword in header.elements for keyword in _IMAGE_UIDS):
                headers[header.elements["SOPInstanceUID"]] = header
            elif header is None and result.image_uid:
                raise UsageError(
                    "Results read back from JSON do not know their patient. Measure again."
                )
            elif result.measurements:
                raise UsageError(
                    f"An SR joins its images' DICOM study, but {result.source} is in none. "
                    "Use --html or --json."
                )
    if not headers:
        raise UsageError(
            "An SR joins its images' DICOM study, so it needs DICOM scans. Use --html or --json."
        )
    return list(headers.values())


def _put(dataset: Dataset, keyword: str, value: str | bytes) -> None:
    vr = dictionary_VR(keyword)
    dataset.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))


def _in_ascii(text: str) -> str:
    """Accents are dropped, and a character with no spelling is written as its code."""
    spelled = text.translate(str.maketrans(_ASCII_SPELLINGS))
    letters = unicodedata.normalize("NFKD", spelled)
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return plain.encode("ascii", "xmlcharrefreplace").decode()


def _adopt_character_set(dataset: Dataset, declared: str) -> None:
    """Our own text becomes ASCII, which reads the same in every character set."""
    for element in dataset.iterall():
        if isinstance(element.value, str) and not element.value.isascii():
            element.value = _in_ascii(element.value)
    del dataset.SpecificCharacterSet
    if declared:
        _put(dataset, CHARACTER_SET, declared)


def _copy_identity(image: Header, dataset: Dataset) -> None:
    received = dict(image.identity_bytes)
    declared = received.pop(CHARACTER_SET, b"").decode("ascii", "ignore").strip(" \0")
    is_ascii = all(value.isascii() and _ESCAPE not in value for value in received.values())
    if not is_ascii and declared != UTF_8:
        _adopt_character_set(dataset, declared)
    _put(dataset, "StudyInstanceUID", image.elements["StudyInstanceUID"])
    for keyword in _PRESENT_EVEN_IF_EMPTY:
        _put(dataset, keyword, "")
    for keyword, value in received.items():
        if keyword in SEQUENCE_KEYWORDS:
            dataset[keyword] = RawDataElement(
                Tag(keyword),
                "SQ",
                len(value),
                value,
                value_tell=0,
                is_implicit_VR=True,
                is_little_endian=True,
            )
        else:
            _put(dataset, keyword, value)
    for keyword, is_valid in _IS_VALID.items():
        text = image.elements.get(keyword, "").strip()
        _put(dataset, keyword, text if is_valid(text) else "")


def encoded(dataset: Dataset) -> bytes:
    """The dataset as a DICOM file."""
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


def file_for(image: Header, dataset: Dataset) -> bytes:
    """One of our objects, which was built in UTF-8, as a file of that image's patient and study.

    A sex, date or time that the standard does not allow is left empty.
    """
    _copy_identity(image, dataset)
    return encoded(dataset)


def pin_identity(dataset: Dataset) -> None:
    """Keep a file's names as they are, even if it is written in another transfer syntax."""
    for keyword in TEXT_KEYWORDS:
        if keyword in dataset:
            _put(dataset, keyword, value_bytes(dataset, keyword))


def references_to(study_uid: str, instances: Sequence[InstanceReference]) -> list[Dataset]:
    """As an SR lists its evidence and its predecessors: by study, and then by series."""
    series_by_uid: dict[str, Dataset] = {}
    for series_uid, sop_class, instance_uid in instances:
        if series_uid not in series_by_uid:
            series_by_uid[series_uid] = Dataset()
            series_by_uid[series_uid].ReferencedSOPSequence = []
            _put(series_by_uid[series_uid], "SeriesInstanceUID", series_uid)
        instance = Dataset()
        _put(instance, "ReferencedSOPClassUID", sop_class)
        _put(instance, "ReferencedSOPInstanceUID", instance_uid)
        series_by_uid[series_uid].ReferencedSOPSequence.append(instance)
    study = Dataset()
    _put(study, "StudyInstanceUID", study_uid)
    study.ReferencedSeriesSequence = list(series_by_uid.values())
    return [study]
