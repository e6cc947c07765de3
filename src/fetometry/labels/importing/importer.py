"""Telling which format a path holds, and reading all of its labels."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from fetometry.labels.format import Label
from fetometry.labels.importing import hc18
from fetometry.labels.importing.coco import is_coco, read_coco
from fetometry.labels.importing.cvat import is_cvat, read_cvat
from fetometry.labels.importing.drawings import AnnotatedImage, label_of
from fetometry.labels.importing.folder import LabelFolder
from fetometry.labels.importing.image_files import IMAGE_SUFFIXES, files_under
from fetometry.labels.importing.masks import find_masks, read_masks
from fetometry.labels.importing.names import Classes
from fetometry.labels.importing.tracing import UnusableLabel
from fetometry.model.anatomy import Plane
from fetometry.model.errors import UsageError

_ANNOTATIONS_FOLDER = "annotations"
_PATIENT_IN_NAME = re.compile(r"patient[-_ ]?\d+", re.IGNORECASE)
_CLASSES_SHOWN = 8
_FORMATS = (
    "a folder with scans.csv, HC18's training_set, a folder of images with masks, a COCO file or "
    "a CVAT file"
)


class UnusedScan(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True, slots=True)
class LabelSet:
    labels: list[Label]
    unused: list[UnusedScan] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    """For the user, on how the labels were read."""


def _cautions(labels: list[Label]) -> list[str]:
    shapeless = [each.image for each in labels if each.plane != Plane.OTHER and not each.shapes]
    if not shapeless:
        return []
    return [
        "Scans with a view but no shape, as a box or a tag gives, so that only their view is used: "
        f"{len(shapeless):,}, such as {shapeless[0]}."
    ]


def _labelled(annotated: Iterable[AnnotatedImage], source: str) -> LabelSet:
    by_image: dict[Path, list[Label]] = {}
    unused = []
    for each in annotated:
        try:
            label = label_of(each, source)
        except UnusableLabel as fault:
            unused.append(UnusedScan(each.name, str(fault)))
            continue
        patient = _PATIENT_IN_NAME.search(label.image.name)
        if patient:
            label = replace(label, patient=patient[0].lower())
        by_image.setdefault(label.image, []).append(label)
    labels = []
    for image, (label, *others) in by_image.items():
        if others:
            unused.append(UnusedScan(str(image), "It is labelled twice. Give one file of labels."))
        else:
            labels.append(label)
    return LabelSet(labels, unused, _cautions(labels))


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def _annotations_in(files: list[Path], folder: LabelFolder) -> Iterator[AnnotatedImage]:
    for file in files:
        read = read_coco if _is_json(file) else read_cvat
        yield from read(file, folder)


def _from_annotations(files: list[Path], folder: LabelFolder) -> LabelSet:
    source = "coco" if _is_json(files[0]) else "cvat"
    imported = _labelled(_annotations_in(files, folder), source)
    imported.remarks.insert(0, f"Read as {source.upper()}: {', '.join(map(str, files))}.")
    return imported


def _from_hc18(folder: LabelFolder, outlines: list[Path], table: Path | None) -> LabelSet:
    """Only the folders with outlines count, since the test set's scans have the same names."""
    outlined_folders = {outline.parent for outline in outlines}
    images = [image for image in folder.images if image.parent in outlined_folders]
    folder = replace(
        folder, images=images or folder.images, classes=Classes(of_unnamed_masks="head")
    )
    masks, scans = find_masks(folder)
    imported = _labelled(read_masks(masks, scans, folder), hc18.SOURCE)
    table = table or hc18.find_table(folder.root)
    labels = hc18.with_exams_and_scales(imported.labels, table)
    unscaled = [label.image.name for label in labels if label.scale is None]
    if table is None:
        remarks = ["Read as HC18. Its table was not found, so there are no millimetres."]
    else:
        remarks = [f"Read as HC18, with the scales in {table}."]
    if table and unscaled:
        remarks.append(
            f"Scans with no millimetres, since the table lacks them or its head circumference is "
            f"not that of their outline: {len(unscaled):,}, such as {unscaled[0]}. "
            "Check that the table is the one that was published with them."
        )
    return LabelSet(labels, imported.unused, remarks)


def _from_masks(folder: LabelFolder) -> LabelSet:
    masks, scans = find_masks(folder)
    if not masks:
        raise UsageError(f"No labels were found in {folder.root}. Give {_FORMATS}.")
    imported = _labelled(read_masks(masks, scans, folder), "masks")
    imported.remarks.insert(0, f"Read as masks, such as {masks[0].path}.")
    return imported


def _with_scales(imported: LabelSet, table: Path | None) -> LabelSet:
    if table is None:
        return imported
    from fetometry.measuring.scaling import Scales

    scales = Scales(table=table, files=[str(label.image) for label in imported.labels])
    labels = []
    for label in imported.labels:
        given = scales.for_file(str(label.image.absolute()))
        labels.append(replace(label, scale=given.scale or label.scale))
    if unscaled := [label.image for label in labels if label.scale is None]:
        remark = f"Scans that {table} gives no scale: {len(unscaled):,}, such as {unscaled[0]}."
        imported.remarks.append(remark)
    return replace(imported, labels=labels)


def _is_annotations(path: Path) -> bool:
    return is_coco(path) if _is_json(path) else is_cvat(path)


def _unknown_classes_remark(folder: LabelFolder) -> str:
    commonest = folder.unknown_classes.most_common(_CLASSES_SHOWN)
    listed = ", ".join(f"{name!r} ({count:,})" for name, count in commonest)
    example, _ = commonest[0]
    return (
        f"Classes that were left aside: {listed}. "
        f"If one is a whole structure, say which, as in --classes '{example}=NAME'."
    )


def _images_with(path: Path) -> list[Path]:
    """COCO keeps its images beside the folder of its annotations, and not in it."""
    folder = path if path.is_dir() else path.parent
    images = files_under(folder, IMAGE_SUFFIXES)
    if not images and folder.absolute().name.lower() == _ANNOTATIONS_FOLDER:
        return files_under(folder.absolute().parent, IMAGE_SUFFIXES)
    return images


def import_labels(
    path: Path, classes: Classes, images: Path | None = None, scales: Path | None = None
) -> LabelSet:
    """Read every split of a folder, of a COCO or CVAT file, or of the folder of HC18's table."""
    suffix = path.suffix.lower()
    if path.is_file() and suffix == ".csv":
        path, scales = path.parent, path
    elif path.is_file() and suffix not in (".json", ".xml"):
        raise UsageError(f"{path} is not a file of labels. Unpack any zip, and give {_FORMATS}.")
    if images and not images.is_dir():
        raise UsageError(f"There is no folder of images at {images}.")
    folder = LabelFolder(path, _images_with(images or path), classes)
    if outlines := [file for file in files_under(path, IMAGE_SUFFIXES) if hc18.is_outline(file)]:
        return _from_hc18(folder, outlines, scales)
    files = [path]
    if path.is_dir():
        files = list(filter(_is_annotations, files_under(path, (".json", ".xml"))))
    imported = _from_annotations(files, folder) if files else _from_masks(folder)
    imported.remarks.extend(folder.remarks)
    if folder.unknown_classes:
        imported.remarks.append(_unknown_classes_remark(folder))
    return _with_scales(imported, scales)
