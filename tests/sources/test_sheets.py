"""Sheets as departments keep them. Each column and cell is read, or is listed."""

import zipfile
from datetime import date, timedelta

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import fetometry
from fetometry import UsageError
from fetometry.sources.sheets.headings import meaning_of
from fetometry.sources.sheets.sheet import read_sheet
from tests.cohorts.support import AT_20, AT_30, LENGTHS, column, of_sheet, saved

DAY, LMP, SIZES = date(2026, 6, 15), date(2026, 1, 22), [175, 150, 33]
HEADER = ["patient_id", "scan_date", "lmp", "HC", "AC", "FL"]


def workbook(sheets, hidden=None, merged=(), **options):
    with xlsxwriter.Workbook(
        "visits.xlsx", {"default_date_format": "dd/mm/yyyy", **options}
    ) as book:
        for name, rows in sheets.items():
            page = book.add_worksheet(name)
            for cells, text in merged:
                page.merge_range(cells, text)
            for y, row in enumerate(rows):
                for x, cell in enumerate(row):
                    if str(cell).startswith("#"):
                        page.write_formula(y, x, "=A0", None, cell)
                    elif cell is not None:
                        page.write(y, x, cell)
        if hidden:
            page.activate()
            book.get_worksheet_by_name(hidden).hide()
    return "visits.xlsx"


def small_twice(heading, first, second=None, **options):
    """A fetus that is three weeks behind at both visits. Dated by its size, it looks normal."""
    return of_sheet(
        f"patient_id,scan_date,{heading},HC,AC,FL",
        f"1,2026-03-02,{first},{AT_20}",
        f"1,2026-05-11,{first if second is None else second},{AT_30}",
        **options,
    )


@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("GA", "23+0", "33 0/7"),
        ("Gestational age at scan", "23w0d", "33 weeks"),
        ("GA (days)", "161", "231"),
        ("Gestation (wks)", "23.0", "33.0"),
        ("GA weeks,GA days", "23,0", "33,0"),
        ("GA by LMP", "23/40", "33/40"),
        ("EDC", "2026-06-29", None),
        ("Agreed EDD", "29 Jun 2026", None),
        ("Expected date of delivery", "46202", None),
        ("EDD (LMP)", "29.06.26", None),
        ("EDD by scan", "2026-06-29", None),
        ("Revised EDD,Agreed EDD", "2026-07-20,2026-06-29", None),
        ("Date of LMP (dd/mm/yyyy)", "22/09/2025", None),
        ("LastMenstrualPeriod", "9/22/2025", None),
        ("Conception date", "2025-10-06", None),
        ("Day 3 embryo transfer", "2025-10-09", None),
        ("Transfer date,Embryo age (days)", "2025-10-11,5", None),
        ("CRL (cm),CRL date", "6,2025-12-18", None),
    ],
)
def test_the_usual_headings_date_a_small_fetus(heading, first, second):
    rows = small_twice(heading, first, second)
    assert column(rows, "dated_age_days", "below_3rd") == [(161, True), (231, True)]


@pytest.mark.parametrize(
    "heading", ["HC centile", "HC/AC", "AC z", "HC (weeks)", "FL%", "Date of birth", "Age", "EFW"]
)
def test_a_heading_that_only_resembles_one_of_ours_is_not_read(heading):
    meaning = meaning_of(heading)
    assert meaning is None or meaning.role == "ignore"


@pytest.mark.parametrize(
    ("heading", "first", "second", "code"),
    [
        ("Termin", "2026-06-29", None, "unread-column"),
        ("SSW", "23+0", "33+0", "unread-column"),
        ("Wochen", "23", "33", "unread-column"),
        ("", "29/06/2026", None, "unread-column"),
        ("lmp", "#REF!", None, "bad-cell"),
        ("edd", "", "#N/A", "bad-cell"),
        ("GA", "23+9", "", "bad-cell"),
        ("GA", "23.4", "33.4", "bad-cell"),
        ("CRL", "see notes", "", "bad-cell"),
        ("lmp", "2024-09-22", None, "impossible-dates"),
    ],
)
def test_size_never_stands_in_for_a_date_that_is_not_read(heading, first, second, code):
    rows = small_twice(heading, first, second)
    assert column(rows, "excluded", "EFW_centile") == [(code, None)] * 2


@pytest.mark.parametrize(
    ("heading", "cell"),
    [("lmp", "unknown"), ("Geboren", "1991-04-02"), ("Delivery date", "2026-07-20")],
)
def test_size_dates_a_pregnancy_of_which_no_date_is_left_unread(heading, cell):
    assert column(small_twice(heading, cell), "dating_source") == ["first scan"] * 2


