"""Reported lengths against automatic ones, by operator."""

import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import combinations
from statistics import fmean, median, stdev

from msgspec.structs import replace as replace_fields
from scipy.special import stdtrit

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.entries import assess_in_chunks
from fetometry.cohorts.pregnancy import Entry
from fetometry.engines.model_files import is_adapted
from fetometry.exams.choice import mean_of
from fetometry.exams.choosing import has_open_calipers
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, Source, ViewRank
from fetometry.model.vocabulary import BpdConvention
from fetometry.obstetrics.age import bpd_outer_inner_mm
from fetometry.results import Result

AUDITED = ("HC", "BPD", "AC", "FL")
UNKNOWN = "(not named)"
GROSS_PERCENT = 25
"""Past this, one of the two values is of another fetus, view or unit, and is no matter of bias."""
LEAST_EXAMS, LEAST_OPERATORS = 15, 3
LEAST_GAP_PERCENT = 1.0
"""A smaller difference from the colleagues is never flagged, however sure it is."""
FALSE_ALARM_RATE = 0.05
"""For a whole audit, over all its operators and measures."""
_UPPER_QUANTILE, _LIMITS_SD = 0.975, 1.96
_MEDIAN_INEFFICIENCY = math.pi / 2
"""A median's variance over a mean's."""

BPD_NOT_COMPARED = NoticeKind(
    "bpd-calipers-unknown",
    "A BPD whose calipers are not stated is not compared.",
    command="For that, give --bpd-convention.",
)
NO_PAIRS = NoticeKind(
    "no-pairs",
    "No exam has both a reported and an automatic value.",
    command="Reported values come from the screens, the scanners' SRs, or the columns HC_mm, "
    "BPD_mm, AC_mm and FL_mm of --visits.",
)
VISITS_LEFT_OUT = NoticeKind(
    "visits-left-out", "Rows that are left out as {code}: {count:,}. The first: {first}"
)
UNPAIRED = NoticeKind(
    "unpaired", "Visits with reported values, and no scan measured in mm to compare: {count:,}."
)
FROM_SCREENS = NoticeKind(
    "reported-on-screens",
    "Operators' lengths that were read from the screens: {printed:,} as printed there, and "
    "{drawn:,} measured along their calipers. A bias above zero means that they measure larger "
    "than the model does.",
)
CALIPERS_UNSCALED = NoticeKind(
    "calipers-unscaled",
    "Scans that show the operator's calipers, but have no scale and are not compared: {count:,}.",
    command="Give --mm-per-pixel, --scales or --ruler-mm.",
)
NOBODY_NAMED = NoticeKind(
    "no-operators",
    "No operator is named, so all the exams are taken together. Names come from DICOM headers or "
    "a sheet of visits, and never from the screen.",
)
ALIKE_NAMES = NoticeKind(
    "alike-operators",
    "{first} and {second} are counted as two operators. If they are one, give them one name in "
    "the column operator of a sheet of visits.",
)
ADAPTED_MODEL = NoticeKind(
    "adapted-model",
    "The model was adapted to a site, and follows its operators' habits. So this audit cannot see "
    "a bias that the whole department shares. It can still compare operators with each other.",
    command="For the department's own bias, leave out --model.",
)
Interval = tuple[float, float] | tuple[None, None]


class FoundAs(StrEnum):
    """Where an operator's length was found, in the words that follow it in a caption."""

    STATED = "reported"
    PRINTED = "printed on the screen"
    DRAWN = "by the operator's calipers"


@dataclass(frozen=True, slots=True)
class Pair:
    operator: str
    measure: str
    reported_mm: float
    automatic_mm: float
    entry: Entry | None = None
    found_as: FoundAs = FoundAs.STATED

    @property
    def gap_percent(self) -> float:
        return 100 * (self.reported_mm / self.automatic_mm - 1)

    @property
    def is_gross(self) -> bool:
        return abs(self.gap_percent) > GROSS_PERCENT


