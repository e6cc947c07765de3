"""COCO's instances and keypoints: polygons, run lengths, or a bone's two ends."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from fetometry.labels.importing.drawings import (
    AnnotatedImage,
    Drawing,
    Figure,
    Painted,
    Polygons,
    Polyline,
    check_size,
    points_of,
)
from fetometry.labels.importing.folder import LabelFolder
from fetometry.labels.importing.image_files import ImageIndex
from fetometry.labels.importing.names import words_of
from fetometry.labels.importing.tracing import ImageSize, mask_of_runs
from fetometry.model.anatomy import LINES
from fetometry.model.errors import UsageError

_FIRST_CHARACTER = ord("0")
_CHUNK_BITS = 5
_CHUNK, _SIGN, _MORE = 0b011111, 0b010000, 0b100000
_ABSOLUTE_RUNS = 3
"""Each later run is stored as its difference from the last run of the same kind."""
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_Id = int | str


class _RunLengths(Struct):
    counts: list[int] | str
    size: tuple[int, int]
    """Rows and columns."""


class _CocoImage(Struct):
    id: _Id
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(Struct):
    id: _Id
    name: str


class _Annotation(Struct):
    image_id: _Id
    category_id: _Id
    segmentation: list[list[float] | float] | _RunLengths | None = None
    keypoints: list[float] | None = None
    attributes: dict[str, Any] | list[Any] | None = None

    def has(self, attribute: str) -> bool:
        return isinstance(self.attributes, dict) and self.attributes.get(attribute) is True


class _CocoFile(Struct):
    images: list[_CocoImage]
    annotations: list[_Annotation]
    categories: list[_Category]


def is_coco(path: Path) -> bool:
    content = path.read_bytes()
    return all(key in content for key in (b'"images"', b'"annotations"', b'"categories"'))


def _runs_of(text: str) -> list[int]:
    """COCO packs each number into characters of five bits, the lowest first."""
    runs: list[int] = []
    number = bits = 0
    for character in text:
        code = ord(character) - _FIRST_CHARACTER
        number |= (code & _CHUNK) << bits
        bits += _CHUNK_BITS
        if code & _MORE:
            continue
        if code & _SIGN:
            number -= 1 << bits
        if len(runs) >= _ABSOLUTE_RUNS:
            number += runs[-2]
        runs.append(number)
        number = bits = 0
    return runs


def _painted(encoded: _RunLengths, size: ImageSize) -> Painted:
    rows, columns = encoded.size
    check_size((columns, rows), size)
    runs = _runs_of(encoded.counts) if isinstance(encoded.counts, str) else encoded.counts
    return Painted(mask_of_runs(runs, columns, rows).T)  # COCO goes column by column.


def _marked_ends(keypoints: list[float]) -> Polyline | None:
    """Keypoints come as x, y and a flag that is 0 for one that was not marked."""
    triples = zip(keypoints[::3], keypoints[1::3], keypoints[2::3], strict=False)
    marked = [(x, y) for x, y, is_marked in triples if is_marked]
    return Polyline(points_of(chain(*marked))) if marked else None


def _figure(annotation: _Annotation, structure: str, size: ImageSize) -> Figure | None:
    segmentation = annotation.segmentation
    ends = _marked_ends(annotation.keypoints or []) if structure in LINES else None
    if ends and (len(ends.points) > 1 or not segmentation):
        return ends
    if isinstance(segmentation, _RunLengths):
        return _painted(segmentation, size)
    polygons = [each for each in segmentation or () if isinstance(each, list)]
    # Some tools leave out the outer list of a single polygon.
    bare_polygon = [each for each in segmentation or () if not isinstance(each, list)]
    pieces = [points_of(polygon) for polygon in (*polygons, bare_polygon) if polygon]
    return Polygons(pieces) if pieces else None


def _drawings(
    image: _CocoImage, known: list[tuple[str, _Annotation]], size: ImageSize
) -> Iterator[Drawing]:
    if image.width and image.height:
        check_size((image.width, image.height), size)
    for structure, annotation in known:
        yield Drawing(
            structure,
            _figure(annotation, structure, size),
            is_by_model=annotation.has("model_labelled"),
            is_forced=annotation.has("forced"),
        )


def _decoded(path: Path) -> _CocoFile:
    content = path.read_bytes().removeprefix(_BYTE_ORDER_MARK)
    try:
        coco = msgspec.json.decode(content, type=_CocoFile, strict=False)
    except msgspec.DecodeError as error:
        raise UsageError(f"{path} is not a COCO file of images and annotations: {error}.") from None
    if len({str(image.id) for image in coco.images}) < len(coco.images):
        raise UsageError(f"{path} gives two images the same id.")
    return coco


def read_coco(path: Path, folder: LabelFolder) -> Iterator[AnnotatedImage]:
    coco = _decoded(path)
    class_names = {str(category.id): category.name for category in coco.categories}
    known = defaultdict(list)
    for annotation in coco.annotations:
        category_id = str(annotation.category_id)
        if structure := folder.structure(class_names.get(category_id, category_id)):
            known[str(annotation.image_id)].append((structure, annotation))
    listed = {str(image.id) for image in coco.images}
    if strays := sum(str(each.image_id) not in listed for each in coco.annotations):
        folder.remarks.append(f"Annotations in {path} whose image_id is no image's: {strays:,}.")
    index = ImageIndex(folder.images)
    # instances_val2017.json goes with the folder val2017, and instances_default.json with default.
    *_, subset = path.stem.casefold().split("_")
    hints = [subset, *words_of(path.stem)]
    for image in coco.images:
        file = index.find(image.file_name, path, hints)
        drawings = partial(_drawings, image, known[str(image.id)])
        yield AnnotatedImage(image.file_name, file, drawings, folder.split_of(file, path))
