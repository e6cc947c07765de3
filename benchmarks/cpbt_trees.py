"""Carneiro's comparison of the constrained tree with the full binary tree, on heads."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import LABELS, labels, seconds, show, watched
from fetometry import read
from fetometry.engines.cpbt.model import load_detectors
from fetometry.model.biometry import biometry
from tests.support import COMMAND


def errors_percent(detector, chosen):
    """Every scan counts here, refused or not."""
    found = [biometry({"head": detector.detect(read(label.image).frame())[0]}) for label in chosen]
    ratios = [
        [f[name] / biometry(label.shapes)[name] for name in ("HC", "BPD")]
        for f, label in zip(found, chosen, strict=True)
    ]
    errors = 100 * np.abs(np.subtract(ratios, 1))
    return [
        f"{mean:.2f} ({median:.2f})"
        for mean, median in zip(errors.mean(0), np.median(errors, 0), strict=True)
    ]


if __name__ == "__main__":
    columns, splits = [], (labels("train", "hc18")[::3], labels("test", "hc18"))
    frames = [read(label.image).frame() for label in splits[1][::10]]
    for flags in ((), ("--full-tree",)):
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model")
            training_s, peak_mb = watched(
                *COMMAND,
                "train",
                LABELS,
                "--engine",
                "cpbt",
                "--plane",
                "head",
                "--as-published",
                "--out",
                model,
                *flags,
            )
            detector = load_detectors(model)["head"]
        trees = detector.method.coarse, detector.method.fine
        nodes = sum(np.count_nonzero(np.diff(tree.first_stump)) for tree in trees)
        each_ms = (
            1e3 * seconds(lambda d=detector: [d.detect(frame) for frame in frames], 2) / len(frames)
        )
        errors = [error for chosen in splits for error in errors_percent(detector, chosen)]
        columns.append((nodes, f"{training_s:.0f}", f"{peak_mb:.0f}", f"{each_ms:.0f}", *errors))
    names = ["Nodes in the two trees", "Training, s", "Training, peak MB", "Detection, ms"]
    names += [
        f"{name} error on {split}, mean (median) %"
        for split in ("train", "test")
        for name in ("HC", "BPD")
    ]
    show(("", "Constrained", "Full"), zip(names, *columns, strict=True))
