"""Coarse-to-fine detection over the best hypotheses (the paper's Algorithm 2)."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, FINEST, Anatomy, CoarseLevel, Grid, Stage
from fetometry.engines.cpbt.regions import Canvas, Region
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.resampling import Pyramid
from fetometry.geometry import Floats, Frame, Shape, inverse, mean_shape
from fetometry.parallel import thread_map

Posteriors = Callable[[Canvas, np.ndarray, Floats, Tree], Floats]

_HYPOTHESES = 10
_BEST_PER_GRID = 3
_SAME_HYPOTHESIS = 0.22
_ROUND_VIEWS_DEG = (-30, 0, 30)
_SHARPENING = 5.0
"""Wrong hypotheses far outnumber right ones, so averages weigh by this power of the posterior."""


@dataclass(frozen=True, slots=True)
class Detector:
    anatomy: Anatomy
    trees: tuple[Tree, ...]
    """One for each stage, then the judge, which chooses among the fine stage's hypotheses."""


def _is_same(one: Region, other: Region) -> bool:
    gaps = one.x - other.x, one.y - other.y, one.along - other.along
    turn = math.sin(math.radians(one.angle_deg - other.angle_deg))
    return math.hypot(*gaps, 0.5 * turn * one.along) < _SAME_HYPOTHESIS * one.along


class Search:
    """The stages of one search, on a frame at the working size."""

    def __init__(
        self,
        frame: Frame,
        anatomy: Anatomy,
        trees: Sequence[Tree],
        classify: Posteriors = posteriors,
    ) -> None:
        self._frame, self._anatomy, self._trees, self._classify = frame, anatomy, trees, classify
        self.pyramid = Pyramid(frame)

    def _posteriors(self, grid: Grid, tree: Tree) -> Floats:
        return self._classify(grid.canvas, grid.corners, grid.half_sizes, tree)

    def _scan_level(self, radius: float) -> list[tuple[float, Grid, int]]:
        level, best = CoarseLevel(self._frame, self._anatomy, radius), []
        for grid in map(level.everywhere, self._anatomy.angles_deg):
            scores = self._posteriors(grid, self._trees[0])[0]
            for _ in range(_BEST_PER_GRID):
                position = int(scores.argmax())
                best.append((float(scores[position]), grid, position))
                scores[position] = 0
        return best

    def coarse(self) -> list[Region]:
        levels = thread_map(self._scan_level, self._anatomy.radii(self._frame))
        ranked = sorted((entry for level in levels for entry in level), key=lambda entry: -entry[0])
        kept: list[Region] = []
        for _, grid, position in ranked[: 12 * _HYPOTHESES]:
            region = grid.region(0, position)
            if len(kept) < _HYPOTHESES and not any(_is_same(other, region) for other in kept):
                kept.append(region)
        return kept

    def refined(self, start: Region, stage: Stage, mirror: bool = False) -> Region:
        """The posterior mean over the hypotheses around a region."""
        sums, total, tree = np.zeros(5), 0.0, self._trees[grids.STAGES.index(stage)]
        for angle_deg in grids.local_angles_deg(self._anatomy, stage, start):
            turned = replace(start, angle_deg=angle_deg)
            grid = grids.local_grid(self.pyramid, self._anatomy, stage, turned, mirror=mirror)
            weights = self._posteriors(grid, tree) ** _SHARPENING
            sums[:2] += weights.sum(0) @ grid.canvas.in_frame(grid.corners)
            sums[2] += weights.sum() * angle_deg
            sums[3:] += weights.sum(1) @ grid.radii
            total += weights.sum()
        return Region(*(sums / total).tolist())

    def fine(self, coarse: Region) -> Region:
        return self.refined(self.refined(coarse, FINE), FINE, mirror=True)

    def _views(self, region: Region) -> list[tuple[Region, bool]]:
        """Straight and mirrored and, where orientation means nothing, turned as well."""
        views = [region]
        if not self._anatomy.angle_step_deg:
            views = [
                Region.around(region.shape(is_line=False), angle) for angle in _ROUND_VIEWS_DEG
            ]
        return [(view, mirror) for view in views for mirror in (False, True)]

    def finest(self, fine: Region) -> Shape:
        def settled(view: tuple[Region, bool]) -> Shape:
            region, mirror = view
            for _ in range(2):
                region = self.refined(region, FINEST, mirror)
            return region.shape(self._anatomy.is_line)

        return mean_shape(list(thread_map(settled, self._views(fine))))

    def evidence(self, region: Region) -> float:
        """The judge's log odds that a region holds the anatomy."""
        single = partial(grids.local_grid, self.pyramid, self._anatomy, FINE, steps=0)
        judged = [
            self._posteriors(single(view, mirror=mirror), self._trees[-1])
            for view, mirror in self._views(region)
        ]
        chances = np.clip(judged, 1e-15, 1 - 1e-15)
        return float(np.log(chances / (1 - chances)).mean())


def detect(
    frame: Frame, detector: Detector, classify: Posteriors = posteriors
) -> tuple[Shape, float]:
    """The likeliest anatomy, and the evidence for it, however weak."""
    working, to_working = grids.working_frame(frame)
    search = Search(working, detector.anatomy, detector.trees, classify)

    def judged(coarse: Region) -> tuple[float, Region]:
        fine = search.fine(coarse)
        return search.evidence(fine), fine

    evidence, fine = max(thread_map(judged, search.coarse()), key=lambda pair: pair[0])
    shape = search.finest(fine)
    confirmed = search.evidence(
        Region.around(shape, None if detector.anatomy.angle_step_deg else 0)
    )
    return shape.transformed(inverse(to_working)), (evidence + confirmed) / 2
