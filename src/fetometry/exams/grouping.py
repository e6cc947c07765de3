"""Results grouped into exams. The command, the Python API, the page and the node all group here.

One study of one patient is one exam, however its files spell her name, and on whichever day its
report was written. Files that are not DICOM are grouped by their folder.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from fetometry.decisions.decision import ExamReview
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.pseudonyms import pseudonym, users_key
from fetometry.model.notices import Notice, NoticeKind
from fetometry.results import Result
from fetometry.scans.header import hashed
from fetometry.sources.dicom import MIDNIGHT_DAYS, headers_of
from fetometry.sources.records import folder_of

_ID_LENGTH = 10

MIXED_FOLDER = NoticeKind(
    "dicom-and-other-files",
    "Its folder holds both DICOM and other files. They are kept as separate exams, "
    "as nothing shows that they are of one patient.",
)


LONE_REPORT = NoticeKind(
    "report-of-other-study",
    "This patient has images and a report of this day under different studies. "
    "They are kept as separate exams: {exams}.",
)


class ExamKey(NamedTuple):
    name: str
    """The study's UID or, without one, the folder."""
    patient_key: str = ""
    scan_date: date | None = None
    part: str = ""
    """Where someone has split it in review."""

    @property
    def id(self) -> str:
        """As the outputs give it. Without the user's key, no guess at the patient can be tested."""
        return pseudonym(users_key(), f"exam {self.unkeyed_id}", _ID_LENGTH)

    @property
    def unkeyed_id(self) -> str:
        """Saved dates are stored under it, so it must never change."""
        return hashed(self.name, self.patient_key, str(self.scan_date), self.part)[:_ID_LENGTH]


def key_of(result: Result, is_multiple: bool = False) -> ExamKey:
    """As its own file says. Files whose keys differ a little may still be of one exam."""
    header, part = result.origin.header, result.part or ""
    study_uid = result.study_uid or (header and header.elements.get("StudyInstanceUID"))
    name = study_uid or above_fetus(folder_of(result), is_multiple)
    if header is None:
        return ExamKey(name, part=part)
    return ExamKey(name, header.patient_key, header.scan_date, part)


@dataclass(slots=True)
class Group:
    key: ExamKey
    results: list[Result] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    saved: ExamReview | None = None

    @property
    def person_key(self) -> str:
        """That of its first header, or empty."""
        return next((header.person_key for header in headers_of(self.results)), "")

    @property
    def id_key(self) -> str:
        return next((header.id_key for header in headers_of(self.results)), "")


@dataclass(slots=True)
class _Files:
    """Those that have one key."""

    id_key: str
    name_key: str
    person_key: str
    has_images: bool = False
    numbers: set[int] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)


def _days_apart(first: ExamKey, second: ExamKey) -> int:
    if first.scan_date is None or second.scan_date is None:
        return 0
    return abs((first.scan_date - second.scan_date).days)


def _earliest(key: ExamKey) -> tuple[date, str]:
    return key.scan_date or date.max, key.patient_key


