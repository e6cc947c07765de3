"""Measuring every file under some paths, in order."""

import os
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from fetometry.batch.isolation import Outcome
from fetometry.batch.job import Job, Task
from fetometry.batch.pools import WorkerPool, open_pool
from fetometry.batch.walking import FoundFile, Walk
from fetometry.model.arguments import PathLike
from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import VERSION, Status
from fetometry.parallel import in_order

# The rest is imported once the workers are started, so that both load side by side.
if TYPE_CHECKING:
    from fetometry.measuring.scaling import Scales
    from fetometry.results import Result


@dataclass(frozen=True, slots=True)
class _Planned:
    task: Task
    stamp: str | None
    known: "Outcome | None"
    """From the journal or the walk. Then no worker is asked."""


class FileMemory(Protocol):
    """The results of files that were measured before, such as a `Journal`."""

    def stamp(self, path: str, recipe: str) -> str | None: ...

    def recall(self, path: str, stamp: str | None) -> "list[Result] | None": ...

    def remember(self, path: str, stamp: str, results: "list[Result]") -> None: ...


class Batch:
    """The files, their scales and the workers of one run. Enter it to start the workers."""

    def __init__(
        self,
        paths: Iterable[PathLike],
        job: Job,
        *,
        mm_per_pixel: float | tuple[float, float] | None = None,
        scales: Path | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
        leave_out: Collection[Path | None] = (),
    ) -> None:
        """`leave_out` is the run's own files, which may lie among the scans."""
        self.job = job
        self._table = scales
        self._mm_per_pixel = mm_per_pixel
        self._workers = workers
        self._scheduler = scheduler
        own_files = *leave_out, scales
        self.walk = Walk(list(paths), [str(path) for path in own_files if path])
        self.total = self.walk.count()
        self.resumed = 0
        self._pool: WorkerPool | None = None

    @cached_property
    def scales(self) -> "Scales":
        from fetometry.measuring.scaling import Scales

        ignores_header = self.job.settings.ignore_header_scale
        return Scales(self._mm_per_pixel, self._table, ignores_header, self.walk.sources())

    @cached_property
    def _recipe(self) -> str:
        """All that decides a file's results, apart from the file and its scale."""
        assert self._pool
        job = self.job
        decided = None
        if job.decisions:
            from fetometry.decisions.store import DecisionStore

            store = DecisionStore(job.decisions)
            store.check()
            decided = job.decisions, store.stamp()
        how = job.settings, job.overlays, job.overlay_video, job.keeps_origins, decided
        return repr((VERSION, self._pool.model_id, *how))

    def __enter__(self) -> Self:
        if self.total:
            self._pool = open_pool(self.job, self.total, self._workers, self._scheduler)
        return self

    def check(self) -> None:
        """Fail now on a bad table, model or decisions file, before any output is touched."""
        _ = self.scales
        if self._pool:
            _ = self._recipe

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.close()

    def _plan(self, found: FoundFile, journal: FileMemory | None) -> _Planned:
        path = os.path.abspath(found.source)
        task = Task(found.source, path, self.scales.for_file(path))
        if found.failure or journal is None:
            return _Planned(task, stamp=None, known=found.failure)
        stamp = journal.stamp(path, f"{self._recipe}{task.source}{task.scale}")
        return _Planned(task, stamp, known=journal.recall(path, stamp))

    def _finish(
        self, planned: _Planned, outcome: "Outcome", journal: FileMemory | None
    ) -> "list[Result]":
        if isinstance(outcome, NoMeasurement):
            from fetometry.results import Result
            from fetometry.scans.origin import Origin

            assert self._pool
            origin = Origin(os.path.dirname(planned.task.path))
            return [Result.of_failure(planned.task.source, outcome, self._pool.model_id, origin)]
        if planned.known:
            self.resumed += 1
        # An error may pass, as when a disk comes back, so it is always tried again.
        elif journal and planned.stamp and outcome[0].status != Status.ERROR:
            journal.remember(planned.task.path, planned.stamp, outcome)
        return outcome

    def files(self, journal: FileMemory | None = None) -> "Iterator[list[Result]]":
        """Each file's results. With a journal, files that are done are not measured again."""
        self.check()
        pool = self._pool
        if pool is None:
            return
        under_way: deque[list[_Planned]] = deque()

        def futures() -> "Iterator[Future[list[Outcome]]]":
            plans = (self._plan(found, journal) for found in self.walk)
            while chunk := list(islice(plans, pool.chunk)):
                under_way.append(chunk)
                tasks = [planned.task for planned in chunk if planned.known is None]
                yield pool.submit(tasks) if tasks else _nothing_to_do()

        for outcomes in in_order(futures(), pool.ahead):
            measured = iter(outcomes)
            for planned in under_way.popleft():
                outcome = planned.known or next(measured)
                yield self._finish(planned, outcome, journal)


def _nothing_to_do() -> "Future[list[Outcome]]":
    future: Future[list[Outcome]] = Future()
    future.set_result([])
    return future
