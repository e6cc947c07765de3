"""A histogram of a clip's frames by the size that they measure, in constant memory."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from fetometry.results import Result

BIN_WIDTH = 0.01
"""Sizes are gathered in bins of this step in their logarithm, so one bin is 1% wide."""
TYPICAL_BINS = 1
"""Frames within this many bins of a size count as showing that size."""
SAME_SIZE_BINS = 6
"""Sizes that are further apart than this are two findings."""


def size_of(result: Result) -> float:
    """In millimetres if known, so that a change of zoom that the ruler shows changes nothing."""
    return next(length.amount for length in result.measurements.values() if length.px)


def bin_number(size: float) -> int:
    return round(math.log(size) / BIN_WIDTH)


def _sureness(result: Result) -> tuple[int, float, int]:
    """More structures first, then more confidence, then the earlier frame."""
    return len(result.shapes), result.confidence or 0.0, -result.frame


class _Sums(NamedTuple):
    """Enough of some values to give their standard deviation, without keeping them."""

    values: int = 0
    total: float = 0.0
    squares: float = 0.0

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.values + other.values, self.total + other.total, self.squares + other.squares
        )

    @property
    def standard_deviation(self) -> float:
        squared_deviations = max(0, self.squares - self.total**2 / self.values)
        return math.sqrt(squared_deviations / max(1, self.values - 1))


@dataclass(frozen=True, slots=True)
class FrameGroup:
    """Frames of about one size: the surest of them, and sums over all of each measurement."""

    surest: Result
    count: int
    sums: dict[str, _Sums]

    @classmethod
    def of(cls, result: Result) -> Self:
        amounts = {name: value.amount for name, value in result.measurements.items()}
        sums = {name: _Sums(1, amount, amount**2) for name, amount in amounts.items()}
        return cls(result, 1, sums)

    def shown_by(self, frame: Result) -> Self:
        return replace(self, surest=frame)

    def finding(self) -> Result:
        """Its surest frame, with the spread over all of its frames."""
        measurements = {}
        for name, measurement in self.surest.measurements.items():
            spread = self.sums[name].standard_deviation / measurement.amount
            measurements[name] = replace(measurement, spread=round(spread, 5))
        return replace(self.surest, measurements=measurements, good_frames=self.count)


def joined(groups: Iterable[FrameGroup]) -> FrameGroup:
    groups = list(groups)
    sums: dict[str, _Sums] = {}
    for group in groups:
        for name, more in group.sums.items():
            sums[name] = sums[name].plus(more) if name in sums else more
    surest = max((group.surest for group in groups), key=_sureness)
    return FrameGroup(surest, sum(group.count for group in groups), sums)


class SizeHistogram(dict[int, FrameGroup]):
    """Groups of frames by their bin's number."""

    def add(self, number: int, group: FrameGroup) -> None:
        self[number] = joined([self[number], group]) if number in self else group

    def between(self, lowest: float, highest: float) -> "SizeHistogram":
        return SizeHistogram({n: group for n, group in self.items() if lowest <= n <= highest})

    def near(self, centre: int, reach: int = TYPICAL_BINS) -> "SizeHistogram":
        return self.between(centre - reach, centre + reach)

    @property
    def frame_count(self) -> int:
        return sum(group.count for group in self.values())

    @property
    def spread_bins(self) -> float:
        """The standard deviation of its frames' sizes."""
        frames = self.frame_count
        mean = sum(number * group.count for number, group in self.items()) / frames
        squares = sum((number - mean) ** 2 * group.count for number, group in self.items())
        return math.sqrt(squares / frames)

    def median(self) -> int:
        """The bin of its middle frame, by size."""
        half_of_frames = self.frame_count / 2
        frames_below = 0
        for number in sorted(self):
            frames_below += self[number].count
            if frames_below > half_of_frames:
                break
        return number

    def commonest(self) -> int:
        """The bin with the most frames in and beside it. Of equals, the largest size."""
        return max(self, key=lambda number: (self.near(number).frame_count, number))
