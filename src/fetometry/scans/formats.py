"""Telling a file's format from its first bytes."""

import re
from enum import Enum

HEAD_BYTES = 400
ZIP_START = b"PK\x03\x04"
DOCUMENT_NAME = re.compile(
    r"^\.|(-journal|\.(csv|tsv|txt|md|jsonl?|xml|html?|css|js|pdf|docx?|xlsx?|pptx?|od[st]|ini|inf"
    r"|log|db|sqlite|py|npz|jar|exe|dll))$",
    re.IGNORECASE,
)
"""The name of a file that is probably no scan. Only its content can settle that."""

_NO_DECODER = "which has no decoder here"
TWELVE_BIT_JPEG = f"This is 12-bit JPEG, {_NO_DECODER}. Export it uncompressed or with 8 bits."
KRETZ_VOLUME = f"This is a GE Kretz volume, {_NO_DECODER}. Export 2D images from it."


class FileFormat(Enum):
    """An image format's value is the name of Pillow's plugin for it."""

    PNG = "Png"
    JPEG = "Jpeg"
    WEBP = "WebP"
    TIFF = "Tiff"
    BMP = "Bmp"
    GIF = "Gif"
    DICOM = "dicom"
    VIDEO = "video"
    KRETZ = "kretz"


_SIGNATURES = (
    (FileFormat.DICOM, rb".{128}DICM"),  # First, since its preamble may hold a TIFF header.
    (FileFormat.PNG, rb"\x89PNG"),
    (FileFormat.JPEG, rb"\xff\xd8\xff"),
    (FileFormat.WEBP, rb"RIFF....WEBP"),
    (FileFormat.TIFF, rb"II[*+]\0|MM\0[*+]"),
    (FileFormat.BMP, rb"BM.{12}.\0\0\0"),
    (FileFormat.GIF, rb"GIF8[79]a"),
    (FileFormat.KRETZ, rb"KRETZFILE"),
    (FileFormat.VIDEO, rb"RIFF....AVI "),
    (FileFormat.VIDEO, rb"\0...(ftyp|moov|mdat|wide|free)"),  # MP4 and MOV
    (FileFormat.VIDEO, rb"\x1aE\xdf\xa3"),  # Matroska
    (FileFormat.VIDEO, rb"0&\xb2u"),  # WMV
    (FileFormat.VIDEO, rb"\0\0\x01[\xba\xb3]"),  # MPG
    (FileFormat.VIDEO, rb"G[\0-\x5f].{186}G.{187}G"),  # TS
    (FileFormat.VIDEO, rb"....G.{191}G.{191}G"),  # M2TS
    (FileFormat.DICOM, rb"[\x02\x08]\0.\0"),  # With no preamble, it starts at its first element.
)
_PATTERNS = [(kind, re.compile(signature, re.DOTALL)) for kind, signature in _SIGNATURES]


def format_of(head: bytes) -> FileFormat | None:
    for kind, pattern in _PATTERNS:
        if pattern.match(head):
            return kind
    return None
