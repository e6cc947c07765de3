"""Files as scanners, archives and people really save them."""

import csv
import io
import os
import sqlite3
import struct
import subprocess
import sys
import zipfile
import zlib
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate
from pydicom.fileset import FileSet

from fetometry import measure, measure_many, read
from fetometry.decisions.decision import Decision, Review
from fetometry.decisions.store import Change, DecisionStore, content_key
from fetometry.demo.phantom_dicom import region
from fetometry.model.geometry import Box, Scale
from tests.support import SCALE, dicom, phantom, records, run, save_dicom, save_png, true_px

HEAD = phantom("head").frame
HC_PX = pytest.approx(true_px("head", "HC"), rel=0.02)
SQUASHED = cv2.resize(HEAD, (800, 432), interpolation=cv2.INTER_AREA)
JPEG = cv2.imencode(".jpg", HEAD)[1].tobytes()


def compressed(fragments, syntax=uid.JPEGBaseline8Bit, like=HEAD, **elements):
    dataset = dicom(np.stack([like] * 2), **elements)
    dataset.PixelData, dataset["PixelData"].VR = encapsulate(fragments, has_bot=False), "OB"
    dataset.file_meta.TransferSyntaxUID = syntax
    return save_dicom(Path("cine"), dataset)


def peak_mb(path):
    """The reason given for a file, and the memory that it took."""
    script = (
        "import fetometry, sys; print(fetometry.measure(sys.argv[1])[0].reason, "
        "open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    reason, peak_kb = subprocess.check_output(
        [sys.executable, "-c", script, path], text=True
    ).split()
    return reason, int(peak_kb) / 1000


