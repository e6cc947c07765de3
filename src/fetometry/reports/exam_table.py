"""Exams as a table. A quantity's columns follow from its entry in `QUANTITIES`.

The table is made a column at a time, which is much faster than a row at a time.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from fetometry.exams.exam import INTERGROWTH_AGE, Exam, Flag
from fetometry.exams.limits import PEAK_VELOCITY_MOM
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics.chart_file import chart_of

Cells = Sequence[object]
CellsByColumn = dict[str, Cells]

_FIRST = ("HC", "BPD", "OFD", "AC", "FL")
"""Their columns keep their places, for programs that count them. Any other's come last."""
_FURTHER = tuple(name for name in QUANTITIES if name not in _FIRST)
_FIRST_CHARTED = (*_FIRST, "EFW")
_FURTHER_CHARTED = tuple(
    name for name in _FURTHER if name in chart_of(ChartName.INTERGROWTH).curves
)
_RATIOS = ("HC/AC", "FL/AC", "FL/BPD", "FL/HC", "cephalic_index", "CTR_diameter")
_DECIMALS = 3
_NEARLY_HALF = 0.4999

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
    *(QUANTITIES[name].column for name in _FURTHER),
    *(f"{name}_{kind}" for name in _FURTHER_CHARTED for kind in ("centile", "z")),
    *(f"{name}_source" for name in QUANTITIES),
    *(PEAK_VELOCITY_MOM, "chorionicity", "fgr", "fgr_met", "fgr_not_judged", "model"),
)


def rounded(numbers: Sequence[float | None]) -> Cells:
    """To three decimals, exactly as `round` would, but several times faster."""
    unrounded = np.array(numbers, float)
    scaled = unrounded * 10**_DECIMALS
    whole = np.rint(scaled)
    cells = (whole / 10**_DECIMALS).astype(object)
    cells[np.isnan(scaled)] = None
    # Scaling can tip a number that lies about half-way to the wrong side.
    for row in np.flatnonzero(np.abs(scaled - whole) > _NEARLY_HALF):
        cells[row] = round(float(unrounded[row]), _DECIMALS)
    return list(cells.tolist())


def _names_in(dicts: Iterable[Iterable[str]]) -> set[str]:
    return set[str]().union(*dicts)


def _dating_columns(exams: Sequence[Exam]) -> CellsByColumn:
    datings = [exam.dating for exam in exams]
    return {
        "scan_date": [exam.scan_date for exam in exams],
        "dating_source": [dating and dating.source for dating in datings],
        "dated_age_days": [dating and dating.age_days for dating in datings],
        "dated_due_date": [dating and dating.due_date for dating in datings],
        "redating_advised": [exam.redating and exam.redating.is_advised for exam in exams],
        "dates_not_used": [_lost_dates(exam) if exam.dates.losers else "" for exam in exams],
    }


def _lost_dates(exam: Exam) -> str:
    return " ".join(f"{lost.claim.method}:{lost.objection}" for lost in exam.dates.losers)


def _value_columns(exams: Sequence[Exam]) -> CellsByColumn:
    columns: CellsByColumn = {}
    for name in _names_in(exam.measurements for exam in exams):
        quantity = QUANTITIES[name]
        pooled = [exam.measurements.get(name) for exam in exams]
        values = [each.value if each else None for each in pooled]
        columns[f"{name}_source"] = [each and each.source for each in pooled]
        if quantity.unit.words:
            columns[quantity.column] = [value and quantity.unit.cell(value) for value in values]
        else:
            columns[quantity.column] = rounded(values)
    return columns


def _is_corrected(exam: Exam) -> bool:
    return any(pooled.is_corrected for pooled in exam.measurements.values())


def _model_ids(exam: Exam) -> str:
    return " ".join(sorted({result.model for result in exam.results if result.model}))


def _scan_columns(exams: Sequence[Exam]) -> CellsByColumn:
    if not any(exam.results for exam in exams):
        return {"scans": [0 for _ in exams], "corrected": [False for _ in exams]}
    columns: CellsByColumn = {
        "scans": [len({result.source for result in exam.results}) for exam in exams],
        "corrected": [_is_corrected(exam) for exam in exams],
        "model": [_model_ids(exam) for exam in exams],
    }
    for name in _FIRST:
        pooled = (exam.measurements.get(name) for exam in exams)
        repeats = [each.repeats if each else () for each in pooled]
        ranges_mm = [max(mm) - min(mm) if mm else None for mm in repeats]
        columns[f"{name}_scans"] = [len(mm) or None for mm in repeats]
        columns[f"{name}_range_mm"] = rounded(ranges_mm)
    return columns


