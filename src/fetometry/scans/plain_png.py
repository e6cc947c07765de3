"""The commonest export: a still PNG with 8 bits to a channel, whose pixels need no correcting.

Kornia decodes it twice as fast as Pillow, which then need not be imported at all.
"""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from kornia_rs import io as kornia

from fetometry.scans.grey import to_picture
from fetometry.scans.scan import Picture, check_limits

_SIGNATURE_BYTES, _CRC_BYTES = 8, 4
_CHUNK_START = struct.Struct(">I4s")
"""The length of a chunk's data, and its kind."""
_FILE_START = struct.Struct(">12x4sIIBB")
"""The first chunk's kind and, if that is IHDR, the columns, rows, bits and colour type."""
_MODES = {(8, 0): "mono", (8, 2): "rgb", (8, 6): "rgba"}
"""Kornia's names, by bits and colour type."""
_PLAIN_CHUNKS = {b"IHDR", b"IDAT", b"gAMA", b"cHRM", b"sRGB", b"iCCP", b"sBIT", b"bKGD", b"tIME"}
_TEXT_CHUNKS = {b"tEXt", b"zTXt", b"iTXt"}
_KEYWORDS_OF_ORIENTATION = (b"exif\0", b"Raw profile type exif\0", b"XML:com.adobe.xmp\0")


def _chunks(content: bytes) -> Iterator[tuple[bytes, memoryview]]:
    view, position = memoryview(content), _SIGNATURE_BYTES
    while position + _CHUNK_START.size <= len(content):
        length, kind = _CHUNK_START.unpack_from(content, position)
        position += _CHUNK_START.size
        yield kind, view[position : position + length]
        position += length + _CRC_BYTES


def _is_plain(kind: bytes, data: memoryview) -> bool:
    if kind == b"pHYs":
        pixels_per_unit_across, pixels_per_unit_down = data[:4], data[4:8]
        return pixels_per_unit_across == pixels_per_unit_down
    if kind in _TEXT_CHUNKS:
        return not bytes(data).startswith(_KEYWORDS_OF_ORIENTATION)
    return kind in _PLAIN_CHUNKS


def _is_whole_and_plain(content: bytes) -> bool:
    for kind, data in _chunks(content):
        if kind == b"IEND":
            return True
        if not _is_plain(kind, data):
            return False
    return False


def plain_picture(file: BinaryIO) -> Picture | None:
    """None for any other PNG, such as one that is cut, turned, animated or partly transparent."""
    start = file.read(_FILE_START.size)
    if len(start) < _FILE_START.size:
        return None
    kind, columns, rows, bits, colour_type = _FILE_START.unpack(start)
    mode = _MODES.get((bits, colour_type))
    if kind != b"IHDR" or mode is None:
        return None
    check_limits(columns, rows)
    file.seek(0)
    content = file.read()
    if not _is_whole_and_plain(content):
        return None
    pixels = kornia.decode_image_png_u8(content, (rows, columns), mode)
    return to_picture(pixels[..., 0] if mode == "mono" else pixels)
