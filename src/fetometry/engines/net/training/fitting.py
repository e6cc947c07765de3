"""The optimisation loop that both networks share, with its checkpoints."""

import copy
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from fetometry.engines.protocol import Log
from fetometry.model.errors import UsageError

_CHECKPOINT_STEPS = 500
_WARM_UP_STEPS = 200
_MOST_WARM_UP_SHARE = 0.1
_WEIGHT_DECAY = 0.05
_MOST_GRADIENT_NORM = 5.0
_LEAST_NEWEST_SHARE = 0.001
"""The averaged weights take at least this share from each step."""
Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True, slots=True)
class Run:
    steps: int
    learning_rate: float
    seed: int
    scans: int
    checkpoint: Path
    log: Log


def _run_depthwise_in_float32(network: nn.Module) -> None:
    """On a CPU, bfloat16 gradients are very slow for strided or wide depthwise convolutions."""
    for module in network.modules():
        if not isinstance(module, nn.Conv2d) or module.groups == 1:
            continue
        if (module.stride, module.kernel_size) != ((1, 1), (3, 3)):
            module.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
            module.forward = torch.autocast("cpu", enabled=False)(module.forward)  # type: ignore[method-assign]
            module.register_forward_hook(lambda _, __, output: output.bfloat16())


def _optimiser(network: nn.Module, learning_rate: float) -> torch.optim.AdamW:
    kernels = [each for each in network.parameters() if each.ndim > 1]
    biases_and_gains = [each for each in network.parameters() if each.ndim <= 1]
    groups = [
        {"params": kernels, "weight_decay": _WEIGHT_DECAY},
        {"params": biases_and_gains, "weight_decay": 0.0},
    ]
    return torch.optim.AdamW(groups, learning_rate, betas=(0.9, 0.99), fused=True)


def _learning_rate(run: Run, step: int) -> float:
    """A short warm-up, then a cosine down to a hundredth."""
    warm_up_steps = min(_WARM_UP_STEPS, _MOST_WARM_UP_SHARE * run.steps)
    warm_up = min(1, (step + 1) / warm_up_steps)
    cosine = 0.505 + 0.495 * math.cos(math.pi * step / run.steps)
    return run.learning_rate * warm_up * cosine


def _facts(run: Run) -> dict[str, float]:
    """What must be the same for a run to go on from a checkpoint."""
    return {"steps": run.steps, "seed": run.seed, "scans": run.scans, "rate": run.learning_rate}


def _resume(run: Run, parts: dict[str, Any], device: torch.device) -> int:
    """Load the checkpoint if there is one, and give the step to go on from."""
    if not run.checkpoint.exists():
        return 0
    saved = torch.load(run.checkpoint, device, weights_only=True)
    if saved["run"] != _facts(run):
        raise UsageError(f"{run.checkpoint} is from another training run. Delete it to start anew.")
    for name, part in parts.items():
        part.load_state_dict(saved[name])
    run.log(f"Resuming at step {saved['step']}")
    return int(saved["step"])


def _save_checkpoint(run: Run, parts: dict[str, Any], steps_done: int) -> None:
    state = {name: part.state_dict() for name, part in parts.items()}
    partial = run.checkpoint.with_suffix(".partial")
    torch.save(state | {"run": _facts(run), "step": steps_done}, partial)
    partial.replace(run.checkpoint)


def _weights(network: nn.Module) -> list[Tensor]:
    return [tensor for tensor in network.state_dict().values() if tensor.is_floating_point()]


def _newest_share(step: int) -> float:
    """Of the averaged weights. It starts at 1, so that the untrained weights are soon forgotten."""
    return max(_LEAST_NEWEST_SHARE, 10 / (step + 10))


def _log_progress(run: Run, steps_done: int, losses: list[Tensor], step_s: float) -> None:
    minutes_left = step_s * (run.steps - steps_done) / 60
    mean_loss = torch.stack(losses).mean()
    run.log(f"Step {steps_done}/{run.steps}: loss {mean_loss:.3f}, {minutes_left:.0f} min left")


def stacked(samples: Sequence[tuple[Any, ...]]) -> list[np.ndarray]:
    """A batch: one array for each field of the samples."""
    return [np.stack(field) for field in zip(*samples, strict=True)]


def fit(
    network: Network,
    run: Run,
    batch_at: Callable[[int, Network], list[np.ndarray]],
    loss_at: Callable[[int, Any, list[Tensor]], Tensor],
) -> Network:
    """Train, resuming from the checkpoint if it exists, and return the averaged weights.

    `batch_at` takes the step and the averaged network, and gives the views and then their targets.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    has_bfloat16 = device.type == "cuda" or torch.cpu._is_avx512_bf16_supported()
    network.to(device).to(memory_format=torch.channels_last)
    average = copy.deepcopy(network).eval()
    if has_bfloat16 and device.type == "cpu":
        _run_depthwise_in_float32(network)
    optimiser = _optimiser(network, run.learning_rate)
    parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
    first_step = _resume(run, parts, device)

    live_weights, averaged_weights = _weights(network), _weights(average)
    losses = []
    started_s = time.monotonic()
    for step in range(first_step, run.steps):
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(run, step)
        batch = [torch.from_numpy(array).to(device) for array in batch_at(step, average)]
        views = batch[0][..., None].float().permute(0, 3, 1, 2)  # channels last in memory
        with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16):
            outputs = network(views)
        loss = loss_at(step, outputs, batch)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), _MOST_GRADIENT_NORM, foreach=True)
        optimiser.step()
        torch._foreach_lerp_(averaged_weights, live_weights, _newest_share(step))
        losses.append(loss.detach())

        done = step + 1
        if done % _CHECKPOINT_STEPS == 0 or done == run.steps:
            _save_checkpoint(run, parts, done)
            step_s = (time.monotonic() - started_s) / (done - first_step)
            _log_progress(run, done, losses, step_s)
            losses.clear()
    average.cpu()
    return average
