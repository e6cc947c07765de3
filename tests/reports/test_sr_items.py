"""Where an SR says that a length was read."""

import pytest
from msgspec.structs import replace

from fetometry import Ellipse, Segment, assess
from fetometry.reports.sr_findings import findings
from fetometry.reports.sr_items import calipers, image
from fetometry.scans.header import Header
from fetometry.scans.origin import Origin
from tests.support import finding

STILL, CLIP = "1.2.840.10008.5.1.4.1.1.6.1", "1.2.840.10008.5.1.4.1.1.3.1"
ELEMENTS = {"SOPClassUID": STILL, "SOPInstanceUID": "1.2.3", "Columns": "200", "Rows": "100"}


def drawn(name, **shapes):
    item = calipers(name, finding(name, 1, shapes=shapes, origin=Origin("", Header(ELEMENTS))))
    return item.GraphicType, [round(number, 1) for number in item.GraphicData]


def test_points_count_from_the_first_pixels_corner_and_may_touch_the_edges():
    assert drawn("FL", femur=Segment(10, 20, 30, 40)) == ("POLYLINE", [10.5, 20.5, 30.5, 40.5])
    touching = Ellipse(99.5, 49.5, 100, 50)
    assert drawn("AC", abdomen=touching) == ("ELLIPSE", [0, 50, 200, 50, 100, 0, 100, 100])


@pytest.mark.parametrize(("cx", "first_x"), [(30, 70.5), (170, 200)])
def test_an_ellipse_that_leaves_the_image_is_a_closed_line_within_it(cx, first_x):
    graphic, numbers = drawn("AC", abdomen=Ellipse(cx, 50, 40, 30))
    assert (graphic, len(numbers)) == ("POLYLINE", 130)
    assert numbers[:2] == numbers[-2:] == [first_x, 50.5]
    assert 0 <= min(numbers) < max(numbers) <= 200


def test_only_a_clips_frame_is_named_and_from_one():
    def frame_number(sop_class, frame):
        item = image(ELEMENTS | {"SOPClassUID": sop_class}, "SELECTED FROM", frame)
        return item.ReferencedSOPSequence[0].get("ReferencedFrameNumber")

    assert [frame_number(CLIP, 4), frame_number(CLIP, None), frame_number(STILL, 0)] == [
        5,
        None,
        None,
    ]


@pytest.mark.parametrize("fetus", ["A", None])
def test_a_vessel_names_its_fetus_if_there_are_several_and_carries_its_centile(fetus):
    exam = replace(assess(values={"UA_PI": 1.2}, age="24w"), fetus=fetus)
    (section,) = findings([exam])
    (vessel,) = [item for item in section.ContentSequence if item.ValueType == "CONTAINER"]
    *whose, index = vessel.ContentSequence
    assert [item.TextValue for item in whose] == ([fetus] if fetus else [])
    centile = index.ContentSequence[0].MeasuredValueSequence[0].NumericValue
    assert centile == pytest.approx(exam.growth["UA_PI"].centile, abs=0.001)
