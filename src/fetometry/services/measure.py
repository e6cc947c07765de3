"""Sources to results: one in this process, or many in worker processes."""

import os
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain, islice
from typing import TYPE_CHECKING, cast

from fetometry.model.arguments import PathLike
from fetometry.model.errors import NoMeasurement
from fetometry.services.options import Options

# The rest is imported where it is used, so that workers start before it loads.
if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from fetometry.measuring.live import FrameFeed
    from fetometry.results import Result
    from fetometry.scans.reading import Source


def frame_feed(options: Options, name: str) -> "FrameFeed":
    from fetometry.measuring.live import FrameFeed
    from fetometry.measuring.scaling import GivenScale

    return FrameFeed(name, options.settings, GivenScale.of(options.mm_per_pixel))


def results_of_frames(
    frames: "Iterator[ArrayLike]", options: Options, name: str | None
) -> "list[Result]":
    """What a stack of the same frames would give, without holding them."""
    from fetometry.measuring.sweeps import STEADY_FRAMES

    name = "<frames>" if name is None else name
    # Copied, since a frame grabber fills the same buffer again.
    first = [copy(frame) for frame in islice(frames, STEADY_FRAMES)]
    if len(first) < STEADY_FRAMES:
        return results_of(cast("Source", first), options, name)
    feed, each_frame = frame_feed(options, name), []
    for frame in chain(first, frames):
        results = feed.add(frame)
        if options.settings.every_frame:
            each_frame += results
    return each_frame or feed.findings()


def results_of(source: "Source", options: Options, name: str | None = None) -> "list[Result]":
    """A path may list others, as a zip or a DICOMDIR does."""
    from fetometry.measuring.scaling import GivenScale
    from fetometry.measuring.sources import Measurer, engine_for
    from fetometry.results import Result
    from fetometry.scans.listings import files_listed_by

    store = None
    if options.decisions:
        from fetometry.decisions.store import DecisionStore

        store = DecisionStore(options.decisions)
    measurer = Measurer(options.settings, store, keeps_snapshots=True)
    given = GivenScale.of(options.mm_per_pixel, options.settings.ignore_header_scale)
    if not isinstance(source, str | os.PathLike):
        return measurer.results(source, given, name)
    path = os.fspath(source)
    name = path if name is None else name
    try:
        files = files_listed_by(path, is_named=True)
    except NoMeasurement as failure:
        return [Result.of_failure(name, failure, engine_for(options.settings).model_id)]
    results = []
    for file in files:
        results += measurer.results(file, given, file.replace(path, name, 1))
    return results


def results_of_many(paths: Iterable[PathLike], options: Options) -> "Iterator[Result]":
    """Fails now on a wrong option. The workers start with the first result that is asked for."""
    batch = options.batch(paths)
    batch.check()

    def results() -> "Iterator[Result]":
        with batch:
            for of_one_file in batch.files():
                yield from of_one_file

    return results()
