"""Where tasks run: on this machine's cores, or on a Dask cluster."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor
from queue import LifoQueue
from typing import Protocol

from fetometry.batch.isolation import Outcome, Worker
from fetometry.batch.job import Job, Task
from fetometry.model.errors import UsageError, needs_extra
from fetometry.parallel import core_count

_CONNECT_TIMEOUT_S = 10


class Pool(Protocol):
    job: Job
    chunk: int
    """How many tasks to submit at once."""

    @property
    def ahead(self) -> int:
        """How many chunks to keep under way."""

    @property
    def model_id(self) -> str: ...

    def submit(self, tasks: list[Task]) -> Future[list[Outcome]]: ...

    def close(self) -> None: ...


class LocalPool:
    def __init__(self, job: Job, processes: int, chunk: int = 1) -> None:
        self.job, self.chunk = job, chunk
        self.ahead = 64 * processes // chunk
        self._workers = [Worker(job, max(1, core_count() // processes)) for _ in range(processes)]
        self._idle: LifoQueue[Worker] = LifoQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(processes)

    @property
    def model_id(self) -> str:
        return self._workers[0].model_id

    def _run(self, tasks: list[Task]) -> list[Outcome]:
        worker = self._idle.get()
        try:
            return worker.measure(tasks)
        finally:
            self._idle.put(worker)

    def submit(self, tasks: list[Task]) -> Future[list[Outcome]]:
        return self._threads.submit(self._run, tasks)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.close()


_remote = threading.local()


def _run_on_cluster(job: Job, model_id: str, tasks: list[Task]) -> list[Outcome]:
    """Each thread of a Dask worker keeps an isolated worker of its own."""
    if getattr(_remote, "job", None) != (job, model_id):
        if hasattr(_remote, "worker"):
            _remote.worker.close()
        _remote.job, _remote.worker = (job, model_id), Worker(job, threads=1)
    if _remote.worker.model_id != model_id:
        raise UsageError("A Dask worker has another model. Install the same fetometry everywhere.")
    outcomes: list[Outcome] = _remote.worker.measure(tasks)
    return outcomes


class ClusterPool:
    chunk = 8

    def __init__(self, job: Job, scheduler: str) -> None:
        with needs_extra("cluster"):
            from distributed import Client
        self.job = job
        local = Worker(job, threads=1)
        try:
            self.model_id = local.model_id
        finally:
            local.close()
        try:
            self._client = Client(scheduler, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise UsageError(
                f"No Dask scheduler answers at {scheduler}. Check the address."
            ) from error
        self._executor = self._client.get_executor(pure=False)
        self.ahead = max(32, 4 * sum(self._client.nthreads().values()))

    def submit(self, tasks: list[Task]) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = self._executor.submit(
            _run_on_cluster, self.job, self.model_id, tasks
        )
        return future

    def close(self) -> None:
        self._client.close()


def open_pool(
    job: Job, files: int, workers: int | None = None, scheduler: str | None = None
) -> Pool:
    """With fewer files than cores, each worker gets several threads instead."""
    if scheduler:
        return ClusterPool(job, scheduler)
    processes = max(1, min(files, workers or core_count()))
    # A few files may be long clips, which should not queue for one worker.
    return LocalPool(job, processes, max(1, min(ClusterPool.chunk, files // (50 * processes))))
