"""Training or fine-tuning both networks, then tuning the model on unseen patients."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import torch

from fetometry.engines.holdout import fold_of
from fetometry.engines.net.engine import NetEngine
from fetometry.engines.net.layout import VIEW_SIZE
from fetometry.engines.net.model import Model, Tuning, judge_in
from fetometry.engines.net.portraits import PORTRAIT_SIZE
from fetometry.engines.net.training import export
from fetometry.engines.net.training.fitting import Run
from fetometry.engines.net.training.items import Item
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.lessons import forward_of, teach_judge, teach_outliner
from fetometry.engines.net.training.network import Outliner
from fetometry.engines.net.training.tuning import tuned
from fetometry.engines.protocol import Example, Log
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.errors import UsageError

_FOLDS = 8
_LEAST_HELD_OUT, _LEAST_FOR_JUDGE = 20, 10
_SCRATCH_STEPS, _SCRATCH_RATE, _JUDGE_RATE = 56_000, 3e-3, 1e-3
_TUNING_STEPS_PER_SCAN, _TUNING_STEP_RANGE, _TUNING_RATE = 2, (50, 2000), 2e-4
_JUDGE_STEP_SHARE = 1 / 7


def _split(examples: Iterable[Example], log: Log) -> tuple[list[Item], list[Example]]:
    items: list[Item] = []
    held_out: list[Item] = []
    for example in examples:
        (items if fold_of(example.patient, _FOLDS) else held_out).append(Item.of(example))
    if sum(bool(biometry(item.example.shapes)) for item in held_out) < _LEAST_HELD_OUT:
        log("Too few patients to set some aside, so limits and intervals are not set anew")
        items, held_out = items + held_out, []
    if not any(biometry(item.example.shapes) for item in items):
        raise UsageError("Training needs some scans with shapes.")
    return items, [item.example for item in held_out]


def _starting_point(start: Path | None) -> tuple[Outliner, Judge, Tuning]:
    if start is None:
        return Outliner(), Judge(pretrained=True), Tuning()
    model, content = Model(start), start.read_bytes()
    if model.meaning != export.MEANING:
        raise UsageError(
            f"{start} is another kind of network, which can measure but not be trained on. "
            "Leave out --model to start from the shipped one, or give --from-scratch."
        )
    judge = export.with_weights(Judge(pretrained=False), judge_in(content))
    return export.with_weights(Outliner(), content), judge, replace(model.tuning, size_gains={})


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
    outliner, judge, tuning = _starting_point(start)
    items, held_out = _split(examples, log)
    least, most = _TUNING_STEP_RANGE
    usual_steps = (
        min(max(_TUNING_STEPS_PER_SCAN * len(items), least), most) if start else _SCRATCH_STEPS
    )
    run = Run(
        steps or usual_steps,
        _TUNING_RATE if start else _SCRATCH_RATE,
        seed,
        len(items),
        checkpoint,
        log,
    )
    outliner = teach_outliner(outliner, items, run)

    judge_run = replace(
        run,
        steps=max(1, round(run.steps * _JUDGE_STEP_SHARE)),
        learning_rate=_TUNING_RATE if start else _JUDGE_RATE,
        checkpoint=checkpoint.with_suffix(".judge.checkpoint"),
    )
    counts = Counter(item.example.plane for item in items)
    if start and min(counts[plane] for plane in Plane) < _LEAST_FOR_JUDGE:
        log(f"The judge is left as it is: it needs {_LEAST_FOR_JUDGE} scans of each plane.")
    else:
        log("Training the judge")
        judge = teach_judge(judge, items, forward_of(outliner), judge_run)

    networks = (
        export.to_onnx(outliner, VIEW_SIZE),
        export.to_onnx(judge, PORTRAIT_SIZE).SerializeToString(),
    )
    export.save(*networks, tuning, out)
    if held_out:
        export.save(*networks, tuned(NetEngine(out), held_out, seed), out)
        log(f"Set the limits and intervals on {len(held_out)} scans of unseen patients")
    for done in (run, judge_run):
        done.checkpoint.unlink(missing_ok=True)
