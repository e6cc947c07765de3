"""Which scans belong to which row of the sheet."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from fetometry.decisions.decision import SavedDates
from fetometry.exams.cohort.sheet import Visit
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.grouping import ExamKey, Group, grouped
from fetometry.exams.saved_dates import add_saved_dates
from fetometry.results import Result
from fetometry.scans.header import Header, key_of_id
from fetometry.sources.dicom import headers_of
from fetometry.sources.records import folder_of
from fetometry.tables import path_parts

Parts = tuple[str, ...]


class MatchedBy(StrEnum):
    FOLDER = "folder"
    STUDY = "study_uid"
    PATIENT = "patient_id"


class Match(Struct):
    """A row of the sheet with its scans, or either of those alone."""

    visit: Visit | None
    groups: list[Group] = []
    by: MatchedBy | None = None
    ambiguity: str | None = None
    notes: list[str] = []
    shares_scans: bool = False
    """With the row of another fetus."""
    headers: list[Header] = []
    scan_date: date | None = None
    saved: SavedDates | None = None

    @property
    def results(self) -> list[Result]:
        return [result for group in self.groups for result in group.results]


def _without_zeros(parts: Parts) -> Parts:
    return tuple(re.sub(r"^0+(?=\d+$)", "", part) for part in parts)


def _named_folders(visits: Sequence[Visit], root: Path, folders: Iterable[str]) -> dict[int, Parts]:
    """For each row's line, the folder that it names, if there is such a one with files in it."""
    base = path_parts(str(root))
    known = {
        parts[:n] for parts in map(path_parts, folders) for n in range(len(base), len(parts) + 1)
    }
    # A zip often holds all in one folder, which the sheet does not name.
    inner = [parts for parts in known if len(parts) == len(base) + 1]
    starts = base, (), base[:-1], *inner * (len(inner) == 1)
    loosely = defaultdict(list)
    for parts in known:
        loosely[_without_zeros(parts)].append(parts)
    named = {}
    for visit in (visit for visit in visits if visit.folder):
        written = path_parts(visit.folder)
        for parts in (start + written for start in starts):
            fitting = [parts] if parts in known else loosely.get(_without_zeros(parts), [])
            if len(fitting) == 1:
                named[visit.line] = fitting[0]
                break
    return named


def _is_one_visit(groups: list[Group]) -> bool:
    keys = [group.key for group in groups]
    patients = {key.patient_key for key in keys} - {""}
    days = {key.scan_date for key in keys} - {None}
    return len(patients) <= 1 and len(days) <= 1 and len({key.part for key in keys}) <= 1


def _id_key(group: Group) -> str:
    return next((header.id_key for header in headers_of(group.results)), "")


def _narrowed(visit: Visit, groups: list[Group], is_shared: bool) -> list[Group]:
    """Where a folder or a study holds more than one visit, those that the row's other cells fit."""
    if _is_one_visit(groups) and not is_shared:
        return groups
    if visit.study_uid:
        groups = [group for group in groups if group.key.name == visit.study_uid]
    if visit.scan_date:
        groups = [group for group in groups if group.key.scan_date in (None, visit.scan_date)]
    if visit.patient_id and not _is_one_visit(groups):
        groups = [
            group for group in groups if _id_key(group) == key_of_id(visit.patient_id)
        ] or groups
    # What review split off from a folder is somebody else's.
    return [group for group in groups if not group.key.part] or groups


def _groups(results: list[Result], decisions: Path | None) -> list[Group]:
    """Files that cannot be read, where no exam is, stand for their folder."""
    groups, strays = grouped(results)
    add_saved_dates(groups, decisions)
    by_folder: dict[str, list[Result]] = defaultdict(list)
    for result in strays:
        by_folder[folder_of(result)].append(result)
    return groups + [Group(ExamKey(folder), some) for folder, some in by_folder.items()]


