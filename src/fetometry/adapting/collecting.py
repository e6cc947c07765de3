"""A measured export as a site: each result's label and patient, from every source of them."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fetometry.adapting.inputs import LABELLED, InputUse, SiteInput
from fetometry.adapting.progress import Progress
from fetometry.adapting.site import SiteExport
from fetometry.adapting.sorting import input_of, is_scan, stated_input
from fetometry.cohorts.cohort import Cohort
from fetometry.decisions.store import DecisionStore
from fetometry.labels.format import Label, read_labels
from fetometry.labels.patients import ScanOwner, common_folder, patients_of, view_levels
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.geometry import rounded_shapes
from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.vocabulary import Verdict
from fetometry.results import Result

_SHAPE_TABLES = ("ellipses.csv", "calipers.csv")
_NO_LABELS = (
    "No scan has calipers that give an HC, an AC or an FL, and none was corrected in review. "
    "Export the screens on which the operators measured, or correct scans in `fetometry review`."
)
_SHEET_NAMES_NOBODY = (
    "The sheet gives no labelled scan a patient. It needs a column of patient IDs, and one of "
    "folders as they are named under the export."
)
KNOWN_BY_FOLDER = NoticeKind(
    "known-by-folder",
    "Scans with no patient ID count as one woman's for each folder under the export.",
    command="If that is wrong, give --patient-pattern or --visits.",
)
SORTED_BY_VIEW = NoticeKind(
    "sorted-by-view",
    "The folders under the export sort the scans by view, and not by woman. A woman with no "
    "patient ID is then known only if she has a subfolder of the same name in each of them. "
    "Without such subfolders, all those scans count as one woman's.",
    command='If the files\' names tell her, give a --patient-pattern such as "patient[0-9]+".',
)
NOT_IN_SHEET = NoticeKind(
    "not-in-sheet",
    "Labelled scans that the sheet gives no patient, so that their folder stands for her: "
    "{count:,}.",
)


def table_labels(export: Path) -> dict[str, Label]:
    """By each image's absolute path, if the export is a label folder. Its splits are set aside."""
    has_shapes = any((export / name).is_file() for name in _SHAPE_TABLES)
    if not (has_shapes and (export / "scans.csv").is_file()):
        return {}
    return {os.path.abspath(label.image): label for label in read_labels(export, None)}


def _is_redrawn(result: Result, store: DecisionStore | None) -> bool:
    """A finding is also called corrected if only its view or its frame was changed."""
    if store is None or result.review != Verdict.CORRECTED:
        return False
    with suppress(NoMeasurement):
        decisions = store.load_file(result.source).review.decisions
        redrawn = [rounded_shapes(each.shapes) for each in decisions if each.is_redrawn]
        return result.shapes in redrawn
    return False


def _input(result: Result, label: Label | None, store: DecisionStore | None) -> SiteInput:
    is_redrawn = _is_redrawn(result, store)
    is_overruled = is_redrawn or result.review == Verdict.REJECTED
    if label and not label.is_model_labelled and is_scan(result) and not is_overruled:
        stated = stated_input(result, InputUse.TABLE, label.plane, label.outer_shapes)
        if stated.use != InputUse.STANDARD_VIEW or not result.calipers:
            return stated
    return input_of(result, is_redrawn)


def _sheets_patients(cohort: Cohort) -> dict[str, str]:
    """By each file's name, as its results give it."""
    return {
        result.source: match.visit.patient_id or match.visit.pregnancy
        for match in cohort.matches
        if match.visit
        for result in match.results
    }


def _notices(labelled: list[ScanOwner], root: str, has_sheet: bool) -> list[Notice]:
    """On the scans whose patient only a folder tells. A sheet that tells none is a mistake."""
    if has_sheet and not any(owner.stated_patient for owner in labelled):
        raise UsageError(_SHEET_NAMES_NOBODY)
    count = sum(not owner.is_named for owner in labelled)
    if not count:
        return []
    if has_sheet:
        return [NOT_IN_SHEET(count=count)]
    return [SORTED_BY_VIEW() if view_levels(labelled, root) else KNOWN_BY_FOLDER()]


def site_of(
    cohort: Cohort, labels: dict[str, Label], pattern: re.Pattern[str] | None, progress: Progress
) -> SiteExport:
    """Raises `UsageError` if there is no label at all."""
    decisions = cohort.study.decisions
    store = DecisionStore(decisions) if decisions else None
    in_sheet = _sheets_patients(cohort)
    inputs, owners = [], {}
    for index, result in enumerate(cohort.results):
        label = labels.get(os.path.abspath(result.source))
        each = _input(result, label, store)
        inputs.append(each)
        if each.use != InputUse.NOT_A_SCAN:
            patient = in_sheet.get(result.source) or (label.patient if label else "")
            plane = each.plane if each.use in LABELLED else None
            owners[index] = ScanOwner(result.source, result.origin.header, patient, plane)
    labelled = [owner for index, owner in owners.items() if inputs[index].use in LABELLED]
    if not labelled:
        raise UsageError(_NO_LABELS)
    root = common_folder(owner.path for owner in owners.values())
    keys = dict(zip(owners, patients_of(list(owners.values()), root, pattern), strict=True))
    has_sheet = bool(cohort.study.sheet.visits)
    notices = [] if pattern else _notices(labelled, root, has_sheet)
    site = SiteExport.of(inputs, [keys.get(index) for index in range(len(inputs))], progress)
    return replace(site, notices=tuple(notices))
