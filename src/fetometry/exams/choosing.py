"""One value for each quantity: the typed one, else the images', else the reported one."""

from collections.abc import Sequence

from msgspec.structs import replace

from fetometry.exams.choice import Choice, gap, majority, mean_of
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Conflict, ConflictCode, Pooled
from fetometry.exams.views import choose_views
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.claims import Objection
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import REPORTED, Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import MAX_REPEAT_GAP, Pooling, Quantity
from fetometry.model.vocabulary import BpdConvention
from fetometry.obstetrics.age import bpd_outer_inner_mm
from fetometry.sources.records import as_shown, file_numbers, observations_of

_OUTER_INNER_OFFSET_MM = float(bpd_outer_inner_mm(0))
_OUTER_INNER_SLOPE = float(bpd_outer_inner_mm(1)) - _OUTER_INNER_OFFSET_MM

TYPED_INSTEAD = NoticeKind("typed-instead", "a typed value replaces it")
REPORTED_INSTEAD = NoticeKind(
    "reported-instead", "it is unconfirmed, and the operator's value differs"
)
REPORTED_PREFERRED = NoticeKind("reported-preferred", "the operator's value is preferred")
OVERRULED = NoticeKind(
    "measured-differs",
    "{name} is {measured} on the scans, but that is unconfirmed, and the operator's value differs.",
    command="Check its view in review.",
    page="Check its view.",
)
REPORTED_DISAGREE = NoticeKind(
    ConflictCode.REPEATS_DISAGREE, "{name} is reported as {values}, and none is marked as chosen."
)


def has_open_calipers(observation: Observation) -> bool:
    return observation.quantity == "BPD" and observation.calipers is None


def _outer_to_outer(observation: Observation) -> Observation:
    if observation.calipers != BpdConvention.OUTER_INNER:
        return observation
    mm = (observation.value - _OUTER_INNER_OFFSET_MM) / _OUTER_INNER_SLOPE
    return replace(observation, value=mm, calipers=BpdConvention.OUTER_OUTER)


def _given(evidence: Evidence) -> list[Observation]:
    """Without a CRL that the table of dating has found to be an earlier visit's."""
    has_old_crl = any(
        lost.objection == Objection.NOT_OF_VISIT and lost.claim.visit == evidence.scan_date
        for lost in evidence.dates.losers
    )
    return [
        _outer_to_outer(observation)
        for observation in evidence.observations
        if not (has_old_crl and observation.quantity == "CRL")
    ]


def _apply_typed(choice: Choice) -> None:
    typed = [each for each in choice.reported if each.source == Source.TYPED]
    if not typed:
        return
    views_before = {view for pooled in choice.values.values() for view in pooled.views}
    for observation in typed:
        choice.reported.remove(observation)
        choice.replace(observation.quantity, Pooled(observation.value, Source.TYPED))
    views_now = {view for pooled in choice.values.values() for view in pooled.views}
    choice.leave_out(views_before - views_now, TYPED_INSTEAD())


def _best_reported(choice: Choice, name: str) -> list[Observation]:
    """The values that the most trusted source gives. A weaker one never stands in for them."""
    usable = [r for r in choice.reported if r.quantity == name and not has_open_calipers(r)]
    for source in REPORTED:
        if values := [observation for observation in usable if observation.source == source]:
            return values
    return []


def _those_that_count(quantity: Quantity, reported: Sequence[Observation]) -> list[Observation]:
    if quantity.pooling == Pooling.MEAN:
        return majority(reported, quantity.max_repeat_gap)
    extreme = max if quantity.pooling == Pooling.LARGEST else min
    return [extreme(reported, key=lambda observation: observation.value)]


def _take_reported(choice: Choice, name: str, reported: Sequence[Observation]) -> None:
    choice.closed.add(name)
    agreed = _those_that_count(QUANTITIES[name], reported)
    if not agreed:
        values = tuple(QUANTITIES[name].unit.text(each.value) for each in reported)
        notice = REPORTED_DISAGREE(name=QUANTITIES[name].label, values=values)
        choice.conflicts.append(Conflict((name,), notice, ConflictCode.REPEATS_DISAGREE))
        return
    choice.reported = [each for each in choice.reported if each not in agreed]
    choice.replace(name, Pooled(mean_of(agreed), agreed[0].source))


