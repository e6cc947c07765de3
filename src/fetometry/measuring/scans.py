"""A whole scan, still or clip, to its results."""

from collections.abc import Callable, Iterator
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

OnFrame = Callable[[Frame, list[Result]], None]


def engine_for(settings: Settings) -> Engine:
    engine = load_engine(settings.engine, settings.model, settings.radius_px)
    engine.check(settings.plane)
    return engine


def measure_scan(scan: Scan, settings: Settings, on_frame: OnFrame | None = None) -> list[Result]:
    """Raises `NoMeasurement` if the frames cannot be decoded."""
    engine = engine_for(settings)

    def measure_one(numbered: tuple[int, Frame]) -> tuple[Frame, list[Result]]:
        index, frame = numbered
        return frame, measure_frame(frame, index, scan, engine, settings.plane)

    def frame_results() -> Iterator[Result]:
        mapper = thread_map if scan.frame_count > 1 else map
        for frame, results in mapper(measure_one, enumerate(scan.frames())):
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
