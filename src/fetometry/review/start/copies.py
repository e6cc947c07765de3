"""Private copies of dropped files. A browser hands over their content, but never their path."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import BinaryIO

from fetometry.model.errors import UsageError
from fetometry.model.notices import Reader
from fetometry.review.export import without_folder
from fetometry.scans.zips import MAX_MEMBERS, forget_open_zip

MOST_FILES = MAX_MEMBERS
_LOOSE_FILES = "Dropped files"
_ROOM_LEFT_BYTES = 500_000_000
_BYTES_PER_GB = 1e9
_READ_IN_PLACE = "Use Choose instead, which reads a folder where it is."


def _is_plain_name(name: str) -> bool:
    """One that cannot lead out of its folder."""
    return name not in ("", "..") and PurePath(name).name == name and "\0" not in name


class Copies:
    """Each drop has a folder of its own, within one that only the user can read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._arriving: dict[str, Path] = {}

    def new_folder(self) -> Path:
        folder = self._folder / secrets.token_hex(4) / _LOOSE_FILES
        folder.mkdir(parents=True)
        return folder

    def remove(self, folder: Path) -> None:
        forget_open_zip()  # An open file keeps its room on the disk, and on Windows its name too.
        shutil.rmtree(folder.parent, ignore_errors=True)

    @contextmanager
    def kept_on_success(self, folder: Path) -> Iterator[Path]:
        """If its files cannot be opened, they go, and the message does not speak of the copy."""
        try:
            yield folder
        except UsageError as error:
            self.remove(folder)
            raise UsageError(without_folder(error.text(Reader.PAGE), folder)) from error
        except Exception:
            self.remove(folder)
            raise

    def begin(self, files: int, size_bytes: int) -> str:
        """Gives the drop's ID. Raises `UsageError` before any copying if it cannot be held."""
        if files > MOST_FILES:
            raise UsageError(f"Over {MOST_FILES:,} files cannot be dropped. {_READ_IN_PLACE}")
        if size_bytes + _ROOM_LEFT_BYTES > shutil.disk_usage(self._folder).free:
            size = f"{size_bytes / _BYTES_PER_GB:,.1f} GB"
            raise UsageError(f"There is no room for a copy of {size}. {_READ_IN_PLACE}")
        folder = self.new_folder()
        self._arriving[folder.parent.name] = folder
        return folder.parent.name

    def _folder_of(self, drop: str) -> Path:
        if drop not in self._arriving:
            raise UsageError("That drop was given up. Drop the files again.")
        return self._arriving[drop]

    def add(self, drop: str, path: str, content: BinaryIO) -> None:
        """`path` is the file's within the drop, with slashes."""
        folder, names = self._folder_of(drop), path.split("/")
        if not all(map(_is_plain_name, names)):
            raise UsageError(f"{path} is not a name that a dropped file can have.")
        target = folder.joinpath(*names)
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with target.open("xb") as file:
                shutil.copyfileobj(content, file)
        except FileExistsError as error:
            message = f"Two dropped files are both called {path}. Drop the folder above them."
            raise UsageError(message) from error
        finally:
            if drop not in self._arriving:  # It was given up while this was being written.
                self.remove(folder)

    def finish(self, drop: str) -> Path:
        """Its folder, which is now the caller's to remove."""
        folder = self._folder_of(drop)
        del self._arriving[drop]
        return folder

    def give_up(self, drop: str) -> None:
        if drop in self._arriving:
            self.remove(self.finish(drop))
