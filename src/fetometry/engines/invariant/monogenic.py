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
_IMAGE_AXES = 2


def is_grey_image(image: np.ndarray) -> bool:
    return np.ndim(image) == _IMAGE_AXES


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
    """An image's monogenic signal, as `monogenic_signal` gives it.

    Each part is an array of the image's shape, and is computed when it is first used. A
    `threshold` is in grey levels: a response that does not exceed it counts as noise.

    Example:
        >>> from fetometry.engines.invariant import monogenic_signal
        >>> signal = monogenic_signal(fetometry.read("scans/head.png").frame())
        >>> edges = signal.asymmetry()
        >>> edges.shape, bool(0 <= edges.min() < edges.max() <= 1)
        ((540, 800), True)
    """

    def __init__(self, image: np.ndarray, wavelength_px: float) -> None:
        # A cosine series is the Fourier series of the mirrored image.
        self._cosines = fft.dctn(np.asarray(image, np.float32))
        filters = _filters(*self._cosines.shape, float(wavelength_px))
        self._gain, self._gain_across, self._gain_down = filters
        # Not cached_property: before Python 3.12 its one lock would serialise all threads.
        self._even: Floats | None = None
        self._odd: np.ndarray | None = None

    @property
    def even(self) -> Floats:
        """The band-passed image."""
        if self._even is None:
            self._even = fft.idctn(self._cosines * self._gain, overwrite_x=True)
        return self._even

    @property
    def odd(self) -> np.ndarray:
        """The two Riesz responses as x + iy, with y down."""
        if self._odd is None:
            odd = np.empty(self._cosines.shape, np.complex64)
            odd.real = self._riesz_response(self._gain_across, axis=1)
            odd.imag = self._riesz_response(self._gain_down, axis=0)
            self._odd = odd
        return self._odd

    def _riesz_response(self, gain: Floats, axis: int) -> Floats:
        # Riesz turns cosine k into sine k, which a sine transform keeps at index k - 1.
        sines = np.roll(self._cosines * gain, -1, axis)
        half_inverted = fft.idst(sines, axis=axis, overwrite_x=True)
        response: Floats = fft.idct(half_inverted, axis=1 - axis, overwrite_x=True)
        return response

    @property
    def amplitude(self) -> Floats:
        """The local amplitude, of the even and odd parts together."""
        amplitude: Floats = np.sqrt(self.even**2 + np.abs(self.odd) ** 2)
        return amplitude

    def _excess(self, sign: int, threshold: float) -> Floats:
        """Of the even part over the odd or, with a negative sign, the other way round."""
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
        per_unit_of_odd = self.asymmetry(threshold) / (np.abs(self.odd) + _EPSILON)
        return np.asarray(self.odd * per_unit_of_odd)


def monogenic_signal(image: np.ndarray, wavelength_px: float = 75.0) -> Monogenic:
    """Filter an image with a log-Gabor band-pass and its Riesz transform.

    Args:
        image: (rows, columns). It is taken as mirrored at its edges, so nothing wraps around.
        wavelength_px: The filter's centre wavelength.

    Returns:
        A `Monogenic`. A cosine along x at that wavelength gives itself as `even`, and the sine
        as `odd`.

    Raises:
        ValueError: The image is not two-dimensional, or the wavelength is not positive.

    Example:
        >>> import numpy as np
        >>> from fetometry.engines.invariant import monogenic_signal
        >>> wave = np.tile(np.cos(2 * np.pi * (np.arange(80) + 0.5) / 20), (8, 1))
        >>> np.allclose(monogenic_signal(wave, wavelength_px=20).even, wave, atol=1e-4)
        True
    """
    if not is_grey_image(image) or not wavelength_px > 0:
        raise ValueError("Expected a (rows, columns) image and a positive wavelength.")
    return Monogenic(image, wavelength_px)
