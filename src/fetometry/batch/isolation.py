"""The parent's side of a worker process: it restarts one that crashes and kills one that hangs."""

import pickle
import signal
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue
from subprocess import TimeoutExpired
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from fetometry.batch.job import HEARTBEAT, Job, Task
from fetometry.batch.launching import worker_process
from fetometry.model import scan_notices
from fetometry.model.bugs import InternalError, describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason

if TYPE_CHECKING:
    from fetometry.results import Result

Outcome: TypeAlias = "list[Result] | NoMeasurement"
"""A file's results, or why its worker gave none."""

_START_TIMEOUT_S = 600
_EXIT_TIMEOUT_S = 5
_ENDED = object()
"""Follows a worker's last reply."""
_STOPPING_SIGNALS = {signal.SIGTERM, getattr(signal, "SIGKILL", signal.SIGTERM)}
"""Those that come from outside, and not from a crash. Windows has no SIGKILL."""


def _relay(pipe: IO[bytes], replies: SimpleQueue[object]) -> None:
    try:
        with pipe:
            while True:
                replies.put(pickle.load(pipe))
    except (EOFError, pickle.UnpicklingError):
        pass  # It has ended, perhaps in the middle of a reply.
    except Exception as error:
        replies.put(InternalError(describe_bug(error)))
    replies.put(_ENDED)


def _cause_of_exit(status: int) -> NoMeasurement:
    """A negative status is the number of the signal that ended the process."""
    if -status in _STOPPING_SIGNALS:
        return NoMeasurement(Reason.CRASHED, scan_notices.WORKER_KILLED())
    return NoMeasurement(Reason.CRASHED, scan_notices.LIBRARY_CRASHED(status=status))


class Worker:
    """Serves one thread at a time. It starts loading its model as soon as it is made."""

    def __init__(self, job: Job, threads: int) -> None:
        self._job = job
        self._threads = threads
        self._is_closed = False
        self._start()

    def _start(self) -> None:
        self._process = worker_process()
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._model_id: str | None = None
        pipe = self._process.stdout
        threading.Thread(target=_relay, args=(pipe, self._replies), daemon=True).start()
        self._send((self._job, self._threads))

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # A worker that has died says so through its replies.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _receive(self, timeout_s: float) -> Any:
        """The next reply. Raises `Empty` after a silence, or the error that stopped the worker."""
        reply = self._replies.get(timeout=timeout_s)
        while reply is HEARTBEAT:
            reply = self._replies.get(timeout=timeout_s)
        if isinstance(reply, Exception) and not isinstance(reply, NoMeasurement):
            self._replies.put(reply)  # It has stopped, and would say the same again.
            raise reply
        return reply

    @property
    def model_id(self) -> str:
        """Waits until the model is loaded. Raises `UsageError` if it cannot be."""
        if self._model_id is None:
            reply = self._receive(_START_TIMEOUT_S)
            if not isinstance(reply, str):
                raise UsageError(
                    "A worker process ended as it started, perhaps for lack of memory. "
                    "Read the scans again and, if that does not help, reinstall fetometry."
                )
            self._model_id = reply
        return self._model_id

    def _next_outcome(self) -> tuple[Outcome, bool]:
        """With whether the worker can go on to the next task."""
        try:
            reply = self._receive(self._job.timeout_s)
        except Empty:
            notice = scan_notices.TIMED_OUT(seconds=self._job.timeout_s)
            return NoMeasurement(Reason.TIMED_OUT, notice), False
        if reply is not _ENDED:
            return reply, True
        with suppress(TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)
        return _cause_of_exit(self._process.returncode or 0), False

    def _measure_until_lost(self, tasks: list[Task]) -> list[Outcome]:
        """All are sent at once, so that it never waits. A crash costs the one that it was at."""
        _ = self.model_id  # Its first reply must be out of the way.
        self._send(tasks)
        outcomes = []
        for _task in tasks:
            outcome, can_go_on = self._next_outcome()
            outcomes.append(outcome)
            if not can_go_on:
                self._stop()
                self._replies.put(_ENDED)  # For the rest, if it is not started again.
                break
        return outcomes

    def measure(self, tasks: list[Task]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        while len(outcomes) < len(tasks):
            has_died = self._process.poll() not in (None, 0)
            if has_died and not self._is_closed:
                self._stop()
                self._start()
            outcomes += self._measure_until_lost(tasks[len(outcomes) :])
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
