"""The flags that a withheld, unconfirmed or losing value or date would raise.

Preferring one piece of evidence must never hide a small fetus, so each of the others is tried.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fetometry.exams import estimates
from fetometry.exams.choice import Choice
from fetometry.exams.choosing import REPORTED_PREFERRED, has_open_calipers
from fetometry.exams.dates import PREGNANCY_DAYS, Dating
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import ConflictCode, Flag, FlagCode
from fetometry.exams.flagging import BANDS, bands, label_of
from fetometry.exams.plausibility import MM_PER_CM, Pair, most_blamed, odd_pairs
from fetometry.model.claims import Objection
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import SOURCE_NAMES, Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.chart_file import Chart
from fetometry.obstetrics.dating import weeks_and_days

WOULD_FLAG = NoticeKind("possible-flag", "By {cause}, {names} would be {band} centile.")
WOULD_BE_SO = NoticeKind("possible-flag", "By {cause}: {flag}")
WOULD_MISFIT = NoticeKind("possible-flag", "By {cause}, {names} would be out of proportion.")
WOULD_NOT_FLAG = NoticeKind("flag-not-shared", "By {cause}, {names} would not be {band} centile.")
_IMPLIED_BY = {FlagCode.BELOW_10TH: FlagCode.BELOW_3RD, FlagCode.ABOVE_90TH: FlagCode.ABOVE_97TH}
_NO_CLAIMS = (Objection.FROM_SIZE, Objection.NOT_OF_VISIT, Objection.TOO_YOUNG)


@dataclass(frozen=True, slots=True)
class _Sizes:
    values: dict[str, float]
    cause: str = ""
    is_second_opinion: bool = False
    """Whether these are the operator's values against ours, or ours against the operator's."""


@dataclass(frozen=True, slots=True)
class _Trial:
    row: int
    values: dict[str, float]
    age_days: float
    """NaN where no age is known, so that only proportions can be tried."""
    cause: str
    is_second_opinion: bool = False


def _listed(values: dict[str, float]) -> str:
    return ", ".join(
        f"{QUANTITIES[name].label} {QUANTITIES[name].unit.text(value)}"
        for name, value in values.items()
    )


def _lost_values(choice: Choice) -> list[Observation]:
    left_out = [each for each in choice.measured if each.view in choice.left_out]
    has_hc = "HC" in choice.values
    # A BPD whose calipers are open may look small for that alone, and HC tells the same.
    reported = [each for each in choice.reported if not (has_hc and has_open_calipers(each))]
    return [each for each in left_out + reported if each.quantity in QUANTITIES]


def _withheld_values(choice: Choice, lost: list[Observation]) -> dict[str, list[float]]:
    """What each withheld quantity may be. One in centimetres is tried in millimetres."""
    withheld = defaultdict(list)
    for conflict in choice.conflicts:
        for each in (each for each in lost if each.quantity in conflict.withheld):
            low, high = QUANTITIES[each.quantity].plausible
            value = each.value
            if conflict.code == ConflictCode.WRONG_UNIT and value * MM_PER_CM <= high:
                value *= MM_PER_CM
            if low <= value <= high:
                withheld[each.quantity].append(value)
    return withheld


def _whole_sets(choice: Choice, lost: list[Observation]) -> list[_Sizes]:
    """The exam's values, made whole by the smallest and by the largest that are withheld."""
    counted = {name: p.value for name, p in choice.values.items() if name in QUANTITIES}
    withheld = _withheld_values(choice, lost)
    if not withheld:
        names = ", ".join(name for name in counted if name in choice.unconfirmed)
        return [_Sizes(counted, names and f"the unconfirmed values ({names})")]
    smallest = {name: min(values) for name, values in withheld.items()}
    largest = {name: max(values) for name, values in withheld.items()}
    extremes = [smallest] if smallest == largest else [smallest, largest]
    return [_Sizes(counted | each, f"the withheld {_listed(each)}") for each in extremes]


