"""One row's numbered values, such as HC1 and HC2. They are repeats, unless they may be twins'."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations
from statistics import fmean

from msgspec.structs import replace

from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation
from fetometry.model.quantities import QUANTITIES
from fetometry.model.quantity import Pooling
from fetometry.sources.sheets.visit import Visit

Values = dict[str, Observation]
Repeats = dict[str, Values]
"""By the number in the heading, and then by quantity."""
REPEATS_OR_TWINS = NoticeKind(
    "bad-cell",
    "{place}: the numbered columns may be repeats or twins, so they are not used.",
    command='For twins, head them "HC twin A" and so on. For repeats, give their mean alone.',
)
_TWINS = re.compile(r"\b(twins?|triplets?|[dm]c[dm]a)\b", re.IGNORECASE)
_SIZES = ("HC", "AC", "FL")
_LEAST_TWIN_GAP = 0.025
"""One fetus's repeats hardly ever differ by this much in every length, all to one side."""
_DECIMALS = 6


def add_repeats(visit: Visit, repeats: Repeats) -> None:
    by_quantity = defaultdict(list)
    for values in repeats.values():
        for name, observation in values.items():
            by_quantity[name].append(observation)
    is_in_remarks = any(isinstance(cell, str) and _TWINS.search(cell) for cell in visit.cells)
    has_unnamed_twins = ((visit.fetuses or 1) > 1 or is_in_remarks) and visit.fetus is None
    has_two_sizes = any(_is_larger(*pair) for pair in permutations(repeats.values(), 2))
    if len(repeats) > 1 and (has_unnamed_twins or (has_two_sizes and visit.fetus is None)):
        notice = REPEATS_OR_TWINS(place=visit.place)
        visit.notices += (notice,)
        visit.unread += tuple((name, notice) for name in by_quantity)
        visit.unassigned = tuple(tuple(values.values()) for values in repeats.values())
        return
    for observations in by_quantity.values():
        visit.observations += _pooled(observations)


def _is_larger(first: Values, second: Values) -> bool:
    if not all(name in first and name in second for name in _SIZES):
        return False
    return all(first[name].value > second[name].value * (1 + _LEAST_TWIN_GAP) for name in _SIZES)


def _pooled(repeats: Sequence[Observation]) -> tuple[Observation, ...]:
    """Those that agree become their mean. The exam decides between any others, and lists them."""
    numbers, quantity = [each.value for each in repeats], QUANTITIES[repeats[0].quantity]
    do_agree = max(numbers) <= min(numbers) * (1 + quantity.max_repeat_gap)
    have_same_calipers = len({each.calipers for each in repeats}) == 1
    if do_agree and have_same_calipers and quantity.pooling == Pooling.MEAN:
        return (replace(repeats[0], value=round(fmean(numbers), _DECIMALS)),)
    return tuple(repeats)
