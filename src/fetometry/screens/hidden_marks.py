"""Finding a mark that has the grey of the tissue under it, where a row of dots leads to one.

Such a mark is nearly invisible. But it is of one grey throughout, as speckle never is.
"""

import numpy as np

from fetometry.model.geometry import Floats, Frame
from fetometry.screens.marks import Marks, inner_arms
from fetometry.screens.spots import PATCH_PX, patches_at

_BLACK_LEVELS, _WHITE_LEVELS = 25, 215
_MOST_MISS_LEVELS = 10
"""A white mark's arms are this near to the white of the screen's other marks, on average."""
_MOST_SPREAD_PX = 6
"""If places further apart than this fit equally well, the bone is simply white."""
_X, _Y = np.abs(np.indices((PATCH_PX, PATCH_PX)) - PATCH_PX // 2)
_ARM_PX, _AROUND_PX = 4, 6
_IS_INK = (np.minimum(_X, _Y) <= 1) & (np.maximum(_X, _Y) <= _ARM_PX)
_IS_AROUND = (np.minimum(_X, _Y) > 1) & (np.maximum(_X, _Y) <= _AROUND_PX)
_MOST_INK_LEVELS = 3.5
"""Compression leaves ink this far off its own grey, on average."""
_NOISE_LEVELS = 1.0
_FAR_LEVELS = 20
"""One pixel that is further off than this counts no more."""
_LEAST_FLATNESS = 2.8
"""How many times further from a mark's grey the tissue around it is than the mark itself."""
_NONE = Marks.known(np.empty((0, 2)), 0)


def _flat_mark_among(places: Floats, frame: Frame) -> Marks:
    """A bold red or blue + that was saved in grey."""
    patches, centres = patches_at(frame, np.rint(places).astype(int))
    ink = np.sort(patches[:, _IS_INK].astype(np.int16))
    greys = ink[:, ink.shape[1] // 2]

    def levels_off_grey(pixels: np.ndarray) -> Floats:
        return np.asarray(np.minimum(np.abs(pixels - greys[:, None]), _FAR_LEVELS).mean(1))

    ink_levels = levels_off_grey(ink)
    flatness = levels_off_grey(patches[:, _IS_AROUND]) / (ink_levels + _NOISE_LEVELS)
    is_mid_grey = (greys >= _BLACK_LEVELS) & (greys <= _WHITE_LEVELS)
    flatness[(ink_levels > _MOST_INK_LEVELS) | ~is_mid_grey] = 0
    if flatness.max() < _LEAST_FLATNESS:
        return _NONE
    return Marks.known(centres[[flatness.argmax()]].astype(float), 0)


def _white_mark_among(places: Floats, frame: Frame, others: Marks) -> Marks:
    """A white mark on white bone hardly shows. But it leaves no darker grain along its arms.

    `others` are the screen's plain marks, which tell how white a mark is.
    """
    if not len(others):
        return _NONE
    is_cross = bool(others.spots.are_crosses[0])
    ink_levels = np.median(inner_arms(frame, others.points[:1], is_cross))
    misses = np.abs(inner_arms(frame, places, is_cross) - ink_levels).mean(1)
    best = places[misses <= min(misses.min() + 1, _MOST_MISS_LEVELS)]
    if ink_levels < _WHITE_LEVELS or not len(best) or np.ptp(best, axis=0).max() > _MOST_SPREAD_PX:
        return _NONE
    return Marks.known(best.mean(0, keepdims=True), 0)


def hidden_mark_among(places: Floats, frame: Frame, others: Marks) -> Marks:
    """One mark, or none."""
    return _white_mark_among(places, frame, others) or _flat_mark_among(places, frame)
