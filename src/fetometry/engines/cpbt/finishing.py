"""Our second stage: move each coarse hypothesis onto the anatomy, then verify which is real."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.ends import ends_log_odds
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
        """The shapes, moved onto the anatomy by each of the aligner's steps in turn."""
        steps = list(zip(aligner.weights, aligner.offsets, strict=True))
        for weights, offsets in steps[first_step:]:
            placed, features = self.described(shapes, both_ways)
            corrections = features @ weights + offsets
            shapes = list(map(poses.corrected, placed, corrections))
        return shapes


@dataclass(frozen=True, slots=True)
class Aligned:
    """The paper's coarse tree, with an aligner and a verifier in the place of its fine one."""

    coarse: Tree
    aligner: Aligner
    verifier: Verifier
    ends: Tree | None = None
    """Only a bone has this tree, which judges each of its ends."""

    def _ends_log_odds(self, search: Search, shape: Shape) -> float:
        return ends_log_odds(search, shape, self.ends) if self.ends else 0.0

    def _leading(self, search: Search, hypotheses: Hypotheses) -> list[Shape]:
        """The best few hypotheses once they are aligned, the very best first."""
        aligned = hypotheses.aligned(search.coarse_shapes(self.coarse), self.aligner)
        _, features = hypotheses.described(aligned)
        as_wholes = self.verifier.log_odds(features)
        at_ends = np.array([self._ends_log_odds(search, shape) for shape in aligned])
        best_first = np.argsort(-(as_wholes + at_ends))
        return [aligned[number] for number in best_first[:_MOST_AVERAGED]]

    def find(self, search: Search) -> tuple[Shape, float]:
        """The mean of the best hypothesis and those that agree with it, and its log odds."""
        hypotheses = Hypotheses(search)
        leading = self._leading(search, hypotheses)
        agreeing = [each for each in leading if poses.distance(leading[0], each) < _AGREEING_RADII]
        polished = hypotheses.aligned(agreeing, self.aligner, first_step=LAST_STEP, both_ways=True)
        shape = mean_shape(polished)
        _, features = hypotheses.described([shape], both_ways=True)
        as_a_whole = float(self.verifier.log_odds(features).mean())
        return shape, as_a_whole + self._ends_log_odds(search, shape)
