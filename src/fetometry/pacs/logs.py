"""The node's log. It names studies by a hash, and never quotes a header."""

import logging
import threading
import time
import warnings

from fetometry.model.bugs import describe_bug

log = logging.getLogger("fetometry.node")

_REPEAT_AFTER_S = 60
_MOST_REMEMBERED = 1000
_logged_at: dict[str, float] = {}
_lock = threading.Lock()


def log_sparingly(level: int, message: str) -> None:
    """A message that keeps coming, as from a port check, is logged once a minute."""
    now = time.monotonic()
    with _lock:
        last_time = _logged_at.get(message)
        if last_time is not None and now - last_time < _REPEAT_AFTER_S:
            return
        if len(_logged_at) >= _MOST_REMEMBERED:
            _logged_at.clear()
        _logged_at[message] = now
    log.log(level, "%s", message)


def cause_of(error: BaseException) -> str:
    """An error in words. Its own text is left out, since that may quote a header."""
    if isinstance(error, OSError):
        return error.strerror or type(error).__name__
    database_error = getattr(error, "sqlite_errorname", None)
    return database_error or describe_bug(error)


def _log_uncaught(failure: threading.ExceptHookArgs) -> None:
    if failure.exc_value is not None:
        log_sparingly(logging.WARNING, f"A connection ended on {cause_of(failure.exc_value)}")


def start_logging() -> None:
    """For the whole process. The libraries' logs, warnings and tracebacks can quote a header."""
    warnings.simplefilter("ignore")
    for library in ("pynetdicom", "pydicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    threading.excepthook = _log_uncaught
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    log.setLevel(logging.INFO)
