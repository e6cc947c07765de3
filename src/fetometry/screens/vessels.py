"""The names that scanners print for a vessel, as `names.key_of` gives them."""

import re

_LEFT = "L|LT|LEFT|G|GAUCHE|LI|LINKS|IZQ|IZQUIERDA|SX|ESQ"
_RIGHT = "R|RT|RIGHT|D|DROITE|RE|RECHTS|DER|DERECHA|DX|DIR"
_ARTERY = "(?:A|ART|ARTERY|ARTERE|ARTERIA)?"
_UTERINE = f"{_ARTERY}UT(?:ER|ERIN[EA]?)?{_ARTERY}"
_CEREBRAL = f"MCA|ACM|MID(?:DLE)?CER(?:EB|EBRAL)?{_ARTERY}"
_SPELLINGS = {
    "UA": f"UA|UMA|{_ARTERY}[UO]MB(?:ILICAL(?:E|IS)?|ELICALE)?{_ARTERY}",
    "MCA": f"(?:{_LEFT}|{_RIGHT})?(?:{_CEREBRAL})(?:{_LEFT}|{_RIGHT})?",
    "UtA_left": f"(?:{_LEFT}){_UTERINE}|{_UTERINE}(?:{_LEFT})",
    "UtA_right": f"(?:{_RIGHT}){_UTERINE}|{_UTERINE}(?:{_RIGHT})",
    "DV": "DV|DUCT(?:US)?V(?:EN|ENOSUS|ENOSO)?",
}
MATERNAL_VESSELS = ("UtA_left", "UtA_right")
_OF_THE_MOTHER = re.compile(
    rf"(?<![A-Z])(?:{_LEFT}|{_RIGHT})?{_ARTERY}UT(?:ER[A-Z]*|{_ARTERY}(?:[PR][IL])?)(?![A-Z])"
    r"|(?<![A-Z])(?:MAT|MATERNAL|MOTHER)\W*(?:HR|HEART|PULSE|$)"
)


def speaks_of_the_mother(words: str) -> bool:
    """Whether some words name a uterine artery, of either side or none, or the mother's pulse.

    >>> speaks_of_the_mother("Uterine A"), speaks_of_the_mother("Maternal Fetal Unit")
    (True, False)
    """
    return bool(_OF_THE_MOTHER.search(words.upper()))


def vessel_named(key: str) -> str | None:
    """The vessel that a key names, if any.

    >>> vessel_named("LTUTERINEA"), vessel_named("UMBV")
    ('UtA_left', None)
    """
    if re.fullmatch(_UTERINE, key):  # `Ut Art` names no side, though it ends in RT.
        return None
    named = (vessel for vessel, pattern in _SPELLINGS.items() if re.fullmatch(pattern, key))
    return next(named, None)
