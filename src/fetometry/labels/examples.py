"""Labels as training examples, in the product's caliper convention."""

from collections.abc import Iterable, Iterator

from fetometry.engines.protocol import Example
from fetometry.labels.format import Label
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.scans.reading import read


def examples(labels: Iterable[Label]) -> Iterator[Example]:
    for label in labels:
        try:
            frame = read(label.image).frame()
        except NoMeasurement as failure:
            raise UsageError(f"{label.image}: {failure}") from failure
        yield Example(
            frame,
            label.plane,
            label.outer_shapes,
            label.patient,
            label.source,
            label.subplane,
            label.landmarks,
        )
