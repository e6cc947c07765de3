"""What a screen itself shows: its panes, its edges and its colour."""

import cv2
import numpy as np
import pytest

from fetometry import measure
from fetometry.model.geometry import Segment
from tests.screens.ruled import FEMUR, HC_PX, HEAD, hc_mm, jpeg, panes, with_ruler
from tests.support import phantom, true_px


def test_each_pane_of_a_split_screen_has_its_own_ruler():
    head, femur = measure(np.hstack([with_ruler(HEAD, 33.3), with_ruler(FEMUR, 25)]))
    assert (head.pane, head.measurements["HC"].mm) == (0, hc_mm(33.3, 5))
    assert (femur.pane, femur.measurements["FL"].mm) == (
        1,
        pytest.approx(true_px("femur", "FL") / 5, rel=0.03),
    )
    assert femur.shapes["femur"].centre[0] > 800


def test_four_panes_and_panes_that_touch():
    views = [phantom(plane).frame for plane in ("head", "abdomen", "femur", "thorax")]
    four = measure(np.block([views[:2], views[2:]]))
    assert [(r.pane, r.plane) for r in four] == list(
        enumerate(("head", "abdomen", "femur", "thorax"))
    )
    touching = measure(np.hstack([HEAD[:, 120:680], FEMUR[:, 160:640]]))
    assert [result.plane for result in touching] == ["head", "femur"]


@pytest.mark.parametrize("is_framed", [False, True])
def test_an_inset_of_the_same_view_is_no_second_finding(is_framed):
    inset = cv2.resize(HEAD[60:500, 130:670], None, fx=0.5, fy=0.5)
    side = np.pad(inset, ((20, 300), (0, 0)))
    (result,) = measure(np.hstack([HEAD[:, : 660 if is_framed else 800], side]))
    assert result.measurements["HC"].px == pytest.approx(HC_PX, rel=0.02)


def test_a_black_band_through_one_scan_does_not_make_it_two():
    banded = HEAD.copy()
    fade = np.clip(np.abs(np.arange(540) - 275) / 14 - 0.6, 0, 1)
    banded = (banded * fade[:, None]).astype(np.uint8)
    assert len(panes(banded)) == 2
    assert [result.plane for result in measure(banded)] == ["head"]
    (whole,) = measure(banded, plane="head")
    assert whole.measurements["HC"].px == pytest.approx(HC_PX, rel=0.03)


@pytest.mark.parametrize("zoom", [1, 1.3])
def test_the_blocks_of_strong_compression_are_no_seams(zoom):
    packed = cv2.imencode(".jpg", phantom("femur").frame, (cv2.IMWRITE_JPEG_QUALITY, 12))[1]
    blocky = cv2.resize(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE), None, fx=zoom, fy=zoom)
    assert len(panes(blocky)) == 1
    assert "FL" in measure(blocky)[0].measurements


def cut_femur(beyond, slope=0.0):
    bone = phantom("femur").shapes["femur"]
    y, x = np.mgrid[:540, :800]
    edge = max(bone.x1, bone.x2) - 0.2 * bone.length
    return np.where(x - edge > slope * (y - bone.centre[1]), beyond, FEMUR).astype(np.uint8)


@pytest.mark.parametrize(
    "screen",
    [
        cut_femur(0),
        cut_femur(25),
        cut_femur(25, 0.6),
        cut_femur(phantom("other").frame),
        cut_femur(phantom("other").frame)[:, :540],
    ],
    ids=["black", "grey", "grey fan", "a pane", "a sliver of a pane"],
)
def test_a_femur_that_the_scans_edge_cuts_is_refused_whatever_lies_beyond(screen):
    assert [r for r in measure(jpeg(screen), plane="femur") if r.measurements] == []


def test_the_shared_cut_femurs_are_refused(cases):
    cut = list(cases.glob("femur-cut-*"))
    assert len(cut) > 40
    assert sum(any(result.measurements for result in measure(path)) for path in cut) <= 1


def coloured(frame, centre, tint=(1, 1, 1)):
    rgb = (frame[..., None] * np.array(tint)).astype(np.uint8)
    return cv2.circle(rgb, np.rint(centre).astype(int).tolist(), 26, (220, 40, 30), -1)


@pytest.mark.parametrize("tint", [(1, 1, 1), (1, 0.78, 0.45)], ids=["grey", "sepia"])
def test_colour_over_a_length_is_refused_but_a_tint_or_colour_elsewhere_is_not(tint):
    bone, skull = phantom("femur").shapes["femur"], phantom("head").shapes["head"]
    assert measure(coloured(FEMUR, bone.ends[1], tint), plane="femur")[0].reason == "under-colour"
    assert measure(coloured(HEAD, skull.outline()[10], tint))[0].reason == "under-colour"
    assert measure(coloured(FEMUR, (400, 80), tint))[0].status == "measured"
    heart = phantom("thorax").shapes["heart"]
    in_heart = cv2.circle(
        coloured(phantom("thorax").frame, (0, 0), tint),
        np.rint(heart.centre).astype(int).tolist(),
        12,
        (30, 40, 220),
        -1,
    )
    assert "CTR_diameter" in measure(in_heart)[0].measurements


def test_coloured_calipers_are_not_flow():
    bone, rgb = phantom("femur").shapes["femur"], np.dstack([FEMUR] * 3)
    for point in (
        Segment.around(*bone.centre, bone.radius, bone.angle_deg)
        .outline(20)
        .round()
        .astype(int)
        .tolist()
    ):
        cv2.drawMarker(rgb, point, (255, 255, 0), cv2.MARKER_CROSS, 5, 2)
    assert measure(rgb)[0].status == "measured"


def test_a_shadows_sharp_edge_does_not_cost_an_abdomen_its_measurement():
    shaded = phantom("abdomen").frame.copy()
    edge = round(phantom("abdomen").shapes["abdomen"].cx)
    shaded[:, edge:] //= 2
    assert len(panes(shaded)) == 2
    (result,) = measure(shaded)
    assert result.measurements["AC"].px == pytest.approx(true_px("abdomen", "AC"), rel=0.04)
