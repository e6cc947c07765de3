"""The one assessment: from evidence to exams, many at a time for speed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from fetometry.exams import estimates, flagging, limits, plausibility, remarks
from fetometry.exams.choice import Choice
from fetometry.exams.choosing import choose
from fetometry.exams.dates import Dating
from fetometry.exams.dating import allowed_gap_days
from fetometry.exams.derived import add_derived
from fetometry.exams.estimates import Columns, Held
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Age, Exam, Flag, Growth, Redating, View
from fetometry.exams.possible_flags import possible_flags
from fetometry.model.anatomy import PLANE_OF, Plane
from fetometry.model.claims import DatingClaim, DatingMethod
from fetometry.model.geometry import Floats
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Source, ViewRank
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import Reason
from fetometry.obstetrics.age import DATING_MEASURES
from fetometry.obstetrics.chart_file import Chart, ChartLike, chart_of
from fetometry.obstetrics.doppler import peak_velocity_mom

_ROUTINE_PLANES = tuple(dict.fromkeys(PLANE_OF[name] for name in DATING_MEASURES))
_NEVER_REDATED = (DatingMethod.CONCEPTION, DatingMethod.CRL)
"""They are not given up for a later size."""
OF_CANDIDATE = NoticeKind("flag-of-candidate", "{flag} Its view is unconfirmed.")


@dataclass(frozen=True, slots=True)
class _Checked:
    """Many exams' values, once they have been chosen and checked."""

    choices: list[Choice]
    shown: Columns
    present: Columns
    """Those of the shown columns that hold anything."""
    trusted: Columns
    """Without those that are unconfirmed."""
    is_held: Held
    """Where a value is withheld or in doubt, so that no formula may simply do without it."""


def _checked(cases: Sequence[Evidence], dated_days: Floats) -> _Checked:
    choices = [choose(case) for case in cases]
    plausibility.check(choices, dated_days / 7)
    for choice in choices:
        add_derived(choice)
    present = plausibility.present_columns(choices)
    shown = plausibility.with_empty_columns(present, len(choices))
    trusted = {name: column.copy() for name, column in shown.items()}
    is_held = {name: np.zeros(len(cases), bool) for name in QUANTITIES}
    for row, choice in enumerate(choices):
        for conflict in choice.conflicts:
            for name in QUANTITIES.keys() & conflict.withheld:
                is_held[name][row] = True
        if not choice.unconfirmed:
            continue
        for name in QUANTITIES.keys() & choice.unconfirmed:
            trusted[name][row] = np.nan
            # A candidate is a refusal, and takes away nothing that the other views give.
            is_held[name][row] = choice.values[name].rank != ViewRank.CANDIDATE
    return _Checked(choices, shown, present, trusted, is_held)


def size_claims(cases: Sequence[Evidence]) -> list[DatingClaim | None]:
    """The age that each fetus's size alone gives, where it gives one."""
    if not cases:
        return []
    checked = _checked(cases, np.full(len(cases), np.nan))
    ages = estimates.composite_ages(checked.trusted, checked.is_held, [None] * len(cases))
    claims: list[DatingClaim | None] = [None] * len(cases)
    for row, age in enumerate(ages):
        if age:
            days, visit = round(age.days), cases[row].scan_date
            claims[row] = DatingClaim.of_age(DatingMethod.SIZE, days, Source.ENGINE, visit)
    return claims


def _left_out_growth(
    choices: Sequence[Choice], weeks: Floats, chart: Chart
) -> dict[tuple[int, int], Growth]:
    """Of each left-out view's main length, by its exam's row and its own index."""
    places, names, lengths_mm = [], [], []
    for row, choice in enumerate(choices):
        for index in choice.left_out:
            name, main = next(iter(choice.results[index].measurements.items()))
            if main.mm:
                places.append((row, index))
                names.append(name)
                lengths_mm.append(main.mm)
    if not places:
        return {}
    sizes = {name: np.where(np.array(names) == name, lengths_mm, np.nan) for name in set(names)}
    placed = estimates.growth(sizes, weeks[[row for row, _ in places]], chart)
    return {
        place: growth[name]
        for place, name, growth in zip(places, names, placed, strict=True)
        if name in growth
    }


