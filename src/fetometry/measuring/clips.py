"""A clip's many frames to one result a plane, in constant memory."""

import heapq
import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace

from fetometry.errors import NoMeasurement
from fetometry.results import Result
from fetometry.vocabulary import Plane, Reason, Status

_STEADY_FRAMES = 3
_MAX_GAP_FRAMES = 3
_STEADY_CHANGE = 0.05
_CANDIDATES = 32


def _size(result: Result) -> float:
    return next(iter(result.measurements.values())).amount


def _rank(result: Result) -> tuple[bool, float, int]:
    return result.is_biometry_plane, result.confidence or 0.0, -result.frame


class _Track:
    """One plane in one pane. A frame is good if it belongs to a steady run of them."""

    def __init__(self, steady_frames: int) -> None:
        self._steady_frames = steady_frames
        self._runs: list[list[Result]] = []
        self._best: list[tuple[tuple[bool, float, int], Result]] = []
        self._sums: dict[str, tuple[float, float]] = defaultdict(lambda: (0.0, 0.0))
        self.good_frames = 0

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
        self.good_frames += 1
        push = heapq.heappush if len(self._best) < _CANDIDATES else heapq.heappushpop
        push(self._best, (_rank(result), result))
        for name, measurement in result.measurements.items():
            total, squares = self._sums[name]
            self._sums[name] = total + measurement.amount, squares + measurement.amount**2

    def finding(self) -> Result:
        """The surest frame among those of typical size, with the spread over all good frames."""
        candidates = [result for rank, result in self._best if rank[0] == max(self._best)[0][0]]
        typical = statistics.median_low(map(_size, candidates))
        best = max((r for r in candidates if abs(_size(r) / typical - 1) <= 0.02), key=_rank)
        measurements = {}
        for name, measurement in best.measurements.items():
            total, squares = self._sums[name]
            variance = max(0, squares - total**2 / self.good_frames) / max(1, self.good_frames - 1)
            measurements[name] = replace(
                measurement, spread=math.sqrt(variance) / measurement.amount
            )
        return replace(best, measurements=measurements, good_frames=self.good_frames)


def summarise(results: Iterable[Result], frame_count: int) -> list[Result]:
    """Reduce the results of a clip's frames, in order, to its findings or to one refusal."""
    steady_frames = min(_STEADY_FRAMES, frame_count)
    tracks: dict[tuple[int, Plane | None], _Track] = defaultdict(lambda: _Track(steady_frames))
    reasons: Counter[Reason | None] = Counter()
    first_with: dict[Reason | None, Result] = {}
    for result in results:
        reasons[result.reason] += 1
        first_with.setdefault(result.reason, result)
        if result.status == Status.MEASURED:
            tracks[result.pane, result.plane].add(result)
    findings = [track.finding() for track in tracks.values() if track.good_frames]
    if findings:
        return sorted(findings, key=lambda finding: (finding.frame, finding.pane))
    commonest = first_with[reasons.most_common(1)[0][0]]
    if commonest.status != Status.MEASURED:
        return [commonest]
    unsteady = NoMeasurement(
        Reason.NO_STEADY_VIEW,
        f"No view holds steady for {steady_frames} frames. To see each frame, use --every-frame.",
    )
    return [replace(commonest, plane=None, subplane=None, notes=()).failed(unsteady)]
