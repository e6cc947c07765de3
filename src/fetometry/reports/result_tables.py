"""Results as rows: CSV for spreadsheets, and aligned text for the terminal."""

import csv
import io
from collections.abc import Iterable

from fetometry.biometry import HEADLINE_MEASURES, LENGTHS, RATIOS
from fetometry.results import Result, rounded
from fetometry.tables import as_text_cell

_WITH_INTERVALS = ("HC", "BPD", "OFD", "AC", "FL")
_LEADING = ("source", "frame", "pane", "status", "reason", "plane", "subplane")
_TRAILING = (
    "scale_source",
    "good_frames",
    "review",
    "message",
    "study_uid",
    "image_uid",
    "overlay",
    "engine",
    "model",
    "version",
)
CSV_COLUMNS = (
    *_LEADING,
    *(f"{name}_mm" for name in LENGTHS),
    *RATIOS,
    *(f"{name}_{end}_mm" for name in _WITH_INTERVALS for end in ("low", "high")),
    *(f"{name}_px" for name in LENGTHS),
    *("radius_px", "radius_mm", "confidence", "mm_per_pixel_x", "mm_per_pixel_y", "notes"),
    *_TRAILING,
)
_SOURCE_WIDTH = 34


def csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        as_text_cell(cell) if isinstance(cell, str) else cell for cell in cells
    )
    return line.getvalue()


def csv_header(columns: Iterable[str]) -> str:
    """With a byte-order mark, without which Excel garbles accented names."""
    return "\ufeff" + csv_line(columns)


def csv_row(result: Result) -> str:
    cells: dict[str, object] = {key: getattr(result, key) for key in (*_LEADING, *_TRAILING)}
    cells |= {"confidence": rounded(result.confidence, 4), "notes": " ".join(result.notes)}
    if scale := result.mm_per_pixel:
        cells |= {"mm_per_pixel_x": scale.x, "mm_per_pixel_y": scale.y}
    for name, measurement in result.measurements.items():
        if name in RATIOS:
            cells[name] = rounded(measurement.value, 4)
            continue
        column = name if name in LENGTHS else "radius"
        cells[f"{column}_px"], cells[f"{column}_mm"] = (
            rounded(measurement.px, 2),
            rounded(measurement.mm, 3),
        )
        if measurement.mm and measurement.ci95:
            cells[f"{column}_low_mm"], cells[f"{column}_high_mm"] = measurement.ci95
    return csv_line(map(cells.get, CSV_COLUMNS))


def headline_values(result: Result, interval: bool = True) -> list[str]:
    values = result.measurements
    names = [name for name in HEADLINE_MEASURES if name in values] or list(values)
    return [f"{name.replace('_', ' ')} {values[name].text(interval)}" for name in names]


def printable(text: str) -> str:
    """A file name may hold control codes, which a terminal would obey."""
    return text if text.isprintable() else ascii(text)[1:-1]


TERMINAL_HEADER = f"{'Scan':{_SOURCE_WIDTH}}  {'Plane':8} Result"


def terminal_row(result: Result) -> str:
    source = printable(result.source)
    if result.good_frames or result.frame:
        source += f" frame {result.frame}"
    if result.pane:
        source += f" pane {result.pane}"
    if len(source) > _SOURCE_WIDTH:
        source = f"{source}\n{'':{_SOURCE_WIDTH}}"
    outcome = "   ".join(headline_values(result))
    if result.reason:
        outcome = f"{result.status} ({result.reason}): {result.message}"
    elif result.review:
        outcome += f"   ({result.review})"
    elif all(name.endswith("_radius") for name in result.measurements):
        outcome += "   centre ({:.0f}, {:.0f})".format(*next(iter(result.shapes.values())).centre)
    return f"{source:{_SOURCE_WIDTH}}  {result.plane or '-':8} {outcome}"
