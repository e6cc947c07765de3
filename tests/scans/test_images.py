import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from fetometry import NoMeasurement, UsageError, measure, read
from fetometry.scans.plain_png import plain_picture
from tests.support import phantom


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned_by_exif(image, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(image.rotate(90, expand=True), kind, exif=exif)


def deep(image, factor):
    return np.asarray(image).astype(np.uint16) * factor


SAVED_AS = {
    "bmp": lambda image: encoded(image, "BMP"),
    "jpeg": lambda image: encoded(image.convert("RGB"), "JPEG", quality=97),
    "cmyk": lambda image: encoded(image.convert("CMYK"), "JPEG", quality=97),
    "webp": lambda image: encoded(image, "WEBP", lossless=True),
    "palette": lambda image: encoded(image.quantize(256, Image.Quantize.MEDIANCUT), "PNG"),
    "alpha": lambda image: encoded(image.convert("RGBA"), "PNG"),
    "12-bit": lambda image: encoded(Image.fromarray(deep(image, 16)), "TIFF"),
    "16-bit": lambda image: encoded(Image.fromarray(deep(image, 257)), "PNG"),
    "12-bit colour": lambda image: cv2.imencode(".png", deep(image.convert("RGB"), 16))[
        1
    ].tobytes(),
    "float": lambda image: encoded(Image.fromarray(np.asarray(image, np.float32) / 255), "TIFF"),
    "turned png": lambda image: turned_by_exif(image, "PNG"),
    "turned tiff": lambda image: turned_by_exif(image, "TIFF"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_form_gives_the_same_upright_grey(form):
    frame = phantom("head").frame
    decoded = read(SAVED_AS[form](Image.fromarray(frame))).frame()
    assert np.abs(decoded.astype(int) - frame).mean() < 1


def test_what_is_transparent_is_black():
    assert read(encoded(Image.new("RGBA", (8, 8), (255, 255, 255, 0)), "PNG")).frame().max() == 0


@pytest.mark.parametrize("side", [8100, 60_000])
def test_a_huge_image_is_refused_from_its_header_alone(side):
    png = bytearray(encoded(Image.new("L", (1, 1)), "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (result,) = measure(bytes(png))
    assert (result.status, result.reason) == ("refused", "too-large")


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "BMP", "TIFF", "WEBP"])
def test_a_truncated_image_is_an_error(kind):
    content = encoded(Image.fromarray(phantom("head").frame), kind)
    (result,) = measure(content[: len(content) * 3 // 4])
    assert (result.status, result.reason) == ("error", "corrupt")


@given(
    st.sampled_from(
        [b"", b"\x89PNG\r\n\x1a\n", b"II*\0", b"\0" * 128 + b"DICM", b"\0\0\0\x18ftyp"]
    ),
    st.binary(max_size=60),
)
@pytest.mark.filterwarnings("ignore")
def test_rubbish_gives_a_reason_and_no_other_exception(start, rest):
    with pytest.raises(NoMeasurement):
        read(start + rest).frame()


@pytest.mark.parametrize("engine", ["net", "cpbt", "invariant"])
@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (np.full((400, 600), 90, np.uint8), "blank"),
        (np.random.default_rng(0).integers(0, 256, (400, 600), np.uint8), "noise"),
        (np.eye(20), "too-small"),
    ],
)
def test_no_engine_measures_an_empty_image(engine, frame, reason):
    (result,) = measure(
        frame, engine=engine, plane="head" if engine == "cpbt" else None, mm_per_pixel=0.1
    )
    assert (result.reason, result.measurements, result.mm_per_pixel.x) == (reason, {}, 0.1)


def test_an_array_of_the_wrong_shape_is_a_wrong_call():
    with pytest.raises(UsageError, match="rows, columns"):
        measure(np.zeros((2, 10, 64, 64)))


def with_chunk_at_the_end(png, kind, data):
    chunk = struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
    return png[:-12] + chunk + png[-12:]


def test_a_png_is_turned_by_an_orientation_that_follows_its_pixels():
    exif = Image.Exif()
    exif[0x0112] = 6
    png = encoded(Image.new("L", (30, 20)), "PNG")
    xmp = b'XML:com.adobe.xmp\0\0\0\0\0<x tiff:Orientation="6"/>'
    for kind, data in ((b"eXIf", exif.tobytes()[6:]), (b"iTXt", xmp)):
        assert read(with_chunk_at_the_end(png, kind, data)).frame().shape == (30, 20)


def test_a_grey_that_a_png_calls_transparent_is_black():
    assert not read(encoded(Image.new("L", (30, 20), 200), "PNG", transparency=200)).frame().any()


@given(st.sampled_from(["L", "RGB", "RGBA"]), st.integers(1, 40), st.integers(1, 40))
def test_a_plain_png_is_decoded_as_pillow_would(mode, rows, columns):
    pixels = np.random.default_rng(rows).integers(0, 256, (rows, columns, 4), np.uint8)
    image = Image.fromarray(pixels).convert(mode)
    picture = plain_picture(io.BytesIO(encoded(image, "PNG", dpi=(96, 96))))
    assert np.array_equal(picture.grey, read(image).frame())
