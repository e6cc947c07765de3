"""An exam's values while they are being chosen and checked, with all that has lost so far."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from fetometry.exams.exam import Conflict, ConflictCode, Flag, Pooled
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.quantity import MAX_REPEAT_GAP
from fetometry.results import Result

IN_CONFLICT = NoticeKind("in-conflict", "it is part of a conflict")


def gap(first: float, second: float) -> float:
    """How much larger the larger is, as a share of the smaller."""
    if not (first and second):
        return 0 if first == second else math.inf
    return max(first, second) / min(first, second) - 1


def mean_of(observations: Sequence[Observation]) -> float:
    return math.fsum([observation.value for observation in observations]) / len(observations)


def majority(repeats: Sequence[Observation], max_gap: float = MAX_REPEAT_GAP) -> list[Observation]:
    """The most repeats that agree, and of as many the closest, if they are over half of all."""
    values = sorted([repeat.value for repeat in repeats])
    if values and gap(values[0], values[-1]) <= max_gap:
        return list(repeats)
    for count in range(len(values) - 1, len(values) // 2, -1):
        runs = zip(values, values[count - 1 :], strict=False)
        least, most = min(runs, key=lambda ends: gap(*ends))
        if gap(least, most) <= max_gap:
            return [repeat for repeat in repeats if least <= repeat.value <= most]
    return []


@dataclass(slots=True)
class Choice:
    values: dict[str, Pooled] = field(default_factory=dict)
    results: Sequence[Result] = ()
    """As they are shown, so with their candidates' values."""
    numbers: Sequence[int] = ()
    """Of the results' files."""
    measured: Sequence[Observation] = ()
    """All that the images give."""
    left_out: dict[int, Notice] = field(default_factory=dict)
    """Why each view that does not count does not, by its index."""
    reported: list[Observation] = field(default_factory=list)
    """The typed and reported values that do not count, or not yet."""
    closed: set[str] = field(default_factory=set)
    """The quantities for which no further reported value may stand in."""
    unconfirmed: set[str] = field(default_factory=set)
    borne_out: set[str] = field(default_factory=set)
    """The quantities whose automatic value the operator's agrees with."""
    conflicts: list[Conflict] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)

    def pool(self, repeats: Sequence[Observation]) -> None:
        """Make the mean of these views' values the exam's."""
        views = tuple(repeat.view for repeat in repeats if repeat.view is not None)
        margins = [repeat.margin for repeat in repeats if repeat.margin is not None]
        is_reviewed = any(repeat.source == Source.REVIEW for repeat in repeats)
        self.values[repeats[0].quantity] = Pooled(
            mean_of(repeats),
            Source.REVIEW if is_reviewed else Source.ENGINE,
            # Repeats share a fetus, a scanner and a model, so their mean is no more certain.
            math.fsum(margins) / len(margins) if len(margins) == len(repeats) else None,
            tuple(self.results[view] for view in views),
            tuple(repeat.value for repeat in repeats),
            views,
            min(repeat.rank for repeat in repeats),
        )

    def leave_out(self, views: Iterable[int | None], why: Notice) -> list[str]:
        """All that is read from a shape goes with it. Gives the quantities that are lost."""
        gone = {view for view in views if view is not None}
        for view in gone:
            self.left_out.setdefault(view, why)
        lost = [name for name, pooled in self.values.items() if not gone.isdisjoint(pooled.views)]
        for name in lost:
            del self.values[name]
            self.unconfirmed.discard(name)
        return lost

    def withhold(self, names: Sequence[str], code: ConflictCode, notice: Notice) -> None:
        before = list(self.values)
        views = [view for name in names for view in self.values[name].views]
        for name in names:
            pooled = self.values.pop(name)
            self.unconfirmed.discard(name)
            if not pooled.views:
                self.reported.append(Observation(name, pooled.value, pooled.source))
                self.closed.add(name)
        self.leave_out(views, IN_CONFLICT())
        withheld = tuple(name for name in before if name not in self.values)
        self.conflicts.append(Conflict(withheld, notice, code))

    def replace(self, name: str, pooled: Pooled) -> None:
        """A value from outside the images, which is then no longer withheld."""
        self.values[name] = pooled
        self.unconfirmed.discard(name)
        if self.conflicts:
            self.conflicts = [
                Conflict(tuple(n for n in each.withheld if n != name), each.notice, each.code)
                for each in self.conflicts
            ]

    def scan_text(self, observation: Observation) -> str:
        """Such as "277.0 mm in scan 1"."""
        if observation.view is None:
            return f"{observation.value:.1f} mm in the scanner's report"
        measurement = self.results[observation.view].measurements[observation.quantity]
        return f"{measurement.text(False)} in scan {self.numbers[observation.view]}"
