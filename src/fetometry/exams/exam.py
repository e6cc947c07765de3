"""What an exam of one fetus on one day comes to."""

from collections.abc import Callable
from datetime import date
from enum import StrEnum
from functools import cache

from msgspec import Struct

from fetometry.exams.dates import Dating, SettledDates
from fetometry.model.anatomy import Plane
from fetometry.model.flags import FlagCode
from fetometry.model.notices import Notice, Reader
from fetometry.model.observations import REPORTED, Observation, Source, ViewRank
from fetometry.model.vocabulary import Chorionicity, Sex, Verdict
from fetometry.obstetrics.chart_file import Chart
from fetometry.obstetrics.restriction import Restriction
from fetometry.results import Interval, Result, interval
from fetometry.serialising import Record

HADLOCK_AGE, INTERGROWTH_AGE = "Hadlock 1984", "INTERGROWTH-21st 2016"
_SHOWN_CENTILES = (1, 99)
_WHOLE_CENTILES = (12, 88)
"""Outside these a centile has a decimal, so that none is rounded across a flag's limit."""


class Pooled(Struct, frozen=True, gc=False):
    """The one value that an exam has for a quantity."""

    value: float
    """In the quantity's unit, or a ratio. A BPD is outer to outer."""
    source: Source
    margin: float | None = None
    results: tuple[Result, ...] = ()
    """The results that it is the mean of. A typed or reported value has none."""
    repeats: tuple[float, ...] = ()
    """Their own values."""
    views: tuple[int, ...] = ()
    """Their indices among the exam's results."""
    rank: ViewRank = ViewRank.STANDARD
    is_derived: bool = False
    """Whether it is computed from other values, as the cerebroplacental ratio is."""

    @property
    def ci95(self) -> Interval | None:
        return interval(self.value, self.margin)

    @property
    def is_corrected(self) -> bool:
        return any(result.review == Verdict.CORRECTED for result in self.results)

    @property
    def is_reported(self) -> bool:
        """Whether it is the operator's value, which we have not measured."""
        return self.source in REPORTED

    @property
    def is_confirmed(self) -> bool:
        """Whether a person gave it, or has passed one of its views."""
        return self.source != Source.ENGINE


class ConflictCode(StrEnum):
    MIXED_FETUSES = "mixed-fetuses"
    UNASSIGNED_SCANS = "unassigned-scans"
    REPEATS_DISAGREE = "repeats-disagree"
    WRONG_UNIT = "wrong-unit"
    IMPOSSIBLE_SIZE = "impossible-size"


class Conflict(Struct, frozen=True, gc=False):
    """Values whose source cannot be trusted, so that neither they nor what follows is given."""

    withheld: tuple[str, ...]
    notice: Notice
    code: ConflictCode

    @property
    def message(self) -> str:
        return self.notice.text()


class Flag(Struct, frozen=True, gc=False):
    """Something unusual about the fetus. The value is still given."""

    code: FlagCode
    measure: str
    notice: Notice

    @property
    def message(self) -> str:
        return self.notice.text()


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
        lowest, highest = _SHOWN_CENTILES
        if self.centile is None or not lowest <= self.centile <= highest:
            return f"<{lowest}" if self.is_below(lowest) else f">{highest}"
        low, high = _WHOLE_CENTILES
        return f"{self.centile:.0f}" if low < self.centile < high else f"{self.centile:.1f}"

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
    """With its candidate's shapes and values, if it is a refusal that has one."""
    index: int
    """Among the exam's results."""
    left_out: Notice | None = None
    """Why it does not count, if it does not."""
    growth: Growth | None = None
    """Of its main length, where it is left out, so that an unusual fetus still shows."""


@cache
def _restriction_judge() -> "Callable[[Exam], Restriction]":
    """Its module imports this one. An import for each of 100,000 exams would be slow."""
    from fetometry.exams.restriction import restriction_of

    return restriction_of


