"""Measuring behind the page."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING

from fetometry.batch.batch import Batch
from fetometry.model.errors import UsageError

if TYPE_CHECKING:  # The workers start before the heavy imports, so that both load side by side.
    from fetometry.results import Result

_CHECK_EVERY_S = 0.5


class _KeptResults:
    """In memory, unlike a journal, since the page needs the names that a journal must not hold."""

    def __init__(self) -> None:
        self._by_path: dict[str, tuple[str, list[Result]]] = {}

    def stamp(self, path: str, recipe: str) -> str | None:
        from fetometry.batch.journal import file_stamp

        return file_stamp(path, recipe)

    def recall(self, path: str, stamp: str | None) -> "list[Result] | None":
        kept_stamp, results = self._by_path.get(path, ("", None))
        return results if kept_stamp == stamp else None

    def remember(self, path: str, stamp: str, results: "list[Result]") -> None:
        self._by_path[path] = stamp, results


class BackgroundRun:
    """It keeps its results, so that a sheet can be added or changed with nothing measured again."""

    def __init__(self, batch: Batch, earlier: "BackgroundRun | None" = None) -> None:
        """Starts the workers. They are ended by `close`, or after the last file.

        What an `earlier` run has measured is not measured again, unless it has changed or failed.
        """
        self._kept: _KeptResults = earlier._kept if earlier else _KeptResults()
        self.batch = batch
        self._workers = ExitStack()
        self._workers.enter_context(batch)
        self._files: list[list[Result]] = []
        self._failure: Exception | None = None
        self._is_over = False
        self._is_stopped = False
        self._changed = threading.Condition()

    def start(self) -> None:
        """Raises `UsageError` for a bad model or table of scales."""
        self.batch.check()
        threading.Thread(target=self._measure, daemon=True).start()

    def _measure(self) -> None:
        try:
            for results in self.batch.files(self._kept):
                if self._is_stopped:
                    break
                with self._changed:
                    self._files.append(results)
                    self._changed.notify_all()
        except Exception as error:
            self._failure = error
        with self._changed:
            self._is_over = True
            self._changed.notify_all()
        self._workers.close()

    def files(self, is_closed: threading.Event) -> "Iterator[list[Result]]":
        """Each file's results from the first, as they come. Raises what stopped the measuring."""
        given = 0
        while not (is_closed.is_set() or self._is_stopped):
            with self._changed:
                is_waiting = given == len(self._files)
                if is_waiting and self._failure:
                    raise self._failure
                if is_waiting and self._is_over:
                    return
                if is_waiting:
                    self._changed.wait(_CHECK_EVERY_S)
                    continue
            yield self._files[given]
            given += 1
        raise UsageError("This export was closed.")

    def close(self) -> None:
        self._is_stopped = True
        self._workers.close()
