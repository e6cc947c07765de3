"""Ordered, bounded parallel maps."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

THREADS_VARIABLE = "FETOMETRY_THREADS"


def core_count() -> int:
    """The cores that this process should use. A worker is told its share."""
    if share := os.environ.get(THREADS_VARIABLE):
        return max(1, int(share))
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_order(futures: Iterable[Future[Outcome]], ahead: int) -> Iterator[Outcome]:
    """Yield outcomes in order, drawing at most `ahead` futures before they are needed."""
    window: deque[Future[Outcome]] = deque()
    try:
        for future in futures:
            window.append(future)
            while window and (len(window) > ahead or window[0].done()):
                yield window.popleft().result()
        while window:
            yield window.popleft().result()
    finally:
        for future in window:
            future.cancel()


def thread_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """A lazy `map` on all cores, for work that releases the interpreter lock."""
    cores = core_count()
    if cores == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(cores) as pool:
        yield from in_order((pool.submit(function, item) for item in items), ahead=2 * cores)
