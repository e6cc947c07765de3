"""Whether the default engine keeps a view when an anomaly is painted into it.

`python -m benchmarks.anomalies [MODEL]`

These paintings share no code with those of training. They are geometric where those are
irregular, and their fluid is flat where that keeps some speckle.
"""

import sys
from collections import defaultdict

import cv2
import numpy as np

from benchmarks.common import labels, share, show
from fetometry import measure, read
from fetometry.model.biometry import biometry
from fetometry.model.vocabulary import OFF_PLANE
from fetometry.parallel import thread_map

_MOST_SCANS = 48
_MAIN_MEASURES = {"head": "HC", "abdomen": "AC", "femur": "FL", "heart": "CC"}


def unit_coordinates(frame, shape):
    """Along and across a shape, with its ends or its outline at a distance of 1."""
    y, x = np.indices(frame.shape, np.float32) - np.float32(shape.centre[::-1])[:, None, None]
    cos, sin = np.cos(np.radians(shape.angle_deg)), np.sin(np.radians(shape.angle_deg))
    half_width = getattr(shape, "b", shape.radius)
    return (x * cos + y * sin) / shape.radius, (y * cos - x * sin) / half_width


def fluid(is_fluid, darkness=0.93):
    def paint(frame, shape):
        mask = is_fluid(*unit_coordinates(frame, shape)).astype(np.float32)
        soft = darkness * cv2.GaussianBlur(mask, (0, 0), 0.015 * shape.b)
        return (frame * (1 - soft) + 3 * soft).astype(np.uint8), 1

    return paint


def warped(frame, shape, from_u, from_v):
    cos, sin = np.cos(np.radians(shape.angle_deg)), np.sin(np.radians(shape.angle_deg))
    along, across = from_u * shape.radius, from_v * getattr(shape, "b", shape.radius)
    x = shape.centre[0] + along * cos - across * sin
    y = shape.centre[1] + along * sin + across * cos
    return cv2.remap(frame, x.astype(np.float32), y.astype(np.float32), cv2.INTER_LINEAR)


def filled_in(frame, shape):
    """Whatever is dark within the wall becomes plain tissue."""
    u, v = unit_coordinates(frame, shape)
    core = np.hypot(u, v) < 0.78
    smooth = cv2.GaussianBlur(frame, (0, 0), 0.025 * shape.b)
    usual = np.percentile(smooth[core], 60)
    darkness = np.clip((0.8 * usual - smooth) / (0.25 * usual), 0, 1) * core
    grain = cv2.GaussianBlur(
        np.random.default_rng(0).normal(0, 1, frame.shape), (0, 0), 3, None, 1.5
    )
    tissue = usual * (1 + 0.15 * grain / grain.std())
    return np.clip(frame + darkness * (tissue - frame), 0, 255).astype(np.uint8), 1


def bowed(frame, shape):
    u, v = unit_coordinates(frame, shape)
    upwards = np.sign(np.cos(np.radians(shape.angle_deg)))
    bow = 0.25 * upwards * np.cos(np.pi / 2 * np.clip(u, -1, 1))
    return warped(frame, shape, u, v + bow), 1


def short(frame, shape):
    """The middle of the shaft is taken out, and its ends stay as they are."""
    u, v = unit_coordinates(frame, shape)
    return warped(frame, shape, u + 0.4 * np.clip(u / 0.1, -1, 1), v), 0.6


def broken(frame, shape):
    """A dark gap across the thigh, as from a fracture or a shadow."""
    u, v = unit_coordinates(frame, shape)
    gap = ((np.abs(u - 0.2) < 0.08) & (np.abs(v) < 0.5)).astype(np.float32)
    return (frame * (1 - 0.9 * cv2.GaussianBlur(gap, (0, 0), 2))).astype(np.uint8), 1


def large_heart(frame, shape):
    u, v = unit_coordinates(frame, shape)
    radius = np.hypot(u, v) + 1e-6
    shrink = np.interp(radius, (0, 1.25, 1.9, 99), (0, 1, 1.9, 99)) / radius
    return warped(frame, shape, u * shrink, v * shrink), 1.25


def _lobes(u, v):
    return np.hypot((u + 0.1) / 0.65, (np.abs(v) - 0.36) / 0.27) < 1


def _bubbles(u, v):
    return (np.hypot(u - 0.3, v - 0.15) < 0.33) | (np.hypot(u + 0.3, v + 0.1) < 0.25)


ANOMALIES = {
    "head": {
        "Hydrocephalus": fluid(lambda u, v: (np.hypot(u, v) < 0.85) & (np.abs(v) > 0.04)),
        "Two large ventricles": fluid(_lobes),
        "One hemisphere missing": fluid(lambda u, v: (np.hypot(u, v) < 0.88) & (v > 0.03)),
        "Solid throughout": filled_in,
    },
    "abdomen": {
        "Ascites, as a ring": fluid(lambda u, v: np.abs(np.hypot(u, v) - 0.775) < 0.095),
        "Ascites, on one side": fluid(lambda u, v: (np.hypot(u, v) < 0.88) & (u + v > 0.1)),
        "A large cyst": fluid(lambda u, v: np.hypot(u - 0.15, v) < 0.5),
        "A double bubble": fluid(_bubbles),
        "No stomach": filled_in,
    },
    "femur": {"Bowed": bowed, "Short": short, "Broken": broken},
    "heart": {"Large": large_heart},
}


def outcome(frame, plane, structure, shape, paint, model):
    """Whether it is measured, is kept at least as a candidate, or is another view; its error."""
    painted, growth = paint(frame, shape)
    result = measure(painted, model=model, ignore_ruler=True)[0]
    offered = result.with_candidate_measured()
    name = _MAIN_MEASURES[structure]
    is_kept = name in offered.measurements
    is_another = bool(offered.measurements) and offered.plane != plane
    true_px = growth * biometry({structure: shape})[name]
    error = abs(offered.measurements[name].px / true_px - 1) if is_kept else None
    return name in result.measurements, is_kept, is_another, error


def table(scans, model):
    outcomes = defaultdict(list)

    def add(label):
        frame = read(label.image).frame()
        for structure, shape in label.outer_shapes.items():
            for name, paint in ANOMALIES.get(structure, {}).items():
                found = outcome(frame, label.plane, structure, shape, paint, model)
                outcomes[structure, name].append(found)

    for structure in ANOMALIES:
        some = [s for s in scans if structure in s.shapes and s.subplane not in OFF_PLANE]
        list(thread_map(add, some[:: max(1, len(some) // _MOST_SCANS)]))
    rows = []
    for (structure, name), each in outcomes.items():
        measured, kept, another, errors = zip(*each, strict=True)
        mean_error = np.mean([error for error in errors if error is not None] or np.nan)
        title = f"{structure.capitalize()}: {name.lower()}"
        rows.append((title, share(measured), share(kept), sum(another), f"{mean_error:.1%}"))
    show(("Painted in", "Measured", "Or a candidate", "As another view", "Mean error"), rows)


if __name__ == "__main__":
    table(labels("test"), sys.argv[1] if sys.argv[1:] else None)
