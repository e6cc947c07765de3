"""Growing a tree of AdaBoost nodes from binned feature responses."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numba import njit

from fetometry.engines.cpbt.haar import BIN_WIDTH, BINS
from fetometry.engines.cpbt.tree import BOTH_WAYS, Tree
from fetometry.model.geometry import Floats
from fetometry.parallel import thread_map

_FEATURES_PER_ROUND = 256
_MAX_NODE_SAMPLES = 20_000
_MIN_NODE_SAMPLES = 100
_LEARNING_RATE = 0.5
_POSITIVES_KEPT = 0.985
_EDGE_SCORE = 0.5 * np.log((0.5 + BOTH_WAYS) / (0.5 - BOTH_WAYS))
"""The score at which a node's probability is 0.5 + BOTH_WAYS."""


@dataclass(frozen=True, slots=True)
class Node:
    """One strong classifier: Gentle AdaBoost over decision stumps."""

    columns: np.ndarray
    cuts: np.ndarray
    votes: Floats

    def scores(self, bins: np.ndarray) -> Floats:
        steps = self.votes[:, 1] - self.votes[:, 0]
        scores: Floats = (bins[:, self.columns] >= self.cuts) @ steps + self.votes[:, 0].sum()
        return scores


@dataclass(frozen=True, slots=True)
class Branch:
    prior: float
    node: Node | None = None
    children: tuple["Branch", ...] = ()


@njit(cache=True, nogil=True)
def _best_stump(
    bins: np.ndarray, positives: int, weights: Floats, columns: np.ndarray
) -> tuple[float, int, int, float, float]:
    """The gain, column, cut and two votes of the best stump. Positives come first in `bins`."""
    best = (-1.0, 0, 1, 0.0, 0.0)
    plus_total = weights[:positives].sum()
    minus_total = weights[positives:].sum()
    for column in columns:
        plus, minus, row = np.zeros(BINS), np.zeros(BINS), bins[column]
        for sample in range(np.uint64(positives)):
            plus[row[sample]] += weights[sample]
        for sample in range(np.uint64(positives), np.uint64(len(weights))):
            minus[row[sample]] += weights[sample]
        lean = mass = 0.0
        for cut in range(1, BINS):
            lean += plus[cut - 1] - minus[cut - 1]
            mass += plus[cut - 1] + minus[cut - 1]
            lean_above = plus_total - minus_total - lean
            below = lean / (mass + 1e-3)
            above = lean_above / (plus_total + minus_total - mass + 1e-3)
            if below * lean + above * lean_above > best[0]:
                best = (below * lean + above * lean_above, column, cut, below, above)
    return best


def boost(
    rng: np.random.Generator, positives: np.ndarray, negatives: np.ndarray, stumps: int
) -> Node:
    positives, negatives = (
        part[rng.permutation(len(part))[:_MAX_NODE_SAMPLES]] for part in (positives, negatives)
    )
    bins = np.ascontiguousarray(np.concatenate([positives, negatives]).T)
    counts = len(positives), len(negatives)
    signs = np.repeat([1.0, -1.0], counts)
    weights = np.repeat(0.5 / np.array(counts), counts)
    columns = np.empty(stumps, int)
    cuts = np.empty(stumps, int)
    votes = np.empty((stumps, 2))
    for stump in range(stumps):
        # A short node runs on every hypothesis, so it is worth a wider search.
        tried = rng.permutation(len(bins))[: _FEATURES_PER_ROUND * (4 if stumps < 50 else 1)]
        bests = thread_map(partial(_best_stump, bins, counts[0], weights), np.array_split(tried, 2))
        _, columns[stump], cuts[stump], *pair = max(bests)
        votes[stump] = np.multiply(pair, 1 if stumps < 50 else _LEARNING_RATE)
        weights *= np.exp(
            -signs * votes[stump][(bins[columns[stump]] >= cuts[stump]).view(np.uint8)]
        )
        weights /= weights.sum()
    return Node(columns, cuts, votes)


def _lenient(node: Node, positives: np.ndarray) -> Node:
    """A positive that goes left is lost for good, so lean the node towards keeping them."""
    lowest_kept = np.quantile(node.scores(positives), 1 - _POSITIVES_KEPT)
    node.votes[0] += max(0.0, -_EDGE_SCORE - lowest_kept)
    return node


def flattened(root: Branch, features: Floats) -> Tree:
    branches, children = [root], []
    for branch in branches:
        children.append((len(branches), len(branches) + 1) if branch.node else (0, 0))
        branches.extend(branch.children)
    nodes = [branch.node for branch in branches if branch.node]
    return Tree(
        np.cumsum([0] + [len(b.node.cuts) if b.node else 0 for b in branches]),
        np.array(children),
        np.array([branch.prior for branch in branches]),
        features[np.concatenate([node.columns for node in nodes])],
        (np.concatenate([node.cuts for node in nodes]) - BINS // 2) * BIN_WIDTH,
        np.concatenate([node.votes for node in nodes]),
    )


def _gate(spine: list[Node], features: Floats) -> Tree:
    """A tree whose posterior is above zero just where a sample passes all these nodes."""
    branch = Branch(1.0)
    for node in [*spine, Node(np.zeros(1, int), np.ones(1, int), np.ones((1, 2)))][::-1]:
        branch = Branch(0.0, node, (Branch(0.0), branch))
    return flattened(branch, features)


@dataclass(frozen=True, slots=True)
class Grower:
    rng: np.random.Generator
    features: Floats
    stumps_by_level: tuple[int, ...]
    is_full: bool
    """Whether both children of a node are grown. The constrained tree grows only one."""
    mine: Callable[[Tree | None], np.ndarray]
    """Gives fresh negatives: any, or those that pass a gate."""

    def tree(self, positives: np.ndarray, prior: float) -> Tree:
        """`prior` is the share of positives among the hypotheses that a search will try."""
        return flattened(self._grow(positives, self.mine(None), 0, [], prior), self.features)

    def _grow(
        self,
        positives: np.ndarray,
        negatives: np.ndarray,
        level: int,
        spine: list[Node] | None,
        prior: float,
    ) -> Branch:
        """`spine` lists the ancestors while every step so far has gone the positive way."""
        if level == len(self.stumps_by_level) or not (self.is_full or spine is not None):
            return Branch(prior)
        if spine:
            negatives = np.concatenate([negatives, self.mine(_gate(spine, self.features))])
        if level and min(len(positives), len(negatives)) < _MIN_NODE_SAMPLES:
            return Branch(prior)
        node = _lenient(
            boost(self.rng, positives, negatives, self.stumps_by_level[level]), positives
        )
        plus_scores, minus_scores = node.scores(positives), node.scores(negatives)
        children = []
        for sign in (-1, 1):
            plus, minus = sign * plus_scores > -_EDGE_SCORE, sign * minus_scores > -_EDGE_SCORE
            child_spine = [*spine, node] if spine is not None and sign > 0 else None
            # Off the spine no negatives are mined, and a few cannot show that a branch is pure.
            unseen = 1e-4 if spine is not None else _MIN_NODE_SAMPLES / len(negatives)
            odds = prior / (1 - prior) * (plus.mean() + 1e-4) / (minus.mean() + unseen)
            child_prior = float(np.clip(odds / (1 + odds), 1e-12, 1 - 1e-6))
            children.append(
                self._grow(positives[plus], negatives[minus], level + 1, child_spine, child_prior)
            )
        return Branch(prior, node, tuple(children))
