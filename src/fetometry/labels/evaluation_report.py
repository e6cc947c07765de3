"""An evaluation as tables and files."""

import json
from collections import defaultdict
from dataclasses import asdict

from fetometry.labels.evaluation import Evaluation
from fetometry.labels.evaluation_figures import (
    bland_altman_png,
    sorted_errors_png,
    worst_cases_png,
)
from fetometry.labels.scores import Case, Errors, LabelAgreement
from fetometry.reports.sheets import markdown_table, table_bytes

_SUMMARY_NAME, _CASES_NAME = "summary.json", "cases.csv"
_PICTURES = {
    "sorted-errors.png": sorted_errors_png,
    "bland-altman.png": bland_altman_png,
    "worst-cases.png": worst_cases_png,
}
FILE_NAMES = (_SUMMARY_NAME, _CASES_NAME, *_PICTURES)
_ERROR_COLUMNS = ("Mean", "Median", "95th", "Bias", "Agreement")


def _error_cells(errors: Errors | None) -> list[str]:
    if errors is None:
        return ["" for _ in _ERROR_COLUMNS]
    low, high = errors.limits_of_agreement
    return [
        f"{errors.mean:.2f}",
        f"{errors.median:.2f}",
        f"{errors.p95:.2f}",
        f"{errors.bias:+.2f}",
        f"{low:+.1f} to {high:+.1f}",
    ]


def _shown(value: float | None, spec: str = ".1%") -> str:
    return "" if value is None else format(value, spec)


def _percent_table(agreements: list[LabelAgreement]) -> str:
    columns = "Error in %", "Scans", "Refused", *_ERROR_COLUMNS, "Worst", "In interval"
    rows = [
        (
            f"{row.measure}, {row.group}",
            row.scans,
            _shown(row.refused_share),
            *_error_cells(row.percent),
            _shown(row.worst_percent, ".1f"),
            _shown(row.inside_interval_share),
        )
        for row in agreements
    ]
    return markdown_table(columns, rows)


def _mm_table(agreements: list[LabelAgreement]) -> str:
    rows = [(f"{row.measure}, {row.group}", *_error_cells(row.mm)) for row in agreements if row.mm]
    return markdown_table(("Error in mm", *_ERROR_COLUMNS), rows)


def _centres_table(evaluation: Evaluation) -> str:
    rows = [
        (
            f"{row.structure}, {row.group}",
            row.scans,
            _shown(row.refused_share),
            _shown(row.hit_share),
            _shown(row.mean_radii, ".3f"),
        )
        for row in evaluation.localisations()
    ]
    return markdown_table(("Centre", "Scans", "Refused", "Hits", "Mean error, radii"), rows)


def _views_table(evaluation: Evaluation) -> str:
    columns = "Views", "Scans", "Plane right", "Refused", "Measured as another plane"
    rows = [
        (
            row.group,
            row.scans,
            _shown(row.right_share),
            _shown(row.refused_share),
            row.measured_as_another_plane,
        )
        for row in evaluation.recognitions()
    ]
    return markdown_table(columns, rows)


def _unscored_note(evaluation: Evaluation) -> str:
    count = len(evaluation.pairs) - len(evaluation.drawn_by_people)
    if not count:
        return ""
    return (
        f"Model-labelled scans, whose shapes are not scored because a model drew them: {count:,}. "
        "The errors are of the other scans alone. If those were corrected because the model was "
        "wrong, they overstate its usual error."
    )


def summary_text(evaluation: Evaluation) -> str:
    agreements = evaluation.agreements()
    tables = [
        _percent_table(agreements),
        _mm_table(agreements),
        _centres_table(evaluation),
        _views_table(evaluation),
        _unscored_note(evaluation),
    ]
    return "\n\n".join(table for table in tables if table)


def _summary_json(evaluation: Evaluation) -> bytes:
    summary = {
        "model": evaluation.engine.model_id,
        "model_labelled_scans": len(evaluation.pairs) - len(evaluation.drawn_by_people),
        "agreement": [asdict(row) for row in evaluation.agreements()],
        "centres": [asdict(row) for row in evaluation.localisations()],
        "views": [asdict(row) for row in evaluation.recognitions()],
    }
    return json.dumps(summary, indent=1).encode()


def _cases_csv(cases: list[Case]) -> bytes:
    columns = "image", "measure", "labelled", "found", "error_percent", "reason"
    rows = []
    for case in cases:
        error_percent = case.error_percent if case.found else None
        result = case.result
        rows.append(
            (result.source, case.measure, case.truth, case.found, error_percent, result.reason)
        )
    return table_bytes(columns, rows)


def report_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By name. With nothing measured there are no pictures."""
    cases = evaluation.cases()
    files = {_SUMMARY_NAME: _summary_json(evaluation), _CASES_NAME: _cases_csv(cases)}
    measured = defaultdict(list)
    for case in cases:
        if case.found:
            measured[case.measure].append(case)
    if measured:
        for name, draw in _PICTURES.items():
            files[name] = draw(measured)
    return files
