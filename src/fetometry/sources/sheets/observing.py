"""A table's columns of values, as each visit's observations."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from fetometry.model.errors import UsageError
from fetometry.model.notices import NoticeKind
from fetometry.model.observations import Observation, Source
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import Flow
from fetometry.sources.sheets import findings, values
from fetometry.sources.sheets.header import Column, Unread
from fetometry.sources.sheets.headings import HeadingMeaning
from fetometry.sources.sheets.repeats import Repeats, add_repeats
from fetometry.sources.sheets.table import QUADRANTS, Table
from fetometry.sources.sheets.visit import Visit

FEW_QUADRANTS = NoticeKind(
    "bad-cell", "{place}: the fluid index needs four quadrants, and there are {count}."
)
_DECIMALS = 6
_ROUNDING_MM = 2
"""By which a stated fluid index may differ from the sum of its quadrants."""


def _meaning(column: Column) -> HeadingMeaning:
    assert column.meaning
    return column.meaning


def add_observations(table: Table, visits: Sequence[Visit], columns: Sequence[Column]) -> None:
    quadrants = [column for column in columns if _meaning(column).quadrant]
    repeats: dict[int, Repeats] = defaultdict(lambda: defaultdict(dict))
    repeated = {_meaning(column).name for column in columns if _meaning(column).series}
    for column in columns:
        if column in quadrants:
            continue
        meaning = _meaning(column)
        reader, on_unread = partial(_observed, table, column), partial(_add_range, table, column)
        for visit, found in table.read(column, visits, reader, on_unread):
            if visit.bpd_calipers and meaning.quantity == "BPD":
                found = tuple(replace(each, calipers=visit.bpd_calipers) for each in found)
            if meaning.quantity in repeated:
                label = meaning.series.label if meaning.series else ""
                repeats[visit.row][label] |= {each.quantity: each for each in found}
            else:
                visit.observations += found
    for row, own in repeats.items():
        add_repeats(visits[row], own)
    _add_denied_flows(table, visits, [each for each in columns if _meaning(each).asked_flows])
    _add_quadrants(table, visits, quadrants)


def add_remarks(table: Table, visits: Sequence[Visit]) -> None:
    """A column that is not read may still speak of absent flow, or of too little fluid."""
    for column in table.columns:
        if column.unread == Unread.UNKNOWN:
            texts = table.texts[column.index]
            said = {text: findings.ranges_in_remark(text) for text in set(texts)}
            for visit, text in zip(visits, texts, strict=True):
                visit.ranges += said[text]


def _observed(table: Table, column: Column, text: str) -> tuple[Observation, ...]:
    meaning = _meaning(column)
    name, stated = meaning.name, meaning.stated
    if name == "UA_EDF":
        return _observed_flow(text, meaning.asked_flows)
    if name in findings.FLUID and findings.says_no_fluid(text):
        return (Observation(name, 0.0, Source.SHEET),)
    if meaning.is_in_words:
        if findings.says_usual_fluid(text):
            return ()
        raise UsageError("It gives no value. Numbers need the heading AFI or DVP, with their unit.")
    found = []
    if name in findings.UMBILICAL_INDICES:
        text, flow = findings.index_and_flow(text)
        if flow:
            found.append(Observation("UA_EDF", flow.value, Source.SHEET))
    if text:
        value = values.read_value(text, QUANTITIES[name], stated.unit, table.has_decimal_commas)
        found.append(Observation(name, value, Source.SHEET, calipers=stated.calipers))
    return tuple(found)


def _observed_flow(text: str, asked: tuple[Flow, ...]) -> tuple[Observation, ...]:
    flow = findings.read_answer(text, asked) if asked else findings.read_flow(text)
    return (Observation("UA_EDF", flow.value, Source.SHEET),) if flow else ()


def _add_range(table: Table, column: Column, visit: Visit) -> None:
    meaning = _meaning(column)
    text, quantity = table.texts[column.index][visit.row], QUANTITIES[meaning.name]
    if meaning.asked_flows:
        visit.ranges += (findings.FLOW_MAY_BE_ABSENT,)
    elif stated := findings.range_of(text, quantity, meaning.stated.unit):
        visit.ranges += (stated,)


def _add_denied_flows(table: Table, visits: Sequence[Visit], columns: Sequence[Column]) -> None:
    """Flow that is neither absent nor reversed is present."""
    if not columns:
        return
    for visit in visits:
        denying = [c for c in columns if findings.says_no(table.texts[c.index][visit.row])]
        denied = {flow for column in denying for flow in _meaning(column).asked_flows}
        if denied == {Flow.ABSENT, Flow.REVERSED} and "UA_EDF" not in visit.values():
            visit.observations += (Observation("UA_EDF", Flow.PRESENT.value, Source.SHEET),)


def _add_quadrants(table: Table, visits: Sequence[Visit], columns: Sequence[Column]) -> None:
    depths_mm: dict[int, list[float]] = defaultdict(list)
    for column in columns:
        for visit, found in table.read(column, visits, partial(_observed, table, column)):
            depths_mm[visit.row] += [each.value for each in found]
    for row, own in depths_mm.items():
        visit, sum_mm = visits[row], round(sum(own), _DECIMALS)
        stated_mm = visit.values().get("AFI")
        if len(own) != QUADRANTS:
            visit.add_unread("AFI", FEW_QUADRANTS(place=visit.place, count=len(own)))
        elif stated_mm is None or abs(stated_mm - sum_mm) > _ROUNDING_MM:
            visit.observations += (Observation("AFI", sum_mm, Source.SHEET),)
