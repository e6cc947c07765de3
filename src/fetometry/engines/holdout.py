"""Setting patients aside, the same ones on every run, and setting a limit on them."""

import hashlib
from collections.abc import Sequence

import numpy as np

from fetometry.engines.protocol import Example

_REFUSED_SHARE = 0.02
_LEAST_PASSED_SHARE = 0.005


def fold_of(patient: str, folds: int) -> int:
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) % folds


def dealt(scans: Sequence[Example], folds: int) -> np.ndarray:
    """A fold for each scan, with none left empty. Too few patients are dealt scan by scan."""
    names, patients = np.unique([scan.patient for scan in scans], return_inverse=True)
    return (patients if len(names) >= folds else np.arange(len(scans))) % folds


def least_score(right: Sequence[float], wrong: Sequence[float], most_passed_share: float) -> float:
    """Refuses few right scans. They are too few to trust alone, so the wrong findings bound it."""
    shares = 1 - most_passed_share, 1 - _LEAST_PASSED_SHARE
    lowest, highest = np.quantile(wrong, shares) if wrong else (-np.inf, 0)
    return round(float(np.clip(np.quantile(right, _REFUSED_SHARE), lowest, highest)), 3)
