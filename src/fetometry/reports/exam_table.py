"""An exam as a row of a table."""

from fetometry.exams.exam import INTERGROWTH_AGE, Exam
from fetometry.model.anatomy import EXAM_LENGTHS

_SIZED = (*EXAM_LENGTHS, "EFW")
_RATIOS = ("HC/AC", "FL/AC", "FL/BPD", "FL/HC", "cephalic_index", "CTR_diameter")
EXAM_COLUMNS = (
    *("exam", "scan_date", "scans", "dating_source", "dated_age_days", "dated_due_date"),
    *(f"{name}_mm" for name in EXAM_LENGTHS),
    *("age_days", "age_two_sd_days", "due_date", "intergrowth_age_days", "redating_advised"),
    *("EFW_g", "EFW_low_g", "EFW_high_g", "weight_formula", "chart"),
    *(f"{name}_{kind}" for name in _SIZED for kind in ("centile", "z")),
    *_RATIOS,
    *("corrected", "missing_views", "conflicts", "warnings"),
    *("exam_id", "flags", "unconfirmed", "refused_views", "fetus", "discordance_percent"),
    *(f"{name}_{kind}" for name in EXAM_LENGTHS for kind in ("scans", "range_mm")),
)


def exam_cells(exam: Exam, is_numeric: bool = False) -> list[object]:
    """A centile beyond WHO's curves is "<1" or ">99", or nothing if columns must be numeric."""
    dating, age, weight = exam.dating, exam.age, exam.weight
    lengths = list(map(exam.measurements.get, EXAM_LENGTHS))
    cells: list[object] = [exam.name, exam.scan_date, len({r.source for r in exam.results})]
    cells += (dating.source, dating.age_days, dating.due_date) if dating else (None,) * 3
    cells += [pooled and pooled.value for pooled in lengths]
    cells += (age.days, age.two_sd_days, exam.due_date_by_ultrasound) if age else (None,) * 3
    cells.append(next((other.days for other in exam.ages if other.method == INTERGROWTH_AGE), None))
    cells.append(exam.redating and exam.redating.is_advised)
    cells += (weight.grams, *weight.range_g, weight.formula) if weight else (None,) * 4
    cells.append(exam.chart)
    for growth in map(exam.growth.get, _SIZED):
        centile = growth and (
            growth.centile_text if growth.beyond and not is_numeric else growth.centile
        )
        cells += centile, growth and growth.z_score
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
    for pooled in lengths:
        repeats = pooled.repeats if pooled else ()
        cells += (len(repeats), max(repeats) - min(repeats)) if repeats else (None, None)
    return [round(cell, 3) if type(cell) is float else cell for cell in cells]
