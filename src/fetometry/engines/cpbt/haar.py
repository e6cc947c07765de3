"""Haar features: the mean of one rectangle less the mean of another, over the region's contrast.

A feature is nine numbers: (left, top, right, bottom) twice, in a region that spans -1 to 1,
and then its channel.
"""

import numpy as np
from numba import njit

from fetometry.engines.cpbt.regions import ANATOMY_SHARE, CHANNELS
from fetometry.model.geometry import Floats

BINS = 256
BIN_WIDTH = 0.02
_CONTRAST_FLOOR = 4.0


def random_features(
    rng: np.random.Generator, count: int, finest: float, is_line: bool, channels: int = CHANNELS
) -> Floats:
    """Edge, line and centre-surround wavelets, most of them on the anatomy's outline."""
    turn = rng.uniform(0, 2 * np.pi, count)
    reach = rng.normal(ANATOMY_SHARE, 0.08, count)
    if is_line:
        along = np.where(rng.random(count) < 0.6, np.sign(np.cos(turn)), np.cos(turn))
        centres = np.stack([along * reach, rng.normal(0, 0.2, count)], 1)
    else:
        centres = np.stack([np.cos(turn) * reach, np.sin(turn) * reach], 1)
    anywhere = rng.random(count) < 0.3
    centres[anywhere] = rng.uniform(-0.9, 0.9, (anywhere.sum(), 2))
    halves = np.exp(rng.uniform(np.log(finest), np.log(0.4), (count, 2)))
    kind = rng.integers(7, size=count)
    shifts = np.array([(1, 0), (1, 0), (0, 1), (0, 1), (0, 0), (0, 0), (0, 0)])[kind] * halves
    second_halves = (
        np.array([(1, 1), (1, 1), (1, 1), (1, 1), (3, 1), (1, 3), (3, 3)])[kind] * halves
    )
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
    stride, channel_top = shape[1], int(feature[8]) * (shape[0] // CHANNELS)
    for part in range(2):
        left = int(np.floor(feature[4 * part] * half_w + 0.5))
        top = int(np.floor(feature[4 * part + 1] * half_h + 0.5)) + channel_top
        right = int(np.floor(feature[4 * part + 2] * half_w + 0.5))
        bottom = int(np.floor(feature[4 * part + 3] * half_h + 0.5)) + channel_top
        right, bottom = max(right, left + 1), max(bottom, top + 1)
        offsets[4 * part] = top * stride + left
        offsets[4 * part + 1] = top * stride + right
        offsets[4 * part + 2] = bottom * stride + left
        offsets[4 * part + 3] = bottom * stride + right
        weights[part] = 1 / ((right - left) * (bottom - top))


@njit(cache=True, nogil=True, inline="always")
def _box(flat: np.ndarray, at: int, first: int, second: int, third: int, fourth: int) -> float:
    # Unsigned indices spare Numba its check for negative ones.
    total: float = (
        flat[np.uint64(at + first)]
        - flat[np.uint64(at + second)]
        - flat[np.uint64(at + third)]
        + flat[np.uint64(at + fourth)]
    )
    return total


@njit(cache=True, nogil=True, inline="always")
def response(sums: np.ndarray, at: int, offsets: np.ndarray, weights: Floats, row: int) -> float:
    o = offsets
    first = _box(sums, at, o[row, 0], o[row, 1], o[row, 2], o[row, 3])
    second = _box(sums, at, o[row, 4], o[row, 5], o[row, 6], o[row, 7])
    return float(first * weights[row, 0] - second * weights[row, 1])


@njit(cache=True, nogil=True, inline="always")
def contrast(
    sums: np.ndarray, squares: Floats, at: int, half_w: float, half_h: float, stride: int
) -> float:
    """The region's standard deviation, floored so that black areas do not blow up."""
    w, h = int(half_w), int(half_h)
    up, down = -h * stride, h * stride
    mean = _box(sums, at, up - w, up + w, down - w, down + w) / (4 * w * h)
    power = _box(squares, at, up - w, up + w, down - w, down + w) / (4 * w * h)
    return float(np.sqrt(max(power - mean * mean, 0.0)) + _CONTRAST_FLOOR)


@njit(cache=True, nogil=True)
def binned_responses(
    sums: np.ndarray, squares: Floats, corners: np.ndarray, half_size: Floats, features: Floats
) -> np.ndarray:
    """Every feature at each position for one region size, quantised for training."""
    stride, flat, flat_squares = sums.shape[1], sums.ravel(), squares.ravel()
    offsets = np.empty((len(features), 8), np.int32)
    weights = np.empty((len(features), 2))
    for row in range(len(features)):
        place(features[row], half_size[0], half_size[1], sums.shape, offsets[row], weights[row])
    bins = np.empty((len(corners), len(features)), np.uint8)
    for sample in range(len(corners)):
        at = corners[sample, 1] * stride + corners[sample, 0]
        gain = 1 / (
            BIN_WIDTH * contrast(flat, flat_squares, at, half_size[0], half_size[1], stride)
        )
        for row in range(len(features)):
            level = response(flat, at, offsets, weights, row) * gain + BINS // 2
            bins[sample, row] = min(max(level, 0), BINS - 1)
    return bins
