"""An SR's content, or a picture, as a whole DICOM file in its images' study.

highdicom's classes for these load its copy of the standard, which takes 80 MB and half a second.
So the few attributes are set here, and the tests have `dciodvfy` check them.
"""

import io
from collections.abc import Sequence
from datetime import datetime

import numpy as np
from pydicom import Dataset, dcmread, uid
from pydicom.dataset import FileMetaDataset

from fetometry.model.vocabulary import MANUFACTURER, VERSION
from fetometry.reports import identity
from fetometry.reports.identity import InstanceReference
from fetometry.scans.dicom_header import header_of
from fetometry.scans.header import Header, hashed

_SR_SERIES_NUMBER = 900
_PICTURE_SERIES_NUMBER = 901
_PDF_SERIES_NUMBER = 902


def new_uid() -> uid.UID:
    return uid.generate_uid(prefix=None)


def make_new_instance(dataset: Dataset) -> None:
    """Give it a UID of its own, and the present time."""
    now = datetime.now()
    dataset.SOPInstanceUID = new_uid()
    dataset.ContentDate = dataset.InstanceCreationDate = f"{now:%Y%m%d}"
    dataset.ContentTime = dataset.InstanceCreationTime = f"{now:%H%M%S.%f}"


def _new_object(sop_class: uid.UID) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.SpecificCharacterSet = identity.UTF_8
    dataset.SOPClassUID = sop_class
    dataset.Manufacturer = MANUFACTURER
    dataset.SoftwareVersions = VERSION
    make_new_instance(dataset)
    return dataset


def comprehensive_sr(
    root: Dataset, images: Sequence[Header], private_scheme: str, instance_uid: str | None = None
) -> bytes:
    """The first version of a new series. The first image gives the patient."""
    report = _new_object(uid.ComprehensiveSRStorage)
    report.update(root)
    if instance_uid is not None:
        report.SOPInstanceUID = instance_uid
    report.Modality = "SR"
    report.SeriesInstanceUID = new_uid()
    report.SeriesNumber = _SR_SERIES_NUMBER
    report.SeriesDescription = "fetometry biometry (research use)"
    report.InstanceNumber = 1
    report.CompletionFlag = "COMPLETE"
    report.VerificationFlag = "UNVERIFIED"
    report.PreliminaryFlag = "PRELIMINARY"
    report.PerformedProcedureCodeSequence = []
    report.ReferencedPerformedProcedureStepSequence = []
    scheme = Dataset()
    scheme.CodingSchemeDesignator = private_scheme
    scheme.CodingSchemeName = MANUFACTURER
    report.CodingSchemeIdentificationSequence = [scheme]
    study_uid = images[0].elements["StudyInstanceUID"]
    evidence = [InstanceReference.of(image) for image in images]
    report.CurrentRequestedProcedureEvidenceSequence = identity.references_to(study_uid, evidence)
    return identity.file_for(images[0], report)


def _header_of_sr(structured_report: bytes) -> Dataset:
    report = dcmread(io.BytesIO(structured_report))
    del report.ContentSequence
    return report


def _companion(sop_class: uid.UID, kind: str, report: Dataset) -> Dataset:
    """It has the SR's version. Those of one kind share a series, as their SRs do."""
    companion = _new_object(sop_class)
    companion.SeriesInstanceUID = f"2.25.{int(hashed(kind, report.SeriesInstanceUID), 16)}"
    companion.InstanceNumber = report.InstanceNumber
    return companion


def secondary_capture(rgb: np.ndarray, structured_report: bytes) -> bytes:
    """A picture that goes with an SR, under its patient and study."""
    report = _header_of_sr(structured_report)
    capture = _companion(uid.SecondaryCaptureImageStorage, "picture", report)
    capture.Modality = "OT"
    capture.ImageType = ["DERIVED", "SECONDARY", "OTHER"]
    capture.ConversionType = "DI"  # Digital interface
    capture.DateOfSecondaryCapture = capture.ContentDate
    capture.TimeOfSecondaryCapture = capture.ContentTime
    capture.SeriesNumber = _PICTURE_SERIES_NUMBER
    capture.SeriesDescription = "fetometry summary (research use)"
    capture.PatientOrientation = []  # A page has no orientation, and no side.
    capture.Laterality = ""
    capture.set_pixel_data(rgb, "RGB", bits_stored=8, generate_instance_uid=False)
    return identity.file_for(header_of(report), capture)


def encapsulated_pdf(pdf: bytes, structured_report: bytes) -> bytes:
    """A PDF that goes with an SR, under its patient and study."""
    report = _header_of_sr(structured_report)
    document = _companion(uid.EncapsulatedPDFStorage, "pdf", report)
    document.Modality = "DOC"
    document.ConversionType = "WSD"  # Workstation
    document.SeriesNumber = _PDF_SERIES_NUMBER
    document.SeriesDescription = document.DocumentTitle = "fetometry report (research use)"
    document.AcquisitionDateTime = ""
    document.BurnedInAnnotation = "YES"
    document.VerificationFlag = "UNVERIFIED"
    document.ConceptNameCodeSequence = report.ConceptNameCodeSequence
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf
    document.EncapsulatedDocumentLength = len(pdf)
    return identity.file_for(header_of(report), document)
