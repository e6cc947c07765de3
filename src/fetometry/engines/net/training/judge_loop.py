"""The judge's training loop."""

import numpy as np

from fetometry.engines.net.layout import JUDGED
from fetometry.engines.net.passes import Forward
from fetometry.engines.net.training.fitting import Run, fit, stacked
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.judge_samples import JudgeSampler
from fetometry.engines.net.training.labelling import with_false_findings, with_model_labels
from fetometry.engines.net.training.losses import judge_losses
from fetometry.engines.net.training.scans import TrainingScan

_BATCH = 32
_MOST_DISAGREEMENT = 0.06
"""The judge needs its one structure, and only roughly."""
_TYPICAL_CROPS = 800


def train_judge(judge: Judge, scans: list[TrainingScan], forward: Forward, run: Run) -> Judge:
    """`forward` is the outliner whose findings it will judge."""
    labelled = []
    for scan in scans:
        with_shapes = with_model_labels(scan, forward, _MOST_DISAGREEMENT, needs_all=False)
        labelled.append(with_false_findings(with_shapes, forward))
    run.log(f"Found {sum(len(scan.false_findings) for scan in labelled)} false findings")
    rng = np.random.default_rng(run.seed)
    sampler = JudgeSampler(rng, labelled)

    def batch_at(step: int, _: Judge) -> list[np.ndarray]:
        step_rng = np.random.default_rng([run.seed, step])
        return stacked([sampler.sample(step_rng) for _ in range(_BATCH)])

    judge = fit(judge, run, batch_at, lambda _, outputs, batch: judge_losses(outputs, batch).sum())
    for index, structure in enumerate(JUDGED.values()):
        crops = [sampler.true_sample(rng, structure).crop for _ in range(_TYPICAL_CROPS)]
        judge.set_prototypes(index, np.stack(crops), run.seed)
    return judge
