"""A label folder: scans.csv, with shapes in ellipses.csv and calipers.csv."""

import csv
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from fetometry.model.anatomy import LINES, MEASURES, Plane
from fetometry.model.errors import UsageError
from fetometry.model.geometry import Ellipse, Floats, Landmarks, Scale, Segment, Shapes
from fetometry.model.vocabulary import Subplane
from fetometry.tables import Row, as_text_cell, read_rows

MODEL_LABELLED = "model-labelled"
"""The source of a shape that a model drew, and that a reviewer accepted unchanged."""
_SCAN_COLUMNS = ("image", "split", "source", "patient", "plane", "subplane", "mm_per_pixel")
_ELLIPSE_NUMBERS = ("cx", "cy", "a", "b", "angle_deg")
_ELLIPSE_COLUMNS = ("image", "structure", *_ELLIPSE_NUMBERS)
_CALIPER_NUMBERS = ("x1", "y1", "x2", "y2")
_CALIPER_COLUMNS = ("image", "measure", *_CALIPER_NUMBERS)
_LINE_OF = {name: each.structure for name, each in MEASURES.items() if each.structure in LINES}
_AXES = ("BPD", "OFD", "TAD", "APAD")
"""Calipers that only repeat an ellipse's axes."""
_LANDMARKS = ("cavum",)
_NOT_VISIBLE = ("0", "0.0", "no", "false")
_IS_MID_BONE = {"": False, "outer": False, "midbone": True}
_MID_BONE_OFFSETS = (0.03, 0.02)
"""Out to the outer skull, along a and along b, as shares of b: see benchmarks/skull_offset.py."""
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}

Choice = TypeVar("Choice", bound=StrEnum)


@dataclass(frozen=True, slots=True)
class Label:
    image: Path
    split: str
    """Empty if the labels have no splits."""
    source: str
    patient: str
    plane: Plane
    subplane: Subplane | None
    scale: Scale | None
    shapes: Shapes
    is_mid_bone: bool = False
    """Whether its head is marked in the middle of the bone, and not on the outer skull."""
    landmarks: Landmarks = field(default_factory=dict)
    edges: dict[str, Floats] = field(default_factory=dict, compare=False)
    """The outlines as they were drawn, where the shapes were fitted to masks or polygons."""

    @property
    def is_model_labelled(self) -> bool:
        return self.source == MODEL_LABELLED

    @property
    def outer_shapes(self) -> Shapes:
        """In the product's convention."""
        head = self.shapes.get("head")
        if not (self.is_mid_bone and isinstance(head, Ellipse)):
            return self.shapes
        along_a, along_b = _MID_BONE_OFFSETS
        a = head.a + along_a * head.b
        b = head.b * (1 + along_b)
        return self.shapes | {"head": Ellipse(head.cx, head.cy, a, b, head.angle_deg)}


def read_labels(
    path: Path, split: str | None, mid_bone_sources: Collection[str] = ()
) -> list[Label]:
    """Read one split, or all if None, from a label folder, or from the path of its scans.csv."""
    table = path / "scans.csv" if path.is_dir() else path
    rows: dict[str, Row] = {}
    for row in _scan_rows(table):
        if _image(row) in rows:
            raise row.fault(f"{_image(row)} is listed twice.")
        rows[_image(row)] = row
    shapes = _read_shapes(table.parent, rows)
    landmarks = _read_landmarks(table.parent, rows)
    mid_bone = set(map(str.lower, mid_bone_sources))
    if unknown := mid_bone - {row.text("source").lower() for row in rows.values()}:
        raise UsageError(f"{table} has no source called {', '.join(unknown)}.")
    labels = []
    for image, row in rows.items():
        label = _label(row, shapes[image], landmarks[image], mid_bone)
        if split is None or label.split == _SPLITS.get(split.lower()):
            if not label.image.is_file():
                raise row.fault(f"there is no image at {label.image}.")
            labels.append(label)
    if not labels:
        raise UsageError(f"{table} has no scans in the split {split!r}.")
    return labels


def _scan_rows(table: Path) -> list[Row]:
    known_columns = dict.fromkeys((*_SCAN_COLUMNS, "skull"), ())
    rows = list(read_rows(table, ("image", "plane"), known_columns))
    has_splits = not all(row.is_blank("split") for row in rows)
    for row in rows:
        if has_splits and not split_called(row.text("split")):
            raise row.fault(f"split should be train, val or test, but is {row.text('split')!r}.")
    return rows


def split_called(name: str) -> str:
    """Empty if the name is no split's."""
    return _SPLITS.get(name.lower(), "")


