"""One frame of a scan, with its panes, their scales and the operator's markings."""

from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_

import cv2

from fetometry.engines.resampling import rescaled
from fetometry.measuring.operators import OperatorWork, operator_work
from fetometry.measuring.printed_scale import with_printed_scale
from fetometry.measuring.rulers import with_rulers
from fetometry.model.geometry import Box, Floats, Frame, Shapes, affine, chained
from fetometry.results import Result
from fetometry.scans.origin import Origin, fingerprint
from fetometry.scans.scan import Pane, Picture, Scan
from fetometry.screens.layout import Layout, layout, scan_box
from fetometry.screens.markings import Markings, read_markings
from fetometry.screens.rulers.finding import Ruler, find_rulers, with_printed_depth
from fetometry.settings import Settings

_MOST_FROZEN_LEVELS = 1.0
"""A frozen picture changes by less than this on average from one frame of a video to the next."""


def _ruler_reach(box: Box, others: list[Box], frame: Frame) -> Box:
    """Where a pane's ruler may be: out to the screen's edge, wherever no other pane is."""
    if not others:
        return Box.of(frame)
    beside = [other for other in others if other.top < box.bottom and other.bottom > box.top]
    left = box.left if any(other.left < box.left for other in beside) else 0
    right = box.right if any(other.right > box.right for other in beside) else frame.shape[1]
    return Box(left, box.top, right, box.bottom)


def _layout_of(scan: Scan, frame: Frame) -> Layout | None:
    """What the screen shows of its panes, where the file does not say."""
    if len(scan.panes) > 1 or scan.traces:
        return None
    (pane,) = scan.panes
    return layout(pane.box.crop(frame), may_stack=not pane.is_scan_region)


def _rulers_of(
    scan: Scan, frame: Frame, panes: list[Pane], scanned: list[Box]
) -> list[list[Ruler]]:
    rulers = []
    for number, pane in enumerate(panes):
        others = [other.box for other in panes[:number] + panes[number + 1 :]] + list(scan.traces)
        reach = _ruler_reach(pane.box, others, frame)
        rulers.append(find_rulers(frame, reach, scanned[number], pane.aspect))
    return rulers


@dataclass(frozen=True, slots=True)
class Screen:
    scan: Scan
    index: int
    picture: Picture
    settings: Settings
    panes: tuple[Pane, ...]
    scanned: tuple[Box, ...]
    """The part of each pane that its scan covers."""
    may_be_one_pane: bool
    """Whether only darkness parts the panes, as a shadow might in one scan."""
    rulers: tuple[list[Ruler], ...]
    markings: Markings
    operator: OperatorWork = field(default_factory=OperatorWork)
    """In the pane that `showing` was last asked about."""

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
        """`before` is a clip's previous frame, which saves reading again what has not changed."""
        frame, panes = picture.grey, list(scan.panes)
        found = _layout_of(scan, frame) if splits else None
        if found:
            panes = [replace(panes[0], box=box.within(panes[0].box)) for box in found.panes]
        if found and len(panes) == 1:
            scanned = [found.scanned.within(panes[0].box)]
        else:
            scanned = [scan_box(pane.box.crop(frame), 0).within(pane.box) for pane in panes]

        rulers = before._lasting_rulers(frame, panes) if before else None
        if rulers is None:
            rulers = _rulers_of(scan, frame, panes, scanned)
        markings = before._lasting_markings(frame) if before else None
        if markings is None:
            strips = [strip for some in rulers for ruler in some for strip in ruler.strips]
            markings = read_markings(picture, reduce(or_, scanned), [*strips, *scan.traces])
        if len(panes) == 1 and not panes[0].scale and markings.lettering:
            rulers = [with_printed_depth(rulers[0], markings.lettering.depths_mm)]

        panes = [with_rulers(*pair, settings) for pair in zip(panes, rulers, strict=True)]
        may_be_one_pane = bool(found and not found.is_sure)
        return cls(
            scan,
            index,
            picture,
            settings,
            tuple(panes),
            tuple(scanned),
            may_be_one_pane,
            tuple(rulers),
            markings,
        )

    def _lasting_rulers(self, frame: Frame, panes: list[Pane]) -> list[list[Ruler]] | None:
        """Each pane's rulers, if a clip's next frame still shows them all just as they are."""
        has_same_panes = [pane.box for pane in panes] == [pane.box for pane in self.panes]
        if not has_same_panes or not all(self.rulers):
            return None
        rulers = (ruler for some in self.rulers for ruler in some)
        are_unchanged = all(ruler.is_unchanged(self.picture.grey, frame) for ruler in rulers)
        return list(self.rulers) if are_unchanged else None

    def _lasting_markings(self, frame: Frame) -> Markings | None:
        """Calipers are drawn on a frozen picture, so a live one keeps only its printed values."""
        before, markings = self.picture.grey, self.markings
        if before.shape != frame.shape:
            return None
        if markings.calipers:
            change_levels = cv2.norm(before, frame, cv2.NORM_L1) / frame.size
            if change_levels > _MOST_FROZEN_LEVELS:
                return None
        return markings if markings.are_unchanged(before, frame) else None

    def as_one_pane(self) -> "Screen":
        return Screen.of(self.scan, self.index, self.picture, self.settings, False, before=self)

    def showing(self, pane_index: int, shapes: Shapes) -> "Screen":
        """With the operator's work in a pane read in the light of the anatomy that we see there."""
        panes = list(self.panes)
        work = operator_work(self.markings, panes[pane_index], shapes)
        if not self.settings.ignore_ruler:
            panes[pane_index] = with_printed_scale(panes[pane_index], work.scale)
        return replace(self, panes=tuple(panes), operator=work)

    def blank_result(self, pane_index: int) -> Result:
        """What is known of a pane before anything is measured in it."""
        scan, pane = self.scan, self.panes[pane_index]
        return Result(
            source=scan.source,
            frame=self.index,
            pane=pane_index,
            mm_per_pixel=None if pane.conflict else pane.scale,
            scale_source=None if pane.conflict else pane.scale_source,
            calipers=self.operator.calipers,
            printed=self.operator.printed,
            banner_age_days=self.markings.banner_age_days,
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
