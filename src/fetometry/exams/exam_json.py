"""An exam as JSON."""

import json
from collections.abc import Sequence
from typing import Any

from fetometry.exams.exam import Age, Exam
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.results import RECORD_FORMAT
from fetometry.serialising import Record, to_plain

_AS_THEY_ARE = (
    *("id", "fetus", "sex", "discordance_percent"),
    *("scan_date", "dating", "ratios", "redating", "weight", "weights", "growth", "flags"),
    *("conflicts", "unconfirmed", "missing_views", "refused_views", "warnings"),
)
_CHART_KEYS = ("title", "citation", "bpd_convention", "weight_formula")


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return round(value, 3) if isinstance(value, float) else value


def _age(age: Age) -> Record:
    return dict(to_plain(age), text=weeks_and_days(age.days))


def exam_to_dict(exam: Exam) -> Record:
    summary = {
        "exam": exam.name,
        **{key: getattr(exam, key) for key in _AS_THEY_ARE},
        "measurements": {
            name: {
                "mm": pooled.value,
                "ci95_mm": pooled.ci95,
                "corrected": pooled.is_corrected,
                "sources": [result.source for result in pooled.results],
                "repeats_mm": pooled.repeats,
            }
            for name, pooled in exam.measurements.items()
        },
        "age": exam.age and _age(exam.age),
        "ages": list(map(_age, exam.ages)),
        "chart": {"name": exam.chart} | {k: getattr(CHARTS[exam.chart], k) for k in _CHART_KEYS},
        "views": [
            {key: getattr(view.result, key) for key in ("source", "frame", "pane", "plane")}
            | {"number": view.number, "left_out": view.left_out, "growth": view.growth}
            for view in exam.views
        ],
    }
    return dict(_rounded(to_plain(summary)), scans=[result.to_dict() for result in exam.results])


def exams_json(exams: Sequence[Exam]) -> str:
    document = {"fetometry": VERSION, "format": RECORD_FORMAT, "notice": RESEARCH_NOTICE}
    listed = {"exams": list(map(exam_to_dict, exams))}
    return json.dumps(document | listed, indent=1, allow_nan=False) + "\n"
