"""Train without whole kinds of other view, and see how many of them are then measured."""

import sys
import tempfile
from pathlib import Path

from benchmarks.common import labels, share, show
from fetometry import measure
from fetometry.engines.net.training.recipe import train
from fetometry.labels.examples import examples

KINDS = {"profiles": "First-trimester profiles", "barcelona": "Barcelona's other views"}
_STEPS = 14_000


def is_left_out(label):
    return label.plane == "other" and label.source in KINDS


def report(model):
    rows = []
    for split in ("train", "test"):
        for source, kind in KINDS.items():
            some = [label for label in labels(split, source) if is_left_out(label)]
            verdicts = [bool(measure(label.image, model=model)[0].measurements) for label in some]
            rows.append((f"{kind}, {split} split", share(verdicts)))
    true = [label for label in labels("test") if label.plane != "other"]
    results = ((label, measure(label.image, model=model)[0]) for label in true)
    verdicts = [bool(r.measurements) and r.plane == label.plane for label, r in results]
    rows.append(("Standard views, test split", share(verdicts)))
    show(("Left out of training", "Measured"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(sys.argv[1] if sys.argv[1:] else f"{scratch}/model.onnx")
        if not model.exists():
            kept = examples(label for label in labels("train") if not is_left_out(label))
            checkpoint = model.with_suffix(".checkpoint")
            train(kept, model, start=None, steps=_STEPS, seed=0, checkpoint=checkpoint, log=print)
        report(model)
