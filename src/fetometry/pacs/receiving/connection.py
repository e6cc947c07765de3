"""One caller's connection: what it has sent, when it was last heard, and why it ended."""

import select
import socket
import ssl
import threading
import time
from contextlib import suppress

from pynetdicom.association import Association
from pynetdicom.transport import AssociationSocket

from fetometry.pacs.logs import cause_of

LARGEST_PACKET_BYTES = 1 << 20
"""The limit that callers are told. Some send more, so a larger one is enforced."""
_TOLERATED_PACKET_BYTES = 16 * LARGEST_PACKET_BYTES
_IDLE_AFTER_S = 1.0
_BUSY_POLL_S = 0.01
_IDLE_POLL_S = 0.1


class Connection:
    def __init__(self, client: socket.socket, host: str) -> None:
        self.socket = client
        self.host = host
        self.name = host
        """For the log. It gains the caller's title."""
        self.cause_of_end: str | None = None
        self.has_answer = threading.Event()
        """Cleared while the caller waits for our answer."""
        self.has_answer.set()
        self._heard_at = time.monotonic()

    @property
    def silent_s(self) -> float:
        """Since the caller was last heard. It is 0 while the caller waits for our answer."""
        return time.monotonic() - self._heard_at if self.has_answer.is_set() else 0.0

    def note_activity(self) -> None:
        self._heard_at = time.monotonic()

    def cut_off(self, cause: str) -> None:
        """From any thread. Whoever is reading then meets the end of the stream."""
        self.cause_of_end = self.cause_of_end or cause
        with suppress(OSError):
            # An SSLSocket's own method would take the TLS state from under its reader.
            socket.socket.shutdown(self.socket, socket.SHUT_RDWR)

    def start_tls(self, context: ssl.SSLContext) -> bool:
        try:
            secured = context.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
            self.socket = secured
            secured.do_handshake()
        except OSError as error:
            self.cut_off(f"its TLS handshake failed ({cause_of(error)})")
            return False
        return True

    def read(self, size: int) -> bytearray:
        """Read `size` bytes. If it gives fewer, the connection has ended."""
        received = bytearray()
        if size > _TOLERATED_PACKET_BYTES:
            self.cut_off(f"it sent a packet of {size:,} bytes")
            return received
        try:
            while len(received) < size:
                chunk = self.socket.recv(size - len(received))
                if not chunk:
                    break
                received += chunk
                self.note_activity()
        except TimeoutError:
            self.cut_off(f"it stalled for {self.socket.gettimeout():g} s")
        except OSError as error:
            self.cut_off(f"the connection broke ({cause_of(error)})")
        return received

    @property
    def poll_s(self) -> float:
        """How long its threads may wait for one thing before they look at the others.

        pynetdicom's own millisecond costs as much as receiving does, even on an idle association.
        """
        return _IDLE_POLL_S if self.silent_s > _IDLE_AFTER_S else _BUSY_POLL_S


class Wire(AssociationSocket):
    """Gives pynetdicom a connection whose request has been read already."""

    def __init__(self, association: Association, connection: Connection, request: bytes) -> None:
        super().__init__(association, client_socket=connection.socket)
        self._connection = connection
        self._unread = bytearray(request)

    @property
    def ready(self) -> bool:
        """Whether there is something to read. It waits a little, so that polling is cheap."""
        if self._unread or super().ready:
            return True
        connection = self._connection
        if not connection.has_answer.is_set():
            connection.has_answer.wait(connection.poll_s)
        elif self.assoc.is_established and self.provider_queue.empty():
            with suppress(OSError, ValueError):  # It has been closed.
                select.select([connection.socket], [], [], connection.poll_s)
        return super().ready

    def recv(self, nr_bytes: int) -> bytearray:
        if not self._unread:
            return self._connection.read(nr_bytes)
        replayed = self._unread[:nr_bytes]
        del self._unread[:nr_bytes]
        return replayed


class Places:
    """A limited number of connections. The silent ones give way to a new caller."""

    def __init__(self, count: int, evict_after_s: float) -> None:
        self._count = count
        self._evict_after_s = evict_after_s
        self._taken: set[Connection] = set()
        self._freed = threading.Condition()

    def _evict_one(self) -> None:
        quietest = max(self._taken, key=lambda connection: connection.silent_s)
        if quietest.silent_s >= self._evict_after_s:
            quietest.cut_off("it was silent, and another caller needed its place")
            self._taken.remove(quietest)

    def take(self, connection: Connection) -> bool:
        """Wait for a place. False if all the other connections stay busy."""
        deadline = time.monotonic() + 2 * self._evict_after_s
        with self._freed:
            while True:
                if len(self._taken) >= self._count:
                    self._evict_one()
                if len(self._taken) < self._count:
                    connection.note_activity()
                    self._taken.add(connection)
                    return True
                if time.monotonic() > deadline:
                    return False
                self._freed.wait(_IDLE_POLL_S)

    def leave(self, connection: Connection) -> None:
        with self._freed:
            self._taken.discard(connection)
            self._freed.notify()

    def cut_off_all(self, cause: str) -> None:
        with self._freed:
            for connection in self._taken:
                connection.cut_off(cause)
