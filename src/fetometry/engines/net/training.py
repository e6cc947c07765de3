"""Training or fine-tuning the network, then calibrating its intervals on unseen patients."""

from collections.abc import Iterable
from pathlib import Path

import torch

from fetometry.biometry import biometry
from fetometry.engines.holdout import fold_of
from fetometry.engines.net import export, trust
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.fitting import fit
from fetometry.engines.net.network import Network
from fetometry.engines.net.samples import Item
from fetometry.engines.protocol import Example, Log
from fetometry.errors import NoMeasurement, UsageError

_FOLDS = 8
_SCRATCH_STEPS, _SCRATCH_RATE = 16_000, 1.2e-3
_TUNING_STEPS_PER_SCAN, _TUNING_STEP_RANGE, _TUNING_RATE = 2, (50, 2000), 1e-4


def calibration_errors(
    engine: NetEngine, examples: list[Example]
) -> list[tuple[str, float, float]]:
    errors = []
    for example in examples:
        try:
            found = engine.find(example.frame, example.plane)
        except NoMeasurement:
            continue
        doubt, truth = trust.doubt(found.outlines.values()), biometry(example.shapes)
        if doubt <= trust.MAX_DOUBT:
            values = biometry(engine.shapes(found)).items()
            errors += [
                (name, truth[name] / value - 1, doubt) for name, value in values if name in truth
            ]
    return errors


def train(
    examples: Iterable[Example],
    out: Path,
    *,
    start: Path | None,
    steps: int | None,
    seed: int,
    checkpoint: Path,
    log: Log,
) -> None:
    """Fine-tune the model at `start` or, without one, train from ImageNet weights."""
    factors = NetEngine(start).calibration.interval_factors if start else {}
    items: list[Item] = []
    held_out: list[Item] = []
    for example in examples:
        (items if fold_of(example.patient, _FOLDS) else held_out).append(Item.of(example))
    calibrating = [item.example for item in held_out if biometry(item.example.shapes)]
    if len(calibrating) < trust.MIN_CALIBRATION_SCANS:
        items, calibrating = items + held_out, []
        outcome = "keep the starting model's calibration" if start else "are left out"
        log(f"Too few patients to calibrate on, so intervals {outcome}")
    if not any(biometry(item.example.shapes) for item in items):
        raise UsageError("Training needs some scans with shapes.")
    torch.manual_seed(seed)
    least, most = _TUNING_STEP_RANGE
    tuning_steps = min(max(_TUNING_STEPS_PER_SCAN * len(items), least), most)
    network = fit(
        export.from_onnx(start) if start else Network(pretrained=True),
        items,
        steps=steps or (tuning_steps if start else _SCRATCH_STEPS),
        learning_rate=_TUNING_RATE if start else _SCRATCH_RATE,
        seed=seed,
        checkpoint=checkpoint,
        log=log,
    )
    model = export.to_onnx(network)
    export.save(model, out, trust.Calibration({}, factors))
    if errors := calibration_errors(NetEngine(out), calibrating):
        gains = trust.size_gains(errors)
        export.save(model, out, trust.Calibration(gains, factors))
        factors |= trust.interval_factors(calibration_errors(NetEngine(out), calibrating))
        export.save(model, out, trust.Calibration(gains, factors))
        log(f"Calibrated the intervals on {len(calibrating)} scans of unseen patients")
    checkpoint.unlink()
