"""A shape for a frame in which the usual search outlines nothing, however faint it is."""

import math

from fetometry.engines.net.findings import class_shares
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Viewer
from fetometry.engines.protocol import Detection
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Frame


def faintest_detection(model: Model, frame: Frame, given: Plane | None) -> Detection | None:
    """From the first look that shows any trace of a view, the likeliest view first."""
    viewer = Viewer(frame, model.outline, model.meaning.crops_screen)
    shares = class_shares(model, [viewer.whole])
    planes = [given] if given else sorted(model.planes, key=shares.__getitem__, reverse=True)
    looks = viewer.whole, viewer.mirrored(), viewer.closer()
    for plane in planes:
        for look in looks:
            fits = {name: look.fit(name, faintest_logit=-math.inf) for name in STRUCTURES[plane]}
            if shapes := {name: fit.shape for name, fit in fits.items() if fit}:
                return Detection(plane, shapes, confidence=0)
    return None
