"""Scales that the user gives, and how they meet a header's."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from fetometry.errors import UsageError
from fetometry.geometry import Scale
from fetometry.scans.scan import Pane, Scan
from fetometry.tables import read_rows
from fetometry.vocabulary import ScaleSource

_SPELLINGS = {
    "filename": ("image", "file", "path", "source"),
    "mm_per_pixel": ("pixel size(mm)", "pixel size", "pixel spacing(mm)", "mm/px", "mm/pixel"),
}
_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".dcm")


@dataclass(frozen=True, slots=True)
class GivenScale:
    scale: Scale | None = None
    source: ScaleSource = ScaleSource.FLAG
    ignore_header: bool = False
    conflict: str | None = None

    @classmethod
    def of(
        cls, mm_per_pixel: float | tuple[float, float] | None, ignore_header: bool = False
    ) -> "GivenScale":
        if mm_per_pixel is None:
            return cls(ignore_header=ignore_header)
        pair = mm_per_pixel if isinstance(mm_per_pixel, tuple | list) else (mm_per_pixel,) * 2
        try:
            return cls(Scale(*map(float, pair)), ignore_header=ignore_header)
        except ValueError as error:
            raise UsageError(f"{mm_per_pixel} is no scale: {error}.") from error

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
        header = (
            f"{stated.x:.4g} x {stated.y:.4g} mm" if pane.scale else "pixels that are not square"
        )
        return replace(
            pane,
            conflict=f"The header states {header}, but the {self.source} gives "
            f"{self.scale.x:.4g} x {self.scale.y:.4g} mm per pixel. "
            "Drop the given scale, or add --ignore-header-scale.",
        )


def _parts(name: str) -> tuple[str, ...]:
    # macOS spells accents in file names otherwise than spreadsheets do.
    return PurePosixPath(unicodedata.normalize("NFKC", name).replace("\\", "/").casefold()).parts


def _without_suffix(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(_IMAGE_SUFFIXES) else name


class ScaleTable:
    """Scales by file name. A row may name as many of a file's folders as it needs to."""

    def __init__(self, path: Path) -> None:
        self._rows: dict[tuple[str, ...], dict[str, Scale | None]] = defaultdict(dict)
        for row in read_rows(path, ("filename", "mm_per_pixel"), _SPELLINGS):
            scale, parts = row.scale("mm_per_pixel"), _parts(row.text("filename"))
            if not parts:
                raise row.fault("the file name is missing.")
            if ".." in parts:
                parts = _parts(str((path.parent / row.text("filename")).resolve()))
            if (
                self._rows[*parts[:-1], _without_suffix(parts[-1])].setdefault(parts[-1], scale)
                != scale
            ):
                raise row.fault(f"{row.text('filename')} was listed before with another scale.")
        if not self._rows:
            raise UsageError(f"{path} has no rows below its header.")

    def row_for(self, path: str) -> tuple[tuple[str, ...], set[Scale | None]]:
        """The most specific name that matches an absolute path, and the scales under it."""
        *folders, name = _parts(path)
        for depth in range(len(folders) + 1):
            key = (*folders[depth:], _without_suffix(name))
            if scales := self._rows.get(key):
                # Scans are often converted to another format after their table was made.
                return key, {scales[name]} if name in scales else set(scales.values())
        return (), {None}


class Scales:
    """The scale that the user gives each file of a run: one for all, or from a table."""

    def __init__(
        self,
        mm_per_pixel: float | tuple[float, float] | None = None,
        table: Path | None = None,
        ignore_header: bool = False,
        files: Iterable[str] = (),
    ) -> None:
        if mm_per_pixel is not None and table:
            raise UsageError("Give either --mm-per-pixel or --scales, not both.")
        self._given = GivenScale.of(mm_per_pixel, ignore_header)
        self._table = table and ScaleTable(table)
        # Exports reuse names, so a row that fits files in two folders cannot be trusted for either.
        self._shared_rows: set[tuple[str, ...]] = set()
        if self._table:
            folders: dict[tuple[str, ...], str] = {}
            for path in map(os.path.abspath, files):
                key, folder = self._table.row_for(path)[0], os.path.dirname(path)
                if key and folders.setdefault(key, folder) != folder:
                    self._shared_rows.add(key)

    def for_file(self, path: str) -> GivenScale:
        if not self._table:
            return self._given
        key, scales = self._table.row_for(path)
        if len(scales) > 1 or key in self._shared_rows:
            message = (
                "The scale table's row fits more than one file. Write its folder and suffix too."
            )
            return replace(self._given, conflict=message)
        return replace(self._given, scale=scales.pop(), source=ScaleSource.TABLE)
