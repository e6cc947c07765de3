"""Results grouped into exams. The command, the Python API and the page all group here."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from fetometry.decisions.decision import SavedDates
from fetometry.exams.fetuses import above_fetus, folder_of
from fetometry.results import Result
from fetometry.scans.header import hashed


class ExamKey(NamedTuple):
    name: str
    """The study's UID or, without one, the folder."""
    patient_key: str = ""
    scan_date: date | None = None
    part: str = ""
    """Where someone has split it in review."""

    @property
    def id(self) -> str:
        return hashed(self.name, self.patient_key, str(self.scan_date), self.part)[:10]


def key_of(result: Result, is_multiple: bool = False) -> ExamKey:
    header, part = result.origin.header, result.part or ""
    study_uid = result.study_uid or (header and header.elements.get("StudyInstanceUID"))
    name = study_uid or above_fetus(folder_of(result), is_multiple)
    return (
        ExamKey(name, header.patient_key, header.scan_date, part)
        if header
        else ExamKey(name, part=part)
    )


@dataclass(slots=True)
class Group:
    key: ExamKey
    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    saved: SavedDates | None = None


class Grouper:
    """Takes files as they come, and again if they change. Their order makes no difference."""

    def __init__(self, is_multiple: bool = False) -> None:
        self._is_multiple = is_multiple
        self._members: dict[ExamKey, set[int]] = defaultdict(set)
        self._keys_in_folder: dict[str, set[ExamKey]] = defaultdict(set)
        self._folders_of_key: dict[ExamKey, set[str]] = defaultdict(set)
        self._unread_in_folder: dict[str, list[int]] = defaultdict(list)

    def add(self, number: int, result: Result) -> ExamKey | None:
        """`number` is the caller's own for that result, or for its file."""
        folder = above_fetus(folder_of(result), self._is_multiple)
        if not (result.was_examined or result.origin.header):
            self._unread_in_folder[folder].append(number)
            return None
        key = key_of(result, self._is_multiple)
        self._members[key].add(number)
        self._keys_in_folder[folder].add(key)
        self._folders_of_key[key].add(folder)
        return key

    def remove(self, number: int, key: ExamKey) -> None:
        self._members[key].discard(number)
        if not self._members[key]:
            del self._members[key]
            for folder in self._folders_of_key.pop(key, ()):
                self._keys_in_folder[folder].discard(key)

    def keys(self) -> list[ExamKey]:
        return list(self._members)

    def keys_in(self, folder: str) -> set[ExamKey]:
        return self._keys_in_folder.get(above_fetus(folder, self._is_multiple), set())

    def members(self, key: ExamKey) -> list[int]:
        """A file that cannot be read counts with an exam that has its folder to itself."""
        unread = (
            number
            for folder in self._folders_of_key.get(key, ())
            if len(self._keys_in_folder[folder]) == 1
            for number in self._unread_in_folder.get(folder, ())
        )
        return sorted({*self._members.get(key, ()), *unread})

    def strays(self) -> list[int]:
        """The unread files that belong to no one exam."""
        return sorted(
            number
            for folder, numbers in self._unread_in_folder.items()
            if len(self._keys_in_folder.get(folder, ())) != 1
            for number in numbers
        )

    def notes(self, key: ExamKey) -> list[str]:
        for folder in self._folders_of_key.get(key, ()):
            kinds = {other.name == folder for other in self._keys_in_folder[folder]}
            if len(kinds) > 1:
                return [
                    "Its folder holds both DICOM and other files. They are kept as separate exams, "
                    "as nothing shows that they are of one patient."
                ]
        return []


def grouped(
    results: Iterable[Result], is_multiple: bool = False
) -> tuple[list[Group], list[Result]]:
    """Group by study, patient and day, or by folder. Also give the results of no exam."""
    listed, grouper = list(results), Grouper(is_multiple)
    for number, result in enumerate(listed):
        grouper.add(number, result)
    groups = [
        Group(key, [listed[number] for number in grouper.members(key)], grouper.notes(key))
        for key in grouper.keys()  # noqa: SIM118
    ]
    return groups, [listed[number] for number in grouper.strays()]
