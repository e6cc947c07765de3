"""Real ultrasound with no standard view in it."""

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance
from fetometry.engines.net import layout
from fetometry.engines.net.layout import VIEW_SIZE
from fetometry.engines.net.training import clutter, distractors, surroundings
from fetometry.engines.net.training.scans import ScanSampler, TrainingScan
from fetometry.engines.net.training.scenes import either_sign
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Box, Frame, affine, chained, transformed

_FRAGMENTS_PER_SCAN, _MOST_FRAGMENTS = 4, 1500
_TRIES = 20
_MOST_SHARE_OF_ANATOMY, _DIMMEST_GREY = 0.2, 20
_HOST_SHARES = {
    Plane.OTHER: 0.35,
    Plane.FEMUR: 0.3,
    Plane.ABDOMEN: 0.2,
    Plane.THORAX: 0.08,
    Plane.HEAD: 0.07,
}


class Backgrounds:
    """Scans and close-ups into which anatomy can be set. The scans are called its hosts."""

    def __init__(self, rng: Rng, scans: list[TrainingScan]) -> None:
        # Anatomy can be left out or covered only where its place is known.
        known = [scan for scan in scans if scan.main_shape or scan.example.plane == Plane.OTHER]
        self._hosts = ScanSampler(known, dict.fromkeys(Plane, 0.1) | _HOST_SHARES)
        count = min(_MOST_FRAGMENTS, _FRAGMENTS_PER_SCAN * len(known))
        self._fragments = [self._new_fragment(rng) for _ in range(count)]

    def _new_fragment(self, rng: Rng) -> Frame:
        for _ in range(_TRIES):
            scan = self._hosts.draw(rng)
            zoom = rng.uniform(1.7, 2.8)
            shift = -rng.random(2) * VIEW_SIZE * (zoom - 1)
            to_view = chained(layout.whole_view(scan.box), affine(zoom, zoom, *shift))
            shapes = transformed(scan.example.shapes, to_view).values()
            shown = [Box(0, 0, *VIEW_SIZE).holds(shape.outline()).mean() for shape in shapes]
            image = scan.pyramid.view(to_view, VIEW_SIZE)
            if max(shown, default=0) < _MOST_SHARE_OF_ANATOMY and image.mean() > _DIMMEST_GREY:
                return image
        return distractors.scrambled(rng, image, image)

    def fragment(self, rng: Rng) -> Frame:
        """A close-up of a real scan that leaves out most of its anatomy."""
        fragment = self._fragments[rng.integers(len(self._fragments))]
        return fragment[:, :: either_sign(rng)].copy()  # Half of them are mirrored.

    def _tissue(self, rng: Rng) -> Frame:
        """A fragment, shrunk to the grain of an unzoomed scan and mirrored to fill the view."""
        zoom = rng.uniform(0.35, 0.9)
        shrink = affine(zoom, zoom, *(rng.random(2) * VIEW_SIZE))
        fragment = self.fragment(rng)
        tiled = cv2.warpAffine(fragment, shrink, VIEW_SIZE, borderMode=cv2.BORDER_REFLECT)
        return np.asarray(tiled)

    def whole_scan(self, rng: Rng) -> Frame:
        """A real fan, with its wall and its shadows. Any standard view in it is covered."""
        if chance(rng, 0.2):
            tissue = self._tissue(rng)
            clutter.keep_fan(rng, tissue)
            return tissue
        scan = self._hosts.draw(rng)
        to_view = layout.whole_view(scan.box)
        if chance(rng, 0.5):
            to_view = chained(to_view, layout.MIRROR)
        view = scan.pyramid.view(to_view, VIEW_SIZE)
        if scan.main_shape is None:
            return view
        anatomy = scan.main_shape.transformed(to_view)
        return surroundings.covered(rng, view, anatomy, self._tissue(rng))
