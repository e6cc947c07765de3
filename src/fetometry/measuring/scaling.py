"""Scales that the user gives, and how they meet a header's."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fetometry.model import scan_notices
from fetometry.model.arguments import positive_number
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Scale
from fetometry.model.notices import Notice
from fetometry.model.vocabulary import ScaleSource
from fetometry.scans.scan import Pane, Scan
from fetometry.tables import path_parts, read_rows

_SPELLINGS = {
    "filename": ("image", "file", "path"),
    "mm_per_pixel": ("pixel size(mm)", "pixel size", "pixel spacing(mm)", "mm/px", "mm/pixel"),
}
_RIVALS_KEPT = 32
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif", ".dcm")


@dataclass(frozen=True, slots=True)
class GivenScale:
    scale: Scale | None = None
    source: ScaleSource = ScaleSource.FLAG
    ignore_header: bool = False
    conflict: Notice | None = None

    @classmethod
    def of(
        cls, mm_per_pixel: float | tuple[float, float] | None, ignore_header: bool = False
    ) -> "GivenScale":
        given: Any = mm_per_pixel
        is_pair = isinstance(given, tuple | list | np.ndarray) and np.shape(given) == (2,)
        pair: Any = given if is_pair else (given, given)
        across, down = (positive_number(each, "The scale in mm per pixel") for each in pair)
        return cls(Scale(across, down) if across and down else None, ignore_header=ignore_header)

    def applied(self, scan: Scan) -> Scan:
        return replace(scan, panes=tuple(map(self._reconciled, scan.panes)))

    def _reconciled(self, pane: Pane) -> Pane:
        if self.ignore_header:
            aspect = 1.0 if self.scale else pane.aspect
            pane = Pane(pane.box, pixel_aspect=aspect, is_scan_region=pane.is_scan_region)
        if self.scale is None:
            return replace(pane, conflict=pane.conflict or self.conflict)
        stated = pane.scale or Scale(self.scale.x, self.scale.x * pane.aspect)
        says_nothing = pane.scale is None and pane.aspect == 1
        if says_nothing or stated.agrees_with(self.scale):
            return pane if pane.scale else replace(pane, scale=self.scale, scale_source=self.source)
        given = {"source": self.source, "given_x": self.scale.x, "given_y": self.scale.y}
        if pane.scale:
            header = {"header_x": stated.x, "header_y": stated.y}
            return replace(pane, conflict=scan_notices.GIVEN_AGAINST_HEADER(**header, **given))
        conflict = scan_notices.GIVEN_AGAINST_ASPECT(aspect=pane.aspect, **given)
        return replace(pane, conflict=conflict)


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_IMAGE_SUFFIXES) else name


def _name_of(path: str) -> str:
    return path_parts(path)[-1]


def _files_beside(path: str, names: Iterable[str]) -> list[str]:
    """Those that differ from `path` only in having the suffix of one of the names."""
    stem = os.path.splitext(path)[0]
    suffixes = [os.path.splitext(name)[1] for name in names]
    paths = (stem + suffix for each in suffixes for suffix in (each, each.upper()))
    return list(filter(os.path.isfile, paths))


class ScaleTable:
    """Scales by file name. A row may name as many of a file's folders as it needs to."""

    def __init__(self, path: Path) -> None:
        self._rows: dict[tuple[str, ...], dict[str, Scale | None]] = defaultdict(dict)
        for row in read_rows(
            path, ("filename", "mm_per_pixel"), _SPELLINGS, {"filename": "source"}
        ):
            scale, parts = row.scale("mm_per_pixel"), path_parts(row.text("filename"))
            if not parts:
                raise row.fault("the file name is missing.")
            if ".." in parts:
                parts = path_parts(str((path.parent / row.text("filename")).resolve()))
            *folders, name = parts
            scales = self._rows[*folders, _without_suffix(name)]
            if scales.setdefault(name, scale) != scale:
                raise row.fault(f"{row.text('filename')} was listed before with another scale.")
        if not self._rows:
            raise UsageError(f"{path} has no rows below its header.")

    def row_for(self, path: str) -> tuple[tuple[str, ...], dict[str, Scale | None]]:
        """The most specific name, less its suffix, that matches an absolute path, and its rows."""
        *folders, name = path_parts(path)
        for depth in range(len(folders) + 1):
            key = (*folders[depth:], _without_suffix(name))
            if scales := self._rows.get(key):
                return key, scales
        return (), {}


class Scales:
    """The scale that the user gives each file of a run: one for all, or from a table."""

    def __init__(
        self,
        mm_per_pixel: float | tuple[float, float] | None = None,
        table: Path | None = None,
        ignore_header: bool = False,
        files: Iterable[str] = (),
    ) -> None:
        self._given = GivenScale.of(mm_per_pixel, ignore_header)
        if self._given.scale and table:
            raise UsageError("Give either --mm-per-pixel or --scales, not both.")
        self._table = ScaleTable(table) if table else None
        self._fitting: dict[tuple[str, ...], set[str]] = defaultdict(set)
        if self._table is None:
            return
        for path in map(os.path.abspath, files):
            key, _ = self._table.row_for(path)
            if key and len(self._fitting[key]) < _RIVALS_KEPT:
                self._fitting[key].add(path)

    def for_file(self, path: str) -> GivenScale:
        if not self._table:
            return self._given
        key, rows = self._table.row_for(path)
        name, fitting = _name_of(path), {path, *self._fitting.get(key, ())}
        if name in rows:
            scales = {rows[name]}
            rivals = {each for each in fitting if _name_of(each) == name}
        else:
            # Scans may be converted after their table was made, but a row's own file comes first.
            present = {_name_of(each) for each in (*fitting, *_files_beside(path, rows))}
            scales = {scale for row_name, scale in rows.items() if row_name not in present}
            rivals = {each for each in fitting if _name_of(each) not in rows}
        # Exports reuse names, so a row that fits two files cannot be trusted for either.
        if len(scales) > 1 or (scales and len(rivals) > 1):
            return replace(self._given, conflict=scan_notices.ROW_FITS_SEVERAL_FILES())
        return replace(self._given, scale=next(iter(scales), None), source=ScaleSource.TABLE)
