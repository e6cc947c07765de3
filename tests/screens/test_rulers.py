"""A screen's ruler, and the depth that is printed beside it."""

import csv
from pathlib import Path

import cv2
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fetometry import measure, read
from fetometry.demo.phantom_dicom import region
from fetometry.labels.format import read_labels
from fetometry.measuring.screens import Screen
from fetometry.model.geometry import Box, Scale
from fetometry.screens.training.pens import TextPen, worn
from fetometry.settings import Settings
from tests.screens.drawn import SANS
from tests.screens.ruled import (
    FIFTHS,
    HALVES,
    HEAD,
    PLAIN,
    hc_mm,
    jpeg,
    panes,
    with_ruler,
)
from tests.support import SHARED, dicom, needs_shared, records, save_png


@given(
    st.floats(22, 44),
    st.sampled_from([(HALVES, 5), (FIFTHS, 10)]),
    st.sampled_from([6, 40, 770]),
    st.sampled_from([(), (3,), (2, 8)]),
)
def test_a_pattern_of_ticks_gives_the_scale_on_either_side_through_jpeg_and_gaps(
    pitch_px, pattern, x, missing
):
    lengths, pitch_mm = pattern
    screen = with_ruler(HEAD, pitch_px, lengths, x, missing)
    cv2.fillConvexPoly(
        screen, np.array([(x + 13, 300), (x + 20, 294), (x + 20, 306)]), 200
    )  # The focus.
    (pane,) = panes(jpeg(screen))
    assert (pane.scale_source, pane.scale.x) == (
        "screen-ruler",
        pytest.approx(pitch_mm / pitch_px, rel=0.004),
    )


def test_the_record_has_the_rulers_scale_a_wider_interval_and_ticks_on_its_overlay():
    (record,) = records(save_png(Path("a.png"), with_ruler(HEAD, 33.3)), "--overlays", "drawn")
    (given,) = measure("a.png", mm_per_pixel=0.15)
    assert (record["scale_source"], record["measurements"]["HC"]["mm"]) == (
        "screen-ruler",
        hc_mm(33.3, 5),
    )
    assert (
        given.scale_source,
        given.measurements["HC"].margin < record["measurements"]["HC"]["margin"],
    ) == ("flag", True)
    overlay = np.asarray(Image.open(record["overlay"]).convert("RGB")).astype(int)[:540, :30]
    assert (overlay[..., 0] - overlay[..., 2] > 100).sum() > 16 * 10


def test_a_ruler_that_does_not_settle_its_unit_gives_pixels_until_told():
    screen = with_ruler(HEAD, 33.3, PLAIN)
    (result,) = measure(screen)
    assert (result.mm_per_pixel, "--ruler-mm" in result.notes[0]) == (None, True)
    assert measure(screen, ruler_mm=10)[0].measurements["HC"].mm == hc_mm(33.3, 10)


def test_a_stated_pitch_that_the_pattern_contradicts_is_refused_unless_insisted_on():
    screen = with_ruler(HEAD, 33.3)
    assert measure(screen, ruler_mm=10)[0].reason == "scale-conflict"
    assert measure(screen, ruler_mm=10, ignore_ruler=True)[0].measurements["HC"].mm == hc_mm(
        33.3, 10
    )


def test_ticks_too_many_for_any_depth_and_rulers_at_odds_settle_nothing():
    assert panes(with_ruler(HEAD, 13, FIFTHS))[0].scale is None
    assert panes(with_ruler(with_ruler(HEAD, 30), 40, x=780))[0].scale is None


def with_sizes(frame, pitch_px, lengths):
    return with_ruler(frame, pitch_px, (*lengths, *[0] * 40))


@pytest.mark.parametrize(
    ("pitch_px", "lengths"),
    [
        (34, (4, 2, 4, 2, 10, 2, 4, 7, 4, 7, 4, 2, 4, 2, 10)),
        (44, (7, 3, 1, 3, 0, 12, 1, 3, 16, 3, 7, 3)),
        (95, (7, 3, 4, 3, 8, 3)),
        (34, (10, 2, 3, 2, 3, 10, 3, 2, 3, 2, 0, 2, 3, 2, 3)),
    ],
    ids=[
        "halves, of which tissue lengthens two",
        "halves, of which it lengthens three",
        "centimetres, resampled",
        "a letter on a tick",
    ],
)
def test_a_pattern_that_only_resembles_the_other_unit_never_gives_that_unit(pitch_px, lengths):
    true_mm = 10 if pitch_px > 90 else 5
    scale = panes(with_sizes(HEAD, pitch_px, lengths))[0].scale
    assert scale is None or scale.x * pitch_px == pytest.approx(true_mm, rel=0.01)


