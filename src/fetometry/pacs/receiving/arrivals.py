"""Reading an object's header for what the spool needs: is it of use, and has it come before?"""

import hashlib
import io
from pathlib import Path
from typing import NamedTuple

from pydicom import Dataset, filereader, uid
from pydicom.tag import Tag

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import MANUFACTURER, Reason
from fetometry.pacs.documents import facts_of, object_key, study_key
from fetometry.pacs.spool.inbox import Arrival
from fetometry.pacs.spool.reports import ReportFacts
from fetometry.pacs.spool.same_image import ImageMarks
from fetometry.scans.damage import decoding
from fetometry.scans.dicom import check_is_ultrasound_image, read_header
from fetometry.scans.header import hashed, key_of_id

_STRUCTURED_REPORTS = "1.2.840.10008.5.1.4.1.1.88."
_SUBJECT_KEYWORDS = (
    "PatientID",
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "StudyDate",
    "LastMenstrualDate",
)
_TIME_KEYWORDS = ("ContentTime", "AcquisitionTime", "AcquisitionDateTime")
_DATE_KEYWORDS = ("ContentDate", "AcquisitionDate")
_KEYWORDS_OF_OUR_REPORTS = (
    *("StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID"),
    *("InstanceNumber", "ContentDate", "ContentTime"),
)
"""An anonymiser may have removed some."""
_ANONYMISER_KEYWORDS = ("DeidentificationMethod", "DeidentificationMethodCodeSequence")
_UID_ROOT_PARTS = 4
"""Enough to tell makers and toolkits apart, as in 1.2.840.113619 and 1.2.276.0."""
_OURS = "made by fetometry"
_STUDY_UID_TAG = Tag("StudyInstanceUID")


class UselessObject(Exception):
    """It is whole, but there is nothing in it to measure or to read."""

    def __init__(self, why: str, study: str = "") -> None:
        super().__init__(why)
        self.why = why
        self.study = study


class ReturnedReport(UselessObject):
    """An SR that fetometry made, which comes back when an archive sends its whole study."""

    def __init__(self, study: str, facts: ReportFacts) -> None:
        super().__init__(_OURS, study)
        self.facts = facts


class DamagedObject(Exception):
    def __init__(self, why: str) -> None:
        super().__init__(why)
        self.why = why


class ObjectKeys(NamedTuple):
    object: str
    study: str


def _texts(header: Dataset, *keywords: str) -> list[str]:
    return [str(header.get(keyword) or "") for keyword in keywords]


def _reason_to_drop(header: Dataset, sop_class: uid.UID) -> str | None:
    """None for an object that is kept: one that would be measured or read if it were a file."""
    if header.get("Manufacturer") == MANUFACTURER:
        return _OURS
    if sop_class == uid.KeyObjectSelectionDocumentStorage:
        return "a note on other objects"
    if sop_class.startswith(_STRUCTURED_REPORTS):
        return None
    try:
        check_is_ultrasound_image(header)
    except NoMeasurement as refusal:
        return refusal.reason
    except EOFError:  # An image without pixels, which its study's report should mention.
        return None
    return None


def _marks_of(header: Dataset, digest: str, keeps_copies: bool) -> ImageMarks:
    """The hashes by which the same image is known again under other UIDs or another patient."""
    patient_id, instance_uid = _texts(header, "PatientID", "SOPInstanceUID")
    names_an_anonymiser = any(header.get(keyword) for keyword in _ANONYMISER_KEYWORDS)
    is_anonymised = names_an_anonymiser or header.get("PatientIdentityRemoved") == "YES"
    if any(_texts(header, *_TIME_KEYWORDS)):
        moment = _texts(header, *_DATE_KEYWORDS, *_TIME_KEYWORDS)
        untimed_root = None
    else:
        moment = _texts(header, "StudyDate")
        *prefix, _serial = instance_uid.split(".")
        untimed_root = hashed(digest, *prefix[:_UID_ROOT_PARTS])
    names_a_patient = bool(key_of_id(patient_id)) and not is_anonymised
    return ImageMarks(
        digest=digest,
        pixels=hashed(digest),
        filing=hashed(digest, *_texts(header, *_SUBJECT_KEYWORDS)),
        acquisition=hashed(digest, str(is_anonymised), *moment),
        untimed_root=untimed_root,
        may_correct=names_a_patient and not keeps_copies,
    )


def _facts_if_ours(header: Dataset) -> ReportFacts | None:
    is_ours = header.get("Manufacturer") == MANUFACTURER
    is_report = header.get("SOPClassUID") == uid.ComprehensiveSRStorage
    if not (is_ours and is_report and "PatientID" in header):
        return None
    is_whole = all(_texts(header, *_KEYWORDS_OF_OUR_REPORTS))
    return facts_of(header) if is_whole else None


def arrival_of(path: Path, sop_class: uid.UID, keeps_copies: bool) -> Arrival:
    """Raises `UselessObject` or `DamagedObject` for one that is not to be kept."""
    try:
        header, digest = read_header(path)
        with decoding("DICOM file"):
            own_facts = _facts_if_ours(header)  # First, since reading a name decodes it in place.
            study_uid, instance_uid = _texts(header, "StudyInstanceUID", "SOPInstanceUID")
            subject = _texts(header, *_SUBJECT_KEYWORDS)
            reason = _reason_to_drop(header, sop_class)
            marks = _marks_of(header, digest, keeps_copies) if digest else ImageMarks()
    except NoMeasurement as refusal:
        if refusal.reason in (Reason.TOO_LARGE, Reason.UNSUPPORTED_ENCODING):
            raise UselessObject(refusal.reason) from refusal
        raise DamagedObject("its header cannot be read") from refusal
    if own_facts is not None:
        raise ReturnedReport(study_key(study_uid), own_facts)
    if reason is not None:
        raise UselessObject(reason, study_key(study_uid))
    if not (study_uid and instance_uid):
        raise DamagedObject("it has no study or instance UID")
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return Arrival(
        object=object_key(study_uid, instance_uid),
        study=study_key(study_uid),
        instance=hashed(instance_uid),
        content=content,
        subject=hashed(study_uid, *subject),
        marks=marks,
    )


def keys_in(start: bytes) -> ObjectKeys | None:
    """From the first bytes of an object that was not kept. None if they do not name its study.

    Also None for one of our own, which no report would miss.
    """
    try:
        with decoding("DICOM file"):
            header = filereader.read_partial(
                io.BytesIO(start), stop_when=lambda tag, *_: tag > _STUDY_UID_TAG
            )
            study_uid, instance_uid, maker = _texts(
                header, "StudyInstanceUID", "SOPInstanceUID", "Manufacturer"
            )
    except NoMeasurement:
        return None
    if not study_uid or maker == MANUFACTURER:
        return None
    return ObjectKeys(object_key(study_uid, instance_uid), study_key(study_uid))
