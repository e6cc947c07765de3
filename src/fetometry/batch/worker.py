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

import cv2

from fetometry.batch.job import Job, Task
from fetometry.measuring.sources import Measurer, engine_for
from fetometry.model.errors import UsageError
from fetometry.parallel import THREADS_VARIABLE
from fetometry.results import Result
from fetometry.scans.origin import Origin

_HEARTBEAT_S = 0.25
_TRIES_TO_YIELD = 20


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
    return results if job.keeps_origins else [replace(r, origin=Origin()) for r in results]


def _yield_the_processor() -> None:
    if hasattr(os, "nice"):
        os.nice(10)
    # Linux shares the processor among sessions first, and this is a session of its own.
    with suppress(OSError), open("/proc/self/autogroup", "r+b", buffering=0) as group:
        for _ in range(_TRIES_TO_YIELD):
            if group.write(b"19"):
                return
            time.sleep(0.1)  # It takes one such change from users in that time.


def main() -> None:
    # Libraries' warnings can quote a header, and with it a patient's name.
    warnings.simplefilter("ignore")
    cv2.setNumThreads(0)
    # Native decoders print to standard output, so the replies need a channel of their own.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    last_reply = time.monotonic()

    def reply(message: object) -> None:
        nonlocal last_reply
        pickle.dump(message, replies)
        replies.flush()
        last_reply = time.monotonic()

    def heartbeat() -> None:
        if time.monotonic() - last_reply > _HEARTBEAT_S:
            reply(None)

    try:
        job, threads = pickle.load(sys.stdin.buffer)
        os.environ[THREADS_VARIABLE] = str(threads)
        measurer = _measurer(job)
        reply(engine_for(job.settings).model_id)
        os.dup2(1, 2)
        if job.is_background:
            _yield_the_processor()
        while True:
            for task in pickle.load(sys.stdin.buffer):
                reply(_results(measurer, job, task, heartbeat))
    except (EOFError, BrokenPipeError):
        return
    except (UsageError, OSError) as error:
        reply(error)


if __name__ == "__main__":
    main()
