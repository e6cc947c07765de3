"""Measuring every file under some paths, in order."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Unpack

from fetometry.archives.job import Job, Task
from fetometry.archives.journal import Journal, file_stamp
from fetometry.archives.pools import Outcome, Pool, open_pool
from fetometry.archives.walking import Entry, Walk
from fetometry.errors import NoMeasurement
from fetometry.measuring.scaling import Scales
from fetometry.parallel import in_order
from fetometry.results import Result
from fetometry.settings import Settings, SettingsOptions
from fetometry.vocabulary import VERSION, Status


@dataclass(frozen=True, slots=True)
class _Planned:
    task: Task
    stamp: str | None
    known: Outcome | None


class Batch:
    """Yields each file's results. With a journal, files that are done are not measured again."""

    def __init__(self, pool: Pool, scales: Scales) -> None:
        self._pool, self._scales = pool, scales
        self._model_id = pool.model_id
        job = pool.job
        self._settings = repr(
            (VERSION, self._model_id, job.settings, job.overlays, job.overlay_video)
        )
        if job.decisions:
            from fetometry.labels.decisions import DecisionStore

            self._settings += repr((job.decisions, DecisionStore(job.decisions).stamp()))
        self.resumed = 0

    def _plan(self, entry: Entry, journal: Journal | None) -> _Planned:
        path = os.path.abspath(entry.source)
        task = Task(entry.source, path, self._scales.for_file(path))
        if entry.failure or journal is None:
            return _Planned(task, None, entry.failure)
        stamp = file_stamp(path, self._settings + repr(task))
        return _Planned(task, stamp, journal.recall(path, stamp))

    def _results(
        self, planned: _Planned, outcome: Outcome, journal: Journal | None
    ) -> list[Result]:
        if isinstance(outcome, NoMeasurement):
            return [Result.of_failure(planned.task.source, outcome, self._model_id)]
        results = list(map(Result.from_json, outcome))
        if planned.known:
            self.resumed += 1
        # An error may pass, as when a disk comes back, so it is always tried again.
        elif journal and planned.stamp and results[0].status != Status.ERROR:
            overlays = {result.overlay for result in results if result.overlay}
            journal.remember(planned.task.path, planned.stamp, outcome, overlays)
        return results

    def run(
        self, entries: Iterable[Entry], journal: Journal | None = None
    ) -> Iterator[list[Result]]:
        chunks: deque[list[_Planned]] = deque()

        def futures() -> Iterator[Future[list[Outcome]]]:
            plans = (self._plan(entry, journal) for entry in entries)
            while chunk := list(islice(plans, self._pool.chunk)):
                chunks.append(chunk)
                if tasks := [planned.task for planned in chunk if planned.known is None]:
                    yield self._pool.submit(tasks)
                else:
                    nothing: Future[list[Outcome]] = Future()
                    nothing.set_result([])
                    yield nothing

        for outcomes in in_order(futures(), self._pool.ahead):
            fresh = iter(outcomes)
            for planned in chunks.popleft():
                yield self._results(planned, planned.known or next(fresh), journal)


def measure_many(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    mm_per_pixel: float | tuple[float, float] | None = None,
    scales: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **options: Unpack[SettingsOptions],
) -> Iterator[Result]:
    """Measure files and folders on all cores, or on a Dask cluster, yielding results in order.

    Files are read in worker processes, so one that crashes or hangs a decoder costs one result.
    """
    roots = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    settings, walk = Settings.of(**options), Walk(roots)
    table = Path(scales) if scales else None
    given = Scales(mm_per_pixel, table, settings.ignore_header_scale, walk.sources())

    total = walk.count()

    def results() -> Iterator[Result]:
        with closing(open_pool(Job(settings), total, workers, scheduler)) as pool:
            for of_one_file in Batch(pool, given).run(walk):
                yield from of_one_file

    return results()
