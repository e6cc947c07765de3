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
    rulers: tuple[Ruler, ...]
    markings: Markings
    operator: OperatorWork = field(default_factory=OperatorWork)
    """In the pane that `showing` was last asked about."""
    has_markings_of_earlier_frame: bool = False

    @classmethod
    def of(
        cls,
        scan: Scan,
        index: int,
        picture: Picture,
        settings: Settings,
        splits: bool = True,
        earlier: Markings | None = None,
    ) -> "Screen":
        """`earlier` are the markings of a clip's frame before, if they have not changed."""
        frame, panes = picture.grey, list(scan.panes)
        found = _layout_of(scan, frame) if splits else None
        if found:
            panes = [replace(panes[0], box=box.within(panes[0].box)) for box in found.panes]
        if found and len(panes) == 1:
            scanned = [found.scanned.within(panes[0].box)]
        else:
            scanned = [scan_box(pane.box.crop(frame), 0).within(pane.box) for pane in panes]

        rulers = _rulers_of(scan, frame, panes, scanned)
        strips = [strip for some in rulers for ruler in some for strip in ruler.strips]
        markings = earlier or read_markings(picture, reduce(or_, scanned), [*strips, *scan.traces])
        if len(panes) == 1 and not panes[0].scale and markings.lettering:
            read_depths_mm, has_results = markings.lettering.depths_mm, bool(markings.values)
            rulers = [with_printed_depth(rulers[0], read_depths_mm, has_results)]
        scaled = [with_rulers(*pair, settings) for pair in zip(panes, rulers, strict=True)]
        return cls(
            scan=scan,
            index=index,
            picture=picture,
            settings=settings,
            panes=tuple(scaled),
            scanned=tuple(scanned),
            may_be_one_pane=bool(found and not found.is_sure),
            rulers=tuple(ruler for some in rulers for ruler in some),
            markings=markings,
            has_markings_of_earlier_frame=earlier is not None,
        )

    def _is_still_shown(self, frame: Frame) -> bool:
        """Whether a frame has this one's rulers, calipers and results, just as they are."""
        before = self.picture.grey
        if before.shape != frame.shape:
            return False
        # Calipers are drawn on a frozen picture.
        if self.markings.calipers:
            change_levels = cv2.norm(before, frame, cv2.NORM_L1) / frame.size
            if change_levels > _MOST_FROZEN_LEVELS:
                return False
        return self.markings.are_unchanged(before, frame) and self._has_same_rulers(frame)

    def _has_same_rulers(self, frame: Frame) -> bool:
        if all(ruler.is_unchanged(self.picture.grey, frame) for ruler in self.rulers):
            return True
        by_pane = _rulers_of(self.scan, frame, list(self.panes), list(self.scanned))
        found = [ruler for some in by_pane for ruler in some]
        return len(found) == len(self.rulers) and all(map(Ruler.reads_like, self.rulers, found))

    def followed_by(self, index: int, picture: Picture) -> "Screen":
        """A clip's next frame. Its screen is read afresh only if what was drawn on it changes."""
        if not self._is_still_shown(picture.grey):
            return Screen.of(self.scan, index, picture, self.settings)
        if self.may_be_one_pane:  # The darkness between its panes may be a shadow, which moves.
            return Screen.of(self.scan, index, picture, self.settings, earlier=self.markings)
        return replace(self, index=index, picture=picture, has_markings_of_earlier_frame=True)

    @property
    def is_split_by_its_look(self) -> bool:
        return len(self.panes) > len(self.scan.panes)

    def as_one_pane(self) -> "Screen":
        earlier = self.markings if self.has_markings_of_earlier_frame else None
        return Screen.of(
            self.scan, self.index, self.picture, self.settings, splits=False, earlier=earlier
        )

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
            image_size=(self.picture.grey.shape[1], self.picture.grey.shape[0]),
            mm_per_pixel=None if pane.conflict else pane.scale,
            scale_source=None if pane.conflict else pane.scale_source,
            calipers=self.operator.calipers,
            printed=self.operator.printed,
            banner_age_days=self.markings.banner_age_days,
            printed_fetus="/".join(self.markings.fetus_letters) or None,
            notices=(*scan.notices, *self.operator.notices),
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
