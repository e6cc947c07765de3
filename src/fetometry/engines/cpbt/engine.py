"""The boosting-tree engine and its model file."""

import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.engines import model_files
from fetometry.engines.cpbt.finishing import Aligned, Aligner, Judge
from fetometry.engines.cpbt.four_trees import LEAST_EVIDENCE, FourTrees
from fetometry.engines.cpbt.grids import Anatomy, working_frame
from fetometry.engines.cpbt.regions import CHANNELS
from fetometry.engines.cpbt.search import AsPublished, Posteriors, Search
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.protocol import Detection
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Frame, Shape, inverse
from fetometry.model.vocabulary import EngineName, Reason

_METHODS: dict[str, tuple[Any, ...]] = {
    "Aligned": (Aligned, Tree, Aligner, Judge),
    "AsPublished": (AsPublished, Tree, Tree),
    "FourTrees": (FourTrees, Tree, Tree, Tree, Tree),
}
"""Each method, then its parts."""


@dataclass(frozen=True, slots=True)
class Detector:
    anatomy: Anatomy
    method: Aligned | AsPublished | FourTrees
    least_evidence: float | None
    """None refuses nothing."""

    def detect(self, frame: Frame, classify: Posteriors = posteriors) -> tuple[Shape, float]:
        """The likeliest anatomy, and its log odds, however low."""
        working, to_working = working_frame(frame)
        shape, evidence = self.method.find(Search(working, self.anatomy, classify))
        return shape.transformed(inverse(to_working)), evidence


def save_detectors(path: Path, detectors: dict[Plane, Detector]) -> None:
    manifest = model_files.new_manifest(
        EngineName.CPBT,
        anatomies={plane: asdict(each.anatomy) for plane, each in detectors.items()},
        methods={plane: type(each.method).__name__ for plane, each in detectors.items()},
        least_evidence={plane: each.least_evidence for plane, each in detectors.items()},
    )
    arrays = {
        f"{plane}.{number}.{name}": array
        for plane, detector in detectors.items()
        for number, part in enumerate(fields(detector.method))
        for name, array in getattr(detector.method, part.name)._asdict().items()
    }
    model_files.save_arrays(path, manifest, arrays)


def _check(tree: Tree) -> None:
    """The compiled search trusts a tree's indices, so a damaged file must not reach it."""
    nodes, stumps = len(tree.priors), len(tree.votes)
    inner = np.flatnonzero(np.diff(tree.first_stump))
    shapes = (nodes + 1,), (nodes, 2), (nodes,), (stumps, 9), (stumps,), (stumps, 2)
    if not (
        tuple(array.shape for array in tree) == shapes
        and np.all(np.diff(tree.first_stump, prepend=0, append=stumps) >= 0)
        and np.array_equal(tree.children[inner].ravel(), np.arange(1, nodes))
        and np.all(np.abs(tree.features[:, :8]) <= 1)
        and np.isin(tree.features[:, 8], range(CHANNELS)).all()
    ):
        raise ValueError("inconsistent tree")


def load_detectors(path: Path) -> dict[Plane, Detector]:
    manifest, arrays = model_files.load_arrays(path, EngineName.CPBT)

    def detector(plane: str) -> Detector:
        is_format_1 = manifest["format"] == 1
        method, *kinds = _METHODS["FourTrees" if is_format_1 else manifest["methods"][plane]]
        parts = [
            kind(*(arrays[f"{plane}.{number}.{name}"] for name in kind._fields))
            for number, kind in enumerate(kinds)
        ]
        for tree in (part for part in parts if isinstance(part, Tree)):
            _check(tree)
        least = (LEAST_EVIDENCE if is_format_1 else manifest["least_evidence"])[plane]
        return Detector(Anatomy(**manifest["anatomies"][plane]), method(*parts), least)

    with model_files.reading_model(path):
        return {Plane(plane): detector(plane) for plane in manifest["anatomies"]}


class CpbtEngine:
    name = EngineName.CPBT
    needs_plane, tells_views_apart, gives_outlines = True, False, True

    def __init__(self, path: Path) -> None:
        self.detectors = load_detectors(path)
        self.structures: tuple[str, ...] = tuple(self.detectors)
        self.model_id = model_files.model_id(self.name, path.read_bytes())

    def check(self, plane: Plane | None) -> None:
        if plane not in self.detectors:
            planes = " or ".join(self.detectors)
            raise UsageError(f"The cpbt engine must be told the view. Give --plane {planes}.")

    def detect(
        self, frame: Frame, plane: Plane | None, previous: Detection | None = None
    ) -> Detection:
        assert plane is not None
        detector = self.detectors[plane]
        (shape, evidence), least = detector.detect(frame), detector.least_evidence
        if least is not None and evidence < least:
            message = f"No {plane} was found. Check --plane, or try the default engine."
            raise NoMeasurement(Reason.NOT_FOUND, message)
        confidence = 1 / (1 + math.exp(-evidence / 3))
        return Detection(plane, {plane.value: shape}, confidence, is_doubtful=least is None)
