"""A DICOM object's pixel data, streamed as grey frames."""

import io
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice, repeat
from typing import Any, BinaryIO

import cv2
import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate, generate_fragments, parse_basic_offsets
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options, get_expected_length

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.files import Spool
from fetometry.scans.formats import TWELVE_BIT_JPEG
from fetometry.scans.grey import to_8_bits, to_picture
from fetometry.scans.scan import MAX_FRAMES, Picture, Pictures, unless_damaged

# Decoders differ by several grey levels, so each encoding always gets the same one.
_PLUGINS = {
    uid.JPEGBaseline8Bit: "pillow",
    uid.JPEGExtended12Bit: "gdcm",
    uid.JPEGLossless: "gdcm",
    uid.JPEGLosslessSV1: "gdcm",
    uid.JPEGLSLossless: "pyjpegls",
    uid.JPEGLSNearLossless: "pyjpegls",
    uid.JPEG2000Lossless: "pillow",
    uid.JPEG2000: "pillow",
    uid.RLELossless: "pylibjpeg",
}
ENCODINGS = (*uid.UncompressedTransferSyntaxes, *_PLUGINS, *uid.MPEGTransferSyntaxes)
_LOSSY_JPEG = (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit)
_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_FRAME_STARTS, _FRAME_END = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP"), b"\xff\xd9"
_PADDING_BYTES = 64
_LUMA_FIRST = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_420", "YBR_PARTIAL_422")


def transfer_syntax(header: Dataset) -> uid.UID:
    """The pixel encoding, which must be one that we can decode."""
    stated = getattr(header, "file_meta", Dataset()).get("TransferSyntaxUID")
    is_explicit = header.original_encoding[0] is False
    syntax = uid.UID(
        stated or (uid.ExplicitVRLittleEndian if is_explicit else uid.ImplicitVRLittleEndian)
    )
    if syntax in _LOSSY_JPEG and header.get("BitsStored", 8) > 8:
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, TWELVE_BIT_JPEG)
    if syntax not in ENCODINGS:
        raise NoMeasurement(
            Reason.UNSUPPORTED_ENCODING,
            f"The pixels are encoded as {'JPEG XL' if syntax in _JPEG_XL else syntax.name}, "
            "which has no decoder here. Export them uncompressed or as JPEG.",
        )
    return syntax


def _converter(header: Dataset) -> Callable[[np.ndarray, str], Picture]:
    if header.PhotometricInterpretation == "PALETTE COLOR":
        indices = np.arange(2**header.BitsAllocated, dtype=f"u{header.BitsAllocated // 8}")
        palette = to_picture(apply_color_lut(indices[None], header)[..., :3])
        assert palette.rgb
        greys, colours = palette.grey[0], palette.rgb()[0]
        return lambda pixels, _: Picture(greys.take(pixels), lambda: colours.take(pixels, 0))
    # Converters put 8-bit data into 16 bits and call them all stored, so that says nothing.
    bits = header.BitsStored if header.BitsStored < 16 else None
    is_inverted = str(header.get("PresentationLUTShape")).upper() == "INVERSE"

    def convert(pixels: np.ndarray, photometric: str) -> Picture:
        if photometric in _LUMA_FIRST:
            luma = to_picture(pixels[..., 0], bits).grey
            return Picture(luma, lambda: _rgb_of_ybr(to_8_bits(pixels, bits)))
        picture = to_picture(pixels, bits)
        if photometric == "MONOCHROME1" or (is_inverted and pixels.ndim == 2):
            return Picture(255 - picture.grey)
        return picture

    return convert


def _rgb_of_ybr(pixels: np.ndarray) -> np.ndarray:
    # With its chroma swapped, a conversion to BGR gives nearly RGB: enough to tell colour by.
    return np.asarray(cv2.cvtColor(np.ascontiguousarray(pixels), cv2.COLOR_YCrCb2BGR))


def _fragments(data: BinaryIO) -> Iterator[bytes]:
    parse_basic_offsets(data)
    with suppress(ValueError, EOFError, struct.error):  # A cut file still has its first frames.
        yield from generate_fragments(data)


def joined_video(data: BinaryIO) -> BinaryIO:
    return Spool(_fragments(data)).open()


def _compressed_frames(data: BinaryIO, syntax: uid.UID) -> Iterator[bytes]:
    """Split by the frames' own marks, as offset tables and frame counts are often wrong."""
    parts: list[bytes] = []
    for fragment in _fragments(data):
        if parts and (
            syntax == uid.RLELossless
            or fragment.startswith(_FRAME_STARTS)
            or parts[-1].rstrip(b"\0\xff").endswith(_FRAME_END)
        ):
            yield b"".join(parts)
            parts = []
        if parts or len(fragment) > _PADDING_BYTES or fragment.strip(b"\0\xff"):
            parts.append(fragment)
    if parts:
        yield b"".join(parts)


def _plain_frames(header: Dataset, data: BinaryIO, start: int, count: int) -> Iterator[bytes]:
    size = get_expected_length(header) // int(header.get("NumberOfFrames") or 1)
    size = header.Rows * header.Columns * (size // (header.Rows * header.Columns))
    data.seek(start * size, io.SEEK_CUR)
    return (data.read(size) for _ in range(start, count))


def dicom_pictures(header: Dataset, data: BinaryIO, vr: str, start: int) -> Pictures:
    """Decode from a file that is placed at the start of the pixel data's value."""
    syntax = transfer_syntax(header)
    if syntax in uid.MPEGTransferSyntaxes:
        from fetometry.scans.video import video_pictures

        yield from video_pictures(joined_video(data), start)
        return
    options: dict[str, Any] = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=vr)
    count = options["number_of_frames"]
    convert = _converter(header)
    decoder = get_decoder(syntax)
    options.pop("extended_offsets", None)
    options |= {"number_of_frames": 1, "raw": True, "decoding_plugin": _PLUGINS.get(syntax, "")}

    def decode(content: bytes) -> Picture:
        value = encapsulate([content]) if syntax.is_compressed else content
        pixels, properties = decoder.as_array(value + b"\0" * (len(value) % 2), **options)
        if pixels.shape[:2] != (header.Rows, header.Columns):
            raise ValueError("not the size that the header states")
        return convert(pixels, str(properties["photometric_interpretation"]))

    if syntax.is_compressed:
        frames: Iterator[bytes] = islice(_compressed_frames(data, syntax), start, MAX_FRAMES)
    else:
        frames = _plain_frames(header, data, start, count)
    for content in frames:
        start += 1
        yield unless_damaged(partial(decode, content))
    yield from repeat(None, count - start)
