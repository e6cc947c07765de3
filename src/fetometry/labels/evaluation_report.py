"""An evaluation as tables and files."""

import json
import math
from collections import defaultdict
from dataclasses import asdict

from fetometry.labels.evaluation import NOT_LEARNED, Evaluation
from fetometry.labels.evaluation_figures import (
    bland_altman_png,
    sorted_errors_png,
    worst_cases_png,
)
from fetometry.labels.overlap_report import overlap_table, overlaps_csv
from fetometry.labels.scores import Case, Errors, LabelAgreement
from fetometry.reports.sheets import markdown_table, table_bytes

_SUMMARY_NAME, _CASES_NAME, _OVERLAPS_NAME = "summary.json", "cases.csv", "overlaps.csv"
_TABLE_NAMES = _SUMMARY_NAME, _CASES_NAME, _OVERLAPS_NAME
_FORCED_PREFIX = "forced-"
LEFT_OUT_NAME = "left-out.csv"
_PICTURES = {
    "sorted-errors.png": sorted_errors_png,
    "bland-altman.png": bland_altman_png,
    "worst-cases.png": worst_cases_png,
}
FILE_NAMES = (
    *_TABLE_NAMES,
    *_PICTURES,
    *(_FORCED_PREFIX + name for name in _TABLE_NAMES),
    LEFT_OUT_NAME,
)
_CASE_COLUMNS = (
    *("image", "measure", "labelled", "found", "error_percent", "reason"),
    *("labelled_mm", "found_mm", "forced", "learned"),
)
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
        overlap_table(evaluation.overlap_summaries()),
        _centres_table(evaluation),
        _views_table(evaluation),
        _unscored_note(evaluation),
    ]
    return "\n\n".join(table for table in tables if table)


def forced_text(forced: Evaluation) -> str:
    count = sum(result.forced is not None for _, result in forced.pairs)
    if not count:
        return "No forced guess was needed, or none could be made."
    agreements = forced.agreements()
    parts = [
        f"WITH FORCED GUESSES for {count:,} of the refused scans. For benchmarks only:",
        _percent_table(agreements),
        _mm_table(agreements),
        overlap_table(forced.overlap_summaries()),
        _centres_table(forced),
    ]
    return "\n\n".join(part for part in parts if part)


def learned_warning(evaluation: Evaluation) -> str:
    """Where the figures may be of scans that the model has learned from."""
    learned, scans = len(evaluation.learned), len(evaluation.pairs)
    sentences = []
    if learned:
        sentences.append(
            f"The shipped models have learned from {learned:,} of these {scans:,} scans, or from "
            "other scans of the same patients, which flatters the figures."
        )
        if evaluation.is_own_model:
            sentences.append("So has any model that was adapted or fine-tuned from them.")
        elif learned < scans:
            sentences.append(f'The rows marked "{NOT_LEARNED}" leave those out.')
    splits = {label.split for label, _ in evaluation.pairs}
    if evaluation.is_own_model and not splits <= {"test", "val"}:
        sentences.append(
            "These scans are not set aside as a test split. If your model may have learned from "
            "them, the figures flatter it."
        )
    return " ".join(["Warning:", *sentences]) if sentences else ""


def _summary_json(evaluation: Evaluation) -> bytes:
    summary = {
        "model": evaluation.engine.model_id,
        "model_labelled_scans": len(evaluation.pairs) - len(evaluation.drawn_by_people),
        "learned_scans": len(evaluation.learned),
        "forced_scans": sum(result.forced is not None for _, result in evaluation.pairs),
        "agreement": [asdict(row) for row in evaluation.agreements()],
        "overlap": [asdict(row) for row in evaluation.overlap_summaries()],
        "centres": [asdict(row) for row in evaluation.localisations()],
        "views": [asdict(row) for row in evaluation.recognitions()],
    }
    return json.dumps(summary, indent=1).encode()


def _case_cells(case: Case, is_learned: bool) -> dict[str, object]:
    cells: dict[str, object] = {
        "image": case.result.source,
        "measure": case.measure,
        "labelled": case.truth,
        "found": case.found,
        "reason": case.result.reason,
        "forced": case.result.forced is not None,
        "learned": is_learned,
    }
    is_scaled = not math.isnan(case.truth_mm)
    if is_scaled:
        cells["labelled_mm"] = case.truth_mm
    if case.found:
        cells["error_percent"] = case.error_percent
    if case.found and is_scaled:
        cells["found_mm"] = case.found * case.truth_mm / case.truth
    return cells


def _cases_csv(evaluation: Evaluation) -> bytes:
    rows = []
    for case in evaluation.cases():
        cells = _case_cells(case, is_learned=case.label.image in evaluation.learned)
        rows.append([cells.get(column) for column in _CASE_COLUMNS])
    return table_bytes(_CASE_COLUMNS, rows)


def _tables(evaluation: Evaluation) -> dict[str, bytes]:
    return {
        _SUMMARY_NAME: _summary_json(evaluation),
        _CASES_NAME: _cases_csv(evaluation),
        _OVERLAPS_NAME: overlaps_csv(evaluation.overlaps),
    }


def forced_files(forced: Evaluation) -> dict[str, bytes]:
    return {_FORCED_PREFIX + name: content for name, content in _tables(forced).items()}


def report_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By name. With nothing measured there are no pictures."""
    files = _tables(evaluation)
    measured = defaultdict(list)
    for case in evaluation.cases():
        if case.found:
            measured[case.measure].append(case)
    if measured:
        for name, draw in _PICTURES.items():
            files[name] = draw(measured)
    return files
