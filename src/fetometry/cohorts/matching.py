"""Which scans belong to which row of the sheet."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta
from pathlib import Path

from fetometry.cohorts.folders import Parts, named_folders
from fetometry.cohorts.match import Match, MatchedBy
from fetometry.cohorts.scan_facts import add_what_scans_show
from fetometry.cohorts.study import Study
from fetometry.exams.exam_reviews import add_exam_reviews
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.grouping import ExamKey, Group, grouped
from fetometry.model.notices import NoticeKind
from fetometry.results import Result
from fetometry.scans.header import key_of_id
from fetometry.sources.records import folder_of
from fetometry.sources.sheets.visit import Visit
from fetometry.tables import path_parts

SEVERAL_VISITS = NoticeKind(
    "ambiguous-match",
    "Its scans are of more than one patient or day. Give each visit a row, with its own folder, "
    "study_uid or scan_date.",
)
RIVAL_ROWS = NoticeKind("ambiguous-match", "Lines {lines} claim the same scans.")
NO_SUCH_FOLDER = NoticeKind("no-such-folder", "No scans were found for its folder.")
_LINES_LISTED = 6
PatientDay = tuple[str, date | None]
Place = tuple[Parts, ExamKey]
"""A group's identity: the named folder that it lies in, and its key."""


def matched(study: Study, results: list[Result], empty_folders: Iterable[str] = ()) -> list[Match]:
    """Every row of the sheet, in its order, and then every exam or folder that no row took."""
    visits = study.sheet.visits
    matches = [
        Match(number, row, fault=row.problem, scan_date=row.scan_date, size_days=row.size_days)
        for number, row in enumerate(visits)
    ]
    if study.root is None:
        return matches
    named = named_folders(visits, study.root, set(map(folder_of, results)))
    export = _Export(results, set(named.values()), study.decisions)
    export.match_by_folder(matches, named)
    export.match_by_header(matches)
    export.mark_ambiguities()
    for match in matches:
        if match.visit and match.visit.folder and not match.groups:
            match.notices += (NO_SUCH_FOLDER(),)
    for group in (*export.untaken().values(), *_unnamed(empty_folders, visits, study.root)):
        matches.append(Match(len(matches), None, [group], notices=tuple(group.notices)))
    add_what_scans_show([match for match in matches if match.groups])
    return matches


class _Export:
    """The export's exams, and the rows that take each."""

    def __init__(self, results: list[Result], named: set[Parts], decisions: Path | None) -> None:
        homes = {folder: _deepest(folder, named) for folder in set(map(folder_of, results))}
        by_home: dict[Parts, list[Result]] = defaultdict(list)
        for result in results:
            by_home[homes[folder_of(result)]].append(result)
        self._in_folder = {
            home: {(home, group.key): group for group in _groups(some, decisions)}
            for home, some in by_home.items()
        }
        self._takers: dict[Place, list[Match]] = defaultdict(list)

    def untaken(self) -> dict[Place, Group]:
        return {
            place: group
            for groups in self._in_folder.values()
            for place, group in groups.items()
            if place not in self._takers
        }

    def _take(self, match: Match, groups: dict[Place, Group], by: MatchedBy) -> None:
        if groups:
            match.groups, match.by = list(groups.values()), by
        for place in groups:
            self._takers[place].append(match)

    def match_by_folder(self, matches: Sequence[Match], named: dict[int, Parts]) -> None:
        with_row = [(match, match.visit) for match in matches if match.visit]
        rows = [(match, visit) for match, visit in with_row if visit.number in named]
        days: dict[Parts, set[date | None]] = defaultdict(set)
        for _, visit in rows:
            days[named[visit.number]].add(visit.scan_date)
        for match, visit in rows:
            folder = named[visit.number]
            groups = self._in_folder.get(folder, {})
            if len(days[folder]) > 1 or not _is_one_visit(groups.values()):
                groups = _narrowed(visit, groups)
            self._take(match, groups, MatchedBy.FOLDER)

    def match_by_header(self, matches: Sequence[Match]) -> None:
        by_study: dict[str, dict[Place, Group]] = defaultdict(dict)
        by_patient: dict[PatientDay, dict[Place, Group]] = defaultdict(dict)
        for place, group in self.untaken().items():
            by_study[group.key.name][place] = group
            if group.id_key and group.key.scan_date:
                by_patient[group.id_key, group.key.scan_date][place] = group
        visits = [match.visit for match in matches if match.visit]
        in_sheet = {(key_of_id(visit.patient_id), visit.scan_date) for visit in visits}
        for match in matches:
            visit = match.visit
            if visit is None or match.groups:
                continue
            if visit.study_uid:
                groups, by = by_study.get(visit.study_uid, {}), MatchedBy.STUDY
            else:
                groups, by = _of_patient(visit, by_patient, in_sheet), MatchedBy.PATIENT
            if not _is_one_visit(groups.values()):
                groups = _narrowed(visit, groups)
            self._take(match, groups, by)

    def mark_ambiguities(self) -> None:
        for takers in self._takers.values():
            for match in takers:
                if not _is_one_visit(match.groups):
                    match.fault = match.fault or SEVERAL_VISITS()
            if len(takers) == 1:
                continue
            visits = [match.visit for match in takers if match.visit]
            rivalry = RIVAL_ROWS(lines=tuple(visit.line for visit in visits[:_LINES_LISTED]))
            are_twins = _are_twins(visits)
            for match in takers:
                match.shares_scans = True
                if not are_twins:
                    match.fault = match.fault or rivalry


