"""Training or fine-tuning both networks, then tuning the model on unseen patients."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from fetometry.engines.holdout import fold_of
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.model import Model, Tuning
from fetometry.engines.net.training import export
from fetometry.engines.net.training.fitting import Run
from fetometry.engines.net.training.intervals import site_margins
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.judge_loop import train_judge
from fetometry.engines.net.training.judge_samples import JudgeSampler
from fetometry.engines.net.training.network import Outliner
from fetometry.engines.net.training.outliner_loop import forward_of, train_outliner
from fetometry.engines.net.training.outliner_samples import OutlinerSampler
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.engines.net.training.tuning import tuned
from fetometry.engines.protocol import Example, Log
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.errors import UsageError

_FOLDS = 8
"""The patients of one fold in so many are set aside."""
_LEAST_HELD_OUT = 20
_LEAST_FOR_JUDGE = 10
"""Scans of each plane."""
_SCRATCH_STEPS = 108_000
_TUNING_STEPS_PER_SCAN = 2
_TUNING_STEP_RANGE = (50, 2000)
# Learning rates.
_SCRATCH_RATE = 3e-3
_JUDGE_RATE = 1e-3
_TUNING_RATE = 2e-4
_JUDGE_STEP_SHARE = 1 / 9
_RANGE_SAMPLES = 200
"""So many training images set the 8-bit range of each tensor."""


def _count_with_shapes(scans: list[TrainingScan]) -> int:
    return sum(bool(biometry(scan.example.shapes)) for scan in scans)


def split(examples: Iterable[Example], log: Log) -> tuple[list[TrainingScan], list[Example]]:
    """The scans to train on, and those of the patients that are set aside."""
    scans: list[TrainingScan] = []
    held_out: list[TrainingScan] = []
    for example in examples:
        if fold_of(example.patient, _FOLDS) == 0:
            held_out.append(TrainingScan.of(example))
        else:
            scans.append(TrainingScan.of(example))
    if _count_with_shapes(held_out) < _LEAST_HELD_OUT:
        log("Too few patients to set some aside, so limits and intervals are not set anew")
        scans, held_out = scans + held_out, []
    if not _count_with_shapes(scans):
        raise UsageError("Training needs some scans with shapes.")
    return scans, [scan.example for scan in held_out]


def _starting_point(start: Path | None) -> tuple[Outliner, Judge, Tuning]:
    if start is None:
        return Outliner(), Judge(pretrained=True), Tuning()
    model = Model(start)
    if model.meaning != export.MEANING:
        raise UsageError(
            f"{start} is another kind of network, which can measure but not be trained on. "
            "Leave out --model to start from the shipped one, or give --from-scratch."
        )
    outliner, judge = export.networks_in(start, model.format)
    return outliner, judge, replace(model.tuning, size_gains={})


def _usual_steps(scan_count: int, is_fine_tuning: bool) -> int:
    if not is_fine_tuning:
        return _SCRATCH_STEPS
    least, most = _TUNING_STEP_RANGE
    return min(max(_TUNING_STEPS_PER_SCAN * scan_count, least), most)


def write_model(
    outliner: Outliner,
    judge: Judge,
    tuning: Tuning,
    scans: list[TrainingScan],
    held_out: list[Example],
    out: Path,
    seed: int,
) -> None:
    """Quantise the networks, and set the limits and intervals on the quantised model itself."""
    rng = np.random.default_rng(seed)
    outliner_sampler = OutlinerSampler(rng, scans)
    views = [outliner_sampler.sample(rng, is_gentle=True).view for _ in range(_RANGE_SAMPLES)]
    judge_sampler = JudgeSampler(rng, scans)
    crops = [judge_sampler.sample(rng).crop for _ in range(_RANGE_SAMPLES)]
    graph = export.to_onnx(outliner, judge, views, crops)
    export.save(graph, replace(tuning, site_margins=site_margins(), takes_second_looks=True), out)
    if held_out:
        export.save(graph, tuned(NetEngine(out), held_out, seed), out)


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
    """Fine-tune the model at `start` or, without one, train anew."""
    torch.manual_seed(seed)
    is_fine_tuning = start is not None
    outliner, judge, tuning = _starting_point(start)
    scans, held_out = split(examples, log)
    run = Run(
        steps=steps or _usual_steps(len(scans), is_fine_tuning),
        learning_rate=_TUNING_RATE if is_fine_tuning else _SCRATCH_RATE,
        seed=seed,
        scans=len(scans),
        checkpoint=checkpoint,
        log=log,
    )
    outliner = train_outliner(outliner, scans, run)

    judge_run = replace(
        run,
        steps=max(1, round(run.steps * _JUDGE_STEP_SHARE)),
        learning_rate=_TUNING_RATE if is_fine_tuning else _JUDGE_RATE,
        checkpoint=checkpoint.with_suffix(".judge.checkpoint"),
    )
    counts = Counter(scan.example.plane for scan in scans)
    if is_fine_tuning and min(counts[plane] for plane in Plane) < _LEAST_FOR_JUDGE:
        log(f"The judge is left as it is: it needs {_LEAST_FOR_JUDGE} scans of each plane.")
    else:
        log("Training the judge")
        judge = train_judge(judge, scans, forward_of(outliner), judge_run)

    write_model(outliner, judge, tuning, scans, held_out, out, seed)
    if held_out:
        log(f"Set the limits and intervals on {len(held_out)} scans of unseen patients")
    for done in (run, judge_run):
        done.checkpoint.unlink(missing_ok=True)
