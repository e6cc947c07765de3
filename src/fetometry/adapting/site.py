"""A site's scans, numbered by patient, without copies, and no more of them than are needed."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

from scipy.cluster.hierarchy import DisjointSet

from fetometry.adapting.copies import copies_among, texture_at
from fetometry.adapting.inputs import LABELLED, UNLABELLED, InputUse, SiteInput
from fetometry.adapting.progress import Progress, on_all_cores
from fetometry.adapting.scans import SiteScan, erased_scan
from fetometry.adapting.sorting import with_odd_labels_disputed
from fetometry.model.anatomy import Plane
from fetometry.model.notices import Notice
from fetometry.parallel import thread_map
from fetometry.scans.header import hashed

MOST_LABELLED, MOST_UNLABELLED = 2000, 200
"""These bound the time and the memory. The second is for each kind of scan without a label."""
LEAST_LABELS = 10
"""A view with fewer keeps its outlines, offset, limits and intervals as they were."""


def _without_exact_copies(inputs: Iterable[SiteInput]) -> list[SiteInput]:
    """Of the scans with no label. Those that have one are compared once they are erased."""
    seen, checked = set(), []
    for each in inputs:
        picture = each.result.origin.fingerprint, each.result.pane, each.plane
        is_copy = each.use in UNLABELLED and picture in seen
        checked.append(replace(each, use=InputUse.DUPLICATE) if is_copy else each)
        if each.is_tested_on:
            seen.add(picture)
    return checked


def _without_copies(inputs: Sequence[SiteInput], scans: Sequence[SiteScan]) -> list[SiteInput]:
    """A copy would be both learned from and tested on. It also shows two patients to be one."""
    marked = [scan for scan in scans if scan.has_calipers]
    textures = thread_map(lambda scan: texture_at(scan.frame, *scan.shapes.values()), marked)
    checked = list(inputs)
    women = DisjointSet(each.patient for each in inputs)
    for copy_index, original_index in copies_among(list(textures)):
        copy, original = marked[copy_index], marked[original_index]
        women.merge(copy.patient, original.patient)
        checked[copy.number - 1] = replace(copy.source, use=InputUse.DUPLICATE)
    keys = [hashed(str(women[each.patient])) if each.patient else None for each in checked]
    return _with_patient_numbers(checked, keys)


def _with_patient_numbers(
    inputs: Sequence[SiteInput], keys: Sequence[str | None]
) -> list[SiteInput]:
    """Those who have labels come first, so that dealing by number gives even folds."""
    owned = list(zip(inputs, keys, strict=True))
    everyone = {key for key in keys if key}
    with_labels = {key for each, key in owned if key and each.use in LABELLED}
    in_order = sorted(with_labels) + sorted(everyone - with_labels)
    numbers = {key: number for number, key in enumerate(in_order, 1)}
    return [replace(each, patient=numbers[key] if key else None) for each, key in owned]


def _within_bounds(inputs: Sequence[SiteInput]) -> list[SiteInput]:
    """Patients are numbered by a hash, so the first of them are a fair sample."""
    bounded = list(inputs)
    counts: Counter[InputUse] = Counter()
    for index, each in sorted(enumerate(inputs), key=lambda pair: pair[1].patient or 0):
        if not each.is_tested_on:
            continue
        if each.use in UNLABELLED:
            kind, most = each.use, MOST_UNLABELLED
        else:
            kind, most = InputUse.CALIPERS, MOST_LABELLED
        counts[kind] += 1
        if counts[kind] > most:
            bounded[index] = replace(each, use=InputUse.NOT_NEEDED)
    return bounded


def _erased(
    inputs: Sequence[SiteInput], progress: Progress
) -> tuple[list[SiteInput], list[SiteScan]]:
    """The inputs come back too, since one whose file has changed is no longer a scan."""
    wanted = [(number, each) for number, each in enumerate(inputs, 1) if each.is_tested_on]
    scans = on_all_cores(lambda pair: erased_scan(*pair), wanted, "Erasing calipers", progress)
    checked = list(inputs)
    for (number, each), scan in zip(wanted, scans, strict=True):
        if scan is None:
            checked[number - 1] = replace(each, use=InputUse.NOT_A_SCAN)
    return checked, [scan for scan in scans if scan]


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
        checked = _without_exact_copies(inputs)
        checked = with_odd_labels_disputed(checked)
        checked = _with_patient_numbers(checked, patients)
        checked = _within_bounds(checked)
        checked, scans = _erased(checked, progress)
        checked = _without_copies(checked, scans)
        scans = [replace(scan, source=checked[scan.number - 1]) for scan in scans]
        return cls(checked, [scan for scan in scans if scan.source.is_tested_on])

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
