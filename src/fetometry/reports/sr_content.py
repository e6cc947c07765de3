"""An exam as the sections of TID 5000 (OB-GYN Ultrasound Procedure Report)."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.exams.exam import HADLOCK_AGE, Exam
from fetometry.model.quantities import QUANTITIES
from fetometry.model.vocabulary import RESEARCH_NOTICE, ChartName
from fetometry.obstetrics.age import TERM_DAYS, bpd_outer_inner_mm
from fetometry.obstetrics.charts import CHARTS, HADLOCK_WEIGHT, OUTER_INNER
from fetometry.reports import exam_text
from fetometry.reports.result_tables import headline_values
from fetometry.reports.sheets import printable
from fetometry.reports.sr_items import (
    CONTAINS,
    INFERRED,
    MODIFIER,
    PROPERTY,
    Item,
    calipers,
    citation,
    container,
    equation,
    number,
)

DCM, LN = codes.DCM, codes.LN
SCHEME = "99FETOMETRY"
_MM = Code("mm", "UCUM", "mm")
_GRAMS = Code("g", "UCUM", "g")
_DAYS = Code("d", "UCUM", "days")
_PERCENT = Code("%", "UCUM", "percent")
_RATIO = Code("{ratio}", "UCUM", "ratio")
_OUTER_OUTER = Code("BPD-OO", SCHEME, "Outer edge to outer edge")
_OUTER_INNER = Code("BPD-OI", SCHEME, "Outer edge to inner edge, converted")
_HADLOCK_AGES = {
    "HC": LN.HCHadlock1984,
    "BPD": LN.BPDHadlock1984,
    "AC": LN.ACHadlock1984,
    "FL": LN.FLHadlock1984,
}
_HADLOCK_CHARTS = {
    "HC": LN.HCByGAHadlock1984,
    "BPD": LN.BPDByGAHadlock1984,
    "AC": LN.ACByGAHadlock1984,
    "FL": LN.FLByGAHadlock1984,
    "EFW": DCM.FWPByGAHadlock1991,
}
_RATIO_CODES = {
    "HC/AC": LN.HCAC,
    "FL/AC": LN.FLAC,
    "FL/BPD": LN.FLBPD,
    "FL/HC": LN.FLHC,
    "cephalic_index": LN.CephalicIndex,
}
_WEIGHT_CODES = {
    HADLOCK_WEIGHT: LN.EFWByACFLHCHadlock1985,
    "Hadlock 1985 (AC, FL)": LN.EFWByACFLHadlock1985,
    "Hadlock 1985 (BPD, AC, FL)": LN.EFWByACBPDFLHadlock1985,
}


def _two_sd(days: float | None) -> list[Item]:
    name = Code("121417", "DCM", "2 Sigma deviation of population")
    return [number(name, days, _DAYS, link=PROPERTY)] if days else []


def _chart(exam: Exam, name: str) -> Item:
    own = Code(exam.chart.upper(), SCHEME, CHARTS[exam.chart].title)
    return equation(_HADLOCK_CHARTS[name] if exam.chart == ChartName.HADLOCK else own)


def _method(code: Code) -> Item:
    return sr.CodeContentItem(codes.SCT.MeasurementMethod, code, MODIFIER)


def _biometry_group(exam: Exam, name: str) -> Iterator[Item]:
    coded, pooled = QUANTITIES[name].concept, exam.measurements[name]
    concept = Code(coded.code, coded.scheme, coded.meaning)

    def length(mm: float, *children: Item) -> Item:
        return number(concept, mm, _MM, *[_method(_OUTER_OUTER)] * (name == "BPD"), *children)

    def converted() -> list[Item]:
        mm = float(bpd_outer_inner_mm(pooled.value))
        return [number(concept, mm, _MM, _method(_OUTER_INNER), link=INFERRED)] * (name == "BPD")

    for mm, result in zip(pooled.repeats, pooled.results, strict=True):
        yield length(mm, calipers(name, result))
    if not pooled.results:
        yield length(pooled.value)
    elif len(pooled.results) > 1:
        yield length(pooled.value, sr.CodeContentItem(DCM.Derivation, codes.SCT.Mean, MODIFIER))
    for age in exam.ages:
        if (age.method, age.inputs) == (HADLOCK_AGE, (name,)):
            sources = equation(_HADLOCK_AGES[name]), *converted(), *_two_sd(age.two_sd_days)
            yield number(LN.GestationalAge, round(age.days), _DAYS, *sources)
    if (growth := exam.growth.get(name)) and growth.centile is not None:
        inputs = converted() if CHARTS[exam.chart].bpd_convention == OUTER_INNER else []
        yield number(
            DCM.GrowthPercentileRank, growth.centile, _PERCENT, _chart(exam, name), *inputs
        )


def biometry(exam: Exam) -> list[Item]:
    groups = (container(DCM.BiometryGroup, _biometry_group(exam, n)) for n in exam.measurements)
    return [group for some in groups for group in some]


def ratios(exam: Exam) -> list[Item]:
    return [
        number(code, exam.ratios[name], _PERCENT if name == "cephalic_index" else _RATIO)
        for name, code in _RATIO_CODES.items()
        if name in exam.ratios
    ]


def fetus_summary(exam: Exam) -> Iterator[Item]:
    if exam.dating:
        concept = LN.GestationalAgeByLMP if "LMP" in exam.dating.source else LN.GestationalAge
        yield number(concept, exam.dating.age_days, _DAYS)
    if age := exam.age:
        cited = citation(f"{age.method} ({', '.join(age.inputs)}), Radiology 1984;152:497-501")
        yield number(
            LN.CompositeUltrasoundAge, round(age.days), _DAYS, cited, *_two_sd(age.two_sd_days)
        )
    if weight := exam.weight:
        code = _WEIGHT_CODES.get(weight.formula)
        source = equation(code) if code else citation(weight.formula)
        yield number(LN.EstimatedWeight, round(weight.grams), _GRAMS, source)
    if (growth := exam.growth.get("EFW")) and growth.centile is not None:
        yield number(LN.EFWPercentileRank, growth.centile, _PERCENT, _chart(exam, "EFW"))


def dates(exams: Sequence[Exam]) -> list[Item]:
    exam = exams[0]
    days: list[tuple[Code, date | None]] = []
    if exam.dating and exam.dating.due_date:
        if is_lmp := "LMP" in exam.dating.source:
            days.append((LN.LMP, exam.dating.due_date - timedelta(TERM_DAYS)))
        days.append((LN.EDDFromLMP if is_lmp else LN.EDD, exam.dating.due_date))
    if len(exams) == 1:  # Twins have two sizes, but one due date.
        days.append((LN.EDDFromAverageUltrasoundAge, exam.due_date_by_ultrasound))
    return [sr.DateContentItem(concept, day, CONTAINS) for concept, day in days if day]


def shared_numbers(exams: Sequence[Exam]) -> Iterator[Item]:
    if (count := sum(bool(exam.fetus) for exam in exams)) > 1:
        yield number(LN.NumberOfFetusesByUS, count, Code("1", "UCUM", "no units"))
    if (percent := exams[0].discordance_percent) is not None:
        yield number(Code("98031-8", "LN", "Fetal weight discordance"), percent, _PERCENT)


def _remarks(exam: Exam) -> tuple[str, ...]:
    return (
        *(flag.message for flag in exam.flags),
        *exam_text.conflicts(exam),
        *exam_text.notes(exam),
        *(
            f"Scan {view.number}: {headline_values(view.result, False)[0]}, "
            f"{exam_text.view_outcome(view)}."
            for view in exam.views
            if view.left_out
        ),
        *(
            f"{name} was corrected in review."
            for name, p in exam.measurements.items()
            if p.is_corrected
        ),
    )


def comments(exams: Sequence[Exam]) -> list[Item]:
    texts = [
        f"Fetus {exam.fetus}: " * bool(exam.fetus) + text
        for exam in exams
        for text in _remarks(exam)
    ]
    texts.append(RESEARCH_NOTICE)
    return [sr.TextContentItem(DCM.Comment, printable(text), CONTAINS) for text in texts]