def _views(row: int, choice: Choice, growths: dict[tuple[int, int], Growth]) -> tuple[View, ...]:
    views = []
    for index, result in enumerate(choice.results):
        if result.measurements:
            why_not, growth = choice.left_out.get(index), growths.get((row, index))
            views.append(View(choice.numbers[index], result, index, why_not, growth))
    return tuple(views)


def _absent_views(evidence: Evidence, choice: Choice) -> tuple[tuple[Plane, ...], ...]:
    """The routine views that nothing shows, and those whose scans were all refused."""
    seen = {PLANE_OF.get(observation.quantity) for observation in evidence.observations}
    seen.update(result.plane for result in choice.results if result.measurements)
    absent = [plane for plane in _ROUTINE_PLANES if plane not in seen]
    if not absent:
        return (), ()
    refused = {r.plane for r in evidence.results if r.reason not in (None, Reason.OTHER_VIEW)}
    missing = tuple(plane for plane in absent if plane not in refused)
    return missing, tuple(plane for plane in absent if plane in refused)


def _redating(dating: Dating | None, age: Age | None, case: Evidence) -> Redating | None:
    if dating is None or age is None or dating.is_from_this_scan:
        return None
    gap_days = round(age.days) - dating.age_days
    allowed_days = allowed_gap_days(dating.age_days)
    may_redate = case.is_first_scan and dating.method not in _NEVER_REDATED
    return Redating(gap_days, allowed_days, may_redate and abs(gap_days) > allowed_days)


def _far_out_rows(mm: Columns, weeks: Floats, redatings: Sequence[Redating | None]) -> set[int]:
    """Those in which every length is far out for the dates."""
    if not any(redating and redating.is_beyond_limit for redating in redatings):
        return set()
    return set(np.flatnonzero(estimates.are_all_far_out(mm, weeks)).tolist())


def _ratios_of_images(choice: Choice) -> dict[str, float]:
    """Such as the cardiothoracic ratio, which no lengths of an exam give."""
    return {
        name: pooled.value
        for name, pooled in choice.values.items()
        if name not in QUANTITIES and name not in choice.unconfirmed
    }


def _marked(flag: Flag, choice: Choice) -> Flag:
    is_unconfirmed = flag.measure in choice.unconfirmed
    if is_unconfirmed and choice.values[flag.measure].rank == ViewRank.CANDIDATE:
        return replace(flag, notice=OF_CANDIDATE(flag=flag.notice))
    return flag


def _apply_limits(
    cases: Sequence[Evidence],
    checked: _Checked,
    best_days: Floats,
    dated_days: Floats,
    ratios: list[dict[str, float]],
) -> dict[int, list[Flag]]:
    """Adds to each choice's flags and notices, and to the ratios. Gives the possible flags."""
    moms = peak_velocity_mom(checked.trusted[limits.PEAK_VELOCITY], dated_days / 7)
    has_limit = [~np.isnan(checked.shown[name]) for name in (*limits.LIMITS, limits.PEAK_VELOCITY)]
    rows = np.array([best_days / 7, dated_days / 7, moms, np.any(has_limit, axis=0)]).T.tolist()
    possible: dict[int, list[Flag]] = defaultdict(list)
    for row, (weeks, dated_weeks, mom, is_limited) in enumerate(rows):
        choice = checked.choices[row]
        if is_limited:
            limits.apply_limits(choice, weeks, dated_weeks, mom)
        if not math.isnan(mom):
            ratios[row][limits.PEAK_VELOCITY_MOM] = mom
        if choice.reported:
            possible[row] = list(limits.possible_limit_flags(choice, weeks, dated_weeks))
        if ranges := cases[row].ranges:
            for flag, is_sure in limits.range_flags(ranges, weeks, dated_weeks):
                if not any(each.code == flag.code for each in choice.flags):
                    (choice.flags if is_sure else possible[row]).append(flag)
    return possible


