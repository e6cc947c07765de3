"""An exam as a DICOM Comprehensive SR, in the study of the images that were measured."""

import io
from collections.abc import Iterable, Sequence

import highdicom as hd
from highdicom import sr
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.exams.exam import Exam
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import MANUFACTURER, VERSION
from fetometry.reports import sr_content
from fetometry.reports.sr_items import (
    CONTAINS,
    CONTEXT,
    MODIFIER,
    Item,
    container,
    image,
    with_children,
)

DCM = codes.DCM
_FETUS_ID = Code("11951-1", "LN", "Fetus ID")
_DEVICE_UID = "2.25.183467150624517931860274412395068217743"
_REQUIRED_OF_IMAGES = {"StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"}
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def image_elements(exams: Sequence[Exam]) -> list[dict[str, str]]:
    """Each image's attributes as they were when it was measured."""
    images = {}
    for result in (result for exam in exams for result in exam.results if result.was_examined):
        header = result.origin.header
        if header and header.elements.keys() >= _REQUIRED_OF_IMAGES:
            images[header.elements["SOPInstanceUID"]] = header.elements
        elif header is None and result.image_uid:
            raise UsageError(
                "Results read back from JSON do not know their patient. Measure again."
            )
        elif result.measurements:
            raise UsageError(
                f"An SR joins its images' DICOM study, but {result.source} is in none. "
                "Use --html or --json."
            )
    if not images:
        raise UsageError(
            "An SR joins its images' DICOM study, so it needs DICOM scans. Use --html or --json."
        )
    return list(images.values())


def dataset_of(elements: dict[str, str]) -> Dataset:
    dataset = Dataset()
    for keyword, value in (dict.fromkeys(_MAY_BE_EMPTY, "") | elements).items():
        if (vr := dictionary_VR(keyword)) != "US":
            dataset.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))
    return dataset


def _section(name: Code, exam: Exam, children: Iterable[Item]) -> list[Item]:
    """With twins, each has its own copy of each section."""
    children = list(children)
    whose = [sr.TextContentItem(_FETUS_ID, exam.fetus, CONTEXT)] if exam.fetus and children else []
    return container(name, [*whose, *children])


def structured_report(
    exam: Exam | Sequence[Exam],
    *,
    instance_uid: str | None = None,
    series_uid: str | None = None,
    predecessor: Dataset | None = None,
) -> bytes:
    """A DICOM file in a new series of the exam's study. It names the patient, as its images do.

    For twins, give the exams of both.
    """
    exams = [exam] if isinstance(exam, Exam) else list(exam)
    if len({each.id for each in exams}) != 1:
        raise UsageError("An SR holds the fetuses of one exam.")
    images = image_elements(exams)
    summary = [
        *sr_content.dates(exams),
        *sr_content.shared_numbers(exams),
        *sr_content.comments(exams),
    ]
    sections = {
        name: [item for each in exams for item in _section(name, each, content(each))]
        for name, content in (
            (DCM.FetusSummary, sr_content.fetus_summary),
            (DCM.FetalBiometryRatios, sr_content.ratios),
            (DCM.FetalBiometry, sr_content.biometry),
        )
    }
    english = Code("en", "RFC5646", "English")
    root = with_children(
        sr.ContainerContentItem(DCM.OBGYNUltrasoundProcedureReport, False, template_id="5000"),
        [
            sr.CodeContentItem(DCM.LanguageOfContentItemAndDescendants, english, MODIFIER),
            sr.CodeContentItem(DCM.ObserverType, DCM.Device, CONTEXT),
            sr.UIDRefContentItem(DCM.DeviceObserverUID, _DEVICE_UID, CONTEXT),
            *container(DCM.ImageLibrary, (image(elements, CONTAINS) for elements in images)),
            *container(DCM.Summary, summary + sections[DCM.FetusSummary]),
            *sections[DCM.FetalBiometryRatios],
            *sections[DCM.FetalBiometry],
        ],
    )
    report = sr.ComprehensiveSR(
        evidence=list(map(dataset_of, images)),
        content=root,
        series_instance_uid=series_uid or hd.UID(),
        series_number=900,
        sop_instance_uid=instance_uid or hd.UID(),
        instance_number=predecessor.InstanceNumber + 1 if predecessor else 1,
        previous_versions=[predecessor] if predecessor else None,
        manufacturer=MANUFACTURER,
        software_versions=VERSION,
        series_description="fetometry biometry (research use)",
        is_complete=True,
        is_verified=False,
        specific_character_set="ISO_IR 192",
        coding_schemes=[
            hd.coding_schemes.CodingSchemeIdentificationItem(sr_content.SCHEME, name=MANUFACTURER)
        ],
    )
    encoded = io.BytesIO()
    report.save_as(encoded, enforce_file_format=True)
    return encoded.getvalue()
