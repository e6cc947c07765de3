"""Training the tree that knows a bone's end."""

import math
from typing import NamedTuple

import numpy as np

from fetometry.engines.augmenting import Rng
from fetometry.engines.cpbt.ends import (
    BONE_RADIUS_PX,
    END_HALF_SIZE_PX,
    end_canvas,
    left_and_right_ends,
)
from fetometry.engines.cpbt.haar import binned_responses, wavelets_at
from fetometry.engines.cpbt.training.boosting import Branch, boost, flattened
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.resampling import Pyramid
from fetometry.model.geometry import Floats, Segment, Shape

_FEATURES = 2000
_FEATURE_SDS = (0.45, 0.3)
"""Of where the features lie, along and across a region that spans -1 to 1."""
_FINEST_HALF_SIDE = 0.04
_STUMPS = 300
_LEAF_DOUBT = 1e-9

# A true end is seen from hypotheses whose other end, and so whose size and angle, are a little off.
_LOG_LENGTH_SD = 0.13
_OTHER_END_SD_RADII, _OWN_END_SD_RADII = 0.09, 0.012
_VIEWS_PER_END = 2
_POSITIVE_SHIFT_PX = 1

# False ends.
_NEGATIVE_SHIFTS_ALONG_PX = (round(0.12 * BONE_RADIUS_PX), round(0.7 * BONE_RADIUS_PX))
_NEGATIVE_SHIFT_ACROSS_PX = 3
_FALSE_END_RADII = 0.2
_FALSE_HYPOTHESES_PER_SCAN = 4
_UNSHIFTED = np.zeros((1, 2), int)


class EndSamples(NamedTuple):
    """Binned feature responses, with a row for each region."""

    positives: list[np.ndarray]
    negatives: list[np.ndarray]


def end_features(rng: Rng) -> Floats:
    centres = rng.normal(0, _FEATURE_SDS, (_FEATURES, 2)).clip(-1, 1)
    return wavelets_at(rng, centres, _FINEST_HALF_SIDE)


def _roughly(rng: Rng, bone: Shape, is_left: bool) -> Segment:
    """A hypothesis that is right at one end only."""
    left, right = left_and_right_ends(bone)
    own, other = (left, right) if is_left else (right, left)
    other = own + (other - own) * math.exp(rng.normal(0, _LOG_LENGTH_SD))
    x1, y1 = rng.normal(own, _OWN_END_SD_RADII * bone.radius, size=2).tolist()
    x2, y2 = rng.normal(other, _OTHER_END_SD_RADII * bone.radius, size=2).tolist()
    return Segment(x1, y1, x2, y2)


def _true_and_false_shifts(rng: Rng) -> np.ndarray:
    """Three rows: one on the end, one back along the shaft, and one beyond the end."""
    on_end = rng.integers(-_POSITIVE_SHIFT_PX, _POSITIVE_SHIFT_PX, 2, endpoint=True)
    back, beyond = rng.integers(*_NEGATIVE_SHIFTS_ALONG_PX, 2, endpoint=True)
    across = rng.integers(-_NEGATIVE_SHIFT_ACROSS_PX, _NEGATIVE_SHIFT_ACROSS_PX, endpoint=True)
    return np.array([on_end, (-back, across), (beyond, across)])


def _is_false_end(end: Floats, truth: Shape | None) -> bool:
    if truth is None:
        return True
    gap = min(math.dist(end, true_end) for true_end in left_and_right_ends(truth))
    return gap > _FALSE_END_RADII * truth.radius


def end_samples(
    rng: Rng, pyramid: Pyramid, truth: Shape | None, found: list[Shape], features: Floats
) -> EndSamples:
    """Of one scan. `found` are the search's hypotheses, the likeliest first."""

    def responses(bone: Shape, is_left: bool, shifts_px: np.ndarray) -> np.ndarray:
        canvas, corners = end_canvas(pyramid, bone, is_left, shifts_px)
        return binned_responses(canvas.sums, canvas.squares, corners, END_HALF_SIZE_PX, features)

    samples = EndSamples([], [])
    if truth is not None:
        for is_left in (True, False) * _VIEWS_PER_END:
            rows = responses(_roughly(rng, truth, is_left), is_left, _true_and_false_shifts(rng))
            samples.positives.append(rows[:1])
            samples.negatives.append(rows[1:])
    for bone in found[:_FALSE_HYPOTHESES_PER_SCAN]:
        for is_left, end in zip((True, False), left_and_right_ends(bone), strict=True):
            if _is_false_end(end, truth):
                samples.negatives.append(responses(bone, is_left, _UNSHIFTED))
    return samples


def end_tree(rng: Rng, samples: list[EndSamples], features: Floats) -> Tree:
    """It has a single node, so that its posterior is that node's own probability."""
    positives = np.concatenate([rows for scan in samples for rows in scan.positives])
    negatives = np.concatenate([rows for scan in samples for rows in scan.negatives])
    node = boost(rng, positives, negatives, _STUMPS)
    leaves = Branch(prior=_LEAF_DOUBT), Branch(prior=1 - _LEAF_DOUBT)
    return flattened(Branch(prior=0.5, node=node, children=leaves), features)
