"""The number in a heading such as "HC 2", "Date of second scan" or "AC (32 weeks)"."""

import re
from collections.abc import Iterator

from msgspec import Struct

WEEKS = "(?:weeks?|wks?|w+)"
_ORDINALS = {
    "first": "1",
    "second": "2",
    "third": "3",
    "fourth": "4",
    "1 st": "1",
    "2 nd": "2",
    "3 rd": "3",
    "4 th": "4",
}
_ORDINAL = re.compile(rf"\b({'|'.join(_ORDINALS)})\b")
_VISIT_WORDS = "visit|scan|v|t|trimester|time point|timepoint"
_COUNT = "(?P<label>1[0-2]|0?[1-9])"
_VISIT_LABELS = (
    re.compile(rf"\b(?P<label>[1-4]\d) {WEEKS}\b(?: (?:visit|scan)\b)?"),
    re.compile(rf"\b(?:{_VISIT_WORDS}) (?:number )?{_COUNT}\b"),
    re.compile(rf"\b{_COUNT} (?:trimester scan|{_VISIT_WORDS})\b"),
)
_REPEAT_LABELS = (
    re.compile(rf"\b(?:(?:measurement|measure|repeat|rep|reading|number) )?{_COUNT}\b"),
    re.compile(r"\b(?P<label>mean|average|avg|repeat)\b"),
)


class SeriesMark(Struct, frozen=True):
    """What tells a column from others of its kind, as in "HC 2" and "HC visit 2"."""

    label: str
    is_visit: bool = False
    """Whether its words say so. A bare number may count repeats too."""


def without_numbers(words: str) -> Iterator[tuple[str, SeriesMark]]:
    """Each way to take a number out of a heading's words, the likeliest first."""
    words = _ORDINAL.sub(lambda ordinal: _ORDINALS[ordinal[0]], words)
    for pattern in (*_VISIT_LABELS, *_REPEAT_LABELS):
        for found in pattern.finditer(words):
            rest = f"{words[: found.start()]} {words[found.end() :]}"
            yield rest, SeriesMark(found["label"].lstrip("0"), is_visit=pattern in _VISIT_LABELS)
