"""Words that the operator typed, which name a bone, a chest or a fetus."""

import numpy as np
import pytest

from fetometry import measure
from fetometry.model.geometry import Ellipse
from fetometry.screens.fetus_letters import letter_in
from fetometry.screens.training.pens import TextPen
from tests.screens.drawn import SANS, DrawnScreen, screen_of
from tests.support import phantom

FEMUR = phantom("femur")


def in_a_corner(*lines):
    frame = np.pad(FEMUR.frame, ((60, 0), (200, 0)))
    for row, words in enumerate(lines):
        TextPen(SANS, 18).draw(frame, words, 20, 80 + 24 * row)
    (result,) = measure(frame)
    return result


@pytest.mark.parametrize("words", ["RT HUMERUS", "LT TIBIA", "L Ulna 20w", "TIB/FIB"])
def test_a_bone_that_is_named_in_a_corner_is_no_femur(words):
    result = in_a_corner(words)
    assert (result.cause.code, result.measurements) == ("other-bone", {})


@pytest.mark.parametrize(
    "lines", [("RT FEMUR",), ("POSTERIOR",), ("Femur", "Humerus", "Tibia", "Fibula", "Radius")]
)
def test_other_words_and_a_menu_of_bones_leave_a_femur_measured(lines):
    assert "FL" in in_a_corner(*lines).measurements


def test_words_that_show_only_in_colour_name_the_bone_and_the_fetus():
    rgb = DrawnScreen(FEMUR.frame).measured("Dist", FEMUR.shapes["femur"]).rgb()
    rgb[100:140, 170:450] = 183
    TextPen(SANS, 18, (255, 170, 60)).draw(rgb, "TWIN B  RT HUMERUS", 190, 110)
    (result,) = measure(rgb)
    assert (result.cause.code, result.printed_fetus) == ("other-bone", "B")


@pytest.mark.parametrize("name", ["Foot", "Clav", "Rt Kidney L"])
def test_a_caliper_that_is_printed_as_something_else_is_on_no_femur(name):
    (result,) = measure(DrawnScreen(FEMUR.frame).measured(name, FEMUR.shapes["femur"]).rgb())
    assert result.measurements == {}
    assert [each.named_by for each in result.calipers] == ["printed"]


@pytest.mark.parametrize("words", ["BABY B", "JUMEAU B", "GEMELO B", "Zwilling II"])
def test_a_second_twin_is_known_by_typed_words(words):
    assert in_a_corner(words).printed_fetus == "B"


def test_a_letter_before_a_name_is_the_fetuss_and_the_name_is_kept():
    (result,) = measure(DrawnScreen(FEMUR.frame).with_lines("[B] FL 3.27 cm").rgb())
    assert (result.printed_fetus, result.printed[0].quantity) == ("B", "FL")


@pytest.mark.parametrize(
    ("words", "letter"),
    [
        *(("BABY B8", "B"), ("Foetus 2/2", "B"), ("Twin ll", "B"), ("Triplet III", "C")),
        *(("Zwilling I", "A"), ("Baby Brown", None), ("Twin C5-1", None), ("Baby 3D", None)),
        *(("Baby 11 weeks", None), ("Baby Lee", None), ("Twin L", None)),
    ],
)
def test_only_a_letter_a_number_or_a_numeral_names_a_fetus(words, letter):
    assert letter_in(words) == letter


@pytest.mark.parametrize(("name", "size"), [("ThC", 1), ("Heart Circ", 0.5), ("Thorax Circ", None)])
def test_a_trunk_on_which_the_chest_or_the_heart_was_measured_is_no_abdomen(name, size):
    trunk = phantom("abdomen")
    drawn, outline = DrawnScreen(trunk.frame), trunk.shapes["abdomen"]
    if size:
        drawn.measured(
            name, Ellipse(*outline.centre, size * outline.a, size * outline.b, outline.angle_deg)
        )
    else:
        drawn.with_length(name, 150)
    (result,) = measure(drawn.rgb())
    assert (result.cause.code, result.measurements) == ("chest-on-screen", {})


def test_an_abdomen_is_measured_though_the_box_of_results_lists_the_chest_too():
    assert "AC" in measure(screen_of("abdomen").with_length("ThC", 150).rgb())[0].measurements


def test_a_chest_keeps_its_ratio_and_takes_the_scale_from_its_named_caliper():
    chest = phantom("thorax")
    drawn = DrawnScreen(chest.frame).measured("ThC", chest.shapes["thorax"])
    (result,) = measure(drawn.rgb())
    assert "CTR_diameter" in result.measurements
    assert result.mm_per_pixel.x == pytest.approx(drawn.mm_per_pixel, rel=0.01)