def assess_each(cases: Sequence[Evidence], chart: ChartLike) -> list[Exam]:
    if not cases:
        return []
    chart = chart_of(chart)
    datings = [case.dates.on(case.scan_date) for case in cases]
    dated_days = np.array([dating.age_days if dating else np.nan for dating in datings])
    checked = _checked(cases, dated_days)
    trusted, is_held = checked.trusted, checked.is_held

    scan_dates = [case.scan_date for case in cases]
    composites = estimates.composite_ages(trusted, is_held, scan_dates)
    further_ages = estimates.further_ages(trusted, is_held, scan_dates)
    by_size_days = np.array([age.days if age else np.nan for age in composites])
    best_days = np.where(np.isnan(dated_days), by_size_days, dated_days)
    grams = estimates.weights_g(trusted, is_held, best_days)
    weights = estimates.weights(estimates.within_their_weeks(grams, best_days), len(cases))
    ratios = estimates.ratios(trusted, len(cases))
    possibly_beyond = _apply_limits(cases, checked, best_days, dated_days, ratios)

    is_own = [dating is not None and dating.is_from_this_scan for dating in datings]
    independent_weeks = np.where(is_own, np.nan, dated_days / 7)
    sizes = checked.present | {"EFW": estimates.charted_weight_g(grams, chart)}
    sexes = [case.sex for case in cases]
    growths = estimates.growth(sizes, independent_weeks, chart, sexes)
    redatings = list(map(_redating, datings, composites, cases))
    far_out_rows = _far_out_rows(checked.shown, independent_weeks, redatings)
    left_out_growth = _left_out_growth(checked.choices, independent_weeks, chart)
    late_flags = flagging.flags_past_the_chart(sizes, independent_weeks, chart, sexes)
    flags = [
        [*flagging.centile_flags(growth), *late_flags.get(row, ()), *choice.flags]
        for row, (growth, choice) in enumerate(zip(growths, checked.choices, strict=True))
    ]
    possible = possible_flags(cases, checked.choices, datings, flags, chart)

    exams = []
    for row, (case, choice) in enumerate(zip(cases, checked.choices, strict=True)):
        values, unconfirmed = choice.values, tuple[str, ...]()
        if choice.unconfirmed:
            unconfirmed = tuple(name for name in values if name in choice.unconfirmed)
            flags[row] = [_marked(flag, choice) for flag in flags[row]]
        if choice.results:
            ratios[row] |= _ratios_of_images(choice)
        missing, refused = _absent_views(case, choice)
        exam = Exam(
            name=case.name,
            id=case.id,
            fetus=case.fetus,
            sex=case.sex,
            scan_date=case.scan_date,
            growth_chart=chart,
            has_unread_flow=case.has_unread_flow,
            is_multiple=case.is_multiple,
            chorionicity=case.chorionicity,
            dating=datings[row],
            dates=case.dates,
            measurements={name: values[name] for name in QUANTITIES if name in values},
            ratios=ratios[row],
            age=composites[row],
            ages=tuple(further_ages[row]),
            redating=redatings[row],
            weights=tuple(weights[row]),
            growth=growths[row],
            flags=tuple(flags[row]),
            possible_flags=(*possible.get(row, ()), *possibly_beyond.get(row, ())),
            conflicts=tuple(choice.conflicts),
            unconfirmed=unconfirmed,
            missing_views=missing,
            refused_views=refused,
            views=_views(row, choice, left_out_growth) if choice.results else (),
            values_not_used=tuple(choice.reported),
            results=case.results,
        )
        remarked = remarks.notices(exam, row in far_out_rows, case.prefers_reported)
        notices = (*case.notices, *choice.notices, *remarked)
        exams.append(replace(exam, notices=notices) if notices else exam)
    return exams
