"""Flags for a size that is unusual for its age."""

from collections.abc import Sequence

import numpy as np

from fetometry.exams import estimates
from fetometry.exams.estimates import Columns
from fetometry.exams.exam import Flag, FlagCode, Growth
from fetometry.model.geometry import Floats
from fetometry.model.notices import NoticeKind
from fetometry.model.vocabulary import ChartName, Sex
from fetometry.obstetrics.charts import CHARTS

GROWTH_MEASURES = ("EFW", "AC")
"""Those by which a fetus is called small or large, from the 10th and the 90th centile on."""
BANDS = {
    FlagCode.BELOW_3RD: "below the 3rd",
    FlagCode.BELOW_10TH: "below the 10th",
    FlagCode.ABOVE_90TH: "above the 90th",
    FlagCode.ABOVE_97TH: "above the 97th",
}
_USUAL_CENTILES = (10, 90)
_EXTREME_CENTILES = (3, 97)

_UNUSUAL = {
    code: NoticeKind(code, f"{{name}} is {band} centile{{z_score}}{{meaning}}.")
    for code, band in BANDS.items()
}
_PAST_THE_CHART = {
    code: NoticeKind(code, f"{{name}} is {band} centile for {{weeks}} weeks, where the chart ends.")
    for code, band in BANDS.items()
}
_MEANINGS = {
    FlagCode.BELOW_3RD: ": the fetus is small for its age",
    FlagCode.BELOW_10TH: ": the fetus is small for its age",
    FlagCode.ABOVE_90TH: ": the fetus is large for its age",
    FlagCode.ABOVE_97TH: ": the fetus is large for its age",
}


def _band(name: str, growth: Growth) -> FlagCode | None:
    low, high = _USUAL_CENTILES
    if growth.centile is not None and low <= growth.centile < high:
        return None
    lowest, highest = _EXTREME_CENTILES
    if growth.is_below(lowest):
        return FlagCode.BELOW_3RD
    if not growth.is_below(highest):
        return FlagCode.ABOVE_97TH
    if name not in GROWTH_MEASURES:
        return None
    return FlagCode.BELOW_10TH if growth.is_below(low) else FlagCode.ABOVE_90TH


def bands(growth: dict[str, Growth]) -> dict[str, FlagCode]:
    """Of the sizes that are unusual. The weight comes first, and then the AC."""
    unusual = {}
    for name, placed in growth.items():
        if code := _band(name, placed):
            unusual[name] = code
    if len(unusual) <= 1:
        return unusual
    return {name: unusual[name] for name in GROWTH_MEASURES if name in unusual} | unusual


def centile_flags(growth: dict[str, Growth]) -> list[Flag]:
    flags = []
    for name, code in bands(growth).items():
        z_score = growth[name].z_score
        notice = _UNUSUAL[code](
            name=name,
            z_score="" if z_score is None else f" (z {z_score:+.1f})",
            meaning=_MEANINGS[code] if name in GROWTH_MEASURES else "",
        )
        flags.append(Flag(code, name, notice))
    return flags


def flags_past_the_chart(
    sizes: Columns, weeks: Floats, chart: ChartName, sexes: Sequence[Sex | None]
) -> dict[int, list[Flag]]:
    """By row. There is no centile after a chart's last week, but a size can be read on that."""
    curves = CHARTS[chart].curves
    last_weeks = {name: curve.weeks[1] for name, curve in curves.items()}
    rows = np.flatnonzero(weeks > min(last_weeks.values()))
    if not rows.size:
        return {}
    late_sizes = {name: column[rows] for name, column in sizes.items()}
    late_sexes = [sexes[row] for row in rows.tolist()]
    placed = estimates.growth(late_sizes, weeks[rows], chart, late_sexes, holds_last_week=True)
    return {
        row: [
            Flag(code, name, _PAST_THE_CHART[code](name=name, weeks=last_weeks[name]))
            for name, code in bands(growth).items()
            if weeks[row] > last_weeks[name]
        ]
        for row, growth in zip(rows.tolist(), placed, strict=True)
    }
