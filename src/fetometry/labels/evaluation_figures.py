"""An evaluation's pictures. Each takes the measured cases, by their measure."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fetometry.labels.scores import Case, Errors
from fetometry.reports.sheets import printable
from fetometry.scans.reading import read

_WORST_PER_MEASURE = 5
_NAME_CHARACTERS = 30
_OUTLINE_POINTS = 120


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def sorted_errors_png(by_measure: dict[str, list[Case]]) -> bytes:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for measure, cases in by_measure.items():
        errors = sorted(abs(case.error_percent) for case in cases)
        axes.plot(np.linspace(0, 1, len(errors)), errors, label=measure)
    axes.set(xlabel="Share of measured scans", ylabel="Error, %", xlim=(0, 1), ylim=(0, None))
    axes.legend()
    return _png(figure)


def _draw_bland_altman(axes: Axes, measure: str, cases: list[Case]) -> None:
    """In millimetres, if any case has a scale."""
    scaled = [case for case in cases if not np.isnan(case.truth_mm)]
    if scaled:
        cases, unit = scaled, "mm"
        truths = np.array([case.truth_mm for case in cases])
    else:
        unit = "px or ratio"
        truths = np.array([case.truth for case in cases])
    errors = truths * [case.error_percent / 100 for case in cases]
    axes.scatter(truths + errors / 2, errors, s=8)

    summary = Errors.of(errors.tolist())
    assert summary is not None
    axes.axhline(summary.bias, color="grey")
    for limit in summary.limits_of_agreement:
        axes.axhline(limit, color="grey", linestyle="--")
    axes.set(title=measure, xlabel=f"Mean of both, {unit}", ylabel="Found less labelled")


def bland_altman_png(by_measure: dict[str, list[Case]]) -> bytes:
    figure = Figure(figsize=(4 * len(by_measure), 3.5), layout="constrained")
    (row,) = figure.subplots(1, len(by_measure), squeeze=False)
    for axes, measure in zip(row, by_measure, strict=True):
        _draw_bland_altman(axes, measure, by_measure[measure])
    return _png(figure)


def _draw_case(axes: Axes, case: Case) -> None:
    axes.imshow(read(case.label.image).frame(), cmap="gray")
    for shapes, colour in ((case.label.shapes, "cyan"), (case.result.shapes, "gold")):
        for shape in shapes.values():
            x, y = shape.outline(_OUTLINE_POINTS).T
            axes.plot(x, y, color=colour, linewidth=0.8)
    name = printable(case.label.image.name)[:_NAME_CHARACTERS]
    title = f"{case.measure} {case.error_percent:+.1f}%  {name}"
    axes.set_title(title, fontsize=8, parse_math=False)


def _draw_worst(row: Sequence[Axes], cases: list[Case]) -> None:
    for axes in row:
        axes.set_axis_off()
    worst_first = sorted(cases, key=lambda case: -abs(case.error_percent))
    for axes, case in zip(row, worst_first, strict=False):
        _draw_case(axes, case)


def worst_cases_png(by_measure: dict[str, list[Case]]) -> bytes:
    size = 3.4 * _WORST_PER_MEASURE, 2.6 * len(by_measure) + 0.3
    figure = Figure(figsize=size, layout="constrained")
    figure.suptitle("Worst cases: labels in cyan, found in yellow")
    rows = figure.subplots(len(by_measure), _WORST_PER_MEASURE, squeeze=False)
    for row, cases in zip(rows, by_measure.values(), strict=True):
        _draw_worst(row, cases)
    return _png(figure)
