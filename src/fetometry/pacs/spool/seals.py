"""Locking a report's patient away, so that only the study's own images open it again.

A withdrawal must name the wrong patient, who is to be forgotten once her study has expired. So
her attributes are encrypted under the digests of the images, which are deleted with them.
"""

import base64
import hashlib
import zlib

from cryptography.fernet import Fernet, InvalidToken


def _cipher(digests: list[str]) -> Fernet:
    secret = "seal " + " ".join(sorted(set(digests)))
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()))


def sealed(content: bytes, digests: list[str]) -> bytes:
    return _cipher(digests).encrypt(zlib.compress(content))


def unsealed(seal: bytes, digests: list[str]) -> bytes | None:
    """None unless these are the digests that it was sealed with."""
    try:
        return zlib.decompress(_cipher(digests).decrypt(seal))
    except InvalidToken:
        return None
