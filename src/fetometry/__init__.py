"""Fetal ultrasound measurement: the view, its biometry, and age, weight and growth.

`measure` and `measure_many` turn scans into results, `assess` and `assess_all` turn results or
typed values into exams, and `cohort` makes a table of many visits. `help()` on each has an example.

Research software, not a medical device.

Example:
    >>> import fetometry
    >>> results = list(fetometry.measure_many("fetometry-demo/scans"))
    >>> (exam,) = fetometry.assess_all(results)
    >>> exam.dating.age_days, "EFW" in exam.growth
    (171, True)

The command `fetometry demo` writes those simulated scans.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fetometry.api.adapting import adapt
    from fetometry.api.assessing import assess, assess_all
    from fetometry.api.cohorts import audit, cohort
    from fetometry.api.live import LiveClip
    from fetometry.api.measuring import measure, measure_many
    from fetometry.exams.exam import Exam
    from fetometry.model.anatomy import Plane
    from fetometry.model.errors import NoMeasurement, UsageError
    from fetometry.model.geometry import Ellipse, Scale, Segment
    from fetometry.model.vocabulary import Reason, Status
    from fetometry.results import Measurement, Result
    from fetometry.scans.reading import read
    from fetometry.scans.scan import Scan

__version__: str
__all__ = [
    "Ellipse",
    "Exam",
    "LiveClip",
    "Measurement",
    "NoMeasurement",
    "Plane",
    "Reason",
    "Result",
    "Scale",
    "Scan",
    "Segment",
    "Status",
    "UsageError",
    "adapt",
    "assess",
    "assess_all",
    "audit",
    "cohort",
    "measure",
    "measure_many",
    "read",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "model.anatomy": ("Plane",),
    "model.errors": ("NoMeasurement", "UsageError"),
    "model.vocabulary": ("Reason", "Status"),
    "api.measuring": ("measure", "measure_many"),
    "api.adapting": ("adapt",),
    "api.live": ("LiveClip",),
    "api.cohorts": ("audit", "cohort"),
    "model.geometry": ("Ellipse", "Scale", "Segment"),
    "exams.exam": ("Exam",),
    "api.assessing": ("assess", "assess_all"),
    "results": ("Measurement", "Result"),
    "scans.reading": ("read",),
    "scans.scan": ("Scan",),
}


def __dir__() -> list[str]:
    return [*__all__, "__version__"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("fetometry.model.vocabulary").VERSION
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"fetometry.{home}"), name)
        raise AttributeError(f"module 'fetometry' has no attribute {name!r}")
