"""Ages, weights and centiles from an exam's pooled measurements."""

import math
from dataclasses import dataclass
from datetime import date

from fetometry.obstetrics import age, charts, weight
from fetometry.obstetrics.charts import HADLOCK_WEIGHT, INTERGROWTH_WEIGHT, OUTER_INNER
from fetometry.obstetrics.dating import Dating, due_date
from fetometry.vocabulary import ChartName

HADLOCK_AGE, INTERGROWTH_AGE = "Hadlock 1984", "INTERGROWTH-21st 2016"
_RATIOS = (("HC", "AC"), ("FL", "AC"), ("FL", "BPD"), ("FL", "HC"))
_INTERGROWTH_WEIGHT_DAYS = (22 * 7, 40 * 7)


@dataclass(frozen=True, slots=True)
class Age:
    method: str
    inputs: tuple[str, ...]
    days: float
    two_sd_days: float | None
    due_date: date | None


@dataclass(frozen=True, slots=True)
class Weight:
    formula: str
    grams: float
    range_g: tuple[float, float]


@dataclass(frozen=True, slots=True)
class Growth:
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


@dataclass(frozen=True, slots=True)
class Redating:
    gap_days: int
    """The age by ultrasound less the independent age."""
    allowed_days: int
    is_advised: bool


def _finite(value: object) -> float | None:
    number = float(value)  # type: ignore[arg-type]
    return number if math.isfinite(number) else None


def _for_hadlock(mm: dict[str, float], names: tuple[str, ...]) -> dict[str, float]:
    arguments = {f"{name.lower()}_mm": mm[name] for name in names if name != "BPD"}
    if "BPD" in names:
        arguments["bpd_outer_inner_mm"] = float(age.bpd_outer_inner_mm(mm["BPD"]))
    return arguments


def hadlock_age(mm: dict[str, float], names: tuple[str, ...], scan_date: date | None) -> Age | None:
    weeks = _finite(age.hadlock_age_weeks(**_for_hadlock(mm, names)))
    if weeks is None:
        return None
    two_sd_weeks = _finite(age.hadlock_range_weeks(weeks, names))
    return Age(
        HADLOCK_AGE,
        names,
        7 * weeks,
        two_sd_weeks and 7 * two_sd_weeks,
        due_date(scan_date, 7 * weeks),
    )


def intergrowth_age(mm: dict[str, float], scan_date: date | None) -> Age | None:
    weeks = _finite(age.intergrowth_age_weeks(hc_mm=mm.get("HC", math.nan), fl_mm=mm.get("FL")))
    inputs = tuple(name for name in ("HC", "FL") if name in mm)
    return (
        Age(INTERGROWTH_AGE, inputs, 7 * weeks, None, due_date(scan_date, 7 * weeks))
        if weeks
        else None
    )


def weights(mm: dict[str, float], withheld: set[str], age_days: float | None) -> list[Weight]:
    """A formula with fewer inputs stands in for a missing head, never for a doubtful one."""
    grams = {}
    if {"AC", "FL"} <= mm.keys() and "HC" not in withheld:
        names = (*[name for name in ("HC", "BPD") if name in mm][:1], "AC", "FL")
        formula = HADLOCK_WEIGHT if "HC" in mm else f"Hadlock 1985 ({', '.join(names)})"
        grams[formula] = _finite(weight.hadlock_weight_g(**_for_hadlock(mm, names)))
    first_day, last_day = _INTERGROWTH_WEIGHT_DAYS
    if {"AC", "HC"} <= mm.keys() and age_days and first_day <= round(age_days) <= last_day:
        grams[INTERGROWTH_WEIGHT] = _finite(
            weight.intergrowth_weight_g(ac_mm=mm["AC"], hc_mm=mm["HC"])
        )
    low, high = 1 - weight.WEIGHT_MARGIN, 1 + weight.WEIGHT_MARGIN
    return [Weight(formula, g, (g * low, g * high)) for formula, g in grams.items() if g]


def ratios(mm: dict[str, float]) -> dict[str, float]:
    found = {f"{a}/{b}": mm[a] / mm[b] for a, b in _RATIOS if {a, b} <= mm.keys()}
    if {"BPD", "OFD"} <= mm.keys():
        found["cephalic_index"] = 100 * mm["BPD"] / mm["OFD"]
    return found


def growth(
    mm: dict[str, float], estimated: list[Weight], dating: Dating, name: ChartName
) -> dict[str, Growth]:
    chart = charts.CHARTS[name]
    grams = {each.formula: each.grams for each in estimated}.get(chart.weight_formula)
    sizes = mm | ({"EFW": grams} if grams else {})
    if "BPD" in sizes and chart.bpd_convention == OUTER_INNER:
        sizes["BPD"] = float(age.bpd_outer_inner_mm(sizes["BPD"]))
    placed = {}
    for measure in (measure for measure in sizes if measure in chart.curves):
        arguments = measure, sizes[measure], dating.age_days / 7, name
        centile = float(charts.centile(*arguments))
        if not math.isnan(centile):
            beyond = {-math.inf: "below", math.inf: "above"}.get(centile)
            placed[measure] = Growth(
                sizes[measure], _finite(centile), _finite(charts.z_score(*arguments)), beyond
            )
    return placed


def redating(dating: Dating, by_ultrasound: Age) -> Redating:
    return Redating(
        round(by_ultrasound.days) - dating.age_days,
        int(age.redating_gap_days(dating.age_days)),
        bool(age.needs_redating(dating.age_days, by_ultrasound.days)),
    )
