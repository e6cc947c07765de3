"""The units of the quantities."""

from dataclasses import dataclass, field
from enum import IntEnum

DAYS_PER_WEEK = 7
MM_PER_CM = 10


@dataclass(frozen=True, slots=True)
class Unit:
    symbol: str
    """As it is written after a number. An index has none."""
    ucum: str
    factors: dict[str, float]
    """How many of this unit make one of each unit that may be written in its place."""
    decimals: int = 1
    words: dict[str, float] = field(default_factory=dict)
    """Of a finding that is a word and not a number: each spelling, the usual one first."""

    @property
    def suffix(self) -> str:
        """As it ends a column's name."""
        return self.symbol.replace("/", "_")

    @property
    def spellings(self) -> list[str]:
        """The units that a person may write, the longest first."""
        written = [unit for unit in self.factors if unit.replace("/", "").isalpha()]
        return sorted(written, key=len, reverse=True)

    @property
    def usual_words(self) -> list[str]:
        return list(dict.fromkeys(map(self.text, self.words.values())))

    def ending(self, text: str) -> str:
        """The unit with which a number's text ends, if any."""
        return next((unit for unit in self.spellings if text.lower().endswith(unit)), "")

    def cell(self, value: float) -> float | str:
        """As a table or JSON holds it."""
        return next((word for word, number in self.words.items() if number == value), value)

    def text(self, value: float) -> str:
        if self.words:
            return str(self.cell(value))
        return f"{value:.{self.decimals}f} {self.symbol}".rstrip()


class Flow(IntEnum):
    """An artery's flow at the end of diastole. A larger number is worse."""

    PRESENT = 1
    ABSENT = 2
    REVERSED = 3

    @classmethod
    def of_velocities(cls, peak: float, end_diastolic: float) -> "Flow | None":
        """A trace below the baseline is negative throughout, so only a change of sign tells.

        A velocity that is not known is NaN.
        """
        if end_diastolic == 0:
            return cls.ABSENT
        if peak * end_diastolic < 0:
            return cls.REVERSED
        return cls.PRESENT if peak * end_diastolic > 0 else None


MILLIMETRES = Unit("mm", "mm", {"mm": 1, "cm": 10, "m": 1000})
INDEX = Unit("", "{ratio}", {"": 1, "1": 1, "{ratio}": 1, "ratio": 1}, decimals=2)
CM_PER_SECOND = Unit("cm/s", "cm/s", {"cm/s": 1, "m/s": 100, "mm/s": 0.1})
BEATS_PER_MINUTE = Unit(
    "bpm", "{H.B.}/min", dict.fromkeys(("bpm", "/min", "{H.B.}/min", "{beats}/min"), 1), decimals=0
)
FLOW = Unit(
    "",
    "1",
    {},
    words={
        **dict.fromkeys(("present", "positive", "forward", "normal"), Flow.PRESENT.value),
        **dict.fromkeys(("absent", "aedf", "aedv", "aredf", "aredv"), Flow.ABSENT.value),
        **dict.fromkeys(("intermittent absent", "intermittently absent"), Flow.ABSENT.value),
        **dict.fromkeys(("reversed", "reverse", "redf", "redv"), Flow.REVERSED.value),
    },
)