def _rival_sets(choice: Choice, lost: list[Observation], whole: _Sizes) -> list[_Sizes]:
    """The exam's values, with those of one losing view or source in their place."""
    withheld = {name for conflict in choice.conflicts for name in conflict.withheld}
    by_origin: dict[str, list[dict[str, float]]] = defaultdict(lambda: [{}])
    second_opinions = {SOURCE_NAMES[Source.SCREEN], SOURCE_NAMES[Source.ENGINE]}
    for each in lost:
        low, high = QUANTITIES[each.quantity].plausible
        if each.quantity in withheld or not low <= each.value <= high:
            continue
        if each.view is None:
            sets = by_origin[SOURCE_NAMES[each.source]]
        elif choice.left_out[each.view].kind is REPORTED_PREFERRED:
            sets = by_origin[SOURCE_NAMES[Source.ENGINE]]
        else:
            sets = by_origin[f"scan {choice.numbers[each.view]}"]
        if each.quantity in sets[-1]:  # A clip or a report may give one length twice.
            sets.append({})
        sets[-1][each.quantity] = each.value
    return [
        _Sizes(
            whole.values | values,
            f"the unused {_listed(values)} of {origin}",
            origin in second_opinions,
        )
        for origin, sets in by_origin.items()
        for values in sets
    ]


def _lost_ages(evidence: Evidence) -> dict[int, str]:
    ages: dict[int, str] = {}
    for lost in evidence.dates.losers:
        if lost.objection in _NO_CLAIMS:
            continue
        days = [evidence.scan_date]
        if lost.objection == Objection.OTHER_CALENDAR:
            days.insert(0, lost.claim.visit)
        for age_days in map(lost.claim.age_on, days):
            if age_days is not None and age_days in PREGNANCY_DAYS:
                cause = f"the unused {lost.claim.label} ({weeks_and_days(age_days)})"
                ages.setdefault(age_days, cause)
    return ages


def _trials(
    row: int, evidence: Evidence, choice: Choice, dating: Dating | None
) -> Iterator[_Trial]:
    lost = _lost_values(choice)
    whole = _whole_sets(choice, lost)
    rivals = _rival_sets(choice, lost, whole[0])
    own_age_days = dating.age_days if dating and not dating.is_from_this_scan else np.nan
    for sizes in (sizes for sizes in whole + rivals if sizes.cause):
        yield _Trial(row, sizes.values, own_age_days, sizes.cause, sizes.is_second_opinion)
    for age_days, dating_cause in _lost_ages(evidence).items():
        for sizes in (sizes for sizes in whole + rivals if sizes.values):
            cause = f"{dating_cause} and {sizes.cause}" if sizes.cause else dating_cause
            yield _Trial(row, sizes.values, age_days, cause)


def _has_alternatives(evidence: Evidence, choice: Choice) -> bool:
    return bool(evidence.dates.losers or choice.left_out or choice.reported or choice.unconfirmed)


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
        if _has_alternatives(case, choice)
        for trial in _trials(row, case, choice, dating)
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
    return found


def _new_misfits(trial: _Trial, pairs: list[Pair], raised: list[Flag]) -> list[Flag]:
    known = {flag.measure for flag in raised if flag.code == FlagCode.OUT_OF_PROPORTION}
    names = most_blamed([pair for pair in pairs if known.isdisjoint(pair)])
    notice = WOULD_MISFIT(cause=trial.cause, names=tuple(names))
    return [Flag(FlagCode.OUT_OF_PROPORTION, name, notice) for name in names]


def _flags_not_shared(
    trial: _Trial, codes: dict[str, FlagCode | None], raised: Sequence[Flag]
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


def _new_flags(trial: _Trial, unusual: dict[str, FlagCode], raised: list[Flag]) -> Iterator[Flag]:
    known = {(flag.measure, flag.code) for flag in raised}
    by_code = defaultdict(list)
    for name, code in unusual.items():
        if (name, code) not in known and (name, _IMPLIED_BY.get(code)) not in known:
            by_code[code].append(name)
    for code, names in by_code.items():
        notice = WOULD_FLAG(cause=trial.cause, names=tuple(map(label_of, names)), band=BANDS[code])
        yield from (Flag(code, name, notice) for name in names)