@pytest.mark.parametrize(("depth", "pitch_mm"), [("16cm", 10), ("8.0cm", 5), ("12cm", None)])
def test_the_printed_depth_settles_a_rulers_unit_if_the_ruler_spans_it(depth, pitch_mm):
    screen = with_ruler(HEAD, 33.3, PLAIN)
    TextPen(SANS, 16).draw(screen, depth, 730, 10)
    scale = panes(screen)[0].scale
    assert (scale and round(scale.x * 33.3)) == pitch_mm


@pytest.mark.parametrize(
    ("pitch_px", "lengths", "depth", "pitch_mm"),
    [
        (22, FIFTHS, "24cm", 10),
        (22, FIFTHS, "12cm", None),
        (70, HALVES, "4.0cm", 5),
        (70, HALVES, "8.0cm", None),
        (33.3, HALVES, "16cm", 5),
    ],
    ids=["deep", "twice the depth", "few ticks", "few, and half the depth", "plainly zoomed"],
)
def test_the_printed_depth_checks_a_doubtful_pattern(pitch_px, lengths, depth, pitch_mm):
    screen = with_ruler(HEAD, pitch_px, lengths)
    TextPen(SANS, 16).draw(screen, depth, 730, 10)
    scale = panes(screen)[0].scale
    assert (scale and round(scale.x * pitch_px)) == pitch_mm


@needs_shared
@pytest.mark.parametrize(
    ("name", "mm"), [("Patient00216_Plane3_2_of_5", 185), ("Patient00766_Plane3_1_of_3", 166)]
)
def test_rulers_that_tissue_disguises_give_the_right_unit(name, mm):
    (result,) = measure(SHARED / "scans/train/barcelona" / f"{name}.webp")
    assert result.measurements["HC"].mm == pytest.approx(mm, rel=0.04)


@needs_shared
def test_ticks_that_were_missed_are_not_taken_for_half_centimetres():
    frame = read(SHARED / "scans/train/barcelona/Patient00686_Plane3_1_of_1.webp").frame()
    scale = panes(worn(frame, 0.5, 75))[0].scale
    assert scale is None or scale.x == pytest.approx(2 * panes(frame)[0].scale.x, rel=0.02)


def test_the_depth_does_not_settle_a_zoomed_ruler_whose_pattern_is_worn():
    screen = with_sizes(HEAD, 33.3, (2, 4, 2, 4, 3, 2, 11, 2, 2, 2, 4, 2, 2, 3, 4, 2))
    TextPen(SANS, 16).draw(screen, "16cm", 730, 10)
    assert panes(screen)[0].scale is None


def with_slanted_dots(frame, x, y):
    marked = frame.copy()
    for step in range(14):
        marked[y + 24 * step :, x + 10 * step :][:2, :2] = 255
    return marked


def test_slanted_dots_are_a_ruler_beside_the_scan_and_not_across_it():
    dark = HEAD.copy()
    dark[100:460, 300:520] //= 12
    assert panes(with_slanted_dots(dark, 340, 110), ruler_mm=10)[0].scale is None
    beside = with_slanted_dots(np.pad(HEAD, ((0, 0), (0, 240))), 820, 60)
    assert panes(beside, ruler_mm=10)[0].scale.x == pytest.approx(10 / 26, rel=0.01)


def distractions():
    text, bar, dotted = HEAD.copy(), HEAD.copy(), HEAD.copy()
    for line in range(20):
        cv2.putText(
            text,
            ("Gain 52", "E-Freq", "TIs 0.1", "- 23Hz")[line % 4],
            (4, 30 + 24 * line),
            0,
            0.5,
            230,
        )
    bar[60:460, 6:22] = np.repeat(np.linspace(255, 10, 16), 25)[:, None]
    dotted[130:430:20, 400:403] = 255
    return {"bare": HEAD, "text": text, "grey bar": bar, "calipers": dotted}


@pytest.mark.parametrize("kind", distractions())
def test_nothing_but_a_ruler_gives_a_scale_or_contradicts_one(kind):
    assert panes(jpeg(distractions()[kind]), ruler_mm=10)[0].scale is None


