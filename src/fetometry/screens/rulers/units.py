"""How far apart a ruler's ticks are, by their pattern of long and short.

Makers mark whole centimetres among half ones, or every fifth among whole ones. A wrong unit
doubles or halves every length, so any doubt leaves it open.
"""

import numpy as np

from fetometry.model.geometry import Floats, Frame
from fetometry.screens.rulers.tick_rows import TickRow

HALF_CM_MM, WHOLE_CM_MM = 5.0, 10.0
_LONGER, _MUCH_LONGER, _STANDS_OUT = 1.18, 1.4, 2.0
"""One tick's size over another's."""
_ALIKE, _SHORTS_ALIKE = 1.45, 1.5
"""Long ticks differ among themselves by less than the first ratio, and short ones the second."""
_MANY_PAIRS = 8
"""So many pairs of neighbours do not alternate by chance, even slightly."""
_LEAST_TINY_TICKS = 2
_WHOLE_SHARE = 0.8
"""A row is whole if this share of its places has a tick."""
_LEAST_ALTERNATING_PAIRS, _LEAST_ALTERNATING_SHARE = 5, 0.75
_LEAST_SHARE_WITH_TENTHS = 0.65
"""Fewer pairs need alternate if the two longest ticks are ten apart."""
_LEAST_LONG_TICKS, _LEAST_SHORT_TICKS = 2, 4
_FIFTH = 5
_PLAINLY_MANY_TICKS = 9
_MIDWAY, _OFF_MIDWAY = 0.5, (0.2, 0.3, 0.4, 0.6, 0.7, 0.8)
"""Where between two ticks a faint dot is sought, and the places with which that is compared."""
_DOT_ROWS, _DOT_COLUMNS = np.arange(-1, 2), np.arange(-5, 6)
_DOT_SIDE_PX = 3
_HALVES_RATIO, _HALVES_LEVELS = 2, 5
"""Dots lie midway if that place stands out so many times more than the others, and this besides."""
_FAINTER_SHARE = 0.6
"""Dots that are fainter than this beside the ticks mark half centimetres."""
_DEEPEST_MM = 310


def _odd_over_even(numbers: np.ndarray, sizes: Floats) -> Floats:
    """For each pair of neighbours, the size of the odd-numbered tick over that of the even one."""
    is_pair = numbers[1:] - numbers[:-1] == 1
    ratios = sizes[:, 1:] / sizes[:, :-1]
    return np.where(numbers[1:] % 2, ratios, 1 / ratios)[:, is_pair]


