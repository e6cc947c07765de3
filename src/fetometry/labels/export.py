"""Reviewed scans as a label folder, ready for `fetometry train` and `fetometry evaluate`."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from fetometry.cohorts.study import Study
from fetometry.decisions.decision import Decision
from fetometry.decisions.store import DecisionStore, content_key
from fetometry.engines.holdout import fold_of
from fetometry.labels.format import MODEL_LABELLED, Label, write_labels
from fetometry.labels.patients import (
    ScanOwner,
    checked_pattern,
    common_folder,
    named_by_sheet,
    patients_of,
)
from fetometry.measuring.reviewing import decided_result, screen_of
from fetometry.measuring.scaling import Scales
from fetometry.measuring.screens import Screen
from fetometry.model.anatomy import Plane
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import Scale, transformed
from fetometry.model.vocabulary import Verdict
from fetometry.reports.sheets import table_bytes
from fetometry.scans.reading import read
from fetometry.scans.scan import Picture
from fetometry.screens.redaction import without_text
from fetometry.settings import Settings

_PATIENT_DIGITS, _IMAGE_NAME_DIGITS = 12, 16
_TESTED_ONE_IN = 4
_KEY_COLUMNS = ("image", "patient", "split", "original", "frame", "pane")


@dataclass(frozen=True, slots=True)
class _Exported:
    """A label that has no patient and no split yet."""

    label: Label
    owner: ScanOwner
    content_key: str
    decision: Decision


@dataclass(frozen=True, slots=True)
class LabelExport:
    folder: Path
    key: Path
    """The table from each image to its original. Paths may name patients, so it lies outside."""
    labels: list[Label]

    def text(self) -> str:
        patients = {label.patient for label in self.labels}
        tested = {label.patient for label in self.labels if label.split == "test"}
        lines = [
            f"Labels written to {self.folder}: {len(self.labels)}",
            f"Patients: {len(patients) - len(tested)} to train on, and {len(tested)} to test on.",
            f"The key to the original files is {self.key}. Do not pass it on with the labels.",
        ]
        if len(patients) == 1:
            lines.append("If these scans are of several women, give --patient-pattern.")
        return "\n".join(lines)


def _label(screen: Screen, decision: Decision, image: Path, identify: bool) -> Label:
    result = decided_result(decision, screen)
    if not identify:
        picture = screen.picture
        redacted = without_text(picture.grey, rgb=picture.rgb() if picture.rgb else None)
        screen = replace(screen, picture=Picture(redacted))
    view, to_view = screen.view(screen.panes[result.pane])
    image.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(view).save(image)
    scale = None
    if result.mm_per_pixel:
        mm_per_pixel = result.mm_per_pixel.x / float(to_view[0, 0])
        scale = Scale(mm_per_pixel, mm_per_pixel)
    # A shape that nobody has moved is the model's own, and the label says so.
    is_by_reviewer = decision.is_redrawn or (decision.is_changed and not decision.shapes)
    return Label(
        image,
        split="",
        source="review-corrected" if is_by_reviewer else MODEL_LABELLED,
        patient="",
        plane=decision.plane,
        subplane=None,
        scale=scale,
        shapes=transformed(decision.shapes, to_view),
    )


def _is_a_label(decision: Decision) -> bool:
    is_passed = decision.verdict in (Verdict.ACCEPTED, Verdict.CORRECTED)
    return is_passed and bool(decision.shapes or decision.plane == Plane.OTHER)


def _exported(
    paths: Iterable[str],
    store: DecisionStore,
    scales: Scales,
    settings: Settings,
    folder: Path,
    identify: bool,
) -> Iterator[_Exported]:
    done = set()
    for path in paths:
        try:
            key = content_key(path)
        except NoMeasurement:
            continue
        review = store.load_file(path, key).review
        kept = [decision for decision in review.decisions if _is_a_label(decision)]
        if key in done or not kept:
            continue
        done.add(key)
        scan = scales.for_file(str(Path(path).absolute())).applied(read(path))
        for number, decision in enumerate(kept):
            screen = screen_of(scan, decision.frame, decision.shapes, review, settings)
            image = folder / "images" / f"{key[:_IMAGE_NAME_DIGITS]}-{number}.png"
            label = _label(screen, decision, image, identify)
            owner = ScanOwner(path, scan.header, plane=label.plane if label.shapes else None)
            yield _Exported(label, owner, key, decision)


def _tested(patients: set[str], corrected: set[str]) -> set[str]:
    """The patients of the test split.

    A woman's split follows from her key, so it is the same in every export. One is moved only if
    a split would otherwise have no corrected scan.
    """
    tested = {patient for patient in patients if fold_of(patient, _TESTED_ONE_IN) == 0}
    needed = corrected or patients
    if tested.issuperset(needed):
        tested.remove(min(needed))
    elif tested.isdisjoint(needed) and len(needed) > 1:
        tested.add(min(needed))
    return tested


def _with_patients(exported: list[_Exported], patients: list[str]) -> list[Label]:
    """A patient is named after one of her images, since her ID could be guessed from its hash."""
    names: dict[str, str] = {}
    corrected = set()
    for each, patient in zip(exported, patients, strict=True):
        names.setdefault(patient, each.content_key[:_PATIENT_DIGITS])
        if each.label.shapes and not each.label.is_model_labelled:
            corrected.add(patient)
    tested = _tested(set(patients), corrected)
    return [
        replace(each.label, patient=names[patient], split="test" if patient in tested else "train")
        for each, patient in zip(exported, patients, strict=True)
    ]


def _key_table(exported: list[_Exported], labels: list[Label], folder: Path) -> bytes:
    rows = []
    for each, label in zip(exported, labels, strict=True):
        image = label.image.relative_to(folder).as_posix()
        original = os.path.abspath(each.owner.path), each.decision.frame, each.decision.pane
        rows.append((image, label.patient, label.split, *original))
    return table_bytes(_KEY_COLUMNS, rows)


def export_labels(
    paths: Iterable[str],
    store: DecisionStore,
    scales: Scales,
    settings: Settings,
    folder: Path,
    identify: bool = False,
    patient_pattern: str | None = None,
    study: Study | None = None,
) -> LabelExport:
    """Write each accepted or corrected finding with its pane's image, split by patient.

    `paths` are all the scans, reviewed or not, as their folders tell whose they are. So does the
    sheet of a `study`. Text on the images is blacked out, unless `identify` is set.
    """
    key = folder.absolute().with_name(f"{folder.absolute().name}-key.csv")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{folder} exists. Export to a new folder.")
    if key.exists():
        raise UsageError(f"{key} exists, and is another export's key. Export to a new folder.")
    listed = list(paths)
    pattern = checked_pattern(patient_pattern)
    try:
        exported = list(_exported(listed, store, scales, settings, folder, identify))
        if not exported:
            raise UsageError("None of these scans has been accepted or corrected yet.")
        owners = [each.owner for each in exported]
        if study:
            owners = named_by_sheet(owners, study)
        patients = patients_of(owners, common_folder(listed), pattern)
    except UsageError:
        shutil.rmtree(folder / "images", ignore_errors=True)  # So that the same folder will do.
        raise
    labels = _with_patients(exported, patients)
    write_labels(folder, labels)
    key.write_bytes(_key_table(exported, labels, folder))
    return LabelExport(folder, key, labels)
