"""What becomes of each object that has arrived, and what its sender is told."""

import hashlib
import logging
import sqlite3
from enum import IntEnum
from pathlib import Path

from pydicom import Dataset, uid

from fetometry.model.errors import NoMeasurement
from fetometry.model.vocabulary import MANUFACTURER, Reason
from fetometry.pacs.documents import object_key, study_key
from fetometry.pacs.logs import cause_of, log, log_sparingly
from fetometry.pacs.measuring import Backlog
from fetometry.pacs.receiving.negotiation import name_of
from fetometry.pacs.receiving.transfers import Transfer
from fetometry.pacs.spool.inbox import Arrival, NoRoom
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.spool.troubles import Trouble
from fetometry.scans.damage import decoding
from fetometry.scans.dicom import check_is_ultrasound_image, read_header
from fetometry.scans.header import hashed

_STRUCTURED_REPORTS = "1.2.840.10008.5.1.4.1.1.88."
_EXPECTED_CLASSES = (
    uid.UltrasoundImageStorage,
    uid.UltrasoundMultiFrameImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
)
"""If one of these is damaged, its sender should know. Any other is dropped, and the rest go on."""
_SUBJECT_KEYWORDS = (
    "PatientID",
    "IssuerOfPatientID",
    "PatientName",
    "PatientBirthDate",
    "StudyDate",
    "LastMenstrualDate",
)
_TYPICAL_OBJECT_BYTES = 1_000_000


class StoreStatus(IntEnum):
    SUCCESS = 0x0000
    OUT_OF_RESOURCES = 0xA700
    DOES_NOT_MATCH = 0xA900
    CANNOT_UNDERSTAND = 0xC000


class _Unusable(Exception):
    def __init__(self, why: str, status: StoreStatus, study: str | None = None) -> None:
        super().__init__(why)
        self.why = why
        self.status = status
        self.study = study


def _reason_to_drop(header: Dataset, sop_class: uid.UID) -> str | None:
    """What would be measured or read from a file is kept."""
    if header.get("Manufacturer") == MANUFACTURER:
        return "made by fetometry"
    if sop_class == uid.KeyObjectSelectionDocumentStorage:
        return "a note on other objects"
    if sop_class.startswith(_STRUCTURED_REPORTS):
        return None
    try:
        check_is_ultrasound_image(header)
    except NoMeasurement as refusal:
        return refusal.reason
    except EOFError:  # An image without pixels, which its study's report should mention.
        return None
    return None


def _arrival_of(path: Path, sop_class: uid.UID) -> Arrival:
    try:
        header, pixels = read_header(path)
        with decoding("DICOM file"):
            study_uid = str(header.get("StudyInstanceUID") or "")
            instance_uid = str(header.get("SOPInstanceUID") or "")
            subject = [str(header.get(keyword) or "") for keyword in _SUBJECT_KEYWORDS]
            reason = _reason_to_drop(header, sop_class)
    except NoMeasurement as refusal:
        if refusal.reason in (Reason.TOO_LARGE, Reason.UNSUPPORTED_ENCODING):
            raise _Unusable(refusal.reason, StoreStatus.SUCCESS) from refusal
        raise _Unusable("its header cannot be read", StoreStatus.CANNOT_UNDERSTAND) from refusal
    if reason is not None:
        raise _Unusable(reason, StoreStatus.SUCCESS, study_key(study_uid))
    if not (study_uid and instance_uid):
        raise _Unusable("it has no study or instance UID", StoreStatus.DOES_NOT_MATCH)
    with path.open("rb") as file:
        content = hashlib.file_digest(file, "sha256").hexdigest()
    return Arrival(
        object=object_key(study_uid, instance_uid),
        study=study_key(study_uid),
        instance=hashed(instance_uid),
        content=content,
        pixels=pixels,
        subject=hashed(study_uid, *subject),
    )


class Intake:
    def __init__(self, spool: Spool, backlog: Backlog) -> None:
        self._spool = spool
        self._backlog = backlog
        self._refused_bytes: int | None = _TYPICAL_OBJECT_BYTES
        """The size of the last object, if it was refused. Before a start, one may have been."""

    def begin(self) -> Transfer:
        return Transfer(self._spool.folder.new_incoming(), self._spool.inbox.has_disk_for)

    def receive(self, transfer: Transfer, sop_class: uid.UID, caller: str) -> StoreStatus:
        """An object that we use is acknowledged only once it is safely on disk."""
        try:
            if transfer.refusal is not None:
                raise NoRoom(transfer.refusal, transfer.size_bytes)
            try:
                self._keep(transfer.path, _arrival_of(transfer.path, sop_class))
            except _Unusable as unusable:
                return self._turn_down(unusable, sop_class, caller)
        except NoRoom as lack:
            return self._refuse(lack.cause, lack.size_bytes, caller)
        except (OSError, sqlite3.Error) as error:
            cause = f"The spool cannot be written ({cause_of(error)})."
            return self._refuse(cause, transfer.size_bytes, caller)
        finally:
            transfer.discard()
        return StoreStatus.SUCCESS

    def look_for_room(self) -> None:
        """Stop listing the refusals once the same object would fit."""
        if self._refused_bytes is not None and self._spool.inbox.would_take(self._refused_bytes):
            self._end_refusals()

    def _end_refusals(self) -> None:
        self._refused_bytes = None
        self._spool.troubles.clear(Trouble.REFUSING_OBJECTS)

    def _keep(self, path: Path, arrival: Arrival) -> None:
        held = self._spool.inbox.add(path, arrival)
        if held is None:
            return
        self._backlog.add([held])
        if self._refused_bytes is not None:
            self._end_refusals()

    def _refuse(self, cause: str, size_bytes: int, caller: str) -> StoreStatus:
        self._spool.troubles.note(
            Trouble.REFUSING_OBJECTS, f"Refused an object from {caller}. {cause}"
        )
        self._refused_bytes = size_bytes
        return StoreStatus.OUT_OF_RESOURCES

    def _turn_down(self, unusable: _Unusable, sop_class: uid.UID, caller: str) -> StoreStatus:
        what = f"an object of {name_of(sop_class)} from {caller}"
        if unusable.status != StoreStatus.SUCCESS and sop_class in _EXPECTED_CLASSES:
            log.warning("Refused %s: %s.", what, unusable.why)
            return unusable.status
        if unusable.study is None:
            log.warning("Dropped %s (%s).", what, unusable.why)
        else:
            log_sparingly(logging.INFO, f"Study {unusable.study}: dropped {what} ({unusable.why}).")
            self._spool.inbox.note_activity(unusable.study)
        return StoreStatus.SUCCESS
