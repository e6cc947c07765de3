"""An exam in words and figures, as the terminal, the HTML report and the review page show it."""

from dataclasses import dataclass
from datetime import date

from fetometry.obstetrics.charts import CHARTS, OUTER_INNER
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.estimates import HADLOCK_AGE, INTERGROWTH_AGE, Age
from fetometry.obstetrics.exam import Exam
from fetometry.obstetrics.pooling import MEASURES, withheld_by
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports.result_tables import printable
from fetometry.results import Measurement
from fetometry.vocabulary import RESEARCH_NOTICE

FULL_NAMES = {
    "HC": "Head circumference",
    "BPD": "Biparietal diameter",
    "OFD": "Occipitofrontal diameter",
    "AC": "Abdominal circumference",
    "FL": "Femur length",
    "EFW": "Estimated weight",
}
_RATIO_NAMES = {
    "cephalic_index": "Cephalic index",
    "CTR_diameter": "Cardiothoracic, diameter",
    "CTR_circumference": "Cardiothoracic, circumference",
    "CTR_area": "Cardiothoracic, area",
}


@dataclass(frozen=True, slots=True)
class Headline:
    label: str
    value: str
    detail: str


@dataclass(frozen=True, slots=True)
class Line:
    name: str
    value: str
    interval: str = ""
    centile: str = ""
    z_score: str = ""
    age: str = ""
    basis: str = ""


def day_text(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else "not known"


def _age_text(age: Age) -> str:
    return weeks_and_days(age.days) + (f" ±{age.two_sd_days:.0f}d" if age.two_sd_days else "")


def _due_text(day: date | None) -> str:
    return f"Due {day_text(day)}. " if day else ""


def headlines(exam: Exam) -> list[Headline]:
    is_withheld = bool(withheld_by(exam.conflicts) & MEASURES.keys())
    absent = "withheld" if is_withheld else "not known"
    by_dates = Headline("Age by dates", "not given", "")
    by_size = Headline("Age by ultrasound", absent, "")
    weighed = Headline("Estimated weight", absent, "" if is_withheld else "It needs AC and FL.")
    if dating := exam.dating:
        by_dates = Headline(
            f"Age by {dating.source}", weeks_and_days(dating.age_days), _due_text(dating.due_date)
        )
    if age := exam.age:
        method = f"{age.method} ({', '.join(age.inputs)})"
        by_size = Headline(by_size.label, _age_text(age), _due_text(age.due_date) + method)
    if weight := exam.weight:
        centile = f"Centile {exam.growth['EFW'].centile_text}. " if "EFW" in exam.growth else ""
        low, high = weight.range_g
        detail = f"{centile}Range {low:.0f} to {high:.0f} g. {weight.formula}"
        weighed = Headline(weighed.label, f"{weight.grams:.0f} g", detail)
    return [by_dates, by_size, weighed]


def _placing(exam: Exam, name: str) -> tuple[str, str]:
    if (growth := exam.growth.get(name)) is None:
        return "", ""
    return growth.centile_text, "" if growth.z_score is None else f"{growth.z_score:+.2f}"


def lines(exam: Exam) -> list[Line]:
    ages = {age.inputs[0]: _age_text(age) for age in exam.ages if age.method == HADLOCK_AGE}
    rows = []
    for name in MEASURES:
        if (pooled := exam.measurements.get(name)) is None:
            rows.append(Line(name, "withheld" if name in withheld_by(exam.conflicts) else "-"))
            continue
        interval = Measurement(mm=pooled.value, margin=pooled.margin).ci95
        count = len(pooled.results)
        basis = ("typed", "1 scan", f"{count} scans")[
            min(count, 2)
        ] + ", corrected" * pooled.is_corrected
        spread = "{:.1f} to {:.1f}".format(*interval) if interval else ""
        rows.append(
            Line(
                name,
                f"{pooled.value:.1f} mm",
                spread,
                *_placing(exam, name),
                ages.get(name, ""),
                basis,
            )
        )
    if weight := exam.weight:
        rows.append(
            Line(
                "EFW",
                f"{weight.grams:.0f} g",
                "{:.0f} to {:.0f}".format(*weight.range_g),
                *_placing(exam, "EFW"),
            )
        )
    return rows


def further_figures(exam: Exam) -> list[tuple[str, str]]:
    figures = [
        (_RATIO_NAMES.get(name, name), f"{ratio:.{2 if ratio < 10 else 0}f}")
        for name, ratio in exam.ratios.items()
    ]
    figures += [
        (f"Age, {a.method} ({', '.join(a.inputs)})", _age_text(a))
        for a in exam.ages
        if a.method == INTERGROWTH_AGE
    ]
    figures += [
        (f"Weight, {w.formula}", f"{w.grams:.0f} g") for w in exam.weights if w != exam.weight
    ]
    if redating := exam.redating:
        verdict = "beyond" if redating.is_advised else "within"
        figures.append(
            (
                "Ultrasound less dates",
                f"{redating.gap_days:+d}d, {verdict} ACOG's {redating.allowed_days}d",
            )
        )
    return figures


def conflicts(exam: Exam) -> list[str]:
    return [
        f"{c.message} Withheld: {', '.join(c.withheld)}, and what depends on that."
        for c in exam.conflicts
    ]


def warnings(exam: Exam) -> list[str]:
    missing = [f"Missing views: {', '.join(exam.missing_views)}."] if exam.missing_views else []
    return [*missing, *exam.warnings]


def methods(exam: Exam) -> list[str]:
    chart = CHARTS[exam.chart]
    converted = (
        "Hadlock's age and this chart" if chart.bpd_convention == OUTER_INNER else "Hadlock's age"
    )
    return [
        f"Centiles: {chart.title}, with weight by {chart.weight_formula} "
        f"and BPD {chart.bpd_convention}. {chart.citation}.",
        f"BPD is shown outer to outer, and converted to outer to inner "
        f"for {converted} (Wong et al., 2018).",
        "Age by ultrasound is Hadlock's regression (Radiology 1984;152:497-501), "
        "not a mean of ages. Its range is two SD.",
        f"The weight's range is ±{WEIGHT_MARGIN:.1%}, two SD of Hadlock's four-measurement "
        "formula, given as a guide for the others.",
        "A length's 95% interval is for a person's calipers on the same image.",
    ]


def terminal_report(exam: Exam) -> str:
    text = [f"Exam {exam.name or 'of typed values'}, scan date {day_text(exam.scan_date)}", ""]
    text += [f"  {h.label:22}{h.value:13}{h.detail}" for h in headlines(exam)]
    table = [Line("", "Value", "95% interval", "Centile", "z", "Age", "From"), *lines(exam)]
    text += [
        "",
        *(
            f"  {r.name:5}{r.value:>10}  {r.interval:16}{r.centile:>7}{r.z_score:>7}  "
            f"{r.age:12}{r.basis}"
            for r in table
        ),
        "",
    ]
    text += [f"  {label:42}{value}" for label, value in further_figures(exam)]
    text += ["", *(f"  Conflict: {message}" for message in conflicts(exam))]
    text += [f"  Note: {message}" for message in warnings(exam)]
    text += [f"  {methods(exam)[0]}", f"  {RESEARCH_NOTICE}"]
    return "\n".join(printable(line).rstrip() for line in text)
