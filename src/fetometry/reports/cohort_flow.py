"""The flow of counts from files to centiles, and the methods, ready for a paper."""

from collections import Counter
from collections.abc import Sequence

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.exclusions import Excluded, exclusion, has_weight_centile
from fetometry.cohorts.growth import FALL_CENTILES, FALL_FROM_WEEKS
from fetometry.cohorts.pregnancy import Entry
from fetometry.exams.fetuses import DISCORDANT_PERCENT
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION, CrlFormula, Status
from fetometry.reports import restriction_text
from fetometry.reports.sheets import markdown_table, printable

Step = tuple[str, int]
_CRL_SOURCES = {
    CrlFormula.ROBINSON: "Robinson and Fleming 1975",
    CrlFormula.INTERGROWTH: "INTERGROWTH-21st, doi:10.1002/uog.13448",
}
FLAG_SOURCES = (
    "Small: weight or AC under the 10th centile, and severely so under the 3rd "
    "(SMFM Consult 52, doi:10.1016/j.ajog.2020.05.010).",
    "Large: weight or AC over the 90th centile, the usual mirror of that.",
    f"Falling: from {FALL_FROM_WEEKS} weeks, weight or AC more than {FALL_CENTILES} centiles "
    "below an earlier visit's (the two quartiles of the Delphi consensus, doi:10.1002/uog.15884).",
    restriction_text.METHOD,
    f"Discordant: twins' weights differ by {DISCORDANT_PERCENT}% of the larger or more.",
)


def _parts(counts: Counter[str]) -> list[Step]:
    """The rows that break down the step above them, the largest first."""
    return [(f"- {name}", count) for name, count in counts.most_common()]


def _file_steps(cohort: Cohort) -> list[Step]:
    # A file counts as measured if any of its results is, so those come second and replace.
    by_file = {result.source: result for result in cohort.results if result.reason}
    by_file |= {result.source: result for result in cohort.results if not result.reason}
    steps = [("Files", len(by_file))]
    for status, words in ((Status.ERROR, "Could not be read"), (Status.REFUSED, "Not measured")):
        with_status = [result for result in by_file.values() if result.status == status]
        reasons = Counter(str(result.reason) for result in with_status)
        steps += [(words, reasons.total()), *_parts(reasons)]
    planes = Counter(str(result.plane) for result in cohort.results if result.measurements)
    used = sum(not view.left_out for entry in cohort.entries for view in entry.exam.views)
    return [
        *steps,
        ("Files measured", sum(not result.reason for result in by_file.values())),
        ("Views in them", planes.total()),
        *_parts(planes),
        ("Views used", used),
    ]


def _sheet_steps(cohort: Cohort) -> list[Step]:
    rows = [match for match in cohort.matches if match.visit]
    how = Counter(f"matched by {match.by}" if match.by else "with no scans" for match in rows)
    return [
        ("Rows of the sheet", len(rows)),
        *_parts(how),
        ("Exams or folders in no row", len(cohort.matches) - len(rows)),
    ]


def _how_dated(entries: Sequence[Entry]) -> str:
    """An age that is stated with no scan date holds for its own visit alone."""
    for dates in (entries[0].pregnancy.dates, *(entry.exam.dates for entry in entries)):
        if dates.winner:
            return f"dated by {dates.winner.label}"
    return "undated"


def flow_steps(cohort: Cohort) -> list[Step]:
    dated = Counter(map(_how_dated, cohort.pregnancies))
    unweighed = [entry for entry in cohort.entries if not has_weight_centile(entry.exam)]
    codes = Counter(why.code for why in map(exclusion, unweighed) if why)
    for_dating = len(unweighed) - codes.total()
    in_doubt = sum(bool(entry.exam.possible_flags) for entry in cohort.entries)
    steps: list[Step] = []
    if cohort.study.root:
        steps += _file_steps(cohort)
    if cohort.study.sheet.visits:
        steps += _sheet_steps(cohort)
    steps += [("Pregnancies", len(cohort.pregnancies)), *_parts(dated)]
    steps.append(("Rows of the table (a fetus at a visit)", len(cohort.entries)))
    if for_dating:
        steps.append(("Dating visits, with a CRL and no AC", for_dating))
    return [
        *steps,
        ("Excluded", codes.total()),
        *((f"- {code}", codes[code]) for code in Excluded if codes[code]),
        ("Rows with a weight centile", len(cohort.entries) - len(unweighed)),
        ("Rows that an unused value or date would flag", in_doubt),
    ]


def measuring_methods(cohort: Cohort) -> list[str]:
    chart = cohort.study.growth_chart
    software = f"fetometry {VERSION}"
    if models := sorted({result.model for result in cohort.results if result.model}):
        reviewed = sum(bool(result.review) for result in cohort.results)
        software += f", model {', '.join(models)}; findings reviewed by a person: {reviewed:,}"
    centiles = f"Centiles: {chart.title}. {chart.citation}."
    if chart.weight_by_sex:
        centiles += " Weights are on the chart for the fetus's sex where that is known."
    return [f"{software}. {RESEARCH_NOTICE}", centiles]


def methods(cohort: Cohort) -> list[str]:
    return [
        *measuring_methods(cohort),
        f"Weight: {cohort.study.growth_chart.weight_formula}. Age by size: Hadlock 1984.",
        "Each pregnancy is dated once: by conception or transfer; else by its first agreed due "
        "date; else by the LMP of most visits, which a crown-rump length "
        f"({_CRL_SOURCES[cohort.study.crl_formula]}) replaces where ACOG Committee Opinion 700 "
        "says so; else by that length; else by its first scan before 22 weeks. "
        "The visit that dates it gets no centile.",
        *FLAG_SOURCES,
    ]


def flow_text(cohort: Cohort) -> str:
    steps = ((step, f"{count:,}") for step, count in flow_steps(cohort))
    remarks = [*(printable(notice.text()) for notice in cohort.account), *methods(cohort)]
    table = markdown_table(("Step", "Count"), steps)
    return "\n".join([table, "", *(f"- {remark}" for remark in remarks), ""])
