"""What training minimises."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from fetometry.engines.net.layout import CELL_X, CELL_Y, ELLIPSES
from fetometry.engines.net.training.scans import EITHER_BIOMETRY_PLANE, UNKNOWN_SUBPLANE


class LossWeights(NamedTuple):
    """In the order of `outliner_losses`."""

    maps: float
    planes: float
    subplanes: float
    sizes: float


WEIGHTS = LossWeights(maps=1.0, planes=3.0, subplanes=2.0, sizes=60.0)
_EDGE_CELLS = 80
"""About how many cells lie along an outline: the map loss is per edge cell, not per pixel."""
_ELLIPSES = len(ELLIPSES)
_DIRECTIONS = 4
_BIOMETRY_SUBPLANES = slice(0, 2)
"""The trans-thalamic and the trans-ventricular, which come first."""
_SOLID_MASK, _FAINTEST_MASK = 0.99, 1e-4
_LEAST_SIZE_WEIGHT = 0.2
"""A map that weighs less is a look-alike's or an empty one, and has no size to learn."""


def _log_widths(masks: Tensor) -> Tensor:
    """The log of each mask's width along a few directions."""
    x, y = masks.new_tensor(CELL_X), masks.new_tensor(CELL_Y)
    turns = (math.pi * n / _DIRECTIONS for n in range(_DIRECTIONS))
    along = torch.stack([(x * math.cos(turn) + y * math.sin(turn)).ravel() for turn in turns], 1)
    shares = masks.flatten(1) / (masks.sum((1, 2))[:, None] + 1e-3)
    variances = shares @ along**2 - (shares @ along) ** 2
    return 0.5 * variances.clamp(min=1).log()


def _size_loss(map_logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """The relative error of the ellipses' widths: what is reported, and what pixels only imply."""
    is_taught = (targets.amax((2, 3)) > _SOLID_MASK) & (weights > _LEAST_SIZE_WEIGHT)
    is_taught[:, _ELLIPSES:] = False
    truths = targets[is_taught]
    near = truths > _FAINTEST_MASK
    errors = _log_widths(map_logits[is_taught].sigmoid() * near) - _log_widths(truths)
    return errors.abs().mean(1) @ weights[is_taught] / len(targets)


def _subplane_loss(logits: Tensor, subplanes: Tensor) -> Tensor:
    """Cross-entropy with smoothed labels, and one more class: either of the biometry planes."""
    log_shares = logits.log_softmax(1)
    either_biometry_plane = log_shares[:, _BIOMETRY_SUBPLANES].logsumexp(1, keepdim=True)
    smoothed = 0.95 * log_shares + 0.05 * log_shares.mean(1, keepdim=True)
    choices = torch.cat([smoothed, either_biometry_plane], 1)
    assert choices.shape[1] == EITHER_BIOMETRY_PLANE + 1
    total = functional.nll_loss(choices, subplanes, ignore_index=UNKNOWN_SUBPLANE, reduction="sum")
    return total / len(logits)


def outliner_losses(outputs: tuple[Tensor, Tensor, Tensor], batch: list[Tensor]) -> Tensor:
    """The losses of the maps, the class, the sub-plane and the sizes."""
    map_logits, class_logits, subplane_logits = outputs
    _, targets, weights, classes, subplanes = batch
    cross_entropy = functional.binary_cross_entropy_with_logits(
        map_logits, targets, reduction="none"
    )
    # The absolute error keeps pulling at an edge that is nearly right, where cross-entropy fades.
    error = (map_logits.sigmoid() - targets).abs()
    maps = ((cross_entropy + error).sum((2, 3)) * weights).sum(1).mean() / _EDGE_CELLS
    planes = functional.cross_entropy(class_logits, classes, label_smoothing=0.03)
    sizes = _size_loss(map_logits, targets, weights)
    return torch.stack([maps, planes, _subplane_loss(subplane_logits, subplanes), sizes])


def judge_losses(outputs: tuple[Tensor, Tensor, Tensor], batch: list[Tensor]) -> Tensor:
    """The losses of the view that was asked about, and of the sub-plane."""
    view_logits, subplane_logits, _ = outputs
    _, asked, is_true, subplanes = batch
    answers = view_logits.gather(1, asked[:, None])[:, 0]
    smoothed_truths = 0.005 + 0.99 * is_true.float()
    views = functional.binary_cross_entropy_with_logits(answers, smoothed_truths)
    return torch.stack([views, _subplane_loss(subplane_logits, subplanes)])
