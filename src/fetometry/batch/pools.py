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
_LARGEST_CHUNK = 8
_FEWEST_CHUNKS_PER_WORKER = 50
"""A few files may be long clips, which should not queue for one worker."""
_FILES_AHEAD_PER_WORKER = 64
_CHUNKS_AHEAD_PER_REMOTE_THREAD, _FEWEST_REMOTE_CHUNKS_AHEAD = 4, 32


class WorkerPool(Protocol):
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
        self.job = job
        self.chunk = chunk
        self.ahead = _FILES_AHEAD_PER_WORKER * processes // chunk
        threads_each = max(1, core_count() // processes)
        self._workers = [Worker(job, threads_each) for _ in range(processes)]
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
        _remote.job = job, model_id
        _remote.worker = Worker(job, threads=1)
    if _remote.worker.model_id != model_id:
        raise UsageError("A Dask worker has another model. Install the same fetometry everywhere.")
    outcomes: list[Outcome] = _remote.worker.measure(tasks)
    return outcomes


class ClusterPool:
    chunk = _LARGEST_CHUNK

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
        threads = sum(self._client.nthreads().values())
        self.ahead = max(_FEWEST_REMOTE_CHUNKS_AHEAD, _CHUNKS_AHEAD_PER_REMOTE_THREAD * threads)

    def submit(self, tasks: list[Task]) -> Future[list[Outcome]]:
        future: Future[list[Outcome]] = self._executor.submit(
            _run_on_cluster, self.job, self.model_id, tasks
        )
        return future

    def close(self) -> None:
        self._client.close()


def open_pool(
    job: Job, files: int, workers: int | None = None, scheduler: str | None = None
) -> WorkerPool:
    """With fewer files than cores, each worker gets several threads instead."""
    if scheduler:
        return ClusterPool(job, scheduler)
    processes = max(1, min(files, workers or core_count()))
    chunk = min(_LARGEST_CHUNK, files // (_FEWEST_CHUNKS_PER_WORKER * processes))
    return LocalPool(job, processes, max(1, chunk))
