"""Opening a path, which may lead into a zip.

A zip's member has the path of the zip, followed by its name there, as if the zip were a folder.
"""

import os
import stat
from functools import partial
from pathlib import PurePath
from typing import BinaryIO

from fetometry.model.errors import NoMeasurement, unreadable
from fetometry.model.vocabulary import Reason
from fetometry.scans.formats import ZIP_START
from fetometry.scans.spooling import Opener


def _open_regular(path: str) -> BinaryIO:
    try:
        # Opening a pipe or a device could wait for ever.
        if not stat.S_ISREG(os.stat(path).st_mode):
            message = "This is not a regular file. Name a scan's file."
            raise NoMeasurement(Reason.UNREADABLE, message)
        return open(path, "rb")
    except OSError as error:
        raise unreadable(error) from error


def head_of(path: str, size: int) -> bytes:
    """A file's first bytes, or none if it cannot be read."""
    try:
        with _open_regular(path) as file:
            return file.read(size)
    except (NoMeasurement, OSError):
        return b""


def file_holding(path: str) -> str:
    """The path itself, or the zip that it leads into."""
    if os.path.lexists(path):
        return path
    for parent in PurePath(path).parents:
        if os.path.exists(parent):
            is_zip = head_of(str(parent), len(ZIP_START)) == ZIP_START
            return str(parent) if is_zip else path
    return path


def opener_of(path: str) -> Opener:
    holder = file_holding(path)
    if holder == path:
        return partial(_open_regular, path)
    from fetometry.scans.zips import member_opener

    return member_opener(holder, PurePath(path).relative_to(holder).parts)
