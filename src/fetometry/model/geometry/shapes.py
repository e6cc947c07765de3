"""Segments and ellipses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Self

import numpy as np

from fetometry.model.geometry.arrays import Floats
from fetometry.model.geometry.maps import affine, moved

_OFF_CENTRE = 1e-6
"""Keeps the very centre of an ellipse, which has no nearest point, from dividing by zero."""


class Drawn:
    """The base by which the JSON decoder knows a shape, since it cannot take a union of two."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Segment(Drawn):
    """A straight line, such as a femur's shaft, in pixels of the stored image.

    Args:
        x1: How far right its first end is. The centre of the first pixel is at (0, 0).
        y1: How far down its first end is.
        x2: The same for its other end.
        y2: The same for its other end.

    Raises:
        ValueError: The ends are the same, or are not finite.

    Example:
        >>> bone = fetometry.Segment(10, 20, 40, 60)
        >>> bone.length, bone.centre
        (50.0, (25.0, 40.0))
    """

    x1: float
    y1: float
    x2: float
    y2: float

    def __post_init__(self) -> None:
        if not 0 < self.length < math.inf:
            raise ValueError("a segment needs two different, finite ends")

    @classmethod
    def around(cls, cx: float, cy: float, half_length: float, angle_deg: float) -> Self:
        """The segment with its centre at (`cx`, `cy`), which runs towards `angle_deg`."""
        dx = half_length * math.cos(math.radians(angle_deg))
        dy = half_length * math.sin(math.radians(angle_deg))
        return cls(cx - dx, cy - dy, cx + dx, cy + dy)

    @property
    def length(self) -> float:
        """In pixels."""
        return math.hypot(self.x2 - self.x1, self.y2 - self.y1)

    @property
    def centre(self) -> tuple[float, float]:
        """As (x, y)."""
        return (self.x1 + self.x2) / 2, (self.y1 + self.y2) / 2

    @property
    def radius(self) -> float:
        """Half its length."""
        return self.length / 2

    @property
    def angle_deg(self) -> float:
        """Its direction, turning from right towards down, below 180."""
        return math.degrees(math.atan2(self.y2 - self.y1, self.x2 - self.x1)) % 180

    @property
    def ends(self) -> Floats:
        """As two rows of (x, y)."""
        return np.array([[self.x1, self.y1], [self.x2, self.y2]])

    def outline(self, count: int = 64) -> Floats:
        """`count` points along it, as rows of (x, y)."""
        return np.linspace((self.x1, self.y1), (self.x2, self.y2), count)

    def transformed(self, matrix: Floats) -> "Segment":
        """Moved by a 2x3 affine matrix."""
        return Segment(*moved(self.ends, matrix).ravel().tolist())

    def signed_distance(self, x: Floats, y: Floats) -> Floats:
        """From each point (`x`, `y`) to the nearest point of the segment, which has no inside."""
        dx, dy = self.x2 - self.x1, self.y2 - self.y1
        along = np.clip(((x - self.x1) * dx + (y - self.y1) * dy) / self.length**2, 0, 1)
        distance: Floats = np.hypot(x - self.x1 - along * dx, y - self.y1 - along * dy)
        return distance