def splits_in(path: Path) -> set[str]:
    rows = _scan_rows(path / "scans.csv" if path.is_dir() else path)
    return {split_called(row.text("split")) for row in rows} - {""}


def _image(row: Row) -> str:
    return unicodedata.normalize("NFC", row.text("image")).replace("\\", "/")


def _image_path(row: Row) -> Path:
    """macOS stores accents otherwise than spreadsheets do, so a file may be named either way."""
    folder, name = Path(row.path).parent, _image(row)
    decomposed = unicodedata.normalize("NFD", name)
    is_decomposed = decomposed != name and (folder / decomposed).is_file()
    return folder / (decomposed if is_decomposed else name)


def _choice(row: Row, column: str, choices: type[Choice]) -> Choice:
    try:
        return choices(row.text(column).lower())
    except ValueError:
        raise row.fault(
            f"{column} should be one of {', '.join(choices)}, but is {row.text(column)!r}."
        ) from None


def _label(row: Row, shapes: Shapes, landmarks: Landmarks, mid_bone: set[str]) -> Label:
    source = row.text("source").lower()
    skull = re.sub(r"\W|_", "", row.text("skull").lower())
    if skull not in _IS_MID_BONE and not row.is_blank("skull"):
        raise row.fault(f"skull should be outer or mid-bone, but is {row.text('skull')!r}.")
    return Label(
        image=_image_path(row),
        split=split_called(row.text("split")),
        source=source,
        patient=row.text("patient") or _image(row),
        plane=_choice(row, "plane", Plane),
        subplane=None if row.is_blank("subplane") else _choice(row, "subplane", Subplane),
        scale=row.scale("mm_per_pixel"),
        shapes=shapes,
        is_mid_bone=source in mid_bone if row.is_blank("skull") else _IS_MID_BONE[skull],
        landmarks=landmarks,
    )


def _shape_rows(folder: Path) -> Iterator[tuple[Row, str, type[Ellipse | Segment], list[float]]]:
    if (folder / "ellipses.csv").exists():
        for row in read_rows(folder / "ellipses.csv", _ELLIPSE_COLUMNS):
            structure = row.text("structure").lower()
            if structure in ("", *LINES):
                raise row.fault("structure should name a roundish structure, such as head.")
            yield row, structure, Ellipse, [row.number(key) for key in _ELLIPSE_NUMBERS]
    if (folder / "calipers.csv").exists():
        for row in read_rows(folder / "calipers.csv", _CALIPER_COLUMNS):
            ends = [row.number(key) for key in _CALIPER_NUMBERS]
            measure = row.text("measure").upper()
            if measure in _LINE_OF:
                yield row, _LINE_OF[measure], Segment, ends
            elif measure not in _AXES:
                raise row.fault(f"measure should be one of {', '.join((*_LINE_OF, *_AXES))}.")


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


def _read_landmarks(folder: Path, scans: dict[str, Row]) -> dict[str, Landmarks]:
    landmarks: dict[str, Landmarks] = defaultdict(dict)
    for name in _LANDMARKS:
        table = folder / f"{name}.csv"
        if not table.exists():
            continue
        for row in read_rows(table, ("image", "visible", "cx", "cy")):
            if _image(row) not in scans:
                raise row.fault(f"{_image(row)} is not in scans.csv.")
            is_visible = row.text("visible").lower() not in _NOT_VISIBLE
            point = (row.number("cx"), row.number("cy")) if is_visible else None
            landmarks[_image(row)][name] = point
    return landmarks


def _measure_of(line: str) -> str:
    return next(name for name, structure in _LINE_OF.items() if structure == line)


def write_labels(folder: Path, labels: Iterable[Label]) -> None:
    """Write the three tables for images that lie under `folder`, with square pixels."""
    scans: list[tuple[object, ...]] = [_SCAN_COLUMNS]
    ellipses: list[tuple[object, ...]] = [_ELLIPSE_COLUMNS]
    calipers: list[tuple[object, ...]] = [_CALIPER_COLUMNS]
    for label in labels:
        image = as_text_cell(label.image.relative_to(folder).as_posix())
        who = as_text_cell(label.source), as_text_cell(label.patient)
        mm_per_pixel = label.scale.x if label.scale else None
        scans.append((image, label.split, *who, label.plane, label.subplane, mm_per_pixel))
        for structure, shape in label.shapes.items():
            if isinstance(shape, Ellipse):
                ellipses.append((image, structure, *astuple(shape)))
            else:
                calipers.append((image, _measure_of(structure), *astuple(shape)))
    for name, rows in (("scans", scans), ("ellipses", ellipses), ("calipers", calipers)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
