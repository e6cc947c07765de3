"""Files that stand for other files: a zip export, and a DICOMDIR."""

import os
import re
import warnings
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.files import ZIP_START, head_of, open_zip
from fetometry.scans.formats import HEAD_BYTES

if TYPE_CHECKING:
    from zipfile import ZipFile

MAX_MEMBERS = 200_000
DOCUMENT_NAME = re.compile(
    r"^\.|(-journal|\.(csv|tsv|txt|md|jsonl?|xml|html?|css|js|pdf|docx?|xlsx?|pptx?|od[st]|ini|inf"
    r"|log|db|sqlite|py|npz|jar|exe|dll))$",
    re.IGNORECASE,
)
"""The name of a file that is probably no scan. Only its content can settle that."""
_DIRECTORY_CLASS = b"1.2.840.10008.1.3.10"


def zip_members(archive: "ZipFile") -> list[str]:
    """The names of those that may be scans."""
    if len(names := archive.namelist()) > MAX_MEMBERS:
        raise NoMeasurement(Reason.TOO_LARGE, f"The zip has over {MAX_MEMBERS:,} files. Unpack it.")
    scans = []
    for name in sorted(set(names)):
        *folders, last = name.split("/")
        is_hidden = any(part == "__MACOSX" or re.match(r"\..", part) for part in folders)
        if last and not is_hidden and not DOCUMENT_NAME.search(last):
            scans.append(name)
    if not scans:
        raise NoMeasurement(Reason.NO_PIXELS, "The zip holds no scans. Leave it out.")
    return scans


def _in_any_case(folder: str, parts: list[str]) -> str:
    """A DICOMDIR lists names in capitals, which Linux shows in lower case on a CD."""
    paths = [os.path.join(folder, *map(case, parts)) for case in (str, str.lower)]
    return next(filter(os.path.exists, paths), paths[0])


def _indexed_files(path: str) -> list[str]:
    import pydicom

    from fetometry.scans.scan import decoding

    with decoding("DICOMDIR"), warnings.catch_warnings(action="ignore"):
        ids = [r.get("ReferencedFileID") for r in pydicom.dcmread(path).DirectoryRecordSequence]
    listed = [[each] if isinstance(each, str) else list(each) for each in ids if each]
    if any(re.search(r"^\.\.$|[/\\:]", part) for parts in listed for part in parts):
        message = "The DICOMDIR points outside its own folder. Measure the folder itself."
        raise NoMeasurement(Reason.CORRUPT, message)
    return [_in_any_case(os.path.dirname(path), parts) for parts in listed]


def files_listed_by(path: str, is_named: bool) -> list[str]:
    """A zip's members, the files of a DICOMDIR that was asked for by name, or else the file."""
    if not is_named and not path.lower().endswith(".zip"):
        return [path]
    head = head_of(path, HEAD_BYTES)
    if head.startswith(ZIP_START):
        with open_zip(path) as archive:
            return [
                os.path.join(path, *PurePosixPath(f"./{n}").parts) for n in zip_members(archive)
            ]
    return (_DIRECTORY_CLASS in head and _indexed_files(path)) or [path]
