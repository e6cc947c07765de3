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
_SHORT_NODE_STUMPS, _SHORT_NODE_WIDENING = 50, 4
"""A short node runs on every hypothesis, so it is worth a wider search, and whole votes."""
_SEARCH_SHARES = 2
_MAX_NODE_SAMPLES = 20_000
_MIN_NODE_SAMPLES = 100
_LEARNING_RATE = 0.5
_POSITIVES_KEPT = 0.985
_LEAST_MASS = 1e-3
"""Added to the weight on each side of a cut, so that a few samples cast no large vote."""
_UNSEEN_SHARE = 1e-4
"""Added to the share of samples that take a branch, which is thus never taken to be none."""
_PRIOR_RANGE = (1e-12, 1 - 1e-6)
_EDGE_SCORE = 0.5 * np.log((0.5 + BOTH_WAYS) / (0.5 - BOTH_WAYS))
"""The score at which a node's probability is 0.5 + BOTH_WAYS."""


@dataclass(frozen=True, slots=True)
class StrongClassifier:
    """One node of a tree: Gentle AdaBoost over decision stumps."""

    columns: np.ndarray
    """The feature that each stump looks at."""
    cuts: np.ndarray
    """The bin from which each stump casts its second vote, and not its first."""
    votes: Floats

    def scores(self, bins: np.ndarray) -> Floats:
        steps = self.votes[:, 1] - self.votes[:, 0]
        is_above = bins[:, self.columns] >= self.cuts
        scores: Floats = is_above @ steps + self.votes[:, 0].sum()
        return scores


@dataclass(frozen=True, slots=True)
class Branch:
    """A tree while it grows. A leaf has only its prior, which is its share of positives."""

    prior: float
    node: StrongClassifier | None = None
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
        row = bins[column]
        plus, minus = np.zeros(BINS), np.zeros(BINS)
        for sample in range(np.uint64(positives)):
            plus[row[sample]] += weights[sample]
        for sample in range(np.uint64(positives), np.uint64(len(weights))):
            minus[row[sample]] += weights[sample]
        lean = mass = 0.0  # The signed and the plain sum of the weights below the cut.
        for cut in range(1, BINS):
            lean += plus[cut - 1] - minus[cut - 1]
            mass += plus[cut - 1] + minus[cut - 1]
            lean_above = plus_total - minus_total - lean
            below = lean / (mass + _LEAST_MASS)
            above = lean_above / (plus_total + minus_total - mass + _LEAST_MASS)
            gain = below * lean + above * lean_above
            if gain > best[0]:
                best = (gain, column, cut, below, above)
    return best


def _at_most_a_node_of(rng: np.random.Generator, samples: np.ndarray) -> np.ndarray:
    return samples[rng.permutation(len(samples))[:_MAX_NODE_SAMPLES]]


def boost(
    rng: np.random.Generator, positives: np.ndarray, negatives: np.ndarray, stumps: int
) -> StrongClassifier:
    """Add stumps one by one, each weighing most the samples that those before it got wrong."""
    positives = _at_most_a_node_of(rng, positives)
    negatives = _at_most_a_node_of(rng, negatives)
    bins = np.ascontiguousarray(np.concatenate([positives, negatives]).T)
    counts = len(positives), len(negatives)
    signs = np.repeat([1.0, -1.0], counts)
    weights = np.repeat(0.5 / np.array(counts), counts)  # Each class weighs one half.
    features_per_round, learning_rate = _FEATURES_PER_ROUND, _LEARNING_RATE
    if stumps < _SHORT_NODE_STUMPS:
        features_per_round, learning_rate = _FEATURES_PER_ROUND * _SHORT_NODE_WIDENING, 1

    columns = np.empty(stumps, int)
    cuts = np.empty(stumps, int)
    votes = np.empty((stumps, 2))
    for stump in range(stumps):
        tried = rng.permutation(len(bins))[:features_per_round]
        best_among = partial(_best_stump, bins, len(positives), weights)
        best = max(thread_map(best_among, np.array_split(tried, _SEARCH_SHARES)))
        _gain, column, cut, vote_below, vote_above = best
        columns[stump], cuts[stump] = column, cut
        votes[stump] = learning_rate * vote_below, learning_rate * vote_above
        sample_votes = votes[stump].take((bins[column] >= cut).view(np.uint8))
        weights *= np.exp(-signs * sample_votes)
        weights /= weights.sum()
    return StrongClassifier(columns, cuts, votes)


