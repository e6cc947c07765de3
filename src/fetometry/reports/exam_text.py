"""An exam in words and figures, as the terminal, the HTML report and the review page show it."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta

from fetometry.exams.exam import HADLOCK_AGE, INTERGROWTH_AGE, Age, Exam, Pooled, View
from fetometry.model.anatomy import EXAM_LENGTHS, MEASURES
from fetometry.model.vocabulary import RESEARCH_NOTICE
from fetometry.obstetrics.age import TERM_DAYS
from fetometry.obstetrics.charts import CHARTS, OUTER_INNER
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports.result_tables import headline_values
from fetometry.reports.sheets import printable

TITLES = {name: measure.title for name, measure in MEASURES.items()} | {"EFW": "Estimated weight"}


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
    is_flagged: bool = False


def day_text(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else "not known"


def _age_text(age: Age) -> str:
    return weeks_and_days(age.days) + (f" ±{age.two_sd_days:.0f}d" if age.two_sd_days else "")


def _due_text(day: date | None) -> str:
    return f"Due {day_text(day)}. " if day else ""


def headlines(exam: Exam) -> list[Headline]:
    """With a known age, growth is the news and comes first. Without one, the age by size is."""
    is_withheld = bool(exam.unconfirmed or exam.withheld.intersection(EXAM_LENGTHS))
    absent = "withheld" if is_withheld else "not known"
    by_size = Headline("Age by ultrasound", absent, "")
    weighed = Headline("Estimated weight", absent, "" if is_withheld else "It needs AC and FL.")
    dating = exam.dating
    if age := exam.age:
        is_dating = dating is None or (exam.redating and exam.redating.is_advised)
        detail = (
            _due_text(age.due_date if is_dating else None)
            + f"{age.method} ({', '.join(age.inputs)})"
        )
        by_size = Headline(
            by_size.label if is_dating else "Size, as an age", _age_text(age), detail
        )
    if weight := exam.weight:
        centile = f"Centile {exam.growth['EFW'].centile_text}. " if "EFW" in exam.growth else ""
        low, high = weight.range_g
        detail = f"{centile}Range {low:.0f} to {high:.0f} g. {weight.formula}"
        weighed = Headline(weighed.label, f"{weight.grams:.0f} g", detail)
    if dating is None:
        return [by_size, weighed, Headline("Age by dates", "not given", "")]
    detail = _due_text(dating.due_date)
    if "LMP" in dating.source and dating.due_date:
        detail += f"LMP {day_text(dating.due_date - timedelta(TERM_DAYS))}."
    return [
        weighed,
        Headline(f"Age by {dating.source}", weeks_and_days(dating.age_days), detail),
        by_size,
    ]


def _placing(exam: Exam, name: str) -> tuple[str, str]:
    if (growth := exam.growth.get(name)) is None:
        return "", ""
    return growth.centile_text, "" if growth.z_score is None else f"{growth.z_score:+.2f}"


def _basis(pooled: Pooled) -> str:
    basis = "1 scan" if pooled.results else "typed"
    if len(repeats := pooled.repeats) > 1:
        basis = f"{len(repeats)} scans, {min(repeats):.1f} to {max(repeats):.1f}"
    return basis + ", corrected" * pooled.is_corrected


def lines(exam: Exam) -> list[Line]:
    ages = {age.inputs[0]: _age_text(age) for age in exam.ages if age.method == HADLOCK_AGE}
    flagged, rows = {flag.measure for flag in exam.flags}, []
    for name in EXAM_LENGTHS:
        if (pooled := exam.measurements.get(name)) is None:
            rows.append(Line(name, "withheld" if name in exam.withheld else "-"))
            continue
        interval = "{:.1f} to {:.1f}".format(*pooled.ci95) if pooled.ci95 else ""
        value = f"{pooled.value:.1f} mm"
        basis = _basis(pooled) + ", unconfirmed" * (name in exam.unconfirmed)
        rows.append(
            Line(
                name,
                value,
                interval,
                *_placing(exam, name),
                ages.get(name, ""),
                basis,
                name in flagged,
            )
        )
    if weight := exam.weight:
        value = f"{weight.grams:.0f} g"
        interval = "{:.0f} to {:.0f}".format(*weight.range_g)
        rows.append(Line("EFW", value, interval, *_placing(exam, "EFW"), "", "", "EFW" in flagged))
    return rows


def view_outcome(view: View) -> str:
    if not view.left_out:
        return "used"
    if (growth := view.growth) is None:
        return f"not used: {view.left_out}"
    z_score = "" if growth.z_score is None else f", z {growth.z_score:+.1f}"
    return f"centile {growth.centile_text}{z_score}; not used: {view.left_out}"


def further_figures(exam: Exam) -> list[tuple[str, str]]:
    figures = [
        (TITLES.get(name, name), f"{ratio:.{2 if ratio < 10 else 0}f}")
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
    if exam.discordance_percent is not None:
        figures.append(("Discordance of the weights", f"{exam.discordance_percent:.0f}%"))
    if redating := exam.redating:
        verdict = "beyond" if redating.is_beyond_limit else "within"
        figures.append(
            (
                "Ultrasound less dates",
                f"{redating.gap_days:+d}d, {verdict} ACOG's {redating.allowed_days}d",
            )
        )
    return figures


def conflicts(exam: Exam) -> list[str]:
    return [
        c.message
        + f" Withheld: {', '.join(c.withheld)}, and what depends on that." * bool(c.withheld)
        for c in exam.conflicts
    ]


def notes(exam: Exam) -> list[str]:
    absent = {"Missing views": exam.missing_views, "Views seen, but refused": exam.refused_views}
    return [
        *(f"{kind}: {', '.join(planes)}." for kind, planes in absent.items() if planes),
        *exam.notes,
    ]


def methods(exam: Exam) -> list[str]:
    chart = CHARTS[exam.chart]
    converted = (
        "Hadlock's age and this chart" if chart.bpd_convention == OUTER_INNER else "Hadlock's age"
    )
    return [
        f"Centiles: {chart.title}, with weight by {chart.weight_formula}"
        f"{f', for a {exam.sex} fetus,' * (exam.sex in chart.weight_by_sex)} "
        f"and BPD {chart.bpd_convention}. {chart.citation}.",
        f"BPD is shown outer to outer, and converted to outer to inner "
        f"for {converted} (Wong et al., 2018).",
        "Age by ultrasound is Hadlock's regression (Radiology 1984;152:497-501), "
        "not a mean of ages. Its range is two SD.",
        f"The weight's range is ±{WEIGHT_MARGIN:.1%}, two SD of Hadlock's four-measurement "
        "formula, given as a guide for the others.",
        "A length's 95% interval is for a person's calipers on the same image.",
    ]


def _view_line(view: View) -> str:
    result = view.result
    place = f" frame {result.frame}" * bool(result.good_frames) + f" pane {result.pane}" * bool(
        result.pane
    )
    return (
        f"  Scan {view.number}, {os.path.basename(result.source)}{place}: "
        f"{headline_values(result, interval=False)[0]}, {view_outcome(view)}"
    )


def terminal_report(exam: Exam) -> str:
    whose = (exam.name or "of typed values") + f", fetus {exam.fetus}" * bool(exam.fetus)
    text = [f"Exam {whose}, scan date {day_text(exam.scan_date)}", ""]
    alerts = [f"  FLAG: {flag.message}" for flag in exam.flags]
    alerts += [f"  Conflict: {message}" for message in conflicts(exam)]
    text += [*alerts, ""] if alerts else []
    text += [*(f"  {h.label:22}{h.value:13}{h.detail}" for h in headlines(exam)), ""]
    text += [
        f"{'! ' if r.is_flagged else '':>2}{r.name:5}{r.value:>10}  {r.interval:16}"
        f"{r.centile:>7}{r.z_score:>7}  {r.age:12}{r.basis}"
        for r in (Line("", "Value", "95% interval", "Centile", "z", "Age", "From"), *lines(exam))
    ]
    text += ["", *(f"  {label:42}{value}" for label, value in further_figures(exam)), ""]
    if exam.results:
        unmeasured = Counter(result.reason for result in exam.results if result.reason)
        counts = ", ".join(f"{reason} {count}" for reason, count in unmeasured.most_common())
        text += [*map(_view_line, exam.views), *[f"  Not measured: {counts}"] * bool(counts), ""]
    text += [f"  Note: {message}" for message in notes(exam)]
    text += [f"  {methods(exam)[0]}", f"  {RESEARCH_NOTICE}"]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(printable(line).rstrip() for line in text))
