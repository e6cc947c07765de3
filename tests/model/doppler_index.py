"""Run by test_quantities.py, on a copy of the package whose table has the umbilical PI."""

import csv
import io
import json
from pathlib import Path

import pydicom
from typer.testing import CliRunner

from fetometry import assess, assess_all, cohort
from fetometry.cli import app
from fetometry.obstetrics.charts import CHARTS
from fetometry.obstetrics.curves import Normal
from fetometry.reports.html import html_report
from fetometry.reports.sr import structured_report
from fetometry.scans.dicom_header import header_of
from tests.exams.made_up import FITS, csv_text, study
from tests.sources.reports import item, number, report


def first_row(text):
    return next(csv.DictReader(text.splitlines()))


Path("visits.csv").write_text(
    "scan_date,lmp,HC,AC,FL,UA PI\n2026-06-15,2026-01-22,182,153,32,1.25\n"
)
(row,) = cohort("visits.csv")
assert (row["UA_PI"], row["UA_PI_source"], row["dated_age_days"]) == (1.25, "sheet", 144)

outputs = ["--csv", "e.csv", "--html", "e.html", "--json", "e.json"]
typed = CliRunner().invoke(app, ["exam", "--ua-pi", "1,25", *outputs], catch_exceptions=False)
assert "1.25" in typed.stdout, typed.output
assert first_row(Path("e.csv").read_text("utf-8-sig"))["UA_PI"] == "1.25"
assert "Umbilical artery PI" in Path("e.html").read_text()
assert json.loads(Path("e.json").read_text())["exams"][0]["measurements"]["UA_PI"]["value"] == 1.25
assert assess(values={"UA_PI": 12.5}).withheld == {"UA_PI"}

CHARTS["intergrowth"].curves["UA_PI"] = Normal((20, 40), lambda t: 0 * t + 1, lambda t: 0 * t + 0.1)
umbilical = item("CONTAINER", "50536004", number("12008-9", 1.25, "{ratio}"))
cerebral = item("CONTAINER", "17232002", number("12008-9", 1.9, "{ratio}"))
(exam,) = assess_all([*study(LastMenstrualDate=FITS), report(cerebral, umbilical)])
assert first_row(csv_text([exam]))["UA_PI"] == "1.25"
assert [(flag.measure, flag.code) for flag in exam.flags] == [("UA_PI", "above-97th")]
assert 'aria-label="Umbilical artery PI"' in html_report(exam)
ours = header_of(pydicom.dcmread(io.BytesIO(structured_report(exam)))).report
assert ("UA_PI", 1.25) in [(each.quantity, each.value) for each in ours.observations]
print("All through")
