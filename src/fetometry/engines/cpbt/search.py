"""Coarse-to-fine detection over the best hypotheses (the paper's Algorithm 2)."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, replace

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, FINEST, Anatomy, CoarseLevel, Grid, Stage
from fetometry.engines.cpbt.regions import Canvas, Region
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.resampling import Pyramid
from fetometry.geometry import Floats, Frame, Shape, inverse
from fetometry.parallel import thread_map

Posteriors = Callable[[Canvas, np.ndarray, Floats, Tree], Floats]

_HYPOTHESES = 10
_SIZE_PRIOR = 1.0
"""Small regions are more numerous, so they win by luck more often. This evens that out."""
_BEST_PER_GRID = 3
_SAME_HYPOTHESIS = 0.22
_FINEST_ROUNDS = 4
_TEMPERING = 2.0
"""Wrong hypotheses far outnumber right ones, so the average weighs by this power of the posterior."""


@dataclass(frozen=True, slots=True)
class Detector:
    anatomy: Anatomy
    trees: tuple[Tree, ...]
    """One for each stage."""


@dataclass(frozen=True, slots=True)
class Hypothesis:
    region: Region
    evidence: float
    """The sum of the log posteriors of the stages so far."""


def _is_same(one: Region, other: Region) -> bool:
    gaps = one.x - other.x, one.y - other.y, one.along - other.along
    turn = math.sin(math.radians(one.angle_deg - other.angle_deg))
    return math.hypot(*gaps, 0.5 * turn * one.along) < _SAME_HYPOTHESIS * one.along


class Search:
    def __init__(self, frame: Frame, detector: Detector, classify: Posteriors = posteriors) -> None:
        self._frame, self._to_working = grids.working_frame(frame)
        self._pyramid = Pyramid(self._frame)
        self._anatomy = detector.anatomy
        self._trees = dict(zip(grids.STAGES, detector.trees, strict=True))
        self._classify = classify

    def _posteriors(self, grid: Grid, stage: Stage) -> Floats:
        return self._classify(grid.canvas, grid.corners, grid.half_sizes, self._trees[stage])

    def _scan_level(self, radius: float) -> list[tuple[float, Grid, int]]:
        level, best = CoarseLevel(self._frame, self._anatomy, radius), []
        for grid in map(level.everywhere, self._anatomy.angles_deg):
            scores = self._posteriors(grid, grids.COARSE)[0]
            for _ in range(_BEST_PER_GRID):
                position = int(scores.argmax())
                best.append((float(scores[position]), grid, position))
                scores[position] = 0
        return best

    def _coarse(self) -> list[Hypothesis]:
        levels = thread_map(self._scan_level, self._anatomy.radii(self._frame))
        ranked = sorted((entry for level in levels for entry in level), key=lambda entry: -entry[0])
        kept: list[Hypothesis] = []
        for posterior, grid, position in ranked[: 12 * _HYPOTHESES]:
            region = grid.region(0, position)
            if len(kept) < _HYPOTHESES and not any(_is_same(h.region, region) for h in kept):
                size = region.along / math.sqrt(self._frame.size)
                kept.append(Hypothesis(region, math.log(posterior * size**_SIZE_PRIOR)))
        return kept

    def _refine(self, start: Hypothesis, stage: Stage, mirror: bool = False) -> Hypothesis:
        """The posterior mean over the hypotheses around a region."""
        sums, total, best = np.zeros(5), 0.0, 0.0
        for angle_deg in grids.local_angles_deg(self._anatomy, stage, start.region):
            turned = replace(start.region, angle_deg=angle_deg)
            grid = grids.local_grid(self._pyramid, self._anatomy, stage, turned, mirror=mirror)
            scores = self._posteriors(grid, stage)
            best = max(best, float(scores.max()))
            weights = scores**_TEMPERING
            sums[:2] += weights.sum(0) @ grid.canvas.in_frame(grid.corners)
            sums[2] += weights.sum() * angle_deg
            sums[3:] += weights.sum(1) @ grid.radii
            total += weights.sum()
        return Hypothesis(Region(*(sums / total).tolist()), start.evidence + math.log(best))

    def _fine(self, coarse: Hypothesis) -> Hypothesis:
        recentred = replace(coarse, region=self._refine(coarse, FINE).region)
        return self._refine(recentred, FINE, mirror=True)

    def _finest(self, fine: Hypothesis, mirror: bool) -> Hypothesis:
        found = fine
        for _ in range(_FINEST_ROUNDS // 2):
            found = self._refine(replace(fine, region=found.region), FINEST, mirror)
        return found

    def best(self) -> tuple[Shape, float]:
        """The anatomy in the frame's pixels, and the evidence for it."""
        fine = max(thread_map(self._fine, self._coarse()), key=lambda found: found.evidence)
        pair = list(thread_map(lambda mirror: self._finest(fine, mirror), (False, True)))
        region = Region(*np.mean([astuple(found.region) for found in pair], 0).tolist())
        shape = region.shape(self._anatomy.is_line).transformed(inverse(self._to_working))
        return shape, (pair[0].evidence + pair[1].evidence) / 2
