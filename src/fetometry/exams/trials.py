"""The other values and ages that an exam could have had, by what lost or is withheld."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from fetometry.exams.choice import Choice, gap
from fetometry.exams.choosing import REPORTED_PREFERRED, has_open_calipers
from fetometry.exams.dates import Dating
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import ConflictCode
from fetometry.exams.mixtures import LEAST_TWIN_GAP, SIZES
from fetometry.model.claims import PREGNANCY_DAYS, Objection
from fetometry.model.observations import SOURCE_NAMES, Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import MM_PER_CM
from fetometry.obstetrics.dating import weeks_and_days

_NO_CLAIMS = (Objection.FROM_SIZE, Objection.NOT_OF_VISIT, Objection.TOO_YOUNG)


@dataclass(frozen=True, slots=True)
class _Sizes:
    values: dict[str, float]
    cause: str = ""
    is_second_opinion: bool = False
    """Whether these are the operator's values against ours, or ours against the operator's."""


@dataclass(frozen=True, slots=True)
class Trial:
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
        in_conflict = [each for each in lost if each.quantity in conflict.withheld]
        for each in in_conflict:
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


def _scattered(choice: Choice) -> dict[str, float]:
    """The smallest repeat of each length, if several lengths scatter as those of twins would."""
    repeats = {name: choice.values[name].repeats for name in SIZES if name in choice.values}
    wide = [mm for mm in repeats.values() if mm and gap(min(mm), max(mm)) >= LEAST_TWIN_GAP]
    return {name: min(mm) for name, mm in repeats.items() if mm} if len(wide) > 1 else {}


def _smallest_repeats(choice: Choice, whole: _Sizes) -> list[_Sizes]:
    """Twins that are close in size look like repeats, and their mean could hide the smaller."""
    smallest = _scattered(choice)
    cause = f"the smallest repeats ({_listed(smallest)}), which may be of a twin"
    return [_Sizes(whole.values | smallest, cause)] if smallest else []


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


def trials_of(
    row: int, evidence: Evidence, choice: Choice, dating: Dating | None
) -> Iterator[Trial]:
    lost = _lost_values(choice)
    whole = _whole_sets(choice, lost)
    rivals = _rival_sets(choice, lost, whole[0]) + _smallest_repeats(choice, whole[0])
    own_age_days = dating.age_days if dating and not dating.is_from_this_scan else np.nan
    for sizes in whole + rivals:
        if sizes.cause:
            yield Trial(row, sizes.values, own_age_days, sizes.cause, sizes.is_second_opinion)
    with_values = [sizes for sizes in whole + rivals if sizes.values]
    for age_days, dating_cause in _lost_ages(evidence).items():
        for sizes in with_values:
            cause = f"{dating_cause} and {sizes.cause}" if sizes.cause else dating_cause
            yield Trial(row, sizes.values, age_days, cause)


def has_alternatives(evidence: Evidence, choice: Choice) -> bool:
    if evidence.dates.losers or choice.left_out or choice.reported or choice.unconfirmed:
        return True
    return bool(choice.results and _scattered(choice))
