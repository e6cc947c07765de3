"""Phantoms with rulers."""

import cv2
import numpy as np
import pytest

from fetometry import read
from fetometry.measuring.screens import Screen
from fetometry.settings import Settings
from tests.support import phantom, true_px

HEAD, FEMUR = phantom("head").frame, phantom("femur").frame
HC_PX = true_px("head", "HC")
HALVES, FIFTHS, PLAIN = (7, 3), (11, 4, 4, 4, 4), (5,)


def with_ruler(frame, pitch_px, lengths=HALVES, x=12, missing=(), first_y=14.0):
    marked = frame.copy()
    for number, y in enumerate(np.arange(first_y, len(frame) - 8, pitch_px).round().astype(int)):
        if number not in missing:
            marked[y : y + 2, x : x + lengths[number % len(lengths)]] = 230
    return marked


def jpeg(frame, quality=75):
    return cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, quality))[1].tobytes()


def panes(source, **options):
    scan = read(source)
    return Screen.of(scan, 0, scan.picture(), Settings.of(**options)).panes


def hc_mm(pitch_px, pitch_mm):
    return pytest.approx(HC_PX * pitch_mm / pitch_px, rel=0.02)