def _lenient(node: StrongClassifier, positives: np.ndarray) -> StrongClassifier:
    """A positive that goes left is lost for good, so lean the node towards keeping them."""
    lowest_kept = np.quantile(node.scores(positives), 1 - _POSITIVES_KEPT)
    node.votes[0] += max(0.0, -_EDGE_SCORE - lowest_kept)
    return node


def flattened(root: Branch, features: Floats) -> Tree:
    """With its nodes numbered breadth first."""
    branches = [root]
    children = []
    for branch in branches:  # The list grows as it is read.
        first_child = len(branches)
        children.append((first_child, first_child + 1) if branch.node else (0, 0))
        branches.extend(branch.children)
    nodes = [branch.node for branch in branches if branch.node]
    stump_counts = [len(branch.node.cuts) if branch.node else 0 for branch in branches]
    cuts = np.concatenate([node.cuts for node in nodes])
    return Tree(
        first_stump=np.cumsum([0, *stump_counts]),
        children=np.array(children),
        priors=np.array([branch.prior for branch in branches]),
        features=features[np.concatenate([node.columns for node in nodes])],
        thresholds=(cuts - BINS // 2) * BIN_WIDTH,
        votes=np.concatenate([node.votes for node in nodes]),
    )


def _gate(spine: list[StrongClassifier], features: Floats) -> Tree:
    """A tree whose posterior is above zero just where a sample passes all these nodes."""
    passes_all = StrongClassifier(np.zeros(1, int), np.ones(1, int), np.ones((1, 2)))
    branch = Branch(prior=1.0)
    for node in reversed([*spine, passes_all]):
        branch = Branch(prior=0.0, node=node, children=(Branch(prior=0.0), branch))
    return flattened(branch, features)


def _child_prior(prior: float, positive_share: float, negative_share: float) -> float:
    """By Bayes' rule, from the shares of each class that go to the child."""
    odds = prior / (1 - prior) * positive_share / negative_share
    return float(np.clip(odds / (1 + odds), *_PRIOR_RANGE))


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
        spine: list[StrongClassifier] | None,
        prior: float,
    ) -> Branch:
        """`spine` lists the ancestors while every step so far has gone the positive way."""
        is_on_spine = spine is not None
        if level == len(self.stumps_by_level) or not (self.is_full or is_on_spine):
            return Branch(prior)
        if spine:
            negatives = np.concatenate([negatives, self.mine(_gate(spine, self.features))])
        if level > 0 and min(len(positives), len(negatives)) < _MIN_NODE_SAMPLES:
            return Branch(prior)

        node = boost(self.rng, positives, negatives, self.stumps_by_level[level])
        node = _lenient(node, positives)
        positive_scores, negative_scores = node.scores(positives), node.scores(negatives)
        # Off the spine no negatives are mined, and a few cannot show that a branch is pure.
        unseen_negatives = _UNSEEN_SHARE if is_on_spine else _MIN_NODE_SAMPLES / len(negatives)

        def child(sign: int, child_spine: list[StrongClassifier] | None) -> Branch:
            """A sign of 1 gives the likely positives' branch. Unsure samples take both."""
            takes_positive = sign * positive_scores > -_EDGE_SCORE
            takes_negative = sign * negative_scores > -_EDGE_SCORE
            child_prior = _child_prior(
                prior,
                takes_positive.mean() + _UNSEEN_SHARE,
                takes_negative.mean() + unseen_negatives,
            )
            taken = positives[takes_positive], negatives[takes_negative]
            return self._grow(*taken, level + 1, child_spine, child_prior)

        longer_spine = None if spine is None else [*spine, node]
        return Branch(prior, node, children=(child(-1, None), child(1, longer_spine)))
