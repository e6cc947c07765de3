"""The middle cerebral artery's peak velocity (Mari et al., N Engl J Med 2000;342:9-14)."""

import numpy as np
from numpy.typing import ArrayLike

from fetometry.model.geometry import Floats
from fetometry.obstetrics.ranges import as_numbers, within

PEAK_VELOCITY_WEEKS = (18, 40)


def peak_velocity_mom(cm_per_s: ArrayLike, age_weeks: ArrayLike) -> Floats:
    """The middle cerebral artery's peak systolic velocity, in multiples of the median.

    Args:
        cm_per_s: The velocity.
        age_weeks: The gestational age.

    Returns:
        The multiple, or NaN outside 18 to 40 weeks. Over 1.5 suggests anaemia.

    Example:
        >>> from fetometry.obstetrics import peak_velocity_mom
        >>> print(peak_velocity_mom(61, age_weeks=30).round(2))
        1.5
    """
    median = np.exp(2.31 + 0.04643 * within(age_weeks, *PEAK_VELOCITY_WEEKS))
    return as_numbers(np.asarray(cm_per_s, float) / median)
