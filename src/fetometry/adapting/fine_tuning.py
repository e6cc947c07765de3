"""Fine-tuning both networks on a site's scans, so that they forget as little as they can.

Beside the teacher in `distilling.py`, two things hold them back. Their batch statistics stay
frozen, and their weights end only part of the way from where they were to where training led.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fetometry.adapting.distilling import Outputs, Teacher, judge_loss, outliner_loss, taught_maps
from fetometry.adapting.inputs import LABELLED, InputUse
from fetometry.adapting.scans import SiteScan
from fetometry.adapting.site import LEAST_LABELS
from fetometry.adapting.traces import with_decoy_traces
from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.model import Model
from fetometry.engines.net.training.export import networks_in
from fetometry.engines.net.training.fitting import Network, Run, fit, stacked
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.judge_samples import JudgeSampler
from fetometry.engines.net.training.labelling import with_false_findings
from fetometry.engines.net.training.network import Outliner
from fetometry.engines.net.training.outliner_samples import OutlinerSample, OutlinerSampler
from fetometry.engines.net.training.recipe import write_model
from fetometry.engines.net.training.scans import TrainingScan, phantom_scans
from fetometry.engines.protocol import Example
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Frame
from fetometry.parallel import thread_map
from fetometry.reports.files import replacing

_SEED = 0
_STEPS_PER_LABEL = 3
_STEP_RANGE = 150, 1800
_JUDGE_STEP_SHARE = 0.25
_OUTLINER_BATCH, _JUDGE_BATCH = 16, 32
_OUTLINER_RATE, _JUDGE_RATE = 2e-4, 3e-5
_NEW_WEIGHTS_SHARE = 0.8
_GENTLE_SHARE = 0.7
"""Of the outliner's samples, which are then only lightly edited."""
_WANTED_SCANS, _MOST_COPIES = 200, 4
"""A small site's scans are each used several times, with other decoys."""
_MOST_SEARCHED = 200
"""So many scans are searched for the false findings that the judge will meet."""
_KNOWN_VIEWS = (*LABELLED, InputUse.STANDARD_VIEW, InputUse.OTHER_VIEW)


@dataclass(frozen=True, slots=True)
class Schedule:
    """How long one network trains, where it keeps its checkpoint, and who is told of each step."""

    steps: int
    checkpoint: Path
    on_step: Callable[[int], None]


def steps_for(scans: Sequence[SiteScan]) -> tuple[int, int]:
    """The outliner's, and the judge's."""
    least, most = _STEP_RANGE
    label_count = sum(scan.is_labelled for scan in scans)
    steps = min(max(_STEPS_PER_LABEL * label_count, least), most)
    return steps, max(1, round(_JUDGE_STEP_SHARE * steps))


