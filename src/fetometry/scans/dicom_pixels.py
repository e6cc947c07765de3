"""A DICOM object's pixel data, streamed as grey frames."""

import io
import tempfile
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.pixels.decoders.base import get_decoder
from pydicom.pixels.processing import apply_color_lut
from pydicom.pixels.utils import as_pixel_options

from fetometry.errors import NoMeasurement
from fetometry.geometry import Frame
from fetometry.scans.grey import to_grey
from fetometry.vocabulary import Reason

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
_JPEG_XL = ("1.2.840.10008.1.2.4.110", "1.2.840.10008.1.2.4.111", "1.2.840.10008.1.2.4.112")
_LUMA_FIRST = ("YBR_FULL", "YBR_FULL_422", "YBR_PARTIAL_420", "YBR_PARTIAL_422")


def transfer_syntax(header: Dataset) -> uid.UID:
    """The pixel encoding, which must be one that we can decode."""
    stated = getattr(header, "file_meta", Dataset()).get("TransferSyntaxUID")
    is_explicit = header.original_encoding[0] is False
    syntax = uid.UID(
        stated or (uid.ExplicitVRLittleEndian if is_explicit else uid.ImplicitVRLittleEndian)
    )
    if syntax not in (*_PLUGINS, *uid.UncompressedTransferSyntaxes, *uid.MPEGTransferSyntaxes):
        raise NoMeasurement(
            Reason.UNSUPPORTED_ENCODING,
            f"The pixels are encoded as {'JPEG XL' if syntax in _JPEG_XL else syntax.name}, "
            "which has no decoder here. Export them uncompressed or as JPEG.",
        )
    return syntax


def _grey_converter(header: Dataset) -> Callable[[np.ndarray, str], Frame]:
    if header.PhotometricInterpretation == "PALETTE COLOR":
        indices = np.arange(2**header.BitsAllocated, dtype=f"u{header.BitsAllocated // 8}")
        palette = to_grey(apply_color_lut(indices[None], header)[..., :3])[0]
        return lambda pixels, _: palette.take(pixels)

    def convert(pixels: np.ndarray, photometric: str) -> Frame:
        grey = to_grey(pixels[..., 0] if photometric in _LUMA_FIRST else pixels)
        return 255 - grey if photometric == "MONOCHROME1" else grey

    return convert


def _video_frames(data: BinaryIO, start: int) -> Iterator[Frame]:
    from fetometry.scans.video import video_frames

    parse_basic_offsets(data)
    with tempfile.TemporaryFile() as joined:
        joined.writelines(generate_fragments(data))
        joined.seek(0)
        yield from video_frames(joined, start)


def dicom_frames(header: Dataset, data: BinaryIO | bytes, vr: str, start: int) -> Iterator[Frame]:
    """Decode from `data`: the pixel data's value, or a file placed at its start."""
    syntax = transfer_syntax(header)
    if syntax in uid.MPEGTransferSyntaxes:
        yield from _video_frames(io.BytesIO(data) if isinstance(data, bytes) else data, start)
        return
    options: dict[str, Any] = as_pixel_options(header, pixel_keyword="PixelData", pixel_vr=vr)
    count = options["number_of_frames"]
    if start >= count:
        return
    convert = _grey_converter(header)
    decoded = get_decoder(syntax).iter_array(
        data,
        indices=range(start, count) if start else None,
        raw=True,
        decoding_plugin=_PLUGINS.get(syntax, ""),
        **options,
    )
    for pixels, properties in decoded:
        start += 1
        yield convert(pixels, str(properties["photometric_interpretation"]))
    if start < count:
        raise EOFError
