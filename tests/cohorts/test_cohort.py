"""From a sheet and an export to the analysis table."""

import csv
import shutil
from datetime import date, datetime, timedelta
from pathlib import Path

import openpyxl
import pandas as pd
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry.demo.simulated_cohort import write_simulated_cohort
from fetometry.model.vocabulary import CrlFormula
from fetometry.obstetrics.dating import days_by_crl
from fetometry.scans.dicom_header import header_of
from tests.cohorts.support import AT_20, AT_28, LENGTHS, SMALL_AT_34, column, of_sheet
from tests.support import SHARED, needs_shared, run


@pytest.fixture
def export():
    Path("visits.csv").write_bytes(write_simulated_cohort(Path("export")))
    return Path("export")


def test_the_simulated_cohort_gives_its_table_flow_and_pages_and_resumes(export):
    command = "cohort", export, "--visits", "visits.csv", "--csv", "table.csv", "--html", "reports"
    (export / "empty").mkdir()
    assert "Rows with a weight centile" in run(*command, "--flow", "flow.md").stdout
    table = pd.read_csv("table.csv")
    assert table.excluded.dropna().tolist() == ["no-scans"]
    assert table.crl_mm[table.dating_visit].notna().tolist() == [True]
    assert table.folder_used.iloc[-1] == "empty"
    assert all(
        table[name].dtype.kind in "fi" for name in table if name.endswith(("_mm", "_z", "_g"))
    )
    falling, twins = table[table.pregnancy == "falling"], table[table.pregnancy == "twins"]
    assert set(falling.dating_source) == {"CRL"}
    assert falling.iloc[-1][["falling", "below_3rd"]].tolist() == [True, True]
    assert falling.EFW_z_change.iloc[-1] == pytest.approx(falling.EFW_z.diff().iloc[-1], abs=0.002)
    assert twins.fetus.tolist() == list("ABAB")
    larger, smaller = twins.EFW_g.iloc[2:]
    assert twins.discordance_percent.iloc[-1] == pytest.approx(
        100 - 100 * smaller / larger, abs=0.01
    )
    assert Path("reports", twins.report.iloc[0]).read_text().count("<circle") == 4 * 4
    assert all(name in Path("reports/index.html").read_text() for name in table.report)
    assert pd.DataFrame(fetometry.cohort(export, "visits.csv")).EFW_z.equals(table.EFW_z)
    run(*command, "--chart", "who")
    assert set(pd.read_csv("table.csv").chart) == {"who"}


def test_twins_have_their_own_sr_sections_and_unassigned_scans_no_value(export):
    run("exam", export / "twins/week-32", "--sr", "twins.dcm")
    by_fetus = {}
    for each in header_of(pydicom.dcmread("twins.dcm")).report.observations:
        by_fetus.setdefault(each.fetus, {})[each.quantity] = each.value
    assert by_fetus["A"]["AC"] > 1.08 * by_fetus["B"]["AC"]
    for path in (export / "twins/week-32/fetus A").iterdir():
        path.rename(export / "twins/week-32" / path.name)
    shutil.rmtree(export / "twins/week-32/fetus B")
    (row,) = (r for r in fetometry.cohort(export, "visits.csv") if r["folder"] == "twins/week-32")
    assert (row["excluded"], row["AC_mm"], row["EFW_g"]) == ("unassigned-scans", None, None)


def test_rows_are_matched_by_folder_study_or_patient_and_day_and_all_appear(export):
    uids = pydicom.dcmread(export / "steady/week-28/head.dcm")
    rows = of_sheet(
        "Folder,Study UID,Patient ID,Scan date,LMP",
        r".\steady\week-20\,,,,2026-01-05",
        f",{uids.StudyInstanceUID},,,",
        f",,{uids.PatientID},2026-08-31,",
        "nowhere,,,,",
        folder=export,
    )
    assert column(rows[:4], "folder_used", "matched_by") == [
        ("steady/week-20", "folder"),
        ("steady/week-28", "study_uid"),
        ("steady/week-34", "patient_id"),
        (None, None),
    ]
    assert column(rows[:4], "dated_age_days") == [140, 196, 238, None]
    assert sum(row["scans"] for row in rows) == 30


def test_a_zip_of_the_export_is_matched_as_the_folder_is(export):
    packed = shutil.make_archive("packed", "zip", ".", export)
    by_folder, by_zip = (fetometry.cohort(place, "visits.csv") for place in (export, packed))
    assert column(by_zip, "sheet_line", "EFW_z") == column(by_folder, "sheet_line", "EFW_z")


def test_scans_that_two_rows_claim_or_that_are_of_several_days_go_to_nobody(export):
    claims = "one,twins/week-22", "two,twins/week-22", "three,steady"
    rows = of_sheet("pregnancy,folder", *claims, folder=export)
    assert column(rows[:3], "excluded", "HC_mm") == [("ambiguous-match", None)] * 3


def test_a_pregnancy_is_dated_once_and_never_by_the_visit_that_gets_the_centile():
    rows = of_sheet(
        f"pregnancy,scan_date,lmp,crl_mm,{LENGTHS}",
        f"size,2026-09-07,,,{SMALL_AT_34}",
        f"size,2026-06-01,,,{AT_20}",
        f"late,2026-09-07,,,{SMALL_AT_34}",
        "wrong lmp,2026-04-06,2025-12-20,60,,,",
        f"wrong lmp,2026-05-29,2025-12-20,,{AT_20}",
        "good lmp,2026-04-06,2026-01-07,60,,,",
        f"good lmp,2026-05-29,,,{AT_20}",
    )
    assert column(rows[:3], "dating_source", "excluded", "below_3rd") == [
        ("first scan", None, True),
        ("first scan", "dated-by-this-scan", None),
        (None, "undated", None),
    ]
    assert column(rows[4::2], "dating_source", "dated_age_days") == [("CRL", 140), ("LMP", 142)]


