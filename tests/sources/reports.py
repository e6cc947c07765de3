"""Scanners' SRs after TID 5000, as results."""

from pydicom import uid
from pydicom.dataset import Dataset

from fetometry import Result
from fetometry.model.errors import not_an_image
from fetometry.scans.origin import Origin
from fetometry.scans.reading import read_scan_or_report
from tests.exams.made_up import dataset

CODES = {"HC": "11984-2", "BPD": "11820-8", "AC": "11979-2", "FL": "11963-6", "CRL": "11957-8"}
LMP, DUE, DUE_BY_LMP, DUE_BY_SIZE = "11955-2", "11778-8", "11779-6", "11781-2"


def code(value, meaning=None):
    coded = Dataset()
    coded.CodeValue, coded.CodingSchemeDesignator = value, "LN"
    coded.CodeMeaning = meaning or value
    return [coded]


def item(kind, concept, *children, **tags):
    data = Dataset()
    data.ValueType, data.ConceptNameCodeSequence = kind, code(concept)
    data.update(tags | {"ContentSequence": list(children)})
    return data


def number(concept, value, unit="mm", *children):
    measured = Dataset()
    measured.NumericValue, measured.MeasurementUnitsCodeSequence = value, code(unit)
    return item("NUM", concept, *children, MeasuredValueSequence=[measured])


def section(fetus=None, *items, concept="125002", **lengths_mm):
    named = [item("TEXT", "11951-1", TextValue=fetus)] if fetus else []
    numbers = [number(CODES[name], mm) for name, mm in lengths_mm.items()]
    return item("CONTAINER", concept, *named, *numbers, *items)


def summary(dates, *items):
    days = [item("TEXT", concept, TextValue=day) for concept, day in dates.items()]
    return item("CONTAINER", "121111", *days, *items)


def report_dataset(*content, name="sr", amends=None, **tags):
    data = dataset(name, uid.ComprehensiveSRStorage, Modality="SR", **tags)
    data.ContentSequence = list(content)
    if amends:
        instance, series, study = Dataset(), Dataset(), Dataset()
        instance.ReferencedSOPInstanceUID = dataset(amends).SOPInstanceUID
        series.ReferencedSOPSequence, study.ReferencedSeriesSequence = [instance], [series]
        data.PredecessorDocumentsSequence = [study]
    return data


def report(*content, name="sr", **tags):
    """As `measure` gives it, but without loading a model."""
    source = f"study/{name}.dcm"
    header = read_scan_or_report(report_dataset(*content, name=name, **tags), source).header
    return Result.of_failure(source, not_an_image(), "net-none", Origin("study", header))
