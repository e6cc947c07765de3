"""A first look at what the user chose, by names and sizes alone."""

import hashlib
from itertools import islice
from pathlib import Path

from fetometry.batch.journal import file_stamp
from fetometry.batch.walking import Walk
from fetometry.model.errors import UsageError
from fetometry.review.start.chooser import RARELY_A_SHEET, is_sheet, listing
from fetometry.scans.zips import MAX_MEMBERS, documents_in_zip

MOST_SCANS = MAX_MEMBERS
_MOST_SHEETS_OFFERED = 5


def stamp_of_scans(scans: Path, name: str) -> str:
    """It changes when a file is added, removed or replaced. Refuses what cannot be an export."""
    found = list(islice(Walk([scans]), MOST_SCANS + 1))
    if not found:
        raise UsageError(f"There are no scans in {name}.")
    if len(found) > MOST_SCANS:
        raise UsageError(f"{name} holds over {MOST_SCANS:,} files. Choose a folder within it.")
    if len(found) == 1 and found[0].failure:
        raise UsageError(f"{name}: {found[0].failure}")
    if scans.is_file():
        return file_stamp(str(scans)) or ""
    stamps = [(each.source, file_stamp(each.source)) for each in found]
    return hashlib.sha256(ascii(stamps).encode()).hexdigest()


def sheets_within(scans: Path) -> list[Path]:
    """Those at the top of a folder or a zip. They are offered, and read only if one is taken."""
    if scans.is_dir():
        paths = [Path(choice.path) for choice in listing(scans).choices]
    else:
        paths = [Path(scans, *member) for member in documents_in_zip(str(scans))]
    sheets = [path for path in paths if is_sheet(path) and path.suffix.lower() != RARELY_A_SHEET]
    return sheets[:_MOST_SHEETS_OFFERED]


def dropped_inputs(folder: Path) -> tuple[Path | None, Path | None]:
    """The scans and the sheet among the things that were dropped together."""
    dropped = [path for path in folder.iterdir() if not path.name.startswith(".")]
    sheets = [path for path in dropped if is_sheet(path)]
    others = [path for path in dropped if not is_sheet(path)]
    if not others and len(sheets) != 1:
        raise UsageError("Drop a folder, a zip, some scans or one sheet.")
    if not others:
        return None, sheets[0]
    tables = [path for path in sheets if path.suffix.lower() != RARELY_A_SHEET]
    sheet = tables[0] if len(tables) == 1 else None
    holds_all = len(others) == 1 and len(tables) <= 1
    is_whole_export = others[0].is_dir() or others[0].suffix.lower() == ".zip"
    return others[0] if holds_all and is_whole_export else folder, sheet
