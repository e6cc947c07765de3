"""Labels that the outliner draws for its own training: missing shapes, and decoys.

A decoy is the outliner's best guess at a structure, on a scan that does not show it.
"""

from dataclasses import replace

import numpy as np

from fetometry.engines.net.findings import softmax
from fetometry.engines.net.layout import CLASSES, JUDGED
from fetometry.engines.net.passes import Forward, Viewer
from fetometry.engines.net.training.cavities import cavities_in
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.model.anatomy import STRUCTURES
from fetometry.model.geometry import Shapes

_LEAST_PROPOSED_SHARE = 0.015
_LEAST_DECOY_SHARE = 0.06
"""A decoy's radius, as a share of the scan's shorter side."""


def with_model_labels(
    scan: TrainingScan, forward: Forward, most_disagreement: float, needs_all: bool
) -> TrainingScan:
    """Give a scan without shapes the model's own, where two looks agree on them.

    Unless it `needs_all` of its view's structures, the one that is judged is enough.
    """
    example = scan.example
    if example.shapes or example.plane not in STRUCTURES:
        return scan
    sighting = Viewer(example.frame, forward).zoom(example.plane)
    outlines = sighting.outlines if sighting else {}
    shapes = {
        name: outline.shape
        for name, outline in outlines.items()
        if outline.disagreement <= most_disagreement
    }
    needed = STRUCTURES[example.plane] if needs_all else (JUDGED[example.plane],)
    if any(name not in shapes for name in needed):
        return scan
    return replace(scan, example=replace(example, shapes=shapes), is_model_labelled=True)


def _decoys(scan: TrainingScan, viewer: Viewer) -> Shapes:
    decoys = {}
    for plane, structure in JUDGED.items():
        if plane == scan.example.plane:
            continue
        found = viewer.whole.fit(structure, faintest_logit=-np.inf)
        if found and _LEAST_DECOY_SHARE < found.shape.radius / min(scan.example.frame.shape) < 1:
            decoys[structure] = found.shape
    return decoys


def with_decoys(scan: TrainingScan, forward: Forward) -> TrainingScan:
    return replace(scan, decoys=_decoys(scan, Viewer(scan.example.frame, forward)))


def with_false_findings(scan: TrainingScan, forward: Forward) -> TrainingScan:
    """Its decoys and cavities, and what the engine's own search would take for another view."""
    viewer = Viewer(scan.example.frame, forward)
    found: Shapes = {}
    for first in (viewer.whole, viewer.closer()):
        shares = dict(zip(CLASSES, softmax(first.class_logits), strict=True))
        for plane, structure in JUDGED.items():
            is_new = plane != scan.example.plane and structure not in found
            is_proposed = shares[plane] > _LEAST_PROPOSED_SHARE
            if is_new and is_proposed and (sighting := viewer.zoom(plane, first)):
                found[structure] = sighting.outlines[structure].shape
    cavities = cavities_in(scan.example.frame)
    return replace(scan, decoys=_decoys(scan, viewer), false_findings=found, cavities=cavities)