def _alternate(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every other tick is the longer, in nearly every pair of neighbours."""
    ratios = _odd_over_even(numbers, sizes)
    pair_count = ratios.shape[1]
    # Resampling alone can make a few like ticks alternate slightly.
    longer = _LONGER if pair_count >= _MANY_PAIRS else _MUCH_LONGER
    agreeing = max((ratios >= longer).all(0).sum(), (ratios <= 1 / longer).all(0).sum())
    if agreeing < _LEAST_ALTERNATING_PAIRS:
        return False
    if agreeing >= _LEAST_ALTERNATING_SHARE * pair_count:
        return True
    # Tissue may lengthen a few short ticks, but does not put the two longest ten apart.
    is_nearly = agreeing >= _LEAST_SHARE_WITH_TENTHS * pair_count
    return bool(is_nearly and _longest_apart(numbers, sizes[1], _MUCH_LONGER) == 2 * _FIFTH)


def _every_fifth(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every fifth tick, without a gap, is plainly longer than the rest, and all alike."""
    phases = numbers % _FIFTH
    for phase in set(phases[sizes[0].argsort()[-_LEAST_LONG_TICKS:]].tolist()):
        is_long = phases == phase
        long, short = sizes[:, is_long], np.sort(sizes[:, ~is_long])
        long_count, short_count = long.shape[1], short.shape[1]
        places = np.arange(numbers[0], numbers[-1] + 1)
        is_one_missing = (places % _FIFTH == phase).sum() > long_count
        if is_one_missing or long_count < _LEAST_LONG_TICKS or short_count < _LEAST_SHORT_TICKS:
            continue
        # A focus marker may lengthen a short one.
        marker_count = short_count // _FIFTH
        are_longer = (long.min(1) >= _LONGER * short[:, -1 - marker_count]).all()
        # A letter or marker that touches a tick lengthens it, but to no particular length.
        longs_by_size = np.sort(long[0])
        are_alike = longs_by_size[1] < _ALIKE * longs_by_size[0]
        quartile = short_count // 4
        are_shorts_alike = (short[:, -1 - quartile] < _SHORTS_ALIKE * short[:, quartile]).any()
        # Much shorter ticks among the short ones are half centimetres.
        tiny_count = (short < short[:, short_count // 2, None] / _STANDS_OUT).all(0).sum()
        if are_longer and are_alike and are_shorts_alike and tiny_count < _LEAST_TINY_TICKS:
            return True
    return False


def _longest_apart(numbers: np.ndarray, sizes: Floats, least_ratio: float) -> int | None:
    """How far apart the two longest ticks are, if they stand out. Among half centimetres, ten."""
    third, second, first = sizes.argsort()[-3:]
    stand_out = sizes[second] > least_ratio * sizes[third]
    return abs(int(numbers[first] - numbers[second])) if stand_out else None


def _strength_of_halves(row: TickRow, frame: Frame) -> float:
    """That of any dots midway between its ticks which were not followed, as a share of theirs."""
    starts = row.points[:-1][np.diff(row.numbers) == 1]
    if row.step[0] or len(starts) < _LEAST_SHORT_TICKS:
        return 0
    sites = starts + np.array([0, _MIDWAY, *_OFF_MIDWAY])[:, None, None] * row.step
    x, y = np.rint(sites).astype(int).T[..., None, None]
    rows = (y + _DOT_ROWS[:, None]).clip(0, len(frame) - 1)
    greys = frame[rows, (x + _DOT_COLUMNS).clip(0, frame.shape[1] - 1)].astype(int)
    beside = (greys[..., : -2 * _DOT_SIDE_PX] + greys[..., 2 * _DOT_SIDE_PX :]) / 2
    dot_levels = (greys[..., _DOT_SIDE_PX:-_DOT_SIDE_PX] - beside).max((2, 3))
    own, midway, *elsewhere = np.median(dot_levels, axis=0)
    has_halves = midway >= _HALVES_RATIO * max(elsewhere) + _HALVES_LEVELS
    return float(midway / max(own, 1)) if has_halves else 0


def are_all_alike(row: TickRow) -> bool:
    """Whether the row is whole and has no pattern at all, not even one that is too worn to read."""
    places = row.numbers[-1] - row.numbers[0] + 1
    sizes = np.sort(row.sizes[1])
    quartile = len(sizes) // 4
    are_alike = sizes[-1 - quartile] < _LONGER * sizes[quartile]
    return bool(are_alike and len(sizes) >= _WHOLE_SHARE * places)


def _pitch_by_pattern(row: TickRow) -> float | None:
    has_halves = _alternate(row.numbers, row.sizes)
    if has_halves == _every_fifth(row.numbers, row.sizes):
        return None
    if has_halves and _longest_apart(row.numbers, row.sizes[0], _STANDS_OUT) == _FIFTH:
        return None
    return HALF_CM_MM if has_halves else WHOLE_CM_MM


def has_few_ticks(tick_count: int) -> bool:
    """Whether chance could have made its pattern."""
    return tick_count < _PLAINLY_MANY_TICKS


def pitch_mm_of(row: TickRow, frame: Frame) -> float | None:
    pitch_mm = _pitch_by_pattern(row)
    is_doubtful = pitch_mm is None or has_few_ticks(len(row.numbers))
    halves = _strength_of_halves(row, frame) if is_doubtful else 0
    if halves:
        # Dots as strong as the ticks are ticks that were missed, and say nothing of the unit.
        are_half_cm = halves < _FAINTER_SHARE and pitch_mm != HALF_CM_MM
        pitch_mm = WHOLE_CM_MM if are_half_cm else None
    if pitch_mm is None:
        return None
    # Finer ticks, as a probe for shallow work has, would make for a depth that none reaches.
    return pitch_mm if pitch_mm * (row.numbers[-1] - row.numbers[0]) <= _DEEPEST_MM else None
