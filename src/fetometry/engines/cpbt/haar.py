"""Haar features: the mean of one rectangle less the mean of another, over the region's contrast.

A feature is nine numbers: (left, top, right, bottom) twice, in a region that spans -1 to 1,
and then its channel.
"""

import numpy as np
from numba import njit

from fetometry.engines.cpbt.regions import ANATOMY_SHARE, CHANNELS
from fetometry.model.geometry import Floats

CHANNEL_COLUMN, FEATURE_COLUMNS = 8, 9
BINS = 256
BIN_WIDTH = 0.02
_CONTRAST_FLOOR = 4.0

# Where random features lie, and how large they are, in a region that spans -1 to 1.
_OUTLINE_SD = 0.08
_AT_BONE_END_SHARE = 0.6
_ACROSS_BONE_SD = 0.2
_ANYWHERE_SHARE, _ANYWHERE_REACH = 0.3, 0.9
_LARGEST_HALF_SIDE = 0.4
_WAVELETS = np.array(
    [
        # How far apart the two rectangles lie, then how much larger the second is, as (x, y).
        [(1, 0), (1, 1)],  # An upright edge, which is listed twice to be twice as likely.
        [(1, 0), (1, 1)],
        [(0, 1), (1, 1)],  # A level edge.
        [(0, 1), (1, 1)],
        [(0, 0), (3, 1)],  # An upright line.
        [(0, 0), (1, 3)],  # A level line.
        [(0, 0), (3, 3)],  # A centre and its surround.
    ]
)


def _random_centres(rng: np.random.Generator, count: int, is_line: bool) -> Floats:
    """Most lie on the anatomy's outline, or at a bone's ends."""
    turn = rng.uniform(0, 2 * np.pi, count)
    reach = rng.normal(ANATOMY_SHARE, _OUTLINE_SD, count)
    if is_line:
        is_at_an_end = rng.random(count) < _AT_BONE_END_SHARE
        x = np.where(is_at_an_end, np.sign(np.cos(turn)), np.cos(turn)) * reach
        y = rng.normal(0, _ACROSS_BONE_SD, count)
    else:
        x = np.cos(turn) * reach
        y = np.sin(turn) * reach
    centres = np.column_stack([x, y])
    is_anywhere = rng.random(count) < _ANYWHERE_SHARE
    centres[is_anywhere] = rng.uniform(-_ANYWHERE_REACH, _ANYWHERE_REACH, (is_anywhere.sum(), 2))
    return centres


def random_features(
    rng: np.random.Generator, count: int, finest: float, is_line: bool, channels: int = CHANNELS
) -> Floats:
    """Those of a whole anatomy. `finest` is the smallest half-side."""
    return wavelets_at(rng, _random_centres(rng, count, is_line), finest, channels)


def wavelets_at(
    rng: np.random.Generator, centres: Floats, finest: float, channels: int = CHANNELS
) -> Floats:
    """An edge, line or centre-surround wavelet of a random size at each centre."""
    count = len(centres)
    halves = np.exp(rng.uniform(np.log(finest), np.log(_LARGEST_HALF_SIDE), (count, 2)))
    wavelets = _WAVELETS[rng.integers(len(_WAVELETS), size=count)]
    shifts = wavelets[:, 0] * halves
    second_halves = wavelets[:, 1] * halves
    first, second = centres - shifts, centres + shifts
    corners = np.hstack(
        [first - halves, first + halves, second - second_halves, second + second_halves]
    )
    channel = rng.integers(channels + 1, size=count) % channels  # Grey is twice as likely.
    return np.column_stack([np.clip(corners, -1, 1), channel]).astype(np.float32)


@njit(cache=True, nogil=True, inline="always")
def place(
    feature: Floats,
    half_w: float,
    half_h: float,
    shape: tuple[int, ...],
    offsets: np.ndarray,
    weights: Floats,
) -> None:
    """Write a feature's eight offsets into a flat integral image, and its two weights."""
    stride = shape[1]
    channel_top = int(feature[CHANNEL_COLUMN]) * (shape[0] // CHANNELS)
    for part in range(2):
        left = int(np.floor(feature[4 * part] * half_w + 0.5))
        top = int(np.floor(feature[4 * part + 1] * half_h + 0.5)) + channel_top
        right = int(np.floor(feature[4 * part + 2] * half_w + 0.5))
        bottom = int(np.floor(feature[4 * part + 3] * half_h + 0.5)) + channel_top
        right = max(right, left + 1)
        bottom = max(bottom, top + 1)
        offsets[4 * part] = top * stride + left
        offsets[4 * part + 1] = top * stride + right
        offsets[4 * part + 2] = bottom * stride + left
        offsets[4 * part + 3] = bottom * stride + right
        weights[part] = 1 / ((right - left) * (bottom - top))


@njit(cache=True, nogil=True, inline="always")
def _box_sum(
    flat: np.ndarray, at: int, top_left: int, top_right: int, bottom_left: int, bottom_right: int
) -> float:
    # Unsigned indices spare Numba its check for negative ones.
    total: float = (
        flat[np.uint64(at + top_left)]
        - flat[np.uint64(at + top_right)]
        - flat[np.uint64(at + bottom_left)]
        + flat[np.uint64(at + bottom_right)]
    )
    return total


@njit(cache=True, nogil=True, inline="always")
def response(sums: np.ndarray, at: int, offsets: np.ndarray, weights: Floats, row: int) -> float:
    """The feature that was placed in `row`, for the region whose centre is `at`."""
    first = _box_sum(sums, at, offsets[row, 0], offsets[row, 1], offsets[row, 2], offsets[row, 3])
    second = _box_sum(sums, at, offsets[row, 4], offsets[row, 5], offsets[row, 6], offsets[row, 7])
    return float(first * weights[row, 0] - second * weights[row, 1])


@njit(cache=True, nogil=True, inline="always")
def contrast(
    sums: np.ndarray, squares: Floats, at: int, half_w: float, half_h: float, stride: int
) -> float:
    """The region's standard deviation, floored so that black areas do not blow up."""
    side = int(half_w)
    down = int(half_h) * stride
    area = 4 * side * int(half_h)
    mean = _box_sum(sums, at, -down - side, -down + side, down - side, down + side) / area
    power = _box_sum(squares, at, -down - side, -down + side, down - side, down + side) / area
    return float(np.sqrt(max(power - mean * mean, 0.0)) + _CONTRAST_FLOOR)


@njit(cache=True, nogil=True)
def binned_responses(
    sums: np.ndarray, squares: Floats, corners: np.ndarray, half_size: Floats, features: Floats
) -> np.ndarray:
    """Every feature at each position for one region size, quantised for training."""
    stride = sums.shape[1]
    flat, flat_squares = sums.ravel(), squares.ravel()
    half_w, half_h = half_size[0], half_size[1]
    offsets = np.empty((len(features), 8), np.int32)
    weights = np.empty((len(features), 2))
    for row in range(len(features)):
        place(features[row], half_w, half_h, sums.shape, offsets[row], weights[row])
    bins = np.empty((len(corners), len(features)), np.uint8)
    for sample in range(len(corners)):
        at = corners[sample, 1] * stride + corners[sample, 0]
        gain = 1 / (BIN_WIDTH * contrast(flat, flat_squares, at, half_w, half_h, stride))
        for row in range(len(features)):
            level = response(flat, at, offsets, weights, row) * gain + BINS // 2
            bins[sample, row] = min(max(level, 0), BINS - 1)
    return bins
