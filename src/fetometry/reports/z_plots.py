"""Exams as points of z-score against age, for the overviews of a cohort and of an audit."""

from collections.abc import Sequence
from statistics import NormalDist

from fetometry.exams.exam import Exam, Growth
from fetometry.model.units import DAYS_PER_WEEK

Z_LEVELS = (0, -1.88, 1.88)
"""The median, and the 3rd and 97th centiles."""
_OFF_THE_PLOT_Z = 9


def z_equivalent(growth: Growth) -> float:
    """WHO has no z-scores, so its centiles stand in. What is beyond them goes off the plot."""
    if growth.z_score is not None:
        return growth.z_score
    if growth.centile:
        return NormalDist().inv_cdf(growth.centile / 100)
    return -_OFF_THE_PLOT_Z if growth.beyond == "below" else _OFF_THE_PLOT_Z


def z_points(exams: Sequence[Exam], name: str) -> list[tuple[float, float]]:
    """The age in weeks and the z-score, for each exam that has a centile of that quantity."""
    return [
        (exam.dating.age_days / DAYS_PER_WEEK, z_equivalent(exam.growth[name]))
        for exam in exams
        if exam.dating and name in exam.growth
    ]
