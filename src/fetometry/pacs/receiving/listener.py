"""The listening socket, and the thread that looks after each connection from start to end.

pynetdicom's own server shakes hands for TLS before it accepts the next caller, and counts a
connection that has said nothing as an association. So it gets a connection only once a whole
request has come from a caller that is allowed.
"""

import logging
import os
import socketserver
import sys
import threading
from contextlib import suppress
from typing import Any

from pydicom.uid import UID
from pynetdicom import AE, evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.transport import AddressInformation

from fetometry.model.errors import UsageError
from fetometry.pacs.logs import cause_of, log_sparingly
from fetometry.pacs.peers import prepare_socket
from fetometry.pacs.receiving import negotiation
from fetometry.pacs.receiving.connection import LARGEST_PACKET_BYTES, Connection, Places, Wire
from fetometry.pacs.receiving.intake import Intake, StoreStatus
from fetometry.pacs.receiving.transfers import Receiver
from fetometry.pacs.setup import NodeSetup

MOST_ASSOCIATIONS = 32
EVICT_AFTER_S = 3.0
"""When all places are taken, a caller that has been silent for this long loses its own."""
MOST_UNANNOUNCED = 128
"""Connections that have yet to send their request."""
_WATCH_EVERY_S = 0.2


class Listener(socketserver.ThreadingTCPServer):
    daemon_threads = True
    block_on_close = False
    allow_reuse_address = os.name != "nt"  # On Windows it would let two nodes share a port.
    request_queue_size = MOST_UNANNOUNCED

    def __init__(self, setup: NodeSetup, intake: Intake) -> None:
        self._setup = setup
        self._intake = intake
        self._unannounced = Places(MOST_UNANNOUNCED, evict_after_s=0)
        self._associations = Places(MOST_ASSOCIATIONS, EVICT_AFTER_S)
        self._entity = AE(setup.title)
        self._entity.maximum_associations = sys.maxsize  # `Places` counts them.
        self._entity.network_timeout = None  # `_watch` does this.
        try:
            address = AddressInformation(setup.host, setup.port)
            self.address_family = address.address_family
            super().__init__(address.as_tuple, socketserver.BaseRequestHandler)
        except OSError as error:
            raise UsageError(
                f"Cannot listen on {setup.host}:{setup.port}. {cause_of(error)}."
            ) from error
        threading.Thread(target=self.serve_forever, args=(_WATCH_EVERY_S,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for places in (self._unannounced, self._associations):
            places.cut_off_all("the node is stopping")

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Runs in the connection's own thread."""
        host, *_ = client_address
        connection = Connection(request, host)
        try:
            association_request = self._await_request(connection)
            if association_request is not None and self._admit(connection, association_request):
                self._serve(connection, association_request.packet)
        except Exception as error:
            connection.cut_off(cause_of(error))
        finally:
            self._associations.leave(connection)
            connection.socket.close()
        if connection.cause_of_end is not None:
            log_sparingly(logging.WARNING, f"Closed {connection.name}: {connection.cause_of_end}.")

    def _await_request(self, connection: Connection) -> negotiation.AssociationRequest | None:
        prepare_socket(connection.socket, self._setup.stall_s)
        self._unannounced.take(connection)
        try:
            if self._setup.tls and not connection.start_tls(self._setup.tls.server):
                return None
            return negotiation.read_request(connection)
        finally:
            self._unannounced.leave(connection)

    def _admit(self, connection: Connection, request: negotiation.AssociationRequest) -> bool:
        title, host = request.calling_title, connection.host
        connection.name = f"{title!r} at {host}"
        callers = self._setup.callers
        if callers and not any(caller.is_calling(title, host) for caller in callers):
            rejection = negotiation.CALLER_NOT_RECOGNISED
            why = "it is not allowed"
        elif not self._associations.take(connection):
            rejection = negotiation.TOO_MANY_FOR_NOW
            why = f"{MOST_ASSOCIATIONS} other callers are busy"
        else:
            return True
        log_sparingly(logging.WARNING, f"Turned away {connection.name}: {why}.")
        with suppress(OSError):
            connection.socket.sendall(rejection.packet())
        return False

    def _serve(self, connection: Connection, request: bytes) -> None:
        association = Association(self._entity, "acceptor")
        association.set_socket(Wire(association, connection, request))
        receiver = Receiver(association, connection, self._intake.begin)
        association.dimse = receiver
        ours, theirs = association.acceptor, association.requestor
        ours.ae_title = self._setup.title
        ours.maximum_length = LARGEST_PACKET_BYTES
        ours.address_info = AddressInformation.from_tuple(connection.socket.getsockname())
        theirs.address_info = AddressInformation.from_tuple(connection.socket.getpeername())
        association.bind(evt.EVT_REQUESTED, negotiation.accept_contexts, [connection])
        association.bind(evt.EVT_SOP_COMMON, negotiation.route_to_storage)
        association.bind(evt.EVT_C_STORE, self._store, [connection, receiver])
        association.start()
        try:
            self._watch(association, connection, receiver)
        finally:
            receiver.discard_unfinished()
        if theirs.primitive is None:
            connection.cut_off("its request cannot be decoded")
        elif receiver.is_in_an_object:
            connection.cut_off("it broke off in the middle of an object")
        elif not association.is_released:
            connection.cut_off("the association ended without a release")

    def _watch(self, association: Association, connection: Connection, receiver: Receiver) -> None:
        """Returns when the association is over."""
        while association.is_alive():
            association.join(_WATCH_EVERY_S)
            has_reader_ended = association.dul.ident is not None and not association.dul.is_alive()
            if has_reader_ended and association.requestor.primitive is None:
                return  # pynetdicom would go on waiting for a request.
            if receiver.is_in_an_object and connection.silent_s > self._setup.stall_s:
                connection.cut_off(f"it stalled for {self._setup.stall_s:g} s")
            elif connection.silent_s > self._setup.idle_s:
                connection.cut_off(f"it was idle for {self._setup.idle_s:g} s")

    def _store(self, event: Event, connection: Connection, receiver: Receiver) -> int:
        try:
            transfer = receiver.take(event.message_id)
            sop_class = UID(event.context.abstract_syntax)
            return int(self._intake.receive(transfer, sop_class, connection.name))
        except Exception as error:
            message = f"Refused an object from {connection.name}: {cause_of(error)}"
            log_sparingly(logging.ERROR, message)
            return int(StoreStatus.CANNOT_UNDERSTAND)
