"""The probabilistic boosting tree and its posterior (the paper's equation 2)."""

from typing import NamedTuple

import numpy as np
from numba import njit

from fetometry.engines.cpbt.haar import contrast, place, response
from fetometry.engines.cpbt.regions import Canvas
from fetometry.model.geometry import Floats

BOTH_WAYS = 0.25
"""Tu's epsilon: a sample whose node probability is this near one half goes down both branches."""
_LEAST_FOLLOWED_CHANCE = 0.5 - BOTH_WAYS
_ROUNDING_PX = 1.5


class Tree(NamedTuple):
    """Node 0 is the root. A node with no stumps is a leaf."""

    first_stump: np.ndarray
    """Node n owns stumps first_stump[n] to first_stump[n + 1]."""
    children: np.ndarray
    """(nodes, 2): where likely negatives go, and where likely positives go."""
    priors: Floats
    """The share of positives among the training samples that reached each node."""
    features: Floats
    thresholds: Floats
    votes: Floats
    """(stumps, 2): what a stump adds to its node's score below and above its threshold."""


@njit(cache=True, nogil=True, error_model="numpy")
def _posteriors(
    sums: np.ndarray, squares: Floats, corners: np.ndarray, half_sizes: Floats, tree: Tree
) -> Floats:
    """Compiled code does not check its indices, so every region must lie within its canvas."""
    for axis in range(2):
        reach = half_sizes[:, axis].max() + _ROUNDING_PX
        positions = corners[:, axis]
        if positions.min() < reach or positions.max() + reach >= squares.shape[1 - axis]:
            raise ValueError("a region leaves its canvas")
    first_stump, children, priors, features, thresholds, votes = tree
    stride = sums.shape[1]
    flat, flat_squares = sums.ravel(), squares.ravel()
    offsets = np.empty((len(features), 8), np.int32)
    weights = np.empty((len(features), 2))
    # A stack of the nodes that are still to be visited, with the chance of reaching each.
    waiting = np.empty(len(priors), np.int64)
    waiting_chances = np.empty(len(priors))
    posteriors = np.zeros((len(half_sizes), len(corners)))
    for size in range(len(half_sizes)):
        half_w, half_h = half_sizes[size, 0], half_sizes[size, 1]
        is_placed = np.zeros(len(priors), np.bool_)  # Most sizes never reach the deep nodes.
        for position in range(len(corners)):
            at = corners[position, 1] * stride + corners[position, 0]
            grey_sd = contrast(flat, flat_squares, at, half_w, half_h, stride)
            waiting[0], waiting_chances[0] = 0, 1.0
            count = 1
            total = 0.0
            while count:
                count -= 1
                node, chance_of_node = waiting[count], waiting_chances[count]
                start, stop = np.uint64(first_stump[node]), np.uint64(first_stump[node + 1])
                if not is_placed[node]:
                    is_placed[node] = True
                    for row in range(start, stop):
                        place(features[row], half_w, half_h, sums.shape, offsets[row], weights[row])

                # The node's stumps vote on whether the region holds the anatomy.
                score = 0.0
                for row in range(start, stop):
                    level = response(flat, at, offsets, weights, row)
                    is_above = level >= thresholds[row] * grey_sd
                    score += votes[row, np.uint64(is_above)]
                positive = 1 / (1 + np.exp(-2 * score))

                # A likely child is visited in turn. A leaf or an unlikely child adds its prior.
                for side in range(2):
                    child = children[node, side]
                    chance = positive if side else 1 - positive
                    is_leaf = first_stump[child] == first_stump[child + 1]
                    if chance > _LEAST_FOLLOWED_CHANCE and not is_leaf:
                        waiting[count] = child
                        waiting_chances[count] = chance_of_node * chance
                        count += 1
                    else:
                        total += chance_of_node * chance * priors[child]
            posteriors[size, position] = total
    return posteriors


def posteriors(canvas: Canvas, corners: np.ndarray, half_sizes: Floats, tree: Tree) -> Floats:
    """P(anatomy | region), (sizes, positions), for regions that lie along the canvas's axes."""
    return _posteriors(canvas.sums, canvas.squares, corners, half_sizes, tree)
