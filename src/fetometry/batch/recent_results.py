"""The results of the export that Python measured last, which has no output to keep a journal by."""

import pickle
from functools import lru_cache
from pathlib import Path

from fetometry.batch.journal import file_stamp
from fetometry.results import Result


class PackedResults:
    """As bytes, results take a fraction of the memory, and no caller can change them."""

    def __init__(self) -> None:
        self._by_path: dict[str, tuple[str, bytes]] = {}

    def stamp(self, path: str, recipe: str) -> str | None:
        return file_stamp(path, recipe)

    def recall(self, path: str, stamp: str | None) -> list[Result] | None:
        kept_stamp, packed = self._by_path.get(path, ("", b""))
        return pickle.loads(packed) if kept_stamp == stamp else None

    def remember(self, path: str, stamp: str, results: list[Result]) -> None:
        self._by_path[path] = stamp, pickle.dumps(results)


@lru_cache(maxsize=1)
def recent_results(_export: Path) -> PackedResults:
    """Empty, unless the last call was for the same export."""
    return PackedResults()
