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
from fetometry.batch.starving import StarvationClock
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
_NEGLIGIBLE_STARVATION_S = 0.05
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
    """Measures for one thread at a time. It starts loading its model as soon as it is made."""

    def __init__(self, job: Job, threads: int) -> None:
        self._job = job
        self._threads = threads
        self._is_closed = False
        self._model_id: str | None = None
        self._start()

    def _start(self) -> None:
        self._process = worker_process()
        self._replies: SimpleQueue[object] = SimpleQueue()
        self._is_loaded = False
        pipe = self._process.stdout
        threading.Thread(target=_relay, args=(pipe, self._replies), daemon=True).start()
        self._send((self._job, self._threads))

    def _send(self, message: object) -> None:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # A worker that has died says so through its replies.
            pickle.dump(message, self._process.stdin)
            self._process.stdin.flush()

    def _next_message(self, timeout_s: float) -> object:
        """The time that other programs keep it from the processor is given back to it."""
        starvation, left_s = StarvationClock(self._process.pid), timeout_s
        while True:
            try:
                return self._replies.get(timeout=left_s)
            except Empty:
                left_s = starvation.lap_s()
                if left_s < _NEGLIGIBLE_STARVATION_S:
                    raise

    def _receive(self, timeout_s: float) -> Any:
        """The next reply. Raises `Empty` after a silence, or the error that stopped the worker."""
        reply = self._next_message(timeout_s)
        while reply is HEARTBEAT:
            reply = self._next_message(timeout_s)
        if isinstance(reply, Exception) and not isinstance(reply, NoMeasurement):
            self._replies.put(reply)  # It has stopped, and would say the same again.
            raise reply
        return reply

    def _exit_status(self) -> int:
        with suppress(TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)
        return self._process.returncode or 0

    def _loads_model(self) -> bool:
        """Waits for its first reply. False if it was killed or closed, which is no fault of its."""
        if self._is_loaded:
            return True
        try:
            reply = self._receive(_START_TIMEOUT_S)
        except Empty:
            raise UsageError(
                f"A worker process did not start in {_START_TIMEOUT_S} s. Try again."
            ) from None
        if isinstance(reply, str):
            self._model_id, self._is_loaded = reply, True
            return True
        self._replies.put(_ENDED)  # For whoever asks next.
        status = self._exit_status()
        if self._is_closed or -status in _STOPPING_SIGNALS:
            return False
        raise UsageError(
            f"A worker process failed as it started, with status {status}. "
            "Try again and, if that does not help, reinstall fetometry."
        )

    @property
    def model_id(self) -> str:
        """Waits until the model is first loaded. Raises `UsageError` if it cannot be.

        From then on any thread may ask, even during a restart, as no reply is read for it.
        """
        if self._model_id is None:
            self._loads_model()
        if self._model_id is None:
            raise UsageError(
                "A worker process was stopped as it started, perhaps for lack of memory. Try again."
            )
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
        return _cause_of_exit(self._exit_status()), False

    def _measure_until_lost(self, tasks: list[Task]) -> list[Outcome]:
        """All are sent at once, so that it never waits. A crash costs the one that it was at."""
        if not self._loads_model():
            return [NoMeasurement(Reason.CRASHED, scan_notices.WORKER_KILLED())]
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
