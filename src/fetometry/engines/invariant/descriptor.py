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
from fetometry.geometry import Floats
from fetometry.parallel import core_count, thread_map

MAX_ROTATION_ORDER = 4
_BATCH_PIXELS = 2**17
"""Rings are filtered together while they fit the processor's cache."""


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
            raise ValueError(f"representations should be a tuple of some of {', '.join(CHANNELS)}.")
        if self.rings < 1 or min(self.max_order, self.max_histogram_order) < 0:
            raise ValueError("There should be at least one ring, and no negative order.")

    @property
    def channels(self) -> list[str]:
        return [channel for name in self.representations for channel in CHANNELS[name]]

    def _groups(self) -> Iterator[tuple[str, int, int, str]]:
        for channel in self.channels:
            for m in range(self.max_histogram_order + 1 if channel in DIRECTIONAL else 1):
                # With a real c_0, order -k only repeats order k.
                for k in range(-self.max_order if m else 0, self.max_order + 1):
                    if k == m:
                        yield from (
                            (channel, m, k, part) for part in ("real", "imaginary")[: 1 + bool(k)]
                        )
                    elif abs(k - m) <= MAX_ROTATION_ORDER:
                        yield channel, m, k, "magnitude"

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
        groups = list(self._groups())
        shape = len(groups), self.rings, *bank.output_shape
        dense = np.empty(shape, np.float32) if out is None else out.reshape(shape)
        batch = min(self.rings, max(1, _BATCH_PIXELS // dense[0, 0].size))

        def fill(rows: list[int]) -> None:
            workspace = bank.workspace(batch)
            for row, first in product(rows, range(0, self.rings, batch)):
                (channel, m, k, part), rings = groups[row], slice(first, first + batch)
                response = bank.ramped(spectra[channel, m], k, rings, workspace)
                if part == "magnitude":
                    np.abs(response, out=dense[row, rings])
                    continue
                dense[row, rings] = bank.unramped(response).real
                if k:
                    dense[row + 1, rings] = response.imag

        filtered = [row for row, group in enumerate(groups) if group[3] != "imaginary"]
        shares = 1 if mapper is map else core_count()
        list(mapper(fill, [filtered[share::shares] for share in range(shares)]))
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
