"""Which scans are of one woman, so that she is never both learned from and tested on.

Joining two women costs only a little data, while parting one woman flatters every figure. So
wherever there is doubt, scans are joined.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from scipy.cluster.hierarchy import DisjointSet

from fetometry.cohorts.folders import named_folders
from fetometry.cohorts.study import Study
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError
from fetometry.scans.header import Header, hashed, key_of_id
from fetometry.tables import path_parts

Mark = tuple[str, str]
"""A kind of evidence and its value, such as a folder and its name. To share one is to be joined."""
_LEAST_SCANS_OF_A_VIEW = 3
_SORTED_SHARE = 0.8
"""A few scans are misfiled, or their view is mistaken."""


@dataclass(frozen=True, slots=True)
class ScanOwner:
    """What is known of whose a scan is."""

    path: str
    header: Header | None = None
    stated_patient: str = ""
    """From a sheet of visits, or a table of labels."""
    plane: Plane | None = None
    """Its view, if it has a label."""

    @property
    def folder(self) -> str:
        return os.path.dirname(os.path.abspath(self.path))

    @property
    def id_key(self) -> str:
        return self.header.id_key if self.header else ""

    @property
    def is_named(self) -> bool:
        return bool(self.stated_patient or self.id_key)

    def folder_under(self, root: str, level: int) -> str:
        """The name of one of its folders, where level 0 is directly under `root`, or ""."""
        folders = PurePath(os.path.relpath(self.folder, root)).parts
        return folders[level] if level < len(folders) else ""


def common_folder(paths: Iterable[str]) -> str:
    return os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths])


def named_by_sheet(scans: Sequence[ScanOwner], study: Study) -> list[ScanOwner]:
    """Each scan with the patient of the visit whose folder it lies in, if the sheet has one."""
    if study.root is None:
        return list(scans)
    visits = study.sheet.visits
    folders = named_folders(visits, study.root, (scan.folder for scan in scans))
    patients = {
        folders[visit.number]: visit.patient_id or visit.pregnancy
        for visit in visits
        if visit.number in folders
    }
    named = []
    for scan in scans:
        named.append(replace(scan, stated_patient=_patient_of_folder(scan.folder, patients)))
    return named


def _patient_of_folder(folder: str, patients: Mapping[tuple[str, ...], str]) -> str:
    """That of the folder itself or, failing that, of the nearest one above it."""
    parts = path_parts(folder)
    for depth in range(len(parts), 0, -1):
        if patient := patients.get(parts[:depth]):
            return patient
    return ""


def checked_pattern(text: str | None) -> re.Pattern[str] | None:
    if text is None:
        return None
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, TypeError) as error:
        raise UsageError(f"The patient's pattern is no regular expression: {error}.") from error


def _spelt_alike(name: str) -> str:
    """So that `Pt 018` and `pt18` are one woman."""
    words_and_numbers = re.findall(r"[^\W\d_]+|\d+", name.casefold())
    return " ".join(each.lstrip("0") or "0" for each in words_and_numbers) or name


def _marks_by_pattern(below_root: PurePath, pattern: re.Pattern[str]) -> list[Mark]:
    found = pattern.search(below_root.as_posix())
    if not (found and found.group()):
        raise UsageError(f"The patient's pattern, {pattern.pattern}, is not in {below_root}.")
    # With alternatives, as in `P(\d+)|Q(\d+)`, only some of the groups take part in a match.
    groups = [group for group in found.groups() if group is not None]
    patient = groups[0] if groups else found.group()
    return [("pattern", _spelt_alike(patient))]


def _are_sorted_by_view(scans: Sequence[ScanOwner], root: str, level: int) -> bool:
    """A woman's folder holds several views. These keep each view apart from the others."""
    folders: dict[str, Counter[Plane]] = defaultdict(Counter)
    for scan in scans:
        if scan.plane and not scan.is_named:
            folders[scan.folder_under(root, level)][scan.plane] += 1
    totals: Counter[Plane] = Counter()
    kept_apart: Counter[Plane] = Counter()
    for counts in folders.values():
        totals += counts
        ((commonest, count),) = counts.most_common(1)
        if count >= _SORTED_SHARE * counts.total():
            kept_apart[commonest] += count
    views = [plane for plane, total in totals.items() if total >= _LEAST_SCANS_OF_A_VIEW]
    are_apart = all(kept_apart[plane] >= _SORTED_SHARE * totals[plane] for plane in views)
    return len(views) > 1 and are_apart


def view_levels(scans: Sequence[ScanOwner], root: str) -> int:
    """How many levels of folders under `root` sort the scans by view, as heads/ and femurs/ do."""
    level = 0
    while _are_sorted_by_view(scans, root, level):
        level += 1
    return level


def _marks(scan: ScanOwner, folder: str, ids_in_folder: set[str]) -> list[Mark]:
    marks = []
    if stated_key := key_of_id(scan.stated_patient):
        marks.append(("stated", stated_key))
    if scan.id_key:
        marks.append(("id", scan.id_key))
    if marks:
        return marks
    if len(ids_in_folder) == 1:
        marks += [("id", id_key) for id_key in ids_in_folder]
    study_uid = scan.header.elements.get("StudyInstanceUID") if scan.header else None
    if study_uid:
        marks.append(("study", study_uid))
    if folder:
        marks.append(("folder", _spelt_alike(folder)))
    return marks or [("folder", "")]


def patients_of(
    scans: Sequence[ScanOwner], root: str, pattern: re.Pattern[str] | None = None
) -> list[str]:
    """A key for each scan's patient, which is the same wherever the export is moved.

    A patient is known by her ID or, without one, by the first folder under `root` that does not
    sort scans by view. A `pattern` that finds her in each scan's path takes the place of both.
    """
    ids_by_folder = defaultdict(set)
    for scan in scans:
        if scan.id_key:
            ids_by_folder[scan.folder].add(scan.id_key)
    level = view_levels(scans, root)
    joined = DisjointSet()
    first_marks = []
    for scan in scans:
        if pattern:
            marks = _marks_by_pattern(PurePath(os.path.relpath(scan.path, root)), pattern)
        else:
            marks = _marks(scan, scan.folder_under(root, level), ids_by_folder[scan.folder])
        for mark in marks:
            joined.add(mark)
            joined.merge(marks[0], mark)
        first_marks.append(marks[0])
    keys: dict[Mark, str] = {}
    for marks_of_one in joined.subsets():
        keys |= dict.fromkeys(marks_of_one, hashed(*min(marks_of_one)))
    return [keys[mark] for mark in first_marks]
