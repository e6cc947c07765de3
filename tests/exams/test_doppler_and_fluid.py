"""The quantities that only the operator gives, from each source to each output."""

import io
from dataclasses import replace

import pydicom
import pytest

import fetometry
from fetometry import UsageError
from fetometry.cli.quantities import typed_values
from fetometry.model.markings import PrintedValue
from fetometry.reports.sr import structured_report
from fetometry.scans.dicom_report import ReportReader
from tests.cohorts.support import column, of_sheet
from tests.exams.made_up import FITS, study
from tests.sources.reports import code, item, number, report, section

UMBILICAL, CEREBRAL, UTERINE, PI = "50536004", "17232002", "91079009", "12008-9"
EVERYTHING = {
    "NT": 1.5,
    "HL": 31,
    "TCD": 21,
    "ventricle": 6.5,
    "UA_PI": 1.2,
    "UA_RI": 0.7,
    "UA_SD": 3.3,
    "MCA_PI": 1.5,
    "MCA_PS": 26,
    "UtA_left_PI": 1.0,
    "UtA_right_PI": 1.2,
    "DVP": 45,
    "AFI": 140,
    "FHR": 145,
    "cervix": 36,
}


def flags(flagged):
    return [f"{flag.measure}:{flag.code}" for flag in flagged]


def values(exam):
    return {name: pooled.value for name, pooled in exam.measurements.items()}


def vessel(concept, pi, *children):
    return item("CONTAINER", concept, *children, number(PI, pi, "1"))


def side(concept):
    return item("CODE", "272741003", ConceptCodeSequence=code(concept))


def printing(*screens):
    results = study(LastMenstrualDate=FITS)
    for index, screen in enumerate(screens):
        printed = tuple(PrintedValue(name, value, "") for name, value in screen.items())
        results[index] = replace(results[index], printed=printed)
    return fetometry.assess_all(results)[0]


@pytest.mark.parametrize(
    ("name", "age", "usual", "unusual", "flag"),
    [
        ("UA_PI", "32w3d", 1.25, 1.26, "above-95th"),
        ("UA_PI", "32w3d", 0.5, 1.26, "above-95th"),
        ("MCA_PI", "32w3d", 1.51, 1.50, "below-5th"),
        ("CPR", "32w3d", 1.44, 1.43, "below-5th"),
        ("UtA_PI", "20w", 1.62, 1.63, "above-95th"),
        ("MCA_PS", "30w", 60.8, 60.9, "high-velocity"),
        ("UA_EDF", "36w", "present", "Reversed", "reversed-flow"),
        ("DVP", "30w", 20, 19.9, "oligohydramnios"),
        ("DVP", "30w", 20, 0, "oligohydramnios"),
        ("DVP", "30w", 79.9, 80, "polyhydramnios"),
        ("AFI", None, 50.1, 50, "oligohydramnios"),
        ("AFI", "30w", 239, 240, "polyhydramnios"),
        ("FHR", "30w", 110, 109, "bradycardia"),
        ("FHR", "30w", 160, 161, "tachycardia"),
        ("NT", "12w", 3.4, 3.5, "increased-nt"),
        ("ventricle", "20w", 9.9, 10, "ventriculomegaly"),
        ("cervix", "23w6d", 25.1, 25, "short-cervix"),
        ("HL", "20w", 28, 27, "below-3rd"),
    ],
)
def test_a_flag_starts_at_its_limit(name, age, usual, unusual, flag):
    assert flags(fetometry.assess(values={name: usual}, age=age).flags) == []
    assert flags(fetometry.assess(values={name: unusual}, age=age).flags) == [f"{name}:{flag}"]


@pytest.mark.parametrize(
    ("name", "value", "age"), [("FHR", 172, "9w"), ("cervix", 20, "24w"), ("MCA_PS", 90, "41w")]
)
def test_a_limit_that_does_not_hold_at_this_age_says_so(name, value, age):
    exam = fetometry.assess(values={name: value}, age=age)
    assert (exam.flags, [notice.code for notice in exam.notices]) == ((), ["no-limit"])


def test_the_ratio_the_mean_and_the_flow_are_calculated():
    given = {"UA_PI": 1.5, "MCA_PI": 1.2, "UA_RI": 1.1, "UtA_left_PI": 1, "UtA_right_PI": 2}
    exam = fetometry.assess(values=given, age="30w")
    assert values(exam) == pytest.approx(given | {"CPR": 0.8, "UtA_PI": 1.5, "UA_EDF": 3})
    assert exam.to_dict()["measurements"]["UA_EDF"]["value"] == "reversed"
    one_side = fetometry.assess(values={"UtA_left_PI": 2}, age="30w")
    assert (one_side.growth, one_side.notices[0].code) == ({}, "one-uterine-artery")


@pytest.mark.parametrize("given", [{"UA_PI": 98}, {"ventricle": 1.2}, {"TCD": 5.1}, {"HL": 6.3}])
def test_a_slip_of_the_point_is_withheld(given):
    exam = fetometry.assess(values=given, age="38w")
    assert (exam.withheld, exam.flags) == (set(given), ())


