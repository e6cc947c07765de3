"""The audit, and reading a scanner's own report."""

import csv
import json
import subprocess
from datetime import date
from html import escape
from pathlib import Path

import numpy as np
import pydicom
import pytest

import fetometry
from fetometry.cohorts.audit import FALSE_ALARM_RATE, Pair, agreements
from fetometry.demo.simulated_exam import write_simulated_exam
from fetometry.scans.dicom_header import header_of
from tests.support import needs_program, run

with_dcmtk = needs_program("xml2dsr")
HC, BPD, AC, FL, CRL = "11984-2", "11820-8", "11979-2", "11963-6", "11957-8"


def code(value, tag="concept"):
    scheme = "LN" if "-" in value else "DCM" if len(value) == 6 else "SCT"
    scheme = "UCUM" if tag == "unit" else scheme
    return (
        f"<{tag}><value>{value}</value><scheme><designator>{scheme}</designator></scheme>"
        f"<meaning>{value}</meaning></{tag}>"
    )


def item(kind, name, body, relationship="CONTAINS", attributes=""):
    related = f"<relationship>{relationship}</relationship>"
    return f"<{kind}{attributes}>{related}{code(name)}{body}</{kind}>"


def container(name, *children):
    return item("container", name, "".join(children), attributes=' flag="SEPARATE"')


def num(name, value, unit="mm", marked=None):
    marks = {"mean": ("121401", "373098007"), "selected": ("121404", "121410")}
    mark = ""
    if marked:
        relationship = "HAS CONCEPT MOD" if marked == "mean" else "HAS PROPERTIES"
        mark = item("code", marks[marked][0], code(marks[marked][1], "x")[3:-4], relationship)
    return item("num", name, f"{mark}<value>{value}</value>{code(unit, 'unit')}")


def text(name, value, relationship="CONTAINS"):
    return item("text", name, f"<value>{value}</value>", relationship)


def write_report(path, *content, like=None):
    """By DCMTK, in the study of the image that it is `like`."""
    Path("report.xml").write_text(
        f"""<report type="Comprehensive SR">
        <sopclass uid="1.2.840.10008.5.1.4.1.1.88.33">ComprehensiveSRStorage</sopclass>
        <modality>SR</modality><study uid="1.2.3"/><series uid="1.2.3.4"/>
        <instance uid="{pydicom.uid.generate_uid()}"/>
        <document><completion flag="COMPLETE"/><verification flag="UNVERIFIED"/>
        <content><date>2026-06-15</date><time>10:00:00</time>
        <container flag="SEPARATE">{code("125000")}{"".join(content)}</container>
        </content></document></report>"""
    )
    subprocess.run(["xml2dsr", "report.xml", path], check=True)
    report = pydicom.dcmread(path)
    if like:
        image = pydicom.dcmread(like)
        for keyword in ("StudyInstanceUID", "StudyDate", "PatientID", "PatientName"):
            report[keyword] = image[keyword]
        report.save_as(path)
    return header_of(report)


def group(*repeats):
    return container("125005", *repeats)


@with_dcmtk
def test_a_report_gives_the_selected_value_else_the_mean_else_all():
    header = write_report(
        "report.dcm",
        container("121111", text("11955-2", "2026-01-05")),
        container(
            "125002",
            group(num(HC, 22, "cm"), num(HC, 22.3, "cm", "mean"), num(HC, 22.6, "cm", "selected")),
            group(num(AC, 190), num(AC, 196), num(AC, 193, marked="mean")),
            group(num(BPD, 60), num(BPD, 62)),
        ),
        container("125003", group(num(FL, 43), num(FL, 4.3, "cm"))),
    )
    given = [(each.quantity, each.value) for each in header.report.observations]
    assert given == [("HC", 226), ("AC", 193), ("BPD", 60), ("BPD", 62), ("FL", 43)]
    assert header.lmp == date(2026, 1, 5)


def without_lmp(folder):
    paths = list(write_simulated_exam(Path(folder)))
    for path in paths:
        dataset = pydicom.dcmread(path)
        del dataset.LastMenstrualDate
        dataset.save_as(path)
    return paths


