"""Holding what is unpacked or streamed, in bounded memory."""

import io
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, BinaryIO

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import Reason

Opener = Callable[[], BinaryIO]
"""Opens the same bytes afresh at each call."""
CHUNK_BYTES = 1 << 20
MAX_INFLATED_BYTES = 2 << 30
_IN_MEMORY_BYTES = 32 << 20


def chunks_of(file: IO[bytes]) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_BYTES):
        yield chunk


def check_inflated_size(size_bytes: int) -> None:
    if size_bytes > MAX_INFLATED_BYTES:
        message = "It inflates to over 2 GB. Unpack it first, or export it uncompressed."
        raise NoMeasurement(Reason.TOO_LARGE, message)


class SpooledBytes:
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

    def __init__(self, spool: SpooledBytes) -> None:
        self._spool = spool
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._spool.size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        content = self._spool.read_at(self._position, min(len(buffer), CHUNK_BYTES))
        buffer[: len(content)] = content
        self._position += len(content)
        return len(content)
