"""No row, report or edit is lost without --overwrite, and no file is misnamed."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.support import dicom, phantom, run, save_dicom, save_png

TYPED = ("exam", "--hc", 175, "--ac", 150, "--fl", 33)


def study(name, uid):
    return save_dicom(Path("export", name), dicom(phantom("head").frame, study=uid, PatientID=uid))


def reports():
    return {path.name: path.read_text() for path in Path().glob("report*.html")}


@pytest.mark.parametrize("kind", ["csv", "json", "html"])
def test_an_exams_file_is_replaced_only_by_the_same_exam_and_only_if_unedited(kind):
    path = Path(f"out.{kind}")
    output = f"--{kind}", path
    run(*TYPED, *output)
    run(*TYPED, "--age", "20w", *output)
    before = path.read_bytes()
    assert "other scans or exams" in run("exam", "--hc", 280, *output, status=2).stderr
    assert path.read_bytes() == before
    path.write_bytes(before + b"my own note\n")
    assert "changed" in run(*TYPED, *output, status=2).stderr
    run(*TYPED, *output, "--overwrite")
    assert b"my own note" not in path.read_bytes()


def test_a_folder_may_move_or_lose_an_image_but_not_become_another_patients(scans):
    run("exam", scans, "--csv", "out.csv")
    (scans / "thorax.png").unlink()
    scans.rename("moved")
    run("exam", "moved", "--csv", "out.csv")
    for path in Path("moved").iterdir():
        save_png(path, phantom(path.stem, 1).frame)
    assert "other scans or exams" in run("exam", "moved", "--csv", "out.csv", status=2).stderr


def test_measure_keeps_the_rows_of_files_that_have_moved_away(scans):
    run("measure", scans, "--csv", "out.csv")
    (scans / "head.png").rename("elsewhere.png")
    assert "would lose" in run("measure", scans, "--csv", "out.csv", status=2).stderr
    assert len(pd.read_csv("out.csv")) == 4
    run("measure", scans, "--csv", "out.csv", "--overwrite")
    assert len(pd.read_csv("out.csv")) == 3


def test_each_report_keeps_its_name_as_exams_come_and_go():
    command = "exam", "export", "--html", "report.html", "--identify"
    study("m", "1.2")
    run(*command)
    study("z", "1.3")
    run(*command, "--csv", "exams.csv")
    two = reports()
    assert two.keys() == {
        f"report-{each}.html" for each in pd.read_csv("exams.csv", dtype=str).exam_id
    }
    study("a", "1.1")
    Path("export/z").unlink()
    output = run(*command).stdout
    assert len(reports()) == 3
    assert reports().items() >= two.items()
    (gone,) = (name for name, page in two.items() if "ID 1.3" in page)
    assert f"{gone} is from an earlier run" in output


def test_an_exam_that_can_have_no_sr_costs_only_its_own(scans):
    shutil.copytree(scans, "export/a-plain")
    study("z/IM1", "1.2")
    assert "DICOM study" in run("exam", "export", "--sr", "sr.dcm", status=1).stderr
    assert len(list(Path().glob("sr-*.dcm"))) == 1


@pytest.mark.parametrize(
    "arguments",
    [
        (*TYPED, "--html", "x.pdf"),
        (*TYPED, "--json", "x.csv"),
        ("measure", "scans", "--csv", "x.xlsx"),
    ],
)
def test_no_file_is_written_under_another_formats_name(scans, arguments):
    assert "cannot write" in run(*arguments, status=2).stderr
    assert not list(Path().glob("x.*"))


@pytest.mark.filterwarnings("ignore:Invalid value for VR UI")
def test_an_exams_table_can_be_a_workbook_in_which_text_stays_text():
    save_png(Path("=1+1/head.png"), phantom("head").frame)
    save_dicom(Path("=1+1/IM1"), dicom(phantom("head").frame, study="=2+2"))
    run("exam", "=1+1", "--csv", "x.xlsx")
    table = pd.read_excel("x.xlsx", engine="openpyxl")
    assert (table.exam[0], table.HC_mm.dtype, table.scan_date[0].year) == ("=2+2", float, 2026)


def test_a_dash_is_standard_output():
    assert json.loads(run(*TYPED, "--json", "-").stdout)["exams"][0]["weight"]["grams"] > 300
    assert list(Path().iterdir()) == []


def test_a_colleague_with_another_key_may_replace_the_report_of_the_same_scans(monkeypatch):
    study("m", "1.2")
    study("n", "1.3")
    run("exam", "export/m", "--csv", "out.csv")
    monkeypatch.setenv("FETOMETRY_PSEUDONYM_KEY", "the key of a colleague")
    run("exam", "export/m", "--csv", "out.csv")
    assert "other scans" in run("exam", "export/n", "--csv", "out.csv", status=2).stderr
