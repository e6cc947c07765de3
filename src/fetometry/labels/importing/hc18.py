"""What the HC18 challenge adds to its outlines: names of exams, and a table of scales."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fetometry.labels.format import Label
from fetometry.labels.importing.image_files import files_under, stem_of
from fetometry.model.geometry import Ellipse, Scale
from fetometry.tables import read_rows

SOURCE = "hc18"
_OUTLINE_NAME = re.compile(r"\d+_\d*hc_annotation")
_TABLE_NAME = re.compile(r"training_set_pixel_size", re.IGNORECASE)
"""The test set's table has the same file names in it, with other scales."""
_FOLDERS_UP = 2
"""Unpacking often gives training_set/training_set, and the table lies beside the outer one."""
_PIXEL_SIZE, _CIRCUMFERENCE = "pixel size(mm)", "head circumference (mm)"
_MOST_MISMATCH_SHARE = 0.02


@dataclass(frozen=True, slots=True)
class TableEntry:
    scale: Scale | None
    hc_mm: float | None


def is_outline(path: Path) -> bool:
    return _OUTLINE_NAME.fullmatch(stem_of(path.name)) is not None


def find_table(folder: Path) -> Path | None:
    above = folder.resolve().parents[:_FOLDERS_UP]
    tables = files_under(folder, [".csv"])
    tables += [table for parent in above for table in sorted(parent.glob("*.[cC][sS][vV]"))]
    return next((table for table in tables if _TABLE_NAME.match(table.name)), None)


def read_table(path: Path) -> dict[str, TableEntry]:
    """By the stem of each scan's name."""
    entries: dict[str, TableEntry] = {}
    spellings = {_PIXEL_SIZE: ("pixel size", "mm_per_pixel"), _CIRCUMFERENCE: ()}
    for row in read_rows(path, ("filename", _PIXEL_SIZE), spellings):
        hc_mm = None if row.is_blank(_CIRCUMFERENCE) else row.number(_CIRCUMFERENCE, "mm")
        entry = TableEntry(row.scale(_PIXEL_SIZE), hc_mm)
        if entries.setdefault(stem_of(row.text("filename")), entry) != entry:
            raise row.fault(f"{row.text('filename')} was listed before with other values.")
    return entries


def _checked_scale(label: Label, entry: TableEntry | None) -> Scale | None:
    """Copies of the table go around whose rows are numbered otherwise than the scans."""
    head = label.shapes.get("head")
    if entry is None or entry.scale is None or not isinstance(head, Ellipse):
        return None
    outlined_mm = head.perimeter * entry.scale.x
    is_at_odds = entry.hc_mm and abs(outlined_mm / entry.hc_mm - 1) > _MOST_MISMATCH_SHARE
    return None if is_at_odds else entry.scale


def with_exams_and_scales(labels: Iterable[Label], table: Path | None) -> list[Label]:
    """010_HC.png and 010_2HC.png are of one exam."""
    entries = read_table(table) if table else {}
    return [
        replace(
            label,
            split="",
            patient=f"{SOURCE}-{label.image.name.partition('_')[0]}",
            scale=_checked_scale(label, entries.get(stem_of(label.image.name))),
        )
        for label in labels
    ]
