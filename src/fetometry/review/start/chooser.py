"""What the page's chooser shows: the names in one folder. It opens no file."""

import os
import re
import string
import sys
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit
from urllib.request import url2pathname

from msgspec import Struct
from platformdirs import user_desktop_path, user_documents_path, user_downloads_path

from fetometry.model.errors import UsageError
from fetometry.services.studies import SHEET_SUFFIXES

MOST_LISTED = 300
_HIDDEN_STARTS = (".", "~$", "$")
"""Hidden files, Excel's marks of an open workbook, and the folders that Windows keeps."""
RARELY_A_SHEET = ".txt"
"""Such a file is read as a sheet if its path is given, and is never offered as one."""
PathKind = Literal["folder", "zip", "sheet"]


class ListedPath(Struct):
    name: str
    path: str
    kind: PathKind = "folder"


class FolderListing(Struct):
    path: str
    parent: str | None
    choices: list[ListedPath]
    unlisted: int
    """Further choices, past the limit."""
    other_files: int


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SHEET_SUFFIXES and not path.is_dir()


def typed_path(text: str) -> Path:
    """As it is typed or pasted: in quotes, from the home folder, or as a file's URL."""
    if not os.path.lexists(text):
        text = text.strip().strip("\"'")
    if not text:
        raise UsageError("Choose a folder, a zip or a sheet.")
    if text.startswith("file:"):
        text = url2pathname(urlsplit(text).path)
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if not path.exists():
        raise UsageError(f"There is no {path}. If it is on a stick or a server, connect that.")
    return path


def _kind_of(entry: os.DirEntry[str]) -> PathKind | None:
    suffix = os.path.splitext(entry.name)[1].lower()
    if os.path.isdir(entry) if entry.is_symlink() else entry.is_dir():
        return "folder"
    if suffix == ".zip":
        return "zip"
    return "sheet" if suffix in SHEET_SUFFIXES and suffix != RARELY_A_SHEET else None


def _place_in_list(choice: ListedPath) -> tuple[bool, list[str | int]]:
    """Zips and sheets first, as there may be thousands of folders. Week 9 precedes week 10."""
    pieces = re.split(r"([0-9]+)", choice.name.casefold())
    name = [int(piece) if place % 2 else piece for place, piece in enumerate(pieces)]
    return choice.kind == "folder", name


def listing(folder: Path, wanted: str = "") -> FolderListing:
    """Only the names that contain `wanted`."""
    choices, other_files = [], 0
    try:
        with os.scandir(folder) as entries:
            visible = [entry for entry in entries if not entry.name.startswith(_HIDDEN_STARTS)]
    except PermissionError as error:
        raise UsageError(f"You are not allowed to read {folder}.") from error
    for entry in visible:
        kind = _kind_of(entry)
        if kind is None:
            other_files += 1
        elif wanted.casefold() in entry.name.casefold():
            choices.append(ListedPath(entry.name, entry.path, kind))
    choices.sort(key=_place_in_list)
    parent = None if folder.parent == folder else str(folder.parent)
    unlisted = max(0, len(choices) - MOST_LISTED)
    return FolderListing(str(folder), parent, choices[:MOST_LISTED], unlisted, other_files)


def _drives() -> list[Path]:
    if sys.platform == "win32":
        return [Path(f"{letter}:\\") for letter in string.ascii_uppercase]
    user = Path.home().name
    mounted_in = "/Volumes", f"/media/{user}", f"/run/media/{user}", "/mnt"
    return [drive for folder in mounted_in for drive in sorted(Path(folder).glob("*"))]


def places() -> list[ListedPath]:
    """The usual folders, and then sticks, discs and other drives."""
    folders = user_desktop_path(), user_documents_path(), user_downloads_path(), *_drives()
    found = [path for path in dict.fromkeys(folders) if path != Path.home() and os.path.isdir(path)]
    named = (ListedPath(path.name or str(path), str(path)) for path in found)
    return [ListedPath("Home", str(Path.home())), *named]