def test_the_user_can_say_what_a_column_is_and_is_told_what_was_read():
    assert "Termin" in small_twice("Termin", "2026-06-29").notes[1]
    mapped = small_twice("Termin", "2026-06-29", columns={" termin": "EDD"})
    assert column(mapped, "below_3rd") == [True, True]
    assert "Termin as edd" in mapped.notes[0]
    ignored = small_twice("Termin", "2026-06-29", columns={"column C": "ignore"})
    assert ignored[1]["dating_source"] == "first scan"
    (row,) = of_sheet("GA,KU (cm)", "20+0,17.2", columns={"KU (cm)": "HC"})
    assert row["HC_mm"] == 172
    for columns, complaint in (
        ({"Frist": "edd"}, "no column 'Frist'"),
        ({"Termin": "x"}, "Choose"),
    ):
        with pytest.raises(UsageError, match=complaint):
            small_twice("Termin", "2026-06-29", columns=columns)


def test_a_cell_that_is_not_needed_costs_only_itself():
    (row,) = of_sheet(
        "scan_date,lmp,edd,Sex,BPD,HC,AC,FL", "2026-05-11,unknown,2026-07-20,not seen,ND,262,215,52"
    )
    assert row["below_3rd"]
    assert all(f"Line 2: {heading}" in row["warnings"] for heading in ("lmp", "Sex", "BPD"))


def test_an_unquoted_decimal_comma_costs_its_row():
    (row,) = of_sheet("GA,HC,AC,FL", "20+0,172,5,148,31")
    assert (row["excluded"], row["HC_mm"]) == ("bad-cell", None)


def test_every_visible_sheet_of_visits_is_read_and_no_other():
    sheets = {
        "old": [HEADER, ["a", DAY, date(2025, 12, 29), *SIZES]],
        "chart": [["GA", "HC"], [20, 172]],
        "2025": [HEADER, ["a", DAY, LMP, *SIZES]],
        "2026": [["Note", *reversed(HEADER)], ["hi", *reversed(SIZES), LMP, DAY, "b"]],
    }
    rows = fetometry.cohort(workbook(sheets, hidden="old"))
    assert column(rows, "patient_id", "sheet_name", "Note", "dated_age_days") == [
        ("a", "2025", None, 144),
        ("b", "2026", "hi", 144),
    ]
    assert "Sheet old is not read: it is hidden." in rows.notes
    assert "Sheet chart is not read" in rows.flow


def test_a_sheet_of_patients_dates_the_sheet_of_their_scans():
    sheets = {
        "Patients": [["MRN", "LMP"], ["a", date(2025, 12, 29)]],
        "Scans": [["MRN", "Date", "HC", "AC", "FL"], ["a", DAY, *SIZES]],
    }
    assert fetometry.cohort(workbook(sheets))[1]["dated_age_days"] == 168


def test_a_workbooks_error_cells_and_its_epoch_are_seen():
    (row,) = fetometry.cohort(workbook({"v": [HEADER, ["a", DAY, "#REF!", *SIZES]]}))
    assert (row["excluded"], row["dating_source"]) == ("bad-cell", None)
    assert "#REF!" in row["excluded_detail"]
    path = workbook({"v": [HEADER, ["a", 44726, 44582, *SIZES]]}, date_1904=True)
    assert read_sheet(path).visits[0].scan_date == DAY


def test_a_merged_header_with_units_and_totals():
    rows = [
        ["Growth clinic"],
        [],
        [None, "Scan", "LMP", "HC", "AC", "FL", "HC", "AC"],
        [None, "dd/mm/yyyy", None, "cm", "cm", "mm"],
        ["Max", DAY, LMP, 17.5, 15, 33, 45, 40],
        ["Mean (n=1)", None, None, 17.5, 15, 33],
    ]
    merged = ("A2:A3", "MRN"), ("B2:C2", "Date"), ("D2:F2", "Biometry"), ("G2:H2", "Centile")
    table = fetometry.cohort(workbook({"v": rows}, merged=merged))
    assert column(table, "MRN", "dated_age_days", "HC_mm", "FL_mm") == [("Max", 144, 175, 33)]
    assert "totals, headings or notes: line 6." in table.flow


