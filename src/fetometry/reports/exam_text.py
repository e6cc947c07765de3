"""An exam in words and figures, as the terminal, the HTML report and the review page show it."""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from enum import StrEnum

from fetometry.exams.exam import HADLOCK_AGE, INTERGROWTH_AGE, Age, Exam, Pooled, View
from fetometry.exams.limits import ANAEMIC_MOM, LIMITS, PEAK_VELOCITY, PEAK_VELOCITY_MOM, holds_at
from fetometry.model.anatomy import MEASURES
from fetometry.model.claims import TERM_DAYS, DatingMethod
from fetometry.model.notices import Reader
from fetometry.model.observations import SOURCE_NAMES, Source, ViewRank
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.obstetrics.chart_file import OUTER_INNER
from fetometry.obstetrics.dating import weeks_and_days
from fetometry.obstetrics.weight import WEIGHT_MARGIN
from fetometry.reports import restriction_text

TITLES = {
    **{name: measure.title for name, measure in MEASURES.items()},
    **{name: quantity.title for name, quantity in QUANTITIES.items()},
    "EFW": "Estimated weight",
}
BIOMETRY = ("HC", "BPD", "OFD", "AC", "FL")
_SOURCE_WORDS = {
    Source.TYPED: "typed",
    Source.SHEET: "reported (sheet)",
    Source.SR: "reported (SR)",
    Source.SCREEN: "reported (screen)",
}


@dataclass(frozen=True, slots=True)
class Headline:
    label: str
    value: str
    detail: str
    is_known: bool = True


class Caveat(StrEnum):
    """What must be shown beside a value, even where there is no room for its whole basis."""

    NONE = ""
    REPORTED = "reported"
    UNCONFIRMED = "unconfirmed"


@dataclass(frozen=True, slots=True)
class Line:
    """A row of an exam's table, as text."""

    name: str
    value: str
    interval: str = ""
    centile: str = ""
    z_score: str = ""
    age: str = ""
    basis: str = ""
    is_flagged: bool = False
    mark: Caveat = Caveat.NONE
    usual: str = ""
    """The values that raise no flag, where a limit stands in place of a chart."""

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")


def day_text(day: date | None) -> str:
    return f"{day.day} {day:%b %Y}" if day else "not known"


def _age_text(age: Age) -> str:
    margin = f" ±{age.two_sd_days:.0f}d" if age.two_sd_days else ""
    return weeks_and_days(age.days) + margin


def _due_text(day: date | None) -> str:
    return f"Due {day_text(day)}. " if day else ""


def _is_withheld(exam: Exam) -> bool:
    """Whether a length that the age and the weight need is there, but may not be used."""
    return any(name in exam.withheld or name in exam.unconfirmed for name in BIOMETRY)


def _size_headline(exam: Exam) -> Headline:
    age = exam.age
    if age is None:
        is_withheld = _is_withheld(exam)
        value = "withheld" if is_withheld else "not known"
        return Headline("Age by ultrasound", value, "", is_known=is_withheld)
    method = f"{age.method} ({', '.join(age.inputs)})"
    if exam.dating is None or (exam.redating and exam.redating.is_advised):
        return Headline("Age by ultrasound", _age_text(age), _due_text(age.due_date) + method)
    return Headline("Size, as an age", _age_text(age), method)


def weight_headline(exam: Exam) -> Headline:
    label, weight = TITLES["EFW"], exam.weight
    if weight is None and _is_withheld(exam):
        return Headline(label, "withheld", "")
    if weight is None:
        has_both = {"AC", "FL"} <= exam.measurements.keys()
        why = "" if has_both else "It needs AC and FL."
        return Headline(label, "not known", why, is_known=False)
    centile = f"Centile {exam.growth['EFW'].centile_text}. " if "EFW" in exam.growth else ""
    low, high = weight.range_g
    detail = f"{centile}Range {low:.0f} to {high:.0f} g. {weight.formula}"
    return Headline(label, f"{weight.grams:.0f} g", detail)


def headlines(exam: Exam) -> list[Headline]:
    """With a known age, growth is the news and comes first. Without one, the age by size is."""
    by_size = _size_headline(exam)
    weighed = weight_headline(exam)
    dating = exam.dating
    if dating is None:
        absent = "not settled" if exam.dates.losers else "not given"
        return [by_size, weighed, Headline("Age by dates", absent, "")]
    detail = _due_text(dating.due_date)
    if dating.method == DatingMethod.LMP and dating.due_date:
        detail += f"LMP {day_text(dating.due_date - timedelta(TERM_DAYS))}."
    by_dates = Headline(f"Age by {dating.source}", weeks_and_days(dating.age_days), detail)
    return [weighed, by_dates, by_size]


