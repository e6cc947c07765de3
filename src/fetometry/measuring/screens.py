"""One frame of a scan, with its panes and their scales settled."""

from dataclasses import dataclass, replace

from fetometry.engines.resampling import rescaled
from fetometry.measuring.rulers import with_rulers
from fetometry.model.geometry import Box, Floats, Frame, affine, chained
from fetometry.results import Result
from fetometry.scans.origin import Origin, fingerprint
from fetometry.scans.scan import Pane, Picture, Scan
from fetometry.screens.layout import layout, scan_box
from fetometry.screens.ruler import Ruler, find_rulers
from fetometry.settings import Settings


def _reach(box: Box, boxes: list[Box], frame: Frame) -> Box:
    """Where a pane's ruler may be: out to the screen's edge, wherever no other pane is."""
    others = [other for other in boxes if other is not box]
    if not others:
        return Box.of(frame)
    beside = [other for other in others if other.top < box.bottom and other.bottom > box.top]
    left = box.left if any(other.left < box.left for other in beside) else 0
    right = box.right if any(other.right > box.right for other in beside) else frame.shape[1]
    return Box(left, box.top, right, box.bottom)


@dataclass(frozen=True, slots=True)
class Screen:
    scan: Scan
    index: int
    picture: Picture
    panes: tuple[Pane, ...]
    scanned: tuple[Box, ...]
    """The part of each pane that its scan covers."""
    may_be_one_pane: bool = False
    """Whether only darkness parts the panes, as a shadow might in one scan."""
    rulers: tuple[list[Ruler], ...] = ()

    @classmethod
    def of(
        cls,
        scan: Scan,
        index: int,
        picture: Picture,
        settings: Settings,
        splits: bool = True,
        before: "Screen | None" = None,
    ) -> "Screen":
        frame, panes, found = picture.grey, list(scan.panes), None
        if splits and len(panes) == 1 and not scan.traces:
            found = layout(panes[0].box.crop(frame), may_stack=not panes[0].is_scan_region)
            panes = [replace(panes[0], box=box.within(panes[0].box)) for box in found.panes]
        if found and len(panes) == 1:
            scanned: tuple[Box, ...] = (found.scanned.within(panes[0].box),)
        else:
            scanned = tuple(scan_box(pane.box.crop(frame), 0).within(pane.box) for pane in panes)
        rulers: list[list[Ruler]] = []
        if settings.ruler_mm or not settings.ignore_ruler:
            boxes = [*(pane.box for pane in panes), *scan.traces]
            rulers = (before and before._lasting_rulers(frame, panes)) or [
                find_rulers(frame, _reach(pane.box, boxes, frame), box, pane.aspect)
                for pane, box in zip(panes, scanned, strict=True)
            ]
            panes = [with_rulers(*pair, settings) for pair in zip(panes, rulers, strict=True)]
        may_be_one_pane = bool(found and not found.is_sure)
        return cls(scan, index, picture, tuple(panes), scanned, may_be_one_pane, tuple(rulers))

    def _lasting_rulers(self, frame: Frame, panes: list[Pane]) -> list[list[Ruler]]:
        """Each pane's rulers, if a clip's next frame still shows them all just as they are."""
        is_same = (
            [pane.box for pane in panes] == [pane.box for pane in self.panes]
            and all(self.rulers)
            and all(r.is_unchanged(self.picture.grey, frame) for some in self.rulers for r in some)
        )
        return list(self.rulers) if is_same else []

    def as_one_pane(self, settings: Settings) -> "Screen":
        return Screen.of(self.scan, self.index, self.picture, settings, splits=False)

    def blank_result(self, pane_index: int) -> Result:
        """What is known of a pane before anything is measured in it."""
        scan, pane = self.scan, self.panes[pane_index]
        return Result(
            source=scan.source,
            frame=self.index,
            pane=pane_index,
            mm_per_pixel=None if pane.conflict else pane.scale,
            scale_source=None if pane.conflict else pane.scale_source,
            notes=scan.notes,
            study_uid=scan.study_uid,
            image_uid=scan.image_uid,
            origin=Origin(None, scan.header, pane, fingerprint(self.picture.grey)),
        )

    def view(self, pane: Pane) -> tuple[Frame, Floats]:
        """A pane alone, with square pixels, and the map to it from the stored image."""
        frame = self.picture.grey
        if any((trace & pane.box).area for trace in self.scan.traces):
            frame = frame.copy()
            for trace in self.scan.traces:
                trace.crop(frame)[:] = 0
        view = pane.box.crop(frame)
        to_view = affine(1, 1, -pane.box.left, -pane.box.top)
        if pane.aspect == 1:
            return view, to_view
        view, stretch = rescaled(view, max(1, 1 / pane.aspect), max(1, pane.aspect))
        return view, chained(to_view, stretch)
