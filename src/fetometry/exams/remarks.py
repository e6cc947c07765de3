"""What is said about an assessed exam: flags on the fetus, and notes on the inputs."""

from collections.abc import Iterator

from fetometry.exams.exam import UNSCALED, Exam, Flag, FlagCode, Growth
from fetometry.model.anatomy import EXAM_LENGTHS
from fetometry.model.vocabulary import Status
from fetometry.obstetrics.age import DATING_MEASURES, HADLOCK_WEEKS
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.weight import LEAST_WEIGHABLE_MM

_GROWTH_MEASURES = ("EFW", "AC")
"""Those by which a fetus is called small or large, from the 10th and the 90th centile on."""
_FAR_OUT_Z = 4


def _centile_flag(name: str, growth: Growth) -> Flag | None:
    is_growth = name in _GROWTH_MEASURES
    if growth.is_below(3):
        code, words = FlagCode.BELOW_3RD, "below the 3rd"
    elif not growth.is_below(97):
        code, words = FlagCode.ABOVE_97TH, "above the 97th"
    elif is_growth and growth.is_below(10):
        code, words = FlagCode.BELOW_10TH, "below the 10th"
    elif is_growth and not growth.is_below(90):
        code, words = FlagCode.ABOVE_90TH, "above the 90th"
    else:
        return None
    z_score = "" if growth.z_score is None else f" (z {growth.z_score:+.1f})"
    size = "small" if growth.is_below(50) else "large"
    meaning = f": the fetus is {size} for its age" if is_growth else ""
    return Flag(code, name, f"{name} is {words} centile{z_score}{meaning}.")


def centile_flags(growth: dict[str, Growth]) -> list[Flag]:
    """The weight comes first."""
    unusual = [n for n, g in growth.items() if g.centile is None or not 10 <= g.centile < 90]
    unusual.sort(key=lambda name: (name != "EFW", name != "AC"))
    return [flag for name in unusual if (flag := _centile_flag(name, growth[name]))]


def _input_notes(exam: Exam) -> Iterator[str]:
    if unscaled := sum(view.left_out == UNSCALED for view in exam.views):
        yield f"{unscaled} of the measured scans have no scale and are not used. Give the scale."
    if unread := sum(result.status == Status.ERROR for result in exam.results):
        yield f"{unread} of the files could not be read."
    weak = {v.result.plane: v.result.weakness[1] for v in exam.views if not v.left_out}
    for plane, why in weak.items():
        if why:
            yield f"The {plane} view is used as there is no better, but {why}."
    for name, pooled in exam.measurements.items():
        if not pooled.results and any(name in view.result.measurements for view in exam.views):
            yield f"The typed {name} replaces the one measured on the scans."
    if exam.unconfirmed:
        yield (
            f"Nothing is derived from {', '.join(exam.unconfirmed)} until someone confirms it: "
            "accept its view in review, or type the value."
        )


def _range_notes(exam: Exam) -> Iterator[str]:
    is_held = exam.conflicts or exam.unconfirmed
    if exam.age is None and not is_held and exam.measurements.keys() & DATING_MEASURES:
        yield "The size is outside the {} to {} weeks that the age formulas cover.".format(
            *HADLOCK_WEEKS
        )
    if exam.weights:
        return
    for name, least_mm in LEAST_WEIGHABLE_MM.items():
        if (pooled := exam.measurements.get(name)) and pooled.value < least_mm:
            yield (
                f"{name} {pooled.value:.1f} mm is too small for the weight formulas. "
                f"If it is in centimetres, give {pooled.value:.4g}cm."
            )


def _chart_notes(exam: Exam, age_days: int) -> Iterator[str]:
    """A value with no centile must not pass for an ordinary one."""

    def remedy(name: str, formula: str | None = None) -> str:
        for other, chart in CHARTS.items():
            first, last = chart.curves[name].weeks if name in chart.curves else (0, 0)
            if first <= age_days / 7 <= last and (formula is None or chart.takes(formula)):
                return f"The {other} chart can: give --chart {other}."
        return "No chart here can."

    chart, age = CHARTS[exam.chart], weeks_and_days(age_days)
    if unplaced := [n for n in exam.measurements if n in chart.curves and n not in exam.growth]:
        yield (
            f"This chart does not cover {age} for {', '.join(unplaced)}, so it cannot tell "
            f"whether that is small or large. {remedy(unplaced[0])}"
        )
    if "EFW" not in exam.growth and (weight := exam.weight):
        why = (
            f"does not cover {age}"
            if chart.takes(weight.formula)
            else f"needs {chart.weight_formula}"
        )
        yield (
            f"The weight has no centile: this chart {why}, so it cannot tell whether "
            f"{weight.grams:.0f} g is small or large. {remedy('EFW', weight.formula)}"
        )


def _dating_notes(exam: Exam) -> Iterator[str]:
    if exam.age and exam.scan_date is None and exam.dating is None:
        yield "A due date needs the day of the scan (--scan-date)."
    if exam.dating is None:
        yield "Centiles need an LMP, a due date or a known age (--lmp, --edd or --age)."
        return
    if exam.dating.is_from_this_scan:
        yield "The age comes from this scan, so it gives no centiles. Later scans can have them."
        return
    if len(exam.growth) <= len(exam.measurements):
        yield from _chart_notes(exam, exam.dating.age_days)
    if (redating := exam.redating) and redating.is_beyond_limit:
        gap = f"{abs(redating.gap_days)} days {'behind' if redating.gap_days < 0 else 'ahead of'}"
        yield (
            f"The size is {gap} the {exam.dating.source}; ACOG allows {redating.allowed_days}. "
            + (
                "As this is the first scan, that supports re-dating. Consider abnormal growth too."
                if redating.is_advised
                else "Read that as growth: re-dating would hide it. It is only for a first scan."
            )
        )
        z_scores = [exam.growth[name].z_score or 0 for name in EXAM_LENGTHS if name in exam.growth]
        if z_scores and min(map(abs, z_scores)) > _FAR_OUT_Z:
            yield "Every length is far out, so check the dates and the scale as well."


def notes(exam: Exam) -> tuple[str, ...]:
    return (
        *(_input_notes(exam) if exam.results else ()),
        *_range_notes(exam),
        *_dating_notes(exam),
    )
