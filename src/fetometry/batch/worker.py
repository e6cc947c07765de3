"""The child process that measures files, so that a crashing decoder costs only its own file.

It reads a pickled Job with a thread count and then lists of Tasks from its parent, and writes
a pickled reply for each.
"""

import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cv2

from fetometry.batch.job import HEARTBEAT, Job, Task
from fetometry.measuring.sources import Measurer, engine_for
from fetometry.model import scan_notices
from fetometry.model.bugs import InternalError, describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason
from fetometry.parallel import THREADS_VARIABLE
from fetometry.results import Result
from fetometry.scans.origin import Origin

_HEARTBEAT_S = 0.25
_BACKGROUND_NICENESS = 10
"""About a tenth of a share of the processor. At 19, a busy computer would hardly measure at all."""
_TRIES_TO_YIELD, _PAUSE_BETWEEN_TRIES_S = 20, 0.1
"""Linux takes one change of a group's priority from users in that time."""
_STDOUT, _STDERR = 1, 2


class _Parent:
    """The pipes to and from the process that started this one."""

    def __init__(self) -> None:
        # Native decoders print to standard output, so the replies need a channel of their own.
        self._replies = os.fdopen(os.dup(_STDOUT), "wb")
        os.dup2(os.open(os.devnull, os.O_WRONLY), _STDOUT)
        self._replied_at = time.monotonic()

    def request(self) -> Any:
        return pickle.load(sys.stdin.buffer)

    def reply(self, message: object) -> None:
        self._replies.write(pickle.dumps(message))
        self._replies.flush()
        self._replied_at = time.monotonic()

    def heartbeat(self) -> None:
        if time.monotonic() - self._replied_at > _HEARTBEAT_S:
            self.reply(HEARTBEAT)


def _measurer(job: Job) -> Measurer:
    if job.decisions is None:
        return Measurer(job.settings)
    from fetometry.decisions.store import DecisionStore

    return Measurer(job.settings, DecisionStore(job.decisions))


def _results(
    measurer: Measurer, job: Job, task: Task, on_progress: Callable[[], None]
) -> list[Result]:
    if job.overlays:
        from fetometry.batch.overlay_files import results_with_overlays

        results = results_with_overlays(measurer, job, task, on_progress)
    else:
        results = measurer.results(task.path, task.scale, task.source, lambda *_: on_progress())
    if job.keeps_origins:
        return results
    return [replace(result, origin=Origin()) for result in results]


def _yield_the_processor() -> None:
    if hasattr(os, "nice"):
        os.nice(_BACKGROUND_NICENESS)
    # Linux shares the processor among sessions first, and this is a session of its own.
    with suppress(OSError), open("/proc/self/autogroup", "r+b", buffering=0) as group:
        for _ in range(_TRIES_TO_YIELD):
            if group.write(b"%d" % _BACKGROUND_NICENESS):
                return
            time.sleep(_PAUSE_BETWEEN_TRIES_S)


def _answer(parent: _Parent, measurer: Measurer, job: Job, task: Task) -> None:
    try:
        parent.reply(_results(measurer, job, task, parent.heartbeat))
    except (UsageError, OSError):
        raise  # Such as a full disk, which every other file would meet too.
    except MemoryError:
        parent.reply(NoMeasurement(Reason.CRASHED, scan_notices.OUT_OF_MEMORY()))
    except Exception as error:
        parent.reply(NoMeasurement(Reason.INTERNAL_ERROR, describe_bug(error)))


def _serve(parent: _Parent) -> None:
    job, threads = parent.request()
    os.environ[THREADS_VARIABLE] = str(threads)
    measurer = _measurer(job)
    parent.reply(engine_for(job.settings).model_id)
    os.dup2(_STDOUT, _STDERR)  # From here on, a library's complaints could quote a header.
    must_yield = job.is_background
    while True:
        for task in parent.request():
            _answer(parent, measurer, job, task)
            # Not before the first file, which loads code and which the user is waiting for.
            if must_yield:
                _yield_the_processor()
                must_yield = False


def main() -> None:
    # Libraries' warnings can quote a header, and with it a patient's name.
    warnings.simplefilter("ignore")
    cv2.setNumThreads(0)
    parent = _Parent()
    try:
        _serve(parent)
    except (EOFError, BrokenPipeError):
        return  # The parent has finished.
    except (UsageError, OSError) as error:
        parent.reply(error)
    except Exception as error:
        parent.reply(InternalError(describe_bug(error)))


if __name__ == "__main__":
    main()
