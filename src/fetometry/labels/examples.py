"""Labels as training examples, in the product's caliper convention."""

from collections.abc import Iterable, Iterator

from fetometry.engines.protocol import Example
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Ellipse, Shapes
from fetometry.labels.format import Label
from fetometry.scans.reading import read

# From these sources' head marks out to the outer skull: along a and along b, as shares of b.
# benchmarks/skull_offset.py measures it on the train split.
_MID_BONE_OFFSETS = {"barcelona": (0.03, 0.02)}


def outer_skull_shapes(label: Label) -> Shapes:
    head = label.shapes.get("head")
    if not isinstance(head, Ellipse) or label.source not in _MID_BONE_OFFSETS:
        return label.shapes
    along_a, along_b = _MID_BONE_OFFSETS[label.source]
    a, b = head.a + along_a * head.b, head.b * (1 + along_b)
    return label.shapes | {"head": Ellipse(head.cx, head.cy, a, b, head.angle_deg)}


def examples(labels: Iterable[Label]) -> Iterator[Example]:
    for label in labels:
        shapes = outer_skull_shapes(label)
        try:
            frame = read(label.image).frame()
        except NoMeasurement as failure:
            raise UsageError(f"{label.image}: {failure}") from failure
        yield Example(frame, label.plane, shapes, label.patient, label.source, label.subplane)
