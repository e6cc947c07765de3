"""Keeping formulas within what they were fitted to."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.anatomy import FETAL_RANGES_MM
from fetometry.model.geometry import Floats
from fetometry.model.units import MM_PER_CM


def as_numbers(values: ArrayLike) -> Floats:
    """An array, or a plain number in place of an array of no dimensions."""
    numbers: Floats = np.asarray(values)[()]
    return numbers


def within(values: ArrayLike | None, low: float, high: float) -> Floats:
    """The values, with NaN for any outside the range. A single number stays one."""
    numbers = np.asarray(values, float)
    return as_numbers(np.where((numbers >= low) & (numbers <= high), numbers, np.nan))


def fetal_mm(name: str, mm: ArrayLike | None) -> Floats:
    return within(mm, *FETAL_RANGES_MM[name])


def fetal_cm(name: str, mm: ArrayLike | None) -> Floats:
    return fetal_mm(name, mm) / MM_PER_CM
