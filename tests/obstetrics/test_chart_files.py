"""Charts as data: the newer built-in ones against their tables, and a user's own file."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry import UsageError
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics import centile, peak_velocity_mom, size_at_centile, z_score
from fetometry.obstetrics.chart_file import BUILT_IN_FOLDER, chart_of
from fetometry.obstetrics.equations import BadEquation, Equation
from tests.obstetrics.test_obstetrics import published
from tests.support import needs_shared

OWN = '''title = "Ruritania 2026"
source = "Roe et al. 2026"
weight_formula = "hadlock-hc-ac-fl"

[EFW]
weeks = [24, 32]
table = """
weeks  p10   p50   p90
24     560   650   740
28     1000  1150  1320
32     1550  1800  2100
"""

[AC]
weeks = [20, 40]
mean = "-80 + 11.5*t - 0.0005*t^3"
sd = "5%"
'''


def saved(text):
    Path("own.toml").write_text(text)
    return "own.toml"


def weeks_of(row):
    if "ga_days" in row:
        return float(row["ga_days"]) / 7
    weeks, _, days = (row.get("ga_weeks") or row["gest_wks"]).partition("+")
    return int(weeks) + int(days or 0) / 7


@needs_shared
@pytest.mark.parametrize(
    ("table", "prefix", "measure", "tolerance"),
    [
        ("fmf2018_efw_centiles", "p", "EFW", 1),
        ("fmf2019_doppler_centiles", "ua_p", "UA_PI", 0.006),
        ("fmf2019_doppler_centiles", "mca_p", "MCA_PI", 0.006),
        ("fmf2019_doppler_centiles", "cpr_p", "CPR", 0.006),
        ("gomez2008_uta_pi_centiles", "p", "UtA_PI", 0.02),
        ("intergrowth2020_ua_ri_centiles", "p", "UA_RI", 0.006),
        ("intergrowth2020_ua_sdr_centiles", "p", "UA_SD", 0.006),
        ("intergrowth2021_tcd_centiles", "p", "TCD", 0.02),
        ("intergrowth2014_crl_centiles", "P", "CRL", 0.06),
    ],
)
def test_a_curve_reproduces_its_published_table(table, prefix, measure, tolerance):
    rows = published(table)
    weeks = list(map(weeks_of, rows))
    columns = [column for column in rows[0] if column.startswith(prefix)]
    assert len(columns) >= 3
    for column in columns:
        wanted = float(column.removeprefix(prefix))
        sizes = size_at_centile(measure, wanted, weeks, "fmf")
        assert sizes == pytest.approx([float(row[column]) for row in rows], abs=tolerance)
        assert centile(measure, sizes, weeks, "fmf") == pytest.approx(wanted)


@needs_shared
def test_maris_medians():
    for row in published("mari2000_mca_psv_cm_s"):
        median = 1 / peak_velocity_mom(1, float(row["ga_weeks"]))
        assert median == pytest.approx(float(row["median"]), abs=0.25)


@pytest.mark.parametrize(
    ("sex", "grams"),
    [("male", [1268.8, 3634.0]), ("female", [1238.9, 3522.1]), (None, [1256.3, 3583.2])],
)
def test_marsals_means_and_sd(sex, grams):
    assert size_at_centile("EFW", 50, [28, 40], "marsal", sex) == pytest.approx(grams, abs=0.06)
    assert z_score("EFW", 0.76 * grams[0], 28, "marsal", sex) == pytest.approx(-2, abs=0.001)
    exam = fetometry.assess(hc_mm=260, ac_mm=233, fl_mm=51, age="28w", chart="marsal", sex=sex)
    expected = (exam.weight.grams / grams[0] - 1) / 0.12
    assert exam.growth["EFW"].z_score == pytest.approx(expected, abs=0.001)


def test_chittys_humerus():
    assert z_score("HL", [31.49, 31.49 - 2.15], 20) == pytest.approx([0, -1], abs=0.005)


@pytest.mark.parametrize("name", list(ChartName))
def test_a_built_in_file_works_as_a_users_own(name):
    copy = saved((BUILT_IN_FOLDER / f"{name}.toml").read_text())
    assert centile("EFW", 1100, 28, copy, "male") == centile("EFW", 1100, 28, name, "male")


def test_the_common_curves_pass_the_checks_of_a_users_file():
    assert "UA_PI" in chart_of(saved((BUILT_IN_FOLDER / "common.toml").read_text())).curves


@pytest.mark.parametrize("separator", ["  ", "\t", ",", ";", ", "])
def test_a_table_gives_its_own_centiles_and_goes_on_past_them(separator):
    head, table, tail = OWN.split('"""')
    table = "\n".join(separator.join(row.split()) for row in table.splitlines())
    chart = saved('"""'.join([head, table, tail]))
    assert centile("EFW", [1000, 1150, 1320, 900], [28, 28, 28, 26], chart) == pytest.approx(
        [10, 50, 90, 50]
    )
    assert z_score("EFW", 850, 28, chart) == pytest.approx(-2 * 1.28155, abs=1e-4)
    assert size_at_centile("EFW", 3, 28, chart) == pytest.approx(929.9, abs=0.1)
    assert np.isnan(centile("EFW", 2000, 33, chart))


