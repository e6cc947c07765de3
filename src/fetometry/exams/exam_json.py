"""An exam as JSON. docs/exams.md describes each key."""

import json
from collections.abc import Sequence
from typing import Any

from fetometry.exams.dates import LostClaim
from fetometry.exams.exam import Age, Conflict, Exam, Flag, Pooled, View
from fetometry.model.notices import Notice
from fetometry.model.observations import Observation
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.results import RECORD_FORMAT
from fetometry.serialising import Record, to_plain

_DECIMALS = 3


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_rounded, value))
    return round(value, _DECIMALS) if isinstance(value, float) else value


def _age(age: Age) -> Record:
    return dict(to_plain(age), text=weeks_and_days(age.days))


def _flag(flag: Flag) -> Record:
    return {"code": flag.code, "measure": flag.measure, "message": flag.message}


def _conflict(conflict: Conflict) -> Record:
    return {"withheld": conflict.withheld, "message": conflict.message, "code": conflict.code}


def _notice(notice: Notice) -> Record:
    return {"code": notice.code, "message": notice.text()}


def _measurement(name: str, pooled: Pooled) -> Record:
    unit = QUANTITIES[name].unit
    suffix = f"_{unit.suffix}" if unit.suffix else ""
    return {
        unit.suffix or "value": unit.cell(pooled.value),
        f"ci95{suffix}": pooled.ci95,
        "corrected": pooled.is_corrected,
        "sources": [result.source for result in pooled.results],
        f"repeats{suffix}": pooled.repeats,
        "source": pooled.source,
        "reported": pooled.is_reported,
    }


def _view(view: View) -> Record:
    return {
        "source": view.result.source,
        "frame": view.result.frame,
        "pane": view.result.pane,
        "plane": view.result.plane,
        "number": view.number,
        "left_out": view.left_out and view.left_out.text(),
        "growth": view.growth,
        "left_out_code": view.left_out and view.left_out.code,
    }


def _lost_claim(lost: LostClaim, exam: Exam) -> Record:
    return {
        "method": lost.claim.method,
        "source": lost.claim.source,
        "age_days": lost.claim.age_on(exam.scan_date),
        "why": lost.objection,
    }


def _unused_value(observation: Observation) -> Record:
    return {
        "quantity": observation.quantity,
        "value": QUANTITIES[observation.quantity].unit.cell(observation.value),
        "source": observation.source,
    }


def exam_to_dict(exam: Exam) -> Record:
    chart = exam.growth_chart
    summary = {
        "exam": exam.name,
        "id": exam.id,
        "fetus": exam.fetus,
        "sex": exam.sex,
        "discordance_percent": exam.discordance_percent,
        "scan_date": exam.scan_date,
        "dating": exam.dating,
        "dates_not_used": [_lost_claim(lost, exam) for lost in exam.dates.losers],
        "ratios": exam.ratios,
        "redating": exam.redating,
        "weight": exam.weight,
        "weights": exam.weights,
        "growth": exam.growth,
        "flags": list(map(_flag, exam.flags)),
        "fgr": exam.restriction,
        "chorionicity": exam.chorionicity,
        "possible_flags": list(map(_flag, exam.possible_flags)),
        "conflicts": list(map(_conflict, exam.conflicts)),
        "unconfirmed": exam.unconfirmed,
        "missing_views": exam.missing_views,
        "refused_views": exam.refused_views,
        "warnings": exam.warnings,
        "notices": list(map(_notice, exam.notices)),
        "measurements": {name: _measurement(name, p) for name, p in exam.measurements.items()},
        "values_not_used": list(map(_unused_value, exam.values_not_used)),
        "age": exam.age and _age(exam.age),
        "ages": list(map(_age, exam.ages)),
        "chart": {
            "name": exam.chart,
            "title": chart.title,
            "citation": chart.citation,
            "bpd_convention": chart.bpd_convention,
            "weight_formula": chart.weight_formula,
            "sources": {name: chart.sources[name] for name in exam.growth if name in chart.sources},
        },
        "views": list(map(_view, exam.views)),
    }
    return dict(_rounded(to_plain(summary)), scans=[result.to_dict() for result in exam.results])


def exams_json(exams: Sequence[Exam]) -> str:
    document = {
        "fetometry": VERSION,
        "format": RECORD_FORMAT,
        "notice": RESEARCH_NOTICE,
        "exams": list(map(exam_to_dict, exams)),
    }
    return json.dumps(document, indent=1, allow_nan=False) + "\n"
