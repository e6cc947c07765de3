"""Progress and time left, on standard error."""

import sys
import time
from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TypeVar

Item = TypeVar("Item")
_LOG_EVERY_S = 10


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
