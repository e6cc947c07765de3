"""Frozen, typed results and their JSON form. docs/record.md describes each key."""

from fetometry.results.measurement import Interval, Measurement, interval
from fetometry.results.result import RECORD_FORMAT, Candidate, Result

__all__ = ["RECORD_FORMAT", "Candidate", "Interval", "Measurement", "Result", "interval"]
