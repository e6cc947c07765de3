"""A dataset to its `Header`."""

from pydicom import Dataset

from fetometry.scans.dicom_identity import identity_bytes
from fetometry.scans.dicom_report import ReportReader, date_of
from fetometry.scans.header import Header, hashed, key_of_id, key_of_name

_SCAN_DATE_KEYWORDS = ("StudyDate", "AcquisitionDate", "SeriesDate", "ContentDate")
_KEPT_KEYWORDS = (
    *("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID", "Rows", "Columns"),
    *("PatientID", "IssuerOfPatientID", "PatientName", "PatientBirthDate", "PatientSex"),
    *("AccessionNumber", "StudyID", "StudyDate", "StudyTime", "StudyDescription"),
    "ReferringPhysicianName",
)


def header_of(dataset: Dataset) -> Header:
    received = identity_bytes(dataset)  # First, since reading an attribute decodes it in place.
    elements = {key: str(value) for key in _KEPT_KEYWORDS if (value := dataset.get(key))}
    patient_id = elements.get("PatientID", "")
    name = elements.get("PatientName", "").rstrip("^ ")
    scan_dates = (date_of(dataset.get(keyword)) for keyword in _SCAN_DATE_KEYWORDS)
    report, reported_lmp, observer = None, None, ""
    if "ContentSequence" in dataset:
        reader = ReportReader(dataset)
        report, reported_lmp, observer = reader.report(), reader.lmp(), reader.observer()
    operator = dataset.get("OperatorsName") or observer or dataset.get("PerformingPhysicianName")
    dates_are = dataset.get("LongitudinalTemporalInformationModified")
    is_called_anonymous = any(text.lower().startswith("anonym") for text in (patient_id, name))
    is_anonymised = is_called_anonymous or dataset.get("PatientIdentityRemoved") == "YES"
    return Header(
        elements,
        patient_key=hashed(patient_id, name.casefold()) if patient_id or name else "",
        id_key=key_of_id(patient_id),
        scan_date=next(filter(None, scan_dates), None),
        lmp=reported_lmp or date_of(dataset.get("LastMenstrualDate")),
        operator=" ".join(str(operator or "").replace("^", " ").split()),
        report=report,
        identity_bytes=received,
        name_key=key_of_name(name),
        has_shifted_dates=dates_are == "MODIFIED",
        may_have_shifted_dates=is_anonymised and dates_are != "UNMODIFIED",
    )
