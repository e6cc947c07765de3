"""Finding the image that an annotation names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path

from fetometry.tables import path_parts

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".dcm")
_NOT_THE_USERS = (".", "__MACOSX")
_Folders = tuple[str, ...]


class NotFound(StrEnum):
    NO_IMAGE = "No image has this name. If the scans are elsewhere, give --images DIR."
    SEVERAL = "Several images have this name, and nothing tells which is meant."


def files_under(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    """In a fixed order, without hidden files and what macOS adds to a zip."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(_NOT_THE_USERS)]
        for name in names:
            if name.lower().endswith(tuple(suffixes)) and not name.startswith(_NOT_THE_USERS):
                found.append(Path(parent, name))
    return sorted(found)


def stem_of(name: str) -> str:
    """Without its folders and an image's suffix, as file systems compare it."""
    parts = path_parts(name)
    base = parts[-1] if parts else ""
    stem, _, _suffix = base.rpartition(".")
    return stem if base.endswith(IMAGE_SUFFIXES) else base


def _folders_of(path: Path) -> _Folders:
    return path_parts(os.path.abspath(path))[:-1]


def _starts(folders: _Folders) -> list[_Folders]:
    """The longest first."""
    return [folders[:count] for count in range(len(folders), 0, -1)]


def _ends(folders: _Folders) -> list[_Folders]:
    """The longest first, down to none at all."""
    return [folders[start:] for start in range(len(folders) + 1)]


def _shared_start(paths: Iterable[_Folders]) -> _Folders:
    """The folders with which all the paths start."""
    shared = []
    for first, *others in zip(*paths, strict=False):
        if any(other != first for other in others):
            break
        shared.append(first)
    return tuple(shared)


class ImageIndex:
    """Images by name. Tools store a name with folders of their own, or with another suffix."""

    def __init__(self, images: Iterable[Path]) -> None:
        self._by_end: dict[tuple[str, _Folders], set[Path]] = defaultdict(set)
        self._by_start: dict[tuple[str, _Folders], set[Path]] = defaultdict(set)
        folders_of = {image: _folders_of(image) for image in images}
        self._root = _shared_start(folders_of.values())
        for image, folders in folders_of.items():
            stem = stem_of(image.name)
            for end in _ends(folders):
                self._by_end[stem, end].add(image)
            for start in _starts(folders):
                self._by_start[stem, start].add(image)

    def __contains__(self, name: str) -> bool:
        return (stem_of(name), ()) in self._by_end

    def _with_most_folders_of(self, name: str) -> set[Path]:
        """The images of that name whose paths end in the most of the name's own folders."""
        stem = stem_of(name)
        for end in _ends(path_parts(name)[:-1]):
            if images := self._by_end.get((stem, end)):
                return images
        return set()

    def _namesakes(self, name: str, near: Path) -> set[Path]:
        """Those with most of the name's folders and, of them, the nearest to `near`."""
        stem = stem_of(name)
        alike = self._with_most_folders_of(name)
        for start in _starts(_folders_of(near)):
            if nearby := alike & self._by_start.get((stem, start), set()):
                return nearby
        return alike

    def find(self, name: str, near: Path, hints: Sequence[str] = ()) -> Path | NotFound:
        """The one best match.

        `near` is the file that names it. `hints` are likely names of its folders.
        """

        def fit(image: Path) -> tuple[int, bool, bool]:
            has_same_suffix = path_parts(name)[-1:] == path_parts(image.name)
            folders = _folders_of(image)
            is_just_there = folders == (*self._root, *path_parts(name)[:-1])
            hinted_folders = len(set(hints) & set(folders))
            return hinted_folders, is_just_there, has_same_suffix

        ranked = sorted(self._namesakes(name, near), key=fit, reverse=True)
        if not ranked:
            return NotFound.NO_IMAGE
        best, *others = ranked
        is_tied = bool(others) and fit(others[0]) == fit(best)
        return NotFound.SEVERAL if is_tied else best
