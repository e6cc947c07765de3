"""Exams from results and from what the user states."""

from collections.abc import Iterable, Sequence
from itertools import islice

from fetometry.exams.assessing import assess_each
from fetometry.exams.exam import Exam
from fetometry.exams.exam_reviews import add_exam_reviews
from fetometry.exams.fetuses import with_discordance
from fetometry.exams.grouping import ExamKey, Group, grouped, key_of
from fetometry.model.errors import UsageError
from fetometry.results import Result
from fetometry.services.gathering import evidence_of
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


def assess_groups(groups: Sequence[Group], stated: Stated, options: Options) -> list[Exam]:
    """An exam for each fetus of each group."""
    if not holds_for_all(stated, [_person_of(group) for group in groups]):
        raise UsageError(
            f"These scans are from {len(groups)} exams, and one date, age or typed value "
            "cannot hold for them all. Give one exam at a time, or use `fetometry cohort`."
        )
    cases = [evidence_of(group, stated, options) for group in groups]
    assessed = iter(assess_each([case for fetuses in cases for case in fetuses], options.chart))
    exams = []
    for fetuses in cases:
        exams += with_discordance(list(islice(assessed, len(fetuses))))
    return exams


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
    cases = evidence_of(group, stated, options, reads_headers=False)
    if len(cases) > 1:
        raise UsageError("These results are of more than one fetus. Use assess_all.")
    (exam,) = assess_each(cases, options.chart)
    return exam
