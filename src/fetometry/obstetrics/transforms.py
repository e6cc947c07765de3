"""The few special functions that the charts need, each on numbers or arrays.

SciPy has them too, and the tests compare the two. Importing it would cost every command and the
node 25 MB and a fifth of a second.
"""

import math

import numpy as np

from fetometry.model.geometry import Floats
from fetometry.obstetrics.ranges import as_numbers

_erfc = np.frompyfunc(math.erfc, 1, 1)


def normal_share_below(z: Floats) -> Floats:
    return as_numbers(np.asarray(_erfc(-z / math.sqrt(2)), dtype=float) / 2)


@np.errstate(all="ignore")
def relative_growth(x: Floats) -> Floats:
    """(exp(x) - 1) / x, which is 1 at 0."""
    return as_numbers(np.where(x == 0, 1, np.expm1(x) / x))


@np.errstate(all="ignore")
def box_cox(x: Floats, power: Floats) -> Floats:
    logarithm = np.log(x)
    return as_numbers(logarithm * relative_growth(power * logarithm))


@np.errstate(all="ignore")
def inverse_box_cox(y: Floats, power: Floats) -> Floats:
    logarithm = np.where(power == 0, y, np.log1p(power * y) / power)
    return as_numbers(np.exp(logarithm))
