"""A source, still or clip, to its results. Every interface measures through here."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Engine
from fetometry.measuring.likeness import check_is_one_clip
from fetometry.measuring.runs import OnScreen, measure_scan
from fetometry.measuring.scaling import GivenScale
from fetometry.model.errors import NoMeasurement, not_an_image
from fetometry.results import Result
from fetometry.scans.origin import FrameInFile, Origin, Snapshot
from fetometry.scans.reading import Source, name_of, read_scan_or_report
from fetometry.scans.scan import Scan
from fetometry.scans.stacks import is_stack
from fetometry.settings import Settings

if TYPE_CHECKING:
    from fetometry.decisions.store import DecisionStore


def engine_for(settings: Settings) -> Engine:
    engine = load_engine(settings.engine, settings.model, settings.radius_px)
    engine.check(settings.plane)
    return engine


@dataclass(frozen=True, slots=True)
class Measurer:
    settings: Settings
    decisions: "DecisionStore | None" = None
    keeps_snapshots: bool = False
    """Whether results hold their pixels. Otherwise they find them in the file, while it lasts."""

    def results(
        self,
        source: Source,
        given: GivenScale,
        name: str | None = None,
        on_screen: OnScreen | None = None,
    ) -> list[Result]:
        """Read, scale, measure, check and apply decisions. A failure is a result too."""
        engine = engine_for(self.settings)
        name = name_of(source) if name is None else name
        path = os.path.abspath(source) if isinstance(source, str | os.PathLike) else None
        folder = os.path.dirname(path) if path else os.path.dirname(name)
        scan = None
        try:
            scan = read_scan_or_report(source, name)
            if scan.is_report:
                origin = Origin(folder, scan.header)
                return [Result.of_failure(name, not_an_image(), engine.model_id, origin)]
            scan = given.applied(scan).loaded()
            if is_stack(source) and not self.settings.every_frame:
                check_is_one_clip(scan.frames())
            results = measure_scan(scan, engine, self.settings, on_screen)
            if self.decisions and path:
                from fetometry.measuring.reviewing import reviewed

                review = self.decisions.load_file(path).review
                results = [each.result for each in reviewed(scan, results, review, self.settings)]
        except NoMeasurement as failure:
            origin = Origin(folder, scan.header if scan else None)
            return [Result.of_failure(name, failure, engine.model_id, origin)]
        return with_pixels(results, scan, folder, path, self.keeps_snapshots)


def _snapshots(scan: Scan, frames: set[int]) -> dict[int, Snapshot]:
    """By frame. A video is decoded in order, so the frames between them are passed over."""
    snapshots = {}
    first, last = min(frames), max(frames)
    for index, picture in zip(range(first, last + 1), scan.pictures_from(first), strict=False):
        if picture and index in frames:
            snapshots[index] = Snapshot.of(picture)
    return snapshots


def with_pixels(
    results: list[Result], scan: Scan, folder: str, path: str | None, as_snapshots: bool = False
) -> list[Result]:
    """Give new results their folder and a way to their pixels: a snapshot, or else their file."""
    drawn_frames = {result.frame for result in results if result.best_shapes or result.candidate}
    needs_snapshots = not path or (as_snapshots and scan.frame_count == 1)
    snapshots = _snapshots(scan, drawn_frames) if drawn_frames and needs_snapshots else {}
    for result in results:
        origin = result.origin
        origin.folder = folder
        origin.pixels = snapshots.get(result.frame)
        if origin.pixels is None and path and origin.fingerprint is not None:
            origin.pixels = FrameInFile(path, result.frame, origin.fingerprint)
    return results
