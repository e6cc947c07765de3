"""The content items that our structured reports are made of."""

from collections.abc import Iterable

import numpy as np
from highdicom import sr
from pydicom import uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.model.anatomy import MEASURES
from fetometry.model.biometry import caliper
from fetometry.model.geometry import Segment
from fetometry.results import Result

DCM = codes.DCM
CONTAINS, INFERRED, MODIFIER = "CONTAINS", "INFERRED FROM", "HAS CONCEPT MOD"
CONTEXT, PROPERTY = "HAS OBS CONTEXT", "HAS PROPERTIES"
_SINGLE_FRAME_CLASSES = (
    uid.UltrasoundImageStorage,
    uid.SecondaryCaptureImageStorage,
    "1.2.840.10008.5.1.4.1.1.6",  # Ultrasound Image, retired
)

Item = sr.ContentItem


def with_children(parent: Item, children: Iterable[Item]) -> Item:
    if children := list(children):
        parent.ContentSequence = sr.ContentSequence(children)
    return parent


def container(name: Code, children: Iterable[Item]) -> list[Item]:
    """A list of one container, or of none if it would be empty."""
    item = with_children(sr.ContainerContentItem(name, False, relationship_type=CONTAINS), children)
    return [item] if "ContentSequence" in item else []


def number(name: Code, value: float, unit: Code, *children: Item, link: str = CONTAINS) -> Item:
    item = sr.NumContentItem(name, round(value, 3), unit, relationship_type=link)
    return with_children(item, children)


def equation(code: Code) -> Item:
    return sr.CodeContentItem(DCM.Equation, code, INFERRED)


def citation(text: str) -> Item:
    return sr.TextContentItem(DCM.EquationCitation, text, INFERRED)


def image(elements: dict[str, str], link: str, frame: int | None = None) -> Item:
    sop_class = elements["SOPClassUID"]
    # Only a class that can have several frames may have one named, whatever its header counts.
    frames = None if frame is None or sop_class in _SINGLE_FRAME_CLASSES else frame + 1
    return sr.ImageContentItem(
        DCM.SourceOfMeasurement,
        sop_class,
        elements["SOPInstanceUID"],
        frames,
        relationship_type=link,
    )


def calipers(name: str, result: Result) -> Item:
    """Where on its image a length was read."""
    header = result.origin.header
    scale = result.mm_per_pixel
    structure, kind = MEASURES[name].reading
    assert header and scale
    shape = caliper(result.shapes[structure], kind, scale.y / scale.x)
    if isinstance(shape, Segment):
        graphic, points, traced = "POLYLINE", shape.ends, shape.ends
    else:
        graphic = "ELLIPSE"
        points = np.concatenate([shape.major_axis.ends, shape.minor_axis.ends])
        traced = np.concatenate([shape.outline(), shape.outline()[:1]])
    points = points + 0.5  # DICOM counts from the first pixel's outer corner.
    limits = int(header.elements["Columns"]), int(header.elements["Rows"])
    if (points < 0).any() or (points > limits).any():
        # Coordinates must lie on the image, so draw as much of the shape as does.
        graphic, points = "POLYLINE", np.clip(traced + 0.5, 0, limits)
    return with_children(
        sr.ScoordContentItem(DCM.SourceOfMeasurement, graphic, points, relationship_type=INFERRED),
        [image(header.elements, "SELECTED FROM", result.frame)],
    )
