"""Peers that misbehave on request, which DCMTK's and Orthanc cannot."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress

from pydicom import Dataset, uid
from pynetdicom import AE, evt
from pynetdicom.dsutils import encode

VERIFICATION = "1.2.840.10008.1.1"
ACCEPTED, REJECTED, DATA = 2, 3, 4
SUCCESS, DUPLICATE, OUT_OF_RESOURCES = 0x0000, 0x0111, 0xA700
OUR_CLASSES = (uid.ComprehensiveSRStorage, uid.SecondaryCaptureImageStorage)
_COMMAND, _LAST = 1, 2


class ScriptedArchive:
    def __init__(self):
        self.port = 0
        self.offered = []
        self.stored = []
        self.answer = lambda event: SUCCESS
        """A status, or None to abort."""
        self.is_closing = threading.Event()

    def _store(self, event):
        dataset = event.dataset
        self.offered.append(dataset)
        status = self.answer(event)
        if status is None:
            event.assoc.abort()
        elif status == SUCCESS:
            self.stored.append(dataset)
        return status

    def reports(self):
        return [dataset for dataset in self.stored if dataset.Modality == "SR"]

    @contextmanager
    def listening(self, classes=OUR_CLASSES):
        """After a pause it comes back on the same port."""
        entity = AE("PACS")
        entity.maximum_pdu_size = 0
        for sop_class in classes:
            entity.add_supported_context(sop_class)
        handlers = [(evt.EVT_C_STORE, self._store)]
        server = entity.make_server(("127.0.0.1", self.port), evt_handlers=handlers)
        self.port = server.server_address[1]
        self.is_closing.clear()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield self
        finally:
            self.is_closing.set()
            entity._servers.append(server)  # as `start_server` would, which polls more slowly
            server.shutdown()


def _item(kind, content):
    return struct.pack(">BxH", kind, len(content)) + content


def _packet(kind, content):
    return struct.pack(">BxL", kind, len(content)) + content


def request_packet(offers, calling=b"SCANNER", called=b"FETOMETRY"):
    """`offers` is a list of a class and its transfer syntaxes."""
    body = struct.pack(">H2x16s16s32x", 1, called.ljust(16), calling.ljust(16))
    body += _item(0x10, b"1.2.840.10008.3.1.1.1")
    for number, (sop_class, syntaxes) in enumerate(offers):
        context = bytes([2 * number + 1, 0, 0, 0]) + _item(0x30, sop_class.encode())
        context += b"".join(_item(0x40, syntax.encode()) for syntax in syntaxes)
        body += _item(0x20, context)
    body += _item(0x50, _item(0x51, struct.pack(">L", 16384)) + _item(0x52, b"1.2.3"))
    return _packet(1, body)


def _data_packet(flags, content):
    return _packet(DATA, struct.pack(">LBB", len(content) + 2, 1, flags) + content)


def store_packets(dataset, content=None):
    """A C-STORE in the first context: its command, and the two halves of its dataset.

    `content` is sent in place of the dataset's own bytes.
    """
    command = Dataset()
    command.CommandGroupLength = 0
    command.AffectedSOPClassUID = dataset.SOPClassUID
    command.AffectedSOPInstanceUID = dataset.SOPInstanceUID
    command.CommandField, command.MessageID = 1, 1
    command.Priority, command.CommandDataSetType = 0, 1
    content = content or encode(dataset, False, True)
    middle = len(content) // 2
    return [
        _data_packet(_COMMAND | _LAST, encode(command, True, True)),
        _data_packet(0, content[:middle]),
        _data_packet(_LAST, content[middle:]),
    ]


class RawCaller(socket.socket):
    """A sender that says exactly the bytes that it is given."""

    def __init__(self, port):
        super().__init__()
        self.settimeout(60)
        self.connect(("127.0.0.1", port))

    def _read(self, size):
        content = b""
        while len(content) < size and (chunk := self.recv(size - len(content))):
            content += chunk
        return content

    def reply(self):
        """The next packet's type and body. The type is None once the node has hung up."""
        with suppress(ConnectionError):
            if header := self._read(6):
                kind, length = struct.unpack(">BxL", header)
                return kind, self._read(length)
        return None, b""

    def associate(self, sop_class=uid.UltrasoundImageStorage, **titles):
        self.sendall(request_packet([(sop_class, [uid.ExplicitVRLittleEndian])], **titles))
        return self.reply()[0]

    def store(self, dataset, content=None):
        """The status, or None if the node has hung up."""
        self.sendall(b"".join(store_packets(dataset, content)))
        kind, body = self.reply()
        if kind != DATA:
            return None
        status_element = b"\x00\x00\x00\x09\x02\x00\x00\x00"
        return int.from_bytes(body.partition(status_element)[2][:2], "little")


def send(port, datasets):
    """Each one's status. Each goes on a connection of its own."""
    statuses = []
    for dataset in datasets:
        with RawCaller(port) as caller:
            assert caller.associate(dataset.SOPClassUID) == ACCEPTED
            statuses.append(caller.store(dataset))
    return statuses
