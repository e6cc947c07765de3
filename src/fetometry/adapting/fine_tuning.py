"""Fine-tuning both networks on a site's scans, so that they forget as little as they can.

Beside the teacher in `distilling.py`, two things hold them back. Their batch statistics stay
frozen, and their weights end only part of the way from where they were to where training led.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fetometry.adapting.distilling import Outputs, Teacher, judge_loss, outliner_loss, taught_maps
from fetometry.adapting.inputs import InputUse
from fetometry.adapting.site import LEAST_LABELS, SiteScan
from fetometry.adapting.traces import with_decoy_traces
from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.model import Model
from fetometry.engines.net.training.export import networks_in
from fetometry.engines.net.training.fitting import Network, Run, fit
from fetometry.engines.net.training.judge_samples import JudgeSampler
from fetometry.engines.net.training.labelling import with_false_findings
from fetometry.engines.net.training.outliner_samples import OutlinerSampler
from fetometry.engines.net.training.recipe import write_model
from fetometry.engines.net.training.scans import TrainingScan, phantom_scans
from fetometry.engines.protocol import Example
from fetometry.model.anatomy import Plane
from fetometry.parallel import thread_map
from fetometry.reports.files import replacing

_SEED = 0
_STEPS_PER_LABEL, _STEP_RANGE = 3, (150, 1800)
_JUDGE_STEP_SHARE = 0.25
_OUTLINER_BATCH, _JUDGE_BATCH = 16, 32
_OUTLINER_RATE, _JUDGE_RATE = 2e-4, 3e-5
_NEW_WEIGHTS_SHARE = 0.8
_GENTLE_SHARE = 0.7
_WANTED_SCANS, _MOST_COPIES = 200, 4
"""A small site's scans are each used several times, with other decoys."""
_MOST_SEARCHED = 200
"""So many scans are searched for the false findings that the judge will meet."""


def steps_for(label_count: int) -> tuple[int, int]:
    """The outliner's, and the judge's."""
    least, most = _STEP_RANGE
    steps = min(max(_STEPS_PER_LABEL * label_count, least), most)
    return steps, max(1, round(_JUDGE_STEP_SHARE * steps))


def _training_scans(scans: Sequence[SiteScan]) -> list[TrainingScan]:
    """A scan with no calipers borrows another's, or traces would be a sign of a standard view."""
    inks = [scan.ink for scan in scans if scan.ink]
    copies = min(_MOST_COPIES, max(1, _WANTED_SCANS // len(scans)))

    def copies_of(scan: SiteScan) -> list[TrainingScan]:
        rng, frames = np.random.default_rng([_SEED, scan.seed]), [scan.frame]
        if inks:
            ink = scan.ink or inks[rng.integers(len(inks))]
            frames = [with_decoy_traces(rng, frames[0], ink) for _ in range(copies)]
        stored = (TrainingScan.of(Example(each, scan.plane, scan.shapes)) for each in frames)
        return [replace(each, is_model_labelled=not scan.is_labelled) for each in stored]

    return [copy for own in thread_map(copies_of, scans) for copy in own]


def _stand_ins(scans: Sequence[TrainingScan]) -> list[TrainingScan]:
    """Phantoms of the views that the site has few of, on which the teacher can speak."""
    counts = Counter(scan.example.plane for scan in scans)
    return [scan for scan in phantom_scans() if counts[scan.example.plane] < LEAST_LABELS]


def _for_the_outliner(scan: TrainingScan, taught: Collection[Plane]) -> TrainingScan:
    """The model's own outlines would pull it back from the site's habits."""
    if scan.is_model_labelled and scan.example.plane in taught:
        return replace(scan, example=replace(scan.example, shapes={}))
    return scan


@dataclass(frozen=True, slots=True)
class _Schedule:
    run: Run
    batch_size: int
    on_step: Callable[[int], None]


def _tuned(
    network: Network,
    schedule: _Schedule,
    sample: Callable[[Rng], Sequence[Any]],
    loss: Callable[[Outputs, Outputs, list[Tensor]], Tensor],
) -> Network:
    teacher = Teacher(network)

    def batch_at(step: int, _: Network) -> list[np.ndarray]:
        schedule.on_step(step)
        rng = np.random.default_rng([_SEED, step])
        samples = [sample(rng) for _ in range(schedule.batch_size)]
        return [np.stack(column) for column in zip(*samples, strict=True)]

    def loss_at(_: int, outputs: Outputs, batch: list[Tensor]) -> Tensor:
        return loss(outputs, teacher.outputs(batch[0]), batch)

    tuned = fit(network.eval(), schedule.run, batch_at, loss_at)
    with torch.no_grad():
        for new, old in zip(tuned.parameters(), teacher.network.cpu().parameters(), strict=True):
            new.lerp_(old, 1 - _NEW_WEIGHTS_SHARE)
    return tuned


def fine_tune(
    start: Path,
    scans: Sequence[SiteScan],
    taught: Collection[Plane],
    out: Path,
    on_step: Callable[[int], None],
) -> None:
    """Write the model at `start`, fine-tuned. It resumes from checkpoints beside `out`.

    It learns the outlines of the `taught` views alone. `on_step` is told how many of the steps of
    both networks are done.
    """
    model = Model(start)
    outliner, judge = networks_in(start, model.format)
    outliner_steps, judge_steps = steps_for(sum(scan.is_labelled for scan in scans))

    is_known = (InputUse.STANDARD_VIEW, InputUse.OTHER_VIEW)
    stored = _training_scans([s for s in scans if s.is_labelled or s.source.use in is_known])
    rng = np.random.default_rng(_SEED)
    searched = rng.permutation(len(stored))[:_MOST_SEARCHED].tolist()
    found = thread_map(lambda index: with_false_findings(stored[index], model.outline), searched)
    for index, scan in zip(searched, list(found), strict=True):
        stored[index] = scan
    stored += _stand_ins(stored)

    def run(name: str, steps: int, rate: float) -> Run:
        return Run(steps, rate, _SEED, len(stored), out.with_suffix(f".{name}"), lambda _: None)

    views = OutlinerSampler(rng, [_for_the_outliner(scan, taught) for scan in stored])
    is_taught = taught_maps(taught)
    outliner = _tuned(
        outliner,
        _Schedule(run("outliner", outliner_steps, _OUTLINER_RATE), _OUTLINER_BATCH, on_step),
        lambda rng: views.sample(rng, is_gentle=chance(rng, _GENTLE_SHARE)),
        lambda new, old, batch: outliner_loss(new, old, batch, is_taught),
    )
    judge_run = run("judge", judge_steps, _JUDGE_RATE)
    schedule = _Schedule(judge_run, _JUDGE_BATCH, lambda step: on_step(outliner_steps + step))
    judge = _tuned(judge, schedule, JudgeSampler(rng, stored).sample, judge_loss)
    with replacing(out) as scratch:
        write_model(outliner, judge, model.tuning, stored, [], scratch, _SEED)
