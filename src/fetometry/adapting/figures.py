"""The figures by which models are compared on held-out patients."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from statistics import fmean

from fetometry import obstetrics
from fetometry.adapting.estimates import (
    Estimate,
    Sample,
    mean_estimate,
    percent_estimate,
    sd_estimate,
)
from fetometry.adapting.inputs import ADAPTED_MEASURES, InputUse
from fetometry.adapting.trials import Attempt, ModelTrial

REFERENCE_WEEKS = 32
ALL, WEIGHT = "all", "EFW"
"""What a figure is of, if not of one measure."""


class Statistic(StrEnum):
    """All are percentages, but for the two centiles."""

    MEASURED = "measured"
    BIAS = "bias"
    MEAN_ERROR = "mean_error"
    SCATTER = "scatter"
    INSIDE_INTERVAL = "inside_interval"
    INTERVAL_REACH = "interval_reach"
    FIFTIETH_CENTILE = "fiftieth_centile"
    TENTH_CENTILE = "tenth_centile"
    COMPLETE = "all_three_measured"
    GROSS = "gross"
    UNLABELLED_MEASURED = "unlabelled_views_measured"
    UNCERTAIN_MEASURED = "uncertain_views_measured"
    OTHERS_MEASURED = "other_views_measured"
    MEASURED_ELSEWHERE = "measured_elsewhere"
    TRACE_PULL = "trace_pull"


Figures = dict[tuple[str, Statistic], Estimate]
_Rows = Iterator[tuple[Statistic, Estimate | None]]
_CENTILES = {Statistic.FIFTIETH_CENTILE: 50, Statistic.TENTH_CENTILE: 10}
_MEDIAN_CENTILE = 50
_SHARES_MEASURED = {
    Statistic.UNLABELLED_MEASURED: InputUse.STANDARD_VIEW,
    Statistic.UNCERTAIN_MEASURED: InputUse.UNCERTAIN_VIEW,
    Statistic.OTHERS_MEASURED: InputUse.OTHER_VIEW,
}


def sample_of(attempts: Iterable[Attempt], value_of: Callable[[Attempt], float | None]) -> Sample:
    values = ((each.scan.patient, value_of(each)) for each in attempts)
    return [(patient, value) for patient, value in values if value is not None]


def _in_percent(shares: Sample) -> Sample:
    return [(patient, 100 * share) for patient, share in shares]


def _error_rows(errors: Sample) -> _Rows:
    sizes = [(patient, abs(error)) for patient, error in errors]
    yield Statistic.BIAS, mean_estimate(errors)
    yield Statistic.MEAN_ERROR, mean_estimate(sizes, least=0)
    yield Statistic.SCATTER, sd_estimate(errors)


def _measure_rows(attempts: list[Attempt]) -> _Rows:
    yield Statistic.MEASURED, percent_estimate(sample_of(attempts, lambda each: each.is_measured))
    yield from _error_rows(sample_of(attempts, lambda each: each.error_percent))
    inside = sample_of(attempts, lambda each: each.is_inside_interval)
    yield Statistic.INSIDE_INTERVAL, percent_estimate(inside)
    reaches = _in_percent(sample_of(attempts, lambda each: each.margin))
    yield Statistic.INTERVAL_REACH, mean_estimate(reaches, least=0)


def _full_exams(attempts: list[Attempt]) -> dict[int, dict[str, list[Attempt]]]:
    """For each woman who has a head, an abdomen and a femur among these, hers by their measure."""
    exams: dict[int, dict[str, list[Attempt]]] = defaultdict(lambda: defaultdict(list))
    for each in attempts:
        name = ADAPTED_MEASURES[each.scan.plane]
        exams[each.scan.patient][name].append(each)
    return {patient: exam for patient, exam in exams.items() if len(exam) == len(ADAPTED_MEASURES)}


def _is_fully_measured(exam: dict[str, list[Attempt]]) -> bool:
    return all(any(each.is_measured for each in of_view) for of_view in exam.values())


def _weight_g(ratios: dict[str, float]) -> float:
    """Of an average fetus whose lengths are each multiplied by a ratio."""
    mm = {
        name: ratio * obstetrics.size_at_centile(name, _MEDIAN_CENTILE, REFERENCE_WEEKS)
        for name, ratio in ratios.items()
    }
    return float(obstetrics.hadlock_weight_g(hc_mm=mm["HC"], ac_mm=mm["AC"], fl_mm=mm["FL"]))


def _mean_ratio(attempts: list[Attempt]) -> float:
    return fmean(each.ratio for each in attempts if each.ratio)


def _weight_ratios(attempts: list[Attempt]) -> Sample:
    """Each woman's errors are put on an average fetus, so neither a scale nor a date is needed."""
    usual_g = _weight_g(dict.fromkeys(ADAPTED_MEASURES.values(), 1))
    compared = [each for each in attempts if each.ratio]
    weight_ratios = []
    for patient, exam in _full_exams(compared).items():
        length_ratios = {name: _mean_ratio(of_view) for name, of_view in exam.items()}
        weight_ratios.append((patient, _weight_g(length_ratios) / usual_g))
    return weight_ratios


def _weight_rows(attempts: list[Attempt]) -> _Rows:
    ratios = _weight_ratios(attempts)
    yield from _error_rows([(patient, 100 * (ratio - 1)) for patient, ratio in ratios])
    for statistic, centile in _CENTILES.items():
        true_g = obstetrics.size_at_centile(WEIGHT, centile, REFERENCE_WEEKS)
        placed = [
            (patient, float(obstetrics.centile(WEIGHT, ratio * true_g, REFERENCE_WEEKS)))
            for patient, ratio in ratios
        ]
        yield statistic, mean_estimate(placed, least=0, most=100)


def _overall_rows(trial: ModelTrial, with_calipers: list[Attempt]) -> _Rows:
    exams = _full_exams(with_calipers)
    complete = [(patient, _is_fully_measured(exam)) for patient, exam in exams.items()]
    yield Statistic.COMPLETE, percent_estimate(complete)
    yield Statistic.GROSS, percent_estimate(sample_of(with_calipers, lambda each: each.is_gross))
    for statistic, use in _SHARES_MEASURED.items():
        of_use = [each for each in trial.attempts if each.scan.source.use == use]
        yield statistic, percent_estimate(sample_of(of_use, lambda each: each.is_measured))
    elsewhere = sample_of(with_calipers, lambda each: each.is_measured_elsewhere)
    yield Statistic.MEASURED_ELSEWHERE, percent_estimate(elsewhere)
    pulls = _in_percent(sample_of(with_calipers, lambda each: each.trace_pull))
    yield Statistic.TRACE_PULL, mean_estimate(pulls)


def figures_of(trial: ModelTrial) -> Figures:
    """A figure that no scan bears on is left out."""
    with_calipers = [each for each in trial.attempts if each.scan.has_calipers]
    rows = {
        name: _measure_rows([each for each in with_calipers if each.scan.plane == plane])
        for plane, name in ADAPTED_MEASURES.items()
    }
    rows[WEIGHT] = _weight_rows(with_calipers)
    rows[ALL] = _overall_rows(trial, with_calipers)
    return {
        (subject, statistic): estimate
        for subject, own in rows.items()
        for statistic, estimate in own
        if estimate
    }
