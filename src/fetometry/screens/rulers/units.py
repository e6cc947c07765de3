"""How far apart a ruler's ticks are, by their pattern of long and short.

Makers mark whole centimetres among half ones, or every fifth among whole ones. A wrong unit
doubles or halves every length, so any doubt leaves it open.
"""

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.screens.rulers.tick_rows import TickRow

HALF_CM_MM, WHOLE_CM_MM = 5.0, 10.0
_LONGER, _ALIKE = 1.18, 1.45
_LEAST_ALTERNATING_PAIRS, _LEAST_ALTERNATING_SHARE = 5, 0.75
_LEAST_LONG_TICKS, _LEAST_SHORT_TICKS = 2, 4
_FIFTH = 5
_DEEPEST_MM = 310


def _alternate(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every other tick is the longer, in nearly every pair of neighbours."""
    is_pair = numbers[1:] - numbers[:-1] == 1
    ratios = sizes[:, 1:] / sizes[:, :-1]
    odd_over_even = np.where(numbers[1:] % 2, ratios, 1 / ratios)[:, is_pair]
    odd_longer = (odd_over_even >= _LONGER).all(0).sum()
    even_longer = (odd_over_even <= 1 / _LONGER).all(0).sum()
    needed = max(_LEAST_ALTERNATING_PAIRS, _LEAST_ALTERNATING_SHARE * is_pair.sum())
    return bool(max(odd_longer, even_longer) >= needed)


def _every_fifth(numbers: np.ndarray, sizes: Floats) -> bool:
    """Whether every fifth tick is plainly longer than the rest, and like its fellows."""
    phases = numbers % _FIFTH
    for phase in set(phases[sizes[0].argsort()[-_LEAST_LONG_TICKS:]].tolist()):
        long, short = sizes[:, phases == phase], np.sort(sizes[:, phases != phase])
        if long.shape[1] < _LEAST_LONG_TICKS or short.shape[1] < _LEAST_SHORT_TICKS:
            continue
        # A focus marker may lengthen a short one.
        longest_short = short[:, -1 - short.shape[1] // _FIFTH]
        are_alike = long.shape[1] > _LEAST_LONG_TICKS or long[0].max() < _ALIKE * long[0].min()
        if are_alike and (long.min(1) >= _LONGER * longest_short).all():
            return True
    return False


def pitch_mm_of(row: TickRow) -> float | None:
    has_halves = _alternate(row.numbers, row.sizes)
    if has_halves == _every_fifth(row.numbers, row.sizes):
        return None
    pitch_mm = HALF_CM_MM if has_halves else WHOLE_CM_MM
    # Finer ticks, as a probe for shallow work has, would make for a depth that none reaches.
    return pitch_mm if pitch_mm * (row.numbers[-1] - row.numbers[0]) <= _DEEPEST_MM else None
