"""Our second stage: move each coarse hypothesis onto the anatomy, then judge which is real."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.surroundings import Surroundings
from fetometry.engines.cpbt.tree import Tree
from fetometry.model.geometry import Floats, Shape, mean_shape

_AGREEING_RADII = 0.12
_AVERAGED = 4


class Aligner(NamedTuple):
    """Linear regressions from features to a correction, each for smaller errors than the last."""

    weights: Floats
    offsets: Floats


class Judge(NamedTuple):
    """A perceptron with one hidden layer, from features to log odds."""

    hidden: Floats
    hidden_offsets: Floats
    output: Floats
    output_offset: Floats

    def log_odds(self, features: Floats) -> Floats:
        active = np.maximum(features @ self.hidden + self.hidden_offsets, 0)
        log_odds: Floats = active @ self.output + self.output_offset
        return log_odds


class Hypotheses:
    """Describes and moves shapes on one frame."""

    def __init__(self, search: Search) -> None:
        self._surroundings = Surroundings(search.pyramid, search.anatomy.is_line)
        self._is_upright = not search.anatomy.angle_step_deg

    def described(
        self, shapes: list[Shape], both_ways: bool = False
    ) -> tuple[list[Floats], Floats]:
        """Poses and their features. `both_ways` gives each shape straight, then mirrored."""
        placed = [
            poses.pose_of(shape, self._is_upright, is_mirrored)
            for shape in shapes
            for is_mirrored in (False, True)[: 1 + both_ways]
        ]
        return placed, self._surroundings.features(placed)

    def aligned(
        self, shapes: list[Shape], aligner: Aligner, first_step: int = 0, both_ways: bool = False
    ) -> list[Shape]:
        for weights, offsets in list(zip(*aligner, strict=True))[first_step:]:
            placed, features = self.described(shapes, both_ways)
            shapes = list(map(poses.corrected, placed, features @ weights + offsets))
        return shapes

    def best(self, aligned: list[Shape], aligner: Aligner, judge: Judge) -> tuple[Shape, float]:
        """The mean of the best hypothesis and those that agree with it, and its log odds."""
        ranked = [aligned[n] for n in np.argsort(-judge.log_odds(self.described(aligned)[1]))]
        agreeing = [s for s in ranked[:_AVERAGED] if poses.distance(ranked[0], s) < _AGREEING_RADII]
        shape = mean_shape(self.aligned(agreeing, aligner, first_step=-1, both_ways=True))
        return shape, float(judge.log_odds(self.described([shape], both_ways=True)[1]).mean())


@dataclass(frozen=True, slots=True)
class Aligned:
    """The paper's coarse tree, with an aligner and a judge in the place of its fine one."""

    coarse: Tree
    aligner: Aligner
    judge: Judge

    def find(self, search: Search) -> tuple[Shape, float]:
        hypotheses = Hypotheses(search)
        aligned = hypotheses.aligned(search.coarse_shapes(self.coarse), self.aligner)
        return hypotheses.best(aligned, self.aligner, self.judge)
