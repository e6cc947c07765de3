"""The paper's Algorithm 2: a coarse search of the frame, and a fine one around its best finds."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, Anatomy, CoarseLevel, SearchGrid, Shrinking, Stage
from fetometry.engines.cpbt.regions import Canvas, Region
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Frame, Shape
from fetometry.parallel import thread_map

Posteriors = Callable[[Canvas, np.ndarray, Floats, Tree], Floats]

_HYPOTHESES = 10
_BEST_PER_GRID = 3
_MOST_CONSIDERED = 12 * _HYPOTHESES
_SAME_HYPOTHESIS_RADII = 0.22
_TURN_WEIGHT = 0.5


class BestFit(NamedTuple):
    """The likeliest anatomy in a frame, however unlikely it is."""

    shape: Shape
    evidence: float
    """The log odds that the frame shows the anatomy."""
    is_ambiguous: bool = False
    """Whether a shape of quite another length fits almost as well."""


class _Scored(NamedTuple):
    """A hypothesis on a grid. Most are never looked at again, so it is not yet a `Region`."""

    posterior: float
    grid: SearchGrid
    size: int
    """This and `position` are indices among the grid's."""
    position: int

    @property
    def region(self) -> Region:
        return self.grid.region(self.size, self.position)


def _is_same(one: Region, other: Region) -> bool:
    gaps_px = one.x - other.x, one.y - other.y, one.along - other.along
    turn_px = one.along * math.sin(math.radians(one.angle_deg - other.angle_deg))
    distance_px = math.hypot(*gaps_px, _TURN_WEIGHT * turn_px)
    return distance_px < _SAME_HYPOTHESIS_RADII * one.along


class Search:
    """Trees applied to one frame, at the working size."""

    def __init__(self, frame: Frame, anatomy: Anatomy, classify: Posteriors = posteriors) -> None:
        self.frame = frame
        self.anatomy = anatomy
        self.classify = classify
        self.pyramid = Pyramid(frame)

    def posteriors(self, grid: SearchGrid, tree: Tree) -> Floats:
        return self.classify(grid.canvas, grid.corners, grid.half_sizes, tree)

    def _scan_level(self, level: CoarseLevel, tree: Tree) -> list[_Scored]:
        best = []
        for grid in map(level.everywhere, self.anatomy.angles_deg):
            (scores,) = self.posteriors(grid, tree)  # A coarse grid has one size.
            for _ in range(_BEST_PER_GRID):
                position = int(scores.argmax())
                best.append(_Scored(float(scores[position]), grid, size=0, position=position))
                scores[position] = 0
        return best

    def coarse(self, tree: Tree, shrunk: Shrinking | None = None) -> list[Region]:
        """The best hypotheses that differ from one another."""

        def scan(radius: float) -> list[_Scored]:
            level = CoarseLevel(shrunk or self.pyramid.shrunk, self.anatomy, radius)
            return self._scan_level(level, tree)

        by_level = thread_map(scan, self.anatomy.radii(self.frame))
        found = [scored for level in by_level for scored in level]
        found.sort(key=lambda scored: scored.posterior, reverse=True)
        kept: list[Region] = []
        for scored in found[:_MOST_CONSIDERED]:
            region = scored.region
            if not any(_is_same(other, region) for other in kept):
                kept.append(region)
            if len(kept) == _HYPOTHESES:
                break
        return kept

    def coarse_shapes(self, tree: Tree) -> list[Shape]:
        return [region.shape(self.anatomy.is_line) for region in self.coarse(tree)]

    def around(self, start: Region, stage: Stage, mirror: bool = False) -> Iterator[SearchGrid]:
        """The grids of a local search: one for each angle near a region's."""
        for angle_deg in grids.local_angles_deg(self.anatomy, stage, start):
            turned = replace(start, angle_deg=angle_deg)
            yield grids.local_grid(self.pyramid, self.anatomy, stage, turned, mirror=mirror)


@dataclass(frozen=True, slots=True)
class AsPublished:
    """Two trees and the top hypothesis. The paper refuses nothing."""

    coarse: Tree
    fine: Tree

    def find(self, search: Search) -> BestFit:
        def top_of(grid: SearchGrid) -> _Scored:
            scores = search.posteriors(grid, self.fine)
            size, position = divmod(int(scores.argmax()), len(grid.corners))
            return _Scored(float(scores[size, position]), grid, size, position)

        def top_around(start: Region) -> _Scored:
            tops = [top_of(grid) for grid in search.around(start, FINE)]
            return max(tops, key=lambda scored: scored.posterior)

        tops = thread_map(top_around, search.coarse(self.coarse))
        top = max(tops, key=lambda scored: scored.posterior)
        log_odds = math.log(top.posterior / (1 - top.posterior))
        return BestFit(top.region.shape(search.anatomy.is_line), log_odds)