def test_an_exam_names_its_file_and_says_what_the_chart_lacks():
    values = {"HC": 260, "AC": 215, "FL": 48, "UA_PI": 1}
    exam = fetometry.assess(values=values, age="28w", chart=saved(OWN))
    assert (exam.chart, set(exam.growth)) == ("own.toml", {"AC", "EFW", "UA_PI"})
    assert [each.facts["names"] for each in exam.notices] == [("HC", "FL")]
    exam = fetometry.assess(values=values, age="28w", chart=saved(f'based_on = "who"\n{OWN}'))
    assert exam.to_dict()["chart"]["sources"]["HC"] == "WHO 2017"
    assert chart_of("own.toml").weight_by_sex == {}


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("-80 + 11.5*t", "__import__('os').getpid()", "line 16: .*cannot be read"),
        ("11.5*t", "11.5t", "line 16: .*cannot be read"),
        ("11.5*t", "9^9^9^9", "line 14: .*undefined"),
        ("11.5*t", "11.5*d", "line 14: .*no fetus has"),
        ('"-80 + 11.5*t - 0.0005*t^3"', '"3*t"', "line 14: .*Check its units"),
        ('"5%"', '"30 - t"', "line 14: At 30.2 weeks"),
        ('"5%"', "0.05", "line 14: Its spread"),
        ('sd = "5%"', 'spread = "5"', "line 14: Give mean and sd"),
        ("1000  1150", "1200  1150", "line 10: Each centile"),
        ("1000  1150", "1000  many", "line 10: .*plain number"),
        ("1000  1150", "1000", "line 10: .*4 cells"),
        ("32     1550", "27     1550", "line 11: The ages"),
        ("[24, 32]", "[24, 40]", "line 6: The table covers"),
        ("[20, 40]", "[40, 20]", "line 15: Give the first"),
        ("p10 ", "p25 ", "line 5: .*p10 to p90"),
        ("[AC]", "[waist]", "line 14: A section is"),
        ("hadlock-hc-ac-fl", "mine", "line 3: .*weight_formula"),
        ("source =", "sauce =", "line 2: "),
        ('2026"\nsource', "2026\nsource", "line 1"),
    ],
)
def test_a_bad_file_is_refused_by_line(right, wrong, complaint):
    assert right in OWN
    with pytest.raises(UsageError, match=complaint):
        chart_of(saved(OWN.replace(right, wrong)))


def test_a_chart_of_bpd_must_state_its_calipers():
    with pytest.raises(UsageError, match="bpd_calipers"):
        chart_of(saved(f'{OWN}[BPD]\nweeks = [20, 30]\nmean = "2.5*t"\nsd = 3'))


@given(st.text("td0129.+-*/^() ,lnexp[]_'", max_size=20))
def test_any_text_is_an_equation_or_is_refused(text):
    try:
        equation = Equation.of(text)
    except BadEquation:
        return
    assert equation(np.array([20.0, 30.0])).shape == (2,)


def test_an_equation_may_be_pasted_from_a_paper():
    pasted = OWN.replace("11.5*t - 0.0005*t^3", "11.5\u00d7t \N{EN DASH} 0.0005\u00d7t³")
    exams = [
        fetometry.assess(ac_mm=215, age="28w", chart=saved(text))
        for text in (OWN, f'based_on = "WHO"\n{pasted}')
    ]
    assert pasted != OWN and exams[0].growth["AC"] == exams[1].growth["AC"]
