"""Which frames of an unbroken run show the anatomy whole.

A section through a head is largest where it passes through the middle, and a bone is longest when
all of it lies in the beam. So where the size changes smoothly, the probe is sweeping, and only
the frames at the largest size count.
"""

import math
from collections import defaultdict, deque
from dataclasses import replace

from fetometry.measuring.frame_sizes import (
    BIN_WIDTH,
    SAME_SIZE_BINS,
    TYPICAL_BINS,
    FrameGroup,
    SizeHistogram,
    bin_number,
    joined,
    size_of,
)
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.notices import Notice
from fetometry.model.observations import ViewRank
from fetometry.model.vocabulary import ScaleSource
from fetometry.results import Result

ByRank = dict[ViewRank, SizeHistogram]

STEADY_FRAMES = 3
_MAX_GAP_FRAMES = 3
_MAX_STEP = 0.05
"""Between two frames of one run, as a share of the size."""
_SWEEP_BINS = 3
"""A smaller change of size is the unsteadiness of a hand."""
_JITTER_PER_BEND = 0.51
"""Noise's standard deviation over its mean absolute second difference, if it is normal."""
_WHOLE_JITTERS, _SWEEP_JITTERS = 2, 4
_MOST_STILL_SPREAD_JITTERS = 1.8
"""The sizes of a probe that is held still spread about as widely as they jitter."""
_HOLD_EXTRA_BINS = 2
"""A held size has more frames than the moving probe would leave in this many more bins."""
_PAUSE_BINS = 6
"""A pause has more frames than the moving probe would leave in this many bins."""
_SCALES_OF_EACH_FRAME = (ScaleSource.REGION, ScaleSource.PIXEL_SPACING, ScaleSource.SCREEN_RULER)
"""With any other scale, or none, a change of size may be a change of zoom."""
_LARGEST_IS_WHOLE = (Plane.HEAD, Plane.FEMUR)
"""An oblique section through the trunk is larger than the true one."""


class FrameRun:
    """Frames of one view that follow one another with little change of size."""

    def __init__(self, first: Result, rank: ViewRank) -> None:
        self._first = first
        self._last = first
        self._by_rank: ByRank = defaultdict(SizeHistogram)
        self._recent_sizes: deque[float] = deque(maxlen=STEADY_FRAMES)
        self._largest_reached = 0.0
        """By `STEADY_FRAMES` frames in a row, so that no odd frame sets it."""
        self._sum_of_bends = 0.0
        self.frame_count = 0
        self.measured_frame_count = 0
        self.add(first, rank)

    def has_ended_by(self, frame: int) -> bool:
        return frame - self._last.frame > _MAX_GAP_FRAMES

    def is_continued_by(self, result: Result) -> bool:
        """Any of its last frames will do, so that one unsteady outline does not split a sweep."""
        size = size_of(result)
        return any(abs(size / recent - 1) <= _MAX_STEP for recent in self._recent_sizes)

    def add(self, result: Result, rank: ViewRank) -> None:
        size = size_of(result)
        self._by_rank[rank].add(bin_number(size), FrameGroup.of(result))
        self._last = result
        self.frame_count += 1
        if rank != ViewRank.CANDIDATE:
            self.measured_frame_count += 1
        self._recent_sizes.append(size)
        if len(self._recent_sizes) == STEADY_FRAMES:
            earlier, middle, later = self._recent_sizes
            self._largest_reached = max(self._largest_reached, min(earlier, middle, later))
            self._sum_of_bends += abs(math.log(earlier * later / middle**2))

    def good_frames(self) -> ByRank:
        """All of its frames if the probe was held still, and otherwise those that are whole."""
        if self.frame_count < STEADY_FRAMES:
            return self._by_rank
        bends = self.frame_count - (STEADY_FRAMES - 1)
        jitter_bins = _JITTER_PER_BEND * self._sum_of_bends / bends / BIN_WIDTH
        sweep = _Sweep(self._by_rank, bin_number(self._largest_reached), jitter_bins)
        first_bin, last_bin = bin_number(size_of(self._first)), bin_number(size_of(self._last))
        drifts = not sweep.is_held and abs(last_bin - first_bin) > _SWEEP_BINS
        if not sweep.has_smaller_frames and not drifts:
            return self._by_rank

        may_be_zoom = self._first.scale_source not in _SCALES_OF_EACH_FRAME
        largest_is_sure = not may_be_zoom and self._first.plane in _LARGEST_IS_WHOLE
        ends_at_largest = max(first_bin, last_bin) >= sweep.smallest_whole_bin
        if ends_at_largest and not sweep.is_held:
            frames = sweep.whole_frames()
            if not largest_is_sure:
                for rank, smaller in sweep.smaller_frames().items():
                    frames[rank].update(smaller)
            return _as_doubtful(
                _with_note(frames, scan_notices.UNFINISHED_SWEEP(share=sweep.change))
            )
        good = _with_note(sweep.whole_frames(), scan_notices.SWEPT(share=sweep.change))
        if not largest_is_sure:
            for rank, pauses in _with_note(sweep.pauses(), scan_notices.PAUSE_IN_SWEEP()).items():
                good[rank].update(pauses)
        return good


