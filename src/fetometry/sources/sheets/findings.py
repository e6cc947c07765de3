"""Words where a number should be: absent flow under a PI, "<2" under a pocket, and the like."""

import re
import unicodedata

from fetometry.model.errors import UsageError
from fetometry.model.flags import Tail
from fetometry.model.observations import StatedRange
from fetometry.model.quantity import Quantity
from fetometry.model.units import MILLIMETRES, Flow

FLUID = ("DVP", "AFI")
UMBILICAL_INDICES = ("UA_PI", "UA_RI", "UA_SD")
_NO = ("no", "n", "false", "0", "none", "nil", "-", "neg", "negative")
_YES = ("yes", "y", "true", "1", "x", "+", "pos", "positive")
FLOW_MAY_BE_ABSENT = StatedRange("UA_EDF", Flow.ABSENT, Flow.ABSENT, "an unclear word", False)
_OF_FLOW = r"(?: (?:end[ -]diastolic flow|edf|edv|flow))?"
_ABSENT, _REVERSED = (
    rf"(?:absent{_OF_FLOW}|aed[fv])",
    rf"(?:reversed?{_OF_FLOW}|rev|red[fv]|retrograde)",
)
_PRESENT = r"(?:present|positive|pos|forward|normal|\+|\+ve)"
_AT_TIMES = r"(?:intermittent(?:ly)? |persistent(?:ly)? )?"
_FLOWS = {
    Flow.ABSENT: re.compile(
        rf"{_AT_TIMES}(?:{_ABSENT}(?: ?(?:/|or) ?{_REVERSED})?|i?a/?red[fv]?|iaedf|no edf)"
    ),
    Flow.REVERSED: re.compile(rf"{_AT_TIMES}{_REVERSED}"),
    Flow.PRESENT: re.compile(rf"(?:edf )?{_PRESENT}{_OF_FLOW}"),
}
_DENIED = r"(?<!\bno )(?<!\bnot )(?<!\bwithout )(?<!\bor )"
_REMARKS = (
    (re.compile(rf"{_DENIED}\b(?:a/?red[fv]?|[ar]ed[fv]|(?:absent|reversed) edf)\b"), "UA_EDF"),
    (re.compile(rf"{_DENIED}\b(?:anhydramnios|oligo(?:hydramnios)?)\b"), "AFI"),
)
_NUMBER_AND_WORDS = re.compile(r"(?P<number>\d+(?:[.,]\d+)?)?[ ,;(]*(?P<words>[a-z][a-z/ -]*)\)?")
_NO_FLUID = re.compile(r"anhydramnios|anhydramnion|anhydro?|no (?:measurable )?(?:fluid|liquor)")
_MAY_MEAN_NO_FLUID = re.compile(r"none(?: seen)?|nil|absent|no pocket|not seen|unmeasurable|scanty")
_USUAL_FLUID = re.compile(r"normal|norm|nml?|n|wnl|nad|ok|good|adequate|average|satisfactory")
_WORDS = re.compile(r"[^\W\d_]|[↑↓!]|\+\+")
_HIGH = re.compile(r"raised|high|increased|elevated|↑+|> ?95th(?: centile)?")
_LOW = re.compile(r"low|reduced|decreased|↓+|< ?5th(?: centile)?")
_HARMLESS = re.compile(
    r"(?:normal|norm|nml?|n|wnl|nad|ok|good|fine|satisfactory|reassuring|present|positive|closed)"
    r"(?: flow| edf)?|within normal .*|< ?9[05]th.*|> ?(?:5|10)th.*"
    r"|(?:no|not|unable|failed|declined|refused|poor|see|pending)\b(?! normal).*|x+"
)
_USUAL_WORDS = re.compile(
    r"abnormal|raised|high|increased|elevated|low|reduced|decreased|short|dilated|thick(?:ened)?"
    r"|[<>]=? ?\d+th(?: centile| percentile)?"
)
"""Only these are quoted, since any other text may hold a name."""
_DEGREE = r"(?:(?:mild|moderate|severe) )?"
_LITTLE_FLUID = re.compile(rf"{_DEGREE}oligo(?:hydramnios)?")
_MUCH_FLUID = re.compile(rf"{_DEGREE}poly(?:hydramnios)?")
_BOUND = re.compile(
    r"(?P<sign>[<>])(?P<or_equal>=)? ?(?P<number>\d+(?:[.,]\d+)?) ?(?P<unit>[a-z/]*)"
)
_JUST_BEYOND = 1e-6


