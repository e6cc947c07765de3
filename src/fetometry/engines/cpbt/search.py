"""The paper's Algorithm 2: a coarse search of the frame, and a fine one around its best finds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, Anatomy, CoarseLevel, Grid, Shrinking, Stage
from fetometry.engines.cpbt.regions import Canvas, Region
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Frame, Shape
from fetometry.parallel import thread_map

Posteriors = Callable[[Canvas, np.ndarray, Floats, Tree], Floats]

_HYPOTHESES = 10
_BEST_PER_GRID = 3
_SAME_HYPOTHESIS = 0.22


def _is_same(one: Region, other: Region) -> bool:
    gaps = one.x - other.x, one.y - other.y, one.along - other.along
    turn = math.sin(math.radians(one.angle_deg - other.angle_deg))
    return math.hypot(*gaps, 0.5 * turn * one.along) < _SAME_HYPOTHESIS * one.along


class Search:
    """Trees applied to one frame, at the working size."""

    def __init__(self, frame: Frame, anatomy: Anatomy, classify: Posteriors = posteriors) -> None:
        self.frame, self.anatomy, self._classify = frame, anatomy, classify
        self.pyramid = Pyramid(frame)

    def posteriors(self, grid: Grid, tree: Tree) -> Floats:
        return self._classify(grid.canvas, grid.corners, grid.half_sizes, tree)

    def _scan_level(self, level: CoarseLevel, tree: Tree) -> list[tuple[float, Grid, int]]:
        best = []
        for grid in map(level.everywhere, self.anatomy.angles_deg):
            scores = self.posteriors(grid, tree)[0]
            for _ in range(_BEST_PER_GRID):
                position = int(scores.argmax())
                best.append((float(scores[position]), grid, position))
                scores[position] = 0
        return best

    def coarse(self, tree: Tree, shrunk: Shrinking | None = None) -> list[Region]:
        """The best hypotheses that differ from one another."""
        level_for = partial(CoarseLevel, shrunk or self.pyramid.shrunk, self.anatomy)
        radii = self.anatomy.radii(self.frame)
        levels = thread_map(lambda radius: self._scan_level(level_for(radius), tree), radii)
        ranked = sorted((entry for level in levels for entry in level), key=lambda entry: -entry[0])
        kept: list[Region] = []
        for _, grid, position in ranked[: 12 * _HYPOTHESES]:
            region = grid.region(0, position)
            if not any(_is_same(other, region) for other in kept):
                kept.append(region)
            if len(kept) == _HYPOTHESES:
                break
        return kept

    def coarse_shapes(self, tree: Tree) -> list[Shape]:
        return [region.shape(self.anatomy.is_line) for region in self.coarse(tree)]

    def around(self, start: Region, stage: Stage, mirror: bool = False) -> Iterator[Grid]:
        for angle_deg in grids.local_angles_deg(self.anatomy, stage, start):
            turned = replace(start, angle_deg=angle_deg)
            yield grids.local_grid(self.pyramid, self.anatomy, stage, turned, mirror=mirror)


@dataclass(frozen=True, slots=True)
class AsPublished:
    """Two trees and the top hypothesis. The paper refuses nothing."""

    coarse: Tree
    fine: Tree

    def find(self, search: Search) -> tuple[Shape, float]:
        def top(start: Region) -> tuple[float, Region]:
            scored = [(search.posteriors(g, self.fine), g) for g in search.around(start, FINE)]
            scores, grid = max(scored, key=lambda pair: pair[0].max())
            return float(scores.max()), grid.region(*divmod(int(scores.argmax()), scores.shape[1]))

        chance, region = max(thread_map(top, search.coarse(self.coarse)), key=lambda pair: pair[0])
        return region.shape(search.anatomy.is_line), math.log(chance / (1 - chance))
