"""An exam as a row of a table. A quantity's columns follow from its entry in `QUANTITIES`."""

from fetometry.exams.exam import INTERGROWTH_AGE, Exam
from fetometry.exams.limits import PEAK_VELOCITY_MOM
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import FLOW
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.chart_file import chart_of

_FIRST = ("HC", "BPD", "OFD", "AC", "FL")
"""Their columns keep their places, for programs that count them. Any other's come last."""
_FURTHER = tuple(name for name in QUANTITIES if name not in _FIRST)
_FIRST_CHARTED = (*_FIRST, "EFW")
_FURTHER_CHARTED = tuple(
    name for name in _FURTHER if name in chart_of(ChartName.INTERGROWTH).curves
)
_RATIOS = ("HC/AC", "FL/AC", "FL/BPD", "FL/HC", "cephalic_index", "CTR_diameter")
_DECIMALS = 3
_FURTHER_COLUMNS = (
    *(QUANTITIES[name].column for name in _FURTHER),
    *(f"{name}_{kind}" for name in _FURTHER_CHARTED for kind in ("centile", "z")),
    *(f"{name}_source" for name in QUANTITIES),
)
_PLACE_OF = {column: place for place, column in enumerate(_FURTHER_COLUMNS)}
_PLACES = {
    name: (
        _PLACE_OF.get(each.column),
        _PLACE_OF.get(f"{name}_centile"),
        _PLACE_OF[f"{name}_source"],
    )
    for name, each in QUANTITIES.items()
}
"""Of each quantity's value, centile and source among those columns."""

EXAM_COLUMNS = (
    *("exam", "scan_date", "scans", "dating_source", "dated_age_days", "dated_due_date"),
    *(QUANTITIES[name].column for name in _FIRST),
    *("age_days", "age_two_sd_days", "due_date", "intergrowth_age_days", "redating_advised"),
    *("EFW_g", "EFW_low_g", "EFW_high_g", "weight_formula", "chart"),
    *(f"{name}_{kind}" for name in _FIRST_CHARTED for kind in ("centile", "z")),
    *_RATIOS,
    *("corrected", "missing_views", "conflicts", "warnings"),
    *("exam_id", "flags", "unconfirmed", "refused_views", "fetus", "discordance_percent"),
    *(f"{name}_{kind}" for name in _FIRST for kind in ("scans", "range_mm")),
    *("possible_flags", "dates_not_used", "notices"),
    *_FURTHER_COLUMNS,
    *(PEAK_VELOCITY_MOM, "chorionicity", "fgr", "fgr_met", "fgr_not_judged"),
)
Cells = list[object]
_NO_FURTHER_CELLS: Cells = [None for _ in _FURTHER_COLUMNS]


def _value_cells(exam: Exam, names: tuple[str, ...]) -> Cells:
    return [pooled and pooled.value for pooled in map(exam.measurements.get, names)]


def _growth_cells(exam: Exam, names: tuple[str, ...], is_numeric: bool) -> Cells:
    cells: Cells = []
    for growth in map(exam.growth.get, names):
        if growth is None:
            cells += None, None
        elif growth.beyond and not is_numeric:
            cells += growth.centile_text, growth.z_score
        else:
            cells += growth.centile, growth.z_score
    return cells


def _estimate_cells(exam: Exam) -> Cells:
    age, weight = exam.age, exam.weight
    cells: Cells = []
    cells += (age.days, age.two_sd_days, exam.due_date_by_ultrasound) if age else (None,) * 3
    cells.append(next((other.days for other in exam.ages if other.method == INTERGROWTH_AGE), None))
    cells.append(exam.redating and exam.redating.is_advised)
    cells += (weight.grams, *weight.range_g, weight.formula) if weight else (None,) * 4
    return cells


def _repeat_cells(exam: Exam) -> Cells:
    cells: Cells = []
    for pooled in map(exam.measurements.get, _FIRST):
        repeats = pooled.repeats if pooled else ()
        cells += (len(repeats), max(repeats) - min(repeats)) if repeats else (None, None)
    return cells


def _rounded(cells: Cells) -> Cells:
    return [round(cell, _DECIMALS) if type(cell) is float else cell for cell in cells]


def _further_cells(exam: Exam, is_numeric: bool) -> Cells:
    """Most are empty, so only the others are visited."""
    places: list[int] = []
    filled: Cells = []
    for name, pooled in exam.measurements.items():
        value_place, centile_place, source_place = _PLACES[name]
        places.append(source_place)
        filled.append(pooled.source)
        if value_place is not None:
            places.append(value_place)
            filled.append(FLOW.cell(pooled.value) if name == "UA_EDF" else pooled.value)
        if centile_place is not None:
            places += centile_place, centile_place + 1
            filled += _growth_cells(exam, (name,), is_numeric)
    cells = _NO_FURTHER_CELLS.copy()
    for place, cell in zip(places, _rounded(filled), strict=True):
        cells[place] = cell
    mom, restriction = exam.ratios.get(PEAK_VELOCITY_MOM), exam.restriction
    cells += mom and round(mom, _DECIMALS), exam.chorionicity, restriction.verdict
    cells += " ".join(restriction.met), " ".join(restriction.not_judged)
    return cells


def exam_cells(exam: Exam, is_numeric: bool = False) -> Cells:
    """A centile beyond WHO's curves is "<1" or ">99", or nothing if columns must be numeric."""
    dating = exam.dating
    cells: Cells = [exam.name, exam.scan_date, len({result.source for result in exam.results})]
    cells += (dating.source, dating.age_days, dating.due_date) if dating else (None,) * 3
    cells += _value_cells(exam, _FIRST)
    cells += _estimate_cells(exam)
    cells.append(exam.chart)
    cells += _growth_cells(exam, _FIRST_CHARTED, is_numeric)
    cells += map(exam.ratios.get, _RATIOS)
    cells += (
        bool(exam.results) and any(pooled.is_corrected for pooled in exam.measurements.values()),
        " ".join(exam.missing_views),
        " ".join([conflict.message for conflict in exam.conflicts]),
        " ".join(exam.warnings),
        exam.id,
        " ".join([f"{flag.measure}:{flag.code}" for flag in exam.flags]),
        " ".join(exam.unconfirmed),
        " ".join(exam.refused_views),
        exam.fetus,
        exam.discordance_percent,
    )
    cells += _repeat_cells(exam)
    cells += (
        " ".join([f"{flag.measure}:{flag.code}" for flag in exam.possible_flags]),
        " ".join([f"{lost.claim.method}:{lost.objection}" for lost in exam.dates.losers]),
        " ".join([notice.code for notice in exam.notices]),
    )
    return _rounded(cells) + _further_cells(exam, is_numeric)
