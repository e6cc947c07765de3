"""Train a judge without two countries and one kind of other view, and try it on them.

`python -m benchmarks.left_out [MODEL]` uses the train split alone, so it can guide a choice. The
outliner is the shipped one, which has seen these scans. MODEL keeps the result for another run.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.common import labels, share, show
from fetometry import measure
from fetometry.engines.model_files import SHIPPED
from fetometry.engines.net.model import Model
from fetometry.engines.net.training import export, recipe
from fetometry.engines.net.training.fitting import Run
from fetometry.engines.net.training.judge import Judge
from fetometry.engines.net.training.judge_loop import train_judge
from fetometry.labels.examples import examples

_STEPS, _RATE, _SEED = 3000, 1e-3, 0


def left_out_group(label):
    if label.source == "africa":
        return f"Egypt and Malawi: {label.plane}"
    if label.source == "barcelona" and label.plane == "other":
        return "Barcelona's other views"
    return None


def train(out):
    shipped = Model(SHIPPED / "net.onnx")
    outliner, _ = export.networks_in(SHIPPED / "net.onnx", shipped.format)
    kept = [label for label in labels("train") if not left_out_group(label)]
    scans, held_out = recipe.split(examples(kept), print)
    run = Run(_STEPS, _RATE, _SEED, len(scans), out.with_suffix(".checkpoint"), print)
    judge = train_judge(Judge(pretrained=True), scans, shipped.outline, run)
    recipe.write_model(outliner, judge, shipped.tuning, scans, held_out, out, _SEED)


def report(model):
    groups = defaultdict(list)
    for label in filter(left_out_group, labels("train")):
        result = measure(label.image, model=model, ignore_ruler=True)[0]
        counts = label.plane in (result.plane, "other")
        is_measured = counts and bool(result.measurements)
        is_offered = counts and bool(result.with_candidate_measured().measurements)
        groups[left_out_group(label)].append((is_measured, is_offered))
    rows = [(name, *map(share, zip(*groups[name], strict=True))) for name in sorted(groups)]
    show(("Left out of the judge's training", "Measured", "Or a candidate"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/model.onnx")
        if not model.exists():
            train(model)
        report(model)
