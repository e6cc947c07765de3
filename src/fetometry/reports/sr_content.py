"""An exam as the sections of TID 5000 (OB-GYN Ultrasound Procedure Report)."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.exams.exam import HADLOCK_AGE, Exam
from fetometry.exams.flagging import DOPPLER_TAILS
from fetometry.exams.limits import PEAK_VELOCITY, PEAK_VELOCITY_MOM
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.claims import TERM_DAYS, DatingMethod
from fetometry.model.observations import SOURCE_NAMES, ViewRank
from fetometry.model.quantities import PRIVATE_SCHEME, QUANTITIES
from fetometry.model.quantity import Concept, Section
from fetometry.model.vocabulary import RESEARCH_NOTICE, ChartName
from fetometry.obstetrics.age import bpd_outer_inner_mm
from fetometry.obstetrics.chart_file import (
    HADLOCK_BPD_WEIGHT,
    HADLOCK_HEADLESS_WEIGHT,
    HADLOCK_WEIGHT,
    OUTER_INNER,
)
from fetometry.reports import exam_text
from fetometry.reports.restriction_text import VERDICTS, restriction_text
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
SCHEME = PRIVATE_SCHEME
_GRAMS = Code("g", "UCUM", "g")
_DAYS = Code("d", "UCUM", "days")
_PERCENT = Code("%", "UCUM", "percent")
_RATIO = Code("{ratio}", "UCUM", "ratio")
_PERCENTILE = Code("121415", "DCM", "Percentile Ranking of measurement")
_MOM = Code("PSV-MOM", SCHEME, "Peak systolic velocity, multiples of the median")
_RESTRICTION = Code("FGR", SCHEME, "Fetal growth restriction, Delphi consensus")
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
    HADLOCK_HEADLESS_WEIGHT: LN.EFWByACFLHadlock1985,
    HADLOCK_BPD_WEIGHT: LN.EFWByACBPDFLHadlock1985,
}


def code_of(concept: Concept) -> Code:
    return Code(concept.code, concept.scheme, concept.meaning)


def _two_sd(days: float | None) -> list[Item]:
    name = Code("121417", "DCM", "2 Sigma deviation of population")
    return [number(name, days, _DAYS, link=PROPERTY)] if days else []


def _chart(exam: Exam, name: str) -> Item:
    chart = exam.growth_chart
    if name in chart.sources or exam.chart not in list(ChartName):
        return citation(printable(chart.sources.get(name, chart.title)))
    if exam.chart == ChartName.HADLOCK and name in _HADLOCK_CHARTS:
        return equation(_HADLOCK_CHARTS[name])
    return equation(Code(exam.chart.upper(), SCHEME, chart.title))


def _method(code: Code) -> Item:
    return sr.CodeContentItem(codes.SCT.MeasurementMethod, code, MODIFIER)


def _value(name: str, value: float, *children: Item, link: str = CONTAINS) -> Item:
    quantity = QUANTITIES[name]
    if quantity.unit.words:
        word = quantity.unit.text(value)
        return sr.CodeContentItem(code_of(quantity.concept), Code(word.upper(), SCHEME, word), link)
    unit = Code(quantity.unit.ucum, "UCUM", quantity.unit.symbol or "ratio")
    return number(code_of(quantity.concept), value, unit, *children, link=link)


def _as_measured(name: str, value: float, *children: Item) -> Item:
    if name == "BPD":
        children = (_method(_OUTER_OUTER), *children)
    return _value(name, value, *children)


def _as_converted(name: str, value: float) -> list[Item]:
    """The BPD that went into a formula of the other convention."""
    if name != "BPD":
        return []
    return [_value(name, float(bpd_outer_inner_mm(value)), _method(_OUTER_INNER), link=INFERRED)]


def _doppler_rank(exam: Exam, name: str) -> list[Item]:
    """A vessel holds several indices, so each one's centile is a property of it."""
    growth = exam.growth.get(name) if name in DOPPLER_TAILS else None
    if growth is None or growth.centile is None:
        return []
    return [number(_PERCENTILE, growth.centile, _PERCENT, _chart(exam, name), link=PROPERTY)]


def items_of(exam: Exam, name: str) -> Iterator[Item]:
    """A quantity's repeats and their mean, with the age and the centile that it gives."""
    pooled = exam.measurements[name]
    for value, result in zip(pooled.repeats, pooled.results, strict=True):
        yield _as_measured(name, value, calipers(name, result))
    if len(pooled.results) > 1 or name == "UtA_PI":
        derivation = sr.CodeContentItem(DCM.Derivation, codes.SCT.Mean, MODIFIER)
        yield _as_measured(name, pooled.value, derivation, *_doppler_rank(exam, name))
    elif not pooled.results:
        yield _as_measured(name, pooled.value, *_doppler_rank(exam, name))
    if name == PEAK_VELOCITY and PEAK_VELOCITY_MOM in exam.ratios:
        yield number(_MOM, exam.ratios[PEAK_VELOCITY_MOM], _RATIO)
    for age in exam.ages:
        if (age.method, age.inputs) == (HADLOCK_AGE, (name,)):
            inputs = _as_converted(name, pooled.value)
            sources = equation(_HADLOCK_AGES[name]), *inputs, *_two_sd(age.two_sd_days)
            yield number(LN.GestationalAge, round(age.days), _DAYS, *sources)
    growth = exam.growth.get(name)
    if growth and growth.centile is not None and name not in DOPPLER_TAILS:
        is_converted = exam.growth_chart.bpd_convention == OUTER_INNER
        inputs = _as_converted(name, pooled.value) if is_converted else []
        chart = _chart(exam, name)
        yield number(DCM.GrowthPercentileRank, growth.centile, _PERCENT, chart, *inputs)


