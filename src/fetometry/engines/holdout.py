"""Setting patients aside, the same ones on every run."""

import hashlib
from collections.abc import Sequence

import numpy as np

from fetometry.engines.protocol import Example


def fold_of(patient: str, folds: int) -> int:
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) % folds


def dealt(scans: Sequence[Example], folds: int) -> np.ndarray:
    """A fold for each scan, with none left empty. Too few patients are dealt scan by scan."""
    names, patients = np.unique([scan.patient for scan in scans], return_inverse=True)
    return (patients if len(names) >= folds else np.arange(len(scans))) % folds
