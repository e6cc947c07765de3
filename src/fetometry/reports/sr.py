"""An exam as a DICOM Comprehensive SR, in the study of the images that were measured."""

from collections.abc import Iterable, Sequence

from highdicom import sr
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from fetometry.exams.exam import Exam
from fetometry.model.errors import UsageError
from fetometry.reports import identity, sr_content
from fetometry.reports.dicom_objects import comprehensive_sr
from fetometry.reports.sr_findings import FETUS_ID, findings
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
_DEVICE_UID = "2.25.183467150624517931860274412395068217743"


def _section(name: Code, exam: Exam, children: Iterable[Item]) -> list[Item]:
    """With twins, each has its own copy of each section."""
    children = list(children)
    whose = [sr.TextContentItem(FETUS_ID, exam.fetus, CONTEXT)] if exam.fetus and children else []
    return container(name, [*whose, *children])


def structured_report(
    exam: Exam | Sequence[Exam],
    *,
    instance_uid: str | None = None,
) -> bytes:
    """A DICOM file in a new series of the exam's study. It names the patient, as its images do.

    Args:
        exam: From `assess` or `assess_all`, on the results of DICOM images. For twins, give the
            exams of both.
        instance_uid: The report's SOP Instance UID. By default it gets a new one.

    Returns:
        The file's bytes.

    Raises:
        UsageError: The exams are of different visits or patients, or have no DICOM image.

    Example:
        >>> import io, pydicom
        >>> from fetometry.reports.sr import structured_report
        >>> exam = fetometry.assess(fetometry.measure("fetometry-demo/scans/simulated-femur.dcm"))
        >>> pydicom.dcmread(io.BytesIO(structured_report(exam))).Modality
        'SR'
    """
    exams = [exam] if isinstance(exam, Exam) else list(exam)
    if len({each.id for each in exams}) != 1:
        raise UsageError("An SR holds the fetuses of one exam.")
    images = identity.image_headers(exams)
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
            (DCM.EarlyGestation, sr_content.early_gestation),
            (DCM.FetalLongBones, sr_content.long_bones),
            (DCM.FetalCranium, sr_content.cranium),
        )
    }
    english = Code("en", "RFC5646", "English")
    root = with_children(
        sr.ContainerContentItem(DCM.OBGYNUltrasoundProcedureReport, False, template_id="5000"),
        [
            sr.CodeContentItem(DCM.LanguageOfContentItemAndDescendants, english, MODIFIER),
            sr.CodeContentItem(DCM.ObserverType, DCM.Device, CONTEXT),
            sr.UIDRefContentItem(DCM.DeviceObserverUID, _DEVICE_UID, CONTEXT),
            *container(DCM.ImageLibrary, (image(header.elements, CONTAINS) for header in images)),
            *container(DCM.Summary, summary + sections[DCM.FetusSummary]),
            *sections[DCM.FetalBiometryRatios],
            *sections[DCM.FetalBiometry],
            *sections[DCM.FetalLongBones],
            *sections[DCM.FetalCranium],
            *sections[DCM.EarlyGestation],
            *findings(exams),
        ],
    )
    return comprehensive_sr(root, images, sr_content.SCHEME, instance_uid)
