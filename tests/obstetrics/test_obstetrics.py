import csv
from datetime import date
from statistics import NormalDist

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry import UsageError, obstetrics
from fetometry.model.vocabulary import ChartName
from fetometry.obstetrics import centile, size_at_centile, z_score
from fetometry.obstetrics.chart_file import chart_of
from fetometry.obstetrics.dating import parse_age_days, parse_date
from tests.support import SHARED, needs_shared

FETUS = {"bpd_outer_inner_mm": 76, "hc_mm": 280, "ac_mm": 260, "fl_mm": 58}
TABLES = [
    *(
        (f"intergrowth2014_{m.lower()}_{kind}", "intergrowth", m, 0.1)
        for m in ("HC", "BPD", "OFD", "AC", "FL")
        for kind in ("centiles", "zscores")
    ),
    ("intergrowth2017_efw_centiles", "intergrowth-2017", "EFW", 1),
    ("intergrowth2020_hadlock_efw_centiles", "intergrowth", "EFW", 1),
    *((f"who2017_{m.lower()}_centiles", "who", m, 0.51) for m in ("HC", "AC", "FL", "EFW")),
    ("hadlock1991_efw_centiles", "hadlock", "EFW", 2.5),
    ("hadlock1984_ac_mean_cm", "hadlock", "AC", 2),
    ("hadlock1984_bpd_cm_unattributed", "hadlock", "BPD", 1),
    ("hadlock1984_hc_cm_unattributed", "hadlock", "HC", 1),
]


def published(name):
    with (SHARED / "growth-tables" / f"{name}.csv").open() as file:
        return list(csv.DictReader(file))


def centile_of(column):
    if column[1].isdigit():
        return float(column[1:])
    z = {"minus_2sd_cm": -2, "mean_cm": 0, "plus_2sd_cm": 2}.get(column)
    return 100 * NormalDist().cdf(
        float(column[2:].replace("m", "-").lstrip("p")) if z is None else z
    )


def given_only(names):
    return {key: mm for key, mm in FETUS.items() if key.split("_")[0] in names.split()}


@needs_shared
@pytest.mark.parametrize(("table", "chart", "measure", "tolerance"), TABLES)
def test_a_chart_reproduces_its_published_table(table, chart, measure, tolerance):
    first, last = chart_of(chart).curves[measure].weeks
    rows = [row for row in published(table) if first <= float(row["ga_weeks"]) <= last]
    weeks = [float(row.pop("ga_weeks")) for row in rows]
    assert len(rows) >= 19
    for column in rows[0]:
        sizes = [float(row[column]) * (10 if column.endswith("cm") else 1) for row in rows]
        assert size_at_centile(measure, centile_of(column), weeks, chart) == pytest.approx(
            sizes, abs=tolerance
        )


@needs_shared
def test_hadlocks_ranges_are_the_published_ones():
    for row in published("hadlock1984_ga_2sd_weeks"):
        model = row.pop("model")
        measures = (model,) if model in ("BPD", "HC", "AC", "FL") else ("BPD", "HC", "AC", "FL")
        assert list(obstetrics.hadlock_range_weeks([14, 18, 24, 30, 36], measures)) == list(
            map(float, row.values())
        )
    assert np.isnan(obstetrics.hadlock_range_weeks(20, ("HC", "FL")))


@pytest.mark.parametrize(
    ("names", "weeks"),
    {
        "bpd": 30.48, "hc": 30.67, "ac": 30.15, "fl": 30.34, "bpd hc": 30.04, "bpd ac": 30.24,
        "bpd fl": 30.24, "hc ac": 29.73, "hc fl": 29.92, "ac fl": 30.16, "bpd hc ac": 29.61,
        "bpd hc fl": 30.20, "bpd ac fl": 30.16, "hc ac fl": 29.97, "bpd hc ac fl": 30.05,
    }.items(),
)  # fmt: skip
def test_hadlocks_fifteen_ages(names, weeks):
    assert obstetrics.hadlock_age_weeks(**given_only(names)) == pytest.approx(weeks, abs=0.006)


