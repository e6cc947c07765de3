"""The parent's side of a worker process: it restarts one that crashes and kills one that hangs."""

import pickle
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any

from fetometry.batch.job import Job, Task
from fetometry.batch.launching import worker_process
from fetometry.errors import NoMeasurement, UsageError
from fetometry.vocabulary import Reason

if TYPE_CHECKING:
    from fetometry.results import Result

_START_TIMEOUT_S = 600
_ENDED = object()


def _relay(pipe: IO[bytes], replies: SimpleQueue[object]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            replies.put(pickle.load(pipe))
    replies.put(_ENDED)


class Worker:
    """Serves one thread at a time. It starts loading its model as soon as it is made."""

    def __init__(self, job: Job, threads: int) -> None:
        self._job, self._threads = job, threads
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        self._process = worker_process()
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._model_id: str | None = None
        threading.Thread(
            target=_relay, args=(self._process.stdout, self._replies), daemon=True
        ).start()
        self._send((self._job, self._threads))

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # A worker that has died says so through its replies.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _receive(self, timeout_s: float) -> Any:
        while (reply := self._replies.get(timeout=timeout_s)) is None:
            continue
        if isinstance(reply, Exception):
            self._replies.put(reply)  # It has stopped, and would say the same again.
            raise reply
        return reply

    @property
    def model_id(self) -> str:
        """Waits until the model is loaded. Raises `UsageError` if it cannot be."""
        if self._model_id is None:
            reply = self._receive(_START_TIMEOUT_S)
            if reply is _ENDED:
                raise UsageError("A worker process could not start. Reinstall fetometry.")
            self._model_id = reply
        return self._model_id

    def measure(self, task: Task) -> "list[Result]":
        """Raises `NoMeasurement` if the file crashes or hangs the worker."""
        if self._process.poll() not in (None, 0) and not self._is_closed:
            self._stop()
            self._start()
        _ = self.model_id
        self._send(task)
        try:
            if (results := self._receive(self._job.timeout_s)) is not _ENDED:
                return list(results)
            failure = NoMeasurement(
                Reason.CRASHED, "Reading it crashed the decoder. Export it again."
            )
        except Empty:
            message = (
                f"No frame came in {self._job.timeout_s:g} s. Export it again, or raise --timeout."
            )
            failure = NoMeasurement(Reason.TIMED_OUT, message)
        self._stop()
        raise failure

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()

    def close(self) -> None:
        self._is_closed = True
        self._stop()
