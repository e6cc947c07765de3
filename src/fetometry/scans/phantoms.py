"""Simulated, speckled scans of known size, for the demo and the tests."""

from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Ellipse, Floats, Frame, Segment, Shape, Shapes

WIDTH, HEIGHT = 800, 540
_FLUID, _BONE = 0.04, 0.95
"""Echo strengths. The other figures below only draw a likeness, and mean nothing in themselves."""
_APEX_ABOVE_PX = 330
_FAN_SLOPE = 0.68
"""The fan's half-width over its depth, both from its apex."""
_FAN_NEAR_PX, _FAN_FAR_PX = 345, 862


@dataclass(frozen=True, slots=True)
class Phantom:
    frame: Frame
    plane: Plane
    shapes: Shapes
    """The truth that was drawn."""


class _Tissue:
    """A map of echo strength from 0 to 1, painted back to front."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.x = np.arange(WIDTH, dtype=np.float32)[None]
        self.y = np.arange(HEIGHT, dtype=np.float32)[:, None]
        self.echo = rng.uniform(0.2, 0.32) + 0.07 * self.clouds(70) + 0.03 * self.clouds(18)

    def clouds(self, grain_px: int) -> Floats:
        coarse = self.rng.standard_normal((HEIGHT // grain_px, WIDTH // grain_px), np.float32)
        return np.asarray(cv2.resize(coarse, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC))

    def paint(self, distance: Floats, echo: float | Floats, blur_px: float = 3) -> None:
        self.echo += np.clip(0.5 - distance / blur_px, 0, 1) * (echo - self.echo)

    def distance(self, shape: Shape) -> Floats:
        return shape.signed_distance(self.x, self.y)

    def organ(
        self, body: Ellipse, at: tuple[float, float], size: tuple[float, float], echo: float
    ) -> None:
        """Paint an oval, placed and sized in the body's own semi-axes."""
        cx, cy = (np.array(at) @ body.semi_axes + body.centre).tolist()
        oval = Ellipse(cx, cy, size[0] * body.a, size[1] * body.b, body.angle_deg)
        self.paint(self.distance(oval), echo, blur_px=5)

    def wall(self, body: Ellipse, inset_px: float, thickness_px: float, echo: float) -> None:
        """Paint a rim, which echoes most where it faces the beam."""
        facing = np.minimum(np.abs(self.y - body.cy) / body.b, 1)
        depth = np.abs(self.distance(body) + inset_px + thickness_px / 2)
        self.paint(depth - thickness_px / 2, echo * (0.5 + 0.5 * facing))

    def body(self, outline: Ellipse, echo: float) -> None:
        pool = outline.a * (0.13 + 0.1 * self.clouds(130))
        self.paint(self.distance(outline) - pool, _FLUID, blur_px=8)
        self.paint(self.distance(outline), echo + 0.025 * self.clouds(22))


def _head(tissue: _Tissue, skull: Ellipse) -> Shapes:
    tissue.body(skull.grown(0.025 * skull.a), 0.3)
    tissue.paint(tissue.distance(skull), 0.17 + 0.04 * tissue.clouds(20))
    tissue.organ(skull, (0, 0), (0.9, 0.014), 0.6)
    tissue.organ(skull, (0.36, 0), (0.1, 0.075), 0.5)
    tissue.organ(skull, (0.36, 0), (0.085, 0.05), _FLUID)
    for side in (-1, 1):
        tissue.organ(skull, (-0.05, 0.14 * side), (0.19, 0.12), 0.11)
        tissue.organ(skull, (-0.45, 0.38 * side), (0.2, 0.07), 0.42)
        tissue.organ(skull, (0.12, 0.62 * side), (0.17, 0.025), 0.45)
    tissue.wall(skull, 0, 0.055 * skull.a, _BONE)
    return {"head": skull}


def _trunk(tissue: _Tissue, skin: Ellipse) -> None:
    tissue.body(skin, 0.38)
    tissue.wall(skin, 0, 0.03 * skin.a, 0.65)
    for at in ((-0.68, 0), (-0.83, 0.1), (-0.83, -0.1)):
        tissue.organ(skin, at, (0.055, 0.055), _BONE)
    for side in (-1, 1):
        tissue.organ(skin, (-0.1, 0.85 * side), (0.24, 0.028), 0.85)


def _abdomen(tissue: _Tissue, skin: Ellipse) -> Shapes:
    _trunk(tissue, skin)
    tissue.organ(skin, (0, 0.45), (0.27, 0.16), _FLUID)
    tissue.organ(skin, (0.38, -0.08), (0.2, 0.04), _FLUID)
    tissue.organ(skin, (0.2, -0.17), (0.045, 0.12), _FLUID)
    tissue.organ(skin, (-0.5, 0.08), (0.045, 0.045), _FLUID)
    return {"abdomen": skin}


