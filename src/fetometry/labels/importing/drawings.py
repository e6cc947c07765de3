"""What any format says of one image, and the label that it comes to."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fetometry.labels.format import MODEL_LABELLED, Label
from fetometry.labels.importing.image_files import NotFound
from fetometry.labels.importing.names import VIEW_OF
from fetometry.labels.importing.tracing import (
    ImageSize,
    Mask,
    UnusableLabel,
    check_is_filled,
    edge_of,
    ellipse_through,
    main_piece,
    pen_line,
    segment_along,
    without_straight_cuts,
)
from fetometry.model.anatomy import LINES, Plane
from fetometry.model.errors import NoMeasurement
from fetometry.model.geometry import Box, Ellipse, Floats, Scale, Segment, Shape, Shapes
from fetometry.reports.masks import CORNER_TO_CENTRE_PX
from fetometry.scans.reading import read

_LEAST_RADIUS_PX = 3
_ENDS_OF_A_BONE = 2
_FURTHEST_PX = 1e6


@dataclass(frozen=True, slots=True)
class Polygons:
    pieces: list[Floats]


@dataclass(frozen=True, slots=True)
class Polyline:
    points: Floats


@dataclass(frozen=True, slots=True)
class Painted:
    mask: Mask


Figure = Ellipse | Polygons | Polyline | Painted


@dataclass(frozen=True, slots=True)
class Drawing:
    structure: str
    figure: Figure | None
    """None for a box or a tag, which gives the view and no shape."""
    is_by_model: bool = False
    is_forced: bool = False


@dataclass(frozen=True, slots=True)
class AnnotatedImage:
    name: str
    """As the annotations have it."""
    path: Path | NotFound
    drawings: Callable[[ImageSize], Iterable[Drawing]]
    """Given the image's true size. They are made on demand, since masks are large."""
    split: str = ""


def points_of(numbers: Iterable[float]) -> Floats:
    """From x and y by turns, as COCO and CVAT count them."""
    coordinates = np.array(list(numbers), float)
    are_pairs = len(coordinates) > 0 and len(coordinates) % 2 == 0
    are_possible = (np.abs(coordinates) < _FURTHEST_PX).all()
    if not (are_pairs and are_possible):
        raise UnusableLabel("A shape's points are not pairs of numbers.")
    if coordinates.max() <= 1:
        raise UnusableLabel("Its coordinates run from 0 to 1. Give them in pixels.")
    points: Floats = coordinates.reshape(-1, 2) - CORNER_TO_CENTRE_PX
    return points


def check_size(stated: ImageSize, true: ImageSize) -> None:
    """Shapes that were drawn on a resized copy would give wrong lengths."""
    if stated != true:
        raise UnusableLabel("It was labelled at another size than its image has.")


def _bone(figure: Figure, structure: str) -> Segment:
    match figure:
        case Ellipse():
            return figure.major_axis
        case Polyline(points):
            if np.array_equal(points[0], points[-1]):
                return segment_along(points, structure)
            return Segment(*points[0].tolist(), *points[-1].tolist())
        case Polygons(pieces):
            return segment_along(main_piece(pieces, structure), structure)
        case Painted(mask):
            return segment_along(edge_of(mask, structure), structure)


def _traced(figure: Figure, size: ImageSize, structure: str) -> tuple[Shape, Floats | None]:
    """The shape to measure, and the edge of the region that it was fitted to, if any."""
    if structure in LINES:
        return _bone(figure, structure), None
    match figure:
        case Ellipse():
            return figure, None
        case Polyline(points):
            return ellipse_through(points, size, structure), None
        case Polygons(pieces):
            edge = main_piece(pieces, structure)
        case Painted(mask):
            line = pen_line(mask)
            if line is not None:
                return ellipse_through(line, size, structure), None
            edge = edge_of(mask, structure)
            check_is_filled(mask, edge, structure)
    return ellipse_through(without_straight_cuts(edge), size, structure), edge


def _check_place(shape: Shape, size: ImageSize, structure: str) -> None:
    """Coordinates that are shares of the image, or are of another image, come to this."""
    is_on_image = Box(0, 0, *size).holds(np.array([shape.centre])).all()
    if shape.radius < _LEAST_RADIUS_PX or not is_on_image:
        raise UnusableLabel(f"The {structure} is tiny, or is off the image. Give it in pixels.")


def _size_and_scale(image: Path) -> tuple[ImageSize, Scale | None]:
    try:
        scan = read(image)
        rows, columns = scan.frame().shape
    except NoMeasurement as failure:
        raise UnusableLabel(f"Its image cannot be read: {failure}") from failure
    if scan.frame_count > 1:
        raise UnusableLabel("It is a clip. Label its frames as separate images.")
    if any(pane.aspect != 1 for pane in scan.panes):
        raise UnusableLabel("Its pixels are not square.")
    scale = scan.panes[0].scale if len(scan.panes) == 1 else None
    return (columns, rows), scale


def _plane_of(drawings: list[Drawing]) -> Plane:
    """A structure of the user's own names no plane."""
    planes = {VIEW_OF[each.structure] for each in drawings if each.structure in VIEW_OF}
    if any(each.structure == Plane.OTHER for each in drawings):
        planes.add(Plane.OTHER)
    if len(planes) > 1:
        raise UnusableLabel(f"It is labelled as several views: {', '.join(sorted(planes))}.")
    return planes.pop() if planes else Plane.OTHER


def _with_ends_joined(drawings: list[Drawing]) -> list[Drawing]:
    """A bone's two ends may each be a shape of its own."""
    joined = []
    ends = defaultdict(list)
    for drawing in drawings:
        figure = drawing.figure
        if drawing.structure in LINES and isinstance(figure, Polyline) and len(figure.points) == 1:
            ends[drawing.structure].append((drawing, figure.points))
        else:
            joined.append(drawing)
    for structure, marks in ends.items():
        if len(marks) != _ENDS_OF_A_BONE:
            raise UnusableLabel(f"The {structure} should be marked at each of its two ends.")
        (first, start), (_, end) = marks
        joined.append(replace(first, figure=Polyline(np.concatenate([start, end]))))
    return joined


def label_of(annotated: AnnotatedImage, source: str) -> Label:
    """Raises `UnusableLabel` where a doubtful reading would give a wrong reference."""
    if isinstance(annotated.path, NotFound):
        raise UnusableLabel(annotated.path)
    size, scale = _size_and_scale(annotated.path)
    drawings = _with_ends_joined(list(annotated.drawings(size)))
    if not drawings:
        raise UnusableLabel("Nothing that fetometry knows is labelled on it.")
    if any(drawing.is_forced for drawing in drawings):
        raise UnusableLabel("Its shape is a forced guess.")
    plane = _plane_of(drawings)
    shapes: Shapes = {}
    edges = {}
    for drawing in drawings:
        name = drawing.structure
        if drawing.figure is None or name == Plane.OTHER:
            continue
        shape, edge = _traced(drawing.figure, size, name)
        if shapes.setdefault(name, shape) != shape:
            raise UnusableLabel(f"It has more than one {name}.")
        _check_place(shape, size, name)
        if edge is not None:
            edges[name] = edge.astype(np.float32)
    if any(drawing.is_by_model for drawing in drawings):
        source = MODEL_LABELLED
    return Label(
        image=annotated.path,
        split=annotated.split,
        source=source,
        patient=str(annotated.path),
        plane=plane,
        subplane=None,
        scale=scale,
        shapes=shapes,
        edges=edges,
    )
