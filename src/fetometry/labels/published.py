"""The public scans that the shipped models were trained and tested on, and knowing them again."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from fetometry.engines.model_files import SHIPPED
from fetometry.model.geometry import Frame

LIST_PATH = SHIPPED / "published-scans.csv"
_THUMBNAIL_PX = 32
_FREQUENCIES = 12
_MOST_DIFFERENT_BITS = 6
"""Of 144. Resizing or compressing changes up to 4. Only near twins differ in so few."""


@dataclass(frozen=True, slots=True)
class PublishedScan:
    source: str
    name: str
    split: str
    has_shapes: bool
    look: str
    """Its perceptual hash, from `look_of`."""


def look_of(frame: Frame) -> str:
    """A perceptual hash: it stays nearly the same when an image is resized or compressed."""
    size = _THUMBNAIL_PX, _THUMBNAIL_PX
    thumbnail = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
    coarse = cv2.dct(thumbnail.astype(np.float32))[:_FREQUENCIES, :_FREQUENCIES]
    return np.packbits(coarse > np.median(coarse)).tobytes().hex()


@cache
def published_scans() -> tuple[PublishedScan, ...]:
    with LIST_PATH.open(newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    return tuple(
        PublishedScan(source, name, split, has_shapes == "1", look)
        for source, name, split, has_shapes, look in rows
    )


def _bytes_of(look: str) -> np.ndarray:
    return np.frombuffer(bytes.fromhex(look), np.uint8)


class Lookalikes:
    def __init__(self, looks: Sequence[str]) -> None:
        self._looks = np.stack([_bytes_of(look) for look in looks])

    def find(self, look: str) -> int | None:
        """The index of the same picture, if it is among them."""
        differences = np.bitwise_count(self._looks ^ _bytes_of(look)).sum(axis=1)
        nearest = int(differences.argmin())
        return nearest if differences[nearest] <= _MOST_DIFFERENT_BITS else None


@cache
def _training_scans() -> Lookalikes:
    return Lookalikes([scan.look for scan in published_scans() if scan.split == "train"])


def was_trained_on(frame: Frame) -> bool:
    """By the shipped models, whatever the file is now called."""
    return _training_scans().find(look_of(frame)) is not None
