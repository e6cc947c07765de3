"""A group of scans and what the user states, to the evidence of one dated exam."""

import dataclasses
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any, Unpack

from msgspec.structs import replace

from fetometry.exams.assessing import Evidence, assess_each
from fetometry.exams.exam import Exam
from fetometry.exams.fetuses import by_fetus, with_discordance
from fetometry.exams.grouping import ExamKey, Group, grouped, key_of
from fetometry.exams.stated import ExamOptions, Stated
from fetometry.model.errors import UsageError
from fetometry.obstetrics.age import TERM_DAYS
from fetometry.obstetrics.dating import Dating, due_date, independent_dating
from fetometry.results import Result
from fetometry.scans.header import Header


def _stated_dating(stated: Stated, scan_date: date | None) -> Dating | None:
    if (days := stated.crl_age_days) is None:
        return independent_dating(scan_date, stated.lmp, stated.edd, stated.age_days)
    if stated.crl_date in (None, scan_date):
        return Dating("CRL", days, due_date(scan_date, days), is_from_this_scan=True)
    by_crl = independent_dating(scan_date, None, due_date(stated.crl_date, days), None)
    return by_crl and replace(by_crl, source="CRL")


def _dating(
    headers: list[Header], stated: Stated, scan_date: date | None, notes: list[str]
) -> Dating | None:
    lmps, edds = header_dates(headers)
    if dating := _stated_dating(stated, scan_date):
        if scan_date and any((scan_date - lmp).days != dating.age_days for lmp in lmps):
            notes.append(f"The given {dating.source} replaces the header's LMP.")
        return dating
    source, days = ("report's due date", edds) if edds else ("header's LMP", lmps)
    if len(days) > 1:
        notes.append("The headers give different LMPs or due dates, so none is used.")
    elif days:
        try:
            lmp, edd = (None, days.pop()) if edds else (days.pop(), None)
            dating = independent_dating(scan_date, lmp, edd, None)
            return dating and replace(dating, source=source)
        except UsageError as error:
            notes.append(f"The {source} is not used. {error}")
    return None


def header_dates(headers: Sequence[Header]) -> tuple[set[date], set[date]]:
    """The LMPs, and the due dates of scanners' reports that do not just follow from those."""
    lmps = {header.lmp for header in headers if header.lmp}
    edds = {header.report.edd for header in headers if header.report and header.report.edd}
    return lmps, edds - {lmp + timedelta(TERM_DAYS) for lmp in lmps}


def headers_of(results: Iterable[Result]) -> list[Header]:
    return [result.origin.header for result in results if result.origin.header]


def reports_several(headers: Sequence[Header]) -> bool:
    return any(header.report and (header.report.fetuses or 1) > 1 for header in headers)


def evidence_of(group: Group, stated: Stated, reads_headers: bool = True) -> list[Evidence]:
    """One for each fetus, and one more for the scans of twins that nobody has assigned."""
    headers = headers_of(group.results if reads_headers else ())
    notes = list(group.notes)
    header_date = group.key.scan_date if reads_headers else None
    scan_date = stated.scan_date or header_date
    if header_date not in (None, scan_date):
        notes.append(f"The given scan date replaces the header's, {header_date}.")
    dating = _dating(headers, stated, scan_date, notes)
    is_multiple = stated.is_multiple or reports_several(headers)
    fetuses = by_fetus(group.results, is_multiple) or {None: []}
    if len(fetuses) > 1 and (stated.typed_mm or stated.sex):
        raise UsageError("Typed values and a sex hold for one fetus. Give its scans alone.")
    return [
        Evidence(
            results=tuple(results),
            typed_mm=stated.typed_mm,
            scan_date=scan_date,
            dating=dating,
            is_first_scan=stated.is_first_scan,
            fetus=fetus,
            is_unassigned=fetus is None and (is_multiple or len(fetuses) > 1),
            sex=stated.sex,
            name=group.key.name,
            id=(
                group.key
                if results
                else ExamKey(repr((sorted(stated.typed_mm.items()), stated.crl_age_days)))
            ).id,
            notes=tuple(notes),
        )
        for fetus, results in fetuses.items()
    ]


def check_stated_fits(stated: Stated, exams: Sequence[ExamKey]) -> None:
    """A pregnancy's dates may cover one patient's several exams. Anything else covers one exam."""
    patients = {(key.patient_key, key.part) for key in exams}
    is_one_patient = len(patients) == 1 and patients.pop()[0]
    is_of_one_day = (
        stated.age_days is not None
        or stated.typed_mm
        or stated.is_first_scan
        or (stated.crl_age_days and not stated.crl_date)
    )
    if len(exams) > 1 and (
        is_of_one_day or ((stated.has_dating or stated.sex) and not is_one_patient)
    ):
        raise UsageError(
            f"These scans are from {len(exams)} exams, and one date, age or typed value "
            "cannot hold for them all. Give one exam at a time, or use `fetometry cohort`."
        )


def _with_saved(stated: Stated, group: Group) -> Stated:
    """Saved dates fill what is left open. One that does not fit costs only its exam's centiles."""
    if (saved := group.saved) is None:
        return stated
    stated = dataclasses.replace(stated, scan_date=stated.scan_date or saved.scan_date)
    if stated.has_dating:
        return stated
    try:
        independent_dating(
            stated.scan_date or group.key.scan_date, saved.lmp, saved.edd, saved.age_days
        )
    except UsageError as error:
        group.notes.append(f"The date saved in review is not used yet. {error}")
        return stated
    return dataclasses.replace(stated, lmp=saved.lmp, edd=saved.edd, age_days=saved.age_days)


def assess_groups(groups: Sequence[Group], stated: Stated) -> list[Exam]:
    """An exam for each fetus of each group."""
    check_stated_fits(stated, [group.key for group in groups])
    cases = [evidence_of(group, _with_saved(stated, group)) for group in groups]
    exams = iter(assess_each([case for some in cases for case in some], stated.chart))
    return [exam for some in cases for exam in with_discordance(list(islice(exams, len(some))))]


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
    if len(studies) > 1 or len({key.patient_key for key in keys} - {""}) > 1:
        raise UsageError(
            "These results are from more than one study or patient. "
            "Assess each on its own, or use assess_all."
        )
    group = Group(keys[0] if keys else ExamKey(""), listed)
    cases = evidence_of(group, stated, reads_headers=False)
    if len(cases) > 1:
        raise UsageError("These results are of more than one fetus. Use assess_all.")
    return assess_each(cases, stated.chart)[0]


def assess_all(results: Iterable[Result], **options: Unpack[ExamOptions]) -> list[Exam]:
    """Group results into exams, date each from its headers, and assess it, as the command does."""
    stated = Stated.of(**options)
    return assess_groups(grouped(_listed(results), stated.is_multiple)[0], stated)
