"""Whether an adapted model is better: it must surely gain something, and lose nothing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from fetometry.adapting.estimates import Estimate, mean_estimate
from fetometry.adapting.figures import ALL, Figures, Statistic, figures_of, sample_of
from fetometry.adapting.inputs import ADAPTED_MEASURES, InputUse
from fetometry.adapting.trials import Attempt, ModelTrial
from fetometry.model.notices import Notice, NoticeKind

LEAST_GAIN_POINTS = 0.2
MOST_ADDED_ERROR_POINTS = 0.5
MOST_LOST_POINTS, MOST_ADDED_WRONG_POINTS = 2, 1
LEAST_TELLING_SCANS = 3
"""One or two scans that lie near a limit fall either way by chance."""
LEAST_COVERAGE_PERCENT = 92
MOST_TRACE_PULL_PERCENT = 10
MOST_HABIT_PERCENT = 15

SMALLER_ERROR = NoticeKind("smaller-error", "its mean error is {points:.1f} points smaller")
MORE_MEASURED = NoticeKind("more-measured", "it measures {points:.0f} more views in a hundred")
TRUER_INTERVALS = NoticeKind("truer-intervals", "its intervals hold the calipers more often")
LARGER_ERROR = NoticeKind("larger-error", "its error in {name} is {points:.1f} points larger")
VIEWS_LOST = NoticeKind("views-lost", "it measures {count} fewer of the site's standard views")
LOST_ELSEWHERE = NoticeKind(
    "lost-elsewhere", "it measures {count} fewer scans as they would look on other scanners"
)
MORE_WRONG = NoticeKind(
    "more-wrong", "it measures {count} more scans that are other views, or far from their calipers"
)
NARROW_INTERVALS = NoticeKind("narrow-intervals", "its intervals hold the calipers too seldom")
FOLLOWS_TRACES = NoticeKind(
    "follows-traces", "its outlines follow the traces of erased calipers, by {percent:.0f}%"
)
NO_HABIT = NoticeKind(
    "no-habit",
    "the labels of {name} are {percent:.0f}% from the first model's lengths, which is too far for "
    "a habit, so look at the worst cases",
)
_Value = Callable[[Attempt], float | None]


@dataclass(frozen=True, slots=True)
class Appraisal:
    """A model's trial, and how it compares with that of the model that it came from."""

    trial: ModelTrial
    figures: Figures
    gains: tuple[Notice, ...] = ()
    harms: tuple[Notice, ...] = ()

    @property
    def is_better(self) -> bool:
        return bool(self.gains) and not self.harms


def _rise(before: ModelTrial, after: ModelTrial, value_of: _Value) -> Estimate | None:
    """The mean change, over the scans on which both models have that value."""
    changes = []
    for old, new in zip(before.attempts, after.attempts, strict=True):
        old_value, new_value = value_of(old), value_of(new)
        if old_value is not None and new_value is not None:
            changes.append((old.scan.patient, new_value - old_value))
    return mean_estimate(changes)


def _fall(before: ModelTrial, after: ModelTrial, value_of: _Value) -> Estimate | None:
    return _rise(after, before, value_of)


def _error_size(attempt: Attempt) -> float | None:
    return None if attempt.error_percent is None else abs(attempt.error_percent)


def _is_view_measured(attempt: Attempt) -> bool | None:
    is_view = attempt.scan.has_calipers or attempt.scan.source.use == InputUse.STANDARD_VIEW
    return attempt.is_measured if is_view else None


def _is_wrong(attempt: Attempt) -> bool | None:
    if attempt.scan.source.use == InputUse.OTHER_VIEW:
        return attempt.is_measured
    return attempt.is_gross if attempt.scan.is_labelled else None


def _telling_count(change: Estimate | None, most_points: float) -> int:
    """How many scans a change in a share stands for, or 0 if it is too small to tell of."""
    if change is None or 100 * change.value <= most_points:
        return 0
    count = round(change.value * change.count)
    return count if count >= LEAST_TELLING_SCANS else 0


def _covers_too_little(trial: ModelTrial) -> bool:
    shortfalls = [
        (each.scan.patient, LEAST_COVERAGE_PERCENT / 100 - each.is_inside_interval)
        for each in trial.attempts
        if each.is_inside_interval is not None
    ]
    shortfall = mean_estimate(shortfalls)
    return shortfall is not None and shortfall.is_surely_above_zero


def _gains(before: ModelTrial, after: ModelTrial) -> Iterator[Notice]:
    fall = _fall(before, after, _error_size)
    if fall and fall.is_surely_above_zero and fall.value >= LEAST_GAIN_POINTS:
        yield SMALLER_ERROR(points=fall.value)
    measured = _rise(before, after, _is_view_measured)
    if measured and measured.is_surely_above_zero:
        yield MORE_MEASURED(points=100 * measured.value)
    if _covers_too_little(before) and not _covers_too_little(after):
        yield TRUER_INTERVALS()


def _harms_to_lengths(before: ModelTrial, after: ModelTrial) -> Iterator[Notice]:
    for plane, name in ADAPTED_MEASURES.items():
        old, new = before.on_view(plane), after.on_view(plane)
        bias = mean_estimate(sample_of(old.attempts, lambda each: each.error_percent))
        if bias and abs(bias.value) > MOST_HABIT_PERCENT:
            yield NO_HABIT(name=name, percent=abs(bias.value))
        rise = _rise(old, new, _error_size)
        if rise and rise.value > MOST_ADDED_ERROR_POINTS:
            yield LARGER_ERROR(name=name, points=rise.value)


def _harms_to_views(before: ModelTrial, after: ModelTrial) -> Iterator[Notice]:
    lost = _fall(before, after, _is_view_measured)
    if count := _telling_count(lost, MOST_LOST_POINTS):
        yield VIEWS_LOST(count=count)
    lost_elsewhere = _fall(before, after, lambda each: each.is_measured_elsewhere)
    if count := _telling_count(lost_elsewhere, MOST_LOST_POINTS):
        yield LOST_ELSEWHERE(count=count)
    added_wrong = _rise(before, after, _is_wrong)
    if count := _telling_count(added_wrong, MOST_ADDED_WRONG_POINTS):
        yield MORE_WRONG(count=count)


def _harms(before: ModelTrial, after: ModelTrial, figures: Figures) -> Iterator[Notice]:
    yield from _harms_to_lengths(before, after)
    yield from _harms_to_views(before, after)
    if _covers_too_little(after):
        yield NARROW_INTERVALS()
    pull = figures.get((ALL, Statistic.TRACE_PULL))
    added_pull = _rise(before, after, lambda each: each.trace_pull)
    is_learned = added_pull is not None and added_pull.is_surely_above_zero
    if pull and is_learned and pull.value > MOST_TRACE_PULL_PERCENT:
        yield FOLLOWS_TRACES(percent=pull.value)


def compared(before: ModelTrial, after: ModelTrial) -> Appraisal:
    figures = figures_of(after)
    harms = tuple(_harms(before, after, figures))
    return Appraisal(after, figures, tuple(_gains(before, after)), harms)


def best_of(candidates: Sequence[Appraisal]) -> Appraisal | None:
    """They come from the least changed to the most. A later one must have the smaller error."""
    best = None
    for candidate in candidates:
        if not candidate.is_better:
            continue
        rise = _rise(best.trial, candidate.trial, _error_size) if best else None
        if rise is None or rise.value < 0:
            best = candidate
    return best
