"""A scan that review has split off from its exam. What its file says is of somebody else."""

from dataclasses import replace

from fetometry.decisions.decision import GivenPatient, Review
from fetometry.results import Result
from fetometry.scans.header import Header, hashed, key_of_id, key_of_name
from fetometry.scans.origin import Origin

_OF_THE_IMAGE = (
    *("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"),
    *("Rows", "Columns", "StudyDate", "StudyTime"),
)
"""The elements that stay true, whoever was scanned."""
_UTF_8 = b"ISO_IR 192"


def _header_for(patient: GivenPatient, filed: Header, part: str) -> Header:
    elements = {key: text for key, text in filed.elements.items() if key in _OF_THE_IMAGE}
    typed = {"PatientName": patient.name, "PatientID": patient.patient_id}
    given = {key: text for key, text in typed.items() if text}
    to_copy = {key: text.encode() for key, text in given.items()}
    to_copy["SpecificCharacterSet"] = _UTF_8
    if study_uid := elements.get("StudyInstanceUID"):
        # An archive files a report with its study's patient, so this one needs a study of its own.
        to_copy["StudyInstanceUID"] = f"2.25.{int(hashed(study_uid, part), 16)}".encode()
    return Header(
        elements | given,
        patient_key=filed.patient_key,  # The exam's ID is made from it, and must not change.
        id_key=key_of_id(patient.patient_id),
        name_key=key_of_name(patient.name),
        scan_date=filed.scan_date,
        operator=filed.operator,
        identity_bytes=to_copy,
        has_shifted_dates=filed.has_shifted_dates,
    )


def split_off(result: Result, review: Review) -> Result:
    """The result with the patient that review has given, in place of the one in its file."""
    assert review.part
    filed = result.origin
    header = None
    if filed.header or review.patient:
        patient = review.patient or GivenPatient()
        header = _header_for(patient, filed.header or Header({}), review.part)
    origin = Origin(filed.folder, header, filed.pane, filed.fingerprint, filed.pixels)
    return replace(result, part=review.part, banner_age_days=None, origin=origin)