def _centile_and_z_score(exam: Exam, name: str) -> tuple[str, str]:
    growth = exam.growth.get(name)
    if name == PEAK_VELOCITY and PEAK_VELOCITY_MOM in exam.ratios:
        return f"{exam.ratios[PEAK_VELOCITY_MOM]:.2f} MoM", ""
    if growth is None:
        return "", ""
    z_score = "" if growth.z_score is None else f"{growth.z_score:+.2f}"
    return growth.centile_text, z_score


def _basis(pooled: Pooled, is_unconfirmed: bool) -> str:
    repeats = pooled.repeats
    if pooled.is_derived:
        parts = ["calculated"]
    elif pooled.source == Source.REVIEW and not pooled.results:
        parts = ["drawn in review"]
    elif len(repeats) > 1:
        parts = [f"{len(repeats)} scans, {min(repeats):.1f} to {max(repeats):.1f}"]
    else:
        parts = [_SOURCE_WORDS.get(pooled.source, "1 scan")]
    if pooled.is_corrected:
        parts.append("corrected")
    if pooled.rank == ViewRank.CANDIDATE:
        parts.append("candidate")
    if is_unconfirmed:
        parts.append("unconfirmed")
    return ", ".join(parts)


def _caveat(pooled: Pooled, is_unconfirmed: bool) -> Caveat:
    if is_unconfirmed:
        return Caveat.UNCONFIRMED
    return Caveat.REPORTED if pooled.is_reported else Caveat.NONE


def _usual(exam: Exam, name: str) -> str:
    if name == PEAK_VELOCITY:
        return f"up to {ANAEMIC_MOM} MoM"
    age_days = math.nan
    if exam.dating:
        age_days = exam.dating.age_days
    elif exam.age:
        age_days = exam.age.days
    is_judged = name in LIMITS and holds_at(name, age_days / DAYS_PER_WEEK)
    return LIMITS[name].usual if is_judged else ""


def lines(exam: Exam) -> list[Line]:
    ages = {age.inputs[0]: _age_text(age) for age in exam.ages if age.method == HADLOCK_AGE}
    flagged = {flag.measure for flag in exam.flags}
    rows = []
    for name, quantity in QUANTITIES.items():
        pooled = exam.measurements.get(name)
        if pooled:
            centile, z_score = _centile_and_z_score(exam, name)
            line = Line(
                name,
                value=quantity.unit.text(pooled.value),
                interval="{:.1f} to {:.1f}".format(*pooled.ci95) if pooled.ci95 else "",
                centile=centile,
                z_score=z_score,
                age=ages.get(name, ""),
                basis=_basis(pooled, name in exam.unconfirmed),
                is_flagged=name in flagged,
                mark=_caveat(pooled, name in exam.unconfirmed),
                usual=_usual(exam, name),
            )
            rows.append(line)
        elif name in exam.withheld:
            rows.append(Line(name, "withheld", is_flagged=name in flagged))
    if weight := exam.weight:
        low_g, high_g = weight.range_g
        value = f"{weight.grams:.0f} g"
        interval = f"{low_g:.0f} to {high_g:.0f}"
        centile, z_score = _centile_and_z_score(exam, "EFW")
        rows.append(Line("EFW", value, interval, centile, z_score, is_flagged="EFW" in flagged))
    return rows


def view_outcome(view: View) -> str:
    if not view.left_out:
        return "a candidate, shown as unconfirmed" if view.result.reason else "used"
    growth = view.growth
    if growth is None:
        return f"not used: {view.left_out.text(Reader.REPORT)}"
    z_score = "" if growth.z_score is None else f", z {growth.z_score:+.1f}"
    return f"centile {growth.centile_text}{z_score}; not used: {view.left_out.text(Reader.REPORT)}"


