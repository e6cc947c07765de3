"""Run by test_quantities.py, on a copy of the package whose table has the ductus venosus's PI."""

import csv
import io
import json
from pathlib import Path

import pydicom
from typer.testing import CliRunner

from fetometry import assess, assess_all, cohort
from fetometry.cli import app
from fetometry.obstetrics.chart_file import chart_of
from fetometry.obstetrics.curves import Normal, SizeScale
from fetometry.reports.html import html_report
from fetometry.reports.sr import structured_report
from fetometry.scans.dicom_header import header_of
from tests.exams.made_up import FITS, csv_text, study
from tests.sources.reports import item, number, report


def first_row(text):
    return next(csv.DictReader(text.splitlines()))


Path("visits.csv").write_text(
    "scan_date,lmp,HC,AC,FL,DV PI\n2026-06-15,2026-01-22,182,153,32,1.25\n"
)
(row,) = cohort("visits.csv")
assert (row["DV_PI"], row["DV_PI_source"], row["dated_age_days"]) == (1.25, "sheet", 144)

Path("words.csv").write_text("MRN,GA,DV PI\n1,30+0,raised\n")
assert cohort("words.csv")[0]["possible_flags"] == "DV_PI:above-95th"

outputs = ["--csv", "e.csv", "--html", "e.html", "--json", "e.json"]
typed = CliRunner().invoke(app, ["exam", "--dv-pi", "1,25", *outputs], catch_exceptions=False)
assert "1.25" in typed.stdout, typed.output
assert first_row(Path("e.csv").read_text("utf-8-sig"))["DV_PI"] == "1.25"
assert "Ductus venosus PI" in Path("e.html").read_text()
assert json.loads(Path("e.json").read_text())["exams"][0]["measurements"]["DV_PI"]["value"] == 1.25
assert assess(values={"DV_PI": 12.5}).withheld == {"DV_PI"}

flat = Normal((20, 40), SizeScale.LINEAR, lambda t: 0 * t + 1, lambda t: 0 * t + 0.1)
chart_of("intergrowth").curves["DV_PI"] = flat
ductus = item("CONTAINER", "367624001", number("12008-9", 1.25, "{ratio}"))
cerebral = item("CONTAINER", "17232002", number("12008-9", 1.5, "{ratio}"))
(exam,) = assess_all([*study(LastMenstrualDate=FITS), report(cerebral, ductus)])
assert first_row(csv_text([exam]))["DV_PI"] == "1.25"
assert [(flag.measure, flag.code) for flag in exam.flags] == [("DV_PI", "above-95th")]
assert 'aria-label="Ductus venosus PI"' in html_report(exam)
ours = header_of(pydicom.dcmread(io.BytesIO(structured_report(exam)))).report
assert ("DV_PI", 1.25) in [(each.quantity, each.value) for each in ours.observations]
print("All through")
