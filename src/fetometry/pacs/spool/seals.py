"""Locking a report's patient away, so that only the study's own images open it again.

A withdrawal must name the wrong patient, who is to be forgotten once her study has expired. So
her attributes are encrypted under the digests of the images, which are deleted with them. The
cipher is the SHAKE-256 stream of FIPS 202 under a fresh nonce, followed by an HMAC.
"""

import hashlib
import hmac
import secrets
import zlib
from collections.abc import Iterable

_NONCE_BYTES = 16
_TAG_BYTES = 32


def _key(digests: Iterable[str], nonce: bytes, purpose: bytes) -> bytes:
    secret = " ".join(sorted(set(digests))).encode()
    return hmac.digest(secret, purpose + nonce, "sha256")


def _masked(content: bytes, key: bytes) -> bytes:
    """Masking twice gives the content back."""
    stream = hashlib.shake_256(key).digest(len(content))
    return bytes(byte ^ mask for byte, mask in zip(content, stream, strict=True))


def sealed(content: bytes, digests: list[str]) -> bytes:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    hidden = _masked(zlib.compress(content), _key(digests, nonce, b"mask"))
    return nonce + hidden + hmac.digest(_key(digests, nonce, b"tag"), hidden, "sha256")


def unsealed(seal: bytes, digests: list[str]) -> bytes | None:
    """None unless these are the digests that it was sealed with."""
    nonce, hidden, tag = seal[:_NONCE_BYTES], seal[_NONCE_BYTES:-_TAG_BYTES], seal[-_TAG_BYTES:]
    if not hmac.compare_digest(tag, hmac.digest(_key(digests, nonce, b"tag"), hidden, "sha256")):
        return None
    return zlib.decompress(_masked(hidden, _key(digests, nonce, b"mask")))
