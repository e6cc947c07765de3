"""What a DICOM header says of whose scan it is, and what a scanner's own report holds."""

import hashlib
import re
from datetime import date
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason

_PLACEHOLDER = re.compile(r"anon[a-z]*|unknown|none|null|n/?a|patient|removed|x*|[\W_]*")


def hashed(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:20]


@lru_cache(maxsize=4096)
def key_of_id(patient_id: str) -> str:
    """Spreadsheets drop leading zeros. What anonymisers write for everybody gives no key."""
    plain = patient_id.strip().casefold().lstrip("0")
    return "" if _PLACEHOLDER.fullmatch(plain) else hashed(plain)


class Report(Struct, frozen=True):
    lengths_mm: dict[str, dict[str, float]]
    """By fetus, as the report names it, and then by measure."""
    fetuses: int | None = None
    edd: date | None = None


class Header(Struct, frozen=True):
    elements: dict[str, str]
    """Of the patient, the study and the image. Only DICOM outputs and --identify write them."""
    patient_key: str = ""
    """A hash of the ID and the name, if there is either."""
    id_key: str = ""
    scan_date: date | None = None
    lmp: date | None = None
    operator: str = ""
    report: Report | None = None
    identity_bytes: dict[str, bytes] = {}
    """The patient's and the study's text as it was received, for our DICOM objects to copy."""

    def __repr__(self) -> str:
        return "Header(...)"

    def without_identity(self) -> "Header":
        study_uid = self.elements.get("StudyInstanceUID")
        elements = {"StudyInstanceUID": study_uid} if study_uid else {}
        return replace(self, elements=elements, identity_bytes={})


class ReportOnly(NoMeasurement):
    """A scanner's report has no image, but it tells of the exam."""

    def __init__(self, message: str, header: Header) -> None:
        super().__init__(Reason.DICOM_REPORT, message)
        self.header = header
