"""What an exam of one fetus on one day comes to."""

from datetime import date
from enum import StrEnum

from msgspec import Struct

from fetometry.model.anatomy import Plane
from fetometry.model.vocabulary import ChartName, Sex, Verdict
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import Dating
from fetometry.results import Interval, Result, interval
from fetometry.serialising import Record

HADLOCK_AGE, INTERGROWTH_AGE = "Hadlock 1984", "INTERGROWTH-21st 2016"
UNSCALED = "it has no scale"
"""Why a view is left out."""


class Pooled(Struct, frozen=True):
    value: float
    """Millimetres, or a ratio."""
    margin: float | None = None
    results: tuple[Result, ...] = ()
    """The results that it is the mean of. A typed-in value has none."""
    repeats: tuple[float, ...] = ()
    """Their own values."""

    @property
    def ci95(self) -> Interval | None:
        return interval(self.value, self.margin)

    @property
    def is_corrected(self) -> bool:
        return any(result.review == Verdict.CORRECTED for result in self.results)

    @property
    def is_confirmed(self) -> bool:
        """Whether a person typed it, or has passed one of its views."""
        return not self.results or any(result.is_confirmed for result in self.results)


class ConflictCode(StrEnum):
    MIXED_FETUSES = "mixed-fetuses"
    UNASSIGNED_SCANS = "unassigned-scans"
    REPEATS_DISAGREE = "repeats-disagree"
    WRONG_UNIT = "wrong-unit"
    IMPOSSIBLE_SIZE = "impossible-size"


class Conflict(Struct, frozen=True, gc=False):
    """Values whose source cannot be trusted, so that neither they nor what follows is given."""

    withheld: tuple[str, ...]
    message: str
    code: ConflictCode


class FlagCode(StrEnum):
    BELOW_3RD = "below-3rd"
    BELOW_10TH = "below-10th"
    ABOVE_90TH = "above-90th"
    ABOVE_97TH = "above-97th"
    OUT_OF_PROPORTION = "out-of-proportion"
    FALLING = "falling"
    DISCORDANT = "discordant"


class Flag(Struct, frozen=True, gc=False):
    """Something unusual about the fetus. The value is still given."""

    code: FlagCode
    measure: str
    message: str


class Age(Struct, frozen=True, gc=False):
    method: str
    inputs: tuple[str, ...]
    days: float
    two_sd_days: float | None
    due_date: date | None


class Weight(Struct, frozen=True, gc=False):
    formula: str
    grams: float
    range_g: tuple[float, float]


class Growth(Struct, frozen=True, gc=False):
    size: float
    """As it was read on the chart: for BPD, in the chart's convention."""
    centile: float | None
    z_score: float | None
    beyond: str | None
    """`below` or `above`, where a chart has no centile this far out."""

    @property
    def centile_text(self) -> str:
        if self.centile is None or not 1 <= self.centile <= 99:
            return "<1" if self.is_below(1) else ">99"
        return f"{self.centile:.1f}" if not 12 < self.centile < 88 else f"{self.centile:.0f}"

    def is_below(self, centile: float) -> bool:
        return self.beyond == "below" if self.centile is None else self.centile < centile


class Redating(Struct, frozen=True, gc=False):
    gap_days: int
    """The age by ultrasound less the independent age."""
    allowed_days: int
    is_advised: bool
    """Only ever at a scan that is known to be the pregnancy's first."""

    @property
    def is_beyond_limit(self) -> bool:
        return abs(self.gap_days) > self.allowed_days


class View(Struct, frozen=True):
    """A measured finding, and what became of it."""

    number: int
    """Its file's place in the exam, from 1. Reports say this, as a name may be a patient's."""
    result: Result
    left_out: str | None = None
    """Why it does not count, if it does not."""
    growth: Growth | None = None
    """Of its main length, where it is left out, so that an unusual fetus still shows."""


class Exam(Struct, frozen=True, kw_only=True):
    name: str = ""
    """The study's UID or, without one, the folder."""
    id: str = ""
    """Short, the same on every run, and free of names."""
    fetus: str | None = None
    """Which one, where there are several. They share the exam's name and `id`."""
    sex: Sex | None = None
    discordance_percent: float | None = None
    scan_date: date | None
    chart: ChartName
    dating: Dating | None
    measurements: dict[str, Pooled]
    ratios: dict[str, float]
    age: Age | None
    """Hadlock's regression on all the measurements that there are."""
    ages: tuple[Age, ...]
    """By each measurement alone, and by INTERGROWTH-21st."""
    redating: Redating | None
    weights: tuple[Weight, ...]
    growth: dict[str, Growth]
    flags: tuple[Flag, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    """Automatic values that are out of proportion. Nothing is derived from them yet."""
    missing_views: tuple[Plane, ...] = ()
    refused_views: tuple[Plane, ...] = ()
    notes: tuple[str, ...] = ()
    views: tuple[View, ...] = ()
    results: tuple[Result, ...] = ()

    @property
    def weight(self) -> Weight | None:
        """The weight by the chart's own formula or, failing that, by another."""
        own = (weight for weight in self.weights if CHARTS[self.chart].takes(weight.formula))
        return next(own, next(iter(self.weights), None))

    @property
    def withheld(self) -> set[str]:
        return {name for conflict in self.conflicts for name in conflict.withheld}

    @property
    def warnings(self) -> tuple[str, ...]:
        """The flags in words, then the notes."""
        return (*(flag.message for flag in self.flags), *self.notes)

    @property
    def due_date_by_ultrasound(self) -> date | None:
        """None where it would only make a small or a large fetus look ordinary."""
        is_moot = self.redating and self.redating.is_beyond_limit and not self.redating.is_advised
        return None if is_moot or not self.age else self.age.due_date

    def to_dict(self) -> Record:
        from fetometry.exams.exam_json import exam_to_dict

        return exam_to_dict(self)

    def to_json(self) -> str:
        """As one of the `exams` that `fetometry exam --json` writes."""
        import json

        return json.dumps(self.to_dict(), allow_nan=False)
