"""Writing a model file's manifest, which needs neither PyTorch nor the `onnx` package."""

import json

from fetometry.engines.net.model import MANIFEST_KEY, Tuning, checksum
from fetometry.inference import session_of
from fetometry.serialising import to_plain

UNSIGNED = "-" * 64
"""Stands in the place of the checksum while that is worked out."""
# Protocol Buffers' tags for ModelProto.metadata_props, and for such an entry's key and value.
_METADATA_TAG, _KEY_TAG, _VALUE_TAG = b"\x72", b"\x0a", b"\x12"
_VARINT_BASE = 128


def signed(content: bytes) -> bytes:
    start, _, end = content.rpartition(UNSIGNED.encode())
    return start + checksum(content, UNSIGNED).encode() + end


def _field(tag: bytes, payload: bytes) -> bytes:
    """A field's length is written seven bits at a time, the lowest first."""
    length, digits = len(payload), []
    while length >= _VARINT_BASE:
        length, digit = divmod(length, _VARINT_BASE)
        digits.append(_VARINT_BASE + digit)
    return tag + bytes([*digits, length]) + payload


def _manifest_entry(manifest: str) -> bytes:
    entry = _field(_KEY_TAG, MANIFEST_KEY.encode()) + _field(_VALUE_TAG, manifest.encode())
    return _field(_METADATA_TAG, entry)


def retuned_file(content: bytes, tuning: Tuning) -> bytes:
    """A model file of the current format, with the same networks and another tuning."""
    stored = session_of(content).get_modelmeta().custom_metadata_map[MANIFEST_KEY]
    manifest = json.loads(stored) | {"tuning": to_plain(tuning), "sha256": UNSIGNED}
    start, old_entry, end = content.rpartition(_manifest_entry(stored))
    assert old_entry
    return signed(start + _manifest_entry(json.dumps(manifest)) + end)
