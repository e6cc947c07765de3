"""Fonts for text in any script, cut down to the characters that a document uses."""

from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import uharfbuzz as hb

_FONT_PACKAGES = (
    "justmytype_intl_south_asia",
    "justmytype_intl_sea",
    "justmytype_intl_africa",
    "noto_cjk_sans_jp_regular",
)
_FONT_SUFFIXES = (".ttf", ".otf")
_OUTLINE_TABLES = {"glyf", "CFF "}


def _files_in(package: str, folder: str = "") -> list[Path]:
    """The package is only looked into, and never imported."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        return []
    files = (Path(spec.origin).parent / folder).rglob("*")
    return sorted(path for path in files if path.suffix in _FONT_SUFFIXES)


def _font_files() -> Iterator[Path]:
    """Those that are installed with us, and then the system's own."""
    with_matplotlib = _files_in("matplotlib", "mpl-data/fonts/ttf")
    yield from (path for path in with_matplotlib if path.stem == "DejaVuSans")
    for package in _FONT_PACKAGES:
        yield from _files_in(package)
    from matplotlib.font_manager import findSystemFonts

    files = map(Path, findSystemFonts())
    yield from sorted(path for path in files if "lastresort" not in path.name.lower())


def _face(path: Path) -> hb.Face:
    return hb.Face(hb.Blob.from_file_path(path))


@cache
def _covered(path: Path) -> frozenset[int]:
    face = _face(path)
    return frozenset(() if _OUTLINE_TABLES.isdisjoint(face.table_tags) else face.unicodes)


def _subset(path: Path, code_points: set[int]) -> bytes:
    """The PDF library would take seconds over a whole Chinese font."""
    face, wanted = _face(path), hb.SubsetInput()
    wanted.unicode_set.update(code_points)
    wanted.pin_all_axes_to_default(face)
    return bytes(hb.subset(face, wanted).blob.data)


def fonts_for(text: str) -> tuple[list[bytes], set[str]]:
    """Fonts that together show this text, and the characters that none has."""
    wanted = set(map(ord, text))
    missing, fonts = set(wanted), []
    for path in _font_files():
        if missing & _covered(path):
            fonts.append(_subset(path, wanted & _covered(path)))
            missing -= _covered(path)
        if not missing:
            break
    return fonts, set(map(chr, missing))
