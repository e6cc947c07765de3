"""The patient's and the study's attributes, in the bytes that a dataset holds them in."""

from pydicom import Dataset
from pydicom.dataelem import RawDataElement
from pydicom.filebase import DicomBytesIO
from pydicom.filewriter import write_data_element

CHARACTER_SET = "SpecificCharacterSet"
TEXT_KEYWORDS = (
    "PatientName",
    "PatientID",
    "IssuerOfPatientID",
    "AccessionNumber",
    "StudyID",
    "StudyDescription",
    "ReferringPhysicianName",
)
SEQUENCE_KEYWORDS = (
    "IssuerOfPatientIDQualifiersSequence",
    "OtherPatientIDsSequence",
    "IssuerOfAccessionNumberSequence",
)
_TAG_AND_LENGTH_BYTES = 8


def value_bytes(dataset: Dataset, keyword: str) -> bytes:
    """An attribute's value in implicit little endian. Text that was never decoded is unchanged."""
    element = dataset.get_item(keyword)
    if isinstance(element, RawDataElement) and keyword not in SEQUENCE_KEYWORDS:
        return element.value or b""
    encoded = DicomBytesIO()
    encoded.is_implicit_VR = True
    encoded.is_little_endian = True
    write_data_element(encoded, dataset[keyword], dataset.get(CHARACTER_SET))
    return encoded.getvalue()[_TAG_AND_LENGTH_BYTES:]


def identity_bytes(dataset: Dataset) -> dict[str, bytes]:
    """By keyword. Call it before the attributes are read: pydicom decodes them in place.

    Decoding loses a name whose character set is wrongly declared, and an archive that then
    compares ours with the images' sees two patients.
    """
    keywords = (*TEXT_KEYWORDS, *SEQUENCE_KEYWORDS, CHARACTER_SET)
    return {keyword: value_bytes(dataset, keyword) for keyword in keywords if keyword in dataset}
