"""The notices on an assessed exam: what became of its inputs, and why an answer is missing."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from fetometry.engines.model_files import is_adapted
from fetometry.exams import dating_notices
from fetometry.exams.choice import gap
from fetometry.exams.choosing import has_open_calipers
from fetometry.exams.exam import Exam
from fetometry.exams.views import UNSCALED
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import SOURCE_NAMES, WEAKNESSES, Observation, Source, ViewRank
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Pooling
from fetometry.model.units import DAYS_PER_WEEK, MM_PER_CM
from fetometry.model.vocabulary import ChartName, Status
from fetometry.obstetrics.age import DATING_MEASURES, HADLOCK_WEEKS
from fetometry.obstetrics.chart_file import chart_of
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.weight import LEAST_WEIGHABLE_MM

_ON_EVERY_CHART = ("HC", "AC", "FL")
"""A user's own chart may lack even these, which must then be said."""

UNSCALED_SCANS = NoticeKind(
    "unscaled-scans",
    "{count} of the measured scans have no scale and are not used.",
    command="Give the scale.",
    page="Use Set scale.",
)
UNREAD_FILES = NoticeKind("unread-files", "{count} of the files could not be read.")
ADAPTED_MODEL = NoticeKind(
    "adapted-model",
    "The scans were measured by a model that was adapted to one site. It follows that site's "
    "operators, and on scans from any other it can make a small fetus look normal.",
)
WEAK_VIEW = NoticeKind("weak-view", "The {plane} view is used as there is no better, but {why}.")
CANDIDATE_VIEW = NoticeKind(
    "candidate-view", "The {plane} view is only a candidate: it may not be the standard view."
)
TYPED_REPLACES = NoticeKind(
    "typed-replaces", "The typed {name} replaces the one measured on the scans."
)
REPORTED_USED = NoticeKind(
    "reported-values", "{names}: as reported in {origin}, since the scans give no value to trust."
)
REPORTED_AS_ASKED = NoticeKind("reported-values", "{names}: as reported in {origin}.")
REPORTED_DIFFERS = NoticeKind(
    "reported-differs", "{name} is {reported} in {origin}, but {used} is used."
)
CALCULATED_DIFFERS = NoticeKind(
    "reported-differs", "{name} would be {reported} by the other values, but {used} was typed."
)
OPEN_CALIPERS = NoticeKind(
    "bpd-calipers-unknown",
    "BPD {mm:.1f} mm in {origin} is not used, as its calipers are not stated.",
    command="Give --bpd-convention.",
)
UNCONFIRMED = NoticeKind(
    "unconfirmed",
    "Nothing is derived from {names} until someone confirms it{remedy}.",
    command=": accept its view in review, or type the value",
    page=": open the view marked “confirm?”, check it, and press Confirm",
)
OUTSIDE_AGE_FORMULAS = NoticeKind(
    "outside-age-formula",
    "The size is outside the {first} to {last} weeks that the age formulas cover.",
)
TOO_SMALL_TO_WEIGH = NoticeKind(
    "outside-weight-formula",
    "{name} {mm:.1f} mm is too small for the weight formulas.",
)
MAYBE_CENTIMETRES = replace(TOO_SMALL_TO_WEIGH, command="If it is in centimetres, give {mm:.4g}cm.")
OTHER_CHART = NoticeKind(
    "other-chart",
    "The {chart} chart can{remedy}.",
    command=": give --chart {chart}",
    page=": choose it under Chart",
)
NO_OTHER_CHART = NoticeKind("no-other-chart", "No chart here can.")
SIZE_OFF_CHART = NoticeKind(
    "outside-chart",
    "This chart does not cover {age} for {names}, so it cannot tell whether that is small or "
    "large. {other_chart}",
)
WEIGHT_OFF_CHART = NoticeKind(
    "no-weight-centile",
    "The weight has no centile: this chart {why}, so it cannot tell whether {grams:.0f} g is "
    "small or large. {other_chart}",
)


def _view_notices(exam: Exam, prefers_reported: bool) -> Iterator[Notice]:
    left_out = [view.left_out.kind for view in exam.views if view.left_out]
    if unscaled := left_out.count(UNSCALED):
        yield UNSCALED_SCANS(count=unscaled)
    if unread := sum(result.status == Status.ERROR for result in exam.results):
        yield UNREAD_FILES(count=unread)
    if any(is_adapted(view.result.model or "") for view in exam.views):
        yield ADAPTED_MODEL()
    ranks = {view.result.plane: view.result.rank for view in exam.views if not view.left_out}
    for plane, rank in ranks.items():
        if rank == ViewRank.CANDIDATE:
            yield CANDIDATE_VIEW(plane=plane)
        elif rank in WEAKNESSES:
            yield WEAK_VIEW(plane=plane, why=WEAKNESSES[rank])
    reported = defaultdict(list)
    for name, pooled in exam.measurements.items():
        is_on_scans = any(name in view.result.measurements for view in exam.views)
        if pooled.source == Source.TYPED and is_on_scans:
            yield TYPED_REPLACES(name=name)
        elif pooled.is_reported and name in PLANE_OF:
            reported[pooled.source].append(name)
    for source, names in reported.items():
        has_scans = any(result.was_examined for result in exam.results)
        kind = REPORTED_USED if has_scans and not prefers_reported else REPORTED_AS_ASKED
        yield kind(names=tuple(names), origin=SOURCE_NAMES[source])
    if exam.unconfirmed:
        yield UNCONFIRMED(names=exam.unconfirmed)


