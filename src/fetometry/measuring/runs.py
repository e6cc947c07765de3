"""A scan's frames to their results. A clip is measured in short runs, side by side."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from fetometry.engines.protocol import Engine
from fetometry.measuring.clips import summarise
from fetometry.measuring.forcing import with_guesses
from fetometry.measuring.frames import measure_screen
from fetometry.measuring.screens import Screen
from fetometry.model import scan_notices
from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.scans.scan import Picture, Scan
from fetometry.settings import Settings

_RUN_FRAMES = 16
_RUN_PIXELS = 8_000_000
"""A run's frames are in memory together, so large frames make shorter runs."""
OnScreen = Callable[[Screen, list[Result]], None]
_Run = list[tuple[int, Picture]]
"""Frames that follow one another, each with its index in the clip."""


class MeasuredFrame(NamedTuple):
    screen: Screen
    results: list[Result]


def run_length(scan: Scan) -> int:
    """In frames. It depends on their size alone, so the number of threads changes no result."""
    area = max(1, *(pane.box.area for pane in scan.panes))
    return max(1, min(_RUN_FRAMES, _RUN_PIXELS // area))


def measure_frame(
    scan: Scan,
    index: int,
    picture: Picture,
    engine: Engine,
    settings: Settings,
    before: MeasuredFrame | None,
) -> MeasuredFrame:
    """The frame before, if it is of the same run, guides this one."""
    if before:
        screen = before.screen.followed_by(index, picture)
    else:
        screen = Screen.of(scan, index, picture, settings)
    previous = before.results if before else []
    results = measure_screen(screen, engine, previous)
    if settings.force:
        results = with_guesses(screen, engine, results)
    return MeasuredFrame(screen, results)


@dataclass(slots=True)
class _Runs:
    scan: Scan
    engine: Engine
    settings: Settings
    damaged_count: int = 0

    def _pictures(self) -> Iterator[tuple[int, Picture]]:
        for index, picture in enumerate(self.scan.pictures_from(0)):
            if picture:
                yield index, picture
            else:
                self.damaged_count += 1

    def _runs(self) -> Iterator[_Run]:
        pictures = self._pictures()
        length = run_length(self.scan)
        while run := list(islice(pictures, length)):
            yield run

    def _measured(self, run: _Run) -> list[MeasuredFrame]:
        done: list[MeasuredFrame] = []
        for index, picture in run:
            before = done[-1] if done else None
            done.append(
                measure_frame(self.scan, index, picture, self.engine, self.settings, before)
            )
        return done

    def results(self, on_screen: OnScreen | None) -> Iterator[Result]:
        mapper = thread_map if self.scan.frame_count > 1 else map
        for screen, results in chain.from_iterable(mapper(self._measured, self._runs())):
            if on_screen:
                on_screen(screen, results)
            yield from results


def measure_scan(
    scan: Scan, engine: Engine, settings: Settings, on_screen: OnScreen | None
) -> list[Result]:
    """A still's results, or a clip's findings. `on_screen` is told of each frame, in order."""
    runs = _Runs(scan, engine, settings)
    is_summary = scan.frame_count > 1 and not settings.every_frame
    if is_summary:
        results = summarise(runs.results(on_screen), scan.frame_count, settings.force)
    else:
        results = list(runs.results(on_screen))
    damaged = runs.damaged_count
    lacks_steady_view = is_summary and bool(results) and results[0].reason == Reason.NO_STEADY_VIEW
    if not results or (damaged and lacks_steady_view):
        message = "Too few of its frames can be decoded. Copy or export it again."
        raise NoMeasurement(Reason.CORRUPT, message)
    if not damaged:
        return results
    notice = scan_notices.DAMAGED_FRAMES(count=damaged, are="is" if damaged == 1 else "are")
    return [replace(result, notices=(notice, *result.notices)) for result in results]