def _thorax(tissue: _Tissue, chest: Ellipse) -> Shapes:
    _trunk(tissue, chest)
    cx, cy = (np.array([0.27, 0.12]) @ chest.semi_axes + chest.centre).tolist()
    width = chest.b * tissue.rng.uniform(0.4, 0.5)
    heart = Ellipse(cx, cy, width * 1.3, width, chest.angle_deg + 45)
    tissue.paint(tissue.distance(heart), 0.27)
    tissue.wall(heart, 0, 0.06 * heart.a, 0.65)
    tissue.organ(heart, (0.1, 0), (0.85, 0.08), 0.55)
    tissue.organ(heart, (-0.15, 0), (0.05, 0.85), 0.6)
    for side in (-1, 1):
        tissue.organ(heart, (0.32, 0.36 * side), (0.42, 0.26), _FLUID)
        tissue.organ(heart, (-0.5, 0.35 * side), (0.29, 0.32), _FLUID)
    tissue.organ(chest, (-0.48, 0.1), (0.05, 0.05), _FLUID)
    return {"thorax": chest, "heart": heart}


def _femur(tissue: _Tissue, span: Ellipse) -> Shapes:
    shaft = span.major_axis
    tissue.body(
        Ellipse(span.cx, span.cy + 0.1 * span.a, 1.55 * span.a, 0.55 * span.a, span.angle_deg), 0.3
    )
    for end in (-1.15, 1.15):
        tissue.organ(span, (end, 0), (0.15, 0.17), 0.13)
    below = tissue.y - span.cy - (tissue.x - span.cx) * float(np.tan(np.radians(span.angle_deg)))
    beside = np.abs(tissue.x - span.cx) - abs(shaft.x2 - shaft.x1) / 2
    tissue.paint(np.maximum(beside, -below), tissue.echo * 0.45, blur_px=14)
    thickness = 0.05 * span.a
    core = Segment.around(span.cx, span.cy, span.a - thickness, span.angle_deg)
    tissue.paint(tissue.distance(core) - thickness, _BONE)
    return {"femur": shaft}


def _no_standard_view(tissue: _Tissue, area: Ellipse) -> Shapes:
    tissue.paint(tissue.clouds(110) * 30 + 12, _FLUID, blur_px=8)
    for _ in range(5):
        x, y, long, short = tissue.rng.uniform((-1.2, -1, 0.1, 0.1), (1.2, 1, 0.5, 0.3)).tolist()
        tissue.organ(area, (x, y), (long, short), tissue.rng.uniform(0.05, 0.55))
    return {}


# The painter, then the usual range of the radius in pixels and of the axis ratio.
_ANATOMY = {
    Plane.HEAD: (_head, (150, 240), (0.74, 0.86)),
    Plane.ABDOMEN: (_abdomen, (130, 210), (0.88, 1.0)),
    Plane.FEMUR: (_femur, (90, 190), (0.9, 1.0)),
    Plane.THORAX: (_thorax, (150, 220), (0.86, 0.98)),
    Plane.OTHER: (_no_standard_view, (150, 240), (0.7, 1.0)),
}


def _speckled(tissue: _Tissue) -> Floats:
    """Speckle is the envelope of random scatterers under a beam that is wider than it is deep."""
    rng = tissue.rng
    scatterers = rng.standard_normal((HEIGHT, WIDTH, 2), np.float32)
    beam = cv2.GaussianBlur(scatterers, (0, 0), sigmaX=rng.uniform(2, 3.5), sigmaY=1.1)
    envelope = np.hypot(beam[..., 0], beam[..., 1])
    echo: Floats = tissue.echo * (envelope / envelope.mean()) ** rng.uniform(0.25, 0.45)
    return echo


def _fan(tissue: _Tissue) -> np.ndarray:
    across = tissue.x - WIDTH / 2
    down = tissue.y + _APEX_ABOVE_PX
    depth = np.hypot(across, down)
    is_in_sector = np.abs(across) < _FAN_SLOPE * down
    return np.asarray(is_in_sector & (depth > _FAN_NEAR_PX) & (depth < _FAN_FAR_PX))


def simulate(
    plane: Plane | str, seed: int = 0, radius_px: float | None = None, ratio: float | None = None
) -> Phantom:
    """Simulate an 800x540 scan of a plane.

    `radius_px` is the long semi-axis, or half a femur's length. `ratio` is the short axis over
    the long one. Whatever is not given follows from `seed`.
    """
    plane = Plane(plane)
    rng = np.random.default_rng([seed, list(Plane).index(plane)])
    painter, radii, ratios = _ANATOMY[plane]
    a = radius_px or rng.uniform(*radii)
    b = a * (ratio or rng.uniform(*ratios))
    cx, cy, angle_deg = rng.uniform((370, 265, -25), (430, 295, 25)).tolist()
    tissue = _Tissue(rng)
    shapes = painter(tissue, Ellipse(cx, cy, a, b, angle_deg))
    greys = np.where(_fan(tissue), 255 * _speckled(tissue), 0)
    return Phantom(np.clip(greys, 0, 255).astype(np.uint8), plane, shapes)
