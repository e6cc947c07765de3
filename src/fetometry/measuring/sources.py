"""A source, still or clip, to its results. Every interface measures through here."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import TYPE_CHECKING

from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Engine
from fetometry.measuring.clips import summarise
from fetometry.measuring.frames import measure_screen
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.screens import Screen
from fetometry.model.errors import NoMeasurement, not_an_image
from fetometry.model.vocabulary import Reason
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.scans.origin import FrameInFile, Origin, Snapshot
from fetometry.scans.reading import Source, name_of, read_scan_or_report
from fetometry.scans.scan import Picture, Scan
from fetometry.settings import Settings

if TYPE_CHECKING:
    from fetometry.decisions.store import DecisionStore

_RUN_FRAMES, _RUN_PIXELS = 8, 8_000_000
OnScreen = Callable[[Screen, list[Result]], None]


def engine_for(settings: Settings) -> Engine:
    engine = load_engine(settings.engine, settings.model, settings.radius_px)
    engine.check(settings.plane)
    return engine


def _measure_scan(
    scan: Scan, engine: Engine, settings: Settings, on_screen: OnScreen | None
) -> list[Result]:
    lost = 0

    def pictures() -> Iterator[tuple[int, Picture]]:
        nonlocal lost
        for index, picture in enumerate(scan.pictures_from(0)):
            lost += picture is None
            if picture:
                yield index, picture

    def measure_run(run: list[tuple[int, Picture]]) -> list[tuple[Screen, list[Result]]]:
        """Each frame guides the next. Runs are of fixed length, so threads change no result."""
        done: list[tuple[Screen, list[Result]]] = []
        for index, picture in run:
            before, previous = done[-1] if done else (None, [])
            screen = Screen.of(scan, index, picture, settings, before=before)
            done.append((screen, measure_screen(screen, engine, previous)))
        return done

    def frame_results() -> Iterator[Result]:
        numbered, area = pictures(), max(pane.box.area + 1 for pane in scan.panes)
        length = max(1, min(_RUN_FRAMES, _RUN_PIXELS // area))
        runs = iter(lambda: list(islice(numbered, length)), [])
        mapper = thread_map if scan.frame_count > 1 else map
        for screen, results in chain.from_iterable(mapper(measure_run, runs)):
            if on_screen:
                on_screen(screen, results)
            yield from results

    is_summary = scan.frame_count > 1 and not settings.every_frame
    results = summarise(frame_results(), scan.frame_count) if is_summary else list(frame_results())
    if not results or (lost and is_summary and results[0].reason == Reason.NO_STEADY_VIEW):
        message = "Too few of its frames can be decoded. Copy or export it again."
        raise NoMeasurement(Reason.CORRUPT, message)
    note = f"{lost:,} of the clip's frames {'is' if lost == 1 else 'are'} damaged or missing."
    return [replace(result, notes=(note, *result.notes)) for result in results] if lost else results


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
            results = _measure_scan(scan, engine, self.settings, on_screen)
            if self.decisions and path:
                from fetometry.decisions.store import content_key
                from fetometry.measuring.reviewing import reviewed

                _, review = self.decisions.load(content_key(path))
                results = [each.result for each in reviewed(scan, results, review, self.settings)]
        except NoMeasurement as failure:
            origin = Origin(folder, scan.header if scan else None)
            return [Result.of_failure(name, failure, engine.model_id, origin)]
        return with_pixels(results, scan, folder, path, self.keeps_snapshots)


def with_pixels(
    results: list[Result], scan: Scan, folder: str, path: str | None, as_snapshots: bool = False
) -> list[Result]:
    """Complete the origins of results that have just been made."""
    drawn = {result.frame for result in results if result.shapes or result.candidate}
    snapshots = {}
    if drawn and (not path or (as_snapshots and scan.frame_count == 1)):
        pictures = islice(
            enumerate(scan.pictures_from(min(drawn)), min(drawn)), max(drawn) - min(drawn) + 1
        )
        snapshots = {
            n: Snapshot.of(picture.grey) for n, picture in pictures if picture and n in drawn
        }
    for result in results:
        origin = result.origin
        origin.folder = folder
        origin.pixels = snapshots.get(result.frame)
        if origin.pixels is None and path and origin.fingerprint is not None:
            origin.pixels = FrameInFile(path, result.frame, origin.fingerprint)
    return results
