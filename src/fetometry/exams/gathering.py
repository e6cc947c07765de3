"""A group of scans and what the user states, to the evidence of one dated exam."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Unpack

from fetometry.errors import UsageError
from fetometry.exams.assessing import Evidence, assess_each
from fetometry.exams.exam import Exam
from fetometry.exams.grouping import ExamKey, Group, grouped, key_of
from fetometry.exams.stated import ExamOptions, Stated
from fetometry.obstetrics.dating import independent_dating
from fetometry.results import Result


def evidence_of(group: Group, stated: Stated, reads_headers: bool = True) -> Evidence:
    headers = [r.origin.header for r in group.results if r.origin.header and reads_headers]
    lmps = {header.lmp for header in headers if header.lmp}
    header_date, notes = group.key.scan_date if reads_headers else None, list(group.notes)
    scan_date = stated.scan_date or header_date
    if header_date not in (None, scan_date):
        notes.append(f"The given scan date replaces the header's, {header_date}.")
    dating = independent_dating(scan_date, stated.lmp, stated.edd, stated.age_days)
    if dating:
        if scan_date and any((scan_date - lmp).days != dating.age_days for lmp in lmps):
            notes.append(f"The given {dating.source} replaces the header's LMP.")
    elif len(lmps) > 1:
        notes.append("The headers give different LMPs, so none is used.")
    elif lmps:
        try:
            by_lmp = independent_dating(scan_date, lmps.pop(), None, None)
            dating = by_lmp and replace(by_lmp, source="header's LMP")
        except UsageError as error:
            notes.append(f"The header's LMP is not used. {error}")
    return Evidence(
        results=tuple(group.results),
        typed_mm=stated.typed_mm,
        scan_date=scan_date,
        dating=dating,
        is_first_scan=stated.is_first_scan,
        name=group.key.name,
        id=group.key.id if group.results else ExamKey(repr(sorted(stated.typed_mm.items()))).id,
        notes=tuple(notes),
    )


def check_stated_fits(stated: Stated, exams: Sequence[ExamKey]) -> None:
    """A pregnancy's dates may cover one patient's several exams. Anything else covers one exam."""
    patients = {key.patient for key in exams}
    is_one_patient = len(patients) == 1 and any(patients.pop())
    is_of_one_day = stated.age_days is not None or stated.typed_mm or stated.is_first_scan
    if len(exams) > 1 and (is_of_one_day or (stated.has_dating and not is_one_patient)):
        raise UsageError(
            f"These scans are from {len(exams)} exams, and one date, age or typed value "
            "cannot hold for them all. Give one exam at a time."
        )


def assess_groups(groups: Sequence[Group], stated: Stated) -> list[Exam]:
    check_stated_fits(stated, [group.key for group in groups])
    return assess_each([evidence_of(group, stated) for group in groups], stated.chart)


def _listed(results: object) -> list[Result]:
    listed: list[Any] = list(results) if isinstance(results, Iterable) else [results]
    if not all(isinstance(result, Result) for result in listed):
        raise UsageError("Expected results, as `measure` and `measure_many` give them.")
    return listed


def assess(results: Iterable[Result] = (), **options: Unpack[ExamOptions]) -> Exam:
    """Assess one fetus on one day, from measured scans, typed values or both.

    Centiles need one of `lmp`, `edd` (both with `scan_date`) or `age`. No header is consulted.
    """
    listed, stated = _listed(results), Stated.of(**options)
    keys = [key_of(result) for result in listed if result.was_examined]
    studies = {result.study_uid for result in listed} - {None}
    if len(studies) > 1 or len({key.patient for key in keys if any(key.patient)}) > 1:
        raise UsageError(
            "These results are from more than one study or patient. "
            "Assess each on its own, or use assess_all."
        )
    group = Group(keys[0] if keys else ExamKey(""), listed)
    return assess_each([evidence_of(group, stated, reads_headers=False)], stated.chart)[0]


def assess_all(results: Iterable[Result], **options: Unpack[ExamOptions]) -> list[Exam]:
    """Group results into exams, date each from its headers, and assess it, as the command does."""
    return assess_groups(grouped(_listed(results))[0], Stated.of(**options))
