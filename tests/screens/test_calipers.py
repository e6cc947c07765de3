"""The operator's calipers: finding them, naming them, and what they do for our own measuring."""

import json
from random import Random

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.makes.calipers import distances_along, draw_caliper, path_of
from benchmarks.makes.manner import CaliperManner
from fetometry import Result, measure
from fetometry.measuring.pairing import length_px, pairs_at, possible_pairs
from fetometry.model.geometry import Ellipse, Segment
from fetometry.model.markings import PrintedValue
from fetometry.screens.bare_marks import lines_by_printed_lengths
from fetometry.screens.caliper_parts import NoCalipers
from fetometry.screens.calipers import find_calipers
from fetometry.screens.erasing import without_markings
from fetometry.screens.printed import ScreenValue
from fetometry.screens.training.pens import CaliperPen, TextPen, worn
from tests.screens.drawn import LEFT, MAKES, SANS, TOP, DrawnScreen, screen_of
from tests.support import SHARED, as_candidates, dicom, needs_shared, phantom, true_px

HEAD, FEMUR = phantom("head"), phantom("femur")
SKULL, BONE = HEAD.shapes["head"], FEMUR.shapes["femur"]


def shapes_on(frame, lengths_mm=()):
    printed = [PrintedValue(None, mm, "mm") for mm in lengths_mm]
    return [each.shape for each in find_calipers([frame], NoCalipers([], []), printed)]


def fl_mm(mm_per_pixel):
    return pytest.approx(true_px("femur", "FL") * mm_per_pixel, rel=0.05)


@pytest.mark.parametrize("make", MAKES)
def test_each_makes_line_and_ellipse_are_found_named_and_give_the_scale(make):
    drawn = screen_of("head", make=MAKES[make])
    (result,) = measure(worn(drawn.rgb(), 1, 85))
    found = {each.quantity: each.px for each in result.calipers if each.named_by == "printed"}
    true = {name: length_px(shape) for name, shape in drawn.calipers.items()}
    assert (len(result.calipers), found) == (2, pytest.approx(true, rel=0.01))
    assert result.scale_source == "screen-calipers"
    assert result.mm_per_pixel.x == pytest.approx(drawn.mm_per_pixel, rel=0.005)


@settings(max_examples=12)
@given(st.floats(60, 200), st.floats(0.65, 1), st.floats(0, 180), st.sampled_from([7, 12, 20]))
def test_a_dotted_ellipse_of_any_size_and_tilt_is_found(a, roundness, angle_deg, pitch_px):
    frame, true = HEAD.frame // 2, Ellipse(400, 270, a, a * roundness, angle_deg)
    CaliperPen(dot_pitch_px=pitch_px).draw_dots(frame, true)
    (found,) = shapes_on(frame)
    assert found.perimeter == pytest.approx(true.perimeter, rel=0.005)


def with_marks(*points, lengths_mm=(), pen=None, frame=None):
    frame = FEMUR.frame // 2 if frame is None else frame
    for point in points:
        (pen or CaliperPen()).draw_mark(frame, np.array(point))
    return shapes_on(frame, lengths_mm)


def test_several_bare_pairs_are_told_apart_by_their_printed_lengths():
    marks = (200, 150), (400, 150), (230, 220), (350, 220), (450, 300), (450, 390)
    lines = with_marks(*marks, lengths_mm=[30.0, 18.0, 13.5])
    assert sorted(line.length for line in lines) == pytest.approx([90, 120, 200], abs=1)
    assert with_marks(*marks, lengths_mm=[30.0, 24.0, 13.5]) == []
    square = (200, 150), (300, 150), (200, 250), (300, 250)
    assert lines_by_printed_lengths(np.array(square), [15.0, 15.0]) == []


def test_the_tiny_marks_of_a_nuchal_translucency_are_found():
    pen = CaliperPen(arm_px=2, edging="outline")
    (line,) = with_marks((400, 130), (401, 144), lengths_mm=[1.4], pen=pen)
    assert line.length == pytest.approx(14, abs=1)


def test_a_mark_of_the_tissues_own_grey_is_found_where_dots_lead_to_it():
    frame, true = cv2.GaussianBlur(FEMUR.frame, (3, 1), 0), Segment(*BONE.centre, 500, 60)
    pen = CaliperPen(int(np.median(frame[50:70, 490:510])), arm_px=5, stroke_px=3, dot_pitch_px=20)
    pen.draw_dots(frame, true)
    (line,) = with_marks(*true.ends, pen=pen, frame=frame)
    assert line.length == pytest.approx(true.length, abs=1.5)


