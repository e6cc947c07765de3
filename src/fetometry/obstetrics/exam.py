"""One exam: its measurements pooled, then age, weight and growth."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date

from fetometry.errors import UsageError
from fetometry.obstetrics import estimates
from fetometry.obstetrics.age import DATING_MEASURES, HADLOCK_WEEKS
from fetometry.obstetrics.charts import CHARTS, chart_named
from fetometry.obstetrics.dating import Dating, independent_dating, parse_date, weeks_and_days
from fetometry.obstetrics.estimates import Age, Growth, Redating, Weight
from fetometry.obstetrics.pooling import MEASURES, Conflict, Pooled, pool, withheld_by
from fetometry.results import Result
from fetometry.vocabulary import ChartName, Plane, Status

_SMALL_CENTILE, _LARGE_CENTILE = 10, 90


@dataclass(frozen=True, slots=True, kw_only=True)
class Exam:
    name: str = ""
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
    conflicts: tuple[Conflict, ...]
    missing_views: tuple[Plane, ...]
    warnings: tuple[str, ...] = ()
    results: tuple[Result, ...]

    @property
    def weight(self) -> Weight | None:
        """The weight by the chart's own formula or, failing that, by another."""
        own = (
            weight for weight in self.weights if weight.formula == CHARTS[self.chart].weight_formula
        )
        return next(own, next(iter(self.weights), None))


def _input_warnings(exam: Exam) -> Iterator[str]:
    measured = [result for result in exam.results if result.status == Status.MEASURED]
    if unscaled := sum(r.mm_per_pixel is None and r.plane != Plane.THORAX for r in measured):
        yield f"{unscaled} of the measured scans have no scale and are not used. Give the scale."
    if unread := sum(result.status == Status.ERROR for result in exam.results):
        yield f"{unread} of the files could not be read."
    if (head := exam.measurements.get("HC")) and not all(r.is_biometry_plane for r in head.results):
        yield "The head is measured on a view that is not a biometry plane, as there is no other."
    for name, pooled in exam.measurements.items():
        if not pooled.results and any(name in result.measurements for result in measured):
            yield f"The typed {name} replaces the one measured on the scans."


def _estimate_warnings(exam: Exam) -> Iterator[str]:
    chart = CHARTS[exam.chart]
    if exam.age is None and not exam.conflicts and exam.measurements.keys() & DATING_MEASURES:
        yield "The size is outside the {} to {} weeks that the age formulas cover.".format(
            *HADLOCK_WEEKS
        )
    if exam.age and exam.scan_date is None:
        yield "A due date needs the day of the scan (--scan-date)."
    if exam.dating is None:
        yield "Centiles need an LMP, a due date or a known age (--lmp, --edd or --age)."
        return
    sized = [*exam.measurements, *(["EFW"] if exam.weight else [])]
    if unplaced := [name for name in sized if name in chart.curves and name not in exam.growth]:
        if exam.weight and exam.weight.formula != chart.weight_formula:
            yield f"The weight has no centile: this chart needs {chart.weight_formula}."
            unplaced.remove("EFW")
        if unplaced:
            age = weeks_and_days(exam.dating.age_days)
            yield f"The chart does not cover {age} for {', '.join(unplaced)}."
    if exam.redating and exam.redating.is_advised:
        yield (
            f"The age by ultrasound is {abs(exam.redating.gap_days)} days from that by the "
            f"{exam.dating.source}; ACOG allows {exam.redating.allowed_days}. At a first scan this "
            "supports re-dating. Later, or after a wrong scale or date, it does not."
        )
    for name in ("EFW", "AC"):
        if (placed := exam.growth.get(name)) and placed.is_below(_SMALL_CENTILE):
            yield f"{name} is below the {_SMALL_CENTILE}th centile."
        elif placed and not placed.is_below(_LARGE_CENTILE):
            yield f"{name} is above the {_LARGE_CENTILE}th centile."


def assess(
    results: Iterable[Result] = (),
    *,
    hc_mm: float | None = None,
    bpd_mm: float | None = None,
    ofd_mm: float | None = None,
    ac_mm: float | None = None,
    fl_mm: float | None = None,
    scan_date: date | str | None = None,
    lmp: date | str | None = None,
    edd: date | str | None = None,
    age: str | None = None,
    chart: ChartName | str = ChartName.INTERGROWTH,
) -> Exam:
    """Assess one fetus on one day, from measured scans, typed values (BPD outer to outer) or both.

    Centiles need one of `lmp`, `edd` (both with `scan_date`) or `age`, such as "20w3d".
    """
    results = tuple(results)
    if len({result.study_uid for result in results} - {None}) > 1:
        raise UsageError("These results are from more than one study. Assess each on its own.")
    given = zip(MEASURES, (hc_mm, bpd_mm, ofd_mm, ac_mm, fl_mm), strict=True)
    typed = {name: float(mm) for name, mm in given if mm is not None and not math.isnan(mm)}
    chart_named(chart)
    day = None if scan_date is None else parse_date(scan_date)
    dating = independent_dating(day, lmp, edd, age)

    pooled, conflicts = pool(results, typed)
    withheld = withheld_by(conflicts)
    mm = {name: pooled[name].value for name in MEASURES if name in pooled}
    names = tuple(name for name in DATING_MEASURES if name in mm)
    composite = (
        None if withheld.intersection(DATING_MEASURES) else estimates.hadlock_age(mm, names, day)
    )
    ages = [estimates.hadlock_age(mm, (name,), day) for name in names]
    ages.append(None if "FL" in withheld else estimates.intergrowth_age(mm, day))
    known_days = dating.age_days if dating else composite.days if composite else None
    weights = estimates.weights(mm, withheld, known_days)
    seen = {MEASURES[name] for name in (pooled.keys() | withheld) & MEASURES.keys()}
    seen |= {result.plane for result in results if result.plane and result.measurements}
    exam = Exam(
        scan_date=day,
        chart=ChartName(chart),
        dating=dating,
        measurements={name: pooled[name] for name in mm},
        ratios=estimates.ratios(mm)
        | {name: p.value for name, p in pooled.items() if name not in mm},
        age=composite,
        ages=tuple(filter(None, ages)),
        redating=estimates.redating(dating, composite) if dating and composite else None,
        weights=tuple(weights),
        growth=estimates.growth(mm, weights, dating, ChartName(chart)) if dating else {},
        conflicts=tuple(conflicts),
        missing_views=tuple(
            plane for plane in dict.fromkeys(MEASURES.values()) if plane not in seen
        ),
        results=results,
    )
    return replace(exam, warnings=(*_input_warnings(exam), *_estimate_warnings(exam)))