def _apply_drawn(choice: Choice) -> None:
    """Lengths that were drawn in review. They yield to a typed value alone."""
    drawn = [each for each in choice.reported if each.source == Source.REVIEW]
    typed_names = {each.quantity for each in choice.reported if each.source == Source.TYPED}
    for name in dict.fromkeys(each.quantity for each in drawn):
        if name not in typed_names:
            _take_reported(choice, name, [each for each in drawn if each.quantity == name])


def _prefer_reported(choice: Choice) -> None:
    """Ours stay on record, as views left out or values not used, and may still raise a flag."""
    ours = {name: pooled for name, pooled in choice.values.items() if pooled.views}
    for name in list(ours):
        reported = _best_reported(choice, name)
        if majority(reported):
            _take_reported(choice, name, reported)
        else:
            del ours[name]
    views_now = {view for pooled in choice.values.values() for view in pooled.views}
    for name, pooled in ours.items():
        if views_now.isdisjoint(pooled.views):
            choice.leave_out(pooled.views, REPORTED_PREFERRED())
        else:
            calipers = BpdConvention.OUTER_OUTER if name == "BPD" else None
            choice.reported.append(
                Observation(name, pooled.value, pooled.source, calipers=calipers)
            )


def fill_gaps(choice: Choice) -> bool:
    """Give each quantity that has no value the operator's. Says whether there was any."""
    is_mixed = any(each.code == ConflictCode.MIXED_FETUSES for each in choice.conflicts)
    names = dict.fromkeys(observation.quantity for observation in choice.reported)
    is_changed = False
    for name in names:
        if name in choice.values or name in choice.closed:
            continue
        reported = _best_reported(choice, name)
        # What the scanner wrote of mixed scans may be as mixed. A sheet's row is one fetus's.
        if reported and (reported[0].source == Source.SHEET or not is_mixed):
            _take_reported(choice, name, reported)
            is_changed = True
    return is_changed


def consult_operator(choice: Choice) -> bool:
    """The operator's value confirms an unconfirmed view, or else takes its place."""
    is_changed = False
    for name in [name for name in choice.values if name in choice.unconfirmed]:
        reported = _best_reported(choice, name)
        if name not in choice.unconfirmed or not reported:
            continue
        is_changed = True
        if gap(mean_of(reported), choice.values[name].value) <= MAX_REPEAT_GAP:
            of_that_view = {measure.name for measure in PLANE_OF[name].measures}
            choice.borne_out |= of_that_view
            choice.unconfirmed -= of_that_view
        else:
            measured = QUANTITIES[name].unit.text(choice.values[name].value)
            choice.notices.append(OVERRULED(name=name, measured=measured))
            choice.leave_out(choice.values[name].views, REPORTED_INSTEAD())
    return is_changed


def _is_plain(observations: Sequence[Observation]) -> bool:
    """Whether there is nothing to choose between, as in most rows of a sheet."""
    names = {observation.quantity for observation in observations}
    return len(names) == len(observations)


def choose(evidence: Evidence) -> Choice:
    given = _given(evidence)
    if not evidence.results and _is_plain(given):
        values = {o.quantity: Pooled(o.value, o.source) for o in given if not has_open_calipers(o)}
        return Choice(values, reported=list(filter(has_open_calipers, given)))
    results = [as_shown(result) for result in evidence.results]
    seen = [each for view, result in enumerate(results) for each in observations_of(result, view)]
    choice = Choice(
        results=results,
        numbers=file_numbers(results),
        measured=seen,
        reported=given,
    )
    choose_views(choice, evidence.is_unassigned)
    _apply_drawn(choice)
    _apply_typed(choice)
    if evidence.prefers_reported:
        _prefer_reported(choice)
    fill_gaps(choice)
    return choice
