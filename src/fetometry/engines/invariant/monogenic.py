"""The monogenic signal, and the symmetry measures built on it (the paper's section 2)."""

from functools import lru_cache

import numpy as np
from scipy import fft

from fetometry.model.geometry import Floats

SHAPE = 0.5
"""The log-Gabor filter's shape parameter: about two octaves of bandwidth."""
THRESHOLD = 0.18
"""The paper's T, for grey levels from 0 to 255."""
_EPSILON = 1e-6


@lru_cache(maxsize=12)
def _filters(rows: int, columns: int, wavelength_px: float) -> tuple[Floats, Floats, Floats]:
    """The log-Gabor gain, alone and times the two Riesz directions, by cosine frequency."""
    down = np.arange(rows, dtype=np.float32)[:, None] / (2 * rows)
    across = np.arange(columns, dtype=np.float32) / (2 * columns)
    frequency = np.sqrt(down**2 + across**2)
    frequency[0, 0] = 1
    gain = np.exp(np.log(frequency * wavelength_px) ** 2 * float(-0.5 / np.log(SHAPE) ** 2))
    gain[0, 0] = 0
    return gain, gain * across / frequency, gain * down / frequency


class Monogenic:
    """An image's monogenic signal. Each part is computed when it is first used."""

    def __init__(self, image: np.ndarray, wavelength_px: float) -> None:
        # A cosine series is the Fourier series of the mirrored image.
        self._cosines = fft.dctn(np.asarray(image, np.float32))
        self._gain, *self._riesz = _filters(*self._cosines.shape, float(wavelength_px))
        # Not cached_property: before Python 3.12 its one lock would serialise all threads.
        self._even: Floats | None = None
        self._odd: np.ndarray | None = None

    @property
    def even(self) -> Floats:
        if self._even is None:
            self._even = fft.idctn(self._cosines * self._gain, overwrite_x=True)
        return self._even

    @property
    def odd(self) -> np.ndarray:
        """The two Riesz responses as x + iy, with y down."""
        if self._odd is not None:
            return self._odd
        odd = np.empty(self._cosines.shape, np.complex64)
        for axis, part, gain in zip((1, 0), (odd.real, odd.imag), self._riesz, strict=True):
            # Riesz turns cosine k into sine k, which a sine transform keeps at index k - 1.
            sines = fft.idst(np.roll(self._cosines * gain, -1, axis), axis=axis, overwrite_x=True)
            part[:] = fft.idct(sines, axis=1 - axis, overwrite_x=True)
        self._odd = odd
        return odd

    @property
    def amplitude(self) -> Floats:
        amplitude: Floats = np.sqrt(self.even**2 + np.abs(self.odd) ** 2)
        return amplitude

    def _excess(self, sign: int, threshold: float) -> Floats:
        excess = sign * (np.abs(self.even) - np.abs(self.odd)) - threshold
        share: Floats = np.maximum(excess, 0) / (self.amplitude + _EPSILON)
        return share

    def symmetry(self, threshold: float = THRESHOLD) -> Floats:
        """Equation 1: near 1 on peaks and troughs."""
        return self._excess(1, threshold)

    def asymmetry(self, threshold: float = THRESHOLD) -> Floats:
        """Equation 2: near 1 on edges."""
        return self._excess(-1, threshold)

    def signed_symmetry(self, threshold: float = THRESHOLD) -> Floats:
        """Equation 3: positive on peaks, negative in troughs."""
        signed: Floats = self.symmetry(threshold) * np.sign(self.even)
        return signed

    def oriented_asymmetry(self, threshold: float = THRESHOLD) -> np.ndarray:
        """Equation 4: asymmetry times the unit complex number of the edge's direction."""
        return np.asarray(self.odd * (self.asymmetry(threshold) / (np.abs(self.odd) + _EPSILON)))


def monogenic_signal(image: np.ndarray, wavelength_px: float = 75.0) -> Monogenic:
    """Filter a (rows, columns) image with a log-Gabor band-pass and its Riesz transform.

    A cosine along x at `wavelength_px` gives itself as `even`, and the sine as `odd`. The image
    is taken as mirrored at its edges, so nothing wraps around.
    """
    if np.ndim(image) != 2 or not wavelength_px > 0:
        raise ValueError("Expected a (rows, columns) image and a positive wavelength.")
    return Monogenic(image, wavelength_px)
