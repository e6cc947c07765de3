"""Whose a visit is said to be: by the sheet's label, a patient's ID, or nothing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import product

from fetometry.cohorts.match import Match
from fetometry.exams.fetuses import above_fetus
from fetometry.scans.header import key_of_id, key_of_name

_PLACEHOLDER = re.compile(
    r"(anon|unknown|patient|test|dummy|temp|default|study|case)[a-z]*[\W_]*\d*"
    r"|(?P<digit>\d)(?P=digit){2,}|1234(5|56|567|5678|56789)?"
)
_PLACEHOLDER_WORDS = (
    "",
    "anon",
    "anonymous",
    "anonymised",
    "anonymized",
    "unknown",
    "patient",
    "name",
)
_PLACEHOLDER_NAME_KEYS = {
    key_of_name(f"{family}^{given}") for family, given in product(_PLACEHOLDER_WORDS, repeat=2)
}
_WORD = r"[^\W\d_]{2}\D*"
_NAME = re.compile(rf"{_WORD} \D*[^\W\d_]{{2}}|{_WORD}[,^] ?{_WORD}")
"""As in "Jane M Roe" and "Roe, Jane M". A last lone letter, as in "North site B", may be an ID."""
_NO_ID = re.compile(
    r"9{4,}|(no|without|missing) (mrn|id|number)"
    r"|temp|temporary|new|new patient|pending|private|test|dummy|default|emergency|tba|walk.?in"
    r"|redacted|withheld|hidden|masked|confidential|de.?identified"
    r"|\d[.,]\d{1,5}e\+\d\d"  # What a spreadsheet leaves of a long number.
)
"""Unlike 12345 or ANON7, which may be one woman's."""
_LONGEST_NAME = 64
_SPACING = re.compile(r"[ -]")
_SPACING_BESIDE_A_LETTER = re.compile(r"(?<=[a-z])[ -](?=\d)|(?<=\d)[ -](?=[a-z])")
_DIGITS_OF_A_LONG_NUMBER = 7
_SHORT_LABEL = re.compile(r"\d?\d|[a-z]")


@lru_cache(maxsize=1024)
def _plain(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split())


def _key_of_patient(text: str) -> str:
    """A sheet may give her name in place of a number."""
    plain = _plain(text)
    is_name = len(plain) <= _LONGEST_NAME and _NAME.fullmatch(plain)
    return key_of_name(plain) if is_name else key_of_id(plain)


def _unspaced(patient_id: str) -> str:
    """H-1042 is H1042, and a long number may be typed in groups. But 1-23 is not 12-3."""
    plain = _plain(patient_id)
    if sum(map(str.isdigit, plain)) >= _DIGITS_OF_A_LONG_NUMBER:
        return _SPACING.sub("", plain)
    return _SPACING_BESIDE_A_LETTER.sub("", plain)


def _first_spellings(matches: Sequence[Match]) -> dict[str, str]:
    """For each of the sheet's IDs, the way in which it was first written."""
    ids = dict.fromkeys(match.visit.patient_id for match in matches if match.visit)
    if all(map(str.isalnum, filter(None, ids))):
        return {}
    firsts: dict[str, str] = {}
    return {each: firsts.setdefault(_unspaced(each), each) for each in ids}


def label_in_sheet(match: Match) -> str:
    return match.visit.pregnancy if match.visit else ""


def _patients(matches: Sequence[Match]) -> list[str]:
    """A key for each. An ID that the headers give to several names is told apart by those."""
    spellings = _first_spellings(matches)
    people = defaultdict(set)
    for match in matches:
        for header in match.headers[:1]:
            people[header.id_key].add(header.person_key)

    def patient(match: Match) -> str:
        if match.visit and match.visit.patient_id:
            written = match.visit.patient_id
            return _key_of_patient(spellings.get(written, written))
        if not match.headers or match.groups[0].key.part:
            return ""
        header = match.headers[0]
        is_shared = header.id_key and len(people[header.id_key]) > 1
        return header.person_key if is_shared else header.id_key

    return [patient(match) for match in matches]


def by_identity(matches: Sequence[Match]) -> dict[str, list[Match]]:
    """The visits that a label or an ID would link. A patient's labels count her pregnancies."""
    patients = _patients(matches)
    labels = [_plain(label_in_sheet(match)) for match in matches]
    in_sheet: dict[str, set[str]] = defaultdict(set)
    labels_of: dict[str, list[tuple[date, str]]] = defaultdict(list)
    for match, patient, label in zip(matches, patients, labels, strict=True):
        if label and patient:
            labels_of[patient].append((day_or_last(match), label))
            if match.visit and match.visit.patient_id:
                in_sheet[label].add(patient)

    def labelled(label: str, patient: str) -> str:
        is_shared = len(in_sheet.get(label, ())) > 1
        return f"label {label} {patient if is_shared else ''}"

    groups: dict[str, list[Match]] = defaultdict(list)
    for match, patient, label in zip(matches, patients, labels, strict=True):
        if label:
            identity = labelled(label, patient)
        elif patient and patient in labels_of:
            identity = labelled(_nearest_label(match, labels_of[patient]), patient)
        elif patient:
            identity = f"patient {patient}"
        else:
            identity = identity_alone(match)
        groups[identity].append(match)
    return groups


def _nearest_label(match: Match, labels: Sequence[tuple[date, str]]) -> str:
    """For a visit with none, among its patient's. Whether it fits is tested like any other's."""
    return min(labels, key=lambda dated: abs(dated[0] - day_or_last(match)))[1]


def identity_alone(match: Match) -> str:
    """Of a visit that nothing links to another. Twins' folders share the folder above them."""
    if not match.groups:
        assert match.visit
        return f"row {match.visit.sheet} {match.visit.line}"
    key = match.groups[0].key
    if match.visit and match.visit.fetus:
        key = key._replace(name=above_fetus(key.name, True))
    return f"exam {key.unkeyed_id}"


def day_or_last(match: Match) -> date:
    return match.scan_date or date.max


def has_sure_id(group: Sequence[Match]) -> bool:
    """Whether the ID looks like one woman's, and not like what is typed for want of one."""
    match = group[0]
    if match.visit and match.visit.patient_id:
        return not _PLACEHOLDER.fullmatch(_plain(match.visit.patient_id))
    if label := _plain(label_in_sheet(match)):
        return not (_SHORT_LABEL.fullmatch(label) or _PLACEHOLDER.fullmatch(label))
    return any(header.name_key not in _PLACEHOLDER_NAME_KEYS for header in match.headers[:1])


def is_nobodys_id(group: Sequence[Match]) -> bool:
    """Whether it is what is typed for anyone who has no ID, and so is nobody's number."""
    visit = group[0].visit
    if visit is None or visit.pregnancy:
        return False
    return bool(_NO_ID.fullmatch(_plain(visit.patient_id)))
