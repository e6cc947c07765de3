"""A last look at a long bone that may be abnormally short.

Such a bone is thick for its length, and the networks have seen few like it. Squeezed across its
shaft, it looks like those that they know, and its length stays the same.
"""

import math
from dataclasses import replace

import cv2
import numpy as np

from fetometry.engines.net.decoding import FAINT_LOGIT
from fetometry.engines.net.findings import Finding, finding_of
from fetometry.engines.net.layout import zoomed_view
from fetometry.engines.net.model import Model
from fetometry.engines.net.passes import Look, Viewer
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Floats, Frame, Shape, inverse

_SQUEEZED_THICKNESS = 0.6
_JUST_UNDER_THE_LIMIT = 0.01
"""Other things look more like a bone once squeezed, so this look gives only a candidate."""


def _squeezing(bone: Shape) -> Floats:
    """The map that thins a bone and leaves its ends where they are."""
    angle = math.radians(bone.angle_deg)
    across = np.array([-math.sin(angle), math.cos(angle)])
    linear = np.eye(2) - (1 - _SQUEEZED_THICKNESS) * np.outer(across, across)
    shift = bone.centre - linear @ bone.centre
    return np.column_stack([linear, shift])


def short_bone_finding(model: Model, frame: Frame, plane: Plane, whole: Look) -> Finding | None:
    """`whole` is the look at the whole frame, which says where the bone may be."""
    (structure,) = STRUCTURES[plane]
    rough = whole.fit(structure, FAINT_LOGIT)
    if rough is None:
        return None
    to_squeezed = _squeezing(rough.shape)
    squeezed = np.asarray(cv2.warpAffine(frame, to_squeezed, frame.shape[::-1]), np.uint8)
    viewer = Viewer(squeezed, model.outline)
    sighting = viewer.zoom(plane, viewer.look(zoomed_view(rough.shape)))
    if sighting is None:
        return None

    finding = finding_of(model, viewer, plane, sighting, [whole])
    outline = finding.outlines[structure]
    in_frame = replace(outline, shape=outline.shape.transformed(inverse(to_squeezed)))
    most_evidence = model.limits(plane).least_evidence - _JUST_UNDER_THE_LIMIT
    return replace(
        finding, outlines={structure: in_frame}, evidence=min(finding.evidence, most_evidence)
    )