@pytest.mark.parametrize(
    "lines",
    [
        ["id,date,edd,Twin,HC,AC,FL", "{0},A,{1}", "{0},B,{2}"],
        ["id,date,edd,Fetus,HC,AC,FL", "{0},Twin 1,{1}", "{0},Twin 2,{2}"],
        [",,,Twin A,,,Twin B,,", "id,date,edd,HC,AC,FL,HC,AC,FL", "{0},{1},{2}"],
        ["id,date,edd,HC_A,AC_A,FL_A,HC_B,AC_B,FL_B", "{0},{1},{2}"],
    ],
)
def test_twins_in_rows_or_side_by_side(lines):
    cells = "1,2026-05-11,2026-07-20", "285,265,57", "262,222,52"
    rows = of_sheet(*(line.format(*cells) for line in lines))
    assert [row["HC_mm"] for row in rows] == [285, 262]
    assert all("EFW:discordant" in row["flags"] for row in rows)


@pytest.mark.parametrize("cells", [("Yes", "No"), ("1", "0"), ("DCDA", "Singleton")])
def test_a_column_called_twin_may_only_say_whether(cells):
    sheet = read_sheet(saved("id,Twin", *(f"{n},{cell}" for n, cell in enumerate(cells))))
    assert [(visit.fetus, visit.fetuses) for visit in sheet.visits] == [(None, 2), (None, 1)]


@pytest.mark.parametrize(
    ("heading", "options", "mm"),
    [
        ("BPD", {}, None),
        ("BPD (outer-outer)", {}, 49),
        ("BPD o-i mm", {"bpd_convention": "outer-outer"}, pytest.approx(50.8, abs=0.6)),
        ("BPD", {"bpd_convention": "outer-outer"}, 49),
    ],
)
def test_a_bpd_counts_only_by_stated_calipers(heading, options, mm):
    (row,) = of_sheet(f"GA,{heading}", "20+0,49", **options)
    assert (row["BPD_mm"], row["reported_BPD_mm"]) == (mm, 49)


def test_two_columns_for_one_length_are_refused_with_the_way_out():
    with pytest.raises(UsageError, match="column C=ignore"):
        of_sheet("GA,HC,Head circumference", "20+0,172,175")


def ages_by_lmps(*lmps, lengths=AT_30):
    lines = (f"{number},2026-05-11,{lmp},{lengths}" for number, lmp in enumerate(lmps, 1))
    return column(of_sheet(f"patient_id,scan_date,lmp,{LENGTHS}", *lines), "dated_age_days")


def test_one_odd_cell_does_not_set_a_columns_day_order():
    assert ages_by_lmps("12/10/2025", "10/13/2025", "11/10/2025") == [211, 210, None]
    assert ages_by_lmps("11/10/2025", "10/13/2025", lengths=",,") == [None, 210]
    assert ages_by_lmps("11/10/2025", "13/10/2025", "14/10/2025", lengths=",,")[0] == 212


def test_a_date_whose_other_order_alone_fits_is_withheld_and_a_small_fetus_is_not_redated():
    others = "13/10/2025", "14/10/2025", "15/10/2025"
    assert ages_by_lmps("10/12/2025", *others)[0] is None
    assert ages_by_lmps("10/09/2025", *others)[0] == 243


def test_a_half_converted_column_is_noticed():
    def table(*days):
        def cell(day):
            return date(day.year, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}"

        rows = ([n, f"{day + timedelta(144)}", cell(day), *SIZES] for n, day in enumerate(days, 1))
        return fetometry.cohort(workbook({"v": [HEADER, *rows]}))

    one = table(LMP, date(2026, 2, 1))
    assert column(one, "dated_age_days", "flags") == [(144, ""), (None, "")]
    assert "EFW:below-3rd" in one[1]["possible_flags"]
    many = table(LMP, *(date(2026, 2, day) for day in (1, 3, 4, 9)))
    assert column(many, "dated_age_days") == [144] * 5
    assert "half converted" in many.notes[0]


def test_an_age_that_only_follows_each_visits_size_dates_nothing():
    sizes = [{"HC": 180 + 9 * n, "AC": 155 + 9 * n, "FL": 32 + 2 * n} for n in range(12)]
    by_size = column(fetometry.cohort(pd.DataFrame(sizes)), "age_days")
    frame = pd.DataFrame(sizes).assign(scan_date=DAY, **{"GA (days)": list(map(round, by_size))})
    frame["lmp"] = [DAY - timedelta(round(days) + 21) for days in by_size]
    assert set(column(fetometry.cohort(frame), "dating_source", "below_10th")) == {("LMP", True)}


