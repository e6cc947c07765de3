"""Telling the copies of a file apart, since one may have strayed into another patient's folder."""

import os
from collections.abc import Collection
from dataclasses import replace
from itertools import islice
from pathlib import Path

from fetometry.decisions.decision import Review, Whereabouts
from fetometry.model.vocabulary import Verdict
from fetometry.scans.header import hashed

_MOST_NEIGHBOURS = 500
"""A folder of more files is not one patient's."""


def path_marks(path: str) -> list[str]:
    """Hashes of its name, then of its folder and name, and so on up to its whole path."""
    parts = Path(os.path.abspath(path)).parts
    return [hashed(*parts[-count:]) for count in range(1, len(parts) + 1)]


def copy_keys(content: str, path: str) -> list[str]:
    """Every key that this copy could have, the one that outlasts most moves first."""
    return [f"{content}@{mark}" for mark in path_marks(path)]


def copy_key(content: str, path: str, others_marks: Collection[str]) -> str:
    """The key of one copy, by as little of its path as tells it from the others."""
    marks = path_marks(path)
    return f"{content}@{next((mark for mark in marks if mark not in others_marks), marks[-1])}"


def _neighbour_sizes(path: str) -> set[int]:
    """Of the files of its kind beside it. There are none for a member of a zip."""
    file = Path(os.path.abspath(path))
    try:
        with os.scandir(file.parent) as entries:
            listed = [Path(entry) for entry in islice(entries, _MOST_NEIGHBOURS + 1)]
        if len(listed) > _MOST_NEIGHBOURS:
            return set()
        alike = [each for each in listed if each.suffix == file.suffix and each != file]
        return {each.stat().st_size for each in alike if each.is_file()}
    except OSError:
        return set()


def with_whereabouts(review: Review, path: str) -> Review:
    """A review that takes its file out of an exam notes where it was made. Others hold anywhere."""
    has_rejection = any(decision.verdict == Verdict.REJECTED for decision in review.decisions)
    if not (review.part or has_rejection):
        return replace(review, whereabouts=None)
    sizes = tuple(sorted(_neighbour_sizes(path)))
    return replace(review, whereabouts=Whereabouts(tuple(path_marks(path)), sizes))


def is_another_copy(path: str, decided_at: Whereabouts) -> bool:
    """A folder that is moved or renamed keeps its files. Among other files, this is a copy."""
    if not decided_at.neighbour_sizes or path_marks(path)[-1] in decided_at.path_marks:
        return False
    sizes = _neighbour_sizes(path)
    return bool(sizes) and sizes.isdisjoint(decided_at.neighbour_sizes)
