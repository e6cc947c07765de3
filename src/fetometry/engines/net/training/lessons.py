"""How each of the two networks is taught."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fetometry.engines.net.layout import JUDGED, MAPS
from fetometry.engines.net.passes import Forward, Viewer
from fetometry.engines.net.training.fitting import Run, fit
from fetometry.engines.net.training.items import Item, phantom_items
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.judge_samples import JudgeSampler
from fetometry.engines.net.training.losses import WEIGHTS, judge_losses, outliner_losses
from fetometry.engines.net.training.network import Outliner
from fetometry.engines.net.training.samples import Sampler
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.geometry import Floats, Frame, Shapes

_OUTLINER_BATCH, _JUDGE_BATCH = 16, 32
_SELF_LABEL_AT = (0.15, 0.35, 0.6)
_SELF_LABEL_TRUST = 0.4
_SELF_LABEL_AGREEMENT, _JUDGED_AGREEMENT = 0.03, 0.06
_SIZE_LOSS_FROM = 0.3
_GENTLE_FROM = 0.8
"""The share of training after which zoomed views are nearly as plain as real ones."""
_LEAST_DECOY_SHARE = 0.08
_MEMORISED_PORTRAITS = 800


def forward_of(network: Outliner) -> Forward:
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(view: Frame) -> tuple[dict[str, Floats], Floats, Floats]:
        outputs = network(torch.from_numpy(view)[None, None].to(device).float())
        maps, classes, subplanes = (output[0].cpu().numpy() for output in outputs)
        return dict(zip(MAPS, maps, strict=True)), classes, subplanes

    return forward


def _self_labelled(item: Item, forward: Forward, agreement: float) -> Item:
    """Give a scan without shapes the model's own, where two looks agree on them."""
    example = item.example
    if example.shapes or example.plane not in STRUCTURES:
        return item
    zoomed = Viewer(example.frame, forward).zoom(example.plane)
    outlines = zoomed[0] if zoomed else {}
    is_whole = len(outlines) == len(STRUCTURES[example.plane])
    if agreement == _JUDGED_AGREEMENT:  # The judge needs its one structure, and only roughly.
        outlines = {name: o for name, o in outlines.items() if name == JUDGED[example.plane]}
    elif not is_whole:
        outlines = {}
    is_agreed = all(outline.disagreement <= agreement for outline in outlines.values())
    shapes = {name: outline.shape for name, outline in outlines.items() if is_agreed}
    return replace(item, example=replace(example, shapes=shapes), trust=_SELF_LABEL_TRUST)


def teach_outliner(network: Outliner, items: list[Item], run: Run) -> Outliner:
    sampler = Sampler(items)
    relabel_steps = sorted(round(share * run.steps) for share in _SELF_LABEL_AT)

    def batch_at(step: int, average: Outliner) -> list[np.ndarray]:
        if relabel_steps and step >= relabel_steps[0]:
            relabel_steps[:] = [later for later in relabel_steps if later > step]
            labelled = [
                _self_labelled(i, forward_of(average), _SELF_LABEL_AGREEMENT) for i in items
            ]
            sampler.use(labelled)
            drawn = sum(item.trust < 1 and bool(item.example.shapes) for item in labelled)
            run.log(f"Model-labelled {drawn} scans that had no shapes")
        rng = np.random.default_rng([run.seed, step])
        return sampler.batch(rng, _OUTLINER_BATCH, step >= _GENTLE_FROM * run.steps)

    def loss_at(step: int, outputs: Any, batch: list[Tensor]) -> Tensor:
        losses = outliner_losses(outputs, batch)
        weights = losses.new_tensor(WEIGHTS)
        weights[-1] *= step >= _SIZE_LOSS_FROM * run.steps
        return losses @ weights

    return fit(network, run, batch_at, loss_at)


def _decoys(item: Item, forward: Forward) -> Shapes:
    """What the outliner comes nearest to drawing, for each view that a scan is not."""
    frame, decoys = item.example.frame, {}
    whole = Viewer(frame, forward).whole
    for structure in (name for plane, name in JUDGED.items() if plane != item.example.plane):
        found = whole.fit(structure, faintest_logit=-np.inf)
        if found and _LEAST_DECOY_SHARE < found.shape.radius / min(frame.shape) < 1:
            decoys[structure] = found.shape
    return decoys


def teach_judge(judge: Judge, items: list[Item], forward: Forward, run: Run) -> Judge:
    labelled = [_self_labelled(item, forward, _JUDGED_AGREEMENT) for item in items]
    sampler = JudgeSampler(labelled, [_decoys(item, forward) for item in items], phantom_items())
    judge = fit(
        judge,
        run,
        lambda step, _: sampler.batch(np.random.default_rng([run.seed, step]), _JUDGE_BATCH),
        lambda _, outputs, batch: judge_losses(outputs, batch).sum(),
    )
    rng = np.random.default_rng(run.seed)
    for index, structure in enumerate(JUDGED.values()):
        judge.memorise(
            index, sampler.true_portraits(rng, structure, _MEMORISED_PORTRAITS), run.seed
        )
    return judge
