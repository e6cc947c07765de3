"""The spool's folder: who holds it, and the files in it."""

import os
import secrets
import sqlite3
from collections.abc import Iterable
from pathlib import Path

from fetometry.model.errors import UsageError

LOCK_NAME = "lock"
FILES_NAME = "files"
_RESULTS_SUFFIX = ".results"
_LOCK_TIMEOUT_S = 0.5
_OWNER_ONLY = 0o700


def sync(path: Path) -> None:
    is_folder = path.is_dir()
    if is_folder and os.name == "nt":  # Windows cannot open a folder.
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def take_lock(folder: Path) -> sqlite3.Connection | None:
    """A lock that ends with its process, however that ends. None if a node has it."""
    lock = sqlite3.connect(folder / LOCK_NAME, timeout=_LOCK_TIMEOUT_S, check_same_thread=False)
    try:
        lock.execute("PRAGMA journal_mode = MEMORY")  # It must work on a full disk.
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError:
        lock.close()
        return None
    return lock


class SpoolFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        path.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        contents = set(os.listdir(path)) - {"lost+found"}
        if contents and LOCK_NAME not in contents:
            raise UsageError(f"{path} holds other files. The spool needs a folder of its own.")
        path.chmod(_OWNER_ONLY)
        lock = take_lock(path)
        if lock is None:
            raise UsageError(f"Another node is using {path}.")
        self._lock = lock
        self.show_life()
        self.files = self.path / FILES_NAME
        self._incoming = self.path / "incoming"
        self.files.mkdir(_OWNER_ONLY, exist_ok=True)
        self._incoming.mkdir(_OWNER_ONLY, exist_ok=True)
        # Every start measures afresh, since the model may be another now.
        for leftover in (*self._incoming.iterdir(), *self.files.glob(f"*{_RESULTS_SUFFIX}")):
            leftover.unlink()

    def close(self) -> None:
        self._lock.close()

    def show_life(self) -> None:
        """The lock's age tells `--status` whether the node still works. It takes no room."""
        os.utime(self.path / LOCK_NAME)

    def new_incoming(self) -> Path:
        return self._incoming / secrets.token_hex(12)

    def results_of(self, name: str) -> Path:
        return self.files / f"{name}{_RESULTS_SUFFIX}"

    def keep(self, incoming: Path) -> str:
        """Move a file in, safe from a power cut, and give its name."""
        sync(incoming)
        incoming.rename(self.files / incoming.name)
        sync(self.files)
        return incoming.name

    def write(self, content: bytes) -> str:
        incoming = self.new_incoming()
        try:
            incoming.write_bytes(content)
            return self.keep(incoming)
        finally:
            incoming.unlink(missing_ok=True)

    def delete(self, names: Iterable[str | None]) -> None:
        for name in names:
            if name is not None:
                (self.files / name).unlink(missing_ok=True)
                self.results_of(name).unlink(missing_ok=True)

    def delete_all_but(self, names: set[str]) -> None:
        self.delete(set(os.listdir(self.files)) - names)