def plain(text: str) -> str:
    """Whatever its case, spacing, width of letters or closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".")


def flow_named(text: str) -> Flow | None:
    words = plain(text)
    return next((flow for flow, pattern in _FLOWS.items() if pattern.fullmatch(words)), None)


def read_flow(text: str) -> Flow:
    if flow := flow_named(text):
        return flow
    raise UsageError(f"It should be present, absent or reversed, but is {text!r}.")


def says_no(text: str) -> bool:
    return plain(text) in _NO


def read_answer(text: str, asked: tuple[Flow, ...]) -> Flow | None:
    """Under a heading such as AEDF. Flow that is not absent may yet be reversed, so no is None.

    There "present" and "absent" could be said of the flow or of the finding. Neither is read.
    """
    if says_no(text):
        return None
    if plain(text) in _YES:
        return asked[0]
    flow = flow_named(text)
    is_two_edged = flow == Flow.PRESENT or plain(text) == "absent"
    if flow is None or is_two_edged:
        raise UsageError(f"It should be yes or no, but is {text!r}.")
    return flow


def index_and_flow(text: str) -> tuple[str, Flow | None]:
    """An umbilical index's cell may name the flow, as in "AEDF" and "1.9 (reversed)"."""
    parts = _NUMBER_AND_WORDS.fullmatch(plain(text))
    flow = flow_named(parts["words"]) if parts else None
    if parts is None or flow is None or (flow == Flow.PRESENT and not parts["number"]):
        return text, None  # "Normal" speaks of the index.
    return parts["number"] or "", flow


def says_no_fluid(text: str) -> bool:
    return bool(_NO_FLUID.fullmatch(plain(text)))


def says_usual_fluid(text: str) -> bool:
    return bool(_USUAL_FLUID.fullmatch(plain(text)))


def range_of(text: str, quantity: Quantity, unit: str) -> StatedRange | None:
    """Of a cell that gives no value, and may yet give a flag."""
    words = plain(text).replace("≤", "<=").replace("≥", ">=")
    least, most = quantity.plausible
    if quantity.name == "UA_EDF":
        return FLOW_MAY_BE_ABSENT
    if quantity.name in FLUID and (_LOW.fullmatch(words) or _MAY_MEAN_NO_FLUID.fullmatch(words)):
        return StatedRange(quantity.name, least, least, text, is_sure=False)
    if quantity.name in FLUID and _HIGH.fullmatch(words):
        return StatedRange(quantity.name, most, most, text, is_sure=False)
    if quantity.name in FLUID and _LITTLE_FLUID.fullmatch(words):
        return StatedRange(quantity.name, least, least, text)
    if quantity.name in FLUID and _MUCH_FLUID.fullmatch(words):
        return StatedRange(quantity.name, most, most, text)
    bound = _BOUND.fullmatch(words)
    stated = _bounded(bound, quantity, bound["unit"] or unit) if bound else None
    return stated or _abnormal_end(words, quantity)


def _abnormal_end(words: str, quantity: Quantity) -> StatedRange | None:
    """Words in place of a value, such as "raised", may tell of a finding, in any language."""
    if words.startswith(("#", "=")) or not _WORDS.search(words) or _HARMLESS.fullmatch(words):
        return None
    least, most = quantity.plausible
    said = words if _USUAL_WORDS.fullmatch(words) else "an unclear word"
    if quantity.abnormal == Tail.HIGH and not _LOW.fullmatch(words):
        return StatedRange(quantity.name, most, most, said, is_sure=False)
    if quantity.abnormal == Tail.LOW and not _HIGH.fullmatch(words):
        return StatedRange(quantity.name, least, least, said, is_sure=False)
    return None


def ranges_in_remark(text: str) -> tuple[StatedRange, ...]:
    """Of a cell in a column that is not read, such as "REDF on repeat"."""
    found = []
    for pattern, name in _REMARKS:
        if said := pattern.search(plain(text)):
            value = Flow.ABSENT if name == "UA_EDF" else 0
            words = f"{said[0]} in a column that is not read"
            found.append(StatedRange(name, value, value, words, is_sure=False))
    return tuple(found)


def _bounded(bound: re.Match[str], quantity: Quantity, unit: str) -> StatedRange | None:
    number = float(bound["number"].replace(",", "."))
    is_unit_open = not unit and quantity.needs_unit(number)
    factor = MILLIMETRES.factors["cm"] if is_unit_open else quantity.unit.factors.get(unit)
    if unit and factor is None:
        return None
    value, gap = number * (factor or 1), 0 if bound["or_equal"] else _JUST_BEYOND
    least, most = quantity.plausible
    if bound["sign"] == "<":
        # What is under so many centimetres is so too if millimetres were meant.
        return StatedRange(quantity.name, least, value - gap, bound[0])
    return StatedRange(quantity.name, value + gap, most, bound[0], is_sure=not is_unit_open)
