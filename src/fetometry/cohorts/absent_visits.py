"""A date that was typed in review holds for its pregnancy, also when one visit is opened alone.

So it is saved with enough of its visit to tell later which other visits are of that pregnancy.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from fetometry.cohorts.linking import may_include
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.scan_facts import add_what_scans_show
from fetometry.decisions.decision import DatedVisit
from fetometry.decisions.store import DecisionStore
from fetometry.exams.exam_reviews import identity_of
from fetometry.exams.grouping import Group
from fetometry.exams.pseudonyms import pseudonym, users_key
from fetometry.model.vocabulary import CrlFormula

_PATIENT_LENGTH = 20


def _patient_of(group: Group) -> str:
    """Empty without an ID, and for what review has split off, which is somebody else's."""
    if group.key.part or not group.id_key:
        return ""
    return pseudonym(users_key(), f"patient {group.person_key}", _PATIENT_LENGTH)


def dated_now(group: Group) -> DatedVisit:
    """What is saved with a date that is being typed for this exam."""
    match = Match(0, None, [group])
    add_what_scans_show([match])
    return DatedVisit(datetime.now(UTC), _patient_of(group), match.header_date, match.size_days)


def _groups_of(pregnancy: Pregnancy) -> list[Group]:
    return [group for match in pregnancy.matches if not match.fault for group in match.groups]


def _absent_by_patient(groups: Sequence[Group], store: DecisionStore) -> dict[str, list[Match]]:
    patients = set(map(_patient_of, groups)) - {""}
    dated = store.dated_exams(patients) if patients else {}
    present = {identity_of(group).key for group in groups} if dated else set()
    absent = defaultdict(list)
    for key, saved in dated.items():
        if key not in present and (visit := saved.dated_visit):
            day = saved.scan_date or visit.scan_date
            match = Match(0, None, saved=saved, scan_date=day, size_days=visit.size_days)
            absent[visit.patient].append(match)
    return absent


def add_absent_visits(
    pregnancies: Sequence[Pregnancy], decisions: Path | None, formula: CrlFormula
) -> None:
    """A pregnancy whose own links are in doubt gets none."""
    groups = [group for each in pregnancies for match in each.matches for group in match.groups]
    if decisions is None or not groups:
        return
    store = DecisionStore(decisions)
    absent = _absent_by_patient(groups, store) if store.has_exams() else {}
    if not absent:
        return
    for pregnancy in pregnancies:
        if pregnancy.doubt:
            continue
        patients = dict.fromkeys(map(_patient_of, _groups_of(pregnancy)))
        hers = [visit for patient in patients for visit in absent.get(patient, ())]
        pregnancy.absent_visits = [each for each in hers if may_include(pregnancy, each, formula)]
