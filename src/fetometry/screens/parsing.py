"""A line of text to the numbers in it. Nothing here sees a pixel."""

import re
import unicodedata
from dataclasses import dataclass

from fetometry.screens.ocr import ReadText

_UNITS: dict[str, tuple[str, float]] = {
    "mm": ("mm", 1),
    "cm": ("mm", 10),
    "in": ("mm", 25.4),
    "g": ("g", 1),
    "kg": ("g", 1000),
    "bpm": ("bpm", 1),
    "cm/s": ("cm/s", 1),
    "m/s": ("cm/s", 100),
    "": ("", 1),
}
"""For each printed unit, ours, and the factor that leads to it."""
_UNIT_SPELLINGS = {"inch": "in", "gr": "g", "grams": "g", "lpm": "bpm", "spm": "bpm"}
_UNIT_SPELLINGS |= {"q": "g", "nn": "mm", "mn": "mm", "nm": "mm", "cn": "cm"}
_UNIT_SPELLINGS |= {"cm's": "cm/s", "cm/'s": "cm/s"}
"""All but the first lot are misreads of small text, which can stand for nothing else."""
_UNIT = r"c?m\ ?/\ ?s|cm/?'s|[mn][mn]|c[mn]|inch|in|kg|grams|gr|g|q|[bls]pm"
_LEADING_UNIT = (
    r"(?: [(\[]\ ? | (?<=[a-z]\ ) ) (?P<leading_unit>mm|cm|g) (?: \ ?[)\]] | \ ) [\ :=]*"
)
_NUMBER = re.compile(
    rf"""
    (?: {_LEADING_UNIT} )?
    (?<![\d.,])
    (?P<number> -? (?:0|[1-9]\d{{0,3}}) (?:[.,](?P<decimals>\d{{1,3}}))? )
    (?(leading_unit) (?=\ *$|\ +\d+\ ?[ws]) |
      (?: \ * (?P<unit>{_UNIT}) (?![a-z/]|[23](?![\d.,]))
        | (?:(?<=[.,]\d\d)|(?<=[.,]\d)) (?=\ *$|\ +s/d|\ +[a-z]{{2,}}(?<!sd)) ) )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ENDS_WITH_UNIT = re.compile(r"[a-z] ?(?:[(\[] ?| )(?:mm|cm|g) ?[)\]]?\W*$", re.IGNORECASE)
_MISREAD_EQUALS = re.compile(r"(?<=[A-Za-z])-(?=[\d.,]+ ?(?:[cm]m(?! ?/)|g))")
"""In small text, `FL=33.3mm` is read as `FL-33.3mm`. No length or weight is negative."""
_INDEX_WITH_AN_L = re.compile(r"(?<=\b[PR])L\b")
_RUN_TOGETHER = re.compile(r"[A-Za-z][1-4]\d")
_ENDS_WITH_A_LONE_DIGIT = re.compile(r"(?<![\w.,])\d $")
_AGE = re.compile(
    r"(?<![\d.])(?P<weeks>\d{1,2}) ?(?:[ws]|sa|u(?=\dd))? ?(?:(?<=[a-z ])|\+) ?"
    r"(?P<days>[0-6]|o(?=d))(?!\d)[dj]?",
    re.I,
)
_DEPTH = re.compile(r"(?<![\d.,])(?P<number>\d{1,2}(?:[.,]\d)?) ?cm(?!/s)", re.IGNORECASE)
_STARTS_A_RANGE = re.compile(r"(?:\d[.,]\d+ ?[-\u2013~]|±|\+/-) ?$")
_OPEN_BRACKET = re.compile(r"[(\[][^)\]A-Z]*$")
_THOUSANDS_DIGITS = 3
_DEPTH_RANGE_MM = (20, 400)


@dataclass(frozen=True, slots=True)
class PrintedNumber:
    name: str
    """The words before it, as they were read."""
    value: float
    unit: str
    """Lengths are in mm, however they were printed."""
    printed_unit: str
    decimals: int
    certainty: float
    """The recogniser's probability for its least sure digit, point or letter of the unit."""
    name_certainty: float
    has_unsure_start: bool = False
    """Its first digit may be a name's, as in `D1 3.20`, or be set apart, as in `1 1.04`."""
    span: tuple[int, int] = (0, 0)
    """Where in its line its name starts, and where it ends."""

    @property
    def step(self) -> float:
        """What its last digit is worth."""
        _, factor = _UNITS[self.printed_unit]
        return factor / 10.0**self.decimals


@dataclass(frozen=True, slots=True)
class PrintedAge:
    name: str
    days: int
    certainty: float
    rest: str
    """The words after it."""


def _plain(line: ReadText) -> str:
    """The recogniser may give wide forms of ASCII. Each character keeps its place."""
    text = "".join(unicodedata.normalize("NFKC", each)[0] for each in line.text)
    return _MISREAD_EQUALS.sub("=", text)


def _least_certainty(line: ReadText, start: int, stop: int, counted: str = r"\S") -> float:
    pairs = zip(line.text[start:stop], line.certainties[start:stop], strict=True)
    return min((chance for each, chance in pairs if re.match(counted, each)), default=1.0)


def _is_a_range(before: str, follows_a_value: bool) -> bool:
    """Whether a number is the limit of a normal range, as in `FL 27.6 mm (44.1-56.3 mm)`."""
    return bool(
        _STARTS_A_RANGE.search(before) or (follows_a_value and _OPEN_BRACKET.search(before))
    )


def _has_unsure_start(text: str, start: int) -> bool:
    touches_a_name = _RUN_TOGETHER.match(text, max(0, start - 1))
    return bool(touches_a_name or _ENDS_WITH_A_LONE_DIGIT.search(text[:start]))


def numbers_in(line: ReadText) -> list[PrintedNumber]:
    """Each number that has a unit or, like an index, decimals and no unit."""
    text, name_start = _plain(line), 0
    numbers: list[PrintedNumber] = []
    for match in _NUMBER.finditer(text):
        if _is_a_range(text[: match.start()], follows_a_value=bool(numbers)):
            name_start = match.end()
            continue
        spelled = (match["unit"] or match["leading_unit"] or "").lower().replace(" ", "")
        printed_unit = _UNIT_SPELLINGS.get(spelled, spelled)
        # No fetus weighs 1.250 g, so that point only sets off the thousands.
        if printed_unit == "g" and len(match["decimals"] or "") == _THOUSANDS_DIGITS:
            printed_unit = "kg"
        unit, factor = _UNITS[printed_unit]
        numbers.append(
            PrintedNumber(
                name=text[name_start : match.start()],
                value=round(float(match["number"].replace(",", ".")) * factor, 3),
                unit=unit,
                printed_unit=printed_unit,
                decimals=len(match["decimals"] or ""),
                # A point may be read as a comma, which means the same.
                certainty=_least_certainty(line, *match.span(), counted=r"[\w-]"),
                name_certainty=name_certainty(line, name_start, match.start()),
                has_unsure_start=_has_unsure_start(text, match.start()),
                span=(match.end() - len(text[name_start : match.end()].lstrip()), match.end()),
            )
        )
        name_start = match.end()
    return numbers


def ends_with_unit(line: ReadText) -> bool:
    """Whether a unit follows a name, as in `FL (mm)`, and waits for its number."""
    return bool(_ENDS_WITH_UNIT.search(_plain(line)))


def starts_with_unit(line: ReadText) -> bool:
    return bool(re.match(rf" *(?:{_UNIT})(?![a-z])", _plain(line), re.IGNORECASE))


def name_certainty(line: ReadText, start: int = 0, stop: int | None = None) -> float:
    """That of the least sure capital, but for an I, which is often an l, and a legend's X."""
    stop = len(line.text) if stop is None else stop
    # A remark in brackets, such as a formula's author, is no part of the name.
    remark = re.search(r"(?<=\w) ?[(\[]", line.text[start:stop])
    name = ReadText(_INDEX_WITH_AN_L.sub("I", line.text), line.certainties)
    return _least_certainty(name, start, start + remark.start() if remark else stop, "[A-HJ-WYZ]")


def age_in(line: ReadText) -> PrintedAge | None:
    text = _plain(line)
    match = _AGE.search(text)
    if match is None:
        return None
    days = 7 * int(match["weeks"]) + int(match["days"].lower().replace("o", "0"))
    certainty = _least_certainty(line, *match.span(), counted=r"\d")
    return PrintedAge(text[: match.start()], days, certainty, text[match.end() :])


def depth_mm_in(line: ReadText, least_certainty: float) -> float | None:
    match = _DEPTH.search(_plain(line))
    if match is None or _least_certainty(line, *match.span(), counted=r"\d") < least_certainty:
        return None
    depth_mm = 10 * float(match["number"].replace(",", "."))
    return depth_mm if _DEPTH_RANGE_MM[0] <= depth_mm <= _DEPTH_RANGE_MM[1] else None
