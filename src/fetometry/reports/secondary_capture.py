"""A picture as a DICOM secondary capture beside one of our SRs, for viewers that show no SR."""

import io

import highdicom as hd
import numpy as np
from pydicom import dcmread

from fetometry.model.vocabulary import MANUFACTURER, VERSION
from fetometry.reports import identity
from fetometry.scans.dicom_header import header_of
from fetometry.scans.header import hashed

_SERIES_NUMBER = 901


def secondary_capture(rgb: np.ndarray, structured_report: bytes) -> bytes:
    """It has the SR's patient, study and version. The pictures of one series share a series."""
    report = dcmread(io.BytesIO(structured_report))
    del report.ContentSequence  # Only the header is needed.
    header = header_of(report)
    capture = hd.sc.SCImage.from_ref_dataset(
        identity.without_patient(header),
        rgb,
        photometric_interpretation="RGB",
        bits_allocated=8,
        coordinate_system="PATIENT",
        patient_orientation=("L", "F"),
        series_instance_uid=f"2.25.{int(hashed('picture', report.SeriesInstanceUID), 16)}",
        series_number=_SERIES_NUMBER,
        sop_instance_uid=hd.UID(),
        instance_number=int(report.InstanceNumber),
        manufacturer=MANUFACTURER,
        software_versions=VERSION,
        series_description="fetometry summary (research use)",
        specific_character_set=identity.UTF_8,
    )
    # highdicom insists on an orientation, but a page has none, and no side.
    capture.PatientOrientation = []
    capture.Laterality = ""
    return identity.file_for(header, capture)