@with_dcmtk
def test_exam_and_cohort_take_the_lmp_and_the_twins_from_a_report():
    lmp = item("date", "8665-2", "<value>2025-12-26</value>")
    write_report("one/sr.dcm", container("121111", lmp), like=without_lmp("one")[0])
    sections = (
        container("125002", text("11951-1", fetus, "HAS OBS CONTEXT"), group(num(AC, mm)))
        for fetus, mm in (("1", 190), ("2", 170))
    )
    write_report("two/sr.dcm", *sections, like=without_lmp("two")[0])
    one, *two = json.loads(run("exam", "one", "two", "--json", "-").stdout)["exams"]
    assert one["dating"]["age_days"] == 171
    assert "unassigned-scans" in json.dumps(two)
    (one,), two = map(fetometry.cohort, ("one", "two"))
    assert (one["dated_age_days"], one["excluded"]) == (171, None)
    assert [(row["fetus"], row["AC_mm"]) for row in two] == [("A", 190), ("B", 170), (None, None)]


def audited(*options):
    done = run("audit", "exams", "--csv", "-", *options)
    return {(r["operator"], r["measure"]): r for r in csv.DictReader(done.stdout[1:].splitlines())}


@with_dcmtk
def test_an_audit_takes_reports_or_the_sheet_and_compares_bpd_only_by_a_convention():
    for n, (operator, factor) in enumerate((("Ann^Lee", 1.02), ("ANN LEE", 1.04), ("=<b>Bo", 10))):
        paths = without_lmp(f"exams/{n}")
        head = fetometry.measure(paths[0])[0].measurements
        lengths = num(HC, f"{head['HC'].mm * factor:.3f}"), num(BPD, f"{head['BPD'].mm:.3f}")
        observer = item(
            "pname", "121008", f"<value><last>{escape(operator)}</last></value>", "HAS OBS CONTEXT"
        )
        write_report(
            f"exams/{n}/sr.dcm", observer, container("125002", *map(group, lengths)), like=paths[0]
        )
    Path(paths[2]).unlink()
    rows = audited("--html", "audit.html")
    assert list(rows) == [("'=<b>Bo", "HC"), ("Ann Lee", "HC")]
    ann, bo = rows["Ann Lee", "HC"], rows["'=<b>Bo", "HC"]
    assert (ann["n"], ann["flagged"], bo["n"], bo["n_gross"]) == ("2", "", "0", "1")
    figures = "bias_percent", "bias_high_percent", "limit_high_percent"
    assert [float(ann[name]) for name in figures] == pytest.approx([3, 15.706, 5.772], abs=0.02)
    page = Path("audit.html").read_text()
    assert page.count("<img") == 3
    assert "<b>Bo" not in page
    assert (
        "<th>=&lt;b&gt;Bo</th><td>0% of 1</td>" + "<td>0</td>" * 4 + "<td>1</td><td>0</td>" in page
    )
    for convention, bias in (("outer-outer", 0), ("outer-inner", 3.63)):
        bpd = audited("--bpd-convention", convention)["Ann Lee", "BPD"]
        assert float(bpd["bias_percent"]) == pytest.approx(bias, abs=0.05)
    Path("sheet.csv").write_text(f"Folder;Sonographer;HC mm\n0;Cy;{head['HC'].mm * 0.95:.2f}\n")
    by_sheet = audited("--visits", "sheet.csv")["Cy", "HC"]
    assert float(by_sheet["bias_percent"]) == pytest.approx(-5, abs=0.01)


def flagged(rng, exams, planted_percent=0.0):
    """A department that reports 4% over the model, with heavy-tailed scatter of 2.6%."""
    pairs = [
        Pair(str(operator), measure, 104 + planted_percent * (operator == 0) + noise, 100)
        for operator, count in enumerate(exams)
        for measure in ("HC", "AC", "FL")
        for noise in (2 * rng.standard_t(5, count)).tolist()
    ]
    return {row.operator for row in agreements(pairs) if row.differs}


@pytest.mark.parametrize("exams", [(30, 30, 30), (30, 200, 15, 60, 30, 4)])
def test_a_planted_bias_is_found_and_the_unbiased_are_seldom_flagged(exams):
    rng = np.random.default_rng(17)
    planted = [flagged(rng, exams, 3) for _ in range(200)]
    assert np.mean(["0" in found for found in planted]) >= 0.97
    assert np.mean([bool(found - {"0"}) for found in planted]) <= FALSE_ALARM_RATE
    assert np.mean([bool(flagged(rng, exams)) for _ in range(200)]) <= FALSE_ALARM_RATE


def test_nobody_is_singled_out_on_a_handful_of_exams():
    assert flagged(np.random.default_rng(0), (8, 40, 40, 40), 12) == set()
