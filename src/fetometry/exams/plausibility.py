"""Telling values that cannot be right from values that are only unusual."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from fetometry.exams.choice import Choice
from fetometry.exams.choosing import consult_operator, fill_gaps
from fetometry.exams.exam import ConflictCode, Flag
from fetometry.exams.mixtures import UNUSUAL_SD
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.flags import FlagCode
from fetometry.model.geometry import Floats
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Source, ViewRank
from fetometry.model.quantities import QUANTITIES
from fetometry.model.units import MILLIMETRES, MM_PER_CM
from fetometry.obstetrics.proportions import (
    CHARTED,
    ratio_z_score,
    share_of_median,
    weeks_of_median,
)

_FIRST_CHARTED_WEEK = 14
_CENTIMETRE_SHARES = (0.04, 0.16)
"""A length this small beside its median is a tenth of a real one. No anomaly goes so far."""
_HEAD_PROPORTIONS = {"BPD": (0.2, 0.335), "OFD": (0.29, 0.42)}
"""As shares of HC. They follow from an ellipse's geometry, so no skull lies outside them."""
_MAX_OVERSIZE = 1.5
"""Hydrocephalus or ascites can take a length this far past the range that we trust."""
_COMPARED = ("FL", "HC", "BPD", "AC")
Pair = tuple[str, str]

_TENTH = "{name} {mm:.1f} mm is about a tenth of what fits this fetus."
TYPED_IN_CM = NoticeKind(
    ConflictCode.WRONG_UNIT,
    _TENTH,
    command="If it is in centimetres, give {tenfold:.4g} or {mm:.4g}cm.",
)
REPORTED_IN_CM = NoticeKind(ConflictCode.WRONG_UNIT, f"{_TENTH} It may be in centimetres.")
SCALED_IN_CM = NoticeKind(
    ConflictCode.WRONG_UNIT,
    f"{_TENTH} The scale may be in centimetres per pixel, and not millimetres.",
)
IMPOSSIBLE = NoticeKind(ConflictCode.IMPOSSIBLE_SIZE, "No fetus has {name} {value}. {advice}")
IMPOSSIBLE_SKULL = NoticeKind(
    ConflictCode.IMPOSSIBLE_SIZE, "No skull has {name}/HC {share:.2f}. Check both values."
)
BEYOND_RANGE = NoticeKind(
    ConflictCode.IMPOSSIBLE_SIZE,
    "{name} {value} is beyond what the formulas cover. Check the value and its scale.",
)
OVERSIZE = NoticeKind(
    "beyond-range",
    "{name} {value} is too large for our formulas, and above the 97th centile at any age.",
)
OUT_OF_PROPORTION = NoticeKind(
    FlagCode.OUT_OF_PROPORTION, "{name} is out of proportion ({ratios}), by over {sd} SD."
)


def present_columns(choices: Sequence[Choice]) -> dict[str, Floats]:
    """A column for each quantity that any exam has, with NaN where an exam lacks it."""
    columns: dict[str, list[float]] = defaultdict(lambda: [np.nan] * len(choices))
    for row, choice in enumerate(choices):
        for name, pooled in choice.values.items():
            columns[name][row] = pooled.value
    return {name: np.array(columns[name], float) for name in QUANTITIES if name in columns}


def with_empty_columns(present: dict[str, Floats], rows: int) -> dict[str, Floats]:
    """One for every quantity. The empty ones are one array, so copy before you change any."""
    return dict.fromkeys(QUANTITIES, np.full(rows, np.nan)) | present


def _rows(is_true: np.ndarray) -> list[int]:
    (rows,) = is_true.nonzero()
    return list(rows.tolist())


def _in_centimetres(choice: Choice, name: str) -> Notice:
    pooled = choice.values[name]
    if pooled.results:
        return SCALED_IN_CM(name=name, mm=pooled.value)
    if pooled.source == Source.TYPED:
        return TYPED_IN_CM(name=name, mm=pooled.value, tenfold=MM_PER_CM * pooled.value)
    return REPORTED_IN_CM(name=name, mm=pooled.value)


def _withhold_centimetres(choices: Sequence[Choice], dated_weeks: Floats) -> None:
    mm = present_columns(choices)
    by_largest = np.full(len(choices), np.nan)
    for name in mm.keys() & CHARTED:
        by_largest = np.fmax(by_largest, weeks_of_median(name, mm[name]))
    is_dated = dated_weeks >= _FIRST_CHARTED_WEEK
    weeks = np.where(is_dated, np.fmax(dated_weeks, by_largest), by_largest)
    low, high = _CENTIMETRE_SHARES
    for name in (*CHARTED, "HL", "TCD"):
        if name not in mm:
            continue
        share = share_of_median(name, mm[name], weeks)
        for row in _rows((share > low) & (share < high) & (weeks > _FIRST_CHARTED_WEEK)):
            choice = choices[row]
            if name in choice.values:
                choice.withhold([name], ConflictCode.WRONG_UNIT, _in_centimetres(choice, name))