class Exam(Struct, frozen=True, kw_only=True):
    """One fetus on one day, as `assess` and `assess_all` give it.

    Attributes:
        measurements: The value that counts for each quantity, with its `source`.
        weight, age: The estimated weight, and the age by size. Either may be None.
        dating: The age by dates. `dates.losers` has each claim that lost, and why.
        growth: Centiles and z-scores, by quantity, and for the weight under "EFW".
        flags: What is unusual about the fetus.
        restriction: Its `verdict` is "early", "late", "no" or "unknown".
        possible_flags: What a withheld, unconfirmed or losing value or date would raise.
        conflicts: What is withheld, and why.
        unconfirmed: The values from which nothing is derived until someone confirms them.
        notices: All else that a reader should know. `warnings` has these and the flags in words.
        views, values_not_used: Each measured image, and each reported value that lost.
        name, id: The study's UID or its folder; and a short ID that names nobody.
        scan_date, sex, chorionicity: As they were given or read, or None.
        fetus, is_multiple: Which twin it is, and whether there are several.
        discordance_percent, is_lightest: How the twins' weights compare, or None.
        dates: Every dating claim: the `winner` and the `losers`.
        redating: How far the age by size is from the age by dates, and whether to redate.
        weights, ages: The estimate by each formula that could be used.
        ratios: Such as HC/AC and the cephalic index.
        growth_chart: The chart that gave the centiles.
        compared_with_earlier: The sizes whose centiles were compared with an earlier visit's.
        has_unread_flow: Whether an umbilical flow was given that could not be read.
        missing_views, refused_views: The planes that no scan shows, or that only refusals do.
        results: Every `Result` of the exam, measured or not.

    Example:
        >>> exam = fetometry.assess(hc_mm=262, ac_mm=215, fl_mm=52, age="30w")
        >>> exam.flags[0].measure, str(exam.flags[0].code), exam.growth["EFW"].centile_text
        ('EFW', 'below-3rd', '<1')
    """

    name: str = ""
    """The study's UID or, without one, the folder."""
    id: str = ""
    """Short, the same on every run, and free of names."""
    fetus: str | None = None
    """Which one, where there are several. They share the exam's name and `id`."""
    sex: Sex | None = None
    has_unread_flow: bool = False
    is_multiple: bool = False
    chorionicity: Chorionicity | None = None
    discordance_percent: float | None = None
    is_lightest: bool | None = None
    """Of the fetuses, where they could be compared."""
    compared_with_earlier: tuple[str, ...] = ()
    """The sizes whose centiles were compared with an earlier visit's."""
    scan_date: date | None
    growth_chart: Chart
    dating: Dating | None
    dates: SettledDates = SettledDates()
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
    possible_flags: tuple[Flag, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    unconfirmed: tuple[str, ...] = ()
    missing_views: tuple[Plane, ...] = ()
    refused_views: tuple[Plane, ...] = ()
    notices: tuple[Notice, ...] = ()
    views: tuple[View, ...] = ()
    values_not_used: tuple[Observation, ...] = ()
    results: tuple[Result, ...] = ()

    @property
    def chart(self) -> str:
        """The chart's name, or its file's."""
        return self.growth_chart.name

    @property
    def restriction(self) -> Restriction:
        """Growth restriction by the Delphi consensus, with the criteria met and not judged."""
        return _restriction_judge()(self)

    @property
    def is_dating_scan(self) -> bool:
        """Whether it has a crown-rump length, and no abdomen."""
        if "CRL" not in self.measurements:
            return False
        return "AC" not in self.measurements and "AC" not in self.withheld

    @property
    def weight(self) -> Weight | None:
        """The weight by the chart's own formula or, failing that, by another."""
        for weight in self.weights:
            if self.growth_chart.takes(weight.formula):
                return weight
        return self.weights[0] if self.weights else None

    @property
    def unmeasured(self) -> dict[int, Result]:
        """By index, the results that give it nothing: not even a candidate, or a report."""
        return {
            index: result
            for index, result in enumerate(self.results)
            if result.reason
            and not (result.candidate or result.drawn)
            and not (result.origin.header and result.origin.header.report)
        }

    @property
    def withheld(self) -> set[str]:
        """The names of the quantities that a conflict withholds."""
        return {name for conflict in self.conflicts for name in conflict.withheld}

    @property
    def notes(self) -> tuple[str, ...]:
        """The notices in words."""
        return tuple(notice.text() for notice in self.notices)

    def possible_flag_texts(self, reader: Reader = Reader.COMMAND) -> list[str]:
        """Those that one cause would raise share a sentence."""
        return list(dict.fromkeys(flag.notice.text(reader) for flag in self.possible_flags))

    @property
    def warnings(self) -> tuple[str, ...]:
        """The flags, the possible flags, the conflicts and the notices, in words."""
        texts = [flag.message for flag in self.flags]
        if self.possible_flags:
            texts += self.possible_flag_texts()
        if self.conflicts:
            texts += [conflict.message for conflict in self.conflicts]
        if self.notices:
            texts += self.notes
        return tuple(texts)

    @property
    def due_date_by_ultrasound(self) -> date | None:
        """None where it would only make a small or a large fetus look ordinary."""
        is_moot = self.redating and self.redating.is_beyond_limit and not self.redating.is_advised
        return None if is_moot or not self.age else self.age.due_date

    def to_dict(self) -> Record:
        """As `to_json`, in plain Python values."""
        from fetometry.exams.exam_json import exam_to_dict

        return exam_to_dict(self)

    def to_json(self) -> str:
        """As one of the `exams` that `fetometry exam --json` writes."""
        import json

        return json.dumps(self.to_dict(), allow_nan=False)