@pytest.mark.parametrize("style", ["dots", "dashes", "solid"])
@pytest.mark.parametrize("is_traced", [False, True])
def test_an_outline_is_found_however_it_is_drawn(style, is_traced):
    manner = CaliperManner(outline=style, is_traced=is_traced, dot_px=1.5)
    cover, path = np.zeros_like(HEAD.frame), path_of(SKULL, manner, Random(3))
    draw_caliper(cover, SKULL, path, "+", manner)
    (found,) = shapes_on(np.maximum(HEAD.frame // 2, cover))
    assert found.perimeter == pytest.approx(distances_along(path)[-1], rel=0.005)


def test_a_skull_with_a_mark_on_it_is_no_solid_outline():
    assert with_marks(SKULL.major_axis.ends[0], frame=HEAD.frame.copy(), lengths_mm=[50]) == []


@pytest.mark.parametrize(
    ("mark", "lines"),
    [
        ("+", [Segment(250, 150, 450, 170), Segment(260, 220, 420, 210)]),
        ("T", [Segment(250, 150, 450, 170)]),
    ],
)
def test_solid_lines_are_found_with_marks_or_bars_at_their_ends(mark, lines):
    manner, cover = CaliperManner(line="solid", dot_px=1), np.zeros_like(FEMUR.frame)
    for line in lines:
        draw_caliper(cover, line, line.outline(), mark, manner)
    found = shapes_on(np.maximum(FEMUR.frame // 2, cover), lengths_mm=[30])
    assert [each.length for each in found] == pytest.approx([each.length for each in lines], abs=2)


def test_an_upright_focus_bar_is_no_caliper():
    bar, cover = Segment(700, 150, 700, 350), np.zeros_like(FEMUR.frame)
    draw_caliper(cover, bar, bar.outline(), "T", CaliperManner(line="solid", dot_px=1))
    assert shapes_on(np.maximum(FEMUR.frame // 2, cover), lengths_mm=[30]) == []


def test_an_upright_diameter_ends_at_its_bars_and_not_where_it_meets_the_outline():
    outline, diameter = Ellipse(400, 270, 180, 140), Segment(400, 138, 400, 402)
    cover = np.zeros_like(FEMUR.frame)
    manner = CaliperManner(line="solid", outline="solid", dot_px=1, ellipse_marks=0)
    draw_caliper(cover, outline, path_of(outline, manner, Random(0)), "T", manner)
    draw_caliper(cover, diameter, diameter.outline(), "T", manner)
    _, line = shapes_on(np.maximum(FEMUR.frame // 2, cover), lengths_mm=[40])
    assert line.length == pytest.approx(diameter.length, abs=2)


def test_two_lone_figures_in_colour_are_marks_if_a_length_is_printed():
    def lengths_px(corners, printed):
        colour = np.zeros_like(FEMUR.frame)
        for x, y in corners:
            colour[y : y + 15, x : x + 15] = 200
        found = find_calipers([FEMUR.frame // 2, colour], NoCalipers([], []), printed)
        return [each.shape.length for each in found]

    pair, femur = [(300, 200), (500, 200)], [PrintedValue("FL", 30, "mm")]
    assert lengths_px(pair, femur) == [200]
    assert lengths_px(pair, []) == lengths_px([*pair, (420, 330)], femur) == []


def test_ticks_along_a_scans_foot_do_not_hide_a_pair_of_bare_marks():
    ticks = [(x, 480) for x in range(150, 700, 110)]
    (line,) = with_marks((300, 200), (500, 220), *ticks)
    assert line.length == pytest.approx(201, abs=1)


def test_marks_without_dots_are_paired_only_where_there_is_one_way_to():
    (line,) = with_marks((300, 200), (500, 200))
    assert line.length == pytest.approx(200, abs=1)
    crossing = with_marks((300, 250), (500, 250), (400, 180), (400, 320))
    assert sorted(line.length for line in crossing) == pytest.approx([140, 200], abs=1)
    assert with_marks((300, 200), (500, 200), (420, 330)) == []
    assert with_marks((300, 200), (500, 200), (300, 260), (500, 260)) == []


def test_half_an_ellipse_and_dots_without_marks_are_no_calipers():
    frame = HEAD.frame // 2
    CaliperPen().draw_dots(frame[:250], Ellipse(400, 270, 180, 140))
    CaliperPen().draw_dots(frame, Segment(300, 350, 500, 400))
    assert shapes_on(frame) == []


@pytest.mark.parametrize("plane", ["head", "abdomen", "femur", "thorax", "other"])
def test_a_screen_without_results_has_none(plane):
    (result,) = measure(worn(DrawnScreen(phantom(plane).frame).rgb(), 1, 75))
    assert (result.calipers, result.printed, result.mm_per_pixel) == ((), (), None)


def test_the_record_holds_each_caliper_as_a_shape_and_comes_back_whole():
    (result,) = measure(screen_of("femur").rgb())
    record = json.loads(result.to_json())
    assert record["calipers"][0].keys() == {"x1", "y1", "x2", "y2", "px", "quantity", "named_by"}
    assert record["printed"] == [{"quantity": "FL", "value": result.printed[0].value, "unit": "mm"}]
    assert Result.from_json(result.to_json()) == result


def test_our_value_is_not_drawn_towards_the_operators():
    wide = Segment.around(*BONE.centre, 1.1 * BONE.radius, BONE.angle_deg)
    (result,) = measure(DrawnScreen(FEMUR.frame).measured("FL", wide).rgb())
    assert result.calipers[0].px == pytest.approx(wide.length, rel=0.01)
    assert result.measurements["FL"].mm == fl_mm(0.15)


def test_a_box_of_the_whole_exam_scales_by_the_value_of_the_view_that_is_shown():
    drawn = DrawnScreen(FEMUR.frame).with_length("BPD", 47.0).with_length("OFD", 61.5)
    (result,) = measure(drawn.measured("FL", BONE).rgb())
    assert result.measurements["FL"].mm == fl_mm(0.15)


def test_a_value_without_calipers_or_with_two_possible_ones_gives_no_scale():
    (alone,) = measure(DrawnScreen(FEMUR.frame).with_length("FL", 31.0).rgb())
    two = DrawnScreen(FEMUR.frame).with_length("Dist", 12.0).measured("Dist", BONE)
    assert (alone.mm_per_pixel, measure(two.rgb())[0].mm_per_pixel) == (None, None)


@pytest.mark.parametrize(
    "drawn",
    [
        DrawnScreen(FEMUR.frame).measured("FL", Segment(330, 420, 480, 430)),
        DrawnScreen(FEMUR.frame).measured("Prev FL", BONE),
        DrawnScreen(FEMUR.frame).with_length("FL", 27.0).measured("D", BONE),
    ],
    ids=["a caliper off the bone", "an unknown name", "an old FL and a live distance"],
)
def test_a_length_that_may_not_be_its_calipers_gives_no_scale(drawn):
    (result,) = measure(drawn.rgb())
    assert (len(result.calipers), result.mm_per_pixel) == (1, None)


def test_a_printed_length_checks_a_given_scale():
    screen = screen_of("femur").rgb()
    assert measure(screen, mm_per_pixel=0.15)[0].scale_source == "flag"
    assert measure(screen, mm_per_pixel=0.158)[0].measurements["FL"].margin > 0.05
    assert measure(screen, mm_per_pixel=0.18)[0].reason == "scale-conflict"
    (insisted,) = measure(screen, mm_per_pixel=0.18, ignore_ruler=True)
    assert insisted.measurements["FL"].mm == fl_mm(0.18)


def with_word(word):
    frame = FEMUR.frame.copy()
    TextPen(SANS, 18).draw(frame, word, round(BONE.centre[0]), round(BONE.centre[1]) + 70)
    return frame


@pytest.mark.parametrize(
    "screen",
    [
        lambda: DrawnScreen(FEMUR.frame).measured("HL", BONE).rgb(),
        lambda: DrawnScreen(FEMUR.frame).with_length("HL", 30.2).rgb(),
        lambda: with_word("HUMERUS"),
    ],
    ids=["calipers", "a value alone", "a typed word"],
)
def test_a_bone_marked_as_a_humerus_is_never_a_femur(screen):
    for plane in (None, "femur"):
        (result,) = measure(screen(), plane=plane)
        assert (result.reason, result.measurements, result.candidate) == ("other-view", {}, None)


def test_of_two_printed_bones_the_calipers_length_says_which_is_shown():
    for shown, other, reason in (("HL", "FL", "other-view"), ("FL", "HL", None)):
        drawn = DrawnScreen(FEMUR.frame).measured(shown, BONE)
        drawn.with_length(other, 1.08 * drawn.printed[shown])
        assert measure(drawn.rgb(), mm_per_pixel=0.15)[0].reason == reason


def test_a_head_whose_calipers_are_named_as_an_abdomens_is_not_measured_as_a_head():
    (result,) = measure(DrawnScreen(HEAD.frame).measured("AC", SKULL).rgb())
    assert "HC" not in result.measurements


@pytest.mark.parametrize(("name", "status"), [("FL", "measured"), ("Dist", "refused")])
def test_only_a_named_caliper_confirms_a_candidate(monkeypatch, name, status):
    screen = DrawnScreen(FEMUR.frame).measured(name, BONE).rgb()
    as_candidates(monkeypatch, cv2.cvtColor(screen, cv2.COLOR_RGB2GRAY))
    (result,) = measure(screen)
    assert (result.status, result.with_candidate_measured().measurements["FL"].mm) == (
        status,
        fl_mm(0.15),
    )


@pytest.mark.parametrize("plane", [None, "femur"])
def test_an_outline_far_from_the_caliper_of_its_name_is_only_a_candidate(plane):
    (result,) = measure(screen_of("femur", 1.6).rgb(), plane=plane)
    assert (result.reason, result.candidate.plane) == ("uncertain-view", "femur")


def test_a_frozen_clip_keeps_its_calipers_and_their_scale():
    frame = screen_of("femur").rgb()[..., 1]
    (finding,) = measure(dicom(np.stack([frame] * 4), []))
    assert (finding.good_frames, finding.measurements["FL"].mm) == (4, fl_mm(0.15))


@needs_shared
@pytest.mark.parametrize("name", ["philips_cx50_ob_palette", "philips_clearvue_palette_implicit"])
def test_a_real_scanners_calipers_span_its_printed_length(name):
    (result,) = measure(SHARED / "dicom" / f"{name}.dcm")
    ((caliper,), (printed,)) = result.calipers, result.printed
    assert caliper.px * result.mm_per_pixel.x == pytest.approx(printed.value, rel=0.02)


@pytest.mark.parametrize("make", ["open marks", "yellow box"])
def test_erasing_leaves_no_caliper_or_value_and_nearly_all_the_tissue(make):
    drawn = screen_of("head", make=MAKES[make])
    rgb, calipers = drawn.rgb(), list(drawn.calipers.values())
    erased = without_markings(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), calipers, rgb)
    (result,) = measure(erased)
    assert (result.calipers, result.printed, result.plane) == ((), (), "head")
    rows, columns = HEAD.frame.shape
    is_changed = erased[TOP : TOP + rows, LEFT : LEFT + columns] != HEAD.frame
    assert is_changed[: rows - 60].mean() < 0.05  # The box of results lies below.


def test_an_outline_that_bone_mostly_hides_is_found_if_its_length_is_printed():
    frame, pen, outline = HEAD.frame // 4, CaliperPen(dot_pitch_px=9), Ellipse(400, 270, 180, 140)
    bare = frame.copy()
    pen.draw_dots(frame, outline)
    frame[:, 290:510] = bare[:, 290:510]
    frame[:190] = bare[:190]
    for end in outline.major_axis.ends:
        pen.draw_mark(frame, end)
    printed = [PrintedValue("HC", 200, "mm")]
    (found,) = find_calipers([frame], NoCalipers([], []), printed)
    assert found.shape.perimeter == pytest.approx(outline.perimeter, rel=0.02)
    assert not any(isinstance(shape, Ellipse) for shape in shapes_on(frame))


def test_a_box_that_lists_the_whole_exam_does_not_make_calipers_of_speckle():
    drawn = DrawnScreen(phantom("other").frame)
    lines = ("CRL 6.10cm", "NT 1.70mm", "TCD 2.10cm", "Vp 0.61cm", "OFD 6.10cm", "Dist 0.152 cm")
    (result,) = measure(drawn.with_lines(*lines).rgb())
    assert (len(result.printed), result.calipers) == (6, ())


@pytest.mark.parametrize("zoom", [1, 1.5])
def test_fat_white_dots_are_not_taken_for_small_marks(zoom):
    frame, line = phantom("other").frame // 2, Segment(250, 120, 330, 420)
    cover = np.zeros(frame.shape, np.uint8)
    manner = CaliperManner(arm_px=9, stroke_px=2, pitch_px=12, dot_px=3, is_smooth=True)
    draw_caliper(cover, line, line.outline(), "+", manner)
    (found,) = shapes_on(worn(np.maximum(frame, cover), zoom, 85))
    assert found.length == pytest.approx(zoom * line.length, rel=0.01)


def test_the_depth_takes_no_caliper_from_a_named_length_that_fits_it():
    depth = ScreenValue(PrintedValue(None, 90, "mm"), 1, needs_witness=True)
    bpd = ScreenValue(PrintedValue("BPD", 88.9, "mm"), 0.1, needs_witness=False)
    pairs = possible_pairs([depth, bpd], [Segment(0, 0, 449, 0)])
    assert [pair.value for pair in pairs_at(pairs, mm_per_pixel=0.2)] == [1]
