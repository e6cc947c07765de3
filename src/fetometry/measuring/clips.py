"""A clip's many frames to one finding for each view and size, in constant memory."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fetometry.measuring.forcing import as_guess
from fetometry.measuring.frame_sizes import SAME_SIZE_BINS, SizeHistogram, bin_number, joined
from fetometry.measuring.sweeps import STEADY_FRAMES, ByRank, FrameRun
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, uncertain_view
from fetometry.model.observations import ViewRank
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Result


class _TrackKey(NamedTuple):
    """Only frames that agree in all of these have sizes that can be compared."""

    pane: int
    plane: Plane | None
    main_structure: str | None
    has_scale: bool

    @classmethod
    def of(cls, result: Result) -> "_TrackKey":
        main_structure = next(iter(result.shapes), None)
        return cls(result.pane, result.plane, main_structure, result.mm_per_pixel is not None)


class _Track:
    """One view in one pane. Its good frames come from runs that are long enough."""

    def __init__(self, steady_frames: int) -> None:
        self._steady_frames = steady_frames
        self._open_runs: list[FrameRun] = []
        self._good_frames: ByRank = defaultdict(SizeHistogram)

    def add(self, result: Result, rank: ViewRank) -> None:
        for ended in [run for run in self._open_runs if run.has_ended_by(result.frame)]:
            self._close(ended)
        for run in self._open_runs:
            if run.is_continued_by(result):
                run.add(result, rank)
                return
        self._open_runs.append(FrameRun(result, rank))

    def _close(self, run: FrameRun) -> None:
        self._open_runs.remove(run)
        if run.frame_count < self._steady_frames:
            return
        # Among many candidates, a frame or two may be taken for the view by luck.
        is_candidate = run.measured_frame_count < self._steady_frames
        for rank, sizes in run.good_frames().items():
            for number, group in sizes.items():
                self._good_frames[ViewRank.CANDIDATE if is_candidate else rank].add(number, group)

    def findings(self) -> Iterator[Result]:
        """The best frames first. Weaker ones give a finding only at a size of their own."""
        for run in list(self._open_runs):
            self._close(run)
        taken: list[int] = []
        for rank, sizes in sorted(self._good_frames.items()):
            while sizes := _apart_from(taken, sizes):
                commonest = sizes.commonest()
                same_size = sizes.near(commonest, SAME_SIZE_BINS)
                alike = joined(same_size.values())
                typical = sizes[same_size.median()]
                if not taken or alike.count >= self._steady_frames:
                    yield _as_ranked(alike.shown_by(typical.surest).finding(), rank)
                taken.append(commonest)


def _apart_from(taken: list[int], sizes: SizeHistogram) -> SizeHistogram:
    apart = SizeHistogram()
    for number, group in sizes.items():
        if all(abs(number - other) > SAME_SIZE_BINS for other in taken):
            apart[number] = group
    return apart


def _as_ranked(finding: Result, rank: ViewRank) -> Result:
    """Candidates were gathered as if they were measured."""
    if rank != ViewRank.CANDIDATE:
        return finding
    assert finding.plane is not None
    return finding.as_candidate(uncertain_view(finding.plane))


def _pixel_bin(finding: Result) -> int:
    lengths = finding.with_candidate_measured().measurements.values()
    return bin_number(next(length.px for length in lengths if length.px))


def _is_unscaled_copy(finding: Result, findings: list[Result]) -> bool:
    """Frames on which the ruler could not be read show what their neighbours do."""
    if finding.mm_per_pixel is not None:
        return False
    return any(
        other.mm_per_pixel is not None
        and (other.pane, other.plane) == (finding.pane, finding.plane)
        and (other.candidate is None or finding.candidate is not None)
        and abs(_pixel_bin(other) - _pixel_bin(finding)) <= SAME_SIZE_BINS
        for other in findings
    )


def _refusal(typical_frame: Result, steady_frames: int) -> Result:
    """That of most frames or, if most show a view, that none of them holds."""
    if typical_frame.status != Status.MEASURED and typical_frame.candidate is None:
        return typical_frame
    unsteady = NoMeasurement(
        Reason.NO_STEADY_VIEW, scan_notices.NO_STEADY_VIEW(frames=steady_frames)
    )
    return replace(typical_frame, plane=None, subplane=None, notices=()).failed(unsteady)


def _with_guess(finding: Result, shown: Result) -> Result:
    """`shown` is a measured result or a candidate, which the clip as a whole does not bear out."""
    guess = shown.with_candidate_measured()
    if finding.status == Status.MEASURED or not guess.shapes:
        return finding
    return replace(finding, forced=as_guess(guess))


class ClipSummary:
    """Takes the results of a clip's frames, in order."""

    def __init__(self, steady_frames: int, is_forcing: bool = False) -> None:
        self._steady_frames, self._is_forcing = steady_frames, is_forcing
        self._tracks: dict[_TrackKey, _Track] = defaultdict(partial(_Track, steady_frames))
        self._reasons: Counter[Reason | None] = Counter()
        self._first_with_reason: dict[Reason | None, Result] = {}

    def add(self, result: Result) -> None:
        if result.reason == Reason.POOR_FIT:  # A clip's sizes come from clear outlines alone.
            result = replace(result, candidate=None)
        self._reasons[result.reason] += 1
        self._first_with_reason.setdefault(result.reason, result)
        if result.status == Status.MEASURED or result.candidate:
            measured = result.with_candidate_measured()
            self._tracks[_TrackKey.of(measured)].add(measured, result.rank)

    def _one_refusal(self) -> Result:
        ((commonest_reason, _),) = self._reasons.most_common(1)
        typical_frame = self._first_with_reason[commonest_reason]
        refusal = _refusal(typical_frame, self._steady_frames)
        return _with_guess(refusal, typical_frame) if self._is_forcing else refusal

    def findings(self) -> list[Result]:
        """Those of the whole clip, or one refusal. No frame may be added afterwards."""
        findings = [finding for track in self._tracks.values() for finding in track.findings()]
        if not findings:
            return [self._one_refusal()] if self._reasons else []
        kept = [finding for finding in findings if not _is_unscaled_copy(finding, findings)]
        if self._is_forcing:
            kept = [_with_guess(finding, finding) for finding in kept]
        return sorted(kept, key=lambda finding: (finding.frame, finding.pane))


def summarise(
    results: Iterable[Result], frame_count: int, is_forcing: bool = False
) -> list[Result]:
    """Reduce the results of a clip's frames, in order, to its findings or to one refusal."""
    summary = ClipSummary(min(STEADY_FRAMES, frame_count), is_forcing)
    for result in results:
        summary.add(result)
    return summary.findings()
