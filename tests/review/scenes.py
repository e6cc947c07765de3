"""Scans and shapes for the review's tests."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fetometry.demo.phantom_dicom import region
from fetometry.model.geometry import Box
from tests.screens.drawn import screen_of
from tests.support import SCALE, dicom, phantom, save_dicom

BLANK = np.zeros_like(phantom("head").frame)


def line(length_px):
    return {"x1": 250, "y1": 250, "x2": 250 + length_px, "y2": 250}


def ellipse(radius_px):
    return {"cx": 400, "cy": 270, "a": radius_px, "b": 0.85 * radius_px, "angle_deg": 0}


def printing(*values):
    return lambda result: replace(result, printed=values)


def with_operators_femur():
    """A screen whose calipers are a little longer than its bone, and the length printed there."""
    screen = screen_of("femur", 1.06)
    grey = screen.rgb()[..., 1].copy()
    return save_dicom(Path("screen.dcm"), dicom(grey)), screen.printed["FL"]


def split_screen(left, right, is_scaled=True):
    height, width = left.shape
    boxes = [Box(number * width, 0, (number + 1) * width, height) for number in (0, 1)]
    regions = [region(box, SCALE) for box in boxes] if is_scaled else []
    return save_dicom(Path("split.dcm"), dicom(np.hstack([left, right]), regions))


def twins_clip(path=Path("clip")):
    """Five frames of one head, and five of another. The model reports one of them."""
    frames = [phantom("head").frame] * 5 + [phantom("head", 1).frame] * 5
    return save_dicom(path, dicom(np.stack(frames)))


def other_twins_frame(exam):
    (finding,) = exam["findings"]
    return 7 if finding["frame"] < 5 else 2
