"""The five image representations, and Fourier orientation histograms (section 3.1)."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from fetometry.engines.invariant.monogenic import Monogenic, monogenic_signal

CHANNELS = {
    "INT": ("INT",),
    "GRAD": ("GRAD",),
    "SFS": ("SFS peaks", "SFS troughs"),
    "MGOF": ("MGOF",),
    "OFA": ("OFA",),
}
DIRECTIONAL = ("GRAD", "MGOF", "OFA")
_TINY = 1e-20


def _gradient(image: np.ndarray) -> np.ndarray:
    down, across = np.gradient(image)
    return np.asarray(across + 1j * down, np.complex64)


def channels(image: np.ndarray, names: Sequence[str], wavelength_px: float) -> Iterator[np.ndarray]:
    """The images of each representation in turn: real, or complex where it has a direction."""
    grey = np.asarray(image, np.float32)

    @cache
    def signal() -> Monogenic:
        return monogenic_signal(grey, wavelength_px)

    def peaks_and_troughs() -> list[np.ndarray]:
        signed = signal().signed_symmetry()
        return [np.maximum(signed, 0), np.maximum(-signed, 0)]

    makers: dict[str, Callable[[], list[np.ndarray]]] = {
        "INT": lambda: [grey],
        "GRAD": lambda: [_gradient(grey)],
        "SFS": peaks_and_troughs,
        "MGOF": lambda: [signal().odd],
        "OFA": lambda: [signal().oriented_asymmetry()],
    }
    for name in names:
        yield from makers[name]()


def fourier_histogram(channel: np.ndarray, max_order: int) -> list[np.ndarray]:
    """Equation 5: c_m for m = 0 to `max_order`. A scalar channel is its own c_0."""
    if not np.iscomplexobj(channel):
        return [channel]
    magnitude, first_order = np.abs(channel), np.conj(channel)
    coefficients = [magnitude]
    if max_order >= 1:
        coefficients.append(first_order)
    for _ in range(max_order - 1):
        # Each order turns once more by the direction, and keeps the magnitude.
        coefficients.append(coefficients[-1] * first_order * (1 / (magnitude + _TINY)))
    return coefficients
