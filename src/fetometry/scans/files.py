"""Opening files, and what is packed within them, in bounded memory.

A zip's member has the path of the zip, followed by its name there, as if the zip were a folder.
"""

import io
import os
import stat
import threading
import weakref
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from pathlib import PurePath, PurePosixPath
from typing import TYPE_CHECKING, Any, BinaryIO

from fetometry.model.errors import NoMeasurement, unreadable
from fetometry.model.vocabulary import Reason

if TYPE_CHECKING:
    from zipfile import ZipFile

Opener = Callable[[], BinaryIO]
ZIP_START = b"PK\x03\x04"
CHUNK_BYTES = 1 << 20
MAX_INFLATED_BYTES = 2 << 30
_IN_MEMORY_BYTES = 32 << 20


def check_inflated_size(size_bytes: int) -> None:
    if size_bytes > MAX_INFLATED_BYTES:
        message = "It inflates to over 2 GB. Unpack it first, or export it uncompressed."
        raise NoMeasurement(Reason.TOO_LARGE, message)


class Spool:
    """Inflated bytes, in memory while they are few, and then in an unnamed temporary file."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        from tempfile import SpooledTemporaryFile

        self._file = SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.size = 0
        for chunk in chunks:
            self.size += self._file.write(chunk)
            check_inflated_size(self.size)

    def read_at(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)

    def open(self) -> BinaryIO:
        return io.BufferedReader(_SpoolReader(self))


class _SpoolReader(io.RawIOBase):
    """Has a position of its own, so that several can read one spool."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._at = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._spool.size)[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        content = self._spool.read_at(self._at, min(len(buffer), CHUNK_BYTES))
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)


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
    holder = next((str(above) for above in PurePath(path).parents if os.path.exists(above)), path)
    return holder if head_of(holder, len(ZIP_START)) == ZIP_START else path


def open_zip(file: "str | BinaryIO") -> "ZipFile":
    from zipfile import BadZipFile, ZipFile

    try:
        return ZipFile(file)
    except (BadZipFile, OSError, ValueError, NotImplementedError) as error:
        message = "The zip is cut short or damaged. Copy or export it again."
        raise NoMeasurement(Reason.CORRUPT, message) from error


@lru_cache(maxsize=1)
def _zip_at(path: str, _stamp: object) -> tuple["ZipFile", dict[str, str]]:
    """With its members' names by their plain form. Reading them for each would be quadratic."""
    archive = open_zip(path)
    return archive, {PurePosixPath(f"./{name}").as_posix(): name for name in archive.namelist()}


def member_opener(archive: "ZipFile", name: str) -> Opener:
    try:
        member = archive.getinfo(name)
        check_inflated_size(member.file_size)
        if member.flag_bits & 1 or member.compress_type not in (0, 8):
            # Python inflates the other methods with no bound on memory.
            message = "It is encrypted, or packed in an unusual way. Unpack the zip first."
            raise NoMeasurement(Reason.UNSUPPORTED_ENCODING, message)
        with archive.open(member) as file:
            return Spool(iter(partial(file.read, CHUNK_BYTES), b"")).open
    except KeyError:
        raise NoMeasurement(Reason.MISSING, "The zip has no such file. Check the path.") from None
    except NoMeasurement:
        raise
    except Exception as error:
        message = "This part of the zip is damaged. Copy or export it again."
        raise NoMeasurement(Reason.CORRUPT, message) from error


def opener_of(path: str) -> Opener:
    if (holder := file_holding(path)) == path:
        return partial(_open_regular, path)
    status = os.stat(holder)
    stamp = status.st_ctime_ns, status.st_size, status.st_ino
    archive, names = _zip_at(os.path.abspath(holder), stamp)
    name = PurePath(path).relative_to(holder).as_posix()
    return member_opener(archive, names.get(name, name))
