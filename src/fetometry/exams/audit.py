"""Reported lengths against automatic ones, by operator."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median, stdev

from scipy.special import stdtrit

from fetometry.exams.cohort.entries import Entry
from fetometry.model.vocabulary import BpdConvention
from fetometry.obstetrics.age import bpd_outer_inner_mm

AUDITED = ("HC", "BPD", "AC", "FL")
UNKNOWN = "(not named)"
GROSS_PERCENT = 25
"""Past this, one of the two values is of another fetus, view or unit, and is no matter of bias."""
LEAST_EXAMS, LEAST_OPERATORS, LEAST_GAP_PERCENT, FALSE_ALARM_RATE = 15, 3, 1.0, 0.05
_MEDIAN_INEFFICIENCY = math.pi / 2


@dataclass(frozen=True, slots=True)
class Pair:
    operator: str
    measure: str
    reported_mm: float
    automatic_mm: float
    entry: Entry | None = None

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

    def _around_bias(self, reach: float) -> tuple[float, float] | tuple[None, None]:
        if self.bias is None or self.sd is None:
            return None, None
        return self.bias - reach, self.bias + reach

    @property
    def bias_ci95(self) -> tuple[float, float] | tuple[None, None]:
        return self._around_bias(stdtrit(self.n - 1, 0.975) * self.standard_error if self.n else 0)

    @property
    def limits(self) -> tuple[float, float] | tuple[None, None]:
        return self._around_bias(1.96 * (self.sd or 0))


def operator_naming(entries: Sequence[Entry]) -> Callable[[Entry], str]:
    """Spellings that differ in case or spacing are one person, named by the commonest."""

    def plain(name: str) -> str:
        return " ".join(name.replace("^", " ").casefold().split())

    by_frequency = Counter(entry.operator for entry in entries).most_common()
    names = {plain(name): name for name, _ in reversed(by_frequency)}
    return lambda entry: names[plain(entry.operator)] or UNKNOWN


def pairs_of(entries: Sequence[Entry], convention: BpdConvention | None) -> Iterator[Pair]:
    operator_of = operator_naming(entries)
    for entry in entries:
        measured = entry.exam.measurements if entry.exam else {}
        for name in AUDITED:
            if name not in entry.reported_mm or (name == "BPD" and convention is None):
                continue
            if (pooled := measured.get(name)) and pooled.results:
                is_inner = name == "BPD" and convention == BpdConvention.OUTER_INNER
                mm = float(bpd_outer_inner_mm(pooled.value)) if is_inner else pooled.value
                yield Pair(operator_of(entry), name, entry.reported_mm[name], mm, entry)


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
    error = math.sqrt(
        row.standard_error**2 + _MEDIAN_INEFFICIENCY * typical_variance / (len(colleagues) - 1)
    )
    allowed = stdtrit(row.n - 1, 1 - FALSE_ALARM_RATE / 2 / tests) * error  # Bonferroni's share.
    differs = bool(abs((row.bias or 0) - department) > max(allowed, LEAST_GAP_PERCENT))
    return replace(row, department_bias=department, differs=differs)


def agreements(pairs: Sequence[Pair]) -> list[Agreement]:
    """A row for each operator and measure."""
    grouped = defaultdict(list)
    for pair in pairs:
        grouped[pair.operator, pair.measure].append(pair)
    keys = sorted(grouped, key=lambda key: (key[0].casefold(), AUDITED.index(key[1])))
    rows = [agreement(*key, grouped[key]) for key in keys]
    judged = list(filter(_can_be_judged, rows))
    by_measure = {name: [row for row in judged if row.measure == name] for name in AUDITED}
    return [_compared(row, by_measure[row.measure], len(judged)) for row in rows]