def test_a_typed_pocket_needs_its_unit_where_it_could_be_either():
    typed = {"afi_mm": "12cm", "dvp_mm": "45", "mca_ps_cm_s": "0.5m/s", "cervix_mm": "0"}
    assert typed_values({key: [text] for key, text in typed.items()}) == {
        "AFI": 120,
        "DVP": 45,
        "MCA_PS": 50,
        "cervix": 0,
    }
    with pytest.raises(UsageError, match="12cm or 12mm"):
        typed_values({"afi_mm": ["12"]})


def test_a_sheets_headings_and_units():
    rows = of_sheet(
        "id,scan date,GA,Umb PI,MCA-PSV (cm/s),Uterine artery PI left,R UtA PI,AFI,UA EDF,MVP (cm)",
        "1,2026-05-01,30+0,1.0,45,0.8,1.0,14,present,4",
        "2,2026-05-01,30+0,1.9,45,0.8,1.0,4,AEDF,0",
        "3,2026-05-01,30+0,1.0,45,0.8,1.0,11.5,,1.5",
    )
    assert column(rows, "AFI_mm", "DVP_mm", "UA_EDF") == [
        (140, 40, "present"),
        (40, 0, "absent"),
        (115, 15, None),
    ]
    assert set(column(rows, "UtA_PI", "MCA_PS_MoM")) == {(0.9, 1.109)}
    assert column(rows, "fgr") == ["unknown", "early", "unknown"]
    (lone,) = of_sheet("id,scan date,GA,AFI", "1,2026-05-01,30+0,14")
    assert lone["AFI_mm"] is None and "Add (cm) or (mm)" in lone["warnings"]


def test_a_scanners_report_with_old_codes_sides_and_velocities():
    velocities = number("11726-7", -40, "cm/s"), number("11653-3", 6, "cm/s")
    scanners = report(
        vessel("T-F1810", 1.9, *velocities),
        vessel(CEREBRAL, 1.4, side("7771000"), number("11726-7", -300, "mm/s")),
        vessel(UTERINE, 1.0, side("G-A101")),
        vessel(UTERINE, 1.4, side("24028007")),
        number("11627-7", 0, "cm"),
    )
    found = values(fetometry.assess_all([*study(LastMenstrualDate=FITS), scanners])[0])
    expected = {"UA_PI": 1.9, "UA_EDF": 3, "MCA_PI": 1.4, "MCA_PS": 30, "UtA_PI": 1.2, "AFI": 0}
    assert {name: found[name] for name in expected} == expected


def test_with_twins_a_value_of_no_fetus_goes_to_neither_and_the_mothers_to_both():
    named = vessel(UMBILICAL, 1.7, item("TEXT", "112050", TextValue="B"))
    sections = section("A", AC=150), section("B", AC=140)
    scanners = report(*sections, named, vessel(CEREBRAL, 1.1), vessel(UTERINE, 1.2))
    first, second = fetometry.assess_all([scanners])
    assert values(first) == {"AC": 150, "UtA_PI": 1.2}
    assert values(second) == {"AC": 140, "UA_PI": 1.7, "UtA_PI": 1.2}
    assert any("MCA_PI 1.1" in note for note in first.notes)


def test_printed_values_and_their_repeats():
    exam = printing(
        {"UA_PI": 1.1, "MCA_PS": -30, "DVP": 30, "UA_PS": -30, "UA_ED": -9},
        {"UA_PI": 1.3, "DVP": 52},
    )
    found = values(exam)
    assert (found["MCA_PS"], found["DVP"], found["UA_EDF"]) == (30, 52, 1)
    assert found["UA_PI"] == pytest.approx(1.2)
    apart = printing({"UA_PI": 1.1, "FHR": 140}, {"UA_PI": 2.0, "FHR": 80})
    assert apart.withheld == {"UA_PI", "FHR"}
    assert flags(apart.possible_flags) == ["UA_PI:above-95th", "FHR:bradycardia"]


def test_our_sr_holds_every_value_where_a_reader_of_the_standard_finds_it():
    (exam,) = fetometry.assess_all(study(LastMenstrualDate=FITS), values=EVERYTHING)
    written = pydicom.dcmread(io.BytesIO(structured_report(exam)))
    read = {each.quantity: each.value for each in ReportReader(written).report().observations}
    expected = values(exam)
    del expected["UA_EDF"]
    assert read == pytest.approx(expected, abs=0.001)
    assert "'PRESENT'" in str(written) and "'FGR-NO'" in str(written)


def test_no_unit_is_guessed_for_a_column_that_may_mix_them():
    lines = (f"{n},2026-05-01,30+0,{afi}" for n, afi in enumerate((12, 14, 9, 45, 110), 1))
    rows = of_sheet("id,scan date,GA,AFI", *lines)
    assert column(rows, "AFI_mm") == [None, None, None, None, 110]


def test_a_typed_ratio_says_what_its_parts_would_give():
    exam = fetometry.assess(ac_mm=254, age="30w", values={"UA_PI": 1, "MCA_PI": 0.9, "CPR": 2})
    assert "CPR would be 0.90 by the other values, but 2.00 was typed." in exam.notes
