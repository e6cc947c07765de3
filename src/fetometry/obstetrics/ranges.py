"""Keeping formulas within what they were fitted to."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.anatomy import FETAL_RANGES_MM
from fetometry.model.geometry import Floats


def within(values: ArrayLike | None, low: float, high: float) -> Floats:
    """The values, with NaN for any outside the range. A single number stays one."""
    numbers = np.asarray(values, float)
    kept: Floats = np.where((numbers >= low) & (numbers <= high), numbers, np.nan)[()]
    return kept


def fetal_mm(name: str, mm: ArrayLike | None) -> Floats:
    return within(mm, *FETAL_RANGES_MM[name])
