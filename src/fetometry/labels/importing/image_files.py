"""Finding the image that an annotation names."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from fetometry.tables import path_parts

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".dcm")
_NOT_THE_USERS = (".", "__MACOSX")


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
    base = path_parts(name)[-1] if path_parts(name) else ""
    return base.rpartition(".")[0] if base.endswith(IMAGE_SUFFIXES) else base


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))


class ImageIndex:
    """Images by name. Tools store a name with folders of their own, or with another suffix."""

    def __init__(self, images: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in images:
            self._by_stem[stem_of(image.name)].append(image)

    def __contains__(self, stem: str) -> bool:
        return stem in self._by_stem

    def find(self, name: str, near: Path, hints: Sequence[str] = ()) -> Path | None:
        """The one best match, if there is one.

        Among namesakes that is the one with most of the name's folders, then the one nearest to
        the annotations at `near`, and then the one in most of the folders called as in `hints`.
        """
        named = path_parts(name)
        near_parts = path_parts(os.path.abspath(near))

        def fit(image: Path) -> tuple[int, int, int, bool]:
            parts = path_parts(os.path.abspath(image))
            return (
                _shared_start(named[-2::-1], parts[-2::-1]),
                _shared_start(near_parts, parts),
                len(set(hints) & set(parts[:-1])),
                named[-1] == parts[-1],
            )

        ranked = sorted(self._by_stem.get(stem_of(name), ()), key=fit, reverse=True)
        is_tied = len(ranked) > 1 and fit(ranked[0]) == fit(ranked[1])
        return ranked[0] if ranked and not is_tied else None
