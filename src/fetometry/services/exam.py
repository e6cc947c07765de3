"""Exams from results and from what the user states."""

from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from fetometry.cohorts.absent_visits import add_absent_visits
from fetometry.cohorts.dating import own_claims
from fetometry.cohorts.growth import with_earlier
from fetometry.cohorts.linking import Linking, linked
from fetometry.cohorts.match import Match
from fetometry.cohorts.pregnancy import Pregnancy
from fetometry.cohorts.settling import date_pregnancies, dates_at
from fetometry.decisions.store import DecisionStore
from fetometry.exams.assessing import assess_each, size_claims
from fetometry.exams.dates import SettledDates
from fetometry.exams.dating import settle
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam
from fetometry.exams.exam_reviews import add_exam_reviews
from fetometry.exams.fetuses import with_discordance
from fetometry.exams.grouping import ExamKey, Group, grouped, key_of
from fetometry.model.claims import DatingMethod, Objection
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.results import Result
from fetometry.services.gathering import evidence_of, visits_of
from fetometry.services.options import Options
from fetometry.sources.dicom import headers_of
from fetometry.sources.typed import Stated

NOTHING_STATED = Stated()


def holds_for_all(stated: Stated, people: Sequence[str]) -> bool:
    """A pregnancy's dates may cover one patient's several exams. Anything else covers one exam.

    `people` has a key for each exam's patient, which is empty where nothing names her.
    """
    if len(people) <= 1:
        return True
    if stated.is_of_one_day:
        return False
    is_one_patient = len(set(people)) == 1 and all(people)
    return is_one_patient or not (stated.has_dating or stated.sex)


def _person_of(group: Group) -> str:
    """What review has split off is somebody else's."""
    return group.person_key + group.key.part if group.person_key else ""


def _dates_of_exam(
    match: Match, pregnancy: Pregnancy, cases: Sequence[Evidence], options: Options
) -> SettledDates:
    """An exam gives the age by its own size anyway, and does not call that a date."""
    if match.scan_date:
        dates = dates_at(match, pregnancy, options.crl_formula)
    else:
        dates = _dates_without_a_day(match, cases, options)
    winner = dates.winner
    if winner and winner.method == DatingMethod.SIZE and winner.visit == match.scan_date:
        return SettledDates(None, dates.losers)
    return dates


def _dates_without_a_day(match: Match, cases: Sequence[Evidence], options: Options) -> SettledDates:
    """Only an age can stand. The other dates are listed, so that the user gives the day."""
    claims = [
        replace(claim, objection=claim.objection or Objection.NO_SCAN_DATE)
        if claim.age_days is None
        else claim
        for claim in own_claims(match, options.crl_formula)
    ]
    if any(claim.method == DatingMethod.CRL for claim in claims):
        claims += filter(None, size_claims(cases))  # They can show that the CRL is an older one.
    return settle(claims)


def _dated_cases(
    matches: Sequence[Match], pregnancies: Sequence[Pregnancy], stated: Stated, options: Options
) -> list[list[Evidence]]:
    """Each visit's evidence, with the dates of its pregnancy."""
    cases = [evidence_of(match, stated, options) for match in matches]
    by_pregnancy = [
        [case for match in pregnancy.matches for case in cases[match.number]]
        for pregnancy in pregnancies
    ]
    add_absent_visits(pregnancies, options.decisions, options.crl_formula)
    date_pregnancies(pregnancies, by_pregnancy, options.crl_formula)
    for pregnancy in pregnancies:
        for match in pregnancy.matches:
            own = cases[match.number]
            dates = _dates_of_exam(match, pregnancy, own, options)
            cases[match.number] = [
                replace(case, dates=dates, notices=(*case.notices, *pregnancy.notices))
                for case in own
            ]
    return cases


class AssessedVisits(NamedTuple):
    exams: list[list[Exam]]
    """For each group, in their order: an exam for each fetus."""
    pregnancies: list[Pregnancy]
    """The `number` of each of their visits is its group's place."""


def assess_visits(
    groups: Sequence[Group], stated: Stated, options: Options, as_linked: Pregnancy | None = None
) -> AssessedVisits:
    """The groups that are of one pregnancy are dated together, as in a cohort."""
    if not holds_for_all(stated, [_person_of(group) for group in groups]):
        raise UsageError(
            f"These scans are from {len(groups)} exams, and one date, age or typed value "
            "cannot hold for them all. Give one exam at a time, or use `fetometry cohort`."
        )
    matches = visits_of(groups, stated, options)
    pregnancies = linked(matches, Linking(options.crl_formula, as_linked=as_linked))
    cases = _dated_cases(matches, pregnancies, stated, options)
    assessed = iter(assess_each([case for fetuses in cases for case in fetuses], options.chart))
    exams = [with_discordance(list(islice(assessed, len(fetuses)))) for fetuses in cases]
    for pregnancy in pregnancies:
        _compare_with_earlier([exams[match.number] for match in pregnancy.matches])
    return AssessedVisits(exams, pregnancies)


def _compare_with_earlier(visits: Sequence[list[Exam]]) -> None:
    """Of one pregnancy, in order of date. Each visit's exams are replaced."""
    exams = [exam for fetuses in visits for exam in fetuses]
    is_multiple = any(exam.is_multiple or exam.fetus not in (None, "A") for exam in exams)
    compared = (exam for exam, _ in with_earlier(exams, is_multiple))
    for fetuses in visits:
        fetuses[:] = islice(compared, len(fetuses))


def assess_groups(groups: Sequence[Group], stated: Stated, options: Options) -> list[Exam]:
    """An exam for each fetus of each group."""
    return [exam for exams in assess_visits(groups, stated, options).exams for exam in exams]


def exams_of(
    results: Iterable[Result], options: Options, stated: Stated = NOTHING_STATED
) -> tuple[list[Exam], list[Result]]:
    """Group, date and assess. Also gives the unread files that belong to no exam."""
    groups, strays = grouped(results, stated.is_multiple)
    add_exam_reviews(groups, options.decisions)
    if not groups and not strays and stated.values:
        groups = [Group(ExamKey(""))]
    return assess_groups(groups, stated, options), strays


def exam_of(results: list[Result], options: Options, stated: Stated) -> Exam:
    """One fetus on one day, by what is stated alone: no header's date or value is consulted."""
    examined = [result for result in results if result.was_examined]
    studies = {result.study_uid for result in results} - {None}
    patients = {(header.id_key, header.name_key) for header in headers_of(examined)} - {("", "")}
    if len(studies) > 1 or len(patients) > 1:
        raise UsageError(
            "These results are from more than one study or patient. "
            "Assess each on its own, or use assess_all."
        )
    group = Group(key_of(examined[0]) if examined else ExamKey(""), results)
    matches = visits_of([group], stated, options, reads_headers=False)
    pregnancies = linked(matches, Linking(options.crl_formula))
    (cases,) = _dated_cases(matches, pregnancies, stated, options)
    if len(cases) > 1:
        raise UsageError("These results are of more than one fetus. Use assess_all.")
    (exam,) = assess_each(cases, options.chart)
    return exam


def reviewed_count(results: Sequence[Result], decisions: Path) -> int:
    """How many of their files have decisions there. Nobody asked for those, so none need open."""
    sources = {result.source for result in results if result.was_examined}
    try:
        store = DecisionStore(decisions)
        return sum(bool(store.load_file(source).review) for source in sources)
    except (UsageError, NoMeasurement, OSError):
        return 0
