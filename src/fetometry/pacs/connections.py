"""What the node's connections share, whichever side opens them."""

import logging
import socket

from pynetdicom import AE, _config, evt
from pynetdicom.events import Event

_LARGEST_PACKET_BYTES = 1 << 20
_TIMEOUT_S = 30


def entity(title: str) -> AE:
    # pynetdicom's own log quotes UIDs, and so do pydicom's warnings.
    _config.LOG_HANDLER_LEVEL = "none"
    for library in ("pynetdicom", "pydicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
    application = AE(title)
    application.maximum_pdu_size = _LARGEST_PACKET_BYTES
    application.connection_timeout = _TIMEOUT_S
    return application


def _send_at_once(event: Event) -> None:
    """Otherwise each object waits 40 ms for an acknowledgement."""
    if (connection := event.assoc.dul.socket) and connection.socket:
        connection.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


ON_CONNECTING = evt.EVT_CONN_OPEN, _send_at_once
