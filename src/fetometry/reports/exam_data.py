"""An exam as JSON and as a CSV row."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.estimates import INTERGROWTH_AGE, Age
from fetometry.obstetrics.exam import Exam
from fetometry.obstetrics.pooling import MEASURES
from fetometry.reports.result_tables import csv_header, csv_line
from fetometry.results import RECORD_FORMAT, Measurement, Record
from fetometry.vocabulary import RESEARCH_NOTICE, VERSION

_SIZED = (*MEASURES, "EFW")
_RATIOS = ("HC/AC", "FL/AC", "FL/BPD", "FL/HC", "cephalic_index", "CTR_diameter")
CSV_HEADER = csv_header(
    (
        *("exam", "scan_date", "scans", "dating_source", "dated_age_days", "dated_due_date"),
        *(f"{name}_mm" for name in MEASURES),
        *("age_days", "age_two_sd_days", "due_date", "intergrowth_age_days", "redating_advised"),
        *("EFW_g", "EFW_low_g", "EFW_high_g", "weight_formula", "chart"),
        *(f"{name}_{kind}" for name in _SIZED for kind in ("centile", "z")),
        *_RATIOS,
        *("corrected", "missing_views", "conflicts", "warnings"),
    )
)


def _tidy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _tidy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_tidy, value))
    return round(value, 3) if isinstance(value, float) else value


def _age(age: Age) -> Record:
    return asdict(age) | {"text": weeks_and_days(age.days)}


def exam_to_dict(exam: Exam) -> Record:
    chart = CHARTS[exam.chart]
    summary = {
        "exam": exam.name,
        "scan_date": exam.scan_date,
        "dating": exam.dating and asdict(exam.dating),
        "measurements": {
            name: {
                "mm": pooled.value,
                "ci95_mm": Measurement(mm=pooled.value, margin=pooled.margin).ci95,
                "corrected": pooled.is_corrected,
                "sources": [result.source for result in pooled.results],
            }
            for name, pooled in exam.measurements.items()
        },
        "ratios": exam.ratios,
        "age": exam.age and _age(exam.age),
        "ages": list(map(_age, exam.ages)),
        "redating": exam.redating and asdict(exam.redating),
        "weight": exam.weight and asdict(exam.weight),
        "weights": list(map(asdict, exam.weights)),
        "chart": {"name": exam.chart}
        | {
            key: getattr(chart, key)
            for key in ("title", "citation", "bpd_convention", "weight_formula")
        },
        "growth": {name: asdict(growth) for name, growth in exam.growth.items()},
        "conflicts": list(map(asdict, exam.conflicts)),
        "missing_views": exam.missing_views,
        "warnings": exam.warnings,
    }
    return dict(_tidy(summary), scans=[result.to_dict() for result in exam.results])


def exams_json(exams: Sequence[Exam]) -> str:
    document = {"fetometry": VERSION, "format": RECORD_FORMAT, "notice": RESEARCH_NOTICE}
    return (
        json.dumps(
            document | {"exams": list(map(exam_to_dict, exams))},
            indent=1,
            default=str,
            allow_nan=False,
        )
        + "\n"
    )


def _csv_cells(exam: Exam) -> list[object]:
    dating, age, weight = exam.dating, exam.age, exam.weight
    cells: list[object] = [
        exam.name,
        exam.scan_date,
        len({result.source for result in exam.results}),
    ]
    cells += (dating.source, dating.age_days, dating.due_date) if dating else [None] * 3
    cells += [
        pooled.value if (pooled := exam.measurements.get(name)) else None for name in MEASURES
    ]
    cells += (age.days, age.two_sd_days, age.due_date) if age else [None] * 3
    cells.append(next((other.days for other in exam.ages if other.method == INTERGROWTH_AGE), None))
    cells.append(exam.redating and exam.redating.is_advised)
    cells += (weight.grams, *weight.range_g, weight.formula) if weight else [None] * 4
    cells.append(exam.chart)
    for growth in map(exam.growth.get, _SIZED):
        cells += (
            (growth.centile_text if growth.beyond else growth.centile, growth.z_score)
            if growth
            else [None] * 2
        )
    cells += map(exam.ratios.get, _RATIOS)
    cells.append(any(pooled.is_corrected for pooled in exam.measurements.values()))
    messages = (conflict.message for conflict in exam.conflicts)
    return [*cells, " ".join(exam.missing_views), " ".join(messages), " ".join(exam.warnings)]


def exams_csv(exams: Sequence[Exam]) -> str:
    return CSV_HEADER + "".join(csv_line(_tidy(_csv_cells(exam))) for exam in exams)
