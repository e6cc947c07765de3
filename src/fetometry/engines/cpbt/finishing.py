"""Our second stage: move each coarse hypothesis onto the anatomy, then verify which is real."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.search import Search
from fetometry.engines.cpbt.surroundings import Surroundings
from fetometry.engines.cpbt.tree import Tree
from fetometry.model.geometry import Floats, Shape, mean_shape

_AGREEING_RADII = 0.12
_MOST_AVERAGED = 4
LAST_STEP = -1
"""The aligner's finest step."""


class Aligner(NamedTuple):
    """Linear regressions from features to a correction, each for smaller errors than the last."""

    weights: Floats
    offsets: Floats


class Verifier(NamedTuple):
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
        self._is_upright = search.anatomy.is_round

    def described(
        self, shapes: list[Shape], both_ways: bool = False
    ) -> tuple[list[Floats], Floats]:
        """Poses and their features. `both_ways` gives each shape straight, then mirrored."""
        mirrorings = (False, True) if both_ways else (False,)
        placed = [
            poses.pose_of(shape, self._is_upright, is_mirrored)
            for shape in shapes
            for is_mirrored in mirrorings
        ]
        return placed, self._surroundings.features(placed)

    def aligned(
        self, shapes: list[Shape], aligner: Aligner, first_step: int = 0, both_ways: bool = False
    ) -> list[Shape]:
        steps = list(zip(aligner.weights, aligner.offsets, strict=True))
        for weights, offsets in steps[first_step:]:
            placed, features = self.described(shapes, both_ways)
            corrections = features @ weights + offsets
            shapes = list(map(poses.corrected, placed, corrections))
        return shapes

    def best(
        self, aligned: list[Shape], aligner: Aligner, verifier: Verifier
    ) -> tuple[Shape, float]:
        """The mean of the best hypothesis and those that agree with it, and its log odds."""
        _, features = self.described(aligned)
        ranking = np.argsort(-verifier.log_odds(features))
        leading = [aligned[number] for number in ranking[:_MOST_AVERAGED]]
        agreeing = [each for each in leading if poses.distance(leading[0], each) < _AGREEING_RADII]
        shape = mean_shape(self.aligned(agreeing, aligner, first_step=LAST_STEP, both_ways=True))
        _, features = self.described([shape], both_ways=True)
        return shape, float(verifier.log_odds(features).mean())


@dataclass(frozen=True, slots=True)
class Aligned:
    """The paper's coarse tree, with an aligner and a verifier in the place of its fine one."""

    coarse: Tree
    aligner: Aligner
    verifier: Verifier

    def find(self, search: Search) -> tuple[Shape, float]:
        hypotheses = Hypotheses(search)
        aligned = hypotheses.aligned(search.coarse_shapes(self.coarse), self.aligner)
        return hypotheses.best(aligned, self.aligner, self.verifier)
