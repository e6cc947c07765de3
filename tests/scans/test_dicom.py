import csv
import io
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.encaps import encapsulate
from pydicom.pixels import apply_color_lut

from fetometry import measure, read
from fetometry.demo.phantom_dicom import region
from fetometry.labels.format import read_labels
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Box, Scale
from tests.support import (
    SCALE,
    SHARED,
    dicom,
    needs_shared,
    pasted,
    phantom,
    save_dicom,
    save_video,
    true_px,
)

HEAD = phantom("head").frame
HC_MM = pytest.approx(true_px("head", "HC") * SCALE.x, rel=0.02)


def hc_mm(dataset, **options):
    (result,) = measure(dataset, **options)
    return result.measurements["HC"].mm


def samples():
    with (SHARED / "dicom/manifest.csv").open() as file:
        return [(SHARED / "dicom" / row["file"], row) for row in csv.DictReader(file)]


@needs_shared
def test_every_sample_decodes_to_the_right_grey_with_the_right_scale():
    for path, row in samples():
        if "JPEG XL" in row["transfer_syntax"]:
            assert "JPEG XL" in measure(path)[0].message
            continue
        scan, dataset = read(path), pydicom.dcmread(path)
        frames = list(scan.frames())
        expected = pydicom.pixels.pixel_array(dataset, index=len(frames) - 1)
        if row["photometric"] == "PALETTE COLOR":
            expected = apply_color_lut(expected, dataset)
            expected = expected / (257 if expected.max() > 255 else 1)
        expected = expected @ (0.299, 0.587, 0.114) if expected.ndim == 3 else expected
        assert len(frames) == int(row["frames"])
        assert np.abs(frames[-1] - expected.astype(float)).mean() < 1, path
        assert np.array_equal(scan.frame(len(frames) - 1), frames[-1])
        if row["mm_per_pixel_x"] == "none" or "after export" in row["notes"]:
            assert [pane.scale for pane in scan.panes] == [None]
        else:
            stated = Scale(float(row["mm_per_pixel_x"]), float(row["mm_per_pixel_y"]))
            assert [p.scale.agrees_with(stated) for p in scan.panes] == [True] * (
                1 + row["regions_2d_x0_y0_x1_y1"].count(";")
            )


@needs_shared
def test_no_sample_is_measured_since_none_shows_a_fetus():
    assert [path.name for path, _ in samples() if any(r.measurements for r in measure(path))] == []


@needs_shared
@pytest.mark.parametrize(
    ("screen", "aspect"),
    [
        ("philips_epiq7_jpeg_lossless", 1),
        ("philips_cx50_ob_palette", 1.25),
        ("hp_jpeg_cine", 0.8),
        ("acuson_sequoia_rle_ybrfull", 1),
        ("aloka_ssd4000_dualpane_palette16", 1),
    ],
)
def test_millimetres_in_a_real_screen_are_as_accurate_as_on_the_bare_scan(screen, aspect):
    labels = [label for label in read_labels(SHARED / "scans", "test") if label.source == "hc18"][
        10::8
    ]
    errors = []
    for label in labels:
        frame, truth = read(label.image).frame(), biometry(label.shapes)["HC"] * label.scale.x
        dataset, _ = pasted(frame, screen, label.scale.x, aspect)
        errors.append(
            [
                abs(mm / truth - 1)
                for mm in (hc_mm(frame, mm_per_pixel=label.scale.x), hc_mm(dataset))
            ]
        )
    bare, in_screen = np.mean(errors, 0)
    assert in_screen < bare + 0.003


def test_a_path_bytes_a_dataset_and_an_array_agree_from_many_threads(tmp_path):
    dataset = dicom(HEAD)
    path = save_dicom(tmp_path / "no-suffix", dataset)
    with ThreadPoolExecutor(4) as pool:
        found = set(
            pool.map(
                lambda source: hc_mm(source, mm_per_pixel=0.15),
                [path, path.read_bytes(), dataset, HEAD] * 3,
            )
        )
    assert list(found) == [HC_MM]


@pytest.mark.parametrize(
    "syntax",
    [
        uid.RLELossless,
        uid.JPEGLSLossless,
        uid.DeflatedExplicitVRLittleEndian,
        uid.ImplicitVRLittleEndian,
    ],
)
def test_lossless_encodings_keep_every_pixel(tmp_path, syntax):
    dataset = dicom(HEAD)
    if syntax.is_compressed:
        dataset.compress(syntax)
    dataset.file_meta.TransferSyntaxUID = syntax
    assert np.array_equal(read(save_dicom(tmp_path / "scan", dataset)).frame(), HEAD)


def test_a_file_without_a_preamble_and_an_inverted_one_are_read():
    dataset, file = dicom(255 - HEAD, PhotometricInterpretation="MONOCHROME1"), io.BytesIO()
    del dataset.file_meta
    dataset.save_as(file, implicit_vr=True)
    assert np.array_equal(read(file.getvalue()).frame(), HEAD)


