"""One start page for each user and set of options, however often it is started."""

import hashlib
import http.client
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock, Timeout
from msgspec import Struct

from fetometry.model.errors import UsageError
from fetometry.review.start.private_files import read_private, write_private

_COPIES_PREFIX = "fetometry-copies-"
_OWNER_ONLY = 0o700
_KEY_DIGITS = 16
_PATIENCE_S, _CHECK_EVERY_S, _REPLY_TIMEOUT_S = 60, 0.1, 10


class StartLinks(Struct):
    lasting: str
    for_browser: str
    """It works once, since a browser's command line shows it to other users."""


class _InstanceNote(Struct):
    copies: str
    link: str = ""


def _clear_up(note_file: Path) -> None:
    note = read_private(note_file, _InstanceNote)
    if note and Path(note.copies).name.startswith(_COPIES_PREFIX):
        shutil.rmtree(note.copies, ignore_errors=True)
        if Path(note.copies).exists():  # Windows keeps a file that is open, so try next time.
            write_private(note_file, _InstanceNote(note.copies))
            return
    note_file.unlink(missing_ok=True)


def _new_ticket(link: str) -> str:
    """With http.client, since urllib would send the token to a proxy."""
    address = urlsplit(link)
    connection = http.client.HTTPConnection(address.netloc, timeout=_REPLY_TIMEOUT_S)
    with closing(connection):
        connection.request("POST", f"{address.path}api/ticket", "{}")
        return str(json.load(connection.getresponse())["link"])


class Instance:
    """Whoever holds the lock runs the page. The system frees it even after a crash."""

    def __init__(self, folder: Path, options: object) -> None:
        key = hashlib.sha256(ascii(options).encode()).hexdigest()[:_KEY_DIGITS]
        folder.mkdir(_OWNER_ONLY, parents=True, exist_ok=True)
        self._folder = folder
        self._lock = FileLock(folder / f"{key}.lock", blocking=False)
        self._key = key

    def take_or_join(self) -> StartLinks | None:
        """The links of the page that runs already, or None if this process is to run it."""
        deadline = time.monotonic() + _PATIENCE_S
        while time.monotonic() < deadline:
            with suppress(Timeout):
                self._lock.acquire()
                return None
            for file in self._notes(self._key):
                note = read_private(file, _InstanceNote)
                with suppress(OSError, ValueError, http.client.HTTPException):
                    if note and note.link:
                        return StartLinks(note.link, _new_ticket(note.link))
            time.sleep(_CHECK_EVERY_S)  # It is still starting, or just stopping.
        raise UsageError("The start page is running, but does not answer. End that program first.")

    def _notes(self, key: str) -> list[Path]:
        return list(self._folder.glob(f"{key}.*.json"))

    def _clear_up_after_crashes(self) -> None:
        for file in self._notes("*"):
            key, _, _ = file.name.partition(".")
            is_own = key == self._key
            lock = self._lock if is_own else FileLock(self._folder / f"{key}.lock", blocking=False)
            with suppress(Timeout), lock:
                _clear_up(file)

    @contextmanager
    def running(self) -> Iterator[Path]:
        """Yields a private folder for copies. It goes at the end, or else at the next start."""
        self._clear_up_after_crashes()
        copies = Path(tempfile.mkdtemp(prefix=_COPIES_PREFIX))
        self.note(copies)
        try:
            yield copies
        finally:
            _clear_up(self._note_file(copies))
            self._lock.release()

    def _note_file(self, copies: Path) -> Path:
        return self._folder / f"{self._key}.{copies.name}.json"

    def note(self, copies: Path, link: str = "") -> None:
        """Write down what a later start needs, to join this one or to clear up after it."""
        write_private(self._note_file(copies), _InstanceNote(str(copies), link))
