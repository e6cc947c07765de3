"""Studies to send, and what to read in the reports that come back."""

import copy
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import pydicom
from pydicom import DataElement, Dataset, config, uid
from pydicom.datadict import dictionary_VR
from pydicom.dataset import FileMetaDataset

from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.pacs.documents import predecessor_uids
from tests.support import save_dicom

NAME, PATIENT_ID = "Müller^Zoë", "ID-4711"
RIGHT_LMP, WRONG_LMP = "20251226", "20251128"
RIGHT_AGE_DAYS, WRONG_AGE_DAYS = 171, 199
LENGTH_CODES = {"11984-2": "HC", "11979-2": "AC", "11963-6": "FL"}
_AGE_BY_LMP = "11885-1"
_file_numbers = count()


@cache
def _views():
    with tempfile.TemporaryDirectory() as folder:
        paths = write_simulated_exam(Path(folder))
        return {Path(path).stem.split("-")[1]: pydicom.dcmread(path) for path in paths}


def changed(datasets, **elements):
    """Copies under the same UIDs. The values need not be valid."""
    copies = copy.deepcopy(list(datasets))
    for dataset in copies:
        for keyword, value in elements.items():
            vr = dictionary_VR(keyword)
            dataset.add(DataElement(keyword, vr, value, validation_mode=config.IGNORE))
    return copies


def renumbered(datasets):
    """Copies under new instance UIDs."""
    return [changed([each], SOPInstanceUID=uid.generate_uid())[0] for each in datasets]


def modified(datasets, **elements):
    """As Orthanc corrects a study: under new UIDs throughout, from a root of its own."""
    root = "1.2.276.0.7230010.3."
    study_uid, series_uid = uid.generate_uid(root), uid.generate_uid(root)
    copies = changed(datasets, StudyInstanceUID=study_uid, SeriesInstanceUID=series_uid, **elements)
    return [changed([each], SOPInstanceUID=uid.generate_uid(root))[0] for each in copies]


def study(*views, **elements):
    """A new study of a median fetus, by default of its femur alone."""
    usual = {
        "StudyInstanceUID": uid.generate_uid(),
        "SpecificCharacterSet": "ISO_IR 100",
        "PatientName": NAME,
        "PatientID": PATIENT_ID,
        "LastMenstrualDate": RIGHT_LMP,
    }
    images = [_views()[view] for view in views or ["femur"]]
    return renumbered(changed(images, **usual | elements))


def beside(image, sop_class, modality, **elements):
    """An object without pixels in an image's study."""
    dataset = Dataset()
    for keyword in ("SpecificCharacterSet", "PatientName", "PatientID", "StudyDate"):
        dataset[keyword] = image[keyword]
    dataset.StudyInstanceUID = image.StudyInstanceUID
    dataset.SOPClassUID, dataset.Modality = sop_class, modality
    dataset.SeriesInstanceUID, dataset.SOPInstanceUID = uid.generate_uid(), uid.generate_uid()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    return changed([dataset], **elements)[0]


def _coded(value, scheme):
    code = Dataset()
    code.CodeValue, code.CodingSchemeDesignator, code.CodeMeaning = value, scheme, value
    return [code]


def twins_report(image, **elements):
    """A scanner's SR that counts two fetuses."""
    value, number = Dataset(), Dataset()
    value.NumericValue, value.MeasurementUnitsCodeSequence = 2, _coded("1", "UCUM")
    number.RelationshipType, number.ValueType = "CONTAINS", "NUM"
    number.ConceptNameCodeSequence = _coded("11878-6", "LN")
    number.MeasuredValueSequence = [value]
    root = {"ValueType": "CONTAINER", "ConceptNameCodeSequence": _coded("125000", "DCM")}
    content = root | {"ContentSequence": [number]} | elements
    return beside(image, uid.ComprehensiveSRStorage, "SR", **content)


def files(datasets):
    return [save_dicom(Path("sent", f"{next(_file_numbers)}.dcm"), each) for each in datasets]


def _items(parent):
    for item in parent.get("ContentSequence", ()):
        yield item
        yield from _items(item)


def _numbers(report):
    return {
        item.ConceptNameCodeSequence[0].CodeValue: float(item.MeasuredValueSequence[0].NumericValue)
        for item in _items(report)
        if item.ValueType == "NUM"
    }


def lengths_mm(report):
    return {LENGTH_CODES[code]: mm for code, mm in _numbers(report).items() if code in LENGTH_CODES}


def age_days(report):
    return _numbers(report).get(_AGE_BY_LMP)


def comments(report):
    return " ".join(item.get("TextValue", "") for item in _items(report))


def is_withdrawal(report):
    return any(item.get("TextValue", "").startswith("WITHDRAWN") for item in _items(report))


def current(reports):
    """Those that no other names as its predecessor."""
    superseded = {each for report in reports for each in predecessor_uids(report)}
    return [report for report in reports if report.SOPInstanceUID not in superseded]
