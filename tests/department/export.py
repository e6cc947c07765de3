"""A department's export, as the records of its images and its scanners' SRs."""

from datetime import date
from functools import cache
from pathlib import Path

from pydicom import Dataset

from fetometry import Measurement, Reason, Result, Scale
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.quantities import QUANTITIES
from fetometry.scans.dicom_header import header_of

ROOT = Path("export").absolute()
_DATE_CODES = {"lmp": "11955-2", "edd": "11778-8", "edd_by_size": "11781-2"}


@cache
def _code(value):
    coded = Dataset()
    coded.CodeValue = value
    return [coded]


def _item(kind, concept, **elements):
    item = Dataset()
    item.update({"ValueType": kind, "ConceptNameCodeSequence": _code(concept), **elements})
    return item


def _length(name, mm):
    value = Dataset()
    value.NumericValue, value.MeasurementUnitsCodeSequence = str(mm), _code("mm")
    return _item("NUM", QUANTITIES[name].concept.code, MeasuredValueSequence=[value])


def _dataset(tags):
    dataset = Dataset()
    dataset.SpecificCharacterSet = "ISO_IR 192"
    for keyword, value in tags.items():
        setattr(dataset, keyword, f"{value:%Y%m%d}" if isinstance(value, date) else value)
    return dataset


def _citing(uid):
    instance, series, study = Dataset(), Dataset(), Dataset()
    instance.ReferencedSOPInstanceUID = uid
    series.ReferencedSOPSequence = [instance]
    study.ReferencedSeriesSequence = [series]
    return [study]


def _report(tags, report, number):
    dataset = _dataset(tags)
    dataset.SOPInstanceUID = f"{tags['StudyInstanceUID']}.{number + 1}"
    if number:
        dataset.PredecessorDocumentsSequence = _citing(f"{tags['StudyInstanceUID']}.{number}")
    dates = [
        _item("DATE", code, Date=f"{report[name]:%Y%m%d}")
        for name, code in _DATE_CODES.items()
        if report.get(name)
    ]
    content = [_item("CONTAINER", "121111", ContentSequence=dates)]
    for fetus, lengths_mm in report["lengths"].items():
        items = [_item("TEXT", "11951-1", TextValue=fetus)] if fetus else []
        items += [_length(name, mm) for name, mm in lengths_mm.items()]
        content.append(_item("CONTAINER", "125002", ContentSequence=items))
    dataset.ContentSequence = content
    return dataset


def _placed(result, header):
    result.origin.restore((header.without_identity(), None, None), result.source, 0)
    return result


def results_of(visit):
    folder, study_uid = ROOT / visit.folder, visit.tags["StudyInstanceUID"]
    header = header_of(_dataset(visit.tags)) if visit.views else None
    for number, view in enumerate(visit.views):
        below = f"Twin {view.fetus}" if view.fetus and visit.are_twins_sorted else ""
        mm = view.mm if view.has_scale else None
        result = Result(
            source=str(folder / below / f"{number}.dcm"),
            plane=PLANE_OF[view.name],
            mm_per_pixel=Scale(0.1, 0.1) if view.has_scale else None,
            measurements={view.name: Measurement(view.mm * 10, mm, margin=0.03)},
            doubtful=view.is_doubtful,
            study_uid=study_uid,
        )
        yield _placed(result, header)
    for number, report in enumerate(visit.reports):
        result = Result(source=str(folder / f"sr-{number}.dcm"), reason=Reason.DICOM_REPORT)
        yield _placed(result, header_of(_report(visit.tags, report, number)))
