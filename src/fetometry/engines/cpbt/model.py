"""A trained detector for each anatomy, and the file that holds them.

A detector's method is made of parts, such as trees, and each part is a tuple of arrays. The file
names an array by its plane, the number of its part and its field, as in `head.0.votes`.
"""

from collections.abc import Callable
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
from fetometry.engines.cpbt.search import AsPublished, BestFit, Posteriors, Search
from fetometry.engines.cpbt.tree import Tree, posteriors
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Frame, inverse
from fetometry.model.vocabulary import EngineName

Method = Aligned | AsPublished | FourTrees
_METHODS: dict[str, tuple[Callable[..., Method], tuple[Any, ...]]] = {
    "Aligned": (Aligned, (Tree, Aligner, Verifier, Tree)),
    "AsPublished": (AsPublished, (Tree, Tree)),
    "FourTrees": (FourTrees, (Tree, Tree, Tree, Tree)),
}
"""Each method and the types of its parts, by the name that a model file gives it."""


@dataclass(frozen=True, slots=True)
class Detector:
    anatomy: Anatomy
    method: Method
    least_evidence: float | None
    """Findings with lower log odds are refused. With None, nothing is."""

    def detect(self, frame: Frame, classify: Posteriors = posteriors) -> BestFit:
        working, to_working = working_frame(frame)
        found = self.method.find(Search(working, self.anatomy, classify))
        return found._replace(shape=found.shape.transformed(inverse(to_working)))


def _arrays_of(plane: Plane, method: Method) -> dict[str, np.ndarray]:
    arrays = {}
    for number, field in enumerate(fields(method)):
        part = getattr(method, field.name)
        if part is not None:
            for name, array in part._asdict().items():
                arrays[f"{plane}.{number}.{name}"] = array
    return arrays


def save_detectors(path: Path, detectors: dict[Plane, Detector]) -> None:
    manifest = model_files.new_manifest(
        EngineName.CPBT,
        anatomies={plane: asdict(each.anatomy) for plane, each in detectors.items()},
        methods={plane: type(each.method).__name__ for plane, each in detectors.items()},
        least_evidence={plane: each.least_evidence for plane, each in detectors.items()},
    )
    arrays: dict[str, np.ndarray] = {}
    for plane, detector in detectors.items():
        arrays |= _arrays_of(plane, detector.method)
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


def _stored_method(name: str, plane: str, arrays: dict[str, np.ndarray]) -> Method:
    method_type, part_types = _METHODS[name]
    parts = []
    for number, part_type in enumerate(part_types):
        keys = [f"{plane}.{number}.{field}" for field in part_type._fields]
        if keys[0] not in arrays:
            break  # The method's own type raises an error if it cannot do without this part.
        part = part_type(*(arrays[key] for key in keys))
        if isinstance(part, Tree) and not _is_consistent(part):
            raise ValueError("inconsistent tree")
        parts.append(part)
    return method_type(*parts)


def load_detectors(path: Path) -> dict[Plane, Detector]:
    manifest, arrays = model_files.load_arrays(path, EngineName.CPBT)

    def detector(plane: str) -> Detector:
        if manifest["format"] == 1:
            method_name, least_evidence = "FourTrees", LEAST_EVIDENCE[plane]
        else:
            method_name = manifest["methods"][plane]
            least_evidence = manifest["least_evidence"][plane]
        anatomy = Anatomy(**manifest["anatomies"][plane])
        return Detector(anatomy, _stored_method(method_name, plane, arrays), least_evidence)

    with model_files.reading_model(path):
        return {Plane(plane): detector(plane) for plane in manifest["anatomies"]}
