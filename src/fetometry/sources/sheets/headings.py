"""What one heading means. "Date of LMP (dd/mm/yyyy)" is an LMP whose day comes first."""

import re
import unicodedata
from enum import StrEnum
from functools import lru_cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from fetometry.model.errors import UsageError
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import Flow
from fetometry.model.vocabulary import BpdConvention
from fetometry.sources.fetus_names import label_of
from fetometry.sources.sheets.numbering import WEEKS, SeriesMark, without_numbers
from fetometry.sources.sheets.roles import (
    AGES,
    FLUID_IN_WORDS,
    HEADINGS,
    OF_ONE_VISIT,
    SYNONYMS,
    Preference,
    Role,
)

Name = TypeVar("Name", bound=str)


class DayOrder(StrEnum):
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"


class AgeUnit(StrEnum):
    WEEKS = "weeks"
    DECIMAL_WEEKS = "decimal weeks"
    DAYS = "days"
    WEEKS_AND_DAYS = "weeks and days"


class Qualifiers(Struct, frozen=True):
    """What a heading says besides its subject."""

    unit: str = ""
    day_order: DayOrder | None = None
    fetus: str | None = None
    calipers: BpdConvention | None = None
    embryo_days: int | None = None


class HeadingMeaning(Struct, frozen=True):
    role: Role
    preference: Preference = Preference.USUAL
    quantity: str | None = None
    stated: Qualifiers = Qualifiers()
    series: SeriesMark | None = None
    quadrant: int | None = None
    """Of the four whose sum is the fluid index."""
    asked_flows: tuple[Flow, ...] = ()
    """Those that a "yes" in it means, as under AEDF."""
    is_in_words: bool = False
    """As under "Liquor", where a number could be the fluid index or the deepest pocket."""

    @property
    def fetus(self) -> str | None:
        return self.stated.fetus

    @property
    def name(self) -> str:
        return self.quantity or self.role


_DAY_ORDERS = {
    DayOrder.DAY_FIRST: re.compile(r"\b(dd? ?mm? ?y{2,4}|dd mm|dmy)\b"),
    DayOrder.MONTH_FIRST: re.compile(r"\b(mm? ?dd? ?y{2,4}|mdy)\b"),
}
_OTHER_DATE_FORMATS = re.compile(r"\b(y{2,4} ?mm ?dd|ymd|dd ?(mmm|mon) ?y{2,4}|iso)\b")
_FETUS = re.compile(r"\b(?:twin|fetus|baby|triplet) ([a-d1-4])\b| ([a-d])$")
_CALIPERS = {
    BpdConvention.OUTER_OUTER: re.compile(r"\b(outer (to )?outer|o ?o)\b"),
    BpdConvention.OUTER_INNER: re.compile(r"\b(outer (to )?inner|leading edge|o ?i)\b"),
}
_EMBRYO_DAYS = re.compile(r"\b(?:day|d) ([2-7])\b|\bblastocyst\b")
BLASTOCYST_DAYS = 5
_DAYS = "(?:days?|d+)"
_UNITS = {
    AgeUnit.WEEKS_AND_DAYS: re.compile(rf"\b{WEEKS} (and )?{_DAYS}\b"),
    AgeUnit.DECIMAL_WEEKS: re.compile(rf"\b(decimal {WEEKS}|{WEEKS} decimal|decimal)\b"),
    AgeUnit.WEEKS: re.compile(rf"\b{WEEKS}\b"),
    AgeUnit.DAYS: re.compile(rf"\b{_DAYS}\b"),
    "mm": re.compile(r"\b(mm|millimet(re|er)s)\b"),
    "cm": re.compile(r"\b(cms?|centimet(re|er)s)\b"),
}
_UNREAD_UNITS = re.compile(r"\b(g|grams|kg|years|yrs|bpm|date|text|units?|m f|y n)\b")
_FILLERS = frozenset(
    {"of", "the", "by", "at", "on", "in", "from", "per", "based", "reported", "completed"}
)
_AGE_AT_SCAN = re.compile(r"\bga (at|on) (the )?(time of |day of )?scan\b")
_NOT_A_SIZE = re.compile(
    r"\b(centiles?|percentiles?|z|zscores?|sds|ga|age|birth|neonatal|newborn|previous|expected)\b"
)
"""Above HC or AC, such a word shows that the column does not hold this visit's length."""
_DATING_WORDS = frozenset({"ga", "edd", "lmp", "crl", "due", "ivf", "fet", "transfer"})
_ASKED_FLOWS = {
    "aedf": (Flow.ABSENT,),
    "redf": (Flow.REVERSED,),
    "aredf": (Flow.ABSENT, Flow.REVERSED),
}
_QUADRANT = re.compile(
    r"(?P<fluid>(?:afi|af|amniotic fluid index|amniotic fluid|fluid|liquor) )?"
    r"(?P<word>q|quad|quadrant) (?P<number>[1-4])"
)


