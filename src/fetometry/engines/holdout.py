"""Setting patients aside, the same ones on every run."""

import hashlib


def fold_of(patient: str, folds: int) -> int:
    return int.from_bytes(hashlib.sha256(patient.encode()).digest()[:4]) % folds
