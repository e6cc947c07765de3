"""What a strict reader of our SR relies on: its containers, its units and its coordinates."""

import io

import numpy as np
import pydicom
import pytest

from fetometry import Ellipse, Segment, assess
from fetometry.model.geometry import Scale
from fetometry.model.quantity import Section
from fetometry.reports import sr_content
from fetometry.reports.sr import structured_report
from fetometry.reports.sr_items import calipers
from fetometry.scans.header import Header
from fetometry.scans.origin import Origin
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import candidate
from tests.reports.test_sr_content import every_item
from tests.reports.test_sr_items import ELEMENTS, drawn
from tests.support import finding


def test_no_containers_items_are_to_be_read_as_one_sentence():
    report = pydicom.dcmread(io.BytesIO(structured_report(assess([image("FL", 33)]))))
    containers = [item for item in every_item([report]) if item.ValueType == "CONTAINER"]
    assert {item.ContinuityOfContent for item in containers} == {"SEPARATE"}


@pytest.mark.parametrize(("name", "value", "meaning"), [("NT", 2, "mm"), ("UA_PI", 1, "ratio")])
def test_a_unit_is_shown_by_its_symbol(name, value, meaning):
    (item,) = sr_content.items_of(assess(values={name: value}), name)
    assert item.MeasuredValueSequence[0].MeasurementUnitsCodeSequence[0].CodeMeaning == meaning


def test_on_tall_pixels_the_bpd_is_drawn_across_the_true_short_axis():
    """On the image this head is wider than tall, but in millimetres it is taller than wide."""
    known = {"mm_per_pixel": Scale(0.1, 0.2), "origin": Origin("", Header(ELEMENTS))}
    result = finding("BPD", 8, shapes={"head": Ellipse(99.5, 49.5, 40, 30)}, **known)
    ends = np.reshape(calipers("BPD", result).GraphicData, (2, 2)).round(1)
    assert sorted(ends.tolist()) == [[60, 50], [140, 50]]


def test_a_line_that_leaves_the_image_is_drawn_up_to_its_very_edge():
    assert drawn("FL", femur=Segment(-5, 20, 30, 20)) == ("POLYLINE", [0, 20.5, 30.5, 20.5])


def test_two_views_are_written_with_their_mean_to_three_decimals():
    exam = assess([image("FL", 33), image("FL", 33.1235)])
    *lengths, _age = sr_content.items_of(exam, "FL")
    assert [item.MeasuredValueSequence[0].NumericValue for item in lengths] == [33, 33.123, 33.062]


def test_a_candidate_gets_no_number_but_a_good_view_that_is_out_of_proportion_does():
    exam = assess([finding("HC", 300), candidate("AC", 285), finding("FL", 35)])
    assert exam.unconfirmed == ("HC", "AC", "FL")
    assert sr_content.coded_names(exam, Section.BIOMETRY) == ["HC", "FL"]


def test_a_sequence_of_the_patients_identity_is_copied_whole():
    authority = pydicom.Dataset()
    authority.UniversalEntityID = "1.2.3.4"
    femur = image("FL", 33, tags={"IssuerOfPatientIDQualifiersSequence": [authority]})
    report = pydicom.dcmread(io.BytesIO(structured_report(assess([femur]))))
    assert list(report.IssuerOfPatientIDQualifiersSequence) == [authority]
