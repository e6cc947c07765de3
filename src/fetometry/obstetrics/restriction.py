"""Fetal growth restriction by the Delphi consensus, from criteria that may not all be known.

Singletons: Gordijn et al. 2016, doi:10.1002/uog.15884. Twins: Khalil et al. 2019,
doi:10.1002/uog.19013.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

LATE_FROM_WEEKS = 32
TWIN_DISCORDANCE_PERCENT = 25
_CONTRIBUTORY_NEEDED = 2


class RestrictionVerdict(StrEnum):
    EARLY = "early"
    LATE = "late"
    NO = "no"
    UNKNOWN = "unknown"


class Delphi(StrEnum):
    """The criteria. "Size" is the AC or the weight."""

    SIZE_BELOW_3RD = "size-below-3rd"
    SIZE_BELOW_10TH = "size-below-10th"
    ABSENT_FLOW = "absent-flow"
    UA_PI_ABOVE_95TH = "ua-pi-above-95th"
    UTA_PI_ABOVE_95TH = "uta-pi-above-95th"
    CPR_BELOW_5TH = "cpr-below-5th"
    FALLING = "falling"
    WEIGHT_BELOW_3RD = "weight-below-3rd"
    WEIGHT_BELOW_10TH = "weight-below-10th"
    AC_BELOW_10TH = "monochorionic-ac-below-10th"
    DISCORDANT = "discordant-25"
    AGE = "age"
    """This is not a criterion. It is listed when the age is unknown, so that none is judged."""


@dataclass(frozen=True, slots=True)
class Restriction:
    verdict: RestrictionVerdict
    met: tuple[Delphi, ...]
    not_judged: tuple[Delphi, ...]


Rule = Callable[[Collection[Delphi]], bool]
Answers = tuple[tuple[Delphi, bool | None], ...]
"""Whether each criterion is met. None where it cannot be judged."""
WITHOUT_AN_AGE = Restriction(RestrictionVerdict.UNKNOWN, (), (Delphi.AGE,))


def is_early(met: Collection[Delphi]) -> bool:
    if Delphi.SIZE_BELOW_3RD in met or Delphi.ABSENT_FLOW in met:
        return True
    has_high_resistance = Delphi.UA_PI_ABOVE_95TH in met or Delphi.UTA_PI_ABOVE_95TH in met
    return Delphi.SIZE_BELOW_10TH in met and has_high_resistance


def is_late(met: Collection[Delphi]) -> bool:
    has_abnormal_doppler = Delphi.CPR_BELOW_5TH in met or Delphi.UA_PI_ABOVE_95TH in met
    contributory = Delphi.SIZE_BELOW_10TH in met, Delphi.FALLING in met, has_abnormal_doppler
    return Delphi.SIZE_BELOW_3RD in met or sum(contributory) >= _CONTRIBUTORY_NEEDED


def is_selective(met: Collection[Delphi]) -> bool:
    """A twin's restriction: a weight below the 3rd centile, or any two other criteria."""
    return Delphi.WEIGHT_BELOW_3RD in met or len(met) >= _CONTRIBUTORY_NEEDED


@cache
def judged(rule: Rule, answers: Answers, onset: RestrictionVerdict) -> Restriction:
    """The verdict is `no` only if it would be so even with every unknown criterion met."""
    met = tuple(criterion for criterion, answer in answers if answer)
    unknown = tuple(criterion for criterion, answer in answers if answer is None)
    if rule(met):
        return Restriction(onset, met, unknown)
    if rule(met + unknown):
        return Restriction(RestrictionVerdict.UNKNOWN, met, unknown)
    return Restriction(RestrictionVerdict.NO, met, unknown)
