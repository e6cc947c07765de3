"""The one assessment: from views and typed values to exams, many at a time for speed."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from fetometry.exams import estimates, plausibility, remarks
from fetometry.exams.exam import Age, Exam, Redating, View
from fetometry.exams.pooling import Pool, planes_of, pool_of
from fetometry.model.anatomy import EXAM_LENGTHS, PLANE_OF, Plane
from fetometry.model.vocabulary import ChartName, Reason, Sex
from fetometry.obstetrics.age import DATING_MEASURES, redating_gap_days
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import Dating
from fetometry.results import Result

_ROUTINE_PLANES = planes_of(DATING_MEASURES)


class Evidence(Struct, frozen=True, kw_only=True):
    """All that is known of one fetus on one day."""

    results: tuple[Result, ...] = ()
    typed_mm: dict[str, float] = {}
    scan_date: date | None = None
    dating: Dating | None = None
    is_first_scan: bool = False
    fetus: str | None = None
    is_unassigned: bool = False
    """Whether there are several fetuses, and these scans may show any."""
    sex: Sex | None = None
    name: str = ""
    id: str = ""
    notes: tuple[str, ...] = ()


def _placed_views(views: list[View], dating: Dating | None, chart: ChartName) -> tuple[View, ...]:
    def placed(view: View) -> View:
        name, main = next(iter(view.result.measurements.items()))
        if not (dating and view.left_out and main.mm) or dating.is_from_this_scan:
            return view
        (growth,) = estimates.growth(
            {name: np.array([main.mm])}, np.array([dating.age_days / 7]), chart
        )
        return replace(view, growth=growth.get(name))

    return tuple(map(placed, views))


def _absent_views(evidence: Evidence) -> tuple[tuple[Plane, ...], tuple[Plane, ...]]:
    """The routine views that no scan shows, and those whose scans were all refused."""
    seen = {
        *map(PLANE_OF.get, evidence.typed_mm),
        *[r.plane for r in evidence.results if r.measurements],
    }
    absent = [plane for plane in _ROUTINE_PLANES if plane not in seen]
    if not absent:
        return (), ()
    refused = {r.plane for r in evidence.results if r.reason not in (None, Reason.OTHER_VIEW)}
    return tuple(p for p in absent if p not in refused), tuple(p for p in absent if p in refused)


def _redating(evidence: Evidence, age: Age | None, allowed_days: int) -> Redating | None:
    if not (evidence.dating and age) or evidence.dating.is_from_this_scan:
        return None
    gap_days = round(age.days) - evidence.dating.age_days
    return Redating(gap_days, allowed_days, evidence.is_first_scan and abs(gap_days) > allowed_days)


def _held_lengths(
    pools: list[Pool], unconfirmed: dict[int, tuple[str, ...]]
) -> dict[str, np.ndarray]:
    is_held = {name: np.zeros(len(pools), bool) for name in EXAM_LENGTHS}
    withheld = ((row, c.withheld) for row, pool in enumerate(pools) for c in pool.conflicts)
    for row, names in (*withheld, *unconfirmed.items()):
        for name in is_held.keys() & names:
            is_held[name][row] = True
    return is_held


def assess_each(cases: Sequence[Evidence], chart: ChartName) -> list[Exam]:
    if not cases:
        return []
    pools = [pool_of(case.results, case.typed_mm, case.is_unassigned) for case in cases]
    dated_days = np.array([case.dating.age_days if case.dating else np.nan for case in cases])
    out_of_proportion = plausibility.check(pools, dated_days / 7)
    unconfirmed = {
        row: plausibility.unconfirmed(pools[row], flags) for row, flags in out_of_proportion.items()
    }
    mm = plausibility.lengths_mm(pools)
    is_held = _held_lengths(pools, unconfirmed)
    trusted = {name: np.where(is_held[name], np.nan, column) for name, column in mm.items()}

    scan_dates = [case.scan_date for case in cases]
    composites = estimates.composite_ages(trusted, is_held, scan_dates)
    by_size_days = np.array([age.days if age else np.nan for age in composites])
    grams = estimates.weights_g(
        trusted, is_held, np.where(dated_days > 0, dated_days, by_size_days)
    )
    is_own = [bool(case.dating and case.dating.is_from_this_scan) for case in cases]
    independent_weeks = np.where(is_own, np.nan, dated_days / 7)
    charted_g = np.fmax.reduce([g for formula, g in grams.items() if CHARTS[chart].takes(formula)])
    columns = zip(
        cases,
        pools,
        composites,
        estimates.further_ages(trusted, is_held, scan_dates),
        estimates.weights(grams, len(cases)),
        estimates.ratios(trusted, len(cases)),
        estimates.growth(
            mm | {"EFW": charted_g}, independent_weeks, chart, [case.sex for case in cases]
        ),
        redating_gap_days(dated_days).tolist(),
        strict=True,
    )
    exams = []
    for row, (case, pool, age, ages, weights, ratios, growth, allowed_days) in enumerate(columns):
        missing, refused = _absent_views(case)
        exam = Exam(
            name=case.name,
            id=case.id,
            fetus=case.fetus,
            sex=case.sex,
            scan_date=case.scan_date,
            chart=chart,
            dating=case.dating,
            measurements={name: pool.values[name] for name in EXAM_LENGTHS if name in pool.values},
            ratios=ratios | {n: p.value for n, p in pool.values.items() if n not in mm},
            age=age,
            ages=tuple(ages),
            redating=_redating(case, age, allowed_days),
            weights=tuple(weights),
            growth=growth,
            flags=(*remarks.centile_flags(growth), *out_of_proportion.get(row, ())),
            conflicts=tuple(pool.conflicts),
            unconfirmed=unconfirmed.get(row, ()),
            missing_views=missing,
            refused_views=refused,
            views=_placed_views(pool.views, case.dating, chart) if pool.views else (),
            results=case.results,
        )
        exams.append(replace(exam, notes=(*case.notes, *remarks.notes(exam))))
    return exams
