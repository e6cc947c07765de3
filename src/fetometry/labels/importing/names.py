"""What other people's names for classes, files and folders stand for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

from fetometry.labels.format import split_called
from fetometry.model.anatomy import STRUCTURES, Plane
from fetometry.model.errors import UsageError

_OTHER_SPELLINGS = {
    "skull": "head",
    "cranium": "head",
    "hc": "head",
    "abdominal": "abdomen",
    "ac": "abdomen",
    "femoral": "femur",
    "fl": "femur",
    "chest": "thorax",
    "thoracic": "thorax",
    "cardiac": "heart",
}
_FILLERS = {"fetal", "foetal", "fetus", "circumference", "length", "outline", "plane", "view"}
VIEW_OF = {name: plane for plane, names in STRUCTURES.items() for name in names}
"""The plane that shows each structure."""


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", name.casefold())


def structure_called(name: str) -> str | None:
    """The structure that a name such as "Fetal head" or "HC" means. "Femoral head" means none."""
    words = {_OTHER_SPELLINGS.get(word, word) for word in words_of(name)} - _FILLERS
    if len(words) == 1 and words <= {*VIEW_OF, Plane.OTHER.value}:
        return words.pop()
    return None


def split_named_by(names: Iterable[str]) -> str:
    """The split that the last of some names of folders and files gives, or else nothing."""
    for name in reversed(list(names)):
        splits = set(map(split_called, words_of(name))) - {""}
        if len(splits) == 1:
            return splits.pop()
    return ""


@dataclass(frozen=True, slots=True)
class Classes:
    """The user's word on what the labels' names, and the masks' values, stand for."""

    stated: dict[str, str] = field(default_factory=dict)
    of_unnamed_masks: str | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self:
        """Read "head", or "1=head,2=abdomen", or "Schaedel=head"."""
        stated = {}
        bare = []
        for entry in filter(str.strip, (text or "").split(",")):
            theirs, equals_sign, ours = (part.strip().casefold() for part in entry.rpartition("="))
            structure = structure_called(ours)
            is_own_structure = bool(ours) and theirs == ours  # As in kidney=kidney.
            lacks_their_name = bool(equals_sign) and not theirs
            if lacks_their_name or not (structure or is_own_structure):
                raise UsageError(
                    f"--classes cannot use {entry.strip()!r}. Write one of {', '.join(VIEW_OF)}, "
                    "or pairs such as 1=head,2=abdomen."
                )
            if theirs:
                stated[theirs] = structure or ours
            else:
                bare.append(structure)
        if len(bare) > 1:
            raise UsageError("--classes needs a value for each name, as in 1=head,2=abdomen.")
        return cls(stated, bare[0] if bare else None)

    def structure(self, name: str) -> str | None:
        return self.stated.get(name.strip().casefold()) or structure_called(name)
