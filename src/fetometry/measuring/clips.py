"""A clip's many frames to one finding for each view and size, in constant memory."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Result

_STEADY_FRAMES = 3
_MAX_GAP_FRAMES = 3
_STEADY_CHANGE = 0.05
_BIN_WIDTH = 0.01
"""Sizes are gathered in bins of this step in their logarithm."""
_TYPICAL_BINS, _SAME_SIZE_BINS = 1, 6


def _size(result: Result) -> float:
    """In millimetres if known, so that a change of zoom that the ruler shows changes nothing."""
    return next(m.amount for m in result.measurements.values() if m.px)


def _bin_of(size: float) -> int:
    return round(math.log(size) / _BIN_WIDTH)


def _sureness(result: Result) -> tuple[int, float, int]:
    return len(result.shapes), result.confidence or 0.0, -result.frame


@dataclass(slots=True)
class _Bin:
    best: Result
    count: int = 0
    sums: dict[str, tuple[int, float, float]] = field(default_factory=dict)
    """For each measurement: the number of values, their sum, and the sum of their squares."""

    def add(self, result: Result) -> None:
        self.best = max(self.best, result, key=_sureness)
        self.count = self.count + 1
        for name, measurement in result.measurements.items():
            count, total, squares = self.sums.get(name, (0, 0.0, 0.0))
            self.sums[name] = count + 1, total + measurement.amount, squares + measurement.amount**2


def _finding(typical: list[_Bin], all_alike: list[_Bin]) -> Result:
    """The surest frame among those of typical size, with the spread over all of like size."""
    best = max((each.best for each in typical), key=_sureness)
    measurements = {}
    for name, measurement in best.measurements.items():
        sums = (each.sums[name] for each in all_alike if name in each.sums)
        count, total, squares = map(sum, zip(*sums, strict=True))
        sd = math.sqrt(max(0, squares - total**2 / count) / max(1, count - 1))
        measurements[name] = replace(measurement, spread=round(sd / measurement.amount, 5))
    good_frames = sum(each.count for each in all_alike)
    return replace(best, measurements=measurements, good_frames=good_frames)


class _Track:
    """One plane in one pane. A frame is good if it belongs to a steady run of them."""

    def __init__(self, steady_frames: int) -> None:
        self._steady_frames = steady_frames
        self._runs: list[list[Result]] = []
        self._bins_by_rank: dict[int, dict[int, _Bin]] = defaultdict(dict)

    def add(self, result: Result) -> None:
        self._runs = [run for run in self._runs if result.frame - run[-1].frame <= _MAX_GAP_FRAMES]
        for run in self._runs:
            if abs(_size(result) / _size(run[-1]) - 1) <= _STEADY_CHANGE:
                break
        else:
            self._runs.append(run := [])
        run.append(result)
        if len(run) == self._steady_frames:
            for member in run:
                self._keep(member)
        elif len(run) > self._steady_frames:
            self._keep(result)
            del run[0]

    def _keep(self, result: Result) -> None:
        bins = self._bins_by_rank[result.weakness[0]]
        bins.setdefault(_bin_of(_size(result)), _Bin(result)).add(result)

    def findings(self) -> Iterator[Result]:
        """The best frames first. Weaker ones give a finding only at a size of their own."""
        taken: list[int] = []

        def near(bins: dict[int, _Bin], centre: int, reach: int) -> list[_Bin]:
            return [bins[n] for n in range(centre - reach, centre + reach + 1) if n in bins]

        for _, bins in sorted(self._bins_by_rank.items()):
            while bins := {
                n: each
                for n, each in bins.items()
                if all(abs(n - t) > _SAME_SIZE_BINS for t in taken)
            }:
                peak = max(bins, key=lambda n: sum(b.count for b in near(bins, n, _TYPICAL_BINS)))
                finding = _finding(
                    near(bins, peak, _TYPICAL_BINS), near(bins, peak, _SAME_SIZE_BINS)
                )
                if not taken or (finding.good_frames or 0) >= self._steady_frames:
                    yield finding
                taken.append(peak)


def _is_unscaled_copy(finding: Result, findings: list[Result]) -> bool:
    """Frames on which the ruler could not be read show what their neighbours do."""

    def px(result: Result) -> float:
        return next(m.px for m in result.measurements.values() if m.px)

    return finding.mm_per_pixel is None and any(
        other.mm_per_pixel
        and (other.pane, other.plane) == (finding.pane, finding.plane)
        and abs(_bin_of(px(other)) - _bin_of(px(finding))) <= _SAME_SIZE_BINS
        for other in findings
    )


def summarise(results: Iterable[Result], frame_count: int) -> list[Result]:
    """Reduce the results of a clip's frames, in order, to its findings or to one refusal."""
    steady_frames = min(_STEADY_FRAMES, frame_count)
    tracks: dict[object, _Track] = defaultdict(lambda: _Track(steady_frames))
    reasons: Counter[Reason | None] = Counter()
    first_with: dict[Reason | None, Result] = {}
    for result in results:
        reasons[result.reason] += 1
        first_with.setdefault(result.reason, result)
        if result.status == Status.MEASURED:
            main = next(iter(result.shapes), None)
            tracks[result.pane, result.plane, main, result.mm_per_pixel is None].add(result)
    findings = [finding for track in tracks.values() for finding in track.findings()]
    if findings or not reasons:
        kept = (finding for finding in findings if not _is_unscaled_copy(finding, findings))
        return sorted(kept, key=lambda finding: (finding.frame, finding.pane))
    commonest = first_with[reasons.most_common(1)[0][0]]
    if commonest.status != Status.MEASURED:
        return [commonest]
    unsteady = NoMeasurement(
        Reason.NO_STEADY_VIEW,
        f"No view holds steady for {steady_frames} frames. To see each frame, use --every-frame.",
    )
    return [replace(commonest, plane=None, subplane=None, notes=()).failed(unsteady)]
