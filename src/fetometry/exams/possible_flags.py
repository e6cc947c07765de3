"""The flags that a withheld, unconfirmed or losing value or date would raise.

Preferring one piece of evidence must never hide a small fetus, so each of the others is tried.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fetometry.exams import estimates
from fetometry.exams.choice import Choice
from fetometry.exams.dates import Dating
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import ConflictCode, Flag
from fetometry.exams.fetuses import DISCORDANT_PERCENT
from fetometry.exams.flagging import BANDS, bands, label_of
from fetometry.exams.plausibility import Pair, most_blamed, odd_pairs
from fetometry.exams.trials import Trial, has_alternatives, trials_of
from fetometry.model.flags import FlagCode
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.chart_file import Chart

WOULD_FLAG = NoticeKind("possible-flag", "By {cause}, {names} would be {band} centile.")
WOULD_BE_SO = NoticeKind("possible-flag", "By {cause}: {flag}")
WOULD_MISFIT = NoticeKind("possible-flag", "By {cause}, {names} would be out of proportion.")
WOULD_DIFFER = NoticeKind(
    "possible-flag", "By the withheld values, twins' weights would differ by up to {percent:.0f}%."
)
WOULD_NOT_FLAG = NoticeKind("flag-not-shared", "By {cause}, {names} would not be {band} centile.")
_IMPLIED_BY = {FlagCode.BELOW_10TH: FlagCode.BELOW_3RD, FlagCode.ABOVE_90TH: FlagCode.ABOVE_97TH}
_OF_TWINS = (ConflictCode.MIXED_FETUSES, ConflictCode.UNASSIGNED_SCANS)


def possible_flags(
    cases: Sequence[Evidence],
    choices: Sequence[Choice],
    datings: Sequence[Dating | None],
    raised: Sequence[Sequence[Flag]],
    chart: Chart,
) -> dict[int, list[Flag]]:
    """By row. A flag that is `raised` already, or by an earlier trial, is not given again."""
    trials = [
        trial
        for row, (case, choice, dating) in enumerate(zip(cases, choices, datings, strict=True))
        if has_alternatives(case, choice)
        for trial in trials_of(row, case, choice, dating)
    ]
    if not trials:
        return {}
    tried = {*estimates.WEIGHED}.union(*(trial.values for trial in trials))
    tried.discard("CRL")  # It is what the losing dates lost to.
    sizes = {
        name: np.array([trial.values.get(name, np.nan) for trial in trials])
        for name in QUANTITIES
        if name in tried
    }
    age_days = np.array([trial.age_days for trial in trials], float)
    nothing_held = dict.fromkeys(QUANTITIES, np.zeros(len(trials), bool))
    grams = estimates.weights_g(sizes, nothing_held, age_days)
    sizes["EFW"] = estimates.charted_weight_g(grams, chart)
    sexes = [cases[trial.row].sex for trial in trials]
    placed = estimates.growth(sizes, age_days / 7, chart, sexes, holds_last_week=True)
    found: dict[int, list[Flag]] = defaultdict(list)
    for trial, growth in zip(trials, placed, strict=True):
        unusual = bands(growth)
        if trial.is_second_opinion:
            shared = {name: unusual.get(name) for name in growth}
            choices[trial.row].notices += _flags_not_shared(trial, shared, raised[trial.row])
        if unusual:
            found[trial.row] += _new_flags(trial, unusual, [*raised[trial.row], *found[trial.row]])
    for number, pairs in odd_pairs(sizes).items():
        trial = trials[number]
        found[trial.row] += _new_misfits(trial, pairs, [*raised[trial.row], *found[trial.row]])
    for row, flag in _discordant_sets(trials, sizes["EFW"].tolist(), choices):
        found[row].append(flag)
    return found


def _discordant_sets(
    trials: Sequence[Trial], weights_g: Sequence[float], choices: Sequence[Choice]
) -> Iterator[tuple[int, Flag]]:
    """By row, where scans that may be of twins are withheld, and their extremes lie far apart."""
    by_row = defaultdict(list)
    for trial, grams in zip(trials, weights_g, strict=True):
        if not math.isnan(grams) and any(c.code in _OF_TWINS for c in choices[trial.row].conflicts):
            by_row[trial.row].append(grams)
    for row, own in by_row.items():
        percent = 100 * (1 - min(own) / max(own))
        if percent >= DISCORDANT_PERCENT:
            yield row, Flag(FlagCode.DISCORDANT, "EFW", WOULD_DIFFER(percent=percent))


def _new_misfits(trial: Trial, pairs: list[Pair], raised: list[Flag]) -> list[Flag]:
    known = {flag.measure for flag in raised if flag.code == FlagCode.OUT_OF_PROPORTION}
    names = most_blamed([pair for pair in pairs if known.isdisjoint(pair)])
    notice = WOULD_MISFIT(cause=trial.cause, names=tuple(names))
    return [Flag(FlagCode.OUT_OF_PROPORTION, name, notice) for name in names]


def _flags_not_shared(
    trial: Trial, codes: dict[str, FlagCode | None], raised: Sequence[Flag]
) -> Iterator[Notice]:
    for code, band in BANDS.items():
        names = tuple(
            flag.measure
            for flag in raised
            if flag.code == code
            and flag.measure in codes
            and codes[flag.measure] not in (code, _IMPLIED_BY.get(code, code))
        )
        if names:
            yield WOULD_NOT_FLAG(cause=trial.cause, names=names, band=band)


def _new_flags(trial: Trial, unusual: dict[str, FlagCode], raised: list[Flag]) -> Iterator[Flag]:
    known = {(flag.measure, flag.code) for flag in raised}
    by_code = defaultdict(list)
    for name, code in unusual.items():
        if (name, code) not in known and (name, _IMPLIED_BY.get(code)) not in known:
            by_code[code].append(name)
    for code, names in by_code.items():
        notice = WOULD_FLAG(cause=trial.cause, names=tuple(map(label_of, names)), band=BANDS[code])
        yield from (Flag(code, name, notice) for name in names)
