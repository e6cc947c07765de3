"""Names for pregnancies that cannot be traced to a patient by trying every hospital number."""

import hashlib
import os
import secrets
from pathlib import Path

from fetometry.model.errors import UsageError

KEY_VARIABLE = "FETOMETRY_PSEUDONYM_KEY"
_LEAST_KEY_CHARACTERS = 16
_OWNER_ONLY = 0o600


def pseudonym(key: bytes, identity: str, digits: int = 10) -> str:
    text = identity.encode(errors="backslashreplace")
    return hashlib.blake2b(text, key=key, digest_size=digits // 2).hexdigest()


def stored_key(path: Path) -> bytes:
    """The key in the environment or else in that file, which is made if need be."""
    text = os.environ.get(KEY_VARIABLE)
    if not text:
        if not path.exists():
            _write_new_key(path)
        text = path.read_text(errors="replace")
    if len(text.strip()) < _LEAST_KEY_CHARACTERS:
        raise UsageError(
            f"The key of the pseudonyms, in {KEY_VARIABLE} or else in {path}, should have "
            f"{_LEAST_KEY_CHARACTERS} characters or more."
        )
    return hashlib.sha256(text.strip().encode(errors="backslashreplace")).digest()


def _write_new_key(path: Path) -> None:
    """It appears whole or not at all, so that a run beside this one never reads half a key."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with open(os.open(scratch, os.O_WRONLY | os.O_CREAT, _OWNER_ONLY), "w") as file:
        file.write(secrets.token_hex())
    if path.exists():
        scratch.unlink()
    else:
        scratch.replace(path)
