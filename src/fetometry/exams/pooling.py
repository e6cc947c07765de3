"""Choosing an exam's best views, and pooling their repeats into one value each."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from fetometry.exams.exam import UNSCALED, Conflict, ConflictCode, Pooled, View
from fetometry.model.anatomy import EXAM_LENGTHS, PLANE_OF, STRUCTURES, Plane
from fetometry.results import Result

MAX_REPEAT_GAP = 0.07
"""How much larger one repeat may be than another. `benchmarks/repeats.py` gives real ones."""
_MAX_RATIO_GAP = 0.25
"""The heart beats, so its ratios vary far more."""
_UNASSIGNED = (
    "There is more than one fetus, and nothing says which these scans show. "
    "Put them in subfolders such as 'fetus A', or assign them in review."
)
_POOLED = {
    plane: [
        m.name for m in plane.measures if m.name in EXAM_LENGTHS or (m.over and not m.is_percent)
    ]
    for plane in STRUCTURES
}


def file_numbers(results: Sequence[Result]) -> list[int]:
    """Each result's file's place in the exam, from 1."""
    numbers: dict[object, int] = {}
    # Sources in memory may all have one name, so only a path tells of the same file.
    keys = (id(r) if r.source.startswith("<") else r.source for r in results)
    return [numbers.setdefault(key, len(numbers) + 1) for key in keys]


@dataclass(slots=True)
class Pool:
    """An exam's values, as they stand while they are being checked."""

    values: dict[str, Pooled]
    views: list[View] = field(default_factory=list)
    conflicts: list[Conflict] = field(default_factory=list)

    def leave_out(self, results: Sequence[Result], why: str) -> None:
        chosen = set(map(id, results))
        self.views = [
            View(view.number, view.result, why) if id(view.result) in chosen else view
            for view in self.views
        ]
        for name, pooled in list(self.values.items()):
            if chosen.intersection(map(id, pooled.results)):
                del self.values[name]

    def withhold(self, names: Sequence[str], code: ConflictCode, message: str) -> None:
        """A doubt about a shape's size is a doubt about all that is read from that shape."""
        before = list(self.values)
        results = [result for name in names for result in self.values.pop(name).results]
        self.leave_out(results, "it is part of a conflict")
        withheld = tuple(name for name in before if name not in self.values)
        self.conflicts.append(Conflict(withheld, message, code))


def _why_unusable(result: Result, names: list[str]) -> str | None:
    if not names or names[0] not in result.measurements:
        return "it gives none of an exam's values"
    return UNSCALED if result.measurements[names[0]].unit == "px" else None


def _mean(name: str, results: list[Result]) -> Pooled:
    repeats = tuple(result.measurements[name].amount for result in results)
    margins = [margin for r in results if (margin := r.measurements[name].margin) is not None]
    # Repeats share a fetus, a scanner and a model, so their mean is given no narrower an interval.
    margin = fmean(margins) if len(margins) == len(results) else None
    return Pooled(fmean(repeats), margin, tuple(results), repeats)


def _disagreement(name: str, pooled: Pooled, views: list[View]) -> str | None:
    least, most = min(pooled.repeats), max(pooled.repeats)
    if most / least - 1 <= (MAX_REPEAT_GAP if name in EXAM_LENGTHS else _MAX_RATIO_GAP):
        return None
    numbers = {id(view.result): view.number for view in views}
    extremes = (pooled.results[pooled.repeats.index(value)] for value in (least, most))
    named = " and ".join(
        f"{result.measurements[name].text(False)} in scan {numbers[id(result)]}"
        for result in extremes
    )
    return f"Repeats of {name} lie {most / least - 1:.0%} apart: {named}."


def _pool_scans(results: Sequence[Result]) -> Pool:
    numbered = zip(file_numbers(results), results, strict=True)
    pool = Pool({}, [View(number, result) for number, result in numbered if result.measurements])
    for plane, names in _POOLED.items():
        usable = []
        for result in (view.result for view in pool.views if view.result.plane == plane):
            if why := _why_unusable(result, names):
                pool.leave_out([result], why)
            else:
                usable.append(result)
        best_rank = min((result.weakness[0] for result in usable), default=0)
        for result in usable:
            if result.weakness[0] > best_rank:
                better = f"{result.weakness[1]}, and there is a better view"
                pool.leave_out([result], "another view was chosen" if best_rank < 0 else better)
        for name in names:
            if best := [r for r in usable if r.weakness[0] == best_rank and name in r.measurements]:
                pool.values[name] = _mean(name, best)
    return pool


def _check_repeats(pool: Pool) -> None:
    signs = []
    for plane, (main, *_) in _POOLED.items():
        pooled = pool.values.get(main)
        if pooled is None or not (message := _disagreement(main, pooled, pool.views)):
            continue
        # Weak views that disagree say more about themselves than about the fetus.
        if main in EXAM_LENGTHS and pooled.results[0].weakness[0] <= 0:
            bones = " One may also be another long bone." * plane.structures[0].is_line
            signs.append(message + bones)
        else:
            pool.withhold([main], ConflictCode.REPEATS_DISAGREE, message)
    if signs:
        advice = (
            "These may be twins, or mixed exams, so nothing is pooled. Sort or review the scans."
        )
        pool.withhold(list(pool.values), ConflictCode.MIXED_FETUSES, " ".join([*signs, advice]))


def pool_of(
    results: Sequence[Result], typed_mm: dict[str, float], is_unassigned: bool = False
) -> Pool:
    """A typed value replaces the scans'."""
    if not results:
        return Pool({name: Pooled(mm) for name, mm in typed_mm.items()})
    pool = _pool_scans(results)
    if is_unassigned and pool.values:
        pool.withhold(list(pool.values), ConflictCode.UNASSIGNED_SCANS, _UNASSIGNED)
    _check_repeats(pool)
    pool.values |= {name: Pooled(mm) for name, mm in typed_mm.items()}
    in_use = {id(result) for pooled in pool.values.values() for result in pooled.results}
    replaced = [v.result for v in pool.views if not v.left_out and id(v.result) not in in_use]
    pool.leave_out(replaced, "a typed value replaces it")
    pool.conflicts = [
        Conflict(tuple(name for name in c.withheld if name not in typed_mm), c.message, c.code)
        for c in pool.conflicts
    ]
    return pool


def planes_of(names: Sequence[str]) -> list[Plane]:
    return list(dict.fromkeys(PLANE_OF[name] for name in names))