def further_figures(exam: Exam) -> list[tuple[str, str]]:
    figures = []
    for name, ratio in exam.ratios.items():
        if name == PEAK_VELOCITY_MOM:
            continue
        is_percent = name in MEASURES and MEASURES[name].is_percent
        figures.append((TITLES.get(name, name), f"{ratio:.0f}" if is_percent else f"{ratio:.2f}"))
    for age in exam.ages:
        if age.method == INTERGROWTH_AGE:
            figures.append((f"Age, {age.method} ({', '.join(age.inputs)})", _age_text(age)))
    if exam.discordance_percent is not None:
        figures.append(("Discordance of the weights", f"{exam.discordance_percent:.0f}%"))
    if redating := exam.redating:
        verdict = "beyond" if redating.is_beyond_limit else "within"
        gap = f"{redating.gap_days:+d}d, {verdict} ACOG's {redating.allowed_days}d"
        figures.append(("Ultrasound less dates", gap))
    return figures


def values_not_used(exam: Exam) -> list[str]:
    """The operator's values that lost, a sentence for each source."""
    by_source = defaultdict(list)
    for unused in exam.values_not_used:
        if unused.source != Source.TYPED:  # A conflict tells of that.
            value = QUANTITIES[unused.quantity].unit.text(unused.value)
            by_source[unused.source].append(f"{QUANTITIES[unused.quantity].label} {value}")
    return [
        f"Not used, from {SOURCE_NAMES[source]}: {', '.join(values)}."
        for source, values in by_source.items()
    ]


def flags(exam: Exam, reader: Reader = Reader.REPORT) -> list[str]:
    """Absent or reversed flow is the most urgent."""
    ordered = sorted(exam.flags, key=lambda flag: flag.measure != "UA_EDF")
    return [flag.notice.text(reader) for flag in ordered]


def possible_flags(exam: Exam, reader: Reader = Reader.REPORT) -> list[str]:
    return exam.possible_flag_texts(reader)


def labelled_possible_flags(exam: Exam) -> list[str]:
    return [f"Possible flag. {text}" for text in possible_flags(exam)]


def conflicts(exam: Exam, reader: Reader = Reader.REPORT) -> list[str]:
    texts = []
    for conflict in exam.conflicts:
        text = conflict.notice.text(reader)
        if conflict.withheld:
            text += f" Withheld: {', '.join(conflict.withheld)}, and what depends on that."
        texts.append(text)
    return texts


def notes(exam: Exam, reader: Reader = Reader.REPORT) -> list[str]:
    absent = {"Missing views": exam.missing_views, "Views seen, but refused": exam.refused_views}
    texts = [f"{kind}: {', '.join(planes)}." for kind, planes in absent.items() if planes]
    if exam.is_dating_scan:
        texts.clear()
    return texts + [notice.text(reader) for notice in exam.notices]


def _sources(exam: Exam) -> str:
    """Of the centiles that are not the chart's own."""
    by_source = defaultdict(list)
    for name in exam.growth:
        if source := exam.growth_chart.sources.get(name):
            by_source[source].append(name.replace("_", " "))
    if PEAK_VELOCITY_MOM in exam.ratios:
        by_source["Mari et al., N Engl J Med 2000;342:9-14"].append("MoM")
    return "".join(f" {', '.join(names)}: {source}." for source, names in by_source.items())


def chart_method(exam: Exam) -> str:
    chart = exam.growth_chart
    by_sex = f", for a {exam.sex} fetus," if exam.sex in chart.weight_by_sex else ""
    return (
        f"Centiles: {chart.title}, with weight by {chart.weight_formula}{by_sex} "
        f"and BPD {chart.bpd_convention}. {chart.citation}.{_sources(exam)}"
    )


def methods(exam: Exam) -> list[str]:
    """The charts first, and then only what this exam has used."""
    chart = exam.growth_chart
    texts = [chart_method(exam)]
    if "BPD" in exam.measurements:
        also = " and this chart" if chart.bpd_convention == OUTER_INNER else ""
        texts.append(
            "BPD is shown outer to outer, and converted to outer to inner "
            f"for Hadlock's age{also} (Wong et al., 2018)."
        )
    if exam.age:
        texts.append(
            "Age by ultrasound is Hadlock's regression (Radiology 1984;152:497-501), "
            "not a mean of ages. Its range is two SD."
        )
    if exam.weight:
        texts.append(
            f"The weight's range is ±{WEIGHT_MARGIN:.1%}, two SD of Hadlock's four-measurement "
            "formula, given as a guide for the others."
        )
    if any(pooled.ci95 for pooled in exam.measurements.values()):
        texts.append("A length's 95% interval is for a person's calipers on the same image.")
    if restriction_text.restriction_text(exam):
        texts.append(restriction_text.METHOD)
    return texts
