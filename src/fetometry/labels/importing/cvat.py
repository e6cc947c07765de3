"""The format "CVAT for images 1.1": ellipses, polygons, lines, points, masks, boxes and tags."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from fetometry.labels.importing.drawings import (
    AnnotatedImage,
    Drawing,
    Figure,
    Painted,
    Polygons,
    Polyline,
    check_size,
    points_of,
)
from fetometry.labels.importing.folder import LabelFolder
from fetometry.labels.importing.image_files import ImageIndex
from fetometry.labels.importing.names import split_named_by
from fetometry.labels.importing.tracing import ImageSize, UnusableLabel, mask_of_runs
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Box, Ellipse

_ROOT_TAG = "annotations"
_START_BYTES = 1000
_UNTOUCHED_SOURCE = "auto"
"""A model drew it. CVAT changes this to "semi-auto" once someone edits the shape."""


def is_cvat(path: Path) -> bool:
    with path.open("rb") as file:
        return f"<{_ROOT_TAG}>".encode() in file.read(_START_BYTES)


def _ellipse(shape: Element) -> Ellipse:
    cx, cy, rx, ry = (float(shape.attrib[key]) for key in ("cx", "cy", "rx", "ry"))
    ((cx, cy),) = points_of((cx, cy)).tolist()
    return Ellipse(cx, cy, rx, ry, float(shape.get("rotation", 0)))  # Clockwise, as ours is.


def _painted(shape: Element, size: ImageSize) -> Painted:
    """CVAT stores only the box around a mask."""
    left, top, width, height = (
        round(float(shape.attrib[key])) for key in ("left", "top", "width", "height")
    )
    columns, rows = size
    box = Box(left, top, left + width, top + height)
    if box & Box(0, 0, columns, rows) != box:
        raise UnusableLabel("A mask reaches outside the image.")
    runs = [int(run) for run in shape.attrib["rle"].split(",")]
    mask = np.zeros((rows, columns), bool)
    mask[box.top : box.bottom, box.left : box.right] = mask_of_runs(runs, height, width)
    return Painted(mask)


def _figure(shape: Element, size: ImageSize) -> Figure | None:
    if shape.tag == "ellipse":
        return _ellipse(shape)
    if shape.tag == "mask":
        return _painted(shape, size)
    if shape.tag not in ("polygon", "polyline", "points"):
        return None
    points = points_of(map(float, re.split("[,;]", shape.attrib["points"])))
    return Polygons([points]) if shape.tag == "polygon" else Polyline(points)


def _is_ticked(shape: Element, attribute: str) -> bool:
    return shape.findtext(f"attribute[@name='{attribute}']", "").strip().lower() == "true"


def _drawings(image: Element, known: list[tuple[str, Element]], size: ImageSize) -> list[Drawing]:
    try:
        check_size((int(image.attrib["width"]), int(image.attrib["height"])), size)
        return [
            Drawing(
                structure,
                _figure(shape, size),
                is_by_model=shape.get("source") == _UNTOUCHED_SOURCE,
                is_forced=_is_ticked(shape, "forced"),
            )
            for structure, shape in known
        ]
    except (KeyError, ValueError, OverflowError) as error:
        raise UnusableLabel("A number of its annotation is missing or wrong.") from error


def _images_in(path: Path) -> list[Element]:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise UsageError(f"{path} is damaged, or is not XML: {error}.") from None
    images = root.findall("image")
    if root.tag != _ROOT_TAG or not images:
        raise UsageError(f'{path} lists no images. Export it as "CVAT for images 1.1".')
    return images


def read_cvat(path: Path, folder: LabelFolder) -> Iterator[AnnotatedImage]:
    index = ImageIndex(folder.images)
    for image in _images_in(path):
        known = []
        for shape in image:
            if structure := folder.structure(shape.get("label", "")):
                known.append((structure, shape))
        name, subset = image.get("name", ""), image.get("subset", "")
        file = index.find(name, path, [subset.casefold()])
        split = split_named_by([subset]) or folder.split_of(file, path)
        yield AnnotatedImage(name, file, partial(_drawings, image, known), split)
