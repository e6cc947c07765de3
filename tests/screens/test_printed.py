"""Printed values and the banner's age: what is read, and what must never be."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import measure, read
from fetometry.demo.phantom_dicom import region
from fetometry.model.geometry import Box, Scale
from fetometry.model.markings import PrintedValue
from fetometry.screens import ocr, printed, surroundings
from fetometry.screens.edges import SharpEdges
from fetometry.screens.markings import _merged, read_markings
from fetometry.screens.ocr import ReadText
from fetometry.screens.parsing import numbers_in
from fetometry.screens.text_lines import TextLine, find_text_lines
from fetometry.screens.training.pens import TextPen, worn
from tests.screens.drawn import MAKES, SANS, DrawnScreen, screen_of
from tests.support import dicom, phantom, true_px

OTHER = phantom("other").frame


def markings(drawn):
    picture = read(drawn.rgb()).picture()
    return read_markings(picture, Box.of(picture.grey), [])


def counted(values):
    sure = [each.printed for each in values if not (each.needs_witness or each.is_unclear)]
    return [(each.quantity, each.value) for each in sure]


@pytest.fixture
def as_read(monkeypatch):
    """The values that count, if the recogniser reads these lines. A pair is narrow and wide."""

    def values(*texts, certainty=1.0, height_px=12):
        def read_line(frame, words, size):
            text = texts[words[0].top // 20 - 1]
            text = text if isinstance(text, str) else text[size != ocr.QUICK]
            return ReadText(text, (certainty,) * len(text))

        monkeypatch.setattr(surroundings, "read_line", read_line)
        lines = [
            TextLine(
                Box(20, 20 * row, 200, 20 * row + height_px),
                1,
                any(map(str.isdigit, str(text))),
                0,
                0,
            )
            for row, text in enumerate(texts, 1)
        ]
        return counted(printed.read_values(OTHER, lines))

    return values


@pytest.mark.parametrize(
    ("text", "quantity", "value"),
    [
        ("+ FL    6.41 cm", "FL", 64.1),
        ("÷FL6.41cm", "FL", 64.1),
        ("x HC 26.10cm", "HC", 261),
        ("OFD (HC) 9.10cm", "OFD", 91),
        ("BPD (Hadlock): 71,2 mm 28w4d", "BPD", 71.2),
        ("DBP 71 mm", "BPD", 71),
        ("EFW 1250g (2lb12oz)", "EFW", 1250),
        ("EFW(c)  2.14 kg", "EFW", 2140),
        ("PFE 1.250 g", "EFW", 1250),
        ("FL avg 4.16cm", "FL", 41.6),
        ("Lat Vent 0.61 cm", "ventricle", 6.1),
        ("Q1 3.20cm", "Q1", 32),
        ("+ Dist 0.152 cm", None, 1.52),
        ("1D3.20cm", None, 32),
        ("+ Endometrium 1.05 cm", None, 10.5),
        ("Umb-PI 0.98", "UA_PI", 0.98),
        ("Rt MCA-Pl 1.85", "MCA_PI", 1.85),
        ("Lt Ut-RI 0.55", "UtA_left_RI", 0.55),
        ("Umb-S/D 2.91", "UA_SD", 2.91),
        ("Umb-ED -4.20cm/s", "UA_ED", -4.2),
        ("Umb-HR 148bpm", "FHR", 148),
        ("FL (mm) 41.6", "FL", 41.6),
        ("HC [cm]: 21,01 23w1d", "HC", 210.1),
        ("BPD mm 71.2", "BPD", 71.2),
        ("EFW (g) 1250", "EFW", 1250),
        ("FL 1.50 in", "FL", 38.1),
        ("CC 17.50cm", "HC", 175),
        ("FL2 4.16cm", "FL", 41.6),
        ("BPD 2: 7.12cm", "BPD", 71.2),
        ("FL (B) 4.16cm", "FL", 41.6),
        ("EFW 1250g+/-187g", "EFW", 1250),
        ("A. Ut G IP 1,17", "UtA_left_PI", 1.17),
        ("Mid Cereb A PSV 0.42 m/s", "MCA_PS", 42),
        ("FL 27.6 mm (44.1-56.3 mm)", "FL", 27.6),
        ("FL 2.76cm [2.41cm - 3.63cm]", "FL", 27.6),
        ("1 D 3.00cm", None, 30),
        ("Umb A S/D 2.9", "UA_SD", 2.9),
        ("FL-33.3mm", "FL", 33.3),
        ("FL=51.8nn", "FL", 51.8),
        ("+ 6.41cm FL", "FL", 64.1),
        ("EFW2 1250g", "EFW", 1250),
        ("ThC 15.20cm", "TC", 152),
        ("Heart Circ 7.90cm", "CC", 79),
        ("Umb-P| 0.98", "UA_PI", 0.98),
        ("Umb-PS 41.20cm's", "UA_PS", 41.2),
        ("D1=33.3mm", None, 33.3),
    ],
)
def test_each_way_of_printing_a_value_is_understood(as_read, text, quantity, value):
    assert as_read(text) == [(quantity, value)]


@pytest.mark.parametrize(
    "text",
    [
        *("FL 364cm", "FL 6cm", "FL 64.1cm", "FL 6 41cm", "HC 2 61.0mm", "EFW 12500g", "FL 6.41"),
        *("16cm", "6.0cm", "D 16.0cm", "Size 2.0mm", "Depth 48.0mm", "6.3cm/1.9/66Hz"),
        *("25Hz/15.6cm", "GA 33w1d 0.42 SD", "EDD 03.04.2026", "MI 0.85", "PI 0.98", "HC/AC 1.12"),
        *("Lt Ut-HR 82bpm", "HM PI 11.80 - 2.50", "75 mm/s", "Area 12.40cm2"),
        *("FL 2 in", "FL (mm) 23w1d", "FL (mm) 41.6%", "Umb V PI 0.98", "AC 1 59.0mm", "Z 2.8"),
        *("Ut Art PI 0.98", "P 85mm", "D 12.00 cm", "(44.1-56.3 mm)", "EFW 1 612 g", "FL -33.3mm"),
    ],
)
def test_settings_slips_and_values_that_no_fetus_has_are_not_read(as_read, text):
    assert as_read(text) == []


def test_a_doubtful_reading_counts_only_if_it_is_read_alike_twice(as_read):
    assert as_read("FL 6.41cm", certainty=0.95) == [("FL", 64.1)]
    assert as_read(("FL 6.41cm", "FL 6.47cm"), certainty=0.95) == []
    assert as_read(("FL 64mm", "FL 6.4mm")) == []
    assert as_read(("AC19.62cm", "AC1 9.62cm")) == []
    assert as_read("FL 6.41cm", certainty=0.85) == []
    assert as_read("FL 6.41cm", certainty=0.95, height_px=7) == []


def test_a_garbled_name_is_no_rival_to_one_that_is_read_twice(as_read):
    assert as_read(("BP0 4.91cm", "BPD 4.91cm"), certainty=0.95) == [("BPD", 49.1)]
    assert as_read(("BP0 4.97cm", "BPD 4.91cm"), certainty=0.95) == []


def test_a_witness_does_not_settle_a_last_digit_that_was_read_in_two_ways():
    def readings(*pairs):
        values = (printed.ScreenValue(PrintedValue("AC", mm, "mm"), 0.1, False) for mm, _ in pairs)
        return [
            [printed._ValueReading(value, pair[1])]
            for value, pair in zip(values, pairs, strict=True)
        ]

    assert printed._agreed(readings((316.0, 0.52), (316.8, 0.62), (316.8, 0.92))) == []
    assert len(printed._agreed(readings((316.8, 0.62), (316.8, 0.92)))) == 1


@pytest.mark.parametrize(
    ("text", "space_chance", "joined"),
    [
        ("RI 0. 72", 0.3, "RI 0.72"),
        ("EFW=76 7g", 0.3, "EFW=767g"),
        ("EFW=76 7g", 0.9, "EFW=76 7g"),
        ("D1 3.20cm", 0.3, "D1 3.20cm"),
        ("FL 3.2 1cm", 0.3, "FL 3.21cm"),
    ],
)
def test_a_doubtful_space_is_dropped_only_inside_a_number(text, space_chance, joined):
    certainties = [space_chance if each == " " else 1 for each in text]
    assert ocr._without_stray_spaces(text, certainties).text == joined


def test_velocities_are_witnesses_to_the_index_that_follows_from_them(as_read):
    velocities = ("Umb-PS 45.00cm/s", "Umb-ED 15.00cm/s", "Umb-TAmax 30.00cm/s")
    assert as_read(*velocities, "Umb-PI 1.00", certainty=0.85)[-1] == ("UA_PI", 1.0)
    assert as_read(*velocities, "Umb-PI 1.60", certainty=0.85) == []


def test_a_heading_names_the_vessel_of_the_indices_under_it(as_read):
    assert as_read("Umb A", "PI 0.98", "RI 0.64") == [("UA_PI", 0.98), ("UA_RI", 0.64)]


@given(st.integers(30, 9999), st.sampled_from(".,"), st.sampled_from(["", " "]))
def test_centimetres_become_the_same_millimetres_however_they_are_set(hundredths, point, space):
    text = f"FL {hundredths // 100}{point}{hundredths % 100:02}{space}cm"
    (number,) = numbers_in(ReadText(text, (1.0,) * len(text)))
    assert (number.value, number.unit) == (hundredths / 10, "mm")


@pytest.fixture
def in_doubt(monkeypatch):
    monkeypatch.setattr(printed, "_BEYOND_DOUBT", 2)
    monkeypatch.setattr(printed, "_CERTAIN", 2)


def quantities(drawn, **options):
    return [each.quantity for each in measure(drawn.rgb(), **options)[0].printed]


@pytest.mark.parametrize(("age", "counts"), [("GA 33w1d", ["FL"]), ("GA 27w1d", [])])
def test_a_doubtful_length_counts_if_the_age_under_it_follows_from_it(in_doubt, age, counts):
    assert quantities(DrawnScreen(OTHER).with_lines("FL 6.41cm", age)) == counts


@pytest.mark.parametrize(("grams", "counts"), [(339, ["HC", "AC", "FL", "EFW"]), (389, [])])
def test_doubtful_lengths_count_if_the_printed_weight_follows_from_them(in_doubt, grams, counts):
    lines = ("HC 17.50cm", "AC 15.00cm", "FL 3.30cm", f"EFW {grams}g")
    assert quantities(DrawnScreen(OTHER).with_lines(*lines)) == counts


@pytest.mark.parametrize(("stretch", "counts"), [(1.01, ["FL"]), (1.2, [])])
def test_a_doubtful_length_counts_if_we_measure_the_same(in_doubt, stretch, counts):
    mm = stretch * 0.15 * true_px("femur", "FL")
    drawn = DrawnScreen(phantom("femur").frame).with_length("FL", mm)
    assert quantities(drawn, mm_per_pixel=0.15) == counts


def test_a_certain_length_counts_though_the_age_under_it_does_not_fit():
    assert quantities(DrawnScreen(OTHER).with_lines("FL 4.41cm", "GA 33w1d")) == ["FL"]


def test_a_name_may_stand_above_its_value_and_a_unit_in_a_column_of_its_own():
    assert quantities(DrawnScreen(OTHER).with_lines("BPD", " 71.2mm", "28w4d")) == ["BPD"]
    assert quantities(DrawnScreen(OTHER).with_lines("FL (mm)\t41.6")) == ["FL"]
    assert quantities(DrawnScreen(OTHER).with_lines("BPD 71.2\t      mm", "HC 26.10cm")) == [
        "BPD",
        "HC",
    ]


def test_a_doubtful_length_counts_if_its_calipers_bear_it_out(in_doubt):
    screen = screen_of("femur").with_length("BPD", 47.0).rgb()
    assert [each.quantity for each in measure(screen, mm_per_pixel=0.15)[0].printed] == ["FL"]
    assert measure(screen)[0].printed == ()


@pytest.mark.parametrize("make", MAKES)
def test_values_are_read_on_a_screen_that_is_refused(make):
    drawn = DrawnScreen(OTHER, MAKES[make]).with_length("CRL", 61.3).with_length("NT", 1.7)
    (result,) = measure(worn(drawn.rgb(), 1, 80))
    assert result.status == "refused"
    assert {each.quantity: each.value for each in result.printed} == drawn.printed


def test_a_coloured_digit_on_tissue_of_its_own_grey_is_not_lost():
    rgb = np.dstack([OTHER] * 3)
    text = TextPen(SANS, 24, (255, 170, 60))
    start = 300 + sum(text.widths_px("Umb-PS "))
    rgb[240:290, start - 2 : start + sum(text.widths_px("8"))] = 183
    text.draw(rgb, "Umb-PS 81.67 cm/s", 300, 250)
    assert [(each.quantity, each.value) for each in measure(rgb)[0].printed] == [("UA_PS", 81.67)]


def test_whole_millimetres_on_tissue_may_be_the_decimals_of_a_hidden_number():
    def on_tissue(mm, step):
        return counted(
            _merged([printed.ScreenValue(PrintedValue("FL", mm, "mm"), step, False)], [])
        )

    assert (on_tissue(74, 1), on_tissue(21.74, 0.01)) == ([], [("FL", 21.74)])


def test_a_result_that_the_line_sorter_overlooks_is_read_among_the_typed_words():
    frame = np.zeros_like(OTHER)
    for top, words in ((200, "FL 6.41 cm"), (400, "PLACENTA")):
        TextPen(SANS, 18).draw(frame, words, 300, top)
    lines = [
        replace(line, looks_like_a_value=False) for line in find_text_lines(SharpEdges.of(frame))
    ]
    found = printed.with_overlooked_values(frame, lines)
    assert [line.looks_like_a_value for line in found] == [True, False]


def test_a_name_that_is_too_narrow_to_be_found_as_a_line_still_names_its_value():
    frame = np.zeros_like(OTHER)
    for left, words in ((300, "FL"), (400, "6.41 cm")):
        TextPen(SANS, 18).draw(frame, words, left, 200)
    lines = [line for line in find_text_lines(SharpEdges.of(frame)) if line.looks_like_a_value]
    assert counted(printed.read_values(frame, lines)) == [("FL", 64.1)]


def test_a_digit_that_may_be_two_alike_is_never_beyond_doubt(monkeypatch):
    answers = [ocr._characters().index(each) for each in "55.18"]
    chances = np.eye(len(ocr._characters()))[answers]
    monkeypatch.setattr(ocr, "run_network", lambda *_: [chances])
    line = ocr._recognised.__wrapped__(bytes(48 * 48), 48)
    assert line.text == "5.18"
    assert line.certainties[0] < printed._BEYOND_DOUBT <= line.certainties[-1]


def test_a_screen_of_doppler_alone_is_refused_and_read():
    frame = DrawnScreen(OTHER).with_lines("Umb-PI 0.98").rgb()[..., 1]
    trace = region(Box.of(frame), Scale(1, 1))
    trace.RegionSpatialFormat = 3
    (result,) = measure(dicom(frame, [trace]))
    assert (result.reason, result.printed[0].quantity) == ("no-2d-region", "UA_PI")


def test_a_screen_twice_as_large_as_any_scanners_is_read_too():
    drawn = screen_of("femur")
    (result,) = measure(worn(drawn.rgb(), 3, None))
    assert result.mm_per_pixel.x == pytest.approx(drawn.mm_per_pixel / 3, rel=0.01)


@pytest.mark.parametrize(
    ("banner", "days"),
    [
        ("GA 32w0d", 224),
        ("GA 27w0d GA(EFW) 23w1d", 189),
        ("GA(LMP)=23w4d", 165),
        ("AUA 32w0d", None),
        ("GA 32w0d 61.0%", None),
    ],
)
def test_only_the_banners_age_by_dates_is_kept(banner, days):
    drawn = DrawnScreen(OTHER, banner_age=banner).with_length("FL", 64.1).with_lines("GA 33w1d")
    assert markings(drawn).banner_age_days == days


def test_an_age_under_a_value_is_by_size_even_at_the_top_of_the_screen():
    frame = np.pad(OTHER, ((80, 0), (0, 0)))
    for row, line in enumerate(["FL 6.41 cm", "GA 33w1d"]):
        TextPen(SANS, 16).draw(frame, line, 500, 8 + 22 * row)
    (result,) = measure(frame)
    assert (len(result.printed), result.banner_age_days) == (1, None)


def test_no_line_is_read_on_a_screen_without_results(monkeypatch):
    monkeypatch.setattr(ocr, "_recognised", lambda *_: pytest.fail("a line was read"))
    assert markings(DrawnScreen(phantom("head").frame)).values == []


def test_a_record_holds_no_other_text_and_does_not_depend_on_earlier_files():
    screen = screen_of("femur").rgb()
    ocr._recognised.cache_clear()
    first = measure(screen)[0].to_json()
    measure(screen_of("head").rgb())
    assert measure(screen)[0].to_json() == first
    assert "48213377" not in first


def test_indices_under_their_vessel_are_read_and_so_is_a_fetus_letter():
    doppler = DrawnScreen(OTHER).with_lines("Umb A", "PI 0.98", "RI 0.62")
    assert counted(markings(doppler).values) == [("UA_PI", 0.98), ("UA_RI", 0.62)]
    twin = DrawnScreen(OTHER).with_lines("Fetus B").with_length("FL", 41.6)
    assert measure(twin.rgb())[0].printed_fetus == "B"


@pytest.mark.parametrize(
    ("banner", "lines", "letter", "counts"),
    [
        ("Twin B", [], "B", []),
        ("", ["FL (B) 4.16cm"], "B", ["FL"]),
        ("", ["Dist B 4.16cm", "EFW(c) 540 g"], None, [None, "EFW"]),
        ("", ["FL (A) 4.16cm", "FL (B) 3.71cm"], "A/B", []),
    ],
)
def test_a_fetus_is_named_in_the_banner_or_beside_a_name(banner, lines, letter, counts):
    (result,) = measure(DrawnScreen(OTHER, banner_age=banner).with_lines(*lines).rgb())
    assert (result.printed_fetus, [each.quantity for each in result.printed]) == (letter, counts)


@pytest.mark.parametrize(
    ("readings", "values"),
    [
        (("x 1 1.04cm OFD", "x 11.04cm OFD"), []),
        (("+ 1 9.04cm OFD", "+ 1 9.04cm OFD"), [("OFD", 90.4)]),
    ],
)
def test_a_first_digit_that_stands_apart_is_not_lost_as_a_calipers_number(
    as_read, readings, values
):
    assert as_read(readings) == values


def test_part_of_a_number_does_not_stand_against_the_whole_however_unsure():
    part = printed.ScreenValue(PrintedValue("OFD", 10.4, "mm"), 0.1, needs_witness=False)
    whole = replace(part, printed=PrintedValue("OFD", 110.4, "mm"))
    other = replace(part, printed=PrintedValue("OFD", 70.4, "mm"))
    twice = [[printed._ValueReading(part, 0.95)]] * 2
    assert printed._agreed([*twice, [printed._ValueReading(other, 0.6)]]) == [part]
    assert printed._agreed([*twice, [printed._ValueReading(whole, 0.6)]]) == []


def test_a_table_may_have_a_column_each_for_names_numbers_and_units():
    frame = np.pad(OTHER, ((0, 130), (0, 0)))
    for row, cells in enumerate([("DBP", "46.0", "mm"), ("LF", "28.9", "mm")]):
        for left, words in zip((15, 90, 160), cells, strict=True):
            TextPen(SANS, 17).draw(frame, words, left, 560 + 44 * row)
    (result,) = measure(frame)
    assert {each.quantity: each.value for each in result.printed} == {"BPD": 46, "FL": 28.9}
