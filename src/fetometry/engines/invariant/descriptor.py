"""The rotation-invariant descriptor at every pixel (section 3.3)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from fetometry.engines.invariant.basis import FilterBank
from fetometry.engines.invariant.monogenic import is_grey_image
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
    """One plane of the dense descriptor, in the paper's letters."""

    channel: str
    m: int
    """The order of the orientation histogram."""
    k: int
    """The angular order of the basis function."""
    part: str
    """`magnitude`, or `real` or `imaginary` where k - m is zero."""
    j: int
    """The ring."""


class _FilterBatch(NamedTuple):
    """Filters that are applied together to one histogram coefficient."""

    channel: str
    m: int
    orders: range
    rings: slice

    @property
    def filter_count(self) -> int:
        ring_count: int = self.rings.stop - self.rings.start
        return len(self.orders) * ring_count


def _parts(m: int, k: int) -> tuple[str, ...]:
    """A response is unchanged by rotation if k equals m. Otherwise only its magnitude is."""
    if k != m:
        return ("magnitude",)
    return ("real",) if k == 0 else ("real", "imaginary")


@dataclass(frozen=True, slots=True)
class Descriptor:
    """Which features to compute. The defaults are the paper's most efficient set.

    Args:
        representations: Any of "INT" (intensity), "GRAD" (its gradient), "SFS" (signed feature
            symmetry), "MGOF" (the monogenic odd filter) and "OFA" (oriented feature asymmetry).
            Their features are concatenated.
        rings: J, the number of radial profiles.
        max_order: K, the highest angular order of the basis.
        max_histogram_order: M, the highest order of the orientation histograms.
        wavelength_px: The centre wavelength of the monogenic signal's filter.

    Raises:
        ValueError: A representation is unknown or repeated, there is no ring, or an order is
            negative.

    Example:
        >>> from fetometry.engines.invariant import Descriptor
        >>> len(Descriptor().features), len(Descriptor(("INT",), rings=3).features)
        (88, 15)
        >>> Descriptor().features[0]
        Feature(channel='MGOF', m=0, k=0, part='real', j=0)
    """

    representations: tuple[str, ...] = ("MGOF",)
    rings: int = 4
    max_order: int = 4
    max_histogram_order: int = 2
    wavelength_px: float = 75.0

    def __post_init__(self) -> None:
        names = self.representations
        known_names = set(names) & CHANNELS.keys()
        if not names or len(known_names) != len(names):
            raise ValueError(f"The representations should be some of {', '.join(CHANNELS)}.")
        if self.rings < 1 or min(self.max_order, self.max_histogram_order) < 0:
            raise ValueError("There should be at least one ring, and no negative order.")

    @property
    def channels(self) -> list[str]:
        """The images that the representations consist of. SFS has two."""
        return [channel for name in self.representations for channel in CHANNELS[name]]

    def _orders(self, m: int) -> range:
        """The orders k of the basis that go with m. For a real c_0, order -k only repeats k."""
        lowest = 0 if m == 0 else max(-self.max_order, m - MAX_ROTATION_ORDER)
        highest = min(self.max_order, m + MAX_ROTATION_ORDER)
        return range(lowest, highest + 1)

    def _coefficients(self) -> Iterator[tuple[str, int]]:
        """Each channel, with each order m of its orientation histogram."""
        for channel in self.channels:
            highest_m = self.max_histogram_order if channel in DIRECTIONAL else 0
            for m in range(highest_m + 1):
                yield channel, m

    def _groups(self) -> Iterator[tuple[str, int, int, str]]:
        """The features without their rings. Each group has a plane for every ring."""
        for channel, m in self._coefficients():
            for k in self._orders(m):
                for part in _parts(m, k):
                    yield channel, m, k, part

    @property
    def features(self) -> list[Feature]:
        """What each plane of the dense descriptor holds, in order."""
        return [Feature(*group, j) for group in self._groups() for j in range(self.rings)]

    def bank(
        self, shape: tuple[int, int], radius_px: float, stride: int = 1, exact: bool = False
    ) -> FilterBank:
        """The filters for images of one shape, which `compute` takes."""
        return FilterBank(shape, radius_px, self.rings, self.max_order, stride, exact)

    def _batches(self, output_shape: tuple[int, int]) -> Iterator[_FilterBatch]:
        """All the filters, in groups of adjacent orders and rings."""
        filters_at_once = max(1, _BATCH_PIXELS // math.prod(output_shape))
        orders_at_once = max(1, filters_at_once // self.rings)
        rings_at_once = min(self.rings, filters_at_once)
        for channel, m in self._coefficients():
            orders = self._orders(m)
            for first in range(0, len(orders), orders_at_once):
                some_orders = orders[first : first + orders_at_once]
                for ring in range(0, self.rings, rings_at_once):
                    yield _FilterBatch(channel, m, some_orders, slice(ring, ring + rings_at_once))

    def _coefficient_images(self, image: np.ndarray) -> Iterator[np.ndarray]:
        """In the order of `_coefficients`."""
        for channel in channels(image, self.representations, self.wavelength_px):
            yield from fourier_histogram(channel, self.max_histogram_order)

    def compute(
        self,
        image: np.ndarray,
        bank: FilterBank,
        is_threaded: bool = False,
        out: Floats | None = None,
    ) -> Floats:
        """As `dense_descriptor`, with a given bank."""
        mapper: Callable[..., Iterator[Any]] = thread_map if is_threaded else map
        transformed = mapper(bank.spectrum, self._coefficient_images(image))
        spectra = dict(zip(self._coefficients(), transformed, strict=True))

        groups = list(self._groups())
        shape = len(groups), self.rings, *bank.output_shape
        dense = np.empty(shape, np.float32) if out is None else out.reshape(shape)
        planes = dict(zip(groups, dense, strict=True))
        batches = list(self._batches(bank.output_shape))
        most_filters = max(batch.filter_count for batch in batches)

        def fill(share: list[_FilterBatch]) -> None:
            workspace = bank.workspace(most_filters)
            for channel, m, orders, rings in share:
                responses = bank.ramped(spectra[channel, m], orders, rings, workspace)
                for k, response in zip(orders, responses, strict=True):
                    if k != m:
                        np.abs(response, out=planes[channel, m, k, "magnitude"][rings])
                        continue
                    exact_response = bank.unramped(response)
                    planes[channel, m, k, "real"][rings] = exact_response.real
                    if k != 0:
                        planes[channel, m, k, "imaginary"][rings] = exact_response.imag

        threads = core_count() if is_threaded else 1
        shares = [batches[thread::threads] for thread in range(threads)]
        list(mapper(fill, shares))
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
    """Describe the round window about every pixel, in a way that rotation does not change.

    Args:
        image: (rows, columns), with grey levels from 0 to 255. Outside it counts as zero.
        radius_px: The window's radius.
        descriptor: Which features to compute. By default these are the paper's 88.
        exact: Whether to keep the frequencies at which the basis has almost no energy. Leaving
            them out is faster.
        out: An earlier result of the same shape, whose memory is then used again.

    Returns:
        An array of (features, rows, columns). `descriptor.features` names its planes.

    Raises:
        ValueError: The image is not two-dimensional, or the radius has under a pixel for each ring.

    Example:
        >>> from fetometry.engines.invariant import dense_descriptor
        >>> image = fetometry.read("scans/thorax.png").frame()[::8, ::8]
        >>> dense_descriptor(image, radius_px=10).shape
        (88, 68, 100)
    """
    descriptor = descriptor or Descriptor()
    if not is_grey_image(image) or not radius_px >= descriptor.rings:
        raise ValueError("Expected a (rows, columns) image, and a pixel of radius for each ring.")
    rows, columns = np.shape(image)
    bank = _latest_bank(descriptor, (rows, columns), radius_px, exact=exact)
    with fft.set_workers(core_count()):  # For the monogenic signal, which this thread computes.
        return descriptor.compute(image, bank, is_threaded=True, out=out)
