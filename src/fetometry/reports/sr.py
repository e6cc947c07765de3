"""An exam as a DICOM Comprehensive SR, in the study of the images that were measured."""

import io

import highdicom as hd
from highdicom import sr
from pydicom import DataElement, Dataset, config
from pydicom.datadict import dictionary_VR
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.errors import UsageError
from fetometry.exams.exam import Exam
from fetometry.reports import sr_content
from fetometry.reports.sr_items import CONTAINS, CONTEXT, MODIFIER, container, image, with_children
from fetometry.vocabulary import VERSION

DCM = codes.DCM
MANUFACTURER = "fetometry"
_DEVICE_UID = "2.25.183467150624517931860274412395068217743"
_REQUIRED_OF_IMAGES = {"StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID", "SOPClassUID"}
_MAY_BE_EMPTY = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def _images(exam: Exam) -> list[dict[str, str]]:
    """Each image's attributes as they were when it was measured."""
    images = {}
    for result in (result for result in exam.results if result.was_examined):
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


def _dataset(elements: dict[str, str]) -> Dataset:
    dataset = Dataset()
    for keyword, value in (dict.fromkeys(_MAY_BE_EMPTY, "") | elements).items():
        if (vr := dictionary_VR(keyword)) != "US":
            dataset.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))
    return dataset


def structured_report(exam: Exam) -> bytes:
    """A DICOM file in a new series of the exam's study. It names the patient, as its images do."""
    images = _images(exam)
    summary = [
        *sr_content.dates(exam),
        *sr_content.comments(exam),
        *container(DCM.FetusSummary, sr_content.fetus_summary(exam)),
    ]
    english = Code("en", "RFC5646", "English")
    root = with_children(
        sr.ContainerContentItem(DCM.OBGYNUltrasoundProcedureReport, False, template_id="5000"),
        [
            sr.CodeContentItem(DCM.LanguageOfContentItemAndDescendants, english, MODIFIER),
            sr.CodeContentItem(DCM.ObserverType, DCM.Device, CONTEXT),
            sr.UIDRefContentItem(DCM.DeviceObserverUID, _DEVICE_UID, CONTEXT),
            *container(DCM.ImageLibrary, (image(elements, CONTAINS) for elements in images)),
            *container(DCM.Summary, summary),
            *container(DCM.FetalBiometryRatios, sr_content.ratios(exam)),
            *container(DCM.FetalBiometry, sr_content.biometry(exam)),
        ],
    )
    report = sr.ComprehensiveSR(
        evidence=list(map(_dataset, images)),
        content=root,
        series_instance_uid=hd.UID(),
        series_number=900,
        sop_instance_uid=hd.UID(),
        instance_number=1,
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
