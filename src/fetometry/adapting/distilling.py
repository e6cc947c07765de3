"""Fine-tuning's losses, which hold each network to what it said before, but for the site's labels.

The user has none of the scans that the networks learned from. So a frozen copy of each network,
the teacher, stands in for them: its answers are the targets wherever the site has no label.
"""

import copy
from collections.abc import Collection
from typing import Generic

import torch
from torch import Tensor
from torch.nn import functional

from fetometry.engines.net.layout import CLASSES, MAPS
from fetometry.engines.net.training.fitting import Network
from fetometry.engines.net.training.losses import WEIGHTS, outliner_losses
from fetometry.model.anatomy import STRUCTURES, Plane

Outputs = tuple[Tensor, Tensor, Tensor]
_MAPS_KEPT_WEIGHT, _VIEWS_KEPT_WEIGHT = 0.01, 3.0
_CLASS_NUDGE = 1.0
"""The log odds by which the labelled view is favoured over the teacher's opinion."""
_VERDICT_NUDGE, _SURE_LOG_ODDS = 2.0, 3.0
"""A verdict is moved this far towards its label, but never past the point of being sure."""
_ASKED_WEIGHT = 0.5


class Teacher(Generic[Network]):
    def __init__(self, network: Network) -> None:
        self.network = copy.deepcopy(network).eval()

    @torch.no_grad()
    def outputs(self, images: Tensor) -> Outputs:
        """In the student's precision, so that the two start out in agreement."""
        self.network.to(images.device).to(memory_format=torch.channels_last)
        is_halved = images.is_cuda or torch.cpu._is_avx512_bf16_supported()
        with torch.autocast(images.device.type, torch.bfloat16, enabled=is_halved):
            outputs: Outputs = self.network(images[..., None].float().permute(0, 3, 1, 2))
        return outputs


def taught_maps(planes: Collection[Plane]) -> Tensor:
    """For each class and each map, 1 if the site's labels teach that map on such a scan."""
    taught = torch.zeros(len(CLASSES), len(MAPS))
    for plane in planes:
        for index, name in enumerate(MAPS):
            taught[CLASSES.index(plane), index] = name.removesuffix("-ends") in STRUCTURES[plane]
    return taught


def outliner_loss(
    student: Outputs, teacher: Outputs, batch: list[Tensor], taught: Tensor
) -> Tensor:
    views, targets, weights, classes, subplanes = batch[:5]
    is_taught = taught.to(views.device)[classes]
    labelled = [views, targets, weights * is_taught, classes, subplanes]
    map_loss, _, _, size_loss = outliner_losses(student, labelled)
    map_weight, _, _, size_weight = WEIGHTS

    maps, class_logits, subplane_logits = student
    old_maps, old_class_logits, old_subplane_logits = teacher
    drift = functional.binary_cross_entropy_with_logits(maps, old_maps.sigmoid(), reduction="none")
    maps_kept = (drift.sum((2, 3)) * (1 - is_taught)).sum(1).mean()
    nudged = old_class_logits + _CLASS_NUDGE * functional.one_hot(classes, len(CLASSES))
    views_kept = functional.cross_entropy(class_logits, nudged.softmax(1))
    views_kept += functional.cross_entropy(subplane_logits, old_subplane_logits.softmax(1))
    learned: Tensor = map_weight * map_loss + size_weight * size_loss
    return learned + _MAPS_KEPT_WEIGHT * maps_kept + _VIEWS_KEPT_WEIGHT * views_kept


def judge_loss(student: Outputs, teacher: Outputs, batch: list[Tensor]) -> Tensor:
    """Only the verdict on the view that was asked about may move. Its prototypes so stay true."""
    _, asked, is_true, _ = batch
    direction = 2 * is_true.float() - 1
    answers, old_answers = (each[0].gather(1, asked[:, None])[:, 0] for each in (student, teacher))
    nudge = (_SURE_LOG_ODDS - direction * old_answers).clamp(0, _VERDICT_NUDGE)
    loss = _ASKED_WEIGHT * functional.smooth_l1_loss(answers, old_answers + direction * nudge)
    for new, old in zip(student, teacher, strict=True):
        loss += functional.smooth_l1_loss(new, old)
    return loss
