"""Answering C-ECHO and C-STORE."""

import logging
import sqlite3
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from pydicom import uid
from pynetdicom import AE, _config, evt
from pynetdicom.events import Event
from pynetdicom.transport import ThreadedAssociationServer

from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import MANUFACTURER
from fetometry.pacs.connections import ON_CONNECTING, entity
from fetometry.pacs.peers import Caller, Tls
from fetometry.pacs.spool import Spool, SpoolFull
from fetometry.scans.dicom import read_header
from fetometry.scans.dicom_pixels import ENCODINGS
from fetometry.scans.header import hashed

log = logging.getLogger("fetometry.node")
_VERIFICATION = "1.2.840.10008.1.1"
_RETIRED_ULTRASOUND = ("1.2.840.10008.5.1.4.1.1.6", "1.2.840.10008.5.1.4.1.1.3")
IMAGE_CLASSES = (
    *(uid.UltrasoundImageStorage, uid.UltrasoundMultiFrameImageStorage, *_RETIRED_ULTRASOUND),
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
)
REPORT_CLASSES = (uid.BasicTextSRStorage, uid.EnhancedSRStorage, uid.ComprehensiveSRStorage)
_SUCCESS, _OUT_OF_RESOURCES, _DOES_NOT_MATCH, _CANNOT_UNDERSTAND = 0, 0xA700, 0xA900, 0xC000
_PERMANENTLY, _BY_THE_USER, _UNKNOWN_CALLER = 1, 1, 3
_MOST_ASSOCIATIONS = 32


def _admit(event: Event, callers: Sequence[Caller]) -> None:
    association = event.assoc
    request, host = association.requestor.primitive, association.requestor.address
    assert request
    if callers and not any(c.is_calling(request.calling_ae_title, host) for c in callers):
        log.warning("Turned away %a at %s: it is not allowed.", request.calling_ae_title, host)
        association.acse.send_reject(_PERMANENTLY, _BY_THE_USER, _UNKNOWN_CALLER)
        association.kill()
        return
    # Of the encodings on offer the sender's first is taken, so that it need not convert.
    offered = request.presentation_context_definition_list
    for ours in association.acceptor.supported_contexts:
        theirs = [
            syntax
            for context in offered
            if context.abstract_syntax == ours.abstract_syntax
            for syntax in context.transfer_syntax
            if syntax in ours.transfer_syntax
        ]
        ours.transfer_syntax = [*(theirs or ours.transfer_syntax)]


def _store(event: Event, spool: Spool, on_arrival: Callable[[], None]) -> int:
    received = Path(event.dataset_path)
    try:
        header, manufacturer = read_header(received)
    except NoMeasurement:
        log.warning("Refused an object whose header cannot be read.")
        return _CANNOT_UNDERSTAND
    if manufacturer == MANUFACTURER:
        return _SUCCESS
    study, instance = (header.elements.get(f"{k}InstanceUID") for k in ("Study", "SOP"))
    if not (study and instance):
        log.warning("Refused an object that has no study or instance UID.")
        return _DOES_NOT_MATCH
    try:
        spool.add(received, hashed(study)[:12], hashed(study, instance), header.patient_key)
    except (OSError, sqlite3.Error) as error:
        why = "the spool is at its cap" if isinstance(error, SpoolFull) else "it cannot be written"
        log.error("Refused an object: %s.", why)
        return _OUT_OF_RESOURCES
    on_arrival()
    return _SUCCESS


def _listener(title: str) -> AE:
    listener = entity(title)
    listener.maximum_associations = _MOST_ASSOCIATIONS
    listener.add_supported_context(_VERIFICATION)
    for sop_class in (*IMAGE_CLASSES, *REPORT_CLASSES):
        syntaxes = ENCODINGS if sop_class in IMAGE_CLASSES else uid.UncompressedTransferSyntaxes
        listener.add_supported_context(sop_class, list(syntaxes))
    return listener


def listen(
    title: str,
    address: tuple[str, int],
    callers: Sequence[Caller],
    tls: Tls | None,
    spool: Spool,
    on_arrival: Callable[[], None],
) -> ThreadedAssociationServer:
    # A clip goes to disk as it comes, and there only the spool's owner can read it.
    _config.STORE_RECV_CHUNKED_DATASET = True
    tempfile.tempdir = str(spool.incoming)
    try:
        server = _listener(title).start_server(
            address,
            block=False,
            ssl_context=tls.server if tls else None,
            evt_handlers=[
                ON_CONNECTING,
                (evt.EVT_REQUESTED, _admit, [callers]),
                (evt.EVT_C_STORE, _store, [spool, on_arrival]),
            ],
        )
    except OSError as error:
        host, port = address
        raise UsageError(f"Cannot listen on {host}:{port}. {error.strerror}.") from error
    assert server
    return server
