"""The dark, round patches of a scan: cysts, follicles, sacs and ventricles.

The outliner soon learns to ignore those of its own training scans, but not those of new ones. So
the judge's negatives are found here without it.
"""

import math

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, drawn
from fetometry.engines.net.training.scenes import BLACK
from fetometry.engines.resampling import rescaled
from fetometry.model.geometry import Ellipse, Frame, inverse

_SEARCHED_SIDE_PX = 200
_GREY_CENTILES = (8, 20, 35, 50)
_LEAST_RADIUS_PX, _LEAST_WIDTH_OF_LENGTH = 9, 0.5
_LEAST_FILL = 0.8
"""Of its ellipse, a round patch fills at least this share."""
_GROWTHS = {"head": (1.05, 1.35), "abdomen": (1.15, 2.6), "heart": (1.0, 1.6)}
"""How much larger than the cavity each structure would be, if that were its fluid."""


def _ellipse_of(contour: np.ndarray) -> Ellipse | None:
    moments = cv2.moments(contour)
    area = moments["m00"]
    if area < math.pi * _LEAST_RADIUS_PX**2:
        return None
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    cx, cy = moments["m10"] / area, moments["m01"] / area
    # A filled ellipse's variance along an axis is a quarter of that semi-axis squared.
    ellipse = Ellipse.from_moments(cx, cy, 4 * spread / area)
    is_round = ellipse.b > _LEAST_WIDTH_OF_LENGTH * ellipse.a
    is_filled = area > _LEAST_FILL * math.pi * ellipse.a * ellipse.b
    return ellipse if is_round and is_filled else None


def cavities_in(frame: Frame) -> tuple[Ellipse, ...]:
    shrink = _SEARCHED_SIDE_PX / max(frame.shape)
    small, to_small = rescaled(frame, shrink, shrink)
    smooth = cv2.GaussianBlur(small, (0, 0), 1.5)
    lit = smooth[smooth >= BLACK]
    if not lit.size:
        return ()
    found = []
    for grey in np.percentile(lit, _GREY_CENTILES):
        is_tissue = (smooth > grey).view(np.uint8)
        contours, _ = cv2.findContours(is_tissue, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        # OpenCV runs round a hole the other way than round a patch.
        holes = [contour for contour in contours if cv2.contourArea(contour, oriented=True) > 0]
        found += [ellipse for hole in holes if (ellipse := _ellipse_of(hole))]
    return tuple(ellipse.transformed(inverse(to_small)) for ellipse in found)


def around_one(rng: Rng, cavities: tuple[Ellipse, ...], structure: str) -> Ellipse:
    """A false finding of a structure, with one of the cavities inside it."""
    cavity = drawn(rng, {cavity: cavity.b for cavity in cavities})
    growth = rng.uniform(*_GROWTHS[structure])
    cx, cy = rng.normal(cavity.centre, 0.3 * (growth - 1) * cavity.b).tolist()
    return Ellipse(cx, cy, growth * cavity.a, growth * cavity.b, cavity.angle_deg)
