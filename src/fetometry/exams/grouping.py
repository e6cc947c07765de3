"""Results grouped into exams. The command, the Python API and the page all group here."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from fetometry.results import Result


class ExamKey(NamedTuple):
    name: str
    """The study's UID or, without one, the folder."""
    patient: tuple[str, str] = ("", "")
    scan_date: date | None = None

    @property
    def id(self) -> str:
        day = self.scan_date and self.scan_date.isoformat()
        return hashlib.sha256(ascii((self.name, *self.patient, day)).encode()).hexdigest()[:10]


def folder_of(result: Result) -> str:
    folder = result.origin.folder
    return os.path.dirname(result.source) if folder is None else folder


def key_of(result: Result) -> ExamKey:
    name, header = result.study_uid or folder_of(result), result.origin.header
    if header is None:
        return ExamKey(name)
    patient_id, patient_name = header.patient
    return ExamKey(name, (patient_id, patient_name.casefold()), header.scan_date)


@dataclass(slots=True)
class Group:
    key: ExamKey
    results: list[Result] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Grouper:
    """Takes results as they come. What it gives does not depend on their order."""

    def __init__(self) -> None:
        self._members: dict[ExamKey, list[int]] = defaultdict(list)
        self._keys_in_folder: dict[str, set[ExamKey]] = defaultdict(set)
        self._folders_of_key: dict[ExamKey, set[str]] = defaultdict(set)
        self._unread_in_folder: dict[str, list[int]] = defaultdict(list)

    def add(self, number: int, result: Result) -> None:
        """`number` is the caller's own for that result, or for its file."""
        folder = folder_of(result)
        if result.was_examined or result.origin.header:
            key = key_of(result)
            self._members[key].append(number)
            self._keys_in_folder[folder].add(key)
            self._folders_of_key[key].add(folder)
        else:
            self._unread_in_folder[folder].append(number)

    def keys(self) -> list[ExamKey]:
        return list(self._members)

    def members(self, key: ExamKey) -> list[int]:
        """A file that cannot be read counts with an exam that has its folder to itself."""
        unread = (
            number
            for folder in self._folders_of_key[key]
            if len(self._keys_in_folder[folder]) == 1
            for number in self._unread_in_folder.get(folder, ())
        )
        return sorted({*self._members[key], *unread})

    def strays(self) -> list[int]:
        """The unread files that belong to no one exam."""
        return sorted(
            number
            for folder, numbers in self._unread_in_folder.items()
            if len(self._keys_in_folder.get(folder, ())) != 1
            for number in numbers
        )

    def notes(self, key: ExamKey) -> list[str]:
        folders = self._folders_of_key[key]
        is_plain = key.name in folders
        for folder in folders:
            keys = self._keys_in_folder[folder]
            if len(keys) > 1 and (is_plain or ExamKey(folder) in keys):
                return [
                    "Its folder holds both DICOM and other files. They are kept as separate exams, "
                    "as nothing shows that they are of one patient."
                ]
        return []


def grouped(results: Iterable[Result]) -> tuple[list[Group], list[Result]]:
    """Group by study, patient and day, or by folder. Also give the results of no exam."""
    listed, grouper = list(results), Grouper()
    for number, result in enumerate(listed):
        grouper.add(number, result)
    groups = [
        Group(key, [listed[number] for number in grouper.members(key)], grouper.notes(key))
        for key in grouper.keys()  # noqa: SIM118
    ]
    return groups, [listed[number] for number in grouper.strays()]
