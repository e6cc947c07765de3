"""How far apart one patient's labelled repeats lie, and how often an exam finds no majority."""

from collections import defaultdict
from itertools import combinations

import numpy as np

from benchmarks.common import labels, share, show
from fetometry.exams.choice import MAX_REPEAT_GAP, gap, majority
from fetometry.model.biometry import biometry
from fetometry.model.geometry import transformed
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import OFF_PLANE


def repeats_in(split):
    """By measure, each patient's lengths."""
    repeats = defaultdict(lambda: defaultdict(list))
    for label in labels(split):
        if label.scale and label.subplane not in OFF_PLANE:
            for name, mm in biometry(transformed(label.shapes, label.scale.to_mm)).items():
                repeats[name][label.patient].append(mm)
    return {name: list(by_patient.values()) for name, by_patient in repeats.items()}


def pair_rows(repeats):
    for name in ("HC", "BPD", "AC", "FL"):
        gaps = [gap(*pair) for values in repeats[name] for pair in combinations(values, 2)]
        if gaps:
            quantiles = [f"{each:.1%}" for each in np.quantile(gaps, (0.5, 0.9))]
            yield name, *quantiles, share([each <= MAX_REPEAT_GAP for each in gaps])


def majority_row(split):
    heads = [values for values in repeats_in(split)["HC"] if len(values) >= 3]
    disagree = [gap(min(values), max(values)) > MAX_REPEAT_GAP for values in heads]
    withheld = [
        not majority([Observation("HC", mm, Source.ENGINE) for mm in values]) for values in heads
    ]
    return split, share(disagree), share(withheld)


if __name__ == "__main__":
    headings = ("Pairs of repeats", "Median gap", "90th centile", "Within the limit")
    show(headings, list(pair_rows(repeats_in("train"))))
    headings = ("Patients with three or more heads", "Some lie beyond the limit", "No majority")
    show(headings, [majority_row(split) for split in ("train", "test")])
