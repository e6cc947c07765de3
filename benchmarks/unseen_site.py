"""The default engine at a site that it never saw, against the operators' own burnt-in calipers.

`python -m benchmarks.unseen_site [MODEL]`
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.common import labels, share, show
from fetometry import Ellipse, NoMeasurement, Segment, measure, read
from fetometry.engines.loading import load_engine

_MEASURES = {"head": ("HC", Ellipse), "abdomen": ("AC", Ellipse), "femur": ("FL", Segment)}


def unaided(engine, label):
    """Whether the engine alone measures a scan, and whether it at least offers a candidate."""
    try:
        found = engine.detect(read(label.image).frame(), None)
    except NoMeasurement:
        return False, False
    is_right = found.plane == label.plane
    return is_right and not found.is_candidate, is_right


def against_calipers(label, model):
    """Our relative error and whether our interval holds theirs, where both have a value."""
    name, kind = _MEASURES[label.plane]
    result = measure(label.image, model=model)[0]
    theirs = [caliper.px for caliper in result.calipers if isinstance(caliper.shape, kind)]
    ours = result.measurements.get(name)
    if ours is None or len(theirs) != 1:
        return None
    return ours.px / theirs[0] - 1, abs(theirs[0] / ours.px - 1) <= ours.margin


def row(title, scans, model):
    engine = load_engine(model=model)
    measured, offered = zip(*(unaided(engine, label) for label in scans), strict=True)
    compared = filter(None, (against_calipers(label, model) for label in scans))
    errors, inside = zip(*compared, strict=True)
    bias, mean_error = f"{np.mean(errors):+.1%}", f"{np.mean(np.abs(errors)):.1%}"
    return title, share(measured), share(offered), bias, mean_error, share(inside)


if __name__ == "__main__":
    model = Path(sys.argv[1]) if sys.argv[1:] else None
    uganda = [label for label in labels("test", "africa") if "UGA" in label.image.name]
    rows = [
        row(name, [label for label in uganda if label.plane == plane], model)
        for plane, (name, _) in _MEASURES.items()
    ]
    header = "Measured unaided", "Or a candidate", "Bias", "Mean error", "Calipers in the interval"
    show(("Uganda", *header), rows)
