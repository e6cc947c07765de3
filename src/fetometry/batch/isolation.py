"""The parent's side of a worker process: it restarts one that crashes and kills one that hangs."""

import pickle
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from fetometry.batch.job import Job, Task
from fetometry.batch.launching import worker_process
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason

if TYPE_CHECKING:
    from fetometry.results import Result

Outcome: TypeAlias = "list[Result] | NoMeasurement"
"""A file's results, or why its worker gave none."""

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

    def _outcome(self) -> Outcome:
        try:
            if (results := self._receive(self._job.timeout_s)) is not _ENDED:
                return list(results)
            return NoMeasurement(Reason.CRASHED, "Reading it crashed the decoder. Export it again.")
        except Empty:
            message = (
                f"No frame came in {self._job.timeout_s:g} s. Export it again, or raise --timeout."
            )
            return NoMeasurement(Reason.TIMED_OUT, message)

    def measure(self, tasks: list[Task]) -> list[Outcome]:
        """All are sent at once, so that it never waits. A crash costs the one that it was at."""
        outcomes: list[Outcome] = []
        while waiting := tasks[len(outcomes) :]:
            if self._process.poll() not in (None, 0) and not self._is_closed:
                self._stop()
                self._start()
            _ = self.model_id
            self._send(waiting)
            for _task in waiting:
                outcomes.append(self._outcome())
                if isinstance(outcomes[-1], NoMeasurement):
                    self._stop()
                    self._replies.put(_ENDED)  # For the rest, if it is not started again.
                    break
        return outcomes

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        assert self._process.stdin is not None
        with suppress(OSError):
            self._process.stdin.close()

    def close(self) -> None:
        self._is_closed = True
        self._stop()
