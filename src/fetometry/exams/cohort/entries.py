"""One fetus at one visit: its evidence, its exam, and its growth since earlier visits."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from msgspec import Struct
from msgspec.structs import replace

from fetometry.exams.assessing import assess_each
from fetometry.exams.cohort.matching import Match
from fetometry.exams.cohort.pregnancies import Pregnancy, Start, date_pregnancy, is_spoilt, linked
from fetometry.exams.dating import SettledDates
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam, Flag, FlagCode, Growth
from fetometry.exams.fetuses import by_fetus, with_discordance
from fetometry.model.anatomy import EXAM_LENGTHS
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import BpdConvention, ChartName, CrlFormula
from fetometry.obstetrics.dating import days_by_crl
from fetometry.results import Result
from fetometry.sources.dicom import reported_values

_LATEST_DATING_DAYS = 22 * 7
"""From here on, ACOG calls a pregnancy that is dated by its size suboptimally dated."""
FALL_CENTILES = 50
_CHUNK = 20_000
_SAID = NoticeKind("cohort", "{text}")
_METHODS = {
    "LMP": DatingMethod.LMP,
    "date": DatingMethod.DUE_DATE,
    "CRL": DatingMethod.CRL,
    "scan": DatingMethod.SIZE,
}


class Entry(Struct):
    match: Match
    pregnancy: Pregnancy | None
    evidence: Evidence
    reported_mm: dict[str, float]
    date_problem: str | None = None
    exam: Exam | None = None
    previous: Exam | None = None
    """The same fetus's last exam before this one that has a centile."""

    @property
    def operator(self) -> str:
        stated = self.match.visit and self.match.visit.operator
        return stated or next((h.operator for h in self.match.headers if h.operator), "")


def _reported_mm(match: Match, fetus: str | None, is_multiple: bool) -> dict[str, float]:
    """The sheet's values or else the scanner's, but only those known to be this fetus's."""
    visit = match.visit
    if visit and visit.reported_mm and (visit.fetus == fetus or not is_multiple):
        return visit.reported_mm
    found: dict[str, set[float]] = defaultdict(set)
    for each in reported_values(match.headers):
        if each.quantity in EXAM_LENGTHS and (not is_multiple or each.fetus == fetus):
            found[each.quantity].add(each.value)
    return {name: values.pop() for name, values in found.items() if len(values) == 1}


def _fetuses(
    match: Match, is_multiple: bool, names: set[str]
) -> Iterator[tuple[str | None, list[Result], bool]]:
    """Each fetus with its scans, and whether those are unassigned."""
    stated, results = match.visit.fetus if match.visit else None, match.results
    if not any(result.was_examined for result in results):
        reported = {each.fetus for each in reported_values(match.headers) if each.fetus}
        is_told_apart = is_multiple and reported and not stated
        fetuses: Iterable[str | None] = sorted(reported) if is_told_apart else [stated]
        yield from ((fetus, results, False) for fetus in fetuses)
        return
    found = by_fetus(results, is_multiple, names)
    if not stated:
        is_multiple = is_multiple or len(found) > 1
        yield from ((fetus, some, is_multiple and not fetus) for fetus, some in found.items())
    elif (
        match.shares_scans
        or found.keys() - {stated, None}
        or (is_multiple and match.by != "folder")
    ):
        yield (
            (stated, found[stated], False)
            if stated in found
            else (stated, found.get(None, []), True)
        )
        if not match.shares_scans:
            yield from (
                (f, some, not f)
                for f, some in found.items()
                if f != stated and (f or stated in found)
            )
    else:  # The row names this folder as this fetus's.
        yield stated, results, False


def _entries(match: Match, pregnancy: Pregnancy | None, names: set[str]) -> list[Entry]:
    visit, key = match.visit, match.groups[0].key if match.groups else None
    is_multiple = bool(pregnancy and pregnancy.is_multiple) and not (visit and visit.fetuses == 1)
    if key is None or is_spoilt(match):
        parts = [(visit.fetus if visit else None, list[Result](), False)]
    else:
        parts = list(_fetuses(match, is_multiple, names))
    entries = []
    for fetus, results, is_unassigned in parts:
        reported = (
            _reported_mm(match, fetus, is_multiple or len(parts) > 1)
            if key
            else visit and visit.reported_mm
        )
        has_scans = is_spoilt(match) or (
            key and any(result.was_examined for result in match.results)
        )
        evidence = Evidence(
            results=tuple(results),
            observations=tuple(
                Observation(
                    n, mm, Source.TYPED, calipers=BpdConvention.OUTER_OUTER if n == "BPD" else None
                )
                for n, mm in ({} if has_scans else reported or {}).items()
            ),
            scan_date=match.scan_date,
            fetus=fetus,
            is_unassigned=is_unassigned,
            name=key.name if key else "",
            id=key.id if key else "",
        )
        entries.append(Entry(match, pregnancy, evidence, reported or {}))
    return entries


def _assessed(cases: Sequence[Evidence], chart: ChartName) -> list[Exam]:
    return [
        exam
        for n in range(0, len(cases), _CHUNK)
        for exam in assess_each(cases[n : n + _CHUNK], chart)
    ]


def _ages_by_size(entries: Sequence[Entry]) -> list[int | None]:
    exams = _assessed([entry.evidence for entry in entries], ChartName.INTERGROWTH)
    return [round(exam.age.days) if exam.age else None for exam in exams]


