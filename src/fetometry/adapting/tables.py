"""A study as plain rows: one for each figure, and one for each input."""

from collections.abc import Iterator

from fetometry.adapting.inputs import ADAPTED_MEASURES
from fetometry.adapting.procedure import SiteStudy
from fetometry.adapting.trials import ModelKind

Row = dict[str, object]
_ERROR_COLUMNS = {kind: f"{kind.name.lower()}_error_percent" for kind in ModelKind}
INPUT_COLUMNS = (
    *("number", "source", "frame", "pane", "patient", "use", "measure", "reason"),
    *_ERROR_COLUMNS.values(),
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


def input_table(study: SiteStudy) -> Iterator[Row]:
    errors = {
        (column.trial.kind, attempt.scan.number): round(attempt.error_percent, 2)
        for column in study.columns
        for attempt in column.trial.attempts
        if attempt.error_percent is not None
    }
    for number, each in enumerate(study.site.inputs, 1):
        result = each.result
        measure = ADAPTED_MEASURES.get(each.plane)
        cells = [number, result.source, result.frame, result.pane, each.patient, each.use.value]
        cells += [measure, result.reason, *(errors.get((kind, number)) for kind in ModelKind)]
        yield dict(zip(INPUT_COLUMNS, cells, strict=True))
