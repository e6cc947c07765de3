"""Our second stage: move each coarse hypothesis onto the anatomy, then verify which is real."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fetometry.engines.cpbt import poses
from fetometry.engines.cpbt.ends import ends_log_odds, with_other_ends
from fetometry.engines.cpbt.search import BestFit, Search
from fetometry.engines.cpbt.surroundings import Surroundings
from fetometry.engines.cpbt.tree import Tree
from fetometry.model.geometry import Floats, Shape, mean_shape

_AGREEING_RADII = 0.12
_MOST_AVERAGED = 4
_OTHER_LENGTH_SHARE, _CLEAR_LEAD_LOG_ODDS = 0.12, 2.0
"""A bone must lead by this much over every hypothesis whose length differs by that share."""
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


class _Verified(NamedTuple):
    shape: Shape
    log_odds: float


def _is_ambiguous(bone: Shape, scored: list[_Verified]) -> bool:
    best_log_odds = max(each.log_odds for each in scored)
    close = [each.shape for each in scored if each.log_odds > best_log_odds - _CLEAR_LEAD_LOG_ODDS]
    return any(abs(rival.radius / bone.radius - 1) > _OTHER_LENGTH_SHARE for rival in close)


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

    def _scored(
        self, search: Search, hypotheses: Hypotheses, shapes: list[Shape]
    ) -> list[_Verified]:
        _, features = hypotheses.described(shapes)
        as_wholes = self.verifier.log_odds(features).tolist()
        return [
            _Verified(shape, as_a_whole + self._ends_log_odds(search, shape))
            for shape, as_a_whole in zip(shapes, as_wholes, strict=True)
        ]

    def _consensus(self, hypotheses: Hypotheses, scored: list[_Verified]) -> Shape:
        """The mean of the best hypothesis and those of the next few that agree with it."""
        best_first = sorted(scored, key=lambda each: each.log_odds, reverse=True)
        leading = [each.shape for each in best_first[:_MOST_AVERAGED]]
        agreeing = [each for each in leading if poses.distance(leading[0], each) < _AGREEING_RADII]
        polished = hypotheses.aligned(agreeing, self.aligner, first_step=LAST_STEP, both_ways=True)
        return mean_shape(polished)

    def find(self, search: Search) -> BestFit:
        hypotheses = Hypotheses(search)
        aligned = hypotheses.aligned(search.coarse_shapes(self.coarse), self.aligner)
        scored = self._scored(search, hypotheses, aligned)
        shape = self._consensus(hypotheses, scored)
        _, features = hypotheses.described([shape], both_ways=True)
        as_a_whole = float(self.verifier.log_odds(features).mean())
        evidence = as_a_whole + self._ends_log_odds(search, shape)
        if self.ends is None:
            return BestFit(shape, evidence)

        # Among so many other ends, some fit by chance. So they may move a bone that was found, but
        # they add nothing to the evidence for it.
        rivals = with_other_ends(search, shape, self.ends)
        rivals = hypotheses.aligned(rivals, self.aligner, first_step=LAST_STEP)
        scored += self._scored(search, hypotheses, rivals)
        shape = self._consensus(hypotheses, scored)
        return BestFit(shape, evidence, _is_ambiguous(shape, scored))
