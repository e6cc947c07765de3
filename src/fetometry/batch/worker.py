"""The child process that measures files, so that a crashing decoder costs only its own file.

It reads a pickled Job with a thread count and then lists of Tasks from its parent, and writes
a pickled reply for each.
"""

import gc
import os
import pickle
import sys
import threading
import time
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

from fetometry.batch.job import HEARTBEAT, Job
from fetometry.model.bugs import InternalError, describe_bug
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName

_HEARTBEAT_S = 0.25
_BACKGROUND_NICENESS = 10
"""About a tenth of a share of the processor. At 19, a busy computer would hardly measure at all."""
_TRIES_TO_YIELD, _PAUSE_BETWEEN_TRIES_S = 20, 0.1
"""Linux takes one change of a group's priority from users in that time."""
_STDOUT, _STDERR = 1, 2
_UNWANTED_LIBRARIES = ("requests", "tqdm")
"""pydicom imports these if they are installed, slowly, and only to download its sample files."""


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


def _yield_the_processor() -> None:
    if hasattr(os, "nice"):
        os.nice(_BACKGROUND_NICENESS)
    # Linux shares the processor among sessions first, and this is a session of its own.
    with suppress(OSError), open("/proc/self/autogroup", "r+b", buffering=0) as group:
        for _ in range(_TRIES_TO_YIELD):
            if group.write(b"%d" % _BACKGROUND_NICENESS):
                return
            time.sleep(_PAUSE_BETWEEN_TRIES_S)


def _import_default_engine() -> None:
    import cv2

    cv2.setNumThreads(0)
    import_module("fetometry.engines.net.engine")


def _start_loading_model(job: Job) -> None:
    """ONNX Runtime prepares a model without the interpreter lock, so imports can go on beside it.

    Any other model's loading has imports of its own, which are not safe beside ours.
    """
    from fetometry.engines.loading import load_engine

    settings = job.settings

    def load() -> None:
        with suppress(Exception):  # It is raised again when the engine is first asked for.
            load_engine(settings.engine, settings.model, settings.radius_px)

    if settings.engine in (None, EngineName.NET) and settings.model is None:
        threading.Thread(target=load).start()


def _serve(parent: _Parent) -> None:
    _import_default_engine()  # The parent may still be reading its arguments.
    job, threads = parent.request()
    _start_loading_model(job)
    from fetometry.batch.answering import Answerer
    from fetometry.parallel import THREADS_VARIABLE

    os.environ[THREADS_VARIABLE] = str(threads)
    answerer = Answerer(job, parent.heartbeat)
    gc.freeze()  # All that is loaded by now stays for good.
    gc.enable()
    parent.reply(answerer.model_id)
    os.dup2(_STDOUT, _STDERR)  # From here on, a library's complaints could quote a header.
    must_yield = job.is_background
    while True:
        for task in parent.request():
            answerer.answer(task, parent.reply)
            # Not before the first file, which loads code and which the user is waiting for.
            if must_yield:
                _yield_the_processor()
                must_yield = False


def main() -> None:
    # Libraries' warnings can quote a header, and with it a patient's name.
    warnings.simplefilter("ignore")
    gc.disable()  # Until it has started, since imports leave next to no garbage.
    for name in _UNWANTED_LIBRARIES:
        sys.modules[name] = None  # type: ignore[assignment]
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
