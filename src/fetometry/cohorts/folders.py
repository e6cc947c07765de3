"""Which folder of the export a row of the sheet names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from fetometry.sources.sheets.visit import Visit
from fetometry.tables import path_parts

Parts = tuple[str, ...]


def named_folders(visits: Sequence[Visit], root: Path, folders: Iterable[str]) -> dict[int, Parts]:
    """By each visit's number, the folder that it names, if there is such a one with files in it."""
    base = path_parts(str(root))
    known = {
        parts[:depth]
        for parts in map(path_parts, folders)
        for depth in range(len(base), len(parts) + 1)
    }
    starts: list[Parts] = [base, (), base[:-1]]
    # A zip often holds all in one folder, which the sheet does not name.
    top_folders = [parts for parts in known if len(parts) == len(base) + 1]
    if len(top_folders) == 1:
        starts += top_folders
    loosely = defaultdict(list)
    for parts in known:
        loosely[_without_zeros(parts)].append(parts)

    named = {}
    for visit in visits:
        if not visit.folder:
            continue
        for start in starts:
            parts = start + path_parts(visit.folder)
            fitting = [parts] if parts in known else loosely.get(_without_zeros(parts), [])
            if len(fitting) == 1:
                named[visit.number] = fitting[0]
                break
    return named


def _without_zeros(parts: Parts) -> Parts:
    """A spreadsheet turns the folder 007 into 7."""
    return tuple(re.sub(r"^0+(?=\d+$)", "", part) for part in parts)
