"""A study as one self-contained page. It names no patient and no file."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fetometry.adapting import wording
from fetometry.adapting.figures import Statistic
from fetometry.adapting.inputs import ADAPTED_MEASURES, PLAINLY_OFF, SiteInput
from fetometry.adapting.procedure import SiteStudy
from fetometry.adapting.trials import Attempt
from fetometry.model.geometry import Box, Shapes, inverse, transformed
from fetometry.model.markings import OperatorCaliper
from fetometry.model.notices import Reader
from fetometry.reports.html import templates
from fetometry.reports.overlays import as_jpeg, overlay_of, surroundings
from fetometry.reports.scatter import Scatter, scatter
from fetometry.results import Result
from fetometry.scans.scan import Pane

_WORST_SHOWN, _OFF_SHOWN = 6, 12
_ERROR_RANGE_PERCENT = (-20, 20)
_LIMITS_SDS = 1.96


@dataclass(frozen=True, slots=True)
class _Illustration:
    jpeg: bytes | None
    caption: str


def _picture(source: SiteInput, ours: Shapes) -> bytes | None:
    """The screen as it was left, with its text blacked out, the label and our outline."""
    labels = tuple(OperatorCaliper(shape, px=0) for shape in source.shapes.values())
    shown = replace(source.result, shapes=ours, calipers=labels, candidate=None, measurements={})
    both = {f"label of the {name}": shape for name, shape in source.shapes.items()} | ours

    def framing(result: Result, pane: Pane) -> Box:
        return surroundings(replace(result, shapes=both), pane)

    overlay = overlay_of(shown, None, framing, hides_text=True, shows_operator=True)
    return None if overlay is None else bytes(as_jpeg(overlay))


def _case(attempt: Attempt, title: str) -> _Illustration:
    scan = attempt.scan
    ours = transformed(attempt.result.shapes, inverse(scan.to_frame))
    outcome = f"{ADAPTED_MEASURES[scan.plane]} {wording.outcome_text(attempt)}"
    return _Illustration(_picture(scan.source, ours), f"Input {scan.number}. {title}: {outcome}")


def _plainly_off(study: SiteStudy) -> list[_Illustration]:
    numbered = enumerate(study.site.inputs, 1)
    off = [(number, each) for number, each in numbered if each.use in PLAINLY_OFF]
    return [
        _Illustration(
            _picture(each, each.result.with_candidate_measured().shapes),
            f"Input {number}. {wording.USES[each.use]}",
        )
        for number, each in off[:_OFF_SHOWN]
    ]


def _plots(study: SiteStudy, titles: list[str]) -> Iterator[Scatter]:
    for plane, name in ADAPTED_MEASURES.items():
        for title, column in zip(titles, study.columns, strict=True):
            points = [
                (each.scan.patient, each.error_percent)
                for each in column.trial.attempts
                if each.scan.plane == plane and each.error_percent is not None
            ]
            bias = column.figures.get((name, Statistic.BIAS))
            sd = column.figures.get((name, Statistic.SCATTER))
            if not (bias and sd):
                continue
            reach = _LIMITS_SDS * sd.value
            levels = bias.value, bias.value - reach, bias.value + reach
            caption = f"{title}: error in {name}, %"
            yield scatter(caption, "Patient", points, _ERROR_RANGE_PERCENT, levels)


def study_page(study: SiteStudy) -> str:
    titles = [wording.column_title(study, column) for column in study.columns]
    cases = wording.worst_cases(study, _WORST_SHOWN)
    page = templates().get_template("adapt.html")
    return page.render(
        headline=wording.headline(study),
        verdicts=[*wording.summaries(study), *wording.verdicts(study)],
        cautions=[notice.text(Reader.REPORT) for notice in wording.cautions(study)],
        titles=titles,
        chosen=[column is study.chosen for column in study.columns],
        rows=list(wording.figure_rows(study)),
        method=wording.METHOD,
        plots=list(_plots(study, titles)),
        worst=[each for case in cases for each in map(_case, case, titles)],
        plainly_off=_plainly_off(study),
        uses=wording.use_counts(study),
        model=study.start_id,
    )
