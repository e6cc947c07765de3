"""The boosting-tree engine and its model file."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np

from fetometry.anatomy import Plane
from fetometry.engines import model_files
from fetometry.engines.cpbt.grids import STAGES, Anatomy
from fetometry.engines.cpbt.regions import CHANNELS
from fetometry.engines.cpbt.search import Detector, detect
from fetometry.engines.cpbt.tree import Tree
from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement, UsageError
from fetometry.geometry import Frame
from fetometry.vocabulary import EngineName, Reason

_MIN_EVIDENCE = {Plane.HEAD: -3.0, Plane.ABDOMEN: -0.5, Plane.FEMUR: -3.0}
"""Each refuses 2 to 3% of the scans of patients held out of training."""


def save_detectors(path: Path, detectors: dict[Plane, Detector]) -> None:
    anatomies = {plane: asdict(detector.anatomy) for plane, detector in detectors.items()}
    arrays = {
        f"{plane}.{stage}.{field}": array
        for plane, detector in detectors.items()
        for stage, tree in enumerate(detector.trees)
        for field, array in tree._asdict().items()
    }
    model_files.save_arrays(
        path, model_files.new_manifest(EngineName.CPBT, anatomies=anatomies), arrays
    )


def _checked(tree: Tree) -> Tree:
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
    return tree


def load_detectors(path: Path) -> dict[Plane, Detector]:
    manifest, arrays = model_files.load_arrays(path, EngineName.CPBT)

    def tree(plane: str, stage: int) -> Tree:
        return _checked(Tree(*(arrays[f"{plane}.{stage}.{field}"] for field in Tree._fields)))

    with model_files.reading_model(path):
        return {
            Plane(plane): Detector(
                Anatomy(**anatomy), tuple(tree(plane, s) for s in range(len(STAGES) + 1))
            )
            for plane, anatomy in manifest["anatomies"].items()
        }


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
        shape, evidence = detect(frame, self.detectors[plane])
        if evidence < _MIN_EVIDENCE[plane]:
            message = f"No {plane} was found. Check --plane, or try the default engine."
            raise NoMeasurement(Reason.NOT_FOUND, message)
        return Detection(plane, {plane.value: shape}, confidence=1 / (1 + math.exp(-evidence / 3)))
