"""What is said of a study, once for the terminal and the page."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

from fetometry.adapting.estimates import Estimate
from fetometry.adapting.figures import ALL, REFERENCE_WEEKS, WEIGHT, Statistic
from fetometry.adapting.inputs import ADAPTED_MEASURES, PLAINLY_OFF, InputUse
from fetometry.adapting.procedure import SiteStudy
from fetometry.adapting.trials import Attempt, ModelKind
from fetometry.adapting.verdict import Appraisal
from fetometry.engines.loading import load_engine
from fetometry.engines.model_files import SHIPPED, is_adapted
from fetometry.model.anatomy import Plane
from fetometry.model.notices import Notice, NoticeKind, Reader
from fetometry.model.vocabulary import Status
from fetometry.reports.sheets import markdown_table, printable

_WORST_LISTED, _OFF_LISTED = 6, 20
_LARGE_BIAS_PERCENT = 10
_SUBJECTS = (*ADAPTED_MEASURES.values(), WEIGHT)
_TITLES = {
    Statistic.MEASURED: "{subject}: measured, %",
    Statistic.BIAS: "{subject}: bias, %",
    Statistic.MEAN_ERROR: "{subject}: mean error, %",
    Statistic.SCATTER: "{subject}: scatter (SD), %",
    Statistic.INSIDE_INTERVAL: "{subject}: calipers inside the interval, %",
    Statistic.INTERVAL_REACH: "{subject}: interval, ±%",
    Statistic.FIFTIETH_CENTILE: "Centile given to a fetus on your 50th",
    Statistic.TENTH_CENTILE: "Centile given to a fetus on your 10th",
    Statistic.COMPLETE: "Women with all three views measured, %",
    Statistic.GROSS: "Numbers far from the calipers, %",
    Statistic.UNLABELLED_MEASURED: "Standard views with no calipers found: measured, %",
    Statistic.UNCERTAIN_MEASURED: "Uncertain views measured, %",
    Statistic.OTHERS_MEASURED: "Other views measured, %",
    Statistic.MEASURED_ELSEWHERE: "Measured on simulated other scanners, %",
    Statistic.TRACE_PULL: "Sway by the traces of erased calipers, %",
}
_SIGNED = (Statistic.BIAS, Statistic.TRACE_PULL)
_FINE = (*_SIGNED, Statistic.MEAN_ERROR, Statistic.SCATTER, Statistic.INTERVAL_REACH)
USES = {
    InputUse.CALIPERS: "Labelled by the operator's calipers",
    InputUse.CORRECTED: "Labelled by a correction in review",
    InputUse.TABLE: "Labelled by the folder's tables",
    InputUse.STANDARD_VIEW: "Standard views on which no calipers were found",
    InputUse.OTHER_VIEW: "Other views",
    InputUse.UNCERTAIN_VIEW: "Refused scans with no label, which are only tested on",
    InputUse.DISPUTED: "Left out: the label is far from the anatomy that the model sees",
    InputUse.IMPOSSIBLE: "Left out: the label is too flat, or mostly outside the scan",
    InputUse.SEVERAL: "Left out: several calipers could be the label",
    InputUse.UNNAMED: "Left out: calipers with no name, on a view that is not recognised",
    InputUse.OTHER_CALIPERS: "Left out: calipers that give no HC, AC or FL",
    InputUse.REJECTED: "Left out: rejected in review",
    InputUse.DUPLICATE: "Left out: a copy of another scan",
    InputUse.NOT_A_SCAN: "Left out: not a scan, or unreadable",
    InputUse.NOT_NEEDED: "Left out: more scans than are needed",
}
METHOD = (
    "Scans are measured with their calipers and text erased. A model that is made here is tested "
    "on women whom it has not seen. Errors are the model's length less the calipers', as a share "
    "of the calipers'. Each figure is followed by its 95% interval. For weights, each woman's "
    f"errors are put on an average fetus of {REFERENCE_WEEKS} weeks, on INTERGROWTH-21st's chart."
)

ONE_PATIENT = NoticeKind(
    "one-patient",
    "All labelled scans count as one woman's, so the figures have no intervals.",
    command="If they are of several women, give --patient-pattern or --visits.",
)
LARGE_BIAS = NoticeKind(
    "large-bias",
    "The first model's bias in {name} is {percent:+.0f}%, which is a lot for a habit. Look at the "
    "worst cases to see which of the two is right.",
)
FEW_LABELS = NoticeKind("few-labels", "{name} has too few labels to be adapted: {count}.")
UNNAMED_CALIPERS = NoticeKind(
    "unnamed-calipers",
    "Scans with unnamed calipers that were taken for other views: {count:,}. That is as it should "
    "be, unless they are heads, abdomens or femurs. Then the shares measured are too high.",
    command="--csv lists them as unnamed-calipers.",
)
ALREADY_ADAPTED = NoticeKind(
    "already-adapted",
    "This model was adapted to a site. If it learned from these women, the figures flatter it.",
)
FOLLOWS_HABITS = NoticeKind(
    "follows-habits",
    "The adapted model follows these operators' habits, right or wrong, and its intervals hold "
    "only at this site. It was not tried on real scans from any other.",
)
BPD_FOLLOWS_ELLIPSE = NoticeKind(
    "bpd-follows-ellipse",
    "Its BPD is the short axis of the head's ellipse, so it changes with the HC. It was not "
    "compared with the operators' BPD calipers.",
)


def column_title(study: SiteStudy, column: Appraisal) -> str:
    is_own_model = study.start_id != load_engine(model=SHIPPED / "net.onnx").model_id
    if column.trial.kind == ModelKind.SHIPPED and is_own_model:
        return "Your model"
    return column.trial.kind.capitalize()


def _cell(statistic: Statistic, estimate: Estimate | None) -> str:
    if estimate is None:
        return ""
    spec = ".1f" if statistic in _FINE else ".0f"
    if statistic in _SIGNED:
        spec = f"+z{spec}"
    if estimate.interval is None:
        return format(estimate.value, spec)
    low, high = estimate.interval
    return f"{estimate.value:{spec}} ({low:{spec}} to {high:{spec}})"


@dataclass(frozen=True, slots=True)
class FigureRow:
    subject: str
    title: str
    counts: str
    """Of the scans or the women behind the figure: for each model, if they differ."""
    cells: list[str]


def _counts_text(estimates: list[Estimate | None]) -> str:
    counts = [str(estimate.count if estimate else 0) for estimate in estimates]
    return counts[0] if len(set(counts)) == 1 else ", ".join(counts)


def figure_rows(study: SiteStudy) -> Iterator[FigureRow]:
    for subject in (*_SUBJECTS, ALL):
        for statistic, template in _TITLES.items():
            estimates = [column.figures.get((subject, statistic)) for column in study.columns]
            if any(estimates):
                title = template.format(subject="Weight" if subject == WEIGHT else subject)
                cells = [_cell(statistic, estimate) for estimate in estimates]
                yield FigureRow(subject, title, _counts_text(estimates), cells)


def _listed(notices: tuple[Notice, ...]) -> str:
    return ", and ".join(notice.text() for notice in notices)


def verdicts(study: SiteStudy) -> Iterator[str]:
    for candidate in study.candidates:
        name = f"The {candidate.trial.kind} model"
        if candidate.harms:
            yield f"{name} is not better: {_listed(candidate.harms)}."
        elif not candidate.gains:
            yield f"{name} is not better: it gains nothing that could not be chance."
        elif candidate is study.chosen:
            yield f"{name} is better, and was chosen: {_listed(candidate.gains)}."
        else:
            yield f"{name} is better too, but is the less exact on the scans that both measure."


def summaries(study: SiteStudy) -> Iterator[str]:
    """What matters most, of the first model and of the one that was chosen."""
    for column in filter(None, (study.shipped, study.chosen)):
        biases = {name: column.figures.get((name, Statistic.BIAS)) for name in _SUBJECTS}
        listed = ", ".join(f"{name} {bias.value:+z.1f}%" for name, bias in biases.items() if bias)
        words = f"{column_title(study, column)}: against your calipers, the bias is {listed}."
        if centile := column.figures.get((WEIGHT, Statistic.FIFTIETH_CENTILE)):
            words += f" A fetus on your 50th centile gets centile {centile.value:.0f}, on average."
        if listed:
            yield words


def cautions(study: SiteStudy) -> Iterator[Notice]:
    site = study.site
    yield from study.notices
    if site.patient_count == 1:
        yield ONE_PATIENT()
    yield from site.notices
    labels = Counter(scan.plane for scan in site.labelled)
    for plane, name in ADAPTED_MEASURES.items():
        bias = study.shipped.figures.get((name, Statistic.BIAS))
        if bias and abs(bias.value) > _LARGE_BIAS_PERCENT:
            yield LARGE_BIAS(name=name, percent=bias.value)
        if study.candidates and plane not in site.adapted_planes:
            yield FEW_LABELS(name=name, count=labels[plane])
    if unnamed := sum(each.use == InputUse.UNNAMED for each in site.inputs):
        yield UNNAMED_CALIPERS(count=unnamed)
    if is_adapted(study.start_id):
        yield ALREADY_ADAPTED()
    if study.chosen:
        yield FOLLOWS_HABITS()
    if study.chosen and Plane.HEAD in site.adapted_planes:
        yield BPD_FOLLOWS_ELLIPSE()


def headline(study: SiteStudy) -> str:
    site = study.site
    tested = {each.scan.patient for each in study.shipped.trial.attempts if each.scan.is_labelled}
    return (
        f"Labelled scans: {len(site.labelled):,}. Their patients: {site.patient_count:,}. "
        f"Patients tested on: {len(tested):,}."
    )


def use_counts(study: SiteStudy) -> list[tuple[str, str]]:
    counts = Counter(each.use for each in study.site.inputs)
    return [(USES[use], f"{counts[use]:,}") for use in InputUse if counts[use]]


def _worst_first(attempts: list[Attempt]) -> list[int]:
    """The places in the list of those that have an error."""
    sizes = {
        index: abs(each.error_percent)
        for index, each in enumerate(attempts)
        if each.error_percent is not None
    }
    return sorted(sizes, key=lambda index: -sizes[index])


def worst_cases(study: SiteStudy, count: int) -> list[list[Attempt]]:
    """Each has every model's attempt. The models take turns to name their worst."""
    by_model = [column.trial.attempts for column in study.columns]
    turns = zip(*map(_worst_first, by_model), strict=False)
    without_repeats = list(dict.fromkeys(chain.from_iterable(turns)))
    return [[attempts[index] for attempts in by_model] for index in without_repeats[:count]]


