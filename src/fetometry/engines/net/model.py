"""The net engine's model file: an ONNX graph of both networks, and a manifest."""

import hashlib
import math
from dataclasses import dataclass, field
from pathlib import Path

from fetometry.engines import model_files
from fetometry.engines.net import sessions
from fetometry.inference import session_of
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.geometry import Floats, Frame
from fetometry.model.vocabulary import EngineName, Subplane
from fetometry.serialising import from_plain

MANIFEST_KEY = "fetometry"
BRANCHED_FORMAT = 3
"""The first format whose networks are the branches of one graph."""
_DISK_BLOCK_BYTES = 4096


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
class Adaptation:
    """That a model follows one site's operators. It says nothing of who or where they are."""

    started_from: str
    """The ID of the model that was adapted."""
    patients: int
    labels: int
    is_fine_tuned: bool


@dataclass(frozen=True, slots=True)
class Tuning:
    """What training sets on patients that the weights have not seen."""

    size_gains: dict[str, float] = field(default_factory=dict)
    interval_factors: dict[str, float] = field(default_factory=dict)
    limits: dict[str, Limits] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    """Of the scores by which the criteria of quality are judged."""
    site_margins: dict[str, float] = field(default_factory=dict)
    """What an unknown site's habits and scanner add to each interval, as a share."""
    candidate_reach: float = 2.0
    """A finding that misses its least evidence by less than this is offered as a candidate."""
    takes_second_looks: bool = False
    """Limits hold only for the search that they were set with."""
    adaptation: Adaptation | None = None

    def margins(self, doubt: float) -> dict[str, float]:
        """The half-width of each measurement's 95% interval, as a share of its value."""
        return {
            name: math.hypot(factor * doubt, self.site_margins.get(name, 0))
            for name, factor in self.interval_factors.items()
        }


@dataclass(frozen=True, slots=True)
class Judgement:
    log_odds: float
    """That the crop is the view that was asked about."""
    outlier_distance: float
    """The logarithm of how much further it is from that view's training crops than they are."""
    subplane_logits: Floats


def checksum(content: bytes, stated: str) -> str:
    """Of the whole file, but for the stated checksum itself, which is near its end."""
    stated_at = content.rindex(stated.encode())
    view = memoryview(content)
    digest = hashlib.sha256(view[:stated_at])
    digest.update(view[stated_at + len(stated) :])
    return digest.hexdigest()


def _checked_id(content: bytes, manifest: model_files.Manifest) -> str:
    stated = manifest.get("sha256")
    if stated is None:
        # Format 1 has no checksum, but trained weights are never zero for a whole disk block.
        if bytes(_DISK_BLOCK_BYTES) in content:
            raise ValueError("damaged weights")
        return model_files.model_id(EngineName.NET, content)
    if checksum(content, stated) != stated:
        raise ValueError("damaged weights")
    is_adapted = manifest["tuning"].get("adaptation")
    return f"{model_files.ADAPTED_ID_START if is_adapted else EngineName.NET}-{stated[:12]}"


class Model:
    def __init__(self, path: Path) -> None:
        with model_files.reading_model(path):
            content = path.read_bytes()
            session = session_of(content)
            stored = session.get_modelmeta().custom_metadata_map[MANIFEST_KEY]
            manifest = model_files.checked_manifest(stored, path, EngineName.NET)
            self.id = _checked_id(content, manifest)
            self.format: int = manifest["format"]
            self.meaning = from_plain(manifest.get("meaning", {}), Meaning)
            self.tuning = from_plain(manifest.get("tuning") or manifest["calibration"], Tuning)
            self._networks: sessions.Networks
            if self.format >= BRANCHED_FORMAT:
                self._networks = sessions.Branches(session)
            else:
                judge = sessions.nested_judge(content) if self.meaning.judged else None
                self._networks = sessions.NestedFiles(session, judge)
        self.planes = tuple(plane for plane in STRUCTURES if plane in self.meaning.classes)

    def limits(self, plane: Plane) -> Limits:
        return self.tuning.limits.get(plane) or Limits()

    def outline(self, view: Frame) -> tuple[dict[str, Floats], Floats, Floats]:
        maps, classes, subplanes = self._networks.outliner(view)
        return dict(zip(self.meaning.maps, maps, strict=True)), classes, subplanes

    def judge(self, crop: Frame, plane: Plane) -> Judgement | None:
        """None from a model of format 1, which has no judge."""
        if not self.meaning.judged:
            return None
        log_odds, subplane_logits, outlier_distances = self._networks.judge(crop)
        index = self.meaning.judged.index(plane)
        return Judgement(float(log_odds[index]), float(outlier_distances[index]), subplane_logits)
