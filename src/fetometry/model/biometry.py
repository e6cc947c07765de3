"""Shapes to values, and to the calipers that show them. Everything that measures comes here."""

from fetometry.model.anatomy import MEASURES, Caliper, Reading
from fetometry.model.geometry import Ellipse, Segment, Shape, Shapes, affine

_AXES = (Caliper.LONG_AXIS, Caliper.SHORT_AXIS)


def _read(shapes: Shapes, reading: Reading) -> float | None:
    structure, kind = reading
    match shapes.get(structure), kind:
        case Segment() as line, Caliper.LENGTH:
            return line.length
        case Ellipse() as ellipse, Caliper.PERIMETER:
            return ellipse.perimeter
        case Ellipse() as ellipse, Caliper.LONG_AXIS:
            return 2 * ellipse.a
        case Ellipse() as ellipse, Caliper.SHORT_AXIS:
            return 2 * ellipse.b
        case Ellipse() as ellipse, Caliper.RADIUS:
            return ellipse.a
        case Ellipse() as ellipse, Caliper.AREA:
            return ellipse.area
    return None


def biometry(shapes: Shapes) -> dict[str, float]:
    """Lengths, in the shapes' own unit, and ratios. Both axes must have the same unit."""
    values = {}
    for name, measure in MEASURES.items():
        if measure.structure not in shapes:
            continue
        value = _read(shapes, measure.reading)
        whole = _read(shapes, measure.over) if measure.over else 1
        if value and whole:
            values[name] = value / whole * 100 if measure.is_percent else value / whole
    return values


def radii(shapes: Shapes) -> dict[str, float]:
    """All that may be said of a shape that marks where a structure is, but not its outline."""
    return {f"{name}_radius": shape.radius for name, shape in shapes.items()}


def caliper(shape: Shape, kind: Caliper, aspect: float = 1.0) -> Shape:
    """The line or outline along which a value is read, on pixels `aspect` times as tall as wide."""
    if isinstance(shape, Segment) or kind not in _AXES:
        return shape
    # With pixels that are not square, the true axes are not those of the ellipse on the image.
    true = shape.transformed(affine(1, aspect))
    axis = true.major_axis if kind == Caliper.LONG_AXIS else true.minor_axis
    return axis.transformed(affine(1, 1 / aspect))


def calipers(shapes: Shapes, aspect: float = 1.0) -> list[Shape]:
    """What to draw: each shape, and those of its axes that are measured."""
    readings: list[Reading] = []
    for measure in MEASURES.values():
        for reading in (measure.reading, measure.over):
            if reading and reading not in readings:
                readings.append(reading)
    axes = [
        caliper(shapes[name], kind, aspect)
        for name, kind in readings
        if name in shapes and kind in _AXES
    ]
    return [*shapes.values(), *axes]