def _is_only_oversize(name: str, row: int, columns: dict[str, Floats]) -> bool:
    """Whether a fetus may really be so large: a wrong scale would enlarge the other views too."""
    if name not in PLANE_OF or columns[name][row] > _MAX_OVERSIZE * QUANTITIES[name].plausible[1]:
        return False
    others = [other for other in CHARTED if PLANE_OF[other] != PLANE_OF[name]]
    return not any(columns[other][row] > QUANTITIES[other].plausible[1] for other in others)


def _withhold_impossible(choices: Sequence[Choice]) -> None:
    present = present_columns(choices)
    columns = with_empty_columns(present, len(choices))
    for name in present:
        quantity = QUANTITIES[name]
        low, high = quantity.plausible
        for row in _rows((columns[name] < low) | (columns[name] > high)):
            choice, value = choices[row], columns[name][row]
            if name not in choice.values:
                continue
            text, advice = quantity.unit.text(value), "Check the unit."
            if name not in PLANE_OF and value < low and quantity.unit == MILLIMETRES:
                advice = "Is it in centimetres?"
            elif name in PLANE_OF:
                advice = f"Check the scale. {'Is it in centimetres?' if value < low else advice}"
            notice = IMPOSSIBLE(name=quantity.label, value=text, advice=advice)
            is_oversize = value > high and _is_only_oversize(name, row, columns)
            if is_oversize:
                notice = BEYOND_RANGE(name=name, value=text)
            choice.withhold([name], ConflictCode.IMPOSSIBLE_SIZE, notice)
            if is_oversize:
                choice.flags.append(
                    Flag(FlagCode.ABOVE_97TH, name, OVERSIZE(name=name, value=text))
                )
    for name, (low, high) in _HEAD_PROPORTIONS.items():
        share = columns[name] / columns["HC"]
        for row in _rows((share < low) | (share > high)):
            if {name, "HC"} <= choices[row].values.keys():
                notice = IMPOSSIBLE_SKULL(name=name, share=float(share[row]))
                # Any of the head's values may be the wrong one.
                head = [each for each in ("HC", *_HEAD_PROPORTIONS) if each in choices[row].values]
                choices[row].withhold(head, ConflictCode.IMPOSSIBLE_SIZE, notice)


def odd_pairs(mm: dict[str, Floats]) -> dict[int, list[Pair]]:
    """By row, the pairs of lengths that are out of proportion."""
    if "BPD" in mm and "HC" in mm:
        # The BPD only stands in for a missing HC.
        mm = mm | {"BPD": np.where(np.isnan(mm["HC"]), mm["BPD"], np.nan)}
    odd = defaultdict(list)
    for first, second in combinations([name for name in _COMPARED if name in mm], 2):
        z_scores = ratio_z_score((first, second), mm[first], mm[second])
        for row in _rows(np.abs(z_scores) > UNUSUAL_SD):
            odd[row].append((first, second))
    return odd


def most_blamed(pairs: list[Pair]) -> list[str]:
    blame = Counter(name for pair in pairs for name in pair)
    return [name for name in blame if blame[name] == max(blame.values())]


def _misfits(choice: Choice, pairs: list[Pair]) -> list[str]:
    """Where two of three lengths agree, the third. Otherwise a weak view before a good one."""

    def rank(name: str) -> ViewRank:
        return choice.values[name].rank

    paired = dict.fromkeys(name for pair in pairs for name in pair)
    candidates = [name for name in paired if rank(name) == ViewRank.CANDIDATE]
    blamed = most_blamed([pair for pair in pairs if set(pair).isdisjoint(candidates)])
    doubtful = [name for name in blamed if rank(name) == ViewRank.DOUBTFUL]
    return (doubtful or blamed) + candidates


def _flag_misfits(choice: Choice, pairs: list[Pair]) -> None:
    """An automatic value is then unconfirmed, with the others that come from its shape."""
    values = choice.values
    for name in _misfits(choice, pairs):
        ratios = tuple(
            f"{first}/{second} {values[first].value / values[second].value:.2f}"
            for first, second in pairs
            if name in (first, second)
        )
        notice = OUT_OF_PROPORTION(name=name, ratios=ratios, sd=UNUSUAL_SD)
        choice.flags.append(Flag(FlagCode.OUT_OF_PROPORTION, name, notice))
        if values[name].is_confirmed or name in choice.borne_out:
            continue
        for measure in PLANE_OF[name].measures:
            if measure.name in values and not values[measure.name].is_confirmed:
                choice.unconfirmed.add(measure.name)


def _check_once(choices: Sequence[Choice], dated_weeks: Floats) -> None:
    _withhold_centimetres(choices, dated_weeks)
    _withhold_impossible(choices)
    for row, pairs in odd_pairs(present_columns(choices)).items():
        _flag_misfits(choices[row], pairs)


def check(choices: Sequence[Choice], dated_weeks: Floats) -> None:
    """Withhold what cannot be right, and flag what is out of proportion.

    The operator's values then stand in for what the images have lost, and are checked in turn.
    """
    _check_once(choices, dated_weeks)
    changed = []
    for row, choice in enumerate(choices):
        if not (choice.reported and choice.results):
            continue
        was_consulted = consult_operator(choice)
        if fill_gaps(choice) or was_consulted:
            choice.flags = [f for f in choice.flags if f.code != FlagCode.OUT_OF_PROPORTION]
            changed.append(row)
    if changed:
        _check_once([choices[row] for row in changed], dated_weeks[changed])
