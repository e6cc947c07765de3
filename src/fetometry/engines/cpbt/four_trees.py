"""The search of format 1's models: three stages of trees, and a fourth tree as their judge."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, Stage
from fetometry.engines.cpbt.regions import Region
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Shape, mean_shape

LEAST_EVIDENCE = {"head": -3.0, "abdomen": -0.5, "femur": -3.0}
"""What those models were used with. Their files do not say."""
_FINEST = Stage(radius_px=56, step_px=2, size_step=0.03, angle_step=0.25)
_ROUND_VIEWS_DEG = (-30, 0, 30)
_SHARPENING = 5.0


def _refined(search: Search, start: Region, stage: Stage, tree: Tree, mirror: bool) -> Region:
    """The mean of the hypotheses around a region, weighted by a power of their posteriors."""
    sums, total = np.zeros(5), 0.0
    for grid in search.around(start, stage, mirror):
        weights = search.posteriors(grid, tree) ** _SHARPENING
        sums[:2] += weights.sum(0) @ grid.canvas.in_frame(grid.corners)
        sums[2] += weights.sum() * grid.angle_deg
        sums[3:] += weights.sum(1) @ grid.radii
        total += weights.sum()
    return Region(*(sums / total).tolist())


def _views(search: Search, region: Region) -> list[tuple[Region, bool]]:
    """Straight and mirrored and, where orientation means nothing, turned as well."""
    views = [region]
    if not search.anatomy.angle_step_deg:
        views = [Region.around(region.shape(is_line=False), angle) for angle in _ROUND_VIEWS_DEG]
    return [(view, mirror) for view in views for mirror in (False, True)]


@dataclass(frozen=True, slots=True)
class FourTrees:
    coarse: Tree
    fine: Tree
    finest: Tree
    judge: Tree

    def _evidence(self, search: Search, region: Region) -> float:
        single = partial(grids.local_grid, search.pyramid, search.anatomy, FINE, steps=0)
        judged = [
            search.posteriors(single(view, mirror=mirror), self.judge)
            for view, mirror in _views(search, region)
        ]
        chances = np.clip(judged, 1e-15, 1 - 1e-15)
        return float(np.log(chances / (1 - chances)).mean())

    def find(self, search: Search) -> tuple[Shape, float]:
        anatomy = search.anatomy
        regions = search.coarse(self.coarse, lambda zoom: rescaled(search.frame, zoom, zoom))
        for mirror in (False, True):
            regions = [_refined(search, region, FINE, self.fine, mirror) for region in regions]
        evidence = [self._evidence(search, region) for region in regions]
        views = _views(search, regions[np.argmax(evidence)])
        for _ in range(2):
            views = [(_refined(search, v, _FINEST, self.finest, m), m) for v, m in views]
        shape = mean_shape([view.shape(anatomy.is_line) for view, _ in views])
        final = Region.around(shape, None if anatomy.angle_step_deg else 0)
        return shape, (max(evidence) + self._evidence(search, final)) / 2
