"""Telling a file's format from its first bytes."""

import re

HEAD_BYTES = 400
DICOM, VIDEO, KRETZ = "dicom", "video", "kretz"
_NO_DECODER = "which has no decoder here"
TWELVE_BIT_JPEG = f"This is 12-bit JPEG, {_NO_DECODER}. Export it uncompressed or with 8 bits."
KRETZ_VOLUME = f"This is a GE Kretz volume, {_NO_DECODER}. Export 2D images from it."

# DICOM comes first, since its preamble may hold a TIFF header. Images go by Pillow's plugin names.
_SIGNATURES = (
    (DICOM, rb".{128}DICM"),
    ("Png", rb"\x89PNG"),
    ("Jpeg", rb"\xff\xd8\xff"),
    ("WebP", rb"RIFF....WEBP"),
    ("Tiff", rb"II[*+]\0|MM\0[*+]"),
    ("Bmp", rb"BM.{12}.\0\0\0"),
    ("Gif", rb"GIF8[79]a"),
    (KRETZ, rb"KRETZFILE"),
    (VIDEO, rb"RIFF....AVI |\0...(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3|0&\xb2u"),
    (VIDEO, rb"\0\0\x01[\xba\xb3]|G[\0-\x5f].{186}G.{187}G|....G.{191}G.{191}G"),  # MPG, TS, M2TS
    (DICOM, rb"[\x02\x08]\0.\0"),  # With no preamble, it starts at its first element.
)
_PATTERNS = [(kind, re.compile(pattern, re.DOTALL)) for kind, pattern in _SIGNATURES]


def format_of(head: bytes) -> str | None:
    return next((kind for kind, pattern in _PATTERNS if pattern.match(head)), None)
