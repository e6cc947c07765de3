"""What a DICOM header says of whose scan it is, and what a scanner's own report holds."""

import hashlib
import re
import unicodedata
from datetime import date
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.observations import Observation

_PLACEHOLDER = re.compile(r"anon[a-z]*|unknown|none|null|n/?a|patient|removed|x*|[\W_]*")


def hashed(*texts: str) -> str:
    return hashlib.sha256(ascii(texts).encode()).hexdigest()[:20]


@lru_cache(maxsize=4096)
def key_of_id(patient_id: str) -> str:
    """Spreadsheets drop leading zeros. What anonymisers write for everybody gives no key."""
    plain = patient_id.strip().casefold().lstrip("0")
    return "" if _PLACEHOLDER.fullmatch(plain) else hashed(plain)


def key_of_name(name: str) -> str:
    """The family name and the first given name, whatever their case, accents or Unicode form."""
    alphabetic = next(filter(None, name.split("=")), "")
    letters = unicodedata.normalize("NFKD", alphabetic.casefold())
    plain = "".join(letter for letter in letters if not unicodedata.combining(letter))
    family, _, given = plain.replace(",", "^").partition("^")
    given_names = re.findall(r"\w+", given)
    words = re.findall(r"\w+", family) + given_names[:1]
    if not given_names:  # All in one field, where a lone letter is a middle initial.
        words = [word for word in words if len(word) > 1 or word.isdigit()] or words
    return hashed("".join(words)) if words else ""


class ReportDates(Struct, frozen=True):
    due_date: date | None = None
    """The one that the report calls just that, wherever the scanner took it from."""
    due_date_by_lmp: date | None = None
    due_dates_by_size: tuple[date, ...] = ()
    ages_by_size_days: tuple[int, ...] = ()
    age_by_lmp_days: int | None = None
    conception: date | None = None
    has_unreadable: bool = False


class Report(Struct, frozen=True):
    """What a scanner's SR holds. `sources/dicom.py` weighs it."""

    observations: tuple[Observation, ...]
    """Each with its fetus as the report spells it."""
    dates: ReportDates = ReportDates()
    fetus_names: tuple[str, ...] = ()
    fetuses: int | None = None
    """As it is stated or, failing that, as its sections show by being there twice."""
    unread: tuple[str, ...] = ()
    """The quantities that it gives with no number, or in a unit that is not theirs."""
    uid: str = ""
    predecessors: tuple[str, ...] = ()
    """The UIDs of the reports that it amends."""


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
    name_key: str = ""
    has_shifted_dates: bool = False
    """Whether it says that an anonymiser has changed its dates."""
    may_have_shifted_dates: bool = False
    """Whether it has been anonymised, and does not say that its dates were kept."""

    @property
    def person_key(self) -> str:
        """Like `patient_key`, but the same for every way of writing one ID and one name."""
        return hashed(self.id_key, self.name_key) if self.id_key else self.patient_key

    def __repr__(self) -> str:
        return "Header(...)"

    def without_identity(self) -> "Header":
        study_uid = self.elements.get("StudyInstanceUID")
        elements = {"StudyInstanceUID": study_uid} if study_uid else {}
        return replace(self, elements=elements, identity_bytes={})