def _of_patient(
    visit: Visit, by_patient: dict[PatientDay, dict[Place, Group]], in_sheet: set[PatientDay]
) -> dict[Place, Group]:
    """Those of the row's day or, failing that, of the day next to it, if no row has that day."""
    if visit.scan_date is None:
        return {}
    id_key = key_of_id(visit.patient_id)
    neighbours = [(id_key, visit.scan_date + timedelta(days)) for days in (-1, 1)]
    free_neighbours = [neighbour for neighbour in neighbours if neighbour not in in_sheet]
    for wanted in ((id_key, visit.scan_date), *free_neighbours):
        if wanted in by_patient:
            return by_patient[wanted]
    return {}


def _deepest(folder: str, named: set[Parts]) -> Parts:
    """A file goes to the deepest folder above it that a row names."""
    parts = path_parts(folder)
    while parts and parts not in named:
        parts = parts[:-1]
    return parts


def _groups(results: list[Result], decisions: Path | None) -> list[Group]:
    """Files that cannot be read, where no exam is, stand for their folder."""
    groups, strays = grouped(results)
    add_exam_reviews(groups, decisions)
    by_key = {group.key: group for group in groups}
    for result in strays:
        key = ExamKey(folder_of(result))
        by_key.setdefault(key, Group(key)).results.append(result)
    return list(by_key.values())


def _is_one_visit(groups: Iterable[Group]) -> bool:
    listed = list(groups)
    if len(listed) <= 1:
        return True
    people = {group.person_key for group in listed} - {""}
    days = {group.key.scan_date for group in listed} - {None}
    parts = {group.key.part for group in listed}
    return len(people) <= 1 and len(days) <= 1 and len(parts) <= 1


def _narrowed(visit: Visit, groups: dict[Place, Group]) -> dict[Place, Group]:
    """Where a folder or a study holds more than one visit, those that the row's other cells fit."""
    if visit.study_uid:
        groups = {at: group for at, group in groups.items() if group.key.name == visit.study_uid}
    if visit.scan_date:
        days = None, visit.scan_date
        groups = {at: group for at, group in groups.items() if group.key.scan_date in days}
    if visit.patient_id and not _is_one_visit(groups.values()):
        wanted = key_of_id(visit.patient_id)
        groups = {at: group for at, group in groups.items() if group.id_key == wanted} or groups
    # What review split off from a folder is somebody else's.
    return {at: group for at, group in groups.items() if not group.key.part} or groups


def _are_twins(visits: Sequence[Visit]) -> bool:
    fetuses = {visit.fetus for visit in visits} - {None}
    days = {visit.scan_date for visit in visits} - {None}
    return len(fetuses) == len(visits) and len(days) <= 1


def _unnamed(empty_folders: Iterable[str], visits: Sequence[Visit], root: Path) -> Iterator[Group]:
    named = {path_parts(os.path.join(root, visit.folder)) for visit in visits if visit.folder}
    for folder in empty_folders:
        if above_fetus(folder) == folder and not _deepest(folder, named):
            yield Group(ExamKey(folder))