def _rough_starts(matches: list[Match], formula: CrlFormula) -> list[date | None]:
    """Good enough to tell one pregnancy of a patient from her next."""
    ages = _ages_by_size([_entries(match, None, set())[0] for match in matches])
    starts = []
    for match, days in zip(matches, ages, strict=True):
        if match.visit and match.visit.crl_mm and 15 <= match.visit.crl_mm <= 84:
            days = days_by_crl(match.visit.crl_mm, formula)
        starts.append(match.scan_date - timedelta(days) if days and match.scan_date else None)
    return starts


def _date_by_first_scan(entries: Sequence[Entry]) -> None:
    """Where nothing better dates a pregnancy, its first scan does, if that was early enough."""
    undated = [e for e in entries if e.pregnancy and not e.pregnancy.start and e.match.scan_date]
    for entry, days in zip(undated, _ages_by_size(undated), strict=True):
        pregnancy, day = entry.pregnancy, entry.match.scan_date
        if pregnancy and day and days and days < _LATEST_DATING_DAYS:
            start = Start(day - timedelta(days), "first scan", day)
            before = pregnancy.start
            # The earliest, and of twins the larger.
            if before is None or (day, start.day) < (before.measured_on or day, before.day):
                pregnancy.start = start


def _with_dating(entries: Sequence[Entry]) -> Iterator[Evidence]:
    """A pregnancy's entries. Its date, and each fetus's sex, hold for all its visits."""
    sexes = {(v.fetus, v.sex) for e in entries if (v := e.match.visit) and v.sex and not v.problem}
    for entry in entries:
        pregnancy, evidence, dates = entry.pregnancy, entry.evidence, SettledDates()
        assert pregnancy
        if (
            (start := pregnancy.start)
            and (day := evidence.scan_date)
            and not is_spoilt(entry.match)
        ):
            method = _METHODS.get(start.source.split()[-1], DatingMethod.STATED_AGE)
            claim = DatingClaim(
                method, Source.SR if start.is_from_header else Source.SHEET, start.day
            )
            dates = SettledDates(claim, (), (start.measured_on,))
            if dates.on(day) is None:
                entry.date_problem = f"By the {start.source}, the scan's age cannot be."
        its = (
            {sex for fetus, sex in sexes if fetus == evidence.fetus or not pregnancy.is_multiple}
            if sexes
            else ()
        )
        notes = (*entry.match.notes, *pregnancy.notes)
        yield replace(
            evidence,
            dates=dates,
            sex=next(iter(its)) if len(its) == 1 else None,
            notices=tuple(_SAID(text=note) for note in notes),
        )


def _centile(growth: Growth) -> float:
    return growth.centile if growth.centile is not None else 1 if growth.beyond == "below" else 99


def _compare(entries: Sequence[Entry]) -> None:
    """Twins with each other, and each fetus with itself. The entries are in order of date."""
    if entries[0].pregnancy and (
        entries[0].pregnancy.is_multiple or any(e.evidence.fetus for e in entries)
    ):
        by_day = defaultdict(list)
        for entry in entries:
            by_day[entry.match.scan_date or entry.evidence.id].append(entry)
        for day in by_day.values():
            if len({entry.evidence.fetus for entry in day}) == len(day):
                compared = with_discordance([e.exam for e in day if e.exam])
                for entry, twin in zip(day, compared, strict=True):
                    entry.exam = twin
    earlier: dict[str | None, list[Exam]] = defaultdict(list)
    is_multiple = any(entry.evidence.fetus not in (None, "A") for entry in entries) or bool(
        entries[0].pregnancy and entries[0].pregnancy.is_multiple
    )
    for entry in entries:
        exam = entry.exam
        if not (exam and exam.growth) or (is_multiple and not exam.fetus):
            continue
        history = earlier[exam.fetus if is_multiple else None]
        before = [each for each in history if each.scan_date != exam.scan_date]
        entry.previous = before[-1] if before else None
        for name in ("EFW", "AC") if before else ():
            peak = max(
                [_centile(each.growth[name]) for each in before if name in each.growth], default=0
            )
            if name in exam.growth and peak - (now := _centile(exam.growth[name])) > FALL_CENTILES:
                flag = Flag(
                    FlagCode.FALLING,
                    name,
                    _SAID(text=f"{name} has fallen from centile {peak:.0f} to {now:.0f}."),
                )
                entry.exam = exam = replace(exam, flags=(*exam.flags, flag))
        history.append(exam)


def assess_cohort(
    matches: Sequence[Match], chart: ChartName, formula: CrlFormula
) -> list[list[Entry]]:
    """Each pregnancy's entries, in order of date."""
    by_pregnancy = []
    for pregnancy in linked(matches, lambda undated: _rough_starts(undated, formula)):
        date_pregnancy(pregnancy, formula)
        names = {m.visit.fetus_as_written for m in pregnancy.matches if m.visit and m.visit.fetus}
        entries = [e for match in pregnancy.matches for e in _entries(match, pregnancy, names)]
        if not pregnancy.is_multiple and len({e.evidence.fetus for e in entries} - {None}) > 1:
            pregnancy.is_multiple = True  # Subfolders or review show it, if only at one visit.
            entries = [e for match in pregnancy.matches for e in _entries(match, pregnancy, names)]
        by_pregnancy.append(entries)
    everyone = [entry for entries in by_pregnancy for entry in entries]
    _date_by_first_scan(everyone)
    cases = [case for entries in by_pregnancy for case in _with_dating(entries)]
    for entry, exam in zip(everyone, _assessed(cases, chart), strict=True):
        entry.exam = exam
    for entries in by_pregnancy:
        if len(entries) > 1:
            _compare(entries)
    return by_pregnancy
