"""Scales that are marked in review."""

from pathlib import Path

import numpy as np
import pytest

from fetometry import measure
from tests.review.scenes import split_screen
from tests.review.serving import DECISIONS, Served, served
from tests.review.support import edit, stored
from tests.screens.ruled import PLAIN, with_ruler
from tests.support import dicom, phantom, save_dicom, save_png

HEAD, ABDOMEN, FEMUR = (phantom(plane).frame for plane in ("head", "abdomen", "femur"))
ALONG_RULER = {"x1": 14, "y1": 14, "x2": 14, "y2": 314}


def scales(path):
    """Of each finding, as the commands have them."""
    found = measure(path, decisions=DECISIONS)
    return {str(each.plane): each.mm_per_pixel and round(each.mm_per_pixel.x, 3) for each in found}


@pytest.mark.parametrize("lengths", [PLAIN, (7, 3)], ids=["unit open", "unit settled"])
def test_a_scale_holds_in_a_clip_only_while_its_ruler_stays_the_same(lengths):
    held = [with_ruler(HEAD, 30, lengths), with_ruler(FEMUR, 30, lengths)]
    held.append(with_ruler(ABDOMEN, 40, lengths))
    path = save_dicom(Path("clip"), dicom(np.repeat(held, 8, axis=0), []))
    link = served(path)
    before = scales(path)
    edit(link, "clip", "SetScale", line=ALONG_RULER, mm=51)
    assert scales(path) == {"head": 0.17, "femur": 0.17, "abdomen": before["abdomen"]}


def test_a_scale_stays_on_its_frame_where_nothing_shows_the_zoom():
    path = save_dicom(Path("clip"), dicom(np.repeat([HEAD, ABDOMEN], 8, axis=0), []))
    edit(served(path), "clip", "SetScale", line=ALONG_RULER, mm=51)
    assert scales(path) == {"head": 0.17, "abdomen": None}


def test_a_scale_goes_to_the_open_pane_wherever_the_ruler_is():
    path = split_screen(HEAD, ABDOMEN, is_scaled=False)
    at_far_edge = ALONG_RULER | {"x1": 1590, "x2": 1590}
    edit(served(path), "split", "SetScale", line=at_far_edge, mm=51)
    assert scales(path) == {"head": 0.17, "abdomen": None}


def test_a_scale_far_off_the_ruler_is_queried_noted_and_removable_after_a_restart():
    path = save_png(Path("head.png"), with_ruler(HEAD, 30))
    review = Served(path).start()
    before = scales(path)
    _, reply = edit(review.link, "head", "SetScale", line=ALONG_RULER, mm=66.6)
    assert "33% longer" in reply["question"]["text"]
    assert scales(path) == before
    edit(review.link, "head", "SetScale", line=ALONG_RULER, mm=66.6, is_insisted_on=True)
    assert "33% longer" in str(stored(review.start().link)["findings"][0]["notes"])
    assert scales(path) == {"head": 0.222}
    edit(review.link, "head", "RemoveScale")
    assert scales(path) == before


def test_centimetres_that_are_typed_as_millimetres_are_queried():
    link = served(save_png(Path("head.png"), HEAD))
    _, reply = edit(link, "head", "SetScale", line=ALONG_RULER, mm=5)
    assert "9 mm high" in reply["question"]["text"]
