"""A study as plain rows: one for each figure, and one for each input."""

from collections.abc import Iterator

from fetometry.adapting.inputs import ADAPTED_MEASURES
from fetometry.adapting.procedure import SiteStudy
from fetometry.adapting.trials import Attempt, ModelKind

Row = dict[str, object]
_ATTEMPT_COLUMNS = ("error_percent", "refusal")
INPUT_COLUMNS = (
    *("number", "source", "frame", "pane", "patient", "use", "measure", "reason"),
    *(f"{kind.name.lower()}_{column}" for kind in ModelKind for column in _ATTEMPT_COLUMNS),
)


def figure_table(study: SiteStudy) -> Iterator[Row]:
    for column in study.columns:
        for (subject, statistic), estimate in column.figures.items():
            low, high = estimate.interval or (None, None)
            yield {
                "model": column.trial.kind.value,
                "measure": subject,
                "figure": statistic.value,
                "value": estimate.value,
                "low": low,
                "high": high,
                "n": estimate.count,
            }


def _attempt_cells(attempt: Attempt | None) -> tuple[float | None, str | None]:
    if attempt is None:
        return None, None
    if attempt.error_percent is not None:
        return round(attempt.error_percent, 2), None
    if attempt.is_measured:
        return None, None
    return None, attempt.result.reason or f"taken-for-{attempt.result.plane}"


def input_table(study: SiteStudy) -> Iterator[Row]:
    attempts = {
        (column.trial.kind, attempt.scan.number): attempt
        for column in study.columns
        for attempt in column.trial.attempts
    }
    for number, each in enumerate(study.site.inputs, 1):
        result = each.result
        cells = [number, result.source, result.frame, result.pane, each.patient, each.use.value]
        cells += [ADAPTED_MEASURES.get(each.plane), result.reason]
        for kind in ModelKind:
            cells += _attempt_cells(attempts.get((kind, number)))
        yield dict(zip(INPUT_COLUMNS, cells, strict=True))