def test_whole_weeks_give_way_to_the_lmp_that_they_round():
    rows = small_twice("lmp,GA", "2025-09-18,23", "2025-09-18,33")
    assert column(rows, "dated_age_days") == [165, 235]
    assert "whole weeks" in small_twice("GA", "23", "33")[0]["warnings"]


@given(
    st.lists(st.dates(date(2020, 1, 1), date(2026, 1, 1)), min_size=1, max_size=6),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%Y", "%Y%m%d"]),
)
def test_dates_in_one_order_are_read_rightly_or_not_at_all(lmps, spelling):
    lines = (f"{lmp + timedelta(140):{spelling}},{lmp:{spelling}},{AT_20}" for lmp in lmps)
    rows = of_sheet(f"scan_date,lmp,{LENGTHS}", *lines)
    assert set(column(rows, "dated_age_days", "excluded")) <= {(140, None), (None, "bad-cell")}


@pytest.mark.parametrize(
    "title", [["Date,15/06/2026,Operator,Ann", ""], [",Growth clinic"], ["Clinic,2026"]]
)
def test_titles_and_footnotes_are_no_part_of_the_table(title):
    lines = "MRN,GA,HC,AC,FL", f"7,20+0,{AT_20}", "Exported by the clinic's own system"
    assert column(of_sheet(*title, *lines), "MRN", "dated_age_days") == [("7", 140)]


def test_the_ages_at_other_visits_show_a_swapped_scan_date():
    visits = "05/06/2026,20+0", "07/15/2026,25+5", "08/14/2026,30+0"
    rows = of_sheet("MRN,Date (mm/dd/yyyy),GA", *(f"7,{visit}" for visit in visits))
    assert column(rows, "dated_age_days") == [140, 180, 210]
    assert "swapped" in rows[0]["warnings"]


def test_a_due_date_that_the_other_rows_have_the_other_way_round_does_not_stand_first():
    visits = "25/09/2023,04/05/2024", "16/11/2023,05/04/2024", "13/02/2024,05/04/2024"
    rows = of_sheet("MRN,Date,EDD", *(f"7,{visit}" for visit in visits))
    assert column(rows, "dated_age_days") == [87, 139, 228]


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (['a,20+0,172,148,"big baby', "b,20+0,150,120,", 'c,20+0,172,148,"fine"'], "line 2 is not"),
        (["a,20+0,172,148,", "MRN,GA,AC,HC,Note", "b,20+0,148,172,"], "Line 3 is a second header"),
    ],
)
def test_rows_that_would_be_lost_or_misread_stop_the_reading(rows, complaint):
    with pytest.raises(UsageError, match=complaint):
        of_sheet("MRN,GA,HC,AC,Note", *rows)
    assert len(of_sheet("MRN,GA,Note", 'a,20+0,"two\nlines, ""quoted"""', "b,20+0,")) == 2


def test_a_row_that_is_plainly_in_the_other_order_has_its_other_dates_left_open():
    usual = (f"{day}/06/2026,{day}/01/2026,{AT_20}" for day in range(13, 19))
    rows = of_sheet(f"scan_date,lmp,{LENGTHS}", *usual, "10/21/2026,03/04/2026,270,235,53")
    assert (rows[-1]["excluded"], rows[-1]["EFW_centile"]) == ("bad-cell", None)
    assert "EFW:below-3rd" in rows[-1]["possible_flags"]


def test_a_frozen_embryo_is_dated_by_its_transfer():
    rows = small_twice("Egg collection,Transfer date", "2025-09-01,2025-10-11")
    assert column(rows, "dated_age_days") == [161, 231]


@pytest.mark.parametrize(
    ("heading", "outcome"), [("LMP", (168, None)), ("Termin", (None, "unread-column"))]
)
def test_sheets_are_joined_by_the_id_that_they_share(heading, outcome):
    sheets = {
        "Mothers": [["Study ID", heading], ["S1", date(2025, 12, 29)]],
        "Scans": [["MRN", "Study ID", "Date", "HC", "AC", "FL"], ["a", "S1", DAY, *SIZES]],
    }
    assert column(fetometry.cohort(workbook(sheets)), "dated_age_days", "excluded")[1] == outcome


def test_an_opendocument_sheet_opens():
    def row(*texts):
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
        return f"<table:table-row>{''.join(map(cell.format, texts))}</table:table-row>"

    with zipfile.ZipFile("visits.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        rows = row("GA", "HC") + row("20+0", "172")
        book.writestr("content.xml", f'<table:table table:name="v">{rows}</table:table>')
    assert column(fetometry.cohort("visits.ods"), "dated_age_days", "HC_mm") == [(140, 172)]
