"""A whole scan, still or clip, to its results."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Unpack

from fetometry.engines.loading import load_engine
from fetometry.engines.protocol import Engine
from fetometry.errors import NoMeasurement
from fetometry.geometry import Frame
from fetometry.measuring.clips import summarise
from fetometry.measuring.frames import measure_frame
from fetometry.measuring.scaling import GivenScale
from fetometry.parallel import thread_map
from fetometry.results import Result
from fetometry.scans.reading import Source, name_of, read
from fetometry.scans.scan import Scan
from fetometry.settings import Settings, SettingsOptions

_RUN_FRAMES, _RUN_PIXELS = 8, 8_000_000
OnFrame = Callable[[Frame, list[Result]], None]


def engine_for(settings: Settings) -> Engine:
    engine = load_engine(settings.engine, settings.model, settings.radius_px)
    engine.check(settings.plane)
    return engine


def measure_scan(scan: Scan, settings: Settings, on_frame: OnFrame | None = None) -> list[Result]:
    """Raises `NoMeasurement` if the frames cannot be decoded."""
    engine = engine_for(settings)

    def measure_run(run: list[tuple[int, Frame]]) -> list[tuple[Frame, list[Result]]]:
        """Each frame leads the next. Runs are of fixed length, so threads change no result."""
        done: list[tuple[Frame, list[Result]]] = []
        for index, frame in run:
            previous = done[-1][1] if done else ()
            done.append(
                (frame, measure_frame(frame, index, scan, engine, settings.plane, previous))
            )
        return done

    def frame_results() -> Iterator[Result]:
        numbered = enumerate(scan.frames())
        length = max(
            1, min(_RUN_FRAMES, _RUN_PIXELS // max(pane.box.area + 1 for pane in scan.panes))
        )
        runs = iter(lambda: list(islice(numbered, length)), [])
        mapper = thread_map if scan.frame_count > 1 else map
        for frame, results in chain.from_iterable(mapper(measure_run, runs)):
            if on_frame:
                on_frame(frame, results)
            yield from results

    if scan.frame_count == 1 or settings.every_frame:
        return list(frame_results())
    return summarise(frame_results(), scan.frame_count)


def measure(
    source: Source,
    *,
    mm_per_pixel: float | tuple[float, float] | None = None,
    **options: Unpack[SettingsOptions],
) -> list[Result]:
    """Measure a path, a file's bytes, a pydicom dataset or an array. Safe to call from threads.

    There is one result for a still image, one for each measured pane of a split screen, and one
    for each plane of a clip. An input that gives no number gives one result that says why.
    """
    settings = Settings.of(**options)
    given = GivenScale.of(mm_per_pixel, settings.ignore_header_scale)
    engine = engine_for(settings)
    try:
        return measure_scan(given.applied(read(source)), settings)
    except NoMeasurement as failure:
        return [Result.of_failure(name_of(source), failure, engine.model_id)]
