"""Results as rows: CSV for spreadsheets, and aligned text for the terminal."""

from collections.abc import Sequence

from fetometry.model.anatomy import EXAM_LENGTHS, HEADLINE_MEASURES, LENGTHS, RATIOS
from fetometry.model.observations import WEAKNESSES
from fetometry.model.vocabulary import Criterion
from fetometry.reports.sheets import csv_line, printable
from fetometry.results import Candidate, Result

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
    *(f"{name}_{end}_mm" for name in EXAM_LENGTHS for end in ("low", "high")),
    *(f"{name}_px" for name in LENGTHS),
    *("radius_px", "radius_mm", "confidence", "mm_per_pixel_x", "mm_per_pixel_y", "notes"),
    *_TRAILING,
    "doubtful",
    *Criterion,
    "fetus",
    "candidate_plane",
)
_FORCED_LENGTH_COLUMNS = [f"forced_{name}_{unit}" for unit in ("mm", "px") for name in LENGTHS]
FORCED_COLUMNS = ("forced_plane", *_FORCED_LENGTH_COLUMNS, *(f"forced_{name}" for name in RATIOS))
"""Only a run with guesses has these. A guess never stands in a measurement's own column."""
_SHORTFALLS = {
    Criterion.MAGNIFIED: "it could be more magnified",
    Criterion.LEVEL: "the femur is steep",
    Criterion.CLEAR_ENDS: "the femur's ends are unclear",
    Criterion.NO_CEREBELLUM: "the cerebellum shows",
    Criterion.CAVUM_SEEN: "the cavum is not seen",
}
_SOURCE_WIDTH = 34
_PLANE_WIDTH = 8


def csv_cells(result: Result) -> dict[str, object]:
    cells: dict[str, object] = {key: getattr(result, key) for key in (*_LEADING, *_TRAILING)}
    cells |= {
        "confidence": result.confidence,
        "fetus": result.fetus,
        "notes": " ".join(result.notes),
    }
    if result.candidate:
        cells["candidate_plane"] = result.candidate.plane
    if result.measurements:
        cells.update(result.quality.items(), doubtful=result.doubtful)
    if scale := result.mm_per_pixel:
        cells |= {"mm_per_pixel_x": scale.x, "mm_per_pixel_y": scale.y}
    for name, measurement in result.measurements.items():
        if name in RATIOS:
            cells[name] = measurement.value
            continue
        column = name if name in LENGTHS else "radius"
        cells[f"{column}_px"] = measurement.px
        cells[f"{column}_mm"] = measurement.mm
        if measurement.mm and measurement.ci95:
            cells[f"{column}_low_mm"], cells[f"{column}_high_mm"] = measurement.ci95
    return cells


def _forced_cells(guess: Candidate) -> dict[str, object]:
    cells: dict[str, object] = {"forced_plane": guess.plane}
    for name, measurement in guess.measurements.items():
        cells[f"forced_{name}"] = measurement.value
        cells[f"forced_{name}_px"] = measurement.px
        cells[f"forced_{name}_mm"] = measurement.mm
    return cells


def csv_row(result: Result, columns: Sequence[str] = CSV_COLUMNS) -> str:
    cells = csv_cells(result)
    if result.forced:
        cells |= _forced_cells(result.forced)
    return csv_line(map(cells.get, columns))


def headline_values(result: Result | Candidate, interval: bool = True) -> list[str]:
    values = result.measurements
    names = [name for name in HEADLINE_MEASURES if name in values] or list(values)
    return [f"{name.replace('_', ' ')} {values[name].text(interval)}" for name in names]


def quality_text(result: Result) -> str:
    """The criteria of a good image that it does not meet. Empty if it meets them all."""
    shortfalls = [_SHORTFALLS[name] for name, is_met in result.quality.items() if not is_met]
    return f"Image quality: {', '.join(shortfalls)}." if shortfalls else ""


def main_value(result: Result) -> str:
    """Such as `HC 175.0 mm`."""
    first, *_ = headline_values(result, interval=False)
    return first


TERMINAL_HEADER = f"{'Scan':{_SOURCE_WIDTH}}  {'Plane':{_PLANE_WIDTH}} Result"


def _outcome_text(result: Result) -> str:
    if result.reason:
        refusal = f"{result.status} ({result.reason}): {result.message}"
        if not result.forced:
            return refusal
        guess = "   ".join([result.forced.plane, *headline_values(result.forced)])
        indent = f"{'':{_SOURCE_WIDTH}}  {'':{_PLANE_WIDTH}}"
        return f"{refusal}\n{indent} forced guess, not to be trusted: {guess}"
    values = "   ".join(headline_values(result))
    if remark := result.review or WEAKNESSES.get(result.rank):
        return f"{values}   ({remark})"
    is_only_located = all(name.endswith("_radius") for name in result.measurements)
    if is_only_located:
        x, y = next(iter(result.shapes.values())).centre
        return f"{values}   centre ({x:.0f}, {y:.0f})"
    return values


def terminal_row(result: Result) -> str:
    source = printable(result.source)
    if result.good_frames or result.frame:
        source += f" frame {result.frame}"
    if result.pane:
        source += f" pane {result.pane}"
    if len(source) > _SOURCE_WIDTH:
        source = f"{source}\n{'':{_SOURCE_WIDTH}}"
    plane = result.plane or "-"
    return f"{source:{_SOURCE_WIDTH}}  {plane:{_PLANE_WIDTH}} {_outcome_text(result)}"