def _intergrowth_age_days(exam: Exam) -> float | None:
    for age in reversed(exam.ages):
        if age.method == INTERGROWTH_AGE:
            return age.days
    return None


def _estimate_columns(exams: Sequence[Exam]) -> CellsByColumn:
    ages = [exam.age for exam in exams]
    weights = [exam.weight for exam in exams]
    ranges_g = [weight.range_g if weight else (None, None) for weight in weights]
    columns = {
        "age_days": rounded([age.days if age else None for age in ages]),
        "age_two_sd_days": rounded([age.two_sd_days if age else None for age in ages]),
        "due_date": [exam.due_date_by_ultrasound for exam in exams],
        "intergrowth_age_days": rounded([_intergrowth_age_days(exam) for exam in exams]),
        "EFW_g": rounded([weight.grams if weight else None for weight in weights]),
        "EFW_low_g": rounded([low for low, _ in ranges_g]),
        "EFW_high_g": rounded([high for _, high in ranges_g]),
        "weight_formula": [weight and weight.formula for weight in weights],
        "discordance_percent": rounded([exam.discordance_percent for exam in exams]),
    }
    for name in _names_in(exam.ratios for exam in exams):
        columns[name] = rounded([exam.ratios.get(name) for exam in exams])
    return columns


def _growth_columns(exams: Sequence[Exam], is_numeric: bool) -> CellsByColumn:
    columns: CellsByColumn = {"chart": [exam.chart for exam in exams]}
    for name in _names_in(exam.growth for exam in exams):
        growths = [exam.growth.get(name) for exam in exams]
        centiles = rounded([each.centile if each else None for each in growths])
        if not is_numeric:
            centiles = [
                each.centile_text if each and each.beyond else centile
                for each, centile in zip(growths, centiles, strict=True)
            ]
        columns[f"{name}_centile"] = centiles
        columns[f"{name}_z"] = rounded([each.z_score if each else None for each in growths])
    return columns


def _flag_codes(flags: Sequence[Flag]) -> str:
    return " ".join([f"{flag.measure}:{flag.code}" for flag in flags]) if flags else ""


def _finding_columns(exams: Sequence[Exam]) -> CellsByColumn:
    restrictions = [exam.restriction for exam in exams]
    return {
        "flags": [_flag_codes(exam.flags) for exam in exams],
        "possible_flags": [_flag_codes(exam.possible_flags) for exam in exams],
        "conflicts": [" ".join([each.message for each in exam.conflicts]) for exam in exams],
        "notices": [" ".join([notice.code for notice in exam.notices]) for exam in exams],
        "warnings": [" ".join(exam.warnings) for exam in exams],
        "unconfirmed": [" ".join(exam.unconfirmed) for exam in exams],
        "missing_views": [" ".join(exam.missing_views) for exam in exams],
        "refused_views": [" ".join(exam.refused_views) for exam in exams],
        "fgr": [restriction.verdict for restriction in restrictions],
        "fgr_met": [" ".join(restriction.met) for restriction in restrictions],
        "fgr_not_judged": [" ".join(restriction.not_judged) for restriction in restrictions],
    }


def exam_columns(exams: Sequence[Exam], is_numeric: bool = False) -> CellsByColumn:
    """Of `EXAM_COLUMNS`, those that hold anything.

    A centile beyond WHO's curves is "<1" or ">99", or nothing if the columns must be numeric.
    """
    return {
        "exam": [exam.name for exam in exams],
        "exam_id": [exam.id for exam in exams],
        "fetus": [exam.fetus for exam in exams],
        "chorionicity": [exam.chorionicity for exam in exams],
        **_dating_columns(exams),
        **_value_columns(exams),
        **_scan_columns(exams),
        **_estimate_columns(exams),
        **_growth_columns(exams, is_numeric),
        **_finding_columns(exams),
    }


def in_order(columns: CellsByColumn, names: Sequence[str]) -> list[Cells]:
    """A column that is not there is empty."""
    empty = [None for _ in columns["exam"]]
    return [columns.get(name, empty) for name in names]


def exam_rows(exams: Sequence[Exam]) -> Iterator[Cells]:
    return zip(*in_order(exam_columns(exams), EXAM_COLUMNS), strict=True)
