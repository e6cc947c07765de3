"""Files that name patients' folders or hold a link's token, and that only their owner may read."""

import json
import os
import tempfile
from pathlib import Path
from typing import TypeVar

from fetometry.serialising import from_plain, to_plain

Stored = TypeVar("Stored")


def write_private(path: Path, value: object) -> None:
    """It appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as scratch:
        json.dump(to_plain(value), scratch)
    os.replace(scratch.name, path)


def read_private(path: Path, kind: type[Stored]) -> Stored | None:
    """None if it is missing or damaged. Nothing in such a file is worth stopping for."""
    try:
        return from_plain(json.loads(path.read_bytes()), kind)
    except (OSError, ValueError):
        return None
