"""Telling the user how far each task has come."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from fetometry.parallel import thread_map

Progress = Callable[[str, int, int], None]
"""Is told what is being done, how many of its steps are done, and how many it has."""
Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def watched(items: Iterable[Item], total: int, task: str, progress: Progress) -> Iterator[Item]:
    progress(task, 0, total)
    for done, item in enumerate(items, 1):
        yield item
        progress(task, done, total)


def on_all_cores(
    work: Callable[[Item], Outcome], items: Sequence[Item], task: str, progress: Progress
) -> list[Outcome]:
    return list(watched(thread_map(work, items), len(items), task, progress))
