"""Shapes where no finding should be: anywhere in a scan, or on part of the true anatomy."""

import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net.training.scans import TrainingScan
from fetometry.model.geometry import Ellipse, Frame, Segment, Shape

_TRIED_LINES = 30
_WALL_POINTS = 64
_SIDE_OF_LINE = 0.12
"""A line is compared with the tissue this share of its half length above and below it."""


def _contrast(frame: Frame, line: Segment) -> float:
    """How much brighter a line is than the brighter of its two sides."""
    step = np.array([0, _SIDE_OF_LINE * line.radius])
    points = line.outline(16)
    places = np.stack([points, points - step, points + step])
    rows, columns = frame.shape
    x, y = np.clip(places, 0, (columns - 1, rows - 1)).astype(int).T
    on, above, below = frame[y, x].mean(0).tolist()
    return float(on - max(above, below))


def anywhere(rng: Rng, scan: TrainingScan, is_bone: bool) -> Shape:
    """A shape at random in a scan. A bone is laid along a bright line."""
    box = scan.box
    radius = rng.uniform(0.08, 0.45) * min(box.width, box.height)
    places = rng.uniform((0.25, 0.1), (0.75, 0.75), (_TRIED_LINES, 2))
    centres = (places * (box.width, box.height) + (box.left, box.top)).tolist()
    if not is_bone:
        cx, cy = centres[0]
        return Ellipse(cx, cy, radius, 0.85 * radius, rng.normal(0, 25))
    lines = [Segment.around(cx, cy, radius, rng.normal(0, 22)) for cx, cy in centres]
    return max(lines, key=lambda line: _contrast(scan.example.frame, line))


def along_the_wall(rng: Rng, outline: Ellipse) -> Segment:
    """A chord of the near or the far wall, where a skull or a rib is as bright as a femur."""
    points = outline.outline(_WALL_POINTS)
    is_near = chance(rng, 0.6)
    _, depths = points.T
    middle = int(depths.argmin() if is_near else depths.argmax())
    middle += int(rng.integers(-3, 4))
    reach = int(rng.integers(3, 9))
    ends = points.take([middle - reach, middle + reach], axis=0, mode="wrap")
    ends += rng.uniform(0, 0.06) * (outline.centre - ends)
    return Segment(*ends.ravel().tolist())


def wrongly_sized(rng: Rng, shape: Shape) -> Shape:
    """Far too small or too large, and often with one edge or end in the right place."""
    factor = rng.uniform(0.45, 0.68) if chance(rng, 0.6) else rng.uniform(1.5, 2)
    edge = shape.outline(2 if isinstance(shape, Segment) else 16)
    towards_edge = edge[rng.integers(len(edge))] - shape.centre
    cx, cy = (shape.centre + (1 - factor) * rng.uniform(0.3, 1) * towards_edge).tolist()
    if isinstance(shape, Segment):
        return Segment.around(cx, cy, factor * shape.radius, shape.angle_deg)
    return Ellipse(cx, cy, factor * shape.a, factor * shape.b, shape.angle_deg)


def part_of(rng: Rng, bone: Segment) -> Segment:
    """From one of a bone's ends to a point well short of the other."""
    start, end = rng.permutation(bone.ends)
    stop = start + rng.uniform(0.4, 0.75) * (end - start)
    return Segment(*start.tolist(), *stop.tolist())