def _match_by_folder(
    matches: list[Match], results: list[Result], root: Path, decisions: Path | None
) -> list[Group]:
    """A file goes to the deepest folder that a row names. Gives the groups that no row took."""
    visits = [match.visit for match in matches if match.visit]
    parts_of = {folder: path_parts(folder) for folder in set(map(folder_of, results))}
    named = _named_folders(visits, root, parts_of)
    days: dict[Parts, set[date | None]] = defaultdict(set)
    for visit in (visit for visit in visits if visit.line in named):
        days[named[visit.line]].add(visit.scan_date)
    home = {
        folder: next((parts[:n] for n in range(len(parts), 0, -1) if parts[:n] in days), ())
        for folder, parts in parts_of.items()
    }
    buckets: dict[Parts, list[Result]] = defaultdict(list)
    for result in results:
        buckets[home[folder_of(result)]].append(result)
    groups = {parts: _groups(some, decisions) for parts, some in buckets.items()}
    for match in matches:
        if match.visit and (parts := named.get(match.visit.line)):
            match.groups = _narrowed(match.visit, groups.get(parts, []), len(days[parts]) > 1)
            match.by = MatchedBy.FOLDER if match.groups else None
    taken = {id(group) for match in matches for group in match.groups}
    return [group for some in groups.values() for group in some if id(group) not in taken]


def _match_by_header(matches: list[Match], groups: list[Group]) -> None:
    by_study, by_patient = defaultdict(list), defaultdict(list)
    for group in groups:
        by_study[group.key.name].append(group)
        if id_key := _id_key(group):
            by_patient[id_key, group.key.scan_date].append(group)
    for match in (match for match in matches if not match.groups):
        visit = match.visit
        assert visit
        if visit.study_uid:
            found, by = by_study.get(visit.study_uid, []), MatchedBy.STUDY
        else:
            day = visit.scan_date or date.min
            found = by_patient.get((key_of_id(visit.patient_id), day), [])
            by = MatchedBy.PATIENT
        if found and (found := _narrowed(visit, found, False)):
            match.groups, match.by = found, by


def _mark_ambiguities(matches: list[Match]) -> None:
    claims: dict[int, list[Match]] = defaultdict(list)
    for match in matches:
        if match.groups and not _is_one_visit(match.groups):
            match.ambiguity = (
                "Its scans are of more than one patient or day. Give each visit a row, "
                "with its own folder, study_uid or scan_date."
            )
        for group in match.groups:
            claims[id(group)].append(match)
    for rivals in (rivals for rivals in claims.values() if len(rivals) > 1):
        visits = [match.visit for match in rivals if match.visit]
        fetuses, days = {visit.fetus for visit in visits}, {visit.scan_date for visit in visits}
        are_twins = len(fetuses - {None}) == len(visits) and len(days - {None}) <= 1
        for match in rivals:
            match.shares_scans = True
            if not are_twins:
                match.ambiguity = (
                    f"Lines {', '.join(str(v.line) for v in visits[:6])} claim the same scans."
                )


def _settle_dates(match: Match) -> None:
    match.headers = headers_of(match.results)
    match.saved = next((group.saved for group in match.groups if group.saved), None)
    by_header = next((group.key.scan_date for group in match.groups if group.key.scan_date), None)
    stated = (match.saved and match.saved.scan_date) or (match.visit and match.visit.scan_date)
    match.scan_date = stated or by_header
    if by_header not in (None, match.scan_date):
        match.notes.append(f"The given scan date replaces the header's, {by_header}.")


def matched(
    visits: Sequence[Visit],
    results: list[Result],
    root: Path | None,
    empty_folders: Iterable[str] = (),
    decisions: Path | None = None,
) -> list[Match]:
    """Every row of the sheet, in its order, and then every exam or folder that no row took."""
    matches = [Match(visit, scan_date=visit.scan_date) for visit in visits]
    if root is None:
        return matches
    left = _match_by_folder(matches, results, root, decisions)
    _match_by_header(matches, left)
    _mark_ambiguities(matches)
    taken = {id(group) for match in matches for group in match.groups}
    named = {path_parts(os.path.join(root, visit.folder)) for visit in visits if visit.folder}
    for match in matches:
        if match.visit and match.visit.folder and not match.groups:
            match.notes.append("No scans were found for its folder.")
    matches += [
        Match(None, [group], notes=list(map(str, group.notices)))
        for group in left
        if id(group) not in taken
    ]
    matches += [
        Match(None, [Group(ExamKey(folder))])
        for folder in empty_folders
        if named.isdisjoint(path_parts(str(each)) for each in (folder, *Path(folder).parents))
        and above_fetus(folder) == folder
    ]
    for match in (match for match in matches if match.groups):
        _settle_dates(match)
    return matches
