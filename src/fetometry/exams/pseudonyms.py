"""Names for exams and pregnancies that cannot be traced by trying every hospital number."""

import hashlib
import os
import secrets
from functools import cache
from pathlib import Path

from fetometry.model.errors import UsageError

KEY_VARIABLE = "FETOMETRY_PSEUDONYM_KEY"
_LEAST_KEY_CHARACTERS = 16
_OWNER_ONLY = 0o600


def pseudonym(key: bytes, identity: str, digits: int = 10) -> str:
    text = identity.encode(errors="backslashreplace")
    return hashlib.blake2b(text, key=key, digest_size=digits // 2).hexdigest()


def users_key() -> bytes:
    """One for each user, kept away from the outputs, which are passed on."""
    from typer import get_app_dir

    return _key(os.environ.get(KEY_VARIABLE), get_app_dir("fetometry"))


@cache
def _key(text: str | None, folder: str) -> bytes:
    """That text or else the one in the user's folder, which is made if need be."""
    path = Path(folder, "pseudonym.key")
    if not text:
        try:
            if not path.exists():
                _write_new_key(path)
            text = path.read_text(errors="replace")
        except OSError:  # With no home to keep it in, the names are new on every run.
            return secrets.token_bytes()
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
    try:
        os.link(scratch, path)  # Unlike a renaming, this never replaces another run's key.
    except FileExistsError:
        pass
    except OSError:  # Some file systems have no links.
        scratch.replace(path)
    scratch.unlink(missing_ok=True)
