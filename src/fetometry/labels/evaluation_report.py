"""An evaluation as tables and pictures."""

import io
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fetometry.labels.evaluation import Evaluation
from fetometry.labels.scores import Case, Errors
from fetometry.reports.sheets import markdown_table, printable, table_bytes
from fetometry.scans.reading import read

FILE_NAMES = (
    "summary.json",
    "cases.csv",
    "sorted-errors.png",
    "bland-altman.png",
    "worst-cases.png",
)
_WORST_PER_MEASURE = 5


def _error_cells(summary: Errors | None) -> list[str]:
    if summary is None:
        return [""] * 5
    low, high = summary.limits_of_agreement
    return [
        f"{summary.mean:.2f}",
        f"{summary.median:.2f}",
        f"{summary.p95:.2f}",
        f"{summary.bias:+.2f}",
        f"{low:+.1f} to {high:+.1f}",
    ]


def _shown(value: float | None, spec: str = ".1%") -> str:
    return "" if value is None else format(value, spec)


def summary_text(evaluation: Evaluation) -> str:
    agreements = evaluation.agreements()
    columns = ("Mean", "Median", "95th", "Bias", "Agreement")
    tables = [
        markdown_table(
            ("Error in %", "Scans", "Refused", *columns, "Worst", "In interval"),
            (
                (
                    f"{a.measure}, {a.group}",
                    a.scans,
                    _shown(a.refused_share),
                    *_error_cells(a.percent),
                    _shown(a.worst_percent, ".1f"),
                    _shown(a.inside_interval_share),
                )
                for a in agreements
            ),
        ),
        markdown_table(
            ("Error in mm", *columns),
            ((f"{a.measure}, {a.group}", *_error_cells(a.mm)) for a in agreements if a.mm),
        ),
        markdown_table(
            ("Centre", "Scans", "Refused", "Hits", "Mean error, radii"),
            (
                (
                    f"{c.structure}, {c.group}",
                    c.scans,
                    _shown(c.refused_share),
                    _shown(c.hit_share),
                    _shown(c.mean_radii, ".3f"),
                )
                for c in evaluation.localisations()
            ),
        ),
        markdown_table(
            ("Views", "Scans", "Plane right", "Refused", "Measured as another plane"),
            (
                (
                    r.group,
                    r.scans,
                    _shown(r.right_share),
                    _shown(r.refused_share),
                    r.measured_as_another_plane,
                )
                for r in evaluation.recognitions()
            ),
        ),
    ]
    return "\n\n".join(filter(None, tables))


def _sorted_errors(by_measure: dict[str, list[Case]]) -> Figure:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for measure, cases in by_measure.items():
        axes.plot(
            np.linspace(0, 1, len(cases)),
            sorted(abs(case.error_percent) for case in cases),
            label=measure,
        )
    axes.set(xlabel="Share of measured scans", ylabel="Error, %", xlim=(0, 1), ylim=(0, None))
    axes.legend()
    return figure


def _bland_altman(axes: Axes, measure: str, cases: list[Case]) -> None:
    scaled = [case for case in cases if not np.isnan(case.truth_mm)]
    truths = np.array([case.truth_mm for case in scaled] or [case.truth for case in cases])
    errors = truths * [case.error_percent / 100 for case in scaled or cases]
    summary = Errors.of(errors.tolist())
    unit = "mm" if scaled else "px or ratio"
    assert summary is not None
    axes.scatter(truths + errors / 2, errors, s=8)
    for level, style in zip(
        (summary.bias, *summary.limits_of_agreement), ("-", "--", "--"), strict=True
    ):
        axes.axhline(level, color="grey", linestyle=style)
    axes.set(title=measure, xlabel=f"Mean of both, {unit}", ylabel="Found less labelled")


def _worst(row: Sequence[Axes], cases: list[Case]) -> None:
    for axes in row:
        axes.set_axis_off()
    for axes, case in zip(
        row, sorted(cases, key=lambda case: -abs(case.error_percent)), strict=False
    ):
        axes.imshow(read(case.label.image).frame(), cmap="gray")
        for shapes, colour in ((case.label.shapes, "cyan"), (case.result.shapes, "gold")):
            for shape in shapes.values():
                axes.plot(*shape.outline(120).T, color=colour, linewidth=0.8)
        title = (
            f"{case.measure} {case.error_percent:+.1f}%  {printable(case.label.image.name)[:30]}"
        )
        axes.set_title(title, fontsize=8, parse_math=False)


def _png(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="png")
    return file.getvalue()


def report_files(evaluation: Evaluation) -> dict[str, bytes]:
    """By name. With nothing measured there are no pictures."""
    summary = {
        "model": evaluation.pairs[0][1].model,
        "agreement": list(map(asdict, evaluation.agreements())),
        "centres": list(map(asdict, evaluation.localisations())),
        "views": list(map(asdict, evaluation.recognitions())),
    }
    rows, by_measure = [], defaultdict(list)
    for case in evaluation.cases():
        error_percent = case.found and case.error_percent
        rows.append(
            (
                case.result.source,
                case.measure,
                case.truth,
                case.found,
                error_percent,
                case.result.reason,
            )
        )
        if case.found:
            by_measure[case.measure].append(case)
    columns = "image", "measure", "labelled", "found", "error_percent", "reason"
    tables = json.dumps(summary, indent=1).encode(), table_bytes(columns, rows)
    if not by_measure:
        return dict(zip(FILE_NAMES, tables, strict=False))
    count = len(by_measure)
    agreement = Figure(figsize=(4 * count, 3.5), layout="constrained")
    for axes, (measure, cases) in zip(
        agreement.subplots(1, count, squeeze=False)[0], by_measure.items(), strict=True
    ):
        _bland_altman(axes, measure, cases)
    sheet = Figure(figsize=(3.4 * _WORST_PER_MEASURE, 2.6 * count + 0.3), layout="constrained")
    sheet.suptitle("Worst cases: labels in cyan, found in yellow")
    for row, cases in zip(
        sheet.subplots(count, _WORST_PER_MEASURE, squeeze=False), by_measure.values(), strict=True
    ):
        _worst(row, cases)
    pictures = map(_png, (_sorted_errors(by_measure), agreement, sheet))
    return dict(zip(FILE_NAMES, (*tables, *pictures), strict=True))
