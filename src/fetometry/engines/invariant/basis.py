"""The rotation-invariant basis (section 3.2), and filtering with it by FFT.

The basis functions are smooth, so only a band of low frequencies is multiplied and transformed
back. The band is stored from its lowest frequency up, not from zero. That saves a copy for each
filter, but multiplies the outputs by a phase ramp, which magnitudes do not notice.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import fft

_BAND_CYCLES = 2.0
"""The band that is kept, in cycles per ring width. The basis has little energy beyond it."""
_NYQUIST_CYCLES_PER_PX = 0.5


def basis_function(ring: int, order: int, rings: int, radius_px: float) -> np.ndarray:
    """Equations 6 and 8, divided by R squared: u_jk for j = `ring` of J = `rings`, k = `order`."""
    reach = math.floor(radius_px)
    y, x = np.ogrid[-reach : reach + 1, -reach : reach + 1]
    rings_from_centre = np.hypot(x, y) * (rings / radius_px)
    profile = np.maximum(0, 1 - np.abs(rings_from_centre - ring))
    if order:
        profile[reach, reach] = 0  # The centre has no angle.
    phase = np.exp(1j * order * np.arctan2(y, x))
    return np.asarray(profile * phase / radius_px**2, np.complex64)


class _Axis:
    """One axis of a zero-padded transform, cut down to the frequencies that matter."""

    def __init__(self, length: int, radius_px: float, stride: int, cycles_per_px: float) -> None:
        # A radius of padding keeps one edge from wrapping round to the other.
        least_padded_px = length + math.floor(radius_px)
        # Outputs are `stride` pixels apart. Of the `samples`, the first `kept` are in the image.
        self.samples = fft.next_fast_len(math.ceil(least_padded_px / stride))
        self.kept = math.ceil(length / stride)
        self.padded = self.samples * stride

        highest = math.ceil(min(_NYQUIST_CYCLES_PER_PX, cycles_per_px) * self.padded)
        band = min(self.samples, 2 * highest + 1)
        self.frequencies = np.arange(band) - band // 2
        turns = -(band // 2) * np.arange(self.kept) / self.samples
        self.ramp = np.exp(2j * np.pi * turns).astype(np.complex64)

    def dft(self, reach: int) -> np.ndarray:
        """The matrix from a filter's pixels, `reach` each side of its centre, to the band."""
        turns = np.outer(self.frequencies, np.arange(-reach, reach + 1)) / self.padded
        return np.asarray(np.exp(-2j * np.pi * turns), np.complex64)


class FilterBank:
    """Convolves images of one size with every basis function. Outside the image counts as zero."""

    def __init__(
        self,
        shape: tuple[int, int],
        radius_px: float,
        rings: int,
        max_order: int,
        stride: int,
        exact: bool,
    ) -> None:
        cycles_per_px = math.inf if exact else _BAND_CYCLES * rings / radius_px
        rows, columns = shape
        self._down = _Axis(rows, radius_px, stride, cycles_per_px)
        self._across = _Axis(columns, radius_px, stride, cycles_per_px)
        self.output_shape = self._down.kept, self._across.kept
        self._max_order = max_order
        reach = math.floor(radius_px)
        down = self._down.dft(reach) / stride**2
        across = self._across.dft(reach)
        # Spectra are kept as (across, down), so that every transform runs along the last axis.
        transposed_basis = _basis(rings, max_order, radius_px).swapaxes(2, 3)
        self._spectra = across @ transposed_basis @ down.T

    def spectrum(self, image: np.ndarray) -> np.ndarray:
        """The band of an image's transform, as (across, down)."""
        rows = fft.fft(image, self._across.padded, axis=1)
        band_of_rows = rows.take(self._across.frequencies, axis=1)
        columns = fft.fft(band_of_rows.T, self._down.padded)
        return np.asarray(columns.take(self._down.frequencies, axis=1))

    def workspace(self, filters: int) -> tuple[np.ndarray, np.ndarray]:
        """Buffers for `ramped`. Fresh memory for every filter would double its time."""
        band = len(self._across.frequencies)
        columns = np.empty((filters, band, self._down.samples), np.complex64)
        rows = np.empty((filters, self._down.kept, self._across.samples), np.complex64)
        return columns, rows

    def ramped(
        self,
        spectrum: np.ndarray,
        orders: Sequence[int],
        rings: slice,
        workspace: tuple[np.ndarray, np.ndarray],
    ) -> np.ndarray:
        """Equation 7 for adjacent orders and rings, right in magnitude only: see `unramped`."""
        first = orders[0] + self._max_order
        filters = self._spectra[first : first + len(orders), rings]
        order_count, ring_count, across, down = filters.shape

        def by_order_and_ring(buffer: np.ndarray) -> np.ndarray:
            used = buffer[: order_count * ring_count]
            return used.reshape(order_count, ring_count, *buffer.shape[1:])

        columns, rows = map(by_order_and_ring, workspace)
        # Going down first, only the band's columns need transforming.
        np.multiply(filters, spectrum, out=columns[..., :down])
        columns[..., down:] = 0
        rows[..., :across] = fft.ifft(columns, overwrite_x=True)[..., : self._down.kept].mT
        rows[..., across:] = 0
        return np.asarray(fft.ifft(rows, overwrite_x=True)[..., : self._across.kept])

    def unramped(self, ramped: np.ndarray) -> np.ndarray:
        """Put the phase right, in place. Only features that are not magnitudes need it."""
        ramped *= self._down.ramp[:, None] * self._across.ramp
        return ramped


@lru_cache(maxsize=4)
def _basis(rings: int, max_order: int, radius_px: float) -> np.ndarray:
    """(orders, rings, rows, columns), from order -K up."""
    orders = range(-max_order, max_order + 1)
    return np.array(
        [[basis_function(j, k, rings, radius_px) for j in range(rings)] for k in orders]
    )