class Grouper:
    """Takes files as they come, and again if they change. Their order makes no difference."""

    def __init__(self, is_multiple: bool = False) -> None:
        self._is_multiple = is_multiple
        self._files: dict[ExamKey, _Files] = {}
        self._in_study: dict[tuple[str, str], dict[str, set[ExamKey]]] = defaultdict(dict)
        """By the study's name and part, and then by the patient's ID."""
        self._in_folder: dict[str, set[ExamKey]] = defaultdict(set)
        self._unread_in_folder: dict[str, list[int]] = defaultdict(list)

    def add(self, number: int, result: Result) -> ExamKey | None:
        """`number` is the caller's own for that result, or for its file. Gives its `key_of`."""
        folder, header = above_fetus(folder_of(result), self._is_multiple), result.origin.header
        if not (result.was_examined or header):
            self._unread_in_folder[folder].append(number)
            return None
        key = key_of(result, self._is_multiple)
        if key not in self._files:
            whose = (header.id_key, header.name_key, header.person_key) if header else ("", "", "")
            self._files[key] = _Files(*whose)
        files = self._files[key]
        files.has_images |= not (header and header.report)
        files.numbers.add(number)
        files.folders.add(folder)
        self._in_study[key.name, key.part].setdefault(files.id_key, set()).add(key)
        self._in_folder[folder].add(key)
        return key

    def remove(self, number: int, key: ExamKey) -> None:
        files = self._files[key]
        files.numbers.discard(number)
        if not files.numbers:
            del self._files[key]
            self._in_study[key.name, key.part][files.id_key].discard(key)
            for folder in files.folders:
                self._in_folder[folder].discard(key)

    def relatives(self, key: ExamKey) -> set[ExamKey]:
        """The keys whose files may be of one exam with this key's."""
        by_id = self._in_study.get((key.name, key.part), {})
        files = self._files.get(key)
        if files is None or not files.id_key:
            return {other for keys in by_id.values() for other in keys}
        return by_id[files.id_key] | by_id.get("", set())

    def _exam_of_images(self, key: ExamKey) -> ExamKey:
        own = self._files[key]
        alike = []
        for other in self._in_study[key.name, key.part][own.id_key]:
            files = self._files[other]
            is_same_kind = files.has_images == own.has_images and files.name_key == own.name_key
            is_same_day = not own.has_images or _days_apart(key, other) <= MIDNIGHT_DAYS
            if is_same_kind and is_same_day:
                alike.append(other)
        return min(alike, key=_earliest)

    def exam_of(self, key: ExamKey) -> ExamKey:
        """The key of the exam that this key's files belong to. A report joins its images."""
        own = self._files[key]
        if own.has_images:
            return self._exam_of_images(key)
        images = [other for other in self.relatives(key) if self._files[other].has_images]
        if own.id_key:
            images = [other for other in images if self._files[other].id_key == own.id_key]
        namesakes = [other for other in images if self._files[other].name_key == own.name_key]
        if namesakes or (own.name_key and not own.id_key):
            images = namesakes
        patients = {(self._files[other].id_key, self._files[other].name_key) for other in images}
        if len(patients) != 1:
            return self._exam_of_images(key)
        dated = [other for other in images if other.scan_date] or images
        nearest = min(dated, key=lambda other: (_days_apart(key, other), _earliest(other)))
        return self._exam_of_images(nearest)

    def keys(self) -> list[ExamKey]:
        return list(dict.fromkeys(map(self.exam_of, self._files)))

    def keys_in(self, folder: str) -> set[ExamKey]:
        keys = self._in_folder.get(above_fetus(folder, self._is_multiple), ())
        return set(map(self.exam_of, keys))

    def people(self) -> list[str]:
        """Enough exams' patients to tell whether all are one. An unnamed one is empty."""
        found: dict[ExamKey, str] = {}
        distinct = set()
        for key, files in self._files.items():
            exam = self.exam_of(key)
            if key == exam:  # What review has split off is somebody else's.
                found[exam] = files.person_key and files.person_key + key.part
                distinct.add(found[exam])
            if len(found) > 1 and (len(distinct) > 1 or "" in distinct):
                break
        return list(found.values())

    def _files_of(self, exam: ExamKey) -> list[_Files]:
        return [self._files[key] for key in self.relatives(exam) if self.exam_of(key) == exam]

    def _is_one_exam(self, folder: str) -> bool:
        exams = map(self.exam_of, self._in_folder.get(folder, ()))
        first = next(exams, None)
        return first is not None and all(exam == first for exam in exams)

    def members(self, exam: ExamKey) -> list[int]:
        """A file that cannot be read counts with an exam that has its folder to itself."""
        numbers = set()
        for files in self._files_of(exam):
            numbers |= files.numbers
            for folder in files.folders & self._unread_in_folder.keys():
                if self._is_one_exam(folder):
                    numbers.update(self._unread_in_folder[folder])
        return sorted(numbers)

    def strays(self) -> list[int]:
        """The unread files that belong to no one exam."""
        folders = [folder for folder in self._unread_in_folder if not self._is_one_exam(folder)]
        return sorted(number for folder in folders for number in self._unread_in_folder[folder])

    def notices(self, exam: ExamKey) -> list[Notice]:
        for folder in {folder for files in self._files_of(exam) for folder in files.folders}:
            if (folder, "") not in self._in_study:
                continue  # No exam is named after this folder, so all its files are of studies.
            if len({key.name == folder for key in self._in_folder[folder]}) > 1:
                return [MIXED_FOLDER()]
        return []


def _note_lone_reports(groups: list[Group]) -> None:
    """A report under another study's UID stays apart, and both exams are told of each other."""
    by_visit = defaultdict(list)
    for group in groups:
        header = group.results[0].origin.header
        if header and header.id_key:
            by_visit[header.person_key, group.key.scan_date].append(group)
    for visit in by_visit.values():
        if len(visit) == 1:
            continue
        have_scans = [any(result.was_examined for result in group.results) for group in visit]
        if any(have_scans) and not all(have_scans):
            for group in visit:
                group.notices.append(LONE_REPORT(exams=tuple(each.key.id for each in visit)))


def grouped(
    results: Iterable[Result], is_multiple: bool = False
) -> tuple[list[Group], list[Result]]:
    """The exams, and the results that belong to none."""
    listed, grouper = list(results), Grouper(is_multiple)
    for number, result in enumerate(listed):
        grouper.add(number, result)
    groups = []
    for key in grouper.keys():  # noqa: SIM118
        members = [listed[number] for number in grouper.members(key)]
        groups.append(Group(key, members, grouper.notices(key)))
    _note_lone_reports(groups)
    return groups, [listed[number] for number in grouper.strays()]