@dataclass(frozen=True, slots=True)
class Agreement:
    """All in percent of the automatic value."""

    operator: str
    measure: str
    n: int
    n_gross: int
    bias: float | None
    sd: float | None
    department_bias: float | None = None
    differs: bool | None = None
    """None where there are too few exams or colleagues to say."""

    @property
    def standard_error(self) -> float:
        return (self.sd or 0) / math.sqrt(self.n)

    @property
    def bias_ci95(self) -> Interval:
        if self.bias is None or self.sd is None:
            return None, None
        reach = stdtrit(self.n - 1, _UPPER_QUANTILE) * self.standard_error
        return self.bias - reach, self.bias + reach

    @property
    def limits(self) -> Interval:
        if self.bias is None or self.sd is None:
            return None, None
        return self.bias - _LIMITS_SD * self.sd, self.bias + _LIMITS_SD * self.sd


@dataclass(frozen=True, slots=True)
class Audit:
    cohort: Cohort
    pairs: list[Pair]
    rows: list[Agreement]
    notices: list[Notice]
    """On where the lengths come from, and on what is not compared."""

    @classmethod
    def of(cls, cohort: Cohort) -> "Audit":
        cohort = replace(cohort, entries=_by_scans_alone(cohort))
        pairs = list(pairs_of(cohort.entries))
        notices = [*_on_sources(pairs), *_alike_names(pairs), *_left_out(cohort)]
        paired = {pair.entry.match.number for pair in pairs if pair.entry}
        usable = [entry for entry in cohort.entries if not entry.match.fault]
        reported = {entry.match.number for entry in usable if entry.reported}
        if pairs and reported - paired:
            notices.append(UNPAIRED(count=len(reported - paired)))
        if not pairs:
            notices.insert(0, NO_PAIRS())
        if any(is_adapted(result.model or "") for result in cohort.results):
            notices.insert(0, ADAPTED_MODEL())
        return cls(cohort, pairs, agreements(pairs), notices)


def _by_scans_alone(cohort: Cohort) -> list[Entry]:
    """An operator's value may have filled a gap in an exam, or overruled a view. Here none does."""
    entries = list(cohort.entries)
    helped = [
        index
        for index, entry in enumerate(entries)
        if entry.exam.views and any(each.is_reported for each in entry.exam.measurements.values())
    ]
    cases = [replace_fields(entries[index].evidence, observations=()) for index in helped]
    for index, exam in zip(helped, assess_in_chunks(cases, cohort.study.growth_chart), strict=True):
        entries[index] = replace_fields(entries[index], exam=exam)
    return entries


def _on_sources(pairs: Sequence[Pair]) -> Iterator[Notice]:
    counts = Counter(pair.found_as for pair in pairs)
    if counts[FoundAs.PRINTED] or counts[FoundAs.DRAWN]:
        yield FROM_SCREENS(printed=counts[FoundAs.PRINTED], drawn=counts[FoundAs.DRAWN])
    if {pair.operator for pair in pairs} == {UNKNOWN}:
        yield NOBODY_NAMED()


def _has_unscaled_calipers(result: Result) -> bool:
    is_audited = any(caliper.quantity in AUDITED for caliper in result.calipers)
    return is_audited and bool(result.measurements) and not result.mm_per_pixel


def _left_out(cohort: Cohort) -> Iterator[Notice]:
    if unscaled_count := sum(map(_has_unscaled_calipers, cohort.results)):
        yield CALIPERS_UNSCALED(count=unscaled_count)
    if any(has_open_calipers(each) for entry in cohort.entries for each in entry.reported):
        yield BPD_NOT_COMPARED()
    faults = defaultdict(list)
    for match in cohort.matches:
        if match.fault:
            faults[match.fault.code].append(match.fault)
    for code, own in faults.items():
        yield VISITS_LEFT_OUT(code=code, count=len(own), first=own[0])


def operator_naming(entries: Sequence[Entry]) -> Callable[[Entry], str]:
    """Spellings of one name are one person, who is named by the commonest."""
    names: dict[tuple[str, ...], str] = {}
    for name, _ in Counter(entry.operator for entry in entries).most_common():
        names.setdefault(_words_of(name), name)
    return lambda entry: names[_words_of(entry.operator)] or UNKNOWN


def _words_of(name: str) -> tuple[str, ...]:
    """Whatever its capitals and punctuation. A full name may come with a middle initial or not."""
    words = re.findall(r"[^\s^,.]+", unicodedata.normalize("NFKC", name).casefold())
    without_initials = [word for word in words if len(word) > 1 or word.isdigit()]
    is_full_name = sum(map(str.isalpha, without_initials)) > 1
    return tuple(without_initials if is_full_name else words)