@pytest.mark.parametrize(
    ("names", "grams"),
    {"ac fl": 1577.2, "bpd ac fl": 1555.9, "hc ac fl": 1545.9, "bpd hc ac fl": 1544.7}.items(),
)
def test_hadlocks_four_weights(names, grams):
    assert obstetrics.hadlock_weight_g(**given_only(names)) == pytest.approx(grams, abs=0.06)


def test_intergrowths_own_calculator_values():
    assert obstetrics.intergrowth_age_weeks(hc_mm=130, fl_mm=20) == pytest.approx(16.370728)
    assert 7 * obstetrics.intergrowth_age_weeks(hc_mm=250, fl_mm=[55, np.nan]) == pytest.approx(
        [200.5, 189.8], abs=0.06
    )
    assert obstetrics.intergrowth_weight_g(ac_mm=260, hc_mm=290) == pytest.approx(1498.608)
    assert z_score("EFW", [1499, 1119], 30, "intergrowth-2017") == pytest.approx(
        [0.556449, -1.783917], abs=1e-5
    )


def test_a_cohort_row_uses_what_it_has_and_nothing_is_extrapolated():
    weeks = obstetrics.hadlock_age_weeks(
        hc_mm=[280, np.nan, np.nan, 60, 28], fl_mm=[58, 58, np.nan, 5, 58]
    )
    assert weeks == pytest.approx([29.92, 30.34, np.nan, np.nan, np.nan], abs=0.006, nan_ok=True)
    for chart in ChartName:
        assert np.isnan(centile("HC", [100, 340, np.nan], [13.9, 40.1, 20], chart)).all()
    assert np.isnan(obstetrics.intergrowth_age_weeks(hc_mm=340))
    assert np.isnan(obstetrics.intergrowth_weight_g(ac_mm=420, hc_mm=350))


def test_who_has_no_z_score_and_no_centile_beyond_its_curves():
    assert list(centile("HC", [100, 250], 20, "who")) == [-np.inf, np.inf]
    assert np.isnan(z_score("HC", 170, 20, "who"))


@given(
    st.sampled_from(list(ChartName)),
    st.sampled_from(["HC", "BPD", "AC", "FL", "EFW"]),
    st.floats(1.1, 98.9),
    st.floats(22, 39.5),
)
def test_a_centile_and_its_size_are_inverses(chart, measure, wanted, weeks):
    assert centile(
        measure, size_at_centile(measure, wanted, weeks, chart), weeks, chart
    ) == pytest.approx(wanted)


@pytest.mark.parametrize(
    ("lmp_days", "allowed"), [(111, 7), (112, 10), (153, 10), (154, 14), (195, 14), (196, 21)]
)
def test_acogs_bands(lmp_days, allowed):
    scan_days = lmp_days + np.array([allowed, -allowed, allowed + 1, -allowed - 1])
    assert list(obstetrics.needs_redating(lmp_days, scan_days)) == [False, False, True, True]


@given(
    st.dates(date(2000, 1, 1), date(2040, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%Y%m%d", "%Y/%m/%d", "%d %B %Y", "%b %d, %Y", "%d-%b-%Y"]),
)
def test_plain_dates_are_read(day, spelling):
    assert parse_date(day.strftime(spelling)) == day


@pytest.mark.parametrize("text", ["25/04/2026", "04/25/2026", "25.4.2026", "25th april 2026"])
def test_a_numeric_date_with_one_reading_is_read(text):
    assert parse_date(text) == date(2026, 4, 25)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("03/04/2026", "4 March 2026 or 3 April 2026"),
        ("March 2026", "needs a day"),
        ("25/04/26", "four-digit"),
        ("2026-02-30", "not a date"),
    ],
)
def test_an_unclear_date_gets_a_message(text, complaint):
    with pytest.raises(UsageError, match=complaint):
        parse_date(text)


def test_ages_as_they_are_typed():
    assert {
        parse_age_days(text) for text in ("20w3d", "20+3", "20 weeks 3 days", "20W 3D", "143d")
    } == {143}
    assert parse_age_days("20") == parse_age_days("20 wks") == 140
    for unclear in ("20.3", "20+7", "143", ""):
        with pytest.raises(UsageError, match="not a clear age"):
            parse_age_days(unclear)
