"""The rotation-invariant descriptor at every pixel (section 3.3)."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fetometry.engines.invariant.basis import FilterBank
from fetometry.engines.invariant.representations import (
    CHANNELS,
    DIRECTIONAL,
    channels,
    fourier_histogram,
)
from fetometry.geometry import Floats
from fetometry.parallel import thread_map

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
        self, image: np.ndarray, bank: FilterBank, mapper: Callable[..., Iterator[Any]] = map
    ) -> Floats:
        fields = channels(image, self.representations, self.wavelength_px)
        histograms = {
            (name, m): coefficient
            for name, field in zip(self.channels, fields, strict=True)
            for m, coefficient in enumerate(fourier_histogram(field, self.max_histogram_order))
        }
        spectra = dict(zip(histograms, mapper(bank.spectrum, histograms.values()), strict=True))
        groups = list(self._groups())
        dense = np.empty((len(groups), self.rings, *bank.output_shape), np.float32)
        batch = max(1, _BATCH_PIXELS // dense[0, 0].size)

        def fill(job: tuple[int, slice]) -> None:
            row, rings = job
            channel, m, k, part = groups[row]
            response = bank.ramped(spectra[channel, m], k, rings)
            if part == "magnitude":
                np.abs(response, out=dense[row, rings])
                return
            dense[row, rings] = bank.unramped(response).real
            if k:
                dense[row + 1, rings] = response.imag

        rows = [row for row, group in enumerate(groups) if group[3] != "imaginary"]
        list(
            mapper(
                fill,
                [(row, slice(j, j + batch)) for row in rows for j in range(0, self.rings, batch)],
            )
        )
        return dense.reshape(-1, *bank.output_shape)


def dense_descriptor(
    image: np.ndarray,
    radius_px: float,
    descriptor: Descriptor | None = None,
    *,
    exact: bool = False,
) -> Floats:
    """Describe the window of `radius_px` around every pixel, as (features, rows, columns).

    `image` holds grey levels from 0 to 255. `descriptor.features` names the planes. Unless
    `exact`, frequencies at which the basis has almost no energy are left out, which is faster.
    """
    descriptor = descriptor or Descriptor()
    if np.ndim(image) != 2 or not radius_px >= descriptor.rings:
        raise ValueError("Expected a (rows, columns) image, and a pixel of radius for each ring.")
    rows, columns = np.shape(image)
    return descriptor.compute(
        image, descriptor.bank((rows, columns), radius_px, exact=exact), thread_map
    )
