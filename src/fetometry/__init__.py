"""Fetal ultrasound measurement: the view, its biometry, and age, weight and growth.

Research software, not a medical device.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fetometry.errors import NoMeasurement, UsageError
from fetometry.vocabulary import VERSION, Plane, Reason, Status

if TYPE_CHECKING:
    from fetometry.archives.batch import measure_many
    from fetometry.geometry import Ellipse, Scale, Segment
    from fetometry.measuring.scans import measure
    from fetometry.obstetrics.exam import Exam, assess
    from fetometry.results import Measurement, Result
    from fetometry.scans.reading import read
    from fetometry.scans.scan import Scan

__version__ = VERSION
__all__ = [
    "Ellipse",
    "Exam",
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
    "assess",
    "measure",
    "measure_many",
    "read",
]

# Imported on first use, so that the command starts quickly.
_HOMES = {
    "archives.batch": ("measure_many",),
    "geometry": ("Ellipse", "Scale", "Segment"),
    "measuring.scans": ("measure",),
    "obstetrics.exam": ("Exam", "assess"),
    "results": ("Measurement", "Result"),
    "scans.reading": ("read",),
    "scans.scan": ("Scan",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"fetometry.{home}"), name)
        raise AttributeError(f"module 'fetometry' has no attribute {name!r}")
