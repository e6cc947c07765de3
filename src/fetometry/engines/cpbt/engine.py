"""The boosting-tree engine and its model file."""

import math
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.engines import model_files
from fetometry.engines.cpbt.finishing import Aligned, Aligner, Verifier
from fetometry.engines.cpbt.four_trees import LEAST_EVIDENCE, FourTrees
from fetometry.engines.cpbt.grids import Anatomy, working_frame
from fetometry.engines.cpbt.haar import CHANNEL_COLUMN, FEATURE_COLUMNS
from fetometry.engines.cpbt.regions import CHANNELS
from fetometry.engines.cpbt.search import AsPublished, Posteriors, Search
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.engines.protocol import Detection
from fetometry.model import scan_notices
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Frame, Shape, inverse
from fetometry.model.vocabulary import EngineName, Reason

_METHODS: dict[str, tuple[Any, ...]] = {
    "Aligned": (Aligned, Tree, Aligner, Verifier, Tree),
    "AsPublished": (AsPublished, Tree, Tree),
    "FourTrees": (FourTrees, Tree, Tree, Tree, Tree),
}
"""Each method, then the types of its parts, by the name that a model file gives it."""
_EVIDENCE_PER_LOGIT = 3
"""A verifier's log odds are too sure, so confidence takes this much as one."""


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
    arrays = {}
    for plane, detector in detectors.items():
        for number, field in enumerate(fields(detector.method)):
            part = getattr(detector.method, field.name)
            if part is not None:
                for name, array in part._asdict().items():
                    arrays[f"{plane}.{number}.{name}"] = array
    model_files.save_arrays(path, manifest, arrays)


def _is_consistent(tree: Tree) -> bool:
    """The compiled search trusts a tree's indices, so a damaged file must not reach it."""
    nodes, stumps = len(tree.priors), len(tree.votes)
    expected_shapes = {
        "first_stump": (nodes + 1,),
        "children": (nodes, 2),
        "priors": (nodes,),
        "features": (stumps, FEATURE_COLUMNS),
        "thresholds": (stumps,),
        "votes": (stumps, 2),
    }
    if any(getattr(tree, name).shape != shape for name, shape in expected_shapes.items()):
        return False
    inner_nodes = np.flatnonzero(np.diff(tree.first_stump))
    stumps_are_in_order = np.all(np.diff(tree.first_stump, prepend=0, append=stumps) >= 0)
    is_breadth_first = np.array_equal(tree.children[inner_nodes].ravel(), np.arange(1, nodes))
    features_fit = np.all(np.abs(tree.features[:, :CHANNEL_COLUMN]) <= 1)
    channels_exist = np.isin(tree.features[:, CHANNEL_COLUMN], range(CHANNELS)).all()
    return bool(stumps_are_in_order and is_breadth_first and features_fit and channels_exist)


def load_detectors(path: Path) -> dict[Plane, Detector]:
    manifest, arrays = model_files.load_arrays(path, EngineName.CPBT)

    def detector(plane: str) -> Detector:
        if manifest["format"] == 1:
            method_name, least_evidence = "FourTrees", LEAST_EVIDENCE[plane]
        else:
            method_name = manifest["methods"][plane]
            least_evidence = manifest["least_evidence"][plane]
        method, *kinds = _METHODS[method_name]
        parts = []
        for number, kind in enumerate(kinds):
            keys = [f"{plane}.{number}.{name}" for name in kind._fields]
            if keys[0] not in arrays:  # The method itself knows whether it can do without.
                break
            part = kind(*(arrays[key] for key in keys))
            if isinstance(part, Tree) and not _is_consistent(part):
                raise ValueError("inconsistent tree")
            parts.append(part)
        return Detector(Anatomy(**manifest["anatomies"][plane]), method(*parts), least_evidence)

    with model_files.reading_model(path):
        return {Plane(plane): detector(plane) for plane in manifest["anatomies"]}


class CpbtEngine:
    name = EngineName.CPBT
    needs_plane = True
    tells_views_apart = False
    gives_outlines = True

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
        shape, evidence = detector.detect(frame)
        least = detector.least_evidence
        if least is not None and evidence < least:
            raise NoMeasurement(Reason.NOT_FOUND, scan_notices.PLANE_NOT_FOUND(plane=plane))
        confidence = 1 / (1 + math.exp(-evidence / _EVIDENCE_PER_LOGIT))
        return Detection(plane, {plane.value: shape}, confidence, is_doubtful=least is None)

    def guess(self, frame: Frame, plane: Plane | None) -> Detection:
        assert plane is not None
        shape, _ = self.detectors[plane].detect(frame)
        return Detection(plane, {plane.value: shape}, confidence=0)
