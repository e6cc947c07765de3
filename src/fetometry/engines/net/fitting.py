"""The optimisation loop, with checkpoints and self-labelling of the scans without shapes."""

import copy
import math
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from fetometry.engines.net.losses import WEIGHTS, losses_of
from fetometry.engines.net.network import Network
from fetometry.engines.net.passes import Forward, Viewer
from fetometry.engines.net.samples import Item, Sampler
from fetometry.engines.protocol import Log
from fetometry.errors import UsageError
from fetometry.geometry import Floats, Frame
from fetometry.vocabulary import STRUCTURES

_BATCH = 16
_CHECKPOINT_STEPS = 250
_SELF_LABEL_AT = (0.25, 0.55)
_SELF_LABEL_TRUST = 0.4
_SELF_LABEL_AGREEMENT = 0.03
_SIZE_LOSS_FROM = 0.4
_GENTLE_FROM = 0.8
"""The share of training after which zoomed views are nearly as plain as real ones."""


def _run_depthwise_in_float32(network: Network) -> None:
    """On a CPU the bfloat16 gradients of strided or wide ones take a very slow path."""
    for module in network.modules():
        if not isinstance(module, torch.nn.Conv2d) or module.groups == 1:
            continue
        if (module.stride, module.kernel_size) != ((1, 1), (3, 3)):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            module.forward = torch.autocast("cpu", enabled=False)(module.forward)  # type: ignore[method-assign]
            module.register_forward_hook(lambda _, __, output: output.bfloat16())


def forward_of(network: Network) -> Forward:
    device = next(network.parameters()).device

    @torch.inference_mode()
    def forward(view: Frame) -> tuple[Floats, Floats, Floats]:
        outputs = network(torch.from_numpy(view)[None, None].to(device).float())
        maps, classes, subplanes = (output[0].cpu().numpy() for output in outputs)
        return maps, classes, subplanes

    return forward


def _self_labelled(item: Item, forward: Forward) -> Item:
    """Give a scan without shapes the model's own, where two looks agree on them."""
    example = item.example
    if (example.shapes and item.trust == 1) or example.plane not in STRUCTURES:
        return item
    zoomed = Viewer(example.frame, forward).zoom(example.plane)
    outlines = zoomed[0] if zoomed else {}
    is_whole = len(outlines) == len(STRUCTURES[example.plane])
    if not is_whole or any(
        outline.disagreement > _SELF_LABEL_AGREEMENT for outline in outlines.values()
    ):
        outlines = {}
    shapes = {name: outline.shape for name, outline in outlines.items()}
    return Item(replace(example, shapes=shapes), item.pyramid, _SELF_LABEL_TRUST)


def fit(
    network: Network,
    items: list[Item],
    *,
    steps: int,
    learning_rate: float,
    seed: int,
    checkpoint: Path,
    log: Log,
) -> Network:
    """Train, resuming from `checkpoint` if it exists, and return the averaged weights."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    network.to(device).to(memory_format=torch.channels_last)
    average: Network = copy.deepcopy(network).eval()
    if has_bfloat16 and device.type == "cpu":
        _run_depthwise_in_float32(network)
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.05},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.99), fused=True)
    parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    run = {"steps": steps, "seed": seed, "scans": len(items), "rate": learning_rate}
    first_step = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, device, weights_only=True)
        if saved["run"] != run:
            raise UsageError(f"{checkpoint} is from another training run. Delete it to start anew.")
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        first_step = saved["step"]
        log(f"Resuming at step {first_step}")

    sampler = Sampler(items)
    relabel_steps = {round(share * steps) for share in _SELF_LABEL_AT}
    if first_step > min(relabel_steps):
        relabel_steps.add(first_step)
    live, smoothed = (
        [tensor for tensor in model.state_dict().values() if tensor.is_floating_point()]
        for model in (network, average)
    )
    losses, started = [], time.monotonic()
    for step in range(first_step, steps):
        if step in relabel_steps:
            sampler.items = [_self_labelled(item, forward_of(average)) for item in items]
            drawn = sum(item.trust < 1 and bool(item.example.shapes) for item in sampler.items)
            log(f"Model-labelled {drawn} scans that had no shapes")
        warm_up = min(1, (step + 1) / min(200, 0.1 * steps))
        for group in optimiser.param_groups:
            group["lr"] = learning_rate * warm_up * (0.51 + 0.49 * math.cos(math.pi * step / steps))
        arrays = sampler.batch(
            np.random.default_rng([seed, step]), _BATCH, step >= _GENTLE_FROM * steps
        )
        batch = [torch.from_numpy(array).to(device) for array in arrays]
        views = batch[0][..., None].float().permute(0, 3, 1, 2)  # channels last in memory
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
            outputs = network(views)
        loss = losses_of(outputs, batch)
        optimiser.zero_grad()
        weights = loss.new_tensor(WEIGHTS)
        weights[-1] *= step >= _SIZE_LOSS_FROM * steps
        (loss @ weights).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0, foreach=True)
        optimiser.step()
        torch._foreach_lerp_(smoothed, live, max(0.002, 10 / (step + 10)))
        losses.append(loss.detach())
        if (step + 1) % _CHECKPOINT_STEPS == 0 or step + 1 == steps:
            state = {name: part.state_dict() for name, part in parts.items()}
            partial = checkpoint.with_suffix(".partial")
            torch.save(state | {"run": run, "step": step + 1}, partial)
            partial.replace(checkpoint)
            maps, planes, _, sizes = torch.stack(losses).mean(0).tolist()
            minutes = (time.monotonic() - started) / (step + 1 - first_step) * (steps - step) / 60
            log(
                f"Step {step + 1}/{steps}: maps {maps:.3f}, plane {planes:.3f}, sizes {sizes:.2%}, "
                f"{minutes:.0f} min left"
            )
            losses.clear()
    average.cpu()
    return average
