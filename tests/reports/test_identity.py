"""Our SR and our picture carry the patient and the study as the images did."""

import io
from functools import cache
from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR

from fetometry import assess, measure
from fetometry.reports import identity
from fetometry.reports.dicom_objects import secondary_capture
from fetometry.reports.sr import structured_report
from fetometry.scans.dicom_header import header_of
from tests.exams.made_up import study
from tests.support import dicom, phantom, save_dicom

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def saved_image(**elements):
    image = dicom(phantom("femur").frame)
    for keyword, value in elements.items():
        image.add(
            DataElement(keyword, dictionary_VR(keyword), value, validation_mode=config.IGNORE)
        )
    return save_dicom(Path("image.dcm"), image)


def opened(content):
    return pydicom.dcmread(io.BytesIO(content))


def raw(dataset, keyword):
    return dataset.get_item(keyword).value.rstrip(b" ")


@cache
def plain_report():
    return structured_report(assess(study()))


def report_for(**elements):
    """One of our SRs, with a comment of its own that is not ASCII, given an image's patient."""
    report = opened(plain_report())
    report.SeriesDescription = "Fötus 甲: 31 ± 2"
    header = header_of(pydicom.dcmread(saved_image(**elements)))
    return opened(identity.file_for(header, report))


def test_both_objects_are_written_whatever_the_header_holds():
    name = "王^小测".encode("gb18030")
    authority = Dataset()
    authority.UniversalEntityID, authority.UniversalEntityIDType = "1.2.3.4", "ISO"
    path = saved_image(
        SOPClassUID="1.2.3.999.1",
        SpecificCharacterSet="ISO_IR 192",
        PatientName=name,
        IssuerOfPatientID="H1",
        IssuerOfPatientIDQualifiersSequence=[authority],
        PatientSex="U",
        StudyTime="10:15:30",
        PatientBirthDate="00000000",
    )
    report = structured_report(assess(measure(path)))
    for content in (report, secondary_capture(np.zeros((2, 2, 3), np.uint8), report)):
        ours = opened(content)
        assert raw(ours, "PatientName") == name
        assert (ours.PatientID, ours.IssuerOfPatientID) == ("PHANTOM", "H1")
        assert ours.IssuerOfPatientIDQualifiersSequence[0].UniversalEntityID == "1.2.3.4"
        assert (ours.PatientSex, ours.StudyTime, ours.PatientBirthDate) == ("", "", "")
        assert (ours.StudyInstanceUID, ours.StudyDate) == ("1.2.3", "20260615")


@pytest.mark.parametrize(
    ("keyword", "valid", "invalid"),
    [
        ("PatientSex", "F", "FEMALE"),
        ("PatientBirthDate", "19900228", "19900231"),
        ("StudyDate", "20260615", "2026-06-15"),
        ("StudyTime", "101530.25", "256100"),
    ],
)
def test_a_valid_value_is_copied_and_an_invalid_one_is_left_empty(keyword, valid, invalid):
    assert report_for(**{keyword: valid}).get(keyword) == valid
    assert report_for(**{keyword: invalid}).get(keyword) == ""


@pytest.mark.parametrize(
    ("declared", "name"),
    [
        ("ISO_IR 100", "Müller^Zoë".encode("latin-1")),
        ("ISO_IR 100", "Müller^Zoë".encode()),
        ("GB18030", "王^小测".encode("gb18030")),
        (["", "ISO 2022 IR 87"], "Yamada^Hana=山田^花".encode("iso2022_jp")),
        ("UTF8", "Иванова^Анна".encode()),
        (None, "Müller^Zoë".encode("cp850")),
    ],
)
def test_a_name_keeps_its_bytes_and_its_character_set(declared, name):
    character_set = {"SpecificCharacterSet": declared} if declared else {}
    report = report_for(PatientName=name, PatientID=b"A\\7\xe9", **character_set)
    assert raw(report, "PatientName") == name
    assert raw(report, "PatientID") == b"A\\7\xe9"
    assert report.get("SpecificCharacterSet") == declared
    assert report.SeriesDescription == "Fotus &#30002;: 31 +/- 2"


def test_our_own_text_stays_whole_beside_a_plain_name():
    assert report_for(SpecificCharacterSet="ISO_IR 100").SeriesDescription == "Fötus 甲: 31 ± 2"


def test_a_name_outlasts_a_change_of_transfer_syntax():
    report = report_for(SpecificCharacterSet="ISO_IR 192", PatientName=b"M\xfcller^Zo\xeb")
    identity.pin_identity(report)
    report.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    assert raw(opened(identity.encoded(report)), "PatientName") == b"M\xfcller^Zo\xeb"


def test_a_stored_header_keeps_no_name():
    header = header_of(pydicom.dcmread(saved_image()))
    assert header.identity_bytes["PatientID"].strip() == b"PHANTOM"
    assert header.without_identity().identity_bytes == {}


@pytest.mark.parametrize("length", [8, int.from_bytes(b"LO", "little")])
def test_the_issuer_of_an_id_is_copied_even_if_its_length_reads_as_a_vr(length):
    authority = Dataset()
    authority.UniversalEntityID, authority.UniversalEntityIDType = "1" * length, "ISO"
    report = report_for(IssuerOfPatientIDQualifiersSequence=[authority])
    assert list(report.IssuerOfPatientIDQualifiersSequence) == [authority]