def test_a_patients_next_pregnancy_is_not_dated_by_her_last():
    rows = of_sheet(
        f"patient_id,scan_date,lmp,{LENGTHS}",
        f"007,2024-05-20,2024-01-01,{AT_20}",
        f"7,2024-07-15,,{AT_28}",
        f"007,2026-07-15,,{AT_28}",
    )
    assert column(rows, "dated_age_days", "patient_id") == [(140, "007"), (196, "7"), (None, "007")]
    first, second, third = column(rows, "pregnancy")
    assert first == second != third


def test_crown_rump_lengths_give_the_published_ages():
    assert [days_by_crl(mm, CrlFormula.ROBINSON) for mm in (10, 45, 84)] == [50, 79, 99]
    assert "12w3d" in run("exam", "--crl", 60, "--scan-date", "2026-04-06").stdout
    assert "84" in run("exam", "--crl", 120, status=2).stderr


@needs_shared
def test_intergrowths_ages_by_crown_rump_length_are_its_table():
    table = pd.read_csv(next(SHARED.rglob("intergrowth2014_age_from_crl.csv")))
    median = next(name for name in table if "50" in name)
    ours = [days_by_crl(mm, CrlFormula.INTERGROWTH) for mm in table.iloc[:, 0]]
    theirs = [7 * int(weeks) + int(days) for weeks, days in table[median].str.split("+")]
    assert ours == pytest.approx(theirs, abs=1)


def test_who_weights_go_by_sex():
    visits = (f"{sex},2026-07-20,2026-01-05,{AT_28}" for sex in ("M", "", "girl"))
    rows = of_sheet(f"sex,scan_date,lmp,{LENGTHS}", *visits, chart="who")
    boy, unknown, girl = column(rows, "EFW_centile")
    assert boy < unknown < girl


def test_a_sheet_as_people_keep_it_and_a_bad_cell_is_named():
    rows = of_sheet(
        "Growth study 2026;;;;;",
        "",
        "Patient ID;Scan Date;LMP;hc MM;AC mm;FL mm",
        "001;01/06/2026;12/01/2026;172,0;148;31",
        ";;;;;",
        "002;25/05/2026;05/01/2026;172;148;31",
        "003;02/06/2026;13/01/2026;172;lost;31",
    )
    assert column(rows, "dated_age_days", "excluded") == [
        (140, None),
        (140, None),
        (140, "bad-cell"),
    ]
    assert "line 7" in rows[2]["excluded_detail"].lower()
    (one_way,) = of_sheet(f"scan_date,lmp,{LENGTHS}", f"01/06/2026,12/01/2026,{AT_20}")
    assert one_way["dated_age_days"] == 140
    (ambiguous,) = of_sheet(f"scan_date,lmp,{LENGTHS}", f"01/06/2026,02/01/2026,{AT_20}")
    assert "ambiguous" in ambiguous["excluded_detail"]


def test_workbooks_in_and_out_keep_dates_and_text_and_a_dataframe_is_the_same():
    book = openpyxl.Workbook()
    book.active.append(["Patient ID", "Scan date", "LMP", "Note", *LENGTHS.split(",")])
    book.active.append(["007", datetime(2026, 6, 1, 9), date(2026, 1, 12), "+1-2", 172, 148, 31])
    book.save("visits.xlsx")
    run("cohort", "--visits", "visits.xlsx", "--csv", "table.xlsx")
    heads, cells = openpyxl.load_workbook("table.xlsx").active.rows
    row = {head.value: cell for head, cell in zip(heads, cells, strict=True)}
    assert [row[name].value for name in ("Patient ID", "Note", "dated_age_days")] == [
        "007",
        "+1-2",
        140,
    ]
    assert (row["Note"].data_type, row["EFW_z"].data_type, row["LMP"].is_date) == ("s", "n", True)
    (from_frame,) = fetometry.cohort(
        pd.read_excel("visits.xlsx", dtype={"Patient ID": str}, engine="openpyxl")
    )
    assert from_frame["EFW_z"] == row["EFW_z"].value
    done = run("cohort", "visits.xlsx", "--csv", "-")
    assert next(csv.DictReader(done.stdout.splitlines()))["Note"] == "'+1-2"


def test_a_table_of_other_visits_is_not_overwritten():
    for name, status in (("one", 0), ("two", 2)):
        Path(f"{name}.csv").write_text(f"pregnancy,scan_date,{LENGTHS}\n{name},2026-06-01,{AT_20}")
        run("cohort", f"{name}.csv", "--csv", "table.csv", status=status)


VISITS = st.lists(
    st.tuples(st.integers(0, 3), st.integers(100, 270)), min_size=1, unique=True, max_size=8
)


@given(VISITS, st.randoms())
def test_the_order_of_rows_changes_no_rows_values(visits, rng):
    def assessed(some):
        frame = pd.DataFrame(
            {"pregnancy": f"p{who}", "scan_date": date(2026, 1, 1) + timedelta(days)}
            | {"HC_mm": 1.25 * days, "AC_mm": 1.1 * days + who, "FL_mm": 0.24 * days}
            for who, days in some
        )
        rows = fetometry.cohort(frame)
        return dict(zip(some, column(rows, "EFW_z", "EFW_z_change", "excluded"), strict=True))

    assert assessed(visits) == assessed(rng.sample(visits, len(visits)))
