"""What becomes of each object that has arrived, and what its sender is told."""

import logging
import sqlite3
from enum import IntEnum

from pydicom import uid

from fetometry.pacs.logs import cause_of, log, log_sparingly
from fetometry.pacs.measuring import Backlog
from fetometry.pacs.receiving.arrivals import (
    DamagedObject,
    ReturnedReport,
    UselessObject,
    arrival_of,
    keys_in,
)
from fetometry.pacs.receiving.negotiation import name_of
from fetometry.pacs.receiving.transfers import Transfer
from fetometry.pacs.spool.gaps import Gap
from fetometry.pacs.spool.inbox import NoRoom
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.spool.troubles import Trouble

_EXPECTED_CLASSES = (
    uid.UltrasoundImageStorage,
    uid.UltrasoundMultiFrameImageStorage,
    uid.EnhancedUSVolumeStorage,
    uid.SecondaryCaptureImageStorage,
    uid.BasicTextSRStorage,
    uid.EnhancedSRStorage,
    uid.ComprehensiveSRStorage,
)
"""Without one of these a report may be wrong, so people are told when one is lost."""
_TYPICAL_OBJECT_BYTES = 1_000_000
_TYPICAL_STUDY_BYTES = 50_000_000


class StoreStatus(IntEnum):
    SUCCESS = 0x0000
    OUT_OF_RESOURCES = 0xA700
    DOES_NOT_MATCH_WARNING = 0xB007
    """After a warning a sender goes on with the study. After a failure many stop."""
    CANNOT_UNDERSTAND = 0xC000


class Intake:
    def __init__(self, spool: Spool, backlog: Backlog, keeps_copies: bool) -> None:
        self._spool = spool
        self._backlog = backlog
        self._keeps_copies = keeps_copies
        self._refused_bytes: int | None = _TYPICAL_OBJECT_BYTES
        """The size of the last object if it was refused, or else None.

        The node may have been refusing objects when it last stopped, so it starts as if it were.
        """

    def begin(self) -> Transfer:
        return Transfer(self._spool.folder.new_incoming(), self._spool.inbox.has_disk_for)

    def receive(self, transfer: Transfer, sop_class: uid.UID, caller: str) -> StoreStatus:
        """An object that we use is acknowledged only once it is safely on disk."""
        try:
            return self._take(transfer, sop_class, caller)
        except NoRoom as lack:
            return self._refuse(transfer, sop_class, caller, lack.cause)
        except (OSError, sqlite3.Error) as error:
            cause = f"The spool cannot be written ({cause_of(error)})."
            return self._refuse(transfer, sop_class, caller, cause)
        finally:
            transfer.discard()

    def look_for_room(self) -> None:
        """Make room before senders are refused. Stop listing refusals once their object fits."""
        inbox, refused_bytes = self._spool.inbox, self._refused_bytes
        wanted_bytes = _TYPICAL_STUDY_BYTES + (refused_bytes or 0)
        while not inbox.would_take(wanted_bytes):
            if not self._spool.outbox.drop_a_refused_picture():
                break
        if refused_bytes is not None and inbox.would_take(refused_bytes):
            self._end_refusals()

    def _end_refusals(self) -> None:
        self._refused_bytes = None
        self._spool.troubles.clear(Trouble.REFUSING_OBJECTS)

    def _take(self, transfer: Transfer, sop_class: uid.UID, caller: str) -> StoreStatus:
        if transfer.refusal is not None:
            raise NoRoom(transfer.refusal)
        try:
            arrival = arrival_of(transfer.path, sop_class, self._keeps_copies)
        except ReturnedReport as returned:
            self._spool.outbox.adopt_copy(returned.study, returned.facts)
            return self._drop(sop_class, caller, returned.why, returned.study)
        except UselessObject as useless:
            keys = keys_in(transfer.start)
            if keys is not None:
                self._spool.gaps.close(keys.object)
            return self._drop(sop_class, caller, useless.why, useless.study)
        except DamagedObject as damaged:
            if sop_class in _EXPECTED_CLASSES:
                return self._drop_damaged(transfer, sop_class, caller, damaged.why)
            return self._drop(sop_class, caller, damaged.why)
        held = self._spool.inbox.add(transfer.path, arrival)
        if held is not None:
            self._backlog.add([held])
            if self._refused_bytes is not None:
                self._end_refusals()
        return StoreStatus.SUCCESS

    def _refuse(
        self, transfer: Transfer, sop_class: uid.UID, caller: str, cause: str
    ) -> StoreStatus:
        self._spool.troubles.note(
            Trouble.REFUSING_OBJECTS, f"Refused an object from {caller}. {cause}"
        )
        self._refused_bytes = transfer.size_bytes
        keys = keys_in(transfer.start)
        if keys is not None and sop_class in _EXPECTED_CLASSES:
            self._spool.gaps.note(keys.object, keys.study, Gap.REFUSED)
        return StoreStatus.OUT_OF_RESOURCES

    def _drop(self, sop_class: uid.UID, caller: str, why: str, study: str = "") -> StoreStatus:
        what = f"an object of {name_of(sop_class)} from {caller}"
        if not study:
            log.warning("Dropped %s (%s).", what, why)
        else:
            log_sparingly(logging.INFO, f"Study {study}: dropped {what} ({why}).")
            self._spool.inbox.note_activity(study)
        return StoreStatus.SUCCESS

    def _drop_damaged(
        self, transfer: Transfer, sop_class: uid.UID, caller: str, why: str
    ) -> StoreStatus:
        cause = f"An object of {name_of(sop_class)} from {caller} was dropped: {why}."
        keys = keys_in(transfer.start)
        self._spool.troubles.note(Trouble.OBJECT_DAMAGED, cause, keys.study if keys else "")
        if keys is not None:
            self._spool.gaps.note(keys.object, keys.study, Gap.DAMAGED)
            self._spool.inbox.note_activity(keys.study)
        return StoreStatus.DOES_NOT_MATCH_WARNING
