"""A site's scans, sorted by patient, with the operators' calipers and the text erased."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import cv2
import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from fetometry.adapting.copies import copies_among, texture_at
from fetometry.adapting.inputs import (
    LABELLED,
    UNLABELLED,
    InputUse,
    SiteInput,
    with_odd_labels_disputed,
)
from fetometry.adapting.traces import Ink
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import Plane
from fetometry.model.geometry import Floats, Frame, Shapes, affine, chained, transformed
from fetometry.model.notices import Notice
from fetometry.parallel import thread_map
from fetometry.scans.header import hashed
from fetometry.screens.erasing import without_markings

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how many of its steps are done, and how many it has."""
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MOST_LABELLED, MOST_UNLABELLED = 2000, 200
"""These bound the time and the memory. The second is for each kind of scan without a label."""
LEAST_LABELS = 10
"""A view with fewer keeps its outlines, offset, limits and intervals as they were."""
_MOST_SIDE_PX = 1024
_WITH_CALIPERS = (*LABELLED, InputUse.DISPUTED)


def watched(items: Iterable[Item], total: int, task: str, progress: Progress) -> Iterator[Item]:
    progress(task, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(task, done, total)


def on_all_cores(
    work: Callable[[Item], Outcome], items: Sequence[Item], task: str, progress: Progress
) -> list[Outcome]:
    return list(watched(thread_map(work, items), len(items), task, progress))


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
        """Of what is done to it at random, which so does not depend on where its file lies."""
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
        return self.source.use in _WITH_CALIPERS


def _erased(number: int, source: SiteInput) -> SiteScan | None:
    """None if the file has changed since it was measured."""
    origin = source.result.origin
    picture, pane = origin.picture(), origin.pane
    if picture is None or pane is None:
        return None
    calipers = [each.shape for each in source.result.calipers]
    screen = without_markings(picture.grey, calipers, picture.rgb() if picture.rgb else None)
    stretch_x, stretch_y = max(1, 1 / pane.aspect), max(1, pane.aspect)
    shrink = min(1, _MOST_SIDE_PX / max(stretch_x * pane.box.width, stretch_y * pane.box.height))
    zooms = shrink * stretch_x, shrink * stretch_y
    frame, resized = rescaled(pane.box.crop(screen), *zooms)
    to_frame = chained(affine(1, 1, -pane.box.left, -pane.box.top), resized)
    ink = None
    if calipers:
        marked, _ = rescaled(pane.box.crop(picture.grey), *zooms)
        ink = Ink.of(marked, frame, [shape.transformed(to_frame) for shape in calipers])
    png = cv2.imencode(".png", frame)[1].tobytes()
    return SiteScan(source, number, png, to_frame, ink)


def _is_kept(source: SiteInput) -> bool:
    return source.use in (*_WITH_CALIPERS, *UNLABELLED)


def _without_exact_copies(inputs: Iterable[SiteInput]) -> list[SiteInput]:
    """Of the scans with no label. Those that have one are compared once they are erased."""
    seen, checked = set(), []
    for each in inputs:
        picture = each.result.origin.fingerprint, each.result.pane, each.plane
        is_copy = each.use in UNLABELLED and picture in seen
        checked.append(replace(each, use=InputUse.DUPLICATE) if is_copy else each)
        if _is_kept(each):
            seen.add(picture)
    return checked


def _without_copies(inputs: Sequence[SiteInput], scans: Sequence[SiteScan]) -> list[SiteInput]:
    """A copy would be both learned from and tested on. It also shows two patients to be one."""
    marked = [scan for scan in scans if scan.has_calipers]
    textures = thread_map(lambda scan: texture_at(scan.frame, *scan.shapes.values()), marked)
    checked, women = list(inputs), DisjointSet(each.patient for each in inputs)
    for copy, first in copies_among(list(textures)):
        women.merge(marked[copy].patient, marked[first].patient)
        checked[marked[copy].number - 1] = replace(marked[copy].source, use=InputUse.DUPLICATE)
    keys = [hashed(str(women[each.patient])) if each.patient else None for each in checked]
    return _numbered(checked, keys)


def _numbered(inputs: Sequence[SiteInput], keys: Sequence[str | None]) -> list[SiteInput]:
    """Those who have labels come first, so that dealing by number gives even folds."""
    with_labels = {key for each, key in zip(inputs, keys, strict=True) if each.use in LABELLED}
    in_order = sorted(set(filter(None, keys)), key=lambda key: (key not in with_labels, key))
    numbers = {key: number for number, key in enumerate(in_order, 1)}
    return [
        replace(each, patient=numbers[key] if key else None)
        for each, key in zip(inputs, keys, strict=True)
    ]


def _within_bounds(inputs: Sequence[SiteInput]) -> list[SiteInput]:
    """Patients are numbered by a hash, so the first of them are a fair sample."""
    bounded = list(inputs)
    counts: Counter[InputUse | None] = Counter()
    for index in sorted(range(len(inputs)), key=lambda index: inputs[index].patient or 0):
        each = inputs[index]
        kind = each.use if each.use in UNLABELLED else None
        if _is_kept(each):
            counts[kind] += 1
            if counts[kind] > (MOST_UNLABELLED if kind else MOST_LABELLED):
                bounded[index] = replace(each, use=InputUse.NOT_NEEDED)
    return bounded


@dataclass(frozen=True, slots=True)
class SiteExport:
    inputs: list[SiteInput]
    """Every one, used or not."""
    scans: list[SiteScan]
    notices: tuple[Notice, ...] = ()
    """On how the patients were told apart."""

    @classmethod
    def of(
        cls, inputs: Sequence[SiteInput], patients: Sequence[str | None], progress: Progress
    ) -> Self:
        """`patients` has a key for each input that is a scan."""
        checked = with_odd_labels_disputed(_without_exact_copies(inputs))
        checked = _within_bounds(_numbered(checked, patients))
        kept = [index for index, each in enumerate(checked) if _is_kept(each)]
        erased = on_all_cores(
            lambda index: _erased(index + 1, checked[index]), kept, "Erasing calipers", progress
        )
        for index, scan in zip(kept, erased, strict=True):
            if scan is None:
                checked[index] = replace(checked[index], use=InputUse.NOT_A_SCAN)
        scans = [scan for scan in erased if scan]
        final = _without_copies(checked, scans)
        scans = [replace(scan, source=final[scan.number - 1]) for scan in scans]
        return cls(final, [scan for scan in scans if _is_kept(scan.source)])

    @property
    def labelled(self) -> list[SiteScan]:
        return [scan for scan in self.scans if scan.is_labelled]

    @property
    def adapted_planes(self) -> set[Plane]:
        """Settled once for the whole site, so that what is written is what was tested."""
        counts = Counter(scan.plane for scan in self.labelled)
        return {plane for plane, count in counts.items() if count >= LEAST_LABELS}

    @property
    def patient_count(self) -> int:
        """Of those who have a label."""
        return len({scan.patient for scan in self.labelled})
