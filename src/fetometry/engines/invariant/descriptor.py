"""The rotation-invariant descriptor at every pixel (section 3.3)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from fetometry.engines.invariant.basis import FilterBank
from fetometry.engines.invariant.representations import (
    CHANNELS,
    DIRECTIONAL,
    channels,
    fourier_histogram,
)
from fetometry.model.geometry import Floats
from fetometry.parallel import core_count, thread_map

MAX_ROTATION_ORDER = 4
_BATCH_PIXELS = 2**17
"""Filters are applied together while they fit the processor's cache."""


class Feature(NamedTuple):
    channel: str
    m: int
    k: int
    part: str
    """`magnitude`, or `real` or `imaginary` where k - m is zero."""
    j: int


@dataclass(frozen=True, slots=True)
class Descriptor:
    """Which features to compute. The defaults are the paper's most efficient set."""

    representations: tuple[str, ...] = ("MGOF",)
    """Any of INT, GRAD, SFS, MGOF and OFA, to be concatenated."""
    rings: int = 4
    """J, the number of radial profiles."""
    max_order: int = 4
    """K, the highest angular order of the basis."""
    max_histogram_order: int = 2
    """M, the highest order of the orientation histograms."""
    wavelength_px: float = 75.0

    def __post_init__(self) -> None:
        names = self.representations
        if not names or len(set(names) & CHANNELS.keys()) != len(names):
            raise ValueError(f"The representations should be some of {', '.join(CHANNELS)}.")
        if self.rings < 1 or min(self.max_order, self.max_histogram_order) < 0:
            raise ValueError("There should be at least one ring, and no negative order.")

    @property
    def channels(self) -> list[str]:
        return [channel for name in self.representations for channel in CHANNELS[name]]

    def _orders(self, m: int) -> range:
        """With a real c_0, order -k only repeats order k."""
        lowest = max(-self.max_order, m - MAX_ROTATION_ORDER) if m else 0
        return range(lowest, min(self.max_order, m + MAX_ROTATION_ORDER) + 1)

    def _groups(self) -> Iterator[tuple[str, int, int, str]]:
        for channel in self.channels:
            for m in range(self.max_histogram_order + 1 if channel in DIRECTIONAL else 1):
                for k in self._orders(m):
                    parts = ("real", "imaginary")[: 1 + bool(k)] if k == m else ("magnitude",)
                    yield from ((channel, m, k, part) for part in parts)

    @property
    def features(self) -> list[Feature]:
        """What each plane of the dense descriptor holds, in order."""
        return [Feature(*group, j) for group in self._groups() for j in range(self.rings)]

    def bank(
        self, shape: tuple[int, int], radius_px: float, stride: int = 1, exact: bool = False
    ) -> FilterBank:
        return FilterBank(shape, radius_px, self.rings, self.max_order, stride, exact)

    def compute(
        self,
        image: np.ndarray,
        bank: FilterBank,
        mapper: Callable[..., Iterator[Any]] = map,
        out: Floats | None = None,
    ) -> Floats:
        fields = channels(image, self.representations, self.wavelength_px)
        histograms = {
            (name, m): coefficient
            for name, field in zip(self.channels, fields, strict=True)
            for m, coefficient in enumerate(fourier_histogram(field, self.max_histogram_order))
        }
        spectra = dict(zip(histograms, mapper(bank.spectrum, histograms.values()), strict=True))
        rows = {group: row for row, group in enumerate(self._groups())}
        shape = len(rows), self.rings, *bank.output_shape
        dense = np.empty(shape, np.float32) if out is None else out.reshape(shape)
        filters = max(1, _BATCH_PIXELS // dense[0, 0].size)
        orders_at_once = max(1, filters // self.rings)
        rings_at_once = min(self.rings, filters)
        batches = [
            (channel, m, orders[start : start + orders_at_once], slice(j, j + rings_at_once))
            for channel, m in spectra
            for orders in [self._orders(m)]
            for start, j in product(
                range(0, len(orders), orders_at_once), range(0, self.rings, rings_at_once)
            )
        ]

        def fill(share: list[tuple[str, int, range, slice]]) -> None:
            workspace = bank.workspace(min(orders_at_once, 2 * self.max_order + 1) * rings_at_once)
            for channel, m, orders, rings in share:
                responses = bank.ramped(spectra[channel, m], orders, rings, workspace)
                for k, response in zip(orders, responses, strict=True):
                    if k != m:
                        np.abs(response, out=dense[rows[channel, m, k, "magnitude"], rings])
                        continue
                    dense[rows[channel, m, k, "real"], rings] = bank.unramped(response).real
                    if k:
                        dense[rows[channel, m, k, "imaginary"], rings] = response.imag

        shares = 1 if mapper is map else core_count()
        list(mapper(fill, [batches[share::shares] for share in range(shares)]))
        return dense.reshape(-1, *bank.output_shape)


_latest_bank = lru_cache(maxsize=1)(Descriptor.bank)
"""The frames of a video all need the same one."""


def dense_descriptor(
    image: np.ndarray,
    radius_px: float,
    descriptor: Descriptor | None = None,
    *,
    exact: bool = False,
    out: Floats | None = None,
) -> Floats:
    """Describe the window of `radius_px` around every pixel, as (features, rows, columns).

    `image` holds grey levels from 0 to 255. `descriptor.features` names the planes. Unless
    `exact`, frequencies at which the basis has almost no energy are left out, which is faster.
    `out` may be an earlier result of the same shape, whose memory is then used again.
    """
    descriptor = descriptor or Descriptor()
    if np.ndim(image) != 2 or not radius_px >= descriptor.rings:
        raise ValueError("Expected a (rows, columns) image, and a pixel of radius for each ring.")
    rows, columns = np.shape(image)
    bank = _latest_bank(descriptor, (rows, columns), radius_px, exact=exact)
    with fft.set_workers(core_count()):  # For the monogenic signal, which this thread computes.
        return descriptor.compute(image, bank, thread_map, out)