def _alike_names(pairs: Sequence[Pair]) -> Iterator[Notice]:
    """Ann and Ann B are as often two people as one, so they are left apart."""
    words = {name: set(_words_of(name)) for name in {pair.operator for pair in pairs}}
    for first, second in combinations(sorted(words), 2):
        if words[first] <= words[second] or words[second] <= words[first]:
            yield ALIKE_NAMES(first=first, second=second)


def _on_screens(name: str, entry: Entry, measured: Sequence[Result]) -> Observation | None:
    """The mean of the printed repeats, as ours is a mean, or else of the calipers' own lengths."""
    printed = [each for each in entry.reported if each.quantity == name]
    if printed:
        return Observation(name, mean_of(printed), Source.SCREEN, calipers=printed[0].calipers)
    lengths_mm = [
        caliper.px * result.mm_per_pixel.x
        for result in measured
        for caliper in result.calipers
        if caliper.quantity == name and result.mm_per_pixel
    ]
    return Observation(name, fmean(lengths_mm), Source.SCREEN) if lengths_mm else None


def pairs_of(entries: Sequence[Entry]) -> Iterator[Pair]:
    operator_of = operator_naming(entries)
    for entry in entries:
        reported = entry.reported_values()
        for name in AUDITED:
            ours = entry.exam.measurements.get(name)
            if ours is None or not ours.results or ours.rank == ViewRank.CANDIDATE:
                continue
            theirs, found_as = reported.get(name), FoundAs.STATED
            if theirs is None or theirs.source == Source.SCREEN:
                found_as = FoundAs.DRAWN if theirs is None else FoundAs.PRINTED
                theirs = _on_screens(name, entry, ours.results)
            if theirs is None or has_open_calipers(theirs):
                continue
            automatic_mm = ours.value
            if theirs.calipers == BpdConvention.OUTER_INNER:
                automatic_mm = float(bpd_outer_inner_mm(automatic_mm))
            yield Pair(operator_of(entry), name, theirs.value, automatic_mm, entry, found_as)


def agreement(operator: str, measure: str, pairs: Sequence[Pair]) -> Agreement:
    gaps = [pair.gap_percent for pair in pairs if not pair.is_gross]
    bias = fmean(gaps) if gaps else None
    sd = stdev(gaps) if len(gaps) > 1 else None
    return Agreement(operator, measure, len(gaps), len(pairs) - len(gaps), bias, sd)


def _can_be_judged(row: Agreement) -> bool:
    return row.n >= LEAST_EXAMS and row.operator != UNKNOWN


def _compared(row: Agreement, colleagues: Sequence[Agreement], tests: int) -> Agreement:
    """With the median operator, whom one biased colleague cannot shift as a mean would be."""
    if not colleagues:
        return row
    department = median(each.bias or 0 for each in colleagues)
    if len(colleagues) < LEAST_OPERATORS or not _can_be_judged(row):
        return replace(row, department_bias=department)
    typical_variance = fmean(each.standard_error**2 for each in colleagues)
    median_variance = _MEDIAN_INEFFICIENCY * typical_variance / (len(colleagues) - 1)
    error = math.sqrt(row.standard_error**2 + median_variance)
    bonferroni_quantile = 1 - FALSE_ALARM_RATE / 2 / tests
    allowed = max(stdtrit(row.n - 1, bonferroni_quantile) * error, LEAST_GAP_PERCENT)
    differs = bool(abs((row.bias or 0) - department) > allowed)
    return replace(row, department_bias=department, differs=differs)


def agreements(pairs: Sequence[Pair]) -> list[Agreement]:
    """A row for each operator and measure."""
    grouped = defaultdict(list)
    for pair in pairs:
        grouped[pair.operator, pair.measure].append(pair)
    rows = [agreement(operator, measure, own) for (operator, measure), own in grouped.items()]
    rows.sort(key=lambda row: (row.operator.casefold(), AUDITED.index(row.measure)))
    judged = list(filter(_can_be_judged, rows))
    by_measure = {name: [row for row in judged if row.measure == name] for name in AUDITED}
    return [_compared(row, by_measure[row.measure], len(judged)) for row in rows]