def _is_unconfirmed_candidate(exam: Exam, name: str) -> bool:
    return name in exam.unconfirmed and exam.measurements[name].rank == ViewRank.CANDIDATE


def coded_names(exam: Exam, section: Section) -> list[str]:
    """A receiving system reads numbers and not comments, so a candidate gets only a comment."""
    names = [name for name in exam.measurements if QUANTITIES[name].section == section]
    return [name for name in names if not _is_unconfirmed_candidate(exam, name)]


def _groups(exam: Exam, section: Section) -> list[Item]:
    groups = []
    for name in coded_names(exam, section):
        groups += container(DCM.BiometryGroup, items_of(exam, name))
    return groups


def biometry(exam: Exam) -> list[Item]:
    return _groups(exam, Section.BIOMETRY)


def early_gestation(exam: Exam) -> list[Item]:
    return _groups(exam, Section.EARLY_GESTATION)


def long_bones(exam: Exam) -> list[Item]:
    return _groups(exam, Section.LONG_BONES)


def cranium(exam: Exam) -> list[Item]:
    return _groups(exam, Section.CRANIUM)


def ratios(exam: Exam) -> list[Item]:
    return [
        number(code, exam.ratios[name], _PERCENT if name == "cephalic_index" else _RATIO)
        for name, code in _RATIO_CODES.items()
        if name in exam.ratios
    ]


def fetus_summary(exam: Exam) -> Iterator[Item]:
    if exam.dating:
        is_by_lmp = exam.dating.method == DatingMethod.LMP
        concept = LN.GestationalAgeByLMP if is_by_lmp else LN.GestationalAge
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
    growth = exam.growth.get("EFW")
    if growth and growth.centile is not None:
        yield number(LN.EFWPercentileRank, growth.centile, _PERCENT, _chart(exam, "EFW"))
    for name in coded_names(exam, Section.FETUS_SUMMARY):
        yield from items_of(exam, name)
    if restriction_text(exam):
        verdict = exam.restriction.verdict
        code = Code(f"FGR-{verdict.upper()}", SCHEME, VERDICTS[verdict])
        yield sr.CodeContentItem(_RESTRICTION, code, CONTAINS)


def dates(exams: Sequence[Exam]) -> list[Item]:
    exam, dating = exams[0], exams[0].dating
    days: list[tuple[Code, date | None]] = []
    if dating and dating.due_date and dating.method == DatingMethod.LMP:
        days.append((LN.LMP, dating.due_date - timedelta(TERM_DAYS)))
        days.append((LN.EDDFromLMP, dating.due_date))
    elif dating:
        days.append((LN.EDD, dating.due_date))
    if len(exams) == 1:  # Twins have two sizes, but one due date.
        days.append((LN.EDDFromAverageUltrasoundAge, exam.due_date_by_ultrasound))
    return [sr.DateContentItem(concept, day, CONTAINS) for concept, day in days if day]


def shared_numbers(exams: Sequence[Exam]) -> Iterator[Item]:
    count = sum(bool(exam.fetus) for exam in exams)
    if count > 1:
        yield number(LN.NumberOfFetusesByUS, count, Code("1", "UCUM", "no units"))
    if (percent := exams[0].discordance_percent) is not None:
        yield number(Code("98031-8", "LN", "Fetal weight discordance"), percent, _PERCENT)


def _remarks(exam: Exam) -> Iterator[str]:
    yield from exam_text.flags(exam)
    yield from filter(None, [restriction_text(exam)])
    yield from exam_text.possible_flags(exam)
    yield from exam_text.conflicts(exam)
    yield from exam_text.notes(exam)
    for view in exam.views:
        if view.left_out or view.result.reason:
            value = headline_values(view.result, interval=False)[0]
            yield f"Scan {view.number}: {value}, {exam_text.view_outcome(view)}."
    yield from exam_text.values_not_used(exam)
    for name, pooled in exam.measurements.items():
        if pooled.is_corrected:
            yield f"{name} was corrected in review."
        # Where there are scans, a note has said so.
        if pooled.is_reported and not exam.results and name in PLANE_OF:
            yield f"{name} is as reported in {SOURCE_NAMES[pooled.source]}."


def comments(exams: Sequence[Exam]) -> list[Item]:
    texts = []
    for exam in exams:
        whose = f"Fetus {exam.fetus}: " if exam.fetus else ""
        texts += [whose + text for text in _remarks(exam)]
    texts.append(RESEARCH_NOTICE)
    return [sr.TextContentItem(DCM.Comment, printable(text), CONTAINS) for text in texts]