def outcome_text(attempt: Attempt) -> str:
    if attempt.error_percent is not None:
        return f"{attempt.error_percent:+.1f}%"
    return "refused" if attempt.result.reason else f"taken for the {attempt.result.plane}"


def _worst_table(study: SiteStudy, titles: list[str]) -> str:
    rows = []
    for case in worst_cases(study, _WORST_LISTED):
        scan = case[0].scan
        name = ADAPTED_MEASURES[scan.plane]
        rows.append((scan.source.result.source, name, *map(outcome_text, case)))
    return markdown_table(("The worst cases", "Measure", *titles), rows)


def _plainly_off_lines(study: SiteStudy) -> Iterator[str]:
    off = [each for each in study.site.inputs if each.use in PLAINLY_OFF]
    if off:
        yield "These labels are plainly off, and are not learned from. Check them in review."
    for each in off[:_OFF_LISTED]:
        gap = "" if each.gap_share is None else f", {each.gap_share:+.0%} from the model's length"
        yield f"  {printable(each.result.source)}: {each.use}{gap}"
    if len(off) > _OFF_LISTED:
        yield f"  There are {len(off):,} in all, and --csv lists every one."


def _unread_lines(study: SiteStudy) -> Iterator[str]:
    unread = [each.result for each in study.site.inputs if each.result.status == Status.ERROR]
    if unread:
        yield f"Files that could not be read: {len(unread):,}."
    for result in unread[:_OFF_LISTED]:
        yield f"  {printable(result.source)}: {result.message}"


def study_text(study: SiteStudy) -> str:
    titles = [column_title(study, column) for column in study.columns]
    rows = [(row.title, row.counts, *row.cells) for row in figure_rows(study)]
    paragraphs = [
        markdown_table(("What became of the inputs", "Count"), use_counts(study)),
        "\n".join(_unread_lines(study)),
        "\n".join(_plainly_off_lines(study)),
        headline(study),
        markdown_table(("", "n", *titles), rows),
        METHOD,
        _worst_table(study, titles),
        "\n".join(notice.text(Reader.COMMAND) for notice in cautions(study)),
        "\n".join((*summaries(study), *verdicts(study))),
    ]
    return "\n\n".join(filter(None, paragraphs))
