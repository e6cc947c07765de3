"""How far apart one patient's labelled repeats lie in the train split, for the pooling limit."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from benchmarks.common import labels, share, show
from fetometry.exams.choice import MAX_REPEAT_GAP
from fetometry.model.biometry import biometry
from fetometry.model.geometry import transformed
from fetometry.model.vocabulary import OFF_PLANE

if __name__ == "__main__":
    repeats, gaps = defaultdict(list), defaultdict(list)
    for label in labels("train"):
        if label.scale and label.subplane not in OFF_PLANE:
            for name, mm in biometry(transformed(label.shapes, label.scale.to_mm)).items():
                repeats[label.patient, name].append(mm)
    for (_, name), values in repeats.items():
        gaps[name] += [max(pair) / min(pair) - 1 for pair in combinations(values, 2)]
    rows = [
        (
            name,
            *(f"{gap:.1%}" for gap in np.quantile(gaps[name], (0.5, 0.9))),
            share([gap <= MAX_REPEAT_GAP for gap in gaps[name]]),
        )
        for name in ("HC", "BPD", "AC", "FL")
        if gaps[name]
    ]
    show(("Pairs of repeats", "Median gap", "90th centile", "Within the limit"), rows)