def _is_far_from(used: float, unused: Observation) -> bool:
    """Where the largest or smallest value counts, the others are expected to differ."""
    quantity = QUANTITIES[unused.quantity]
    is_far = quantity.max_repeat_gap < gap(used, unused.value) < math.inf
    return is_far and quantity.pooling == Pooling.MEAN


def _unused_value_notices(exam: Exam) -> Iterator[Notice]:
    for unused in exam.values_not_used:
        name, origin = unused.quantity, SOURCE_NAMES[unused.source]
        used = exam.measurements.get(name)
        if has_open_calipers(unused) and used is None and name not in exam.withheld:
            yield OPEN_CALIPERS(mm=unused.value, origin=origin)
        elif used and _is_far_from(used.value, unused):
            # Nothing is typed twice, so a typed value that lost to another was calculated.
            is_calculated = unused.source == used.source == Source.TYPED and not used.is_derived
            kind = CALCULATED_DIFFERS if is_calculated else REPORTED_DIFFERS
            yield kind(
                name=QUANTITIES[name].label,
                reported=QUANTITIES[name].unit.text(unused.value),
                origin=origin,
                used=QUANTITIES[name].unit.text(used.value),
            )


def _range_notices(exam: Exam) -> Iterator[Notice]:
    is_held = exam.conflicts or exam.unconfirmed
    if exam.age is None and not is_held and exam.measurements.keys() & DATING_MEASURES:
        first, last = HADLOCK_WEEKS
        yield OUTSIDE_AGE_FORMULAS(first=first, last=last)
    if exam.weights:
        return
    for name, least_mm in LEAST_WEIGHABLE_MM.items():
        pooled = exam.measurements.get(name)
        if pooled and pooled.value < least_mm:
            first_week, _ = HADLOCK_WEEKS
            _, most_mm = QUANTITIES[name].plausible
            is_early = exam.dating is not None and exam.dating.age_days < DAYS_PER_WEEK * first_week
            fits_as_cm = MM_PER_CM * pooled.value <= most_mm
            kind = MAYBE_CENTIMETRES if fits_as_cm and not is_early else TOO_SMALL_TO_WEIGH
            yield kind(name=name, mm=pooled.value)


def _other_chart(name: str, age_days: int, formula: str | None = None) -> Notice:
    for other in ChartName:
        chart = chart_of(other)
        if name not in chart.curves or (formula and not chart.takes(formula)):
            continue
        first, last = chart.curves[name].weeks
        if first <= age_days / DAYS_PER_WEEK <= last:
            return OTHER_CHART(chart=other)
    return NO_OTHER_CHART()


def _chart_notices(exam: Exam, age_days: int) -> Iterator[Notice]:
    """A value with no centile must not pass for an ordinary one."""
    chart = exam.growth_chart
    unplaced = [
        name
        for name in exam.measurements
        if name not in exam.growth and (name in chart.curves or name in _ON_EVERY_CHART)
        if name != "CRL"
    ]
    if unplaced:
        yield SIZE_OFF_CHART(
            age=weeks_and_days(age_days),
            names=tuple(QUANTITIES[name].label for name in unplaced),
            other_chart=_other_chart(unplaced[0], age_days),
        )
    weight = None if "EFW" in exam.growth else exam.weight
    if weight:
        why = f"needs {chart.weight_formula}"
        if chart.takes(weight.formula):
            why = f"does not cover {weeks_and_days(age_days)}"
        other_chart = _other_chart("EFW", age_days, weight.formula)
        yield WEIGHT_OFF_CHART(why=why, grams=weight.grams, other_chart=other_chart)


def notices(exam: Exam, is_all_far_out: bool, prefers_reported: bool) -> list[Notice]:
    found: list[Notice] = []
    if exam.results:
        found += _view_notices(exam, prefers_reported)
    if exam.values_not_used:
        found += _unused_value_notices(exam)
    found += _range_notices(exam)
    found += dating_notices.claim_notices(exam)
    if exam.dating and not exam.dating.is_from_this_scan:
        if len(exam.growth) <= len(exam.measurements):
            found += _chart_notices(exam, exam.dating.age_days)
        found += dating_notices.size_notices(exam, is_all_far_out)
    return found
