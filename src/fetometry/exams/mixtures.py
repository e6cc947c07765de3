"""Signs that an exam's scans are of two fetuses: two sets of sizes, each of which hangs together.

One odd view is no such sign. Doubtful views, candidates, sibling folders and the scanner's report
all count as evidence, though none of them would count as a value.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from fetometry.exams.choice import Choice, gap, majority, mean_of
from fetometry.model.observations import Observation, Source, ViewRank
from fetometry.model.quantity import MAX_REPEAT_GAP
from fetometry.model.vocabulary import Criterion
from fetometry.obstetrics.proportions import ratio_z_score
from fetometry.sources.records import folder_of

UNUSUAL_SD = 4
"""Two lengths whose ratio lies further than this from the usual one are out of proportion."""
SIZES = ("HC", "AC", "FL")
_MAX_REPORTED_GAP = 0.12
"""An operator's calipers may lie 5% from ours on every view, and scatter about that."""
_MAX_TWIN_GAP = 0.65
"""A weak view that is further off than any twin is more likely not that view at all."""
LEAST_TWIN_GAP = 0.03
"""More than half of one fetus's repeats lie closer than this."""
_LEAST_SPARED_GAP = 0.02
"""A restricted twin spares its head and femur, but they are still this much smaller."""
_LEAST_FOLDER_GAP = 0.025


def misfit_sd(first: str, first_mm: float, second: str, second_mm: float) -> float:
    return abs(float(ratio_z_score((first, second), np.array(first_mm), np.array(second_mm))))


@dataclass(frozen=True, slots=True)
class _Repeats:
    """All the evidence on one length."""

    views: list[Observation]
    agreed: list[Observation]
    smaller: list[Observation]
    """Those that are too small to be of the fetus that most good views show."""
    larger: list[Observation]

    @property
    def spread(self) -> float:
        values = [view.value for view in self.views]
        return gap(min(values), max(values))


def _is_unbiased(choice: Choice, observation: Observation) -> bool:
    """A steep bone and a head off its plane differ from the good views in any fetus."""
    assert observation.view is not None
    result = choice.results[observation.view]
    return result.is_biometry_plane and result.quality.get(Criterion.LEVEL, True)


def _differs(observation: Observation, from_mm: float) -> bool:
    its_gap = gap(observation.value, from_mm)
    if observation.source == Source.SR:
        return _MAX_REPORTED_GAP < its_gap <= _MAX_TWIN_GAP
    is_weak = observation.rank >= ViewRank.DOUBTFUL
    return its_gap > MAX_REPEAT_GAP and not (is_weak and its_gap > _MAX_TWIN_GAP)


def _repeats_of(choice: Choice, name: str) -> _Repeats | None:
    measured = [each for each in choice.measured if each.quantity == name]
    views = [each for each in measured if _is_unbiased(choice, each)]
    if not views or any(each.rank == ViewRank.CHOSEN for each in measured):
        return None
    rank = min(view.rank for view in views)
    best = [view for view in views if view.rank == rank]
    agreed = majority(best)
    values = [view.value for view in best]
    least_mm = mean_of(agreed) if agreed else min(values)
    most_mm = mean_of(agreed) if agreed else max(values)
    reported = [
        each for each in choice.reported if (each.quantity, each.source) == (name, Source.SR)
    ]
    others = [each for each in views + reported if each not in agreed]
    smaller = [each for each in others if each.value < most_mm and _differs(each, most_mm)]
    larger = [each for each in others if each.value > least_mm and _differs(each, least_mm)]
    return _Repeats(views, agreed, smaller, larger)


def _second_set(rivals: dict[str, list[Observation]]) -> list[str]:
    """Two lengths whose odd values are in proportion with each other."""
    for first, second in combinations([name for name in rivals if rivals[name]], 2):
        if misfit_sd(first, mean_of(rivals[first]), second, mean_of(rivals[second])) < UNUSUAL_SD:
            return [first, second]
    return []


def _is_split(repeats: _Repeats) -> bool:
    """Whether its views come in two sizes, far apart, and neither outvotes the other."""
    rivals = [each for each in repeats.smaller or repeats.larger if each.view is not None]
    return bool(rivals) and len(rivals) >= len(repeats.agreed)


def _pull_apart(first: _Repeats, second: _Repeats) -> bool:
    """Whether one's odd views are all too small, and the other's all too large."""
    if not (second.smaller or second.larger):
        return False
    return not (first.smaller and second.smaller) and not (first.larger and second.larger)


def _has_unequal_twins(repeats: dict[str, _Repeats]) -> bool:
    """One length in two sizes, where the others come in two sizes too, though nearer ones."""
    split_names = [name for name, each in repeats.items() if _is_split(each)]
    for name in split_names:
        others = [each for other, each in repeats.items() if other != name and len(each.views) > 1]
        if any(_pull_apart(repeats[name], each) for each in others):
            continue
        least_spread = min((each.spread for each in others), default=0)
        if name == "AC" and least_spread >= _LEAST_SPARED_GAP:
            return True
        if len(others) == len(SIZES) - 1 and least_spread >= LEAST_TWIN_GAP:
            return True
    return False


def _folders_differ(choice: Choice, repeats: dict[str, _Repeats]) -> bool:
    """Two folders that each hold every view, with all of one's sizes above the other's."""
    by_folder: dict[str, dict[str, list[Observation]]] = defaultdict(lambda: defaultdict(list))
    for name, each in repeats.items():
        for view in each.views:
            assert view.view is not None
            by_folder[folder_of(choice.results[view.view])][name].append(view)
    whole = [sizes for sizes in by_folder.values() if len(sizes) == len(SIZES)]
    for first, second in combinations(whole, 2):
        ratios = [mean_of(first[name]) / mean_of(second[name]) for name in SIZES]
        if min(ratios) > 1 + _LEAST_FOLDER_GAP or 1 / max(ratios) > 1 + _LEAST_FOLDER_GAP:
            return True
    return False


def _sign(choice: Choice, name: str, evidence: Sequence[Observation]) -> str:
    least = min(evidence, key=lambda each: each.value)
    most = max(evidence, key=lambda each: each.value)
    return (
        f"Repeats of {name} lie {gap(least.value, most.value):.0%} apart: "
        f"{choice.scan_text(least)} and {choice.scan_text(most)}."
    )


def _repeated_lengths(choice: Choice) -> int:
    """Every sign needs two values of at least two lengths."""
    names = [each.quantity for each in (*choice.measured, *choice.reported)]
    return sum(names.count(name) > 1 for name in SIZES)


def signs_of_two_fetuses(choice: Choice) -> str:
    """In words, or empty if there are none."""
    if _repeated_lengths(choice) <= 1:
        return ""
    found = {name: _repeats_of(choice, name) for name in SIZES}
    repeats = {name: each for name, each in found.items() if each}
    names = _second_set({name: each.smaller for name, each in repeats.items()})
    names = names or _second_set({name: each.larger for name, each in repeats.items()})
    if not names and (_has_unequal_twins(repeats) or _folders_differ(choice, repeats)):
        names = [name for name, each in repeats.items() if len(each.views) > 1]
    signs = []
    for name in names:
        each = repeats[name]
        signs.append(_sign(choice, name, each.views + each.smaller + each.larger))
    return " ".join(signs)
