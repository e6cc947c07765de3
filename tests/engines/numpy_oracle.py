"""The tree's posterior in plain NumPy: the oracle for the compiled form, and its benchmark peer."""

import numpy as np

from fetometry.engines.cpbt.regions import CHANNELS
from fetometry.engines.cpbt.tree import BOTH_WAYS


def _box_means(integral, x, y, left, top, right, bottom):
    total = integral[y + bottom, x + right] - integral[y + top, x + right]
    total = total - integral[y + bottom, x + left] + integral[y + top, x + left]
    return total / ((right - left) * (bottom - top))


def _node_scores(canvas, x, y, half_sizes, tree, stumps):
    w, h = half_sizes.astype(int).T[..., None]
    mean, power = (_box_means(table, x, y, -w, -h, w, h) for table in (canvas.sums, canvas.squares))
    contrast = np.sqrt(np.maximum(power - mean**2, 0)) + 4
    features = tree.features[stumps]
    y = y + features[:, 8].astype(int) * (len(canvas.sums) // CHANNELS)
    means = []
    for rectangle in (features[:, :4], features[:, 4:8]):
        left, top, right, bottom = np.floor(
            rectangle.T[:, None] * np.tile(half_sizes, 2).T[..., None] + 0.5
        ).astype(int)
        means.append(
            _box_means(
                canvas.sums,
                x,
                y,
                left,
                top,
                np.maximum(right, left + 1),
                np.maximum(bottom, top + 1),
            )
        )
    is_above = means[0] - means[1] >= tree.thresholds[stumps] * contrast
    return np.where(is_above, tree.votes[stumps, 1], tree.votes[stumps, 0]).sum(1)


def posteriors(canvas, corners, half_sizes, tree):
    """Equation 2, for all hypotheses at once, and as lazily as the compiled form."""
    sizes, positions = np.indices((len(half_sizes), len(corners))).reshape(2, -1)

    def descend(node, rows):
        stumps = slice(tree.first_stump[node], tree.first_stump[node + 1])
        if stumps.start == stumps.stop or not len(rows):
            return np.full(len(rows), tree.priors[node])
        x, y = corners[positions[rows]].T[..., None]
        its_sizes = half_sizes if len(half_sizes) == 1 else half_sizes[sizes[rows]]
        positive = 1 / (1 + np.exp(-2 * _node_scores(canvas, x, y, its_sizes, tree, stumps)))
        total = 0
        for child, chance in zip(tree.children[node], (1 - positive, positive), strict=True):
            below, goes = np.full(len(rows), tree.priors[child]), chance > 0.5 - BOTH_WAYS
            below[goes] = descend(child, rows[goes])
            total = total + chance * below
        return total

    return descend(0, np.arange(len(sizes))).reshape(len(half_sizes), -1)
