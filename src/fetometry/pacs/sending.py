"""Sending the spool's reports to the archive, until it has taken each one.

New objects go out together. One that fails is set aside, and is tried again by another thread
on an association of its own, so that it holds up no other.
"""

import logging
import socket
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from pydicom import dcmread, uid
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.status import code_to_category

from fetometry.pacs.logs import cause_of, log, log_sparingly
from fetometry.pacs.pauses import pause_after_s
from fetometry.pacs.peers import prepare_socket
from fetometry.pacs.setup import NodeSetup
from fetometry.pacs.spool.outbox import Delivery
from fetometry.pacs.spool.reports import Kind
from fetometry.pacs.spool.store import Spool
from fetometry.pacs.spool.troubles import Trouble
from fetometry.reports.identity import pin_identity

_CLASSES = {
    Kind.SR: uid.ComprehensiveSRStorage,
    Kind.PICTURE: uid.SecondaryCaptureImageStorage,
    Kind.PDF: uid.EncapsulatedPDFStorage,
}
_SYNTAXES = [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
_DUPLICATE = 0x0111
_PATIENCE_OF_RETRIES = 4
"""A retry keeps nothing else waiting, so it gives a slow archive so many times the timeout."""
_STEPS_THAT_MAY_TIME_OUT = 3  # Sending, waiting for the answer, and aborting.
_DIAGNOSIS_TIMEOUT_S = 3
_CLASS_REFUSED = {
    Kind.SR: "The archive takes no SR.",
    Kind.PICTURE: "The archive takes no picture. Start the node with --no-picture.",
    Kind.PDF: "The archive takes no PDF. Start the node without --pdf.",
}


class ArchiveUnreachable(Exception):
    """No association could be made, which is no fault of any one object."""

    def __init__(self, why: str) -> None:
        self.cause = f"The archive cannot be reached: {why}. It will be tried again."
        super().__init__(self.cause)


def _is_stored(status: int) -> bool:
    return status == _DUPLICATE or code_to_category(status) in ("Success", "Warning")


def _offer(association: Association, delivery: Delivery, timeout_s: float) -> str | None:
    """Why the archive does not have it. None if it does."""
    kind, name = delivery.kind, delivery.name
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    if _CLASSES[kind] not in accepted:
        return _CLASS_REFUSED[kind]
    started = time.monotonic()
    try:
        dataset = dcmread(delivery.path)
        pin_identity(dataset)
        status = association.send_c_store(dataset).get("Status")
    except Exception as error:  # A damaged file, or an association that has just ended.
        return f"Its {name} could not be sent ({cause_of(error)})."
    if status is None:
        association.abort()
        if time.monotonic() - started >= timeout_s:
            return f"The archive did not answer its {name} in {timeout_s:g} s."
        return f"The archive broke off at its {name}."
    if _is_stored(status):
        return None
    return f"The archive refused its {name} with status {status:04X}."


class Sender:
    def __init__(self, setup: NodeSetup, spool: Spool) -> None:
        self._setup = setup
        self._outbox = spool.outbox
        self._troubles = spool.troubles

    def send_new(self) -> bool:
        """False if there was nothing to send."""
        deliveries = self._outbox.new_deliveries()
        if deliveries:
            self._send(deliveries, self._setup.archive_timeout_s)
        return bool(deliveries)

    def retry_next(self) -> bool:
        """False if no retry is due."""
        delivery = self._outbox.next_retry()
        if delivery is not None:
            self._send([delivery], _PATIENCE_OF_RETRIES * self._setup.archive_timeout_s)
        return delivery is not None

    def _send(self, deliveries: Sequence[Delivery], timeout_s: float) -> None:
        with self._association(timeout_s) as association:
            for delivery in deliveries:
                if self._outbox.mark_offered(delivery, _STEPS_THAT_MAY_TIME_OUT * timeout_s):
                    self._record(delivery, _offer(association, delivery, timeout_s))
                if not association.is_established:
                    return

    def _record(self, delivery: Delivery, failure: str | None) -> None:
        study = delivery.study
        if failure is None:
            self._outbox.mark_sent(delivery)
            log.info("Study %s: the archive has its %s.", study, delivery.name)
        else:
            self._outbox.mark_failed(delivery, failure, pause_after_s(delivery.failures + 1))
            message = f"Study {study}: {failure} It will be tried again."
            log_sparingly(logging.WARNING, message)

    @contextmanager
    def _association(self, timeout_s: float) -> Iterator[Association]:
        archive, tls = self._setup.archive, self._setup.tls
        entity = AE(self._setup.title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = timeout_s
        entity.network_timeout = None
        for kind, sop_class in _CLASSES.items():
            if kind != Kind.PDF or self._setup.with_pdf:
                entity.add_requested_context(sop_class, _SYNTAXES)
        connections = []

        def on_connecting(event: Event) -> None:
            """pynetdicom would wait for ever on an archive that stops in mid-packet."""
            wire = event.assoc.dul.socket
            assert wire and wire.socket
            prepare_socket(wire.socket, timeout_s)
            connections.append(wire.socket)

        try:
            association = entity.associate(
                archive.host,
                archive.port,
                ae_title=archive.title,
                tls_args=(tls.client, archive.host) if tls else None,
                evt_handlers=[(evt.EVT_CONN_OPEN, on_connecting)],
            )
        except OSError as error:
            raise ArchiveUnreachable(cause_of(error)) from error
        try:
            if not connections:
                raise ArchiveUnreachable(self._why_no_connection())
            if not association.is_established:
                raise ArchiveUnreachable(_why_no_association(association))
            self._troubles.clear(Trouble.ARCHIVE_UNREACHABLE)
            yield association
        finally:
            association.release()
            for connection in connections:
                connection.close()

    def _why_no_connection(self) -> str:
        """pynetdicom keeps the reason to itself, so connect once more to learn it."""
        archive, tls = self._setup.archive, self._setup.tls
        address = archive.host, archive.port
        try:
            with socket.create_connection(address, _DIAGNOSIS_TIMEOUT_S) as connection:
                if tls:
                    tls.client.wrap_socket(connection, server_hostname=archive.host).close()
        except OSError as error:
            return cause_of(error)
        return "the connection failed"


def _why_no_association(association: Association) -> str:
    answer = association.acceptor.primitive
    if answer is None:
        return "it takes the connection, but does not answer in DICOM"
    if association.is_rejected:
        return f"it turns this node away ({answer.reason_str})"
    return "it takes neither SRs nor pictures"