def test_the_shared_cases_get_their_right_answers(cases):
    with (cases / "expected.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["right_mm"] != "none"]
    assert len(rows) == 8
    for row in rows:
        results = measure(cases / row["file"], mm_per_pixel=float(row["mm_per_pixel"] or "nan"))
        found = [result.measurements[row["measure"]].mm for result in results]
        assert found == pytest.approx(list(map(float, row["right_mm"].split())), rel=0.035), row


@pytest.mark.parametrize(
    ("fragments", "declared", "good", "lost"),
    [
        ([JPEG] * 3 + [bytes(2000)] + [JPEG] * 3, 7, 6, 1),
        ([JPEG] * 3 + [JPEG[:900]] + [JPEG] * 3, 7, 6, 1),
        ([JPEG] * 5, 7, 5, 2),
        ([JPEG] * 5, 3, 5, 0),
        ([JPEG[:5000], JPEG[5000:] + bytes(600)] * 5, 5, 5, 0),
        ([JPEG, bytes(8)] * 5, 5, 5, 0),
    ],
)
def test_a_cine_gives_its_good_frames_and_counts_the_lost(fragments, declared, good, lost):
    (result,) = measure(compressed(fragments, NumberOfFrames=declared))
    assert (result.measurements["HC"].px, result.good_frames) == (HC_PX, good)
    assert [note.split()[0] for note in result.notes] == [str(lost)] * bool(lost)


def test_an_uncompressed_cine_that_is_cut_short_does_too():
    content = save_dicom(Path("cine"), dicom(np.stack([HEAD] * 6))).read_bytes()
    (result,) = measure(content[: -HEAD.size * 3 // 2])
    assert (result.good_frames, result.notes) == (
        4,
        ("2 of the clip's frames are damaged or missing.",),
    )


def test_a_cine_with_no_good_frame_is_corrupt():
    assert measure(compressed([bytes(2000)] * 2))[0].reason == "corrupt"


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "JPEG", "BMP"])
def test_unequal_resolutions_state_the_shape_of_pixels(kind):
    Image.fromarray(SQUASHED).save("scan", kind, dpi=(100, 80))
    assert measure("scan")[0].measurements["HC"].px == HC_PX
    assert measure("scan", mm_per_pixel=0.15)[0].reason == "scale-conflict"
    assert measure("scan", mm_per_pixel=(0.16, 0.2))[0].measurements["HC"].mm / 0.16 == HC_PX


def test_functional_groups_state_the_scale_unless_it_varies():
    def groups(*spacing):
        measures, group = Dataset(), Dataset()
        measures.PixelSpacing, group.PixelMeasuresSequence = list(spacing), [measures]
        return group

    clip = np.stack([SQUASHED] * 2)
    shared = dicom(clip, [], SharedFunctionalGroupsSequence=[groups(0.25, 0.2)])
    assert read(shared).panes[0].scale == Scale(0.2, 0.25)
    varying = read(
        dicom(clip, [], PerFrameFunctionalGroupsSequence=[groups(0.25, 0.2), groups(0.5, 0.4)])
    )
    assert (varying.panes[0].scale, varying.panes[0].aspect) == (None, 1.25)


def test_a_video_stream_within_dicom_states_the_shape_of_pixels():
    with av.open(file := io.BytesIO(), "w", format="mpeg2video") as output:
        stream = output.add_stream("mpeg2video", 25)
        encoder = stream.codec_context
        encoder.height, encoder.width, encoder.bit_rate = 450, 800, 20_000_000
        encoder.sample_aspect_ratio = Fraction(3, 4)
        frame = cv2.resize(
            np.pad(HEAD, ((30, 30), (0, 0))), (800, 450), interpolation=cv2.INTER_AREA
        )
        for each in [av.VideoFrame.from_ndarray(frame, "gray")] * 4 + [None]:
            output.mux(stream.encode(each))
    path = compressed([file.getvalue()], uid.MPEG2MPML, frame, regions=[], NumberOfFrames=4)
    assert measure(path)[0].measurements["HC"].px == HC_PX


def test_any_region_that_overruns_the_image_shows_that_it_was_shrunk():
    trace = region(Box(0, 700, 1000, 900), SCALE)
    trace.RegionSpatialFormat = 4
    (result,) = measure(dicom(HEAD, [region(Box(0, 0, 790, 530), SCALE), trace]))
    assert (result.plane, result.mm_per_pixel) == ("head", None)


def test_bits_stored_and_an_inverse_presentation_lut_are_honoured():
    dark, dataset = HEAD // 8, dicom(HEAD)
    dataset.set_pixel_data(dark.astype(np.uint16) * 16, "MONOCHROME2", 12)
    dataset.PixelData = (dataset.pixel_array | 0x8000).tobytes()  # An overlay in an unused bit.
    assert np.abs(read(dataset).frame().astype(int) - dark).max() <= 1
    for photometric in ("MONOCHROME1", "MONOCHROME2"):
        inverse = dicom(
            255 - HEAD, PhotometricInterpretation=photometric, PresentationLUTShape="INVERSE"
        )
        assert np.array_equal(read(inverse).frame(), HEAD)


def test_twelve_bit_jpeg_and_kretz_volumes_are_unsupported_by_name():
    volume = dicom(HEAD)
    del volume.PixelData
    volume.private_block(0x7FE1, "KRETZ_US", create=True).add_new(1, "OB", bytes(100))
    sources = {
        "12-bit JPEG": (
            compressed([JPEG] * 2, uid.JPEGExtended12Bit, BitsAllocated=16, BitsStored=12),
            JPEG.replace(b"\xff\xc0\0\x0b\x08", b"\xff\xc1\0\x0b\x0c"),
        ),
        "Kretz": (save_dicom(Path("volume"), volume), b"KRETZFILE 1.0   " + bytes(500)),
    }
    for name, some in sources.items():
        for (result,) in map(measure, some):
            assert (result.reason, name in result.message) == ("unsupported-encoding", True)


def test_a_48_bit_tiff_gives_each_of_its_pages():
    pages = [
        np.dstack([phantom(plane).frame.astype(np.uint16) * 16] * 3) for plane in ("head", "femur")
    ]
    cv2.imwritemulti("deep.tif", pages)
    assert [result.plane for result in measure("deep.tif", every_frame=True)] == ["head", "femur"]


def test_a_zip_is_read_like_the_folder_that_it_holds(scans):
    with zipfile.ZipFile(scans / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(save_dicom(Path("IM1"), dicom(HEAD)), "DICOM/IM1")
        archive.writestr("./femur.png", (scans / "femur.png").read_bytes())
        archive.writestr("../outside.png", (scans / "head.png").read_bytes())
        for name in ("README.txt", "__MACOSX/DICOM/._IM1", "DICOM/"):
            archive.writestr(name, "")
    found = {Path(r["source"]).relative_to(scans).as_posix(): r["plane"] for r in records(scans)}
    assert (len(found), found["export.zip/DICOM/IM1"], found["export.zip/femur.png"]) == (
        6,
        "head",
        "femur",
    )
    assert "<img" in (run("exam", scans / "export.zip/DICOM/IM1", "--html", "-").stdout)
    content = (scans / "export.zip").read_bytes()
    Path("cut.zip").write_bytes(content[:-100])
    assert measure("cut.zip")[0].reason == next(measure_many("cut.zip")).reason == "corrupt"


def test_a_dicomdir_stands_for_the_files_that_it_lists():
    files = FileSet()
    files.add(dicom(HEAD, StudyTime="1200", StudyID="1", SeriesNumber=1, InstanceNumber=1))
    files.write("disc")
    save_png(Path("disc/unlisted.png"), HEAD)
    assert [result.plane for result in measure("disc/DICOMDIR")] == ["head"]
    assert [record["plane"] for record in records("disc/DICOMDIR")] == ["head"]


def deflated(start, zeros_mb):
    dataset = dicom(np.zeros((2, 2), np.uint8), Rows=7000, Columns=7000, NumberOfFrames=60)
    file = io.BytesIO()
    del dataset.PixelData
    dataset.file_meta.TransferSyntaxUID = uid.DeflatedExplicitVRLittleEndian
    dataset.save_as(file, enforce_file_format=True)
    content = file.getvalue()
    body_at = 144 + struct.unpack_from("<I", content, 140)[0]
    packer = zlib.compressobj(6, zlib.DEFLATED, -15)

    def packed(data):
        return packer.compress(data) + packer.flush(zlib.Z_FULL_FLUSH)

    header = zlib.decompress(content[body_at:], -15) + start + struct.pack("<I", zeros_mb << 20)
    Path("bomb").write_bytes(
        content[:body_at] + packed(header) + packed(bytes(1 << 20)) * zeros_mb + packer.flush()
    )
    return "bomb"


@pytest.mark.parametrize(
    ("start", "zeros_mb"),
    [(b"\xe0\x7f\x10\x00OB\0\0", 2900), (b"\x29\x00\x10\x10OB\0\0", 900)],
    ids=["pixels", "header"],
)
def test_a_deflated_file_that_inflates_hugely_is_refused_in_little_memory(start, zeros_mb):
    reason, memory_mb = peak_mb(deflated(start, zeros_mb))
    assert reason == "too-large"
    assert memory_mb < 500


def test_so_is_a_zips_member():
    with zipfile.ZipFile("bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("IM1", bytes(1000))
        archive.filelist[0].file_size = 3 << 30
    assert measure("bomb.zip")[0].reason == "too-large"


def test_a_folder_1100_deep_is_walked():
    folder = Path()
    for _ in range(1100):
        (folder := folder / "a").mkdir()
    save_png(folder / "head.png", HEAD)
    try:
        assert [result.plane for result in measure_many("a")] == ["head"]
    finally:
        (folder / "head.png").unlink()
        os.removedirs(folder)


@pytest.mark.parametrize("damage", ["json", "values", "pages", "start"])
def test_damaged_decisions_are_blamed_and_not_the_scan(scans, damage):
    path = Path("decisions.sqlite")
    review = Review((Decision("rejected", 0, 0, "head"),))
    change = Change(content_key(str(scans / "head.png")), 0, review, [])
    DecisionStore(path, create=True).save([change])
    if damage in ("json", "values"):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "UPDATE revisions SET decisions = ?",
                ["[{" if damage == "json" else '[{"frame": 0}]'],
            )
    else:
        kept = path.read_bytes()[: 4096 if damage == "pages" else 0]
        path.write_bytes(kept.ljust(path.stat().st_size, b"\x07"))
    assert (
        "decisions.sqlite are damaged"
        in run("measure", scans, "--decisions", path, status=2).stderr
    )


def test_a_header_date_of_9999_is_no_date():
    save_dicom(Path("IM1"), dicom(HEAD, StudyDate="99991231", LastMenstrualDate="99991231"))
    assert "scan date not known" in run("exam", "IM1").stdout
    assert "cannot be a date" in run("exam", "IM1", "--edd", "9999-12-31", status=2).stderr