@pytest.mark.parametrize("container", ["h264", "mp4", "mpegts"])
def test_h264_in_dicom(tmp_path, container):
    dataset = dicom(np.stack([HEAD] * 5))
    dataset.PixelData = encapsulate(
        [save_video(tmp_path / "stream", [HEAD] * 5, container=container).read_bytes()]
    )
    dataset["PixelData"].VR, dataset.file_meta.TransferSyntaxUID = "OB", uid.MPEG4HP41
    assert hc_mm(save_dicom(tmp_path / "clip", dataset)) == HC_MM


def test_each_axis_has_its_own_scale():
    squashed = cv2.resize(HEAD, (800, 405), interpolation=cv2.INTER_AREA)
    (result,) = measure(dicom(squashed, [region(Box.of(squashed), Scale(0.15, 0.2))]))
    assert result.measurements["HC"].mm == HC_MM
    assert result.measurements["BPD"].mm == pytest.approx(true_px("head", "BPD") * 0.15, rel=0.02)
    assert result.shapes["head"].cy == pytest.approx(
        phantom("head").shapes["head"].cy * 0.75, abs=3
    )


def test_unequal_panes_are_each_measured_on_their_own_scale():
    regions = [region(Box(800, 0, 1600, 540), Scale(0.1, 0.1)), region(Box(0, 0, 800, 540), SCALE)]
    head, femur = measure(dicom(np.hstack([HEAD, phantom("femur").frame]), regions))
    assert (head.pane, head.measurements["HC"].mm) == (0, HC_MM)
    assert (femur.pane, femur.measurements["FL"].mm) == (
        1,
        pytest.approx(true_px("femur", "FL") * 0.1, rel=0.03),
    )


def test_a_colour_box_is_no_second_pane_but_an_inset_of_another_scale_is_a_conflict():
    whole, inset = region(Box.of(HEAD), SCALE), Box(100, 20, 400, 300)
    assert hc_mm(dicom(HEAD, [region(inset, SCALE), whole])) == HC_MM
    (result,) = measure(dicom(HEAD, [whole, region(inset, Scale(0.05, 0.05))]))
    assert (result.reason, result.plane) == ("scale-conflict", "head")


def test_a_doppler_pane_is_left_alone():
    trace = region(Box(0, 540, 800, 1080), SCALE)
    trace.RegionSpatialFormat = 3
    screen = np.vstack([HEAD, phantom("abdomen").frame])
    assert hc_mm(dicom(screen, [trace, region(Box.of(HEAD), SCALE)])) == HC_MM
    assert measure(dicom(screen, [trace]))[0].reason == "no-2d-region"


@pytest.mark.parametrize("zoom", [0.5, 1.5, 2])
def test_a_resized_image_gets_no_millimetres_from_its_old_header(zoom):
    dataset = dicom(cv2.resize(HEAD, None, fx=zoom, fy=zoom), [region(Box.of(HEAD), SCALE)])
    (result,) = measure(dataset)
    assert (result.mm_per_pixel, result.measurements["HC"].mm) == (None, None)
    assert "cropped or resized" in result.notes[0]
    assert hc_mm(dataset, mm_per_pixel=0.15 / zoom) == HC_MM


def test_neither_a_flag_nor_a_header_silently_wins():
    (result,) = measure(dicom(HEAD), mm_per_pixel=0.3)
    assert (result.reason, result.measurements) == ("scale-conflict", {})
    (result,) = measure(dicom(HEAD), mm_per_pixel=0.3, ignore_header_scale=True)
    assert (result.scale_source, result.measurements["HC"].mm / 2) == ("flag", HC_MM)


def test_pixel_spacing_serves_only_without_regions():
    assert read(dicom(HEAD, [], PixelSpacing=[0.2, 0.1])).panes[0].scale == Scale(0.1, 0.2)
    assert read(dicom(HEAD, [], PixelSpacing=[1, 1])).panes[0].scale is None
    capture = dicom(HEAD, [], PixelSpacing=[0.2, 0.2], SOPClassUID=uid.SecondaryCaptureImageStorage)
    assert read(capture).panes[0].scale is None
    assert measure(dicom(HEAD, PixelSpacing=[0.2, 0.2]))[0].reason == "scale-conflict"


@pytest.mark.parametrize(
    ("elements", "reason"),
    [
        ({"SOPClassUID": uid.MediaStorageDirectoryStorage}, "dicom-directory"),
        ({"SOPClassUID": uid.ComprehensiveSRStorage}, "dicom-report"),
        ({"Modality": "CT"}, "other-modality"),
        ({"NumberOfFrames": 200_001}, "too-many-frames"),
        ({"Rows": 9000, "Columns": 9000}, "too-large"),
    ],
)
def test_each_other_object_gets_its_own_refusal(elements, reason):
    (result,) = measure(dicom(HEAD, **elements))
    assert (result.status, result.reason) == ("refused", reason)


@pytest.mark.parametrize("kept_bytes", [200, 600, 300_000])
@pytest.mark.filterwarnings("ignore")
def test_a_truncated_file_is_an_error(tmp_path, kept_bytes):
    assert (
        measure(save_dicom(tmp_path / "scan", dicom(HEAD)).read_bytes()[:kept_bytes])[0].reason
        == "corrupt"
    )
