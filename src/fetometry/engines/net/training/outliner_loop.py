"""The outliner's training loop."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from fetometry.engines.net.layout import MAPS
from fetometry.engines.net.passes import Forward
from fetometry.engines.net.training.fitting import Run, fit, stacked
from fetometry.engines.net.training.labelling import with_decoys, with_model_labels
from fetometry.engines.net.training.losses import WEIGHTS, outliner_losses
from fetometry.engines.net.training.network import Outliner
from fetometry.engines.net.training.outliner_samples import OutlinerSampler
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Frame

_BATCH = 16
_MOST_DISAGREEMENT = 0.035
# These three are shares of the run.
_RELABEL_AT = (0, 0.15, 0.4, 0.65)
_SIZE_LOSS_FROM = 0.2
_GENTLE_FROM = 0.82


def forward_of(network: Outliner) -> Forward:
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(view: Frame) -> tuple[dict[str, Floats], Floats, Floats]:
        outputs = network(torch.from_numpy(view)[None, None].to(device).float())
        maps, classes, subplanes = (output[0].cpu().numpy() for output in outputs)
        return dict(zip(MAPS, maps, strict=True)), classes, subplanes

    return forward


def _relabelled(scan: TrainingScan, forward: Forward) -> TrainingScan:
    if scan.example.plane == Plane.OTHER:
        return with_decoys(scan, forward)
    return with_model_labels(scan, forward, _MOST_DISAGREEMENT, needs_all=True)


def train_outliner(network: Outliner, scans: list[TrainingScan], run: Run) -> Outliner:
    """Now and then the averaged network labels the scans that have no shapes."""
    relabel_steps = {round(share * run.steps) for share in _RELABEL_AT}
    sampler: OutlinerSampler | None = None

    def batch_at(step: int, average: Outliner) -> list[np.ndarray]:
        nonlocal sampler
        rng = np.random.default_rng([run.seed, step])
        if sampler is None or step in relabel_steps:
            forward = forward_of(average)
            labelled = [_relabelled(scan, forward) for scan in scans]
            sampler = OutlinerSampler(rng, labelled)
            if count := sum(scan.is_model_labelled for scan in labelled):
                run.log(f"Model-labelled {count} scans that had no shapes")
        is_gentle = step >= _GENTLE_FROM * run.steps
        return stacked([sampler.sample(rng, is_gentle) for _ in range(_BATCH)])

    def loss_at(step: int, outputs: Any, batch: list[Tensor]) -> Tensor:
        losses = outliner_losses(outputs, batch)
        weights = WEIGHTS
        if step < _SIZE_LOSS_FROM * run.steps:
            weights = weights._replace(sizes=0.0)  # They mean nothing until the masks are near.
        return losses @ losses.new_tensor(weights)

    return fit(network, run, batch_at, loss_at)
