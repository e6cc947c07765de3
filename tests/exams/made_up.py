"""Exams of made-up records, and what is written of them. No model measures anything here."""

import io
import json
import math
import zlib

import numpy as np
import pydicom
from pydicom.dataset import Dataset, FileMetaDataset

import fetometry
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_rows
from fetometry.reports.sheets import table_bytes
from fetometry.reports.sr import structured_report

FITS, SMALL = "20260122", "20251229"
"""LMPs by which `study()` is 20w4d and ordinary, or 24w0d and far under the 3rd centile."""
_PLANES = {"HC": "head", "AC": "abdomen", "FL": "femur"}
_MM_PER_PIXEL = 0.2


def dataset(name, sop_class=pydicom.uid.UltrasoundImageStorage, **tags):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    data.SOPClassUID, data.SOPInstanceUID = sop_class, f"1.2.3.{zlib.crc32(name.encode())}"
    usual = {"StudyInstanceUID": "1.2.3", "SeriesInstanceUID": "1.2.3.1", "StudyDate": "20260615"}
    data.update(usual | {"PatientID": "P1", "PatientName": "ROE^JANE"} | tags)
    return data


def _drawn(quantity, mm):
    px = mm / _MM_PER_PIXEL
    if quantity == "FL":
        return {"x1": 100.0, "y1": 300.0, "x2": 100 + px, "y2": 300.0}, {"FL": mm}
    if quantity == "AC":
        radius = px / 2 / math.pi
        return {"cx": 400.0, "cy": 400.0, "a": radius, "b": radius, "angle_deg": 0.0}, {"AC": mm}
    ellipse = {"cx": 400.0, "cy": 400.0, "a": 0.177 * px, "b": 0.141 * px, "angle_deg": 0.0}
    return ellipse, {"HC": mm, "BPD": round(0.282 * mm, 2), "OFD": round(0.354 * mm, 2)}


def image(quantity, mm, folder="study", tags=None, **fields):
    """The result of a DICOM image that shows one view."""
    plane, source = _PLANES[quantity], f"{folder}/{quantity}-{mm}.dcm"
    data = dataset(source, Modality="US", **(tags or {}))
    data.set_pixel_data(
        np.zeros((800, 800), np.uint8), "MONOCHROME2", 8, generate_instance_uid=False
    )
    shape, lengths = _drawn(quantity, mm)
    record = {
        "format": 1,
        "source": source,
        "plane": plane,
        "mm_per_pixel": [_MM_PER_PIXEL, _MM_PER_PIXEL],
        "shapes": {plane: shape},
        "measurements": {
            name: {"px": value / _MM_PER_PIXEL, "mm": value, "margin": 0.03}
            for name, value in lengths.items()
        },
        "study_uid": data.StudyInstanceUID,
        "image_uid": data.SOPInstanceUID,
    }
    result = fetometry.Result.from_json(json.dumps(record | fields))
    result.origin.header = fetometry.read(data).header
    return result


def study(hc=182, ac=153, fl=31.7, folder="study", **tags):
    sizes = {"HC": hc, "AC": ac, "FL": fl}
    return [image(name, mm, folder, tags) for name, mm in sizes.items() if mm]


def pinned_exams():
    """Those that release 0.2.0 got right. The files in `golden` are what it wrote of them."""
    fits, small = {"LastMenstrualDate": FITS}, {"LastMenstrualDate": SMALL}
    repeats = [image("HC", 185, tags=fits), image("AC", 156, tags=fits, review="corrected")]
    weak = image("HC", 180, tags=fits, subplane="trans-cerebellum")
    twins = study(285, 265, 57, "study/fetus A") + study(262, 222, 52, "study/fetus B")
    return {
        "ordinary": fetometry.assess_all([*study(**fits), *repeats, weak]),
        "small": fetometry.assess_all(study(**small), chart="hadlock"),
        "twins": fetometry.assess_all(twins, edd="2026-08-24", chart="who"),
        "undated": fetometry.assess_all(study(hc=None)),
        "typed": fetometry.assess_all(study(), fl_mm=20, age="21w0d", first_scan=True, sex="male"),
    }


def _sr_lines(item, depth=0):
    for child in item.get("ContentSequence", ()):
        words = [child.RelationshipType, child.ConceptNameCodeSequence[0].CodeValue]
        for value in child.get("MeasuredValueSequence", ()):
            words += [value.NumericValue, value.MeasurementUnitsCodeSequence[0].CodeValue]
        words += [code.CodeValue for code in child.get("ConceptCodeSequence", ())]
        words += [each.ReferencedSOPInstanceUID for each in child.get("ReferencedSOPSequence", ())]
        words += [f"{number:.1f}" for number in child.get("GraphicData", ())]
        words += [child.get(key) for key in ("TextValue", "Date", "GraphicType") if key in child]
        yield "  " * depth + " ".join(map(str, words))
        yield from _sr_lines(child, depth + 1)


def sr_text(exams):
    return "\n".join(_sr_lines(pydicom.dcmread(io.BytesIO(structured_report(exams))))) + "\n"


def csv_text(exams):
    return table_bytes(EXAM_COLUMNS, exam_rows(exams), ".csv").decode("utf-8-sig")
