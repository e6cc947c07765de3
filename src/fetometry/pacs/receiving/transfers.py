"""Objects go to disk as they come. If there is no room, the sender still gets its answer."""

import io
import queue
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, BinaryIO

from pydicom.dataset import FileMetaDataset
from pydicom.filewriter import write_file_meta_info
from pydicom.uid import UID
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.pdu_primitives import P_DATA

from fetometry.pacs.logs import cause_of
from fetometry.pacs.receiving.connection import Connection
from fetometry.pacs.spool.inbox import DISK_SHORT

# The first byte of each fragment. PS3.8, annex E.2.
_IS_COMMAND = 0b01
_IS_LAST = 0b10
_PREAMBLE = bytes(128) + b"DICM"
_CHECK_ROOM_EVERY_BYTES = 256_000
_START_BYTES = 256_000


@lru_cache(maxsize=256)
def _file_start(sop_class: UID, syntax: UID) -> bytes:
    meta = FileMetaDataset()
    meta.FileMetaInformationGroupLength = 0  # pydicom fills it in.
    meta.MediaStorageSOPClassUID = sop_class
    meta.TransferSyntaxUID = syntax
    encoded = io.BytesIO()
    write_file_meta_info(encoded, meta, enforce_standard=False)  # type: ignore[arg-type]
    return _PREAMBLE + encoded.getvalue()


class Transfer:
    """One object on its way into a file."""

    def __init__(self, path: Path, has_disk_for: Callable[[int], bool]) -> None:
        self.path = path
        self.size_bytes = 0
        self.start = b""
        """Its first bytes, which name its study even if it cannot be kept."""
        self.refusal: str | None = None
        """Why it could not be written. The rest of it is then thrown away as it comes."""
        self._has_disk_for = has_disk_for
        self._allowed_bytes = 0
        self._file: BinaryIO | None = None

    def _refuse(self, cause: str) -> None:
        self.refusal = cause
        self.discard()

    def _has_room_for(self, new_bytes: int) -> bool:
        """Asking the disk is slow, so room is asked for some way ahead."""
        if self.size_bytes <= self._allowed_bytes:
            return True
        if not self._has_disk_for(new_bytes + _CHECK_ROOM_EVERY_BYTES):
            return False
        self._allowed_bytes = self.size_bytes + _CHECK_ROOM_EVERY_BYTES
        return True

    def write(self, content: bytes, is_last: bool = False) -> None:
        if self.size_bytes < _START_BYTES:
            self.start += content[: _START_BYTES - self.size_bytes]
        self.size_bytes += len(content)
        if self.refusal is not None:
            return
        try:
            if not self._has_room_for(len(content)):
                self._refuse(DISK_SHORT)
                return
            if self._file is None:
                self._file = self.path.open("wb")
            self._file.write(content)
            if is_last:
                self._file.close()
        except OSError as error:
            self._refuse(f"The spool cannot be written ({cause_of(error)}).")

    def discard(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
        self.path.unlink(missing_ok=True)


class Receiver(DIMSEServiceProvider):
    """Takes each object's bytes out of the stream, so pynetdicom sees only an empty dataset."""

    def __init__(
        self, association: Association, connection: Connection, begin: Callable[[], Transfer]
    ) -> None:
        super().__init__(association)
        self._connection = connection
        self._begin = begin
        self._current: Transfer | None = None
        self._complete: dict[int, Transfer] = {}

    @property
    def is_in_an_object(self) -> bool:
        return self.message is not None

    def _write(self, context_id: int, content: bytes, is_last: bool) -> None:
        assert self.message is not None, "A dataset follows its command."
        if self._current is None:
            contexts = {each.context_id: each for each in self.assoc.accepted_contexts}
            context = contexts[context_id]
            self._current = self._begin()
            self._current.write(_file_start(context.abstract_syntax, context.transfer_syntax[0]))
        self._current.write(content, is_last)
        if is_last:
            self._complete[self.message.command_set.MessageID] = self._current
            self._current = None

    def receive_primitive(self, primitive: P_DATA) -> None:
        for context_id, fragment in primitive.presentation_data_value_list:
            flags = fragment[0]
            if flags & _IS_COMMAND:
                self._pass_on(context_id, fragment)
                continue
            is_last = bool(flags & _IS_LAST)
            self._write(context_id, fragment[1:], is_last)
            if is_last:
                self._pass_on(context_id, bytes([flags]))

    def _pass_on(self, context_id: int, fragment: bytes) -> None:
        primitive = P_DATA()
        primitive.presentation_data_value_list.append((context_id, fragment))
        super().receive_primitive(primitive)

    def get_msg(self, block: bool = False) -> Any:
        self._connection.has_answer.set()  # An invalid request never gets one.
        try:
            request = self.msg_queue.get(timeout=self._connection.poll_s)
        except queue.Empty:
            return None, None
        self._connection.has_answer.clear()
        return request

    def send_msg(self, primitive: Any, context_id: int) -> None:
        super().send_msg(primitive, context_id)
        self._connection.note_activity()
        self._connection.has_answer.set()

    def take(self, message_id: int) -> Transfer:
        return self._complete.pop(message_id)

    def discard_unfinished(self) -> None:
        for transfer in (self._current, *self._complete.values()):
            if transfer is not None:
                transfer.discard()
