"""The monogenic signal, and the symmetry measures built on it (the paper's section 2)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from fetometry.geometry import Floats

SHAPE = 0.5
"""The log-Gabor filter's shape parameter: about two octaves of bandwidth."""
THRESHOLD = 0.18
"""The paper's T, for grey levels from 0 to 255."""
_EPSILON = 1e-6


@dataclass(frozen=True, slots=True)
class Monogenic:
    even: Floats
    odd: np.ndarray
    """The two Riesz responses as x + iy, with y down."""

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
    rows, columns = np.shape(image)
    down = np.arange(rows, dtype=np.float32)[:, None] / (2 * rows)
    across = np.arange(columns, dtype=np.float32) / (2 * columns)
    frequency = np.sqrt(down**2 + across**2)
    frequency[0, 0] = 1
    gain = np.exp(np.log(frequency * float(wavelength_px)) ** 2 * float(-0.5 / np.log(SHAPE) ** 2))
    gain[0, 0] = 0
    # A cosine series is the Fourier series of the mirrored image.
    passed = fft.dctn(np.asarray(image, np.float32)) * gain
    odd = np.empty((rows, columns), np.complex64)
    for axis, part, direction in ((1, odd.real, across), (0, odd.imag, down)):
        # Riesz turns cosine k into sine k, which a sine transform keeps at index k - 1.
        sines = np.roll(passed * (direction / frequency), -1, axis)
        part[:] = fft.idct(fft.idst(sines, axis=axis), axis=1 - axis)
    return Monogenic(fft.idctn(passed), odd)
