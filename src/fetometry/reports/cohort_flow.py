"""The flow of counts from files to centiles, and the methods, ready for a paper."""

from collections import Counter

from fetometry.exams.cohort.cohort import Cohort
from fetometry.exams.cohort.entries import FALL_CENTILES
from fetometry.exams.cohort.exclusions import Excluded, exclusion
from fetometry.exams.fetuses import DISCORDANT_PERCENT
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION, CrlFormula, Status
from fetometry.obstetrics.charts import CHARTS
from fetometry.reports.sheets import markdown_table

Step = tuple[str, int]
_CRL_SOURCES = {
    CrlFormula.ROBINSON: "Robinson and Fleming 1975",
    CrlFormula.INTERGROWTH: "INTERGROWTH-21st, doi:10.1002/uog.13448",
}
FLAG_SOURCES = (
    "Small: weight or AC under the 10th centile, and severely so under the 3rd "
    "(SMFM Consult 52, doi:10.1016/j.ajog.2020.05.010).",
    "Large: weight or AC over the 90th centile, the usual mirror of that.",
    f"Falling: weight or AC more than {FALL_CENTILES} centiles below an earlier visit's (the two "
    "quartiles of the Delphi consensus, doi:10.1002/uog.15884). Its Doppler criteria are not "
    "judged, so no flag rules out growth restriction.",
    f"Discordant: twins' weights differ by {DISCORDANT_PERCENT}% of the larger or more.",
)


def _parts(counts: Counter[str]) -> list[Step]:
    return [(f"- {name}", count) for name, count in counts.most_common()]


def _file_steps(cohort: Cohort) -> list[Step]:
    by_file = {result.source: result for result in cohort.results if result.reason}
    by_file |= {result.source: result for result in cohort.results if not result.reason}
    steps = [("Files", len(by_file))]
    for status, words in ((Status.ERROR, "Could not be read"), (Status.REFUSED, "Not measured")):
        reasons = Counter(str(r.reason) for r in by_file.values() if r.status == status)
        steps += [(words, reasons.total()), *_parts(reasons)]
    planes = Counter(str(result.plane) for result in cohort.results if result.measurements)
    used = sum(not view.left_out for e in cohort.entries if e.exam for view in e.exam.views)
    return [
        *steps,
        ("Files measured", sum(not result.reason for result in by_file.values())),
        ("Views in them", planes.total()),
        *_parts(planes),
        ("Views used", used),
    ]


def flow_steps(cohort: Cohort) -> list[Step]:
    matches = {id(entry.match): entry.match for entry in cohort.entries}.values()
    steps = _file_steps(cohort) if cohort.study.root else []
    if visits := cohort.study.sheet.visits:
        how = Counter(f"matched by {m.by}" if m.by else "with no scans" for m in matches if m.visit)
        steps += [("Rows of the sheet", len(visits)), *_parts(how)]
        steps.append(("Exams or folders in no row", sum(not match.visit for match in matches)))
    starts = (entries[0].pregnancy and entries[0].pregnancy.start for entries in cohort.pregnancies)
    dated = Counter(f"dated by {start.source}" if start else "undated" for start in starts)
    codes = Counter(why[0] for why in map(exclusion, cohort.entries) if why)
    return [
        *steps,
        ("Pregnancies", len(cohort.pregnancies)),
        *_parts(dated),
        ("Rows of the table (a fetus at a visit)", len(cohort.entries)),
        ("Excluded", codes.total()),
        *((f"- {code}", codes[code]) for code in Excluded if codes[code]),
        ("Rows with a weight centile", len(cohort.entries) - codes.total()),
    ]


def methods(cohort: Cohort) -> list[str]:
    chart = CHARTS[cohort.study.chart]
    models = sorted({result.model for result in cohort.results if result.model})
    reviewed = sum(bool(result.review) for result in cohort.results)
    by_sex = " Weights are on the chart for the fetus's sex where that is known." * bool(
        chart.weight_by_sex
    )
    return [
        f"fetometry {VERSION}"
        + f", model {', '.join(models)}; findings reviewed by a person: {reviewed:,}" * bool(models)
        + f". {RESEARCH_NOTICE}",
        f"Centiles: {chart.title}. {chart.citation}.{by_sex}",
        f"Weight: {chart.weight_formula}. Age by size: Hadlock 1984.",
        "Each pregnancy is dated once: by its earliest due date or LMP, which a crown-rump length "
        f"({_CRL_SOURCES[cohort.study.crl_formula]}) replaces where ACOG Committee Opinion 700 "
        "says so; else by that length; else by its first scan before 22 weeks. "
        "The visit that dates it gets no centile.",
        *FLAG_SOURCES,
    ]


def flow_text(cohort: Cohort) -> str:
    table = markdown_table(("Step", "Count"), ((s, f"{n:,}") for s, n in flow_steps(cohort)))
    return "\n".join([table, "", *(f"- {method}" for method in methods(cohort)), ""])
