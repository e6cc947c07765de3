"""Files that stand for other files: a zip export, and a DICOMDIR."""

import os
import re
import warnings

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.damage import decoding
from fetometry.scans.files import head_of
from fetometry.scans.formats import HEAD_BYTES, ZIP_START

_DICOMDIR_CLASS = b"1.2.840.10008.1.3.10"
_LEAVES_ITS_FOLDER = re.compile(r"^\.\.$|[/\\:]")


def _in_any_case(folder: str, parts: list[str]) -> str:
    """A DICOMDIR lists names in capitals, which Linux shows in lower case on a CD."""
    as_listed = os.path.join(folder, *parts)
    in_lower_case = os.path.join(folder, *(part.lower() for part in parts))
    if not os.path.exists(as_listed) and os.path.exists(in_lower_case):
        return in_lower_case
    return as_listed


def _files_of_dicomdir(path: str) -> list[str]:
    import pydicom

    from fetometry.scans.dicom_elements import items_of, texts_of

    with decoding("DICOMDIR"), warnings.catch_warnings(action="ignore"):
        records = items_of(pydicom.dcmread(path), "DirectoryRecordSequence")
        file_ids = [texts_of(record, "ReferencedFileID") for record in records]
    if any(_LEAVES_ITS_FOLDER.search(part) for parts in file_ids for part in parts):
        message = "The DICOMDIR points outside its own folder. Measure the folder itself."
        raise NoMeasurement(Reason.CORRUPT, message)
    return [_in_any_case(os.path.dirname(path), parts) for parts in file_ids if parts]


def files_listed_by(path: str, is_named: bool) -> list[str]:
    """A zip's members, the files of a DICOMDIR that was asked for by name, or else the file."""
    if not is_named and not path.lower().endswith(".zip"):
        return [path]
    head = head_of(path, HEAD_BYTES)
    if head.startswith(ZIP_START):
        from fetometry.scans.zips import scans_in_zip

        return scans_in_zip(path)
    if _DICOMDIR_CLASS in head:
        return _files_of_dicomdir(path) or [path]
    return [path]
