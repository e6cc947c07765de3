"""Telling of a bug of our own: where it is, and nothing of the scan that met it."""

import traceback
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


class InternalError(RuntimeError):
    """A bug of ours stopped a worker process. The message is that of `describe_bug`."""


def is_our_code(frame: traceback.FrameSummary) -> bool:
    return Path(frame.filename).is_relative_to(_PACKAGE)


def describe_bug(error: BaseException) -> str:
    """Name the error's type, and the last line of ours that it passed through.

    The error's own text is left out, as it may quote a header or a path.
    """
    if isinstance(error, InternalError):
        return str(error)
    ours = [frame for frame in traceback.extract_tb(error.__traceback__) if is_our_code(frame)]
    place = ""
    if ours:
        frame = ours[-1]
        file = Path(frame.filename).relative_to(_PACKAGE.parent).as_posix()
        place = f" at {file}:{frame.lineno}, in {frame.name}"
    return (
        f"This is a bug in fetometry, not a fault of your files: {type(error).__name__}{place}. "
        "Please report it with this message, which holds no patient data."
    )