def _words(text: str) -> str:
    """In lower case, with one space between words, and between a word and a number."""
    text = unicodedata.normalize("NFKD", text).replace("'s", "")
    text = text.replace("#", " number ").replace("%", " centile ")
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold()
    return " ".join(re.findall(r"[^\W\d_]+|\d+", text))


_PHRASES = {phrase: short for short, phrases in SYNONYMS.items() for phrase in phrases.split(", ")}
_LONGEST_PHRASE = re.compile(rf"\b({'|'.join(sorted(_PHRASES, key=len, reverse=True))})\b")


def _shortened(text: str) -> str:
    words = _LONGEST_PHRASE.sub(lambda found: _PHRASES[found[0]], _words(text))
    return _AGE_AT_SCAN.sub("ga visit", words)


def _keys(words: str) -> tuple[frozenset[str], str]:
    """Its words in any order, and its letters with no spaces."""
    kept = [word for word in words.split() if word not in _FILLERS]
    return frozenset(kept), "".join(kept)


@lru_cache(maxsize=1)
def _known_meanings(quantities: tuple[str, ...]) -> dict[object, HeadingMeaning]:
    spelled = [(role.value, HeadingMeaning(role)) for role in Role if role != Role.VALUE]
    for (role, preference), headings in HEADINGS.items():
        spelled += [(heading, HeadingMeaning(role, preference)) for heading in headings.split(", ")]
    fluid = HeadingMeaning(Role.VALUE, quantity="AFI", is_in_words=True)
    spelled += [(heading, fluid) for heading in FLUID_IN_WORDS.split(", ")]
    for quantity_name in quantities:
        quantity = QUANTITIES[quantity_name]
        meaning = HeadingMeaning(Role.VALUE, quantity=quantity.name)
        for name in (quantity.name, quantity.title, *quantity.spellings):
            spelled += [(name, meaning), (f"fetal {name}", meaning)]
            for unit in quantity.unit.spellings:
                spelled.append((f"{name} {unit}", replace(meaning, stated=Qualifiers(unit))))
    return {key: meaning for text, meaning in spelled for key in _keys(_shortened(text))}


def _look_up(words: str) -> HeadingMeaning | None:
    known = _known_meanings(tuple(QUANTITIES))
    in_any_order, unspaced = _keys(words)
    return known.get(in_any_order) or known.get(unspaced)


def _first_match(patterns: dict[Name, re.Pattern[str]], words: str) -> tuple[Name | None, str]:
    """The name of the first pattern that the words hold, and the words without it."""
    for name, pattern in patterns.items():
        if pattern.search(words):
            return name, pattern.sub(" ", words)
    return None, words


def _split(heading: str) -> tuple[str, Qualifiers]:
    """A heading's subject, and what qualifies it."""
    words = _OTHER_DATE_FORMATS.sub(" ", _shortened(heading))
    words = re.sub(r"\bbpd(o[oi])\b", r"bpd \1", words)
    day_order, words = _first_match(_DAY_ORDERS, words)
    calipers, words = _first_match(_CALIPERS, words)
    embryo_days = None
    if embryo := _EMBRYO_DAYS.search(words):
        embryo_days = int(embryo[1] or BLASTOCYST_DAYS)
        words = _EMBRYO_DAYS.sub(" ", words)
    unit, words = _first_match(_UNITS, words)
    words, fetus = words.strip(), None
    if named := _FETUS.search(words):
        fetus = label_of(named[1] or named[2])
        words = _FETUS.sub(" ", words)
    return words, Qualifiers(
        unit or "",
        day_order,
        fetus,
        calipers,
        embryo_days,
    )