@pytest.mark.parametrize(
    ("factor", "by_flag", "by_header"),
    [
        (1.01, None, None),
        (1.04, None, None),
        (1.1, "scale-conflict", "scale-conflict"),
        (2, "scale-conflict", None),
    ],
)
def test_a_ruler_refuses_a_scale_that_is_off_by_more_than_its_likely_error(
    factor, by_flag, by_header
):
    screen, mm = with_ruler(HEAD, 33.3), factor * 5 / 33.3
    assert measure(screen, mm_per_pixel=mm)[0].reason == by_flag
    dataset = dicom(screen, [region(Box.of(screen), Scale(mm, mm))])
    assert measure(dataset)[0].reason == by_header
    assert measure(dataset, ignore_ruler=True)[0].mm_per_pixel.x == pytest.approx(mm)
    assert measure(dataset, ignore_header_scale=True)[0].measurements["HC"].mm == hc_mm(33.3, 5)


def test_a_scale_that_is_slightly_off_the_ruler_has_an_interval_that_covers_that():
    (result,) = measure(with_ruler(HEAD, 33.3), mm_per_pixel=1.045 * 5 / 33.3)
    assert (
        result.measurements["HC"].margin > 0.045,
        "off the screen's ruler" in result.notes[0],
    ) == (True, True)


def test_a_clip_follows_its_ruler_through_a_change_of_zoom():
    far = np.pad(cv2.resize(HEAD, None, fx=0.75, fy=0.75), ((67, 68), (100, 100)))
    clip = np.stack([with_ruler(HEAD, 40)] * 5 + [with_ruler(far, 30)] * 5)
    (finding,) = measure(dicom(clip, []))
    assert (finding.good_frames, finding.measurements["HC"].mm) == (10, hc_mm(40, 5))


def test_a_clip_keeps_its_screen_while_only_the_tissue_behind_its_ruler_moves():
    frames = [with_ruler(np.roll(HEAD // 4, -200 - shift, 1), 40) for shift in (0, 9)]
    scan = read(dicom(np.stack([*frames, with_ruler(frames[1], 20)]), []))
    first, second, finer = scan.pictures_from(0)
    screen = Screen.of(scan, 0, first, Settings(), splits=False)
    assert screen.rulers[0].is_unchanged(first.grey, second.grey)
    assert screen.followed_by(1, second).rulers is screen.rulers
    assert screen.followed_by(2, finer).rulers[0].pitch_px == pytest.approx(20, rel=0.01)


@needs_shared
def test_real_rulers_give_the_right_unit_and_cropped_scans_none():
    labels = [label for label in read_labels(SHARED / "scans", "test") if label.scale]
    found = [(label, panes(label.image)[0].scale) for label in labels]
    ratios = [
        scale.x / label.scale.x if scale else np.nan
        for label, scale in found
        if label.source == "barcelona"
    ]
    assert np.mean(~np.isnan(ratios)) >= 0.9
    assert 0.9 < np.nanmin(ratios) <= np.nanmax(ratios) < 1.1
    assert [label.image.name for label, scale in found if label.source == "hc18" and scale] == []


RULED = {
    "acuson_sequoia_rle_ybrfull": 5,
    "aloka_ssd4000_dualpane_palette16": 10,
    "esaote_6100_ybr422_native": 5,
    "hp_jpeg_cine": 10,
    "philips_clearvue_palette_implicit": 10,
    "philips_cx50_ob_palette": 10,
    "philips_cx50_rle_3regions": 10,
    "philips_epiq7_jpeg_lossless": 10,
}


@needs_shared
@pytest.mark.parametrize("name", RULED)
def test_other_makers_rulers_match_their_headers_and_expose_a_resized_image(name):
    path = SHARED / "dicom" / f"{name}.dcm"
    stated = read(path).panes[0].scale
    by_ruler = panes(resized(path, 1, has_regions=False), ruler_mm=RULED[name])[0].scale
    assert by_ruler.y == pytest.approx(stated.y, rel=0.007)
    for zoom in (0.88, 1.1, 1.28):
        pane = panes(resized(path, zoom))[0]
        assert (
            pane.conflict
            or not pane.scale
            or pane.scale.y * zoom == pytest.approx(stated.y, rel=0.007)
        ), zoom


def resized(path, zoom, has_regions=True):
    """A sample's first frame resized under its old header."""
    source, frame = pydicom.dcmread(path), cv2.resize(read(path).frame(), None, fx=zoom, fy=zoom)
    regions = source.SequenceOfUltrasoundRegions if has_regions else []
    return dicom(frame, regions, PixelAspectRatio=source.get("PixelAspectRatio"))


@needs_shared
def test_no_unresized_sample_is_at_odds_with_its_ruler():
    with (SHARED / "dicom/manifest.csv").open() as file:
        paths = [SHARED / "dicom" / row["file"] for row in csv.DictReader(file)]
    assert [
        p.name
        for p in paths
        if any(r.reason == "scale-conflict" for r in measure(p, every_frame=True))
    ] == []
