"""The net engine's model file: the outliner as ONNX, with the judge and a manifest inside it."""

import hashlib
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from fetometry.engines import model_files
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Floats, Frame
from fetometry.model.vocabulary import EngineName, Subplane
from fetometry.serialising import from_plain

# ONNX Runtime reads this as it is imported. Otherwise it may report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

MANIFEST_KEY = "fetometry"
JUDGE_MARK = b"fetometry judge:"
"""Starts a tensor's raw data. Then come 8 bytes of length, and the judge's own ONNX file."""
UNSIGNED = "-" * 64
"""Stands in the place of the checksum while that is worked out."""


@dataclass(frozen=True, slots=True)
class Meaning:
    """What the outputs stand for. The defaults are format 1's, whose files did not say."""

    classes: tuple[str | None, ...] = ("head", "abdomen", "femur", "thorax", "other", None)
    maps: tuple[str, ...] = ("head", "abdomen", "thorax", "heart", "femur", "femur-ends")
    subplanes: tuple[Subplane, ...] = (
        Subplane.THALAMIC,
        Subplane.VENTRICULAR,
        Subplane.CEREBELLAR,
        Subplane.OTHER,
    )
    judged: tuple[str, ...] = ()
    """The views that the judge speaks on."""
    crops_screen: bool = False


@dataclass(frozen=True, slots=True)
class Limits:
    """For one view. The defaults are format 1's."""

    least_evidence: float = math.log(0.6 / 0.4)
    sure_evidence: float = math.log(0.6 / 0.4)
    """Below this a finding is measured, but doubtful."""
    most_doubt: float = 0.033


@dataclass(frozen=True, slots=True)
class Tuning:
    """What training sets on patients that the weights have not seen."""

    size_gains: dict[str, float] = field(default_factory=dict)
    interval_factors: dict[str, float] = field(default_factory=dict)
    limits: dict[str, Limits] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    """Of the scores by which the criteria of quality are judged."""


def checksum(content: bytes, stated: str) -> str:
    """Of the whole file, but for the stated checksum itself, which is near its end."""
    at, view = content.rindex(stated.encode()), memoryview(content)
    digest = hashlib.sha256(view[:at])
    digest.update(view[at + len(stated) :])
    return digest.hexdigest()


def judge_in(content: bytes) -> bytes:
    start = content.index(JUDGE_MARK) + len(JUDGE_MARK) + 8
    return content[start : start + int.from_bytes(content[start - 8 : start])]


def _session(content: bytes) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # The networks are too small to gain from threads; scans run side by side instead.
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])


def _run(session: onnxruntime.InferenceSession, view: Frame) -> list[Floats]:
    return [each[0] for each in session.run(None, {"views": view[None, None].astype(np.float32)})]


class Model:
    def __init__(self, path: Path) -> None:
        with model_files.reading_model(path):
            content = path.read_bytes()
            self._outliner = _session(content)
            stored = self._outliner.get_modelmeta().custom_metadata_map[MANIFEST_KEY]
            manifest = model_files.checked_manifest(stored, path, EngineName.NET)
            if manifest["format"] == 1:
                self.id = model_files.model_id(EngineName.NET, content)
                # It has no checksum, but trained weights are never zero for a whole disk block.
                is_whole = bytes(4096) not in content
            else:
                self.id = f"{EngineName.NET}-{manifest['sha256'][:12]}"
                is_whole = checksum(content, manifest["sha256"]) == manifest["sha256"]
            if not is_whole:
                raise ValueError("damaged weights")
            self.meaning = from_plain(manifest.get("meaning", {}), Meaning)
            self.tuning = from_plain(manifest.get("tuning") or manifest["calibration"], Tuning)
            self._judge = _session(judge_in(content)) if self.meaning.judged else None
        self.planes = tuple(plane for plane in STRUCTURES if plane in self.meaning.classes)

    def limits(self, plane: Plane) -> Limits:
        return self.tuning.limits.get(plane) or Limits()

    def outline(self, view: Frame) -> tuple[dict[str, Floats], Floats, Floats]:
        maps, classes, subplanes = _run(self._outliner, view)
        return dict(zip(self.meaning.maps, maps, strict=True)), classes, subplanes

    def judge(self, portrait: Frame, plane: Plane) -> tuple[float, float, Floats] | None:
        """That view's log odds, how unlike its training scans this is, and sub-plane logits."""
        if self._judge is None:
            return None
        views, subplanes, strangeness = _run(self._judge, portrait)
        index = self.meaning.judged.index(plane)
        return float(views[index]), float(strangeness[index]), subplanes