def _merged(own: Qualifiers, other: Qualifiers) -> Qualifiers:
    return Qualifiers(
        own.unit or other.unit,
        own.day_order or other.day_order,
        own.fetus or other.fetus,
        own.calipers or other.calipers,
        own.embryo_days or other.embryo_days,
    )


def _qualified(meaning: HeadingMeaning, stated: Qualifiers) -> HeadingMeaning | None:
    """None where the two cannot go together, as in "HC (weeks)" or "LMP (days)"."""
    stated = _merged(meaning.stated, stated)
    is_age_unit = stated.unit in tuple(AgeUnit)
    if meaning.quantity:
        if stated.unit and stated.unit not in QUANTITIES[meaning.quantity].unit.factors:
            return None
    elif is_age_unit and meaning.role not in (*AGES, Role.EMBRYO_DAYS):
        return None
    elif meaning.role != Role.SEX:
        stated = replace(stated, fetus=None)
    return replace(meaning, stated=stated)


def _plain_meaning(heading: str) -> HeadingMeaning | None:
    if as_written := _look_up(_shortened(heading)):
        return as_written
    subject, stated = _split(heading)
    meaning = _look_up(subject) or _quadrant(subject, stated)
    return meaning and _qualified(meaning, stated)


def _quadrant(subject: str, stated: Qualifiers) -> HeadingMeaning | None:
    """A bare "Q1" may be a question, so it needs a unit or a word for the fluid."""
    found = _QUADRANT.fullmatch(" ".join(subject.split()))
    if found is None or (found["word"] == "q" and not (found["fluid"] or stated.unit)):
        return None
    return HeadingMeaning(Role.VALUE, quantity="AFI", quadrant=int(found["number"]))


def _numbered_meaning(heading: str) -> HeadingMeaning | None:
    for words, series in without_numbers(_shortened(heading)):
        if meaning := _plain_meaning(words):
            return replace(meaning, series=series)
    return None


def meaning_of(heading: str) -> HeadingMeaning | None:
    meaning = _plain_meaning(heading) or _numbered_meaning(heading)
    if meaning is None or meaning.quantity != "UA_EDF":
        return meaning
    words = _shortened(heading).split()
    asked = {flow for word in words for flow in _ASKED_FLOWS.get(word, ())}
    return replace(meaning, asked_flows=tuple(sorted(asked)))


def meaning_under(group: str, heading: str) -> HeadingMeaning | None:
    """Of a heading below another, such as "HC" below "Twin A", or "mm" below "HC"."""
    together = meaning_of(f"{group} {heading}")
    if together and (together.series is None or together.role in OF_ONE_VISIT):
        return together
    subject, stated = _split(group)
    alone = meaning_of(heading)
    if alone is None or (alone.quantity and _NOT_A_SIZE.search(subject)):
        return None
    return _qualified(alone, stated)


def meaning_as_mapped(wanted: str, heading: str) -> HeadingMeaning:
    """The user's word for a column. A unit or a day order in its own heading still holds."""
    meaning = meaning_of(wanted)
    if meaning is None:
        names = [role.value for role in Role if role != Role.VALUE]
        names += [quantity.column for quantity in QUANTITIES.values()]
        raise UsageError(f"A column cannot be read as {wanted!r}. Choose from {', '.join(names)}.")
    return _qualified(meaning, replace(_split(heading)[1], fetus=None)) or meaning


def is_only_a_unit(text: str) -> bool:
    """Such as "(mm)", "weeks+days" or "dd/mm/yyyy"."""
    subject, stated = _split(text)
    is_empty = not _UNREAD_UNITS.sub("", subject).strip()
    return is_empty and stated.fetus is None and not any(map(str.isdigit, text))


def states_a_unit(text: str) -> bool:
    return bool(_split(text)[1].unit)


def calipers_of(text: str) -> BpdConvention | None:
    return _split(text)[1].calipers


def speaks_of_age(heading: str) -> bool:
    """Whether a heading that is not known may yet be that of a gestational age or a due date."""
    subject, stated = _split(heading)
    return stated.unit in tuple(AgeUnit) or not _DATING_WORDS.isdisjoint(subject.split())
