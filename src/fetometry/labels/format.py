"""A label folder: scans.csv, with shapes in ellipses.csv and calipers.csv."""

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from fetometry.errors import UsageError
from fetometry.geometry import Ellipse, Scale, Segment, Shapes
from fetometry.tables import Row, as_text_cell, read_rows
from fetometry.vocabulary import Plane, Subplane

_SCAN_COLUMNS = ("image", "split", "source", "patient", "plane", "subplane", "mm_per_pixel")
_ELLIPSE_COLUMNS = ("image", "structure", "cx", "cy", "a", "b", "angle_deg")
_CALIPER_COLUMNS = ("image", "measure", "x1", "y1", "x2", "y2")
_CALIPERS = ("FL", "BPD", "OFD", "TAD", "APAD")
_SPLITS = {"train": "train", "training": "train", "test": "test", "val": "val", "validation": "val"}

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True, slots=True)
class Label:
    image: Path
    split: str
    source: str
    patient: str
    plane: Plane
    subplane: Subplane | None
    scale: Scale | None
    shapes: Shapes


def read_labels(path: Path, split: str) -> list[Label]:
    """Read one split from a label folder, or from the path of its scans.csv."""
    table = path / "scans.csv" if path.is_dir() else path
    rows: dict[str, Row] = {}
    for row in read_rows(table, ("image", "split", "plane"), dict.fromkeys(_SCAN_COLUMNS, ())):
        if rows.setdefault(_image(row), row) is not row:
            raise row.fault(f"{_image(row)} is listed twice.")
    shapes = _read_shapes(table.parent, rows)
    labels = []
    for image, row in rows.items():
        label = _label(row, shapes[image])
        if label.split == _SPLITS.get(split.lower()):
            if not label.image.is_file():
                raise row.fault(f"there is no image at {label.image}.")
            labels.append(label)
    if not labels:
        raise UsageError(f"{table} has no scans in the split {split!r}.")
    return labels


def _image(row: Row) -> str:
    return row.text("image").replace("\\", "/")


def _choice(row: Row, column: str, choices: type[Choice]) -> Choice:
    try:
        return choices(row.text(column).lower())
    except ValueError:
        raise row.fault(
            f"{column} should be one of {', '.join(choices)}, but is {row.text(column)!r}."
        ) from None


def _label(row: Row, shapes: Shapes) -> Label:
    split = _SPLITS.get(row.text("split").lower())
    if split is None:
        raise row.fault(f"split should be train, val or test, but is {row.text('split')!r}.")
    return Label(
        image=row.path.parent / _image(row),
        split=split,
        source=row.text("source").lower(),
        patient=row.text("patient") or _image(row),
        plane=_choice(row, "plane", Plane),
        subplane=None if row.is_blank("subplane") else _choice(row, "subplane", Subplane),
        scale=row.scale("mm_per_pixel"),
        shapes=shapes,
    )


def _shape_rows(folder: Path) -> Iterator[tuple[Row, str, type[Ellipse | Segment], list[float]]]:
    if (folder / "ellipses.csv").exists():
        for row in read_rows(folder / "ellipses.csv", _ELLIPSE_COLUMNS):
            structure = row.text("structure").lower()
            if structure in ("", "femur"):
                raise row.fault("structure should name a roundish structure, such as head.")
            yield row, structure, Ellipse, [row.number(key) for key in _ELLIPSE_COLUMNS[2:]]
    if (folder / "calipers.csv").exists():
        for row in read_rows(folder / "calipers.csv", _CALIPER_COLUMNS):
            ends = [row.number(key) for key in _CALIPER_COLUMNS[2:]]
            if row.text("measure").upper() not in _CALIPERS:
                raise row.fault(f"measure should be one of {', '.join(_CALIPERS)}.")
            # The other calipers only repeat an ellipse's axes.
            if row.text("measure").upper() == "FL":
                yield row, "femur", Segment, ends


def _read_shapes(folder: Path, scans: dict[str, Row]) -> dict[str, Shapes]:
    shapes: dict[str, Shapes] = defaultdict(dict)
    for row, structure, kind, values in _shape_rows(folder):
        image = _image(row)
        if image not in scans:
            raise row.fault(f"{image} is not in scans.csv.")
        if structure in shapes[image]:
            raise row.fault(f"{image} already has a {structure}.")
        try:
            shapes[image][structure] = kind(*values)
        except ValueError as error:
            raise row.fault(f"{error}.") from error
    return shapes


def write_labels(folder: Path, labels: Iterable[Label]) -> None:
    """Write the three tables for images that lie under `folder`, with square pixels."""
    scans: list[tuple[object, ...]] = [_SCAN_COLUMNS]
    ellipses: list[tuple[object, ...]] = [_ELLIPSE_COLUMNS]
    calipers: list[tuple[object, ...]] = [_CALIPER_COLUMNS]
    for label in labels:
        image = as_text_cell(label.image.relative_to(folder).as_posix())
        who = as_text_cell(label.source), as_text_cell(label.patient)
        mm_per_pixel = label.scale and label.scale.x
        scans.append((image, label.split, *who, label.plane, label.subplane, mm_per_pixel))
        for structure, shape in label.shapes.items():
            if isinstance(shape, Ellipse):
                ellipses.append((image, structure, *astuple(shape)))
            else:
                calipers.append((image, "FL", *astuple(shape)))
    for name, rows in (("scans", scans), ("ellipses", ellipses), ("calipers", calipers)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