@dataclass(frozen=True, slots=True)
class Ellipse(Drawn):
    """An outline, such as a skull's, in pixels of the stored image.

    Args:
        cx: How far right its centre is. The centre of the first pixel is at (0, 0).
        cy: How far down its centre is.
        a: The long semi-axis. If `b` is given longer, the two are swapped.
        b: The short semi-axis.
        angle_deg: The direction of `a`, turning from right towards down. It is kept below 180.

    Raises:
        ValueError: A semi-axis is not positive, or a value is not finite.

    Example:
        >>> head = fetometry.Ellipse(cx=400, cy=270, a=200, b=160)
        >>> round(head.perimeter, 1), head.minor_axis.length
        (1134.5, 320.0)
    """

    cx: float
    cy: float
    a: float
    b: float
    angle_deg: float = 0.0

    def __post_init__(self) -> None:
        a, b, angle_deg = self.a, self.b, self.angle_deg
        if not (a > 0 and b > 0 and math.isfinite(self.cx + self.cy + a + b + angle_deg)):
            raise ValueError("an ellipse needs finite values and positive semi-axes")
        if a < b:
            object.__setattr__(self, "a", b)
            object.__setattr__(self, "b", a)
            angle_deg += 90
        object.__setattr__(self, "angle_deg", angle_deg % 180 % 180)  # -1e-20 % 180 is 180

    @classmethod
    def from_moments(cls, cx: float, cy: float, moments: Floats) -> Self:
        """The ellipse with its centre at (`cx`, `cy`), whose `moments` are the given matrix."""
        (xx, xy), (_, yy) = moments.tolist()
        # The eigenvalues, which are the squared semi-axes, lie this far to each side of their mean.
        mean = (xx + yy) / 2
        half_gap = math.hypot((xx - yy) / 2, xy)
        angle_deg = math.degrees(math.atan2(2 * xy, xx - yy) / 2)
        return cls(cx, cy, math.sqrt(mean + half_gap), math.sqrt(mean - half_gap), angle_deg)

    @property
    def centre(self) -> tuple[float, float]:
        """As (x, y)."""
        return self.cx, self.cy

    @property
    def radius(self) -> float:
        """The long semi-axis."""
        return self.a

    @property
    def perimeter(self) -> float:
        """Ramanujan's approximation: within 0.0001% for axis ratios of 0.6 and up."""
        a, b = self.a, self.b
        return math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b)))

    @property
    def area(self) -> float:
        """In square pixels."""
        return math.pi * self.a * self.b

    @property
    def major_axis(self) -> Segment:
        """The longest diameter."""
        return Segment.around(self.cx, self.cy, self.a, self.angle_deg)

    @property
    def minor_axis(self) -> Segment:
        """The shortest diameter."""
        return Segment.around(self.cx, self.cy, self.b, self.angle_deg + 90)

    @property
    def semi_axes(self) -> Floats:
        """The two semi-axes as rows of (x, y)."""
        cos = math.cos(math.radians(self.angle_deg))
        sin = math.sin(math.radians(self.angle_deg))
        return np.array([[self.a * cos, self.a * sin], [-self.b * sin, self.b * cos]])

    @property
    def moments(self) -> Floats:
        """The 2x2 matrix with eigenvalues a² and b². Unlike the angle, it can be averaged."""
        axes = self.semi_axes
        return axes.T @ axes

    def outline(self, count: int = 64) -> Floats:
        """`count` points along it, as rows of (x, y)."""
        turn = np.arange(count) * (2 * math.pi / count)
        unit_circle = np.stack([np.cos(turn), np.sin(turn)], axis=1)
        points: Floats = unit_circle @ self.semi_axes + self.centre
        return points

    def transformed(self, matrix: Floats) -> "Ellipse":
        """Moved by a 2x3 affine matrix."""
        cx, cy = (matrix @ (self.cx, self.cy, 1)).tolist()
        linear = matrix[:, :2]
        return Ellipse.from_moments(cx, cy, linear @ self.moments @ linear.T)

    def grown(self, margin: float) -> "Ellipse":
        """With each semi-axis longer by `margin` pixels."""
        return Ellipse(self.cx, self.cy, self.a + margin, self.b + margin, self.angle_deg)

    def signed_distance(self, x: Floats, y: Floats) -> Floats:
        """From each point (`x`, `y`) to the outline, negative inside. Exact only near it."""
        cos = math.cos(math.radians(self.angle_deg))
        sin = math.sin(math.radians(self.angle_deg))
        u = ((x - self.cx) * cos + (y - self.cy) * sin) / self.a + _OFF_CENTRE
        v = ((y - self.cy) * cos - (x - self.cx) * sin) / self.b
        level = np.sqrt(u * u + v * v)
        distance: Floats = (level - 1) * level / np.sqrt((u / self.a) ** 2 + (v / self.b) ** 2)
        return distance


Shape = Ellipse | Segment
if TYPE_CHECKING:
    Shapes = dict[str, Shape]
else:
    Shapes = dict[str, Drawn]


def aligned_ends(segments: Sequence[Shape]) -> Floats:
    """(segments, 2, 2): each one's ends, in the order that points the same way as the first."""
    ends = np.array([segment.outline(2) for segment in segments])
    directions = ends[:, 1] - ends[:, 0]
    is_reversed = directions @ directions[0] <= 0
    ends[is_reversed] = ends[is_reversed, ::-1]
    return ends


def mean_shape(shapes: Sequence[Shape]) -> Shape:
    """The mean of some ellipses, or of some segments."""
    ellipses = [shape for shape in shapes if isinstance(shape, Ellipse)]
    if not ellipses:
        return Segment(*aligned_ends(shapes).mean(0).ravel().tolist())
    count = len(ellipses)
    cx = sum(ellipse.cx for ellipse in ellipses) / count
    cy = sum(ellipse.cy for ellipse in ellipses) / count
    moments = np.add.reduce([ellipse.moments for ellipse in ellipses]) / count
    return Ellipse.from_moments(cx, cy, moments)


def transformed(shapes: Shapes, matrix: Floats) -> Shapes:
    return {name: shape.transformed(matrix) for name, shape in shapes.items()}


def enlarged(shape: Shape, factor: float) -> Shape:
    """So many times as large, about its own centre."""
    cx, cy = shape.centre
    return shape.transformed(affine(factor, factor, (1 - factor) * cx, (1 - factor) * cy))


def _rounded(shape: Shape) -> Shape:
    values = [round(getattr(shape, field.name), 2) for field in fields(shape)]
    return type(shape)(*values)


def rounded_shapes(shapes: Shapes) -> Shapes:
    """To a hundredth of a pixel, as they are stored."""
    return {name: _rounded(shape) for name, shape in shapes.items()}