def _with_decoys(scans: Sequence[SiteScan]) -> list[TrainingScan]:
    """A scan with no calipers borrows another's, or traces would be a sign of a standard view."""
    inks = [scan.ink for scan in scans if scan.ink]
    copy_count = min(_MOST_COPIES, max(1, _WANTED_SCANS // len(scans)))

    def frames_of(scan: SiteScan) -> list[Frame]:
        if not inks:
            return [scan.frame]
        rng = np.random.default_rng([_SEED, scan.seed])
        ink = scan.ink or inks[rng.integers(len(inks))]
        return [with_decoy_traces(rng, scan.frame, ink) for _ in range(copy_count)]

    def copies_of(scan: SiteScan) -> list[TrainingScan]:
        examples = (Example(frame, scan.plane, scan.shapes) for frame in frames_of(scan))
        copies = map(TrainingScan.of, examples)
        return [replace(copy, is_model_labelled=not scan.is_labelled) for copy in copies]

    return [copy for copies in thread_map(copies_of, scans) for copy in copies]


def _with_some_searched(scans: Sequence[TrainingScan], model: Model) -> list[TrainingScan]:
    order = np.random.default_rng(_SEED).permutation(len(scans))
    shuffled = [scans[index] for index in order]
    to_search, others = shuffled[:_MOST_SEARCHED], shuffled[_MOST_SEARCHED:]
    searched = thread_map(lambda scan: with_false_findings(scan, model.outline), to_search)
    return [*searched, *others]


def _stand_ins(scans: Sequence[TrainingScan]) -> list[TrainingScan]:
    """Phantoms of the views that the site has few of, for the teacher to give targets on."""
    counts = Counter(scan.example.plane for scan in scans)
    return [scan for scan in phantom_scans() if counts[scan.example.plane] < LEAST_LABELS]


def training_scans(scans: Sequence[SiteScan], model: Model) -> list[TrainingScan]:
    """All that both networks learn from. `model` is the one that they start as."""
    known = [scan for scan in scans if scan.source.use in _KNOWN_VIEWS]
    own = _with_some_searched(_with_decoys(known), model)
    return own + _stand_ins(own)


def _for_the_outliner(scan: TrainingScan, taught: Collection[Plane]) -> TrainingScan:
    """The model's own outlines would pull it back from the site's habits."""
    if scan.is_model_labelled and scan.example.plane in taught:
        return replace(scan, example=replace(scan.example, shapes={}))
    return scan


def _tuned(
    network: Network,
    schedule: Schedule,
    *,
    learning_rate: float,
    scan_count: int,
    draw_batch: Callable[[Rng], Sequence[tuple[Any, ...]]],
    loss: Callable[[Outputs, Outputs, list[Tensor]], Tensor],
) -> Network:
    teacher = Teacher(network)

    def batch_at(step: int, _: Network) -> list[np.ndarray]:
        schedule.on_step(step)
        return stacked(draw_batch(np.random.default_rng([_SEED, step])))

    def loss_at(_: int, outputs: Outputs, batch: list[Tensor]) -> Tensor:
        images = batch[0]
        return loss(outputs, teacher.outputs(images), batch)

    run = Run(
        steps=schedule.steps,
        learning_rate=learning_rate,
        seed=_SEED,
        scans=scan_count,
        checkpoint=schedule.checkpoint,
        log=lambda _: None,
    )
    tuned = fit(network.eval(), run, batch_at, loss_at)
    with torch.no_grad():
        for new, old in zip(tuned.parameters(), teacher.network.cpu().parameters(), strict=True):
            new.lerp_(old, 1 - _NEW_WEIGHTS_SHARE)
    return tuned


def tuned_outliner(
    outliner: Outliner, scans: list[TrainingScan], taught: Collection[Plane], schedule: Schedule
) -> Outliner:
    """It learns the outlines of the `taught` views alone."""
    own_labels = [_for_the_outliner(scan, taught) for scan in scans]
    sampler = OutlinerSampler(np.random.default_rng(_SEED), own_labels)

    def draw_batch(rng: Rng) -> list[OutlinerSample]:
        return [sampler.sample(rng, chance(rng, _GENTLE_SHARE)) for _ in range(_OUTLINER_BATCH)]

    return _tuned(
        outliner,
        schedule,
        learning_rate=_OUTLINER_RATE,
        scan_count=len(scans),
        draw_batch=draw_batch,
        loss=partial(outliner_loss, taught=taught_maps(taught)),
    )


def _tuned_judge(judge: Judge, scans: list[TrainingScan], schedule: Schedule) -> Judge:
    sampler = JudgeSampler(np.random.default_rng(_SEED), scans)
    return _tuned(
        judge,
        schedule,
        learning_rate=_JUDGE_RATE,
        scan_count=len(scans),
        draw_batch=lambda rng: [sampler.sample(rng) for _ in range(_JUDGE_BATCH)],
        loss=judge_loss,
    )


def fine_tune(
    start: Path,
    scans: Sequence[SiteScan],
    taught: Collection[Plane],
    out: Path,
    on_step: Callable[[int], None],
) -> None:
    """Write the model at `start`, fine-tuned. It resumes from checkpoints beside `out`.

    `on_step` is told how many of the steps of both networks are done.
    """
    model = Model(start)
    outliner, judge = networks_in(start, model.format)
    prepared = training_scans(scans, model)
    outliner_steps, judge_steps = steps_for(scans)

    first = Schedule(outliner_steps, out.with_suffix(".outliner"), on_step)
    outliner = tuned_outliner(outliner, prepared, taught, first)
    second = Schedule(
        judge_steps, out.with_suffix(".judge"), lambda step: on_step(outliner_steps + step)
    )
    judge = _tuned_judge(judge, prepared, second)
    with replacing(out) as scratch:
        write_model(outliner, judge, model.tuning, prepared, [], scratch, _SEED)
