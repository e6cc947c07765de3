"""One of a site's scans, with the operator's calipers and the text erased."""

import zlib
from dataclasses import dataclass

import cv2
import numpy as np

from fetometry.adapting.inputs import LABELLED, MEASURED_BY_HAND, SiteInput
from fetometry.adapting.traces import Ink
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Frame, Shapes, affine, chained, transformed
from fetometry.scans.scan import Pane
from fetometry.screens.erasing import without_markings

_MOST_SIDE_PX = 1024


@dataclass(frozen=True, slots=True)
class SiteScan:
    """One pane with square pixels, as it would be without its markings."""

    source: SiteInput
    number: int
    """The place of its source among all inputs, from 1."""
    png: bytes
    to_frame: Floats
    """The map from the stored image."""
    ink: Ink | None = None

    @property
    def patient(self) -> int:
        assert self.source.patient is not None
        return self.source.patient

    @property
    def seed(self) -> int:
        """For what is done to it at random. It is the same wherever the file lies."""
        return zlib.crc32(self.png)

    @property
    def frame(self) -> Frame:
        return np.asarray(cv2.imdecode(np.frombuffer(self.png, np.uint8), cv2.IMREAD_GRAYSCALE))

    @property
    def plane(self) -> Plane:
        return self.source.plane

    @property
    def shapes(self) -> Shapes:
        return transformed(self.source.shapes, self.to_frame)

    @property
    def is_labelled(self) -> bool:
        return self.source.use in LABELLED

    @property
    def has_calipers(self) -> bool:
        """Whether a person measured it, though perhaps wrongly."""
        return self.source.use in MEASURED_BY_HAND


def _zooms(pane: Pane) -> tuple[float, float]:
    """Across and down. They make its pixels square, and shrink a large one."""
    stretch_x, stretch_y = max(1, 1 / pane.aspect), max(1, pane.aspect)
    longest_px = max(stretch_x * pane.box.width, stretch_y * pane.box.height)
    shrink = min(1, _MOST_SIDE_PX / longest_px)
    return shrink * stretch_x, shrink * stretch_y


def erased_scan(number: int, source: SiteInput) -> SiteScan | None:
    """None if the file has changed since it was measured."""
    origin = source.result.origin
    picture, pane = origin.picture(), origin.pane
    if picture is None or pane is None:
        return None
    calipers = [each.shape for each in source.result.calipers]
    screen = without_markings(picture.grey, calipers, picture.rgb() if picture.rgb else None)
    frame, resizing = rescaled(pane.box.crop(screen), *_zooms(pane))
    to_frame = chained(affine(1, 1, -pane.box.left, -pane.box.top), resizing)
    ink = None
    if calipers:
        marked, _ = rescaled(pane.box.crop(picture.grey), *_zooms(pane))
        ink = Ink.of(marked, frame, [shape.transformed(to_frame) for shape in calipers])
    _, png = cv2.imencode(".png", frame)
    return SiteScan(source, number, png.tobytes(), to_frame, ink)
