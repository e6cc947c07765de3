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
from pydicom.pixels.utils import as_pixel_options

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.damage import unless_damaged
from fetometry.scans.dicom_elements import whole_number_of
from fetometry.scans.formats import TWELVE_BIT_JPEG
from fetometry.scans.grey import GREY_AXES, WHITE, to_8_bits, to_picture
from fetometry.scans.scan import MAX_FRAMES, Picture, Pictures
from fetometry.scans.spooling import SpooledBytes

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
_FRAME_STARTS = (b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP")
"""Of JPEG and JPEG-LS, of a bare JPEG 2000 stream, and of a JP2 file."""
_FRAME_END = b"\xff\xd9"
_PADDING = b"\0\xff"
_MAX_PADDING_BYTES = 64
_BYTE_BITS, _WORD_BITS = 8, 16
_LUMA_FIRST = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_420", "YBR_PARTIAL_422")


def _stated_syntax(header: Dataset) -> uid.UID:
    stated = getattr(header, "file_meta", Dataset()).get("TransferSyntaxUID")
    if stated:
        return uid.UID(str(stated))
    is_implicit_vr, _ = header.original_encoding
    return uid.ExplicitVRLittleEndian if is_implicit_vr is False else uid.ImplicitVRLittleEndian


def transfer_syntax(header: Dataset) -> uid.UID:
    """The pixel encoding, which must be one that we can decode."""
    syntax = _stated_syntax(header)
    if syntax in _LOSSY_JPEG and whole_number_of(header, "BitsStored", _BYTE_BITS) > _BYTE_BITS:
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, TWELVE_BIT_JPEG)
    if syntax not in ENCODINGS:
        name = "JPEG XL" if syntax in _JPEG_XL else syntax.name
        raise NoMeasurement(
            Reason.UNSUPPORTED_ENCODING,
            f"The pixels are encoded as {name}, which has no decoder here. "
            "Export them uncompressed or as JPEG.",
        )
    return syntax


Converter = Callable[[np.ndarray, str], Picture]
"""Takes decoded pixels and their photometric interpretation."""


def _palette_converter(header: Dataset) -> Converter:
    bits = whole_number_of(header, "BitsAllocated")
    if bits not in (_BYTE_BITS, _WORD_BITS):
        raise ValueError("a palette has 8 or 16 bits")
    indices = np.arange(2**bits, dtype=f"uint{bits}")
    colours = to_8_bits(apply_color_lut(indices[None], header)[..., :3])
    greys = to_picture(colours).grey

    def convert(pixels: np.ndarray, _photometric: str) -> Picture:
        return Picture(greys[0].take(pixels), rgb=lambda: colours[0].take(pixels, axis=0))

    return convert


def _converter(header: Dataset) -> Converter:
    if header.PhotometricInterpretation == "PALETTE COLOR":
        return _palette_converter(header)
    # Converters put 8-bit data into 16 bits and call them all stored, so that says nothing.
    stored_bits = whole_number_of(header, "BitsStored")
    bits = stored_bits if stored_bits < _WORD_BITS else None
    has_inverse_lut = str(header.get("PresentationLUTShape")).upper() == "INVERSE"

    def convert(pixels: np.ndarray, photometric: str) -> Picture:
        if photometric in _LUMA_FIRST:
            luma = to_picture(pixels[..., 0], bits).grey
            return Picture(luma, rgb=lambda: _rgb_of_ybr(to_8_bits(pixels, bits)))
        picture = to_picture(pixels, bits)
        if photometric == "MONOCHROME1" or (has_inverse_lut and pixels.ndim == GREY_AXES):
            return Picture(WHITE - picture.grey)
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
    return SpooledBytes(_fragments(data)).open()


def _is_padding(fragment: bytes) -> bool:
    return len(fragment) <= _MAX_PADDING_BYTES and not fragment.strip(_PADDING)


def _starts_a_frame(fragment: bytes, previous: bytes, syntax: uid.UID) -> bool:
    if syntax == uid.RLELossless:
        return True  # It has one fragment for each frame.
    return fragment.startswith(_FRAME_STARTS) or previous.rstrip(_PADDING).endswith(_FRAME_END)


def _compressed_frames(data: BinaryIO, syntax: uid.UID) -> Iterator[bytes]:
    """Split by the frames' own marks, as offset tables and frame counts are often wrong."""
    parts: list[bytes] = []
    for fragment in _fragments(data):
        if parts and _starts_a_frame(fragment, parts[-1], syntax):
            yield b"".join(parts)
            parts = []
        if parts or not _is_padding(fragment):
            parts.append(fragment)
    if parts:
        yield b"".join(parts)


def _plain_frames(header: Dataset, data: BinaryIO, start: int, count: int) -> Iterator[bytes]:
    pixel_bytes = whole_number_of(header, "SamplesPerPixel") * (
        whole_number_of(header, "BitsAllocated") // _BYTE_BITS
    )
    if header.PhotometricInterpretation == "YBR_FULL_422":
        pixel_bytes = pixel_bytes * 2 // 3  # Two pixels share their two chroma samples.
    frame_bytes = whole_number_of(header, "Rows") * whole_number_of(header, "Columns") * pixel_bytes
    data.seek(start * frame_bytes, io.SEEK_CUR)
    return (data.read(frame_bytes) for _ in range(start, count))


def _frame_decoder(header: Dataset, syntax: uid.UID, vr: str) -> Callable[[bytes], Picture]:
    options: dict[str, Any] = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=vr)
    options.pop("extended_offsets", None)
    options |= {"number_of_frames": 1, "raw": True, "decoding_plugin": _PLUGINS.get(syntax, "")}
    decoder = get_decoder(syntax)
    convert = _converter(header)

    def decode(content: bytes) -> Picture:
        value = encapsulate([content]) if syntax.is_compressed else content
        if len(value) % 2:
            value += b"\0"
        pixels, properties = decoder.as_array(value, **options)
        if pixels.shape[:2] != (header.Rows, header.Columns):
            raise ValueError("not the size that the header states")
        return convert(pixels, str(properties["photometric_interpretation"]))

    return decode


def dicom_pictures(header: Dataset, data: BinaryIO, vr: str, start: int) -> Pictures:
    """Decode from a file that is placed at the start of the pixel data's value."""
    syntax = transfer_syntax(header)
    if syntax in uid.MPEGTransferSyntaxes:
        from fetometry.scans.video import video_pictures

        yield from video_pictures(joined_video(data), start)
        return

    decode = _frame_decoder(header, syntax, vr)
    declared = max(1, whole_number_of(header, "NumberOfFrames", default=1))
    if syntax.is_compressed:
        frames: Iterator[bytes] = islice(_compressed_frames(data, syntax), start, MAX_FRAMES)
    else:
        frames = _plain_frames(header, data, start, declared)
    missing = declared - start
    for content in frames:
        missing -= 1
        yield unless_damaged(partial(decode, content))
    yield from repeat(None, missing)
