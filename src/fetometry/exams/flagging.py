"""Flags for a size that is unusual for its age."""

from collections.abc import Sequence

import numpy as np

from fetometry.exams import estimates
from fetometry.exams.estimates import Columns
from fetometry.exams.exam import Flag, Growth
from fetometry.model.flags import FlagCode, Tail
from fetometry.model.geometry import Floats
from fetometry.model.notices import NoticeKind
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import INDEX
from fetometry.model.vocabulary import Sex
from fetometry.obstetrics.chart_file import Chart

GROWTH_MEASURES = ("EFW", "AC")
"""Those by which a fetus is called small or large, from the 10th and the 90th centile on."""
BANDS = {
    FlagCode.BELOW_3RD: "below the 3rd",
    FlagCode.BELOW_10TH: "below the 10th",
    FlagCode.ABOVE_90TH: "above the 90th",
    FlagCode.ABOVE_97TH: "above the 97th",
    FlagCode.BELOW_5TH: "below the 5th",
    FlagCode.ABOVE_95TH: "above the 95th",
}
DOPPLER_TAILS = {
    name: FlagCode.ABOVE_95TH if quantity.abnormal == Tail.HIGH else FlagCode.BELOW_5TH
    for name, quantity in QUANTITIES.items()
    if quantity.abnormal and quantity.unit == INDEX
}
"""An index is abnormal on one side only."""
_USUAL_DOPPLER_CENTILES = (5, 95)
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


def label_of(name: str) -> str:
    """A Doppler index is spelled out, since its abbreviations differ from place to place."""
    return QUANTITIES[name].title if name in DOPPLER_TAILS else name


def _doppler_band(tail: FlagCode, growth: Growth) -> FlagCode | None:
    low, high = _USUAL_DOPPLER_CENTILES
    is_in_tail = growth.is_below(low) if tail == FlagCode.BELOW_5TH else not growth.is_below(high)
    return tail if is_in_tail else None


def _band(name: str, growth: Growth) -> FlagCode | None:
    low, high = _USUAL_CENTILES
    if growth.centile is not None and low <= growth.centile < high:
        return None
    if name in DOPPLER_TAILS:
        return _doppler_band(DOPPLER_TAILS[name], growth)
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
            name=label_of(name),
            z_score="" if z_score is None else f" (z {z_score:+.1f})",
            meaning=_MEANINGS[code] if name in GROWTH_MEASURES else "",
        )
        flags.append(Flag(code, name, notice))
    return flags


def flags_past_the_chart(
    sizes: Columns, weeks: Floats, chart: Chart, sexes: Sequence[Sex | None]
) -> dict[int, list[Flag]]:
    """By row. There is no centile after a chart's last week, but a size can be read on that."""
    last_weeks = {name: curve.weeks[1] for name, curve in chart.curves.items() if name != "CRL"}
    rows = np.flatnonzero(weeks > min(last_weeks.values()))
    if not rows.size:
        return {}
    late_sizes = {name: column[rows] for name, column in sizes.items() if name in last_weeks}
    late_sexes = [sexes[row] for row in rows.tolist()]
    placed = estimates.growth(late_sizes, weeks[rows], chart, late_sexes, holds_last_week=True)
    return {
        row: [
            Flag(
                code, name, _PAST_THE_CHART[code](name=label_of(name), weeks=int(last_weeks[name]))
            )
            for name, code in bands(growth).items()
            if weeks[row] > last_weeks[name]
        ]
        for row, growth in zip(rows.tolist(), placed, strict=True)
    }
