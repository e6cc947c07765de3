"""Telling a file's format from its first bytes."""

import re

HEAD_BYTES = 132
DICOM, VIDEO = "dicom", "video"

# DICOM comes first, since its preamble may hold a TIFF header. Images go by Pillow's plugin names.
_SIGNATURES = (
    (DICOM, rb".{128}DICM"),
    ("Png", rb"\x89PNG"),
    ("Jpeg", rb"\xff\xd8\xff"),
    ("WebP", rb"RIFF....WEBP"),
    ("Tiff", rb"II[*+]\0|MM\0[*+]"),
    ("Bmp", rb"BM.{12}.\0\0\0"),
    (VIDEO, rb"RIFF....AVI |\0...(ftyp|moov|mdat|wide|free)|\x1aE\xdf\xa3"),
    (DICOM, rb"[\x02\x08]\0.\0"),  # With no preamble, it starts at its first element.
)


def format_of(head: bytes) -> str | None:
    return next((kind for kind, pattern in _SIGNATURES if re.match(pattern, head, re.DOTALL)), None)
