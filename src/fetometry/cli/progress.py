"""Progress and time left, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
_LOG_EVERY_S, _REDRAW_EVERY_S = 10, 0.2
_LINE_CHARACTERS = 76


def with_progress(items: Iterable[Item], total: int) -> Iterator[Item]:
    """A bar on a terminal; in a log, a line now and then."""
    if total > 1 and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import MofNCompleteColumn, Progress

        columns = *Progress.get_default_columns(), MofNCompleteColumn()
        console = Console(stderr=True, soft_wrap=True)
        with Progress(
            *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
        ) as progress:
            yield from progress.track(items, total, description="Measuring")
        return
    started = logged = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - logged > _LOG_EVERY_S:
            left = timedelta(seconds=round((now - started) / done * max(0, total - done)))
            print(f"{done:,} of {total:,} files, {left} left", file=sys.stderr, flush=True)
            logged = now


class TaskProgress:
    """For work of several tasks in turn. A terminal's line is rewritten, and a log's are added."""

    def __init__(self) -> None:
        self._task = ""
        self._shown_s = 0.0
        self._first_step: tuple[int, float] | None = None
        """A task may be slow to start, or be resumed, so its pace is taken from here on."""

    def _time_left(self, done: int, total: int, now_s: float) -> str:
        if done and self._first_step is None:
            self._first_step = done, now_s
        if self._first_step is None or done in (self._first_step[0], total):
            return ""
        first_done, first_s = self._first_step
        left_s = (now_s - first_s) / (done - first_done) * (total - done)
        return f", {timedelta(seconds=round(left_s))} left"

    def __call__(self, task: str, done: int, total: int) -> None:
        now_s, is_terminal = time.monotonic(), sys.stderr.isatty()
        is_new = task != self._task
        if is_new:
            self._task, self._first_step = task, None
        line = f"{task}: {done:,} of {total:,}{self._time_left(done, total, now_s)}"
        is_due = now_s - self._shown_s > (_REDRAW_EVERY_S if is_terminal else _LOG_EVERY_S)
        if not (is_new or is_due or done == total):
            return
        self._shown_s = now_s
        end = "" if is_terminal and done < total else "\n"
        shown = f"\r{line}".ljust(_LINE_CHARACTERS) if is_terminal else line
        print(shown, end=end, file=sys.stderr, flush=True)
