"""The flags that a visit would have if its row, its scans or its lengths were not withheld."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from fetometry.cohorts.dating import own_claims, pregnancy_claims
from fetometry.cohorts.entries import WHOSE_VALUES, assess_in_chunks
from fetometry.cohorts.pregnancy import Entry
from fetometry.cohorts.study import Study
from fetometry.exams.dates import SettledDates
from fetometry.exams.dating import settle
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Flag
from fetometry.exams.fetuses import by_fetus
from fetometry.exams.flagging import BANDS, label_of
from fetometry.exams.possible_flags import WOULD_BE_SO, WOULD_FLAG
from fetometry.model.claims import DatingClaim
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.sources.sheets.claims import WHOLE_WEEKS


def add_possible_flags(entries: Sequence[Entry], study: Study) -> None:
    trials = [(entry, *trial) for entry in entries for trial in _trials(entry, study)]
    exams = assess_in_chunks([evidence for _, _, evidence in trials], study.growth_chart)
    for (entry, cause, _), exam in zip(trials, exams, strict=True):
        known = {(f.measure, f.code) for f in (*entry.exam.flags, *entry.exam.possible_flags)}
        raised = {(f.measure, f.code): f for f in (*exam.flags, *exam.possible_flags)}
        new = [flag for key, flag in raised.items() if key not in known]
        flags = [
            Flag(flag.code, flag.measure, WOULD_BE_SO(cause=cause, flag=flag.notice))
            for flag in new
            if flag.code not in BANDS
        ]
        for code, band in BANDS.items():
            names = [flag.measure for flag in new if flag.code == code]
            notice = WOULD_FLAG(cause=cause, names=tuple(map(label_of, names)), band=band)
            flags += [Flag(code, name, notice) for name in names]
        entry.exam = replace(entry.exam, possible_flags=(*entry.exam.possible_flags, *flags))


def _trials(entry: Entry, study: Study) -> Iterator[tuple[str, Evidence]]:
    visit, evidence = entry.match.visit, entry.evidence
    if entry.match.fault:
        yield from _trials_of_withheld_row(entry, study)
        return
    for pregnancy in entry.pregnancy.earlier:
        dates = SettledDates(pregnancy.dates.winner)
        yield "the dates of the visits that are not linked", replace(evidence, dates=dates)
    if visit is None:
        return
    if oldest := _at_end_of_its_week(evidence):
        yield "the last day of the stated week", replace(evidence, dates=SettledDates(oldest))
    if evidence.scan_date is None:
        for day in visit.open_scan_dates:
            yield f"a scan date of {day}", replace(evidence, scan_date=day)
    for values in visit.unassigned:
        one_set = replace(evidence, results=(), observations=(*visit.observations, *values))
        yield "one set of the numbered columns", one_set
    if evidence.results and any(notice.kind is WHOSE_VALUES for notice in evidence.notices):
        unassigned = replace(evidence, results=(), observations=visit.observations)
        yield "the row's lengths, which name no fetus", unassigned


def _at_end_of_its_week(evidence: Evidence) -> DatingClaim | None:
    """The oldest that the fetus can be, if its age is given in whole weeks."""
    winner = evidence.dates.winner
    if winner is None or not any(notice.kind is WHOLE_WEEKS for notice in evidence.notices):
        return None
    age_days = winner.age_on(evidence.scan_date)
    if age_days is None:
        return None
    oldest_days = age_days + DAYS_PER_WEEK - 1
    return DatingClaim.of_age(winner.method, oldest_days, winner.source, evidence.scan_date)


def _trials_of_withheld_row(entry: Entry, study: Study) -> Iterator[tuple[str, Evidence]]:
    match, visit = entry.match, entry.match.visit
    as_if_sound = replace(match, fault=None)
    others = [each for each in entry.pregnancy.matches if each.number != match.number]
    dates = settle(pregnancy_claims([as_if_sound, *others], study.crl_formula)[0])
    by_row = Evidence(scan_date=match.scan_date, dates=dates)
    if visit and visit.observations:
        yield "the withheld row", replace(by_row, observations=visit.observations)
    if not match.groups:
        return
    alone = replace(as_if_sound, scan_date=match.header_date)
    by_headers = Evidence(
        scan_date=match.header_date, dates=settle(own_claims(alone, study.crl_formula))
    )
    for scans in map(tuple, by_fetus(match.results).values()):
        yield "the withheld scans and the row's dates", replace(by_row, results=scans)
        yield "the withheld scans and their headers' dates", replace(by_headers, results=scans)
