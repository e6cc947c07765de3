"""Which of an exam's images count.

The views of the best rank are averaged. If they disagree, the majority counts and the odd
ones are listed. With no majority, that view alone is withheld.
"""

from collections.abc import Sequence

from fetometry.exams import long_bones
from fetometry.exams.choice import IN_CONFLICT, Choice, gap, majority, mean_of
from fetometry.exams.exam import Conflict, ConflictCode
from fetometry.exams.mixtures import signs_of_two_fetuses
from fetometry.model.anatomy import EXAM_LENGTHS, Plane
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import WEAKNESSES, Observation, ViewRank
from fetometry.model.quantity import MAX_REPEAT_GAP
from fetometry.sources.records import POOLED, pooled_names

_MAX_RATIO_GAP = 0.25
"""The heart beats, so its ratios vary far more than lengths do."""

UNSCALED = NoticeKind("unscaled", "it has no scale")
NO_VALUE = NoticeKind("no-value", "it gives none of an exam's values")
NOT_CHOSEN = NoticeKind("not-chosen", "another view was chosen")
WEAKER = NoticeKind("weaker-view", "{weakness}, and there is a better view")
ODD = NoticeKind("odd-view", "it lies {gap:.0%} from the other views")
ODD_VIEWS = NoticeKind(
    "odd-views", "{name} {values} is not used, as most views agree on {agreed:.4g}."
)
_SORT_ON_PAGE = "Use Fetus or Other patient on each scan, or choose the view that counts."
UNASSIGNED = NoticeKind(
    ConflictCode.UNASSIGNED_SCANS,
    "There is more than one fetus, and nothing says which these scans show.",
    command="Put them in subfolders such as 'fetus A', or assign them in review.",
    page="Use Fetus on each scan.",
)
MIXED = NoticeKind(
    ConflictCode.MIXED_FETUSES,
    "{signs} These may be twins, or mixed exams, so nothing is pooled.",
    command="Sort or review the scans.",
    page=_SORT_ON_PAGE,
)
DISAGREE = NoticeKind(
    ConflictCode.REPEATS_DISAGREE,
    "Repeats of {name} lie {gap:.0%} apart: {least} and {most}. No majority agrees, "
    "and they may be of twins.",
    command="Choose one in review, or type the value.",
    page=_SORT_ON_PAGE,
)


def _leave_out_unusable(choice: Choice) -> None:
    """The measured images that do not give their view's main value."""
    given = {(observation.view, observation.quantity) for observation in choice.measured}
    for view, result in enumerate(choice.results):
        names = pooled_names(result)
        if not result.measurements or (names and (view, names[0]) in given):
            continue
        is_in_pixels = names and names[0] in result.measurements
        choice.leave_out([view], UNSCALED() if is_in_pixels else NO_VALUE())


def _pool_views(choice: Choice, plane: Plane, agreed: Sequence[Observation]) -> None:
    views = {observation.view for observation in agreed}
    for name in POOLED[plane]:
        repeats = [each for each in choice.measured if each.quantity == name and each.view in views]
        if repeats:
            choice.pool(repeats)


def _names_given(choice: Choice, views: set[int | None]) -> tuple[str, ...]:
    given = {each.quantity for each in choice.measured if each.view in views}
    return tuple(name for names in POOLED.values() for name in names if name in given)


def _withhold_views(
    choice: Choice, repeats: Sequence[Observation], code: ConflictCode, notice: Notice
) -> None:
    views = {repeat.view for repeat in repeats}
    choice.leave_out(views, IN_CONFLICT())
    choice.conflicts.append(Conflict(_names_given(choice, views), notice, code))


def _best_of(choice: Choice, repeats: Sequence[Observation]) -> list[Observation]:
    """Those of the best rank. The others are left out."""
    best = min(repeat.rank for repeat in repeats)
    weaker = [repeat for repeat in repeats if repeat.rank > best]
    for repeat in weaker:
        if best == ViewRank.CHOSEN:
            choice.leave_out([repeat.view], NOT_CHOSEN())
        else:
            choice.leave_out([repeat.view], WEAKER(weakness=WEAKNESSES[repeat.rank]))
    return [repeat for repeat in repeats if repeat.rank == best]


def _choose_plane(choice: Choice, plane: Plane, repeats: Sequence[Observation]) -> None:
    name = repeats[0].quantity
    best = _best_of(choice, repeats)
    agreed = majority(best, MAX_REPEAT_GAP if name in EXAM_LENGTHS else _MAX_RATIO_GAP)
    if not agreed and best[0].rank == ViewRank.CANDIDATE:
        agreed = best[:1]  # It is unconfirmed anyway, and review offers them all.
    if not agreed:
        least = min(best, key=lambda repeat: repeat.value)
        most = max(best, key=lambda repeat: repeat.value)
        notice = DISAGREE(
            name=name,
            gap=gap(least.value, most.value),
            least=choice.scan_text(least),
            most=choice.scan_text(most),
        )
        _withhold_views(choice, best, ConflictCode.REPEATS_DISAGREE, notice)
        return
    mean = mean_of(agreed)
    odd = [repeat for repeat in best if repeat not in agreed]
    for repeat in odd:
        choice.leave_out([repeat.view], ODD(gap=gap(repeat.value, mean)))
    if odd and best[0].rank != ViewRank.CANDIDATE:
        values = tuple(map(choice.scan_text, odd))
        choice.notices.append(ODD_VIEWS(name=name, values=values, agreed=mean))
    _pool_views(choice, plane, agreed)


def choose_views(choice: Choice, is_unassigned: bool) -> None:
    _leave_out_unusable(choice)
    by_plane = {}
    for plane, (main, *_) in POOLED.items():
        if repeats := [each for each in choice.measured if each.quantity == main]:
            by_plane[plane] = repeats
    everything = [repeat for repeats in by_plane.values() for repeat in repeats]
    if is_unassigned and everything:
        _withhold_views(choice, everything, ConflictCode.UNASSIGNED_SCANS, UNASSIGNED())
        return
    if signs := signs_of_two_fetuses(choice):
        _withhold_views(choice, everything, ConflictCode.MIXED_FETUSES, MIXED(signs=signs))
        return
    for plane, repeats in by_plane.items():
        if plane == Plane.FEMUR:
            repeats = long_bones.likelier_femurs(choice, repeats)
        _choose_plane(choice, plane, repeats)
    for name, pooled in choice.values.items():
        if pooled.rank == ViewRank.CANDIDATE:
            choice.unconfirmed.add(name)
    choice.unconfirmed &= choice.values.keys()
