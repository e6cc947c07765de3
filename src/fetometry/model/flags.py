"""What can be unusual about a fetus, and the limits by which a quantity is judged."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, StrEnum, auto


class FlagCode(StrEnum):
    BELOW_3RD = "below-3rd"
    BELOW_10TH = "below-10th"
    ABOVE_90TH = "above-90th"
    ABOVE_97TH = "above-97th"
    OUT_OF_PROPORTION = "out-of-proportion"
    FALLING = "falling"
    DISCORDANT = "discordant"
    BELOW_5TH = "below-5th"
    ABOVE_95TH = "above-95th"
    ABSENT_FLOW = "absent-flow"
    REVERSED_FLOW = "reversed-flow"
    HIGH_VELOCITY = "high-velocity"
    OLIGOHYDRAMNIOS = "oligohydramnios"
    POLYHYDRAMNIOS = "polyhydramnios"
    BRADYCARDIA = "bradycardia"
    TACHYCARDIA = "tachycardia"
    INCREASED_NT = "increased-nt"
    VENTRICULOMEGALY = "ventriculomegaly"
    SHORT_CERVIX = "short-cervix"


class Tail(Enum):
    """The side on which a quantity is abnormal, if only one is."""

    HIGH = auto()
    LOW = auto()


@dataclass(frozen=True, slots=True)
class Bound:
    code: FlagCode
    compare: Callable[[float, float], bool]
    limit: float
    finding: str
    """As in "The cervix is 20 mm: short"."""


@dataclass(frozen=True, slots=True)
class FixedLimits:
    """Fixed ones, in place of a chart."""

    usual: str
    """The values that raise no flag, in words."""
    bounds: tuple[Bound, ...]
    weeks: tuple[float, float] = (0, math.inf)
    """From the first, and before the last. They also hold where the age is not known."""
