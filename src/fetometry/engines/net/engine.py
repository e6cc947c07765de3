"""Inference on ONNX Runtime: recognise the plane, outline it, and refuse what is doubtful."""

import math
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from fetometry.engines import model_files
from fetometry.engines.net.layout import CLASSES, SUBPLANES
from fetometry.engines.net.passes import Look, Outline, Viewer
from fetometry.engines.net.trust import MAX_DOUBT, Calibration, doubt
from fetometry.engines.protocol import Detection
from fetometry.errors import NoMeasurement
from fetometry.geometry import Ellipse, Floats, Frame, Shapes
from fetometry.vocabulary import STRUCTURES, EngineName, Plane, Reason

# ONNX Runtime reads this as it is imported. Otherwise it may report usage over the network.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

MANIFEST_KEY = "fetometry"
_MIN_PLANE_PROBABILITY = 0.6
_SURELY_THE_SAME_PLANE = 0.9
_WORTH_A_ZOOM = 0.15


@dataclass(frozen=True, slots=True)
class Finding:
    plane: Plane
    probability: float
    outlines: dict[str, Outline]
    looks: list[Look]


def _probabilities(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max())
    shares: Floats = odds / odds.sum()
    return shares


def _class_probabilities(looks: list[Look]) -> Floats:
    """The first look counts as much as the rest together."""
    first, *rest = (look.class_logits for look in looks)
    return _probabilities((first + sum(rest) / len(rest)) / 2 if rest else first)


def _refuse_view(plane: Plane | None) -> NoMeasurement:
    if plane is None:
        message = "This does not look like an ultrasound scan. Leave it out."
        return NoMeasurement(Reason.NOT_ULTRASOUND, message)
    message = (
        "This is not a fetal head, abdomen, femur or four-chamber view. If it is, give --plane."
    )
    return NoMeasurement(Reason.OTHER_VIEW, message, Plane.OTHER)


class NetEngine:
    name = EngineName.NET
    structures = tuple(name for names in STRUCTURES.values() for name in names)

    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # The network is too small to gain from threads; scans run side by side instead.
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        with model_files.reading_model(path):
            content = path.read_bytes()
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            stored = self._session.get_modelmeta().custom_metadata_map[MANIFEST_KEY]
            manifest = model_files.checked_manifest(stored, path, self.name)
            self.calibration = Calibration(**manifest["calibration"])
        self.model_id = model_files.model_id(self.name, content)

    def _forward(self, view: Frame) -> tuple[Floats, Floats, Floats]:
        maps, classes, subplanes = self._session.run(
            None, {"views": view[None, None].astype(np.float32)}
        )
        return maps[0], classes[0], subplanes[0]

    def check(self, plane: Plane | None) -> None:
        """The network works with any plane, and with none."""

    def find(self, frame: Frame, given: Plane | None) -> Finding:
        """The plane and its outlines, however doubtful they are."""
        viewer = Viewer(frame, self._forward)
        probabilities = _class_probabilities([viewer.whole])
        likeliest = CLASSES[probabilities.argmax()]
        plane = given or max(STRUCTURES, key=lambda plane: probabilities[CLASSES.index(plane)])
        if likeliest is None or (not given and probabilities[CLASSES.index(plane)] < _WORTH_A_ZOOM):
            raise _refuse_view(likeliest)
        outlines, looks = viewer.zoom(plane) or ({}, [])
        probabilities = _class_probabilities([viewer.whole, *looks])
        likeliest = CLASSES[probabilities.argmax()]
        if not given and likeliest != plane and likeliest in STRUCTURES:
            plane = likeliest
            outlines, looks = viewer.zoom(plane) or ({}, [])
        elif likeliest is None or (not given and likeliest == Plane.OTHER):
            raise _refuse_view(likeliest)
        if "thorax" in outlines and doubt([outlines["thorax"]]) > MAX_DOUBT:
            del outlines["thorax"]
        if not outlines:
            message = f"No whole {plane} could be outlined. Use a clearer or closer scan."
            raise NoMeasurement(Reason.NOT_FOUND, message, plane)
        return Finding(
            plane, float(probabilities[CLASSES.index(plane)]), outlines, [viewer.whole, *looks]
        )

    def _follow(self, frame: Frame, lead: Detection) -> Finding | None:
        """Skip the whole view if the anatomy is clearly still where it was."""
        if (zoomed := Viewer(frame, self._forward).follow(lead.shapes)) is None:
            return None
        outlines, looks = zoomed
        probability = float(_class_probabilities(looks)[CLASSES.index(lead.plane)])
        is_clear = probability > _SURELY_THE_SAME_PLANE and doubt(outlines.values()) <= MAX_DOUBT
        return Finding(lead.plane, probability, outlines, looks) if is_clear else None

    def shapes(self, found: Finding) -> Shapes:
        shapes = {name: outline.shape for name, outline in found.outlines.items()}
        for name, gain in self.calibration.size_gains.items():
            if isinstance(shape := shapes.get(name), Ellipse):
                shapes[name] = replace(shape, a=gain * shape.a, b=gain * shape.b)
        return shapes

    def detect(self, frame: Frame, plane: Plane | None, lead: Detection | None = None) -> Detection:
        found = (lead and self._follow(frame, lead)) or self.find(frame, plane)
        if plane is None and found.probability < _MIN_PLANE_PROBABILITY:
            message = f"This may be a {found.plane} view, but not surely. If it is, give --plane."
            raise NoMeasurement(Reason.UNCERTAIN_VIEW, message, found.plane)
        its_doubt = doubt(found.outlines.values())
        if its_doubt > MAX_DOUBT:
            message = "The outline is too unclear to trust. Draw it in `fetometry review`."
            raise NoMeasurement(Reason.POOR_FIT, message, found.plane)
        subplane = SUBPLANES[int(np.argmax(sum(look.subplane_logits for look in found.looks)))]
        return Detection(
            found.plane,
            self.shapes(found),
            confidence=found.probability * math.exp(-((its_doubt / MAX_DOUBT) ** 2)),
            subplane=subplane if found.plane == Plane.HEAD else None,
            margins={
                name: factor * its_doubt
                for name, factor in self.calibration.interval_factors.items()
            },
        )
