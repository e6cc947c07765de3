"""A scale that is marked on the page goes only where it holds."""

from pathlib import Path

import numpy as np

from tests.review.scenes import split_screen
from tests.review.serving import reviewed_records, served
from tests.screens.ruled import PLAIN, with_ruler
from tests.support import dicom, phantom, save_dicom

HEAD, ABDOMEN, FEMUR = (phantom(plane).frame for plane in ("head", "abdomen", "femur"))


def mark_scale(reader, across, mm):
    reader.press("s")
    reader.drag(reader.on_image(across, 0.1), (0, 200))
    reader.page.keyboard.type(f"{mm}\n")
    reader.settle()


def scaled_planes(path):
    return {record["plane"] for record in reviewed_records(path) if record["mm_per_pixel"]}


def test_a_scale_on_the_other_panes_ruler_goes_to_the_open_pane(reader):
    path = split_screen(HEAD, ABDOMEN, is_scaled=False)
    reader.open(served(path))
    mark_scale(reader, across=0.97, mm=60)
    assert scaled_planes(path) == {"head"}


def test_a_scale_in_a_clip_does_not_reach_frames_at_another_zoom(reader):
    held = [with_ruler(HEAD, 30, PLAIN), with_ruler(FEMUR, 30, PLAIN)]
    held.append(with_ruler(ABDOMEN, 40, PLAIN))
    path = save_dicom(Path("clip"), dicom(np.repeat(held, 8, axis=0), []))
    reader.open(served(path))
    mark_scale(reader, across=0.05, mm=40)
    assert scaled_planes(path) == {"head", "femur"}
