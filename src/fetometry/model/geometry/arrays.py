"""The two kinds of array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Frame = NDArray[np.uint8]
"""A grey image, (rows, columns)."""
Floats = NDArray[np.floating[Any]]
