"""Fonts for text in any script, cut down to the characters that a document uses."""

from collections.abc import Iterator, Set
from functools import cache
from itertools import chain
from pathlib import Path

import uharfbuzz as hb

from fetometry.reports.looks import general_font

_OWN_FONTS = Path(__file__).with_name("fonts")

_OUTLINE_TABLES = {"glyf", "CFF "}
JOINERS = "\N{ZERO WIDTH NON-JOINER}\N{ZERO WIDTH JOINER}"
_FOR_SHAPING = set(map(ord, f"{JOINERS} \N{DOTTED CIRCLE}"))
"""Shaping a script needs these in its font, even if the text has none."""
_MOST_OF_ONE_SCRIPT = 2000
"""A font with no more characters is kept whole: shaping splits some vowels into other letters."""


def _system_fonts() -> Iterator[Path]:
    from matplotlib.font_manager import findSystemFonts

    files = map(Path, findSystemFonts())
    yield from sorted(path for path in files if "lastresort" not in path.name.lower())


def _face(path: Path) -> hb.Face:
    return hb.Face(hb.Blob.from_file_path(path))


@cache
def _covered(path: Path) -> frozenset[int]:
    face = _face(path)
    has_outlines = not _OUTLINE_TABLES.isdisjoint(face.table_tags)  # A PDF takes no bitmap font.
    return frozenset(face.unicodes) if has_outlines else frozenset()


def _subset(path: Path, code_points: Set[int]) -> bytes:
    """The PDF library would take seconds over a whole Chinese font."""
    face, wanted = _face(path), hb.SubsetInput()
    wanted.unicode_set.update(set(code_points))
    wanted.pin_all_axes_to_default(face)
    return bytes(hb.subset(face, wanted).blob.data)


def _font_of_each(code_points: set[int]) -> dict[Path, set[int]]:
    """A script's own font is preferred, since letters from two fonts would not join up."""
    general = general_font()
    found = {general: code_points & _FOR_SHAPING}
    missing = code_points - _FOR_SHAPING
    for path in chain(sorted(_OWN_FONTS.glob("*.?tf")), [general], _system_fonts()):
        its_own = missing & _covered(path)
        if its_own:
            found.setdefault(path, set()).update(its_own)
            missing -= its_own
        if not missing:
            break
    return found


def fonts_for(text: str) -> tuple[list[bytes], set[str]]:
    """Fonts that together show this text, and the characters that none has.

    The first is the general one. It has no joiners, so that they go with their own letters.
    """
    wanted = set(map(ord, text)) - set(map(ord, JOINERS))
    found = _font_of_each(wanted)
    fonts = []
    for path, code_points in found.items():
        if path == general_font():
            fonts.append(_subset(path, code_points))
        elif len(_covered(path)) <= _MOST_OF_ONE_SCRIPT:
            fonts.append(_subset(path, _covered(path)))
        else:
            fonts.append(_subset(path, code_points | _FOR_SHAPING))
    missing = wanted.difference(*found.values())
    return fonts, set(map(chr, missing))