class _Sweep:
    """A run's sizes, parted into the largest and the rest."""

    def __init__(self, by_rank: ByRank, reached_bin: int, jitter_bins: float) -> None:
        self._by_rank = by_rank
        self._jitter_bins = jitter_bins
        self._all = SizeHistogram()
        for sizes in by_rank.values():
            for number, group in sizes.items():
                self._all.add(number, group)
        self._top_bin = self._top_of_best_frames(reached_bin)
        reach = TYPICAL_BINS + round(_WHOLE_JITTERS * jitter_bins)
        self.smallest_whole_bin = self._top_bin - reach

    def _top_of_best_frames(self, reached_bin: int) -> int:
        """Larger frames of a weaker rank do not overrule good ones at which the probe rested."""
        best_frames = self._by_rank[min(self._by_rank)]
        best_top = min(max(best_frames), reached_bin)
        is_about_as_large = reached_bin - best_top <= _SWEEP_BINS
        return best_top if is_about_as_large or self._is_pause(best_top) else reached_bin

    @property
    def change(self) -> float:
        """From the largest size to the smallest, as a share."""
        return 1 - math.exp((min(self._all) - max(self._all)) * BIN_WIDTH)

    @property
    def has_smaller_frames(self) -> bool:
        """Whether enough frames are smaller than an unsteady hand or outline can explain."""
        limit: float = self._top_bin - _SWEEP_BINS
        if self._all.spread_bins <= _MOST_STILL_SPREAD_JITTERS * self._jitter_bins:
            limit -= _SWEEP_JITTERS * self._jitter_bins
        return self._all.between(-math.inf, limit - 1).frame_count >= STEADY_FRAMES

    def _moving_frames_per_bin(self, below_bin: int) -> float:
        """Leaving out both ends, where the probe may have rested."""
        lowest = min(self._all) + TYPICAL_BINS + 1
        bins = below_bin - lowest
        if bins < 1:
            return 0
        return self._all.between(lowest, below_bin - 1).frame_count / bins

    def _is_pause(self, number: int) -> bool:
        frames = self._all.near(number).frame_count
        moving = self._moving_frames_per_bin(max(self._all) - TYPICAL_BINS)
        return frames >= STEADY_FRAMES and frames > _PAUSE_BINS * moving

    @property
    def _whole(self) -> SizeHistogram:
        return self._all.between(self.smallest_whole_bin, math.inf)

    @property
    def _is_passed_quickly(self) -> bool:
        whole = self._whole
        return whole.near(whole.commonest()).frame_count < STEADY_FRAMES

    @property
    def is_held(self) -> bool:
        """Whether the probe stayed longer at the largest size than on the way there."""
        whole = self._whole
        bins = max(whole) - self.smallest_whole_bin + 1 + _HOLD_EXTRA_BINS
        in_passing = bins * self._moving_frames_per_bin(self.smallest_whole_bin)
        return not self._is_passed_quickly and whole.frame_count > in_passing

    def whole_frames(self) -> ByRank:
        """As one group for each rank."""
        good: ByRank = defaultdict(SizeHistogram)
        if self._is_passed_quickly:
            # Only the very largest frame is whole. Its neighbours show that it is no odd one.
            largest = max(self._all)
            rank = min(rank for rank, sizes in self._by_rank.items() if largest in sizes)
            frame = self._by_rank[rank][largest].surest
            good[rank][largest] = joined(self._whole.values()).shown_by(frame)
            return good
        for rank, sizes in self._by_rank.items():
            if whole := sizes.between(self.smallest_whole_bin, math.inf):
                top = _largest_usual_bin(whole)
                good[rank][top] = joined(whole.values()).shown_by(whole[top].surest)
        return good

    def smaller_frames(self) -> ByRank:
        """Those that are small enough to be a finding of their own."""
        largest = self._top_bin - SAME_SIZE_BINS - 1
        return {rank: sizes.between(-math.inf, largest) for rank, sizes in self._by_rank.items()}

    def pauses(self) -> ByRank:
        """The smaller frames at which the probe rested."""
        return {
            rank: SizeHistogram({n: group for n, group in sizes.items() if self._is_pause(n)})
            for rank, sizes in self.smaller_frames().items()
        }


def _largest_usual_bin(sizes: SizeHistogram) -> int:
    """Beside the commonest size lie frames on the way up to it, which are too small."""
    typical = sizes.near(sizes.commonest(), _SWEEP_BINS)
    most_frames = max(group.count for group in typical.values())
    return max(number for number, group in typical.items() if group.count >= most_frames / 2)


def _with_note(frames: ByRank, notice: Notice) -> ByRank:
    noted: ByRank = defaultdict(SizeHistogram)
    for rank, sizes in frames.items():
        for number, group in sizes.items():
            frame = replace(group.surest, notices=(*group.surest.notices, notice))
            noted[rank][number] = group.shown_by(frame)
    return noted


def _as_doubtful(frames: ByRank) -> ByRank:
    doubtful: ByRank = defaultdict(SizeHistogram)
    for rank, sizes in frames.items():
        for number, group in sizes.items():
            frame = replace(group.surest, doubtful=True)
            doubtful[max(rank, ViewRank.DOUBTFUL)].add(number, group.shown_by(frame))
    return doubtful
