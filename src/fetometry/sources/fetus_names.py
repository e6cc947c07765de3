"""The ways in which folders, sheets and reports name a fetus."""

import re
from functools import lru_cache

from fetometry.model.vocabulary import Chorionicity

_CHORIONICITIES = {
    Chorionicity.MONOCHORIONIC: {"monochorionic", "mochorionic", "mc", "mcda", "mcma"},
    Chorionicity.DICHORIONIC: {"dichorionic", "dc", "dcda"},
}
_PLACENTA_AND_SACS = re.compile(r"\b(mono|mo|di)[ /_-]*(?:mono|mo|di|chorionic)\b")
LABELS = ("A", "B", "C", "D")
_LABEL_OF = {
    spelling: label
    for spellings in (LABELS, ("1", "2", "3", "4"), ("I", "II", "III", "IV"))
    for spelling, label in zip(spellings, LABELS, strict=True)
} | {"ONE": "A", "TWO": "B", "THREE": "C", "FOUR": "D"}
_WHICH = "|".join(_LABEL_OF)
_WORD = "f[oeœ]+tus|feto|twin|triplet|baby|gemel[oa]|gemello|jumeau|zwilling"
_NAMED = re.compile(
    rf"(?:{_WORD})[ _.#-]*0?(?P<which>{_WHICH})(?: *\(.*\))?|(?P<first>{_WHICH})[ _.-]+(?:{_WORD})",
    re.IGNORECASE,
)


def named_fetus(text: str) -> str | None:
    """The label, if this says in words that it is a fetus: "Twin II", "fetus_a" or "B twin"."""
    named = _NAMED.fullmatch(text.strip())
    return named and _LABEL_OF[(named["which"] or named["first"]).upper()]


@lru_cache(maxsize=256)
def label_of(text: str) -> str:
    """A, a, 1, I, "Twin 1" and "fetus_a" are one fetus. Any other name stands for itself."""
    plain = text.strip().upper()
    return named_fetus(text) or _LABEL_OF.get(plain, plain)


def chorionicity_in(text: str) -> Chorionicity | None:
    """From "MCDA", "di/di", "dichorionic twins" and the like."""
    words = set(re.findall(r"[a-z]+", _PLACENTA_AND_SACS.sub(r"\1chorionic", text.lower())))
    found = [kind for kind, spellings in _CHORIONICITIES.items() if words & spellings]
    return found[0] if len(found) == 1 else None
