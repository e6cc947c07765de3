"""A caller's request: its titles, and which classes and encodings are accepted."""

import logging
import re
import struct
from typing import NamedTuple

from pydicom.uid import UID
from pynetdicom import build_context
from pynetdicom.events import Event
from pynetdicom.pdu import A_ASSOCIATE_RJ
from pynetdicom.pdu_primitives import SOPClassCommonExtendedNegotiation
from pynetdicom.presentation import PresentationContext

from fetometry.pacs.logs import log_sparingly
from fetometry.pacs.receiving.connection import Connection
from fetometry.scans.dicom_pixels import ENCODINGS

# PS3.8, table 9-11.
_PACKET_HEADER = struct.Struct(">BxL")
_ASSOCIATE_REQUEST = 1
_CALLED_TITLE = slice(10, 26)
_CALLING_TITLE = slice(26, 42)
_TITLE_BYTES = 16
_NOT_IN_A_TITLE = re.compile(rb"[^ -\[\]-~]")
"""A title is printable ASCII, without the backslash."""
_BLANK_TITLE = "(blank)"
_VERIFICATION = "1.2.840.10008.1.1"
_STORAGE_SERVICE = UID("1.2.840.10008.4.2")
_NOT_STORAGE_DESPITE_THEIR_NAMES = ("1.2.840.10008.1.20.1", "1.2.840.10008.1.20.2")  # Commitment


class Rejection(NamedTuple):
    """PS3.8, table 9-21."""

    result: int
    source: int
    reason: int

    def packet(self) -> bytes:
        packet = A_ASSOCIATE_RJ()
        packet.result, packet.source, packet.reason_diagnostic = self
        return packet.encode()


CALLER_NOT_RECOGNISED = Rejection(result=1, source=1, reason=3)
TOO_MANY_FOR_NOW = Rejection(result=2, source=3, reason=2)


class AssociationRequest(NamedTuple):
    calling_title: str
    packet: bytes
    """With both titles as the standard wants them."""


def _plain_title(field: bytes | bytearray) -> str:
    """Some devices end a title as a C string does, and leave anything after that."""
    text, _, _leftovers = field.partition(b"\0")
    return _NOT_IN_A_TITLE.sub(b"?", text.strip()).decode() or _BLANK_TITLE


def read_request(connection: Connection) -> AssociationRequest | None:
    """None if no request comes. The connection is then cut off, with the cause."""
    packet = connection.read(_PACKET_HEADER.size)
    if len(packet) < _PACKET_HEADER.size:
        connection.cut_off("it left without a request, as a port check does")
        return None
    packet_type, length = _PACKET_HEADER.unpack(packet)
    if packet_type != _ASSOCIATE_REQUEST or length < _CALLING_TITLE.stop:
        connection.cut_off("it sent no DICOM request, and may be using TLS or HTTP")
        return None
    packet += connection.read(length)
    if len(packet) < _PACKET_HEADER.size + length:
        connection.cut_off("it left in the middle of its request")
        return None
    for field in (_CALLED_TITLE, _CALLING_TITLE):
        packet[field] = _plain_title(packet[field]).ljust(_TITLE_BYTES).encode()
    return AssociationRequest(_plain_title(packet[_CALLING_TITLE]), bytes(packet))


def name_of(identifier: UID) -> str:
    """A class or a transfer syntax, for the log."""
    return identifier.name if identifier.is_valid else "a class with an invalid UID"


def _is_storage(sop_class: UID) -> bool:
    """A class that pydicom does not know, as a private one, is taken for storage."""
    if sop_class in _NOT_STORAGE_DESPITE_THEIR_NAMES:
        return False
    return not sop_class.keyword or "Storage" in sop_class.keyword


def _readable(syntaxes: list[UID]) -> list[UID]:
    return [syntax for syntax in syntaxes if syntax in ENCODINGS]


def _accepted_for(sop_class: UID, offers: list[PresentationContext]) -> PresentationContext:
    """Narrow each offer to the sender's first choice that we can read, so that it need not convert.

    If we can read none of any offer, its very first is taken, or the sender would stop there.
    """
    for offer in offers:
        choices = _readable(offer.transfer_syntax) or offer.transfer_syntax
        offer.transfer_syntax = list(choices[:1])
    first_choices = [syntax for offer in offers for syntax in offer.transfer_syntax]
    return build_context(sop_class, list(_readable(first_choices) or first_choices))


def accept_contexts(event: Event, connection: Connection) -> None:
    request = event.assoc.requestor.primitive
    assert request is not None
    offers_by_class: dict[UID, list[PresentationContext]] = {}
    for offer in request.presentation_context_definition_list:
        offers_by_class.setdefault(UID(offer.abstract_syntax or ""), []).append(offer)
    accepted = []
    for sop_class, offers in offers_by_class.items():
        if sop_class == _VERIFICATION or _is_storage(sop_class):
            accepted.append(_accepted_for(sop_class, offers))
        else:
            message = f"Refused {connection.name} {name_of(sop_class)}: the node only stores."
            log_sparingly(logging.WARNING, message)
    event.assoc.acceptor.supported_contexts = accepted


def route_to_storage(event: Event) -> dict[UID, SOPClassCommonExtendedNegotiation]:
    """Tell pynetdicom that its storage service serves the classes that it does not know too."""
    routes = {}
    for context in event.assoc.acceptor.supported_contexts:
        sop_class = context.abstract_syntax
        if sop_class is not None and sop_class != _VERIFICATION:
            routes[sop_class] = SOPClassCommonExtendedNegotiation()
            routes[sop_class].sop_class_uid = sop_class
            routes[sop_class].service_class_uid = _STORAGE_SERVICE
    return routes
