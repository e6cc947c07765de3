"""The search of format 1's models: three stages of trees, and a fourth tree as their verifier."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fetometry.engines.cpbt import grids
from fetometry.engines.cpbt.grids import FINE, Stage
from fetometry.engines.cpbt.regions import Region
from fetometry.engines.cpbt.search import BestFit, Search
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import mean_shape

LEAST_EVIDENCE = {"head": -3.0, "abdomen": -0.5, "femur": -3.0}
"""What those models were used with. Their files do not say."""
_FINEST = Stage(radius_px=56, step_px=2, size_step=0.03, angle_step=0.25)
_ROUND_VIEWS_DEG = (-30, 0, 30)
_SHARPENING = 5.0
_FINEST_ROUNDS = 2
_LEAST_CHANCE = 1e-15


def _refined(search: Search, start: Region, stage: Stage, tree: Tree, mirror: bool) -> Region:
    """The mean of the hypotheses around a region, weighted by a power of their posteriors."""
    centre, radii = np.zeros(2), np.zeros(2)
    angle_deg = total = 0.0
    for grid in search.around(start, stage, mirror):
        weights = search.posteriors(grid, tree) ** _SHARPENING
        centre += weights.sum(axis=0) @ grid.canvas.in_frame(grid.corners)
        radii += weights.sum(axis=1) @ grid.radii
        angle_deg += weights.sum() * grid.angle_deg
        total += weights.sum()
    x, y = (centre / total).tolist()
    along, across = (radii / total).tolist()
    return Region(x, y, float(angle_deg / total), along, across)


def _views(search: Search, region: Region) -> list[tuple[Region, bool]]:
    """Straight and mirrored and, where orientation means nothing, turned as well."""
    views = [region]
    if search.anatomy.is_round:
        views = [Region.around(region.shape(is_line=False), angle) for angle in _ROUND_VIEWS_DEG]
    return [(view, mirror) for view in views for mirror in (False, True)]


@dataclass(frozen=True, slots=True)
class FourTrees:
    coarse: Tree
    fine: Tree
    finest: Tree
    verifier: Tree

    def _evidence(self, search: Search, region: Region) -> float:
        single = partial(grids.local_grid, search.pyramid, search.anatomy, FINE, steps=0)
        posteriors = [
            search.posteriors(single(view, mirror=mirror), self.verifier)
            for view, mirror in _views(search, region)
        ]
        chances = np.clip(posteriors, _LEAST_CHANCE, 1 - _LEAST_CHANCE)
        return float(np.log(chances / (1 - chances)).mean())

    def find(self, search: Search) -> BestFit:
        anatomy = search.anatomy
        regions = search.coarse(self.coarse, lambda zoom: rescaled(search.frame, zoom, zoom))
        for mirror in (False, True):
            regions = [_refined(search, region, FINE, self.fine, mirror) for region in regions]
        evidence = [self._evidence(search, region) for region in regions]
        views = _views(search, regions[np.argmax(evidence)])
        for _ in range(_FINEST_ROUNDS):
            views = [
                (_refined(search, view, _FINEST, self.finest, mirror), mirror)
                for view, mirror in views
            ]
        shape = mean_shape([view.shape(anatomy.is_line) for view, _ in views])
        final = anatomy.region_of(shape)
        return BestFit(shape, (max(evidence) + self._evidence(search, final)) / 2)
