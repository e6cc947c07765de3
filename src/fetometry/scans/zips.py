"""Reading a zip in place, as if it were the folder that it holds."""

import os
import re
from collections import defaultdict
from functools import lru_cache
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason
from fetometry.scans.damage import decoding
from fetometry.scans.formats import DOCUMENT_NAME
from fetometry.scans.spooling import Opener, SpooledBytes, check_inflated_size, chunks_of

MAX_MEMBERS = 200_000
MemberPath = tuple[str, ...]
"""A member's folders within the zip, and then its name."""

_SEPARATORS = ("/", "\\")
"""The format asks for slashes, but some Windows programs write backslashes."""
_DRIVE = re.compile(r"^[A-Za-z]:(?=/)")
_ENCRYPTED_FLAG = 1
_DOCUMENT_DEPTH = 2
_BOUNDED_METHODS = (ZIP_STORED, ZIP_DEFLATED)
"""Python inflates the other methods with no bound on memory."""


def _open_zip(path: str) -> ZipFile:
    try:
        return ZipFile(path)
    except (BadZipFile, OSError, ValueError, NotImplementedError) as error:
        message = "The zip is cut short or damaged. Copy or export it again."
        raise NoMeasurement(Reason.CORRUPT, message) from error


def _member_path(name: str) -> MemberPath:
    """Without a drive or a root, which unpacking would drop too."""
    parts = _DRIVE.sub("", name.replace("\\", "/")).split("/")
    return tuple(part for part in parts if part not in ("", "."))


def _files_by_path(archive: ZipFile) -> dict[MemberPath, list[ZipInfo]]:
    files: dict[MemberPath, list[ZipInfo]] = defaultdict(list)
    for member in archive.infolist():
        path = _member_path(member.filename)
        is_folder = not path or member.filename.endswith(_SEPARATORS)
        if not is_folder:
            files[path].append(member)
    return dict(files)


def _may_be_a_scan(member: MemberPath) -> bool:
    *folders, name = member
    is_hidden = any(folder == "__MACOSX" or folder.startswith(".") for folder in folders)
    return not is_hidden and not DOCUMENT_NAME.search(name)


def scans_in_zip(zip_path: str) -> list[str]:
    """The paths of those members that may be scans."""
    with _open_zip(zip_path) as archive:
        if len(archive.infolist()) > MAX_MEMBERS:
            message = f"The zip has over {MAX_MEMBERS:,} files. Unpack it."
            raise NoMeasurement(Reason.TOO_LARGE, message)
        scans = [member for member in _files_by_path(archive) if _may_be_a_scan(member)]
    if not scans:
        raise NoMeasurement(Reason.NO_PIXELS, "The zip holds no scans. Leave it out.")
    return [os.path.join(zip_path, *member) for member in sorted(scans, key="/".join)]


def documents_in_zip(zip_path: str) -> list[MemberPath]:
    """The members that are no scans, at its top or in a folder there. None if it is no zip."""
    try:
        with _open_zip(zip_path) as archive:
            members = list(_files_by_path(archive))
    except NoMeasurement:
        return []
    near_the_top = (member for member in members if len(member) <= _DOCUMENT_DEPTH)
    return [m for m in near_the_top if not _may_be_a_scan(m) and not m[-1].startswith(".")]


def forget_open_zip() -> None:
    """Let go of the zip that was read last, so that it can be deleted."""
    _listed_zip.cache_clear()


@lru_cache(maxsize=1)
def _listed_zip(path: str, _version: object) -> tuple[ZipFile, dict[MemberPath, list[ZipInfo]]]:
    """Kept open, since listing it again for each member would take quadratic time."""
    archive = _open_zip(path)
    return archive, _files_by_path(archive)


def member_opener(zip_path: str, member_path: MemberPath) -> Opener:
    status = os.stat(zip_path)
    version = status.st_ctime_ns, status.st_size, status.st_ino
    archive, files = _listed_zip(os.path.abspath(zip_path), version)
    if member_path not in files:
        raise NoMeasurement(Reason.MISSING, "The zip has no such file. Check the path.")
    member, *namesakes = files[member_path]
    if any(namesake.CRC != member.CRC for namesake in namesakes):
        message = "The zip holds different files under this one name. Unpack them under two."
        raise NoMeasurement(Reason.CORRUPT, message)
    check_inflated_size(member.file_size)
    if member.flag_bits & _ENCRYPTED_FLAG or member.compress_type not in _BOUNDED_METHODS:
        message = "It is encrypted, or packed in an unusual way. Unpack the zip first."
        raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
    with decoding("zip's member"), archive.open(member) as file:
        return SpooledBytes(chunks_of(file)).open
