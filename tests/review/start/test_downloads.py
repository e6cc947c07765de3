"""The files of an open export."""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from urllib.parse import unquote, urljoin

import fetometry
from fetometry.review.attachments import attachment, name_part
from fetometry.review.export import without_folder
from tests.review.start.support import SHEET, fetch, rows_at, write_femur_exams
from tests.review.support import call, edit, stored
from tests.support import phantom, save_png


def file_name(link, path):
    response, content = fetch(link, path)
    assert response.status == 200, content
    return unquote(response.headers["Content-Disposition"].split("UTF-8''")[1])


def test_a_download_during_measuring_arrives_whole(session):
    session.may_measure.clear()
    link = session.link_of(session.post("open", path=str(write_femur_exams("Anna", "Berta")))[1])
    with ThreadPoolExecutor() as threads:
        table = threads.submit(rows_at, link, "api/table")
        waited = wait([table], timeout=0.3)
        waiting_page, _ = fetch(link, "audit")
        session.may_measure.set()
        assert waited.not_done and len(table.result()) == 2
    assert (waiting_page.status, waiting_page.headers["Refresh"]) == (503, "2")


def test_a_download_that_can_never_be_whole_says_so(session, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left")

    monkeypatch.setattr("fetometry.measuring.sources.Measurer.results", full_disk)
    link = session.link_of(session.post("open", path=str(write_femur_exams("Anna")))[1])
    status, message = call(link, "api/exam-table.csv")
    assert status == 400 and b"No space left" in message


def test_a_patient_is_named_only_when_that_is_asked_for(session):
    link = session.open(write_femur_exams("Müller^Ann"))
    exam_id = stored(link)["id"]
    for kind, ending in (("html", ".html"), ("sr", ".dcm"), ("pregnancy", "-pregnancy.pdf")):
        path = f"api/exams/{exam_id}/report/{kind}"
        assert file_name(link, path) == f"exam-{exam_id}{ending}"
        assert file_name(link, f"{path}?identify=1") == f"Müller-Ann-{exam_id}{ending}"
    for query, name in (("", "exam"), ("?identify=1", "Müller-Ann-2026-03-02")):
        archive = zipfile.ZipFile(io.BytesIO(call(link, f"api/exam-reports{query}")[1]))
        assert archive.namelist() == [f"{name}-{exam_id}.pdf"]
    assert file_name(link, "api/exam-reports") == "exam-reports.zip"
    assert file_name(link, "api/exam-reports?identify=1") == "named-exam-reports.zip"
    assert "ller" not in call(link, "cohort/who/index.html")[1].decode()
    assert "Müller Ann" in call(link, "cohort/who/index.html?identify=1")[1].decode()
    assert "ller" not in str(rows_at(link, "api/exam-table.csv"))
    assert "Müller Ann" in rows_at(link, "api/exam-table.csv?identify=1")[0]["patient"]


def test_no_name_can_break_out_of_its_header_or_its_folder():
    name = name_part('../"Roe"\r\nSet-Cookie: x; शर्मा') + ".pdf"
    assert name == "Roe-Set-Cookie-x-शर्मा.pdf"
    disposition = attachment(b"", name, "application/pdf").headers["Content-Disposition"]
    assert disposition.isascii() and 'filename="Roe-Set-Cookie-x-.pdf"' in disposition


def test_the_tables_say_which_exam_fetus_and_counted_view_each_scan_is(session):
    for name, seed in (("fetus A/1", 0), ("fetus A/2", 1), ("fetus B/1", 2)):
        save_png(Path("export/twins", f"{name}.png"), phantom("femur", seed).frame)
    write_femur_exams("Anna", folder="export")
    Path("export/broken").mkdir()
    Path("export/broken/scan.png").write_bytes(b"\x89PNG cut short")
    link = session.open("export")
    assert edit(link, "2.png", "Reject", "twins")[0] == 200
    anna, twins = stored(link, "Anna")["id"], stored(link, "twins")["id"]

    scans = {row["source"].removeprefix("export/"): row for row in rows_at(link, "api/table")}
    uses = {name: (r["exam_id"], r["exam_fetus"], r["counted_for"]) for name, r in scans.items()}
    assert uses == {
        "Anna/femur.dcm": (anna, "", "FL"),
        "broken/scan.png": ("", "", ""),
        "twins/fetus A/1.png": (twins, "A", ""),
        "twins/fetus A/2.png": (twins, "A", ""),
        "twins/fetus B/1.png": (twins, "B", ""),
    }
    assert [name for name, row in scans.items() if row["counted"] == "True"] == ["Anna/femur.dcm"]
    assert "scale" in scans["twins/fetus B/1.png"]["not_counted_because"]
    exams = [(row["exam_id"], row["fetus"]) for row in rows_at(link, "api/exam-table.csv")]
    assert exams == [(anna, ""), ("", ""), (twins, "A"), (twins, "B")]


def test_no_table_holds_the_folders_above_the_export(session):
    folder = write_femur_exams("Anna", folder="dr-secret/export")
    save_png(folder / "bare/femur.png", phantom("femur").frame)
    (folder / "bare/cut.png").write_bytes(b"\x89PNG cut short")
    link = session.open(folder)
    sources = {row["source"] for row in rows_at(link, "api/table")}
    assert sources == {"export/Anna/femur.dcm", "export/bare/femur.png", "export/bare/cut.png"}
    for table in ("table", "exam-table.csv", "cohort-table.csv"):
        assert "dr-secret" not in str(rows_at(link, f"api/{table}"))


def test_only_the_start_of_a_path_is_taken_off():
    assert without_folder("See /data/x/data/a.png.", Path("/data")) == "See x/data/a.png."
    assert without_folder("/my/data, /my/data2", Path("/my/data")) == "data, /my/data2"
    assert without_folder("/export/a.png", Path("/")) == "/export/a.png"


def test_what_a_cohort_or_an_audit_lacks_is_said_in_words(session):
    link = session.open(write_femur_exams("Anna"))
    status, message = call(link, "api/audit-table.csv")
    assert status == 400 and b"No exam has both a reported and an automatic value" in message
    assert b"no weight centile: missing views." in call(link, "cohort/who/index.html")[1]


def test_the_cohort_and_the_audit_are_the_commands_and_follow_each_decision(session):
    folder, sheet = write_femur_exams("Anna", "Berta"), Path("visits.csv").absolute()
    sheet.write_text(SHEET)
    link = session.open(folder, sheet=str(sheet))
    rows = rows_at(link, "api/cohort-table.csv?chart=who")
    expected = fetometry.cohort(folder, sheet, chart="who")
    for column in ("pregnancy", "folder", "exam_id", "FL_mm", "dated_age_days", "chart"):
        assert [row[column] for row in rows] == [str(row[column] or "") for row in expected]
    (audited,) = (row for row in rows_at(link, "api/audit-table.csv") if row["n"] != "0")
    assert (audited["operator"], audited["measure"]) == ("Kim", "FL")

    other_review = session.open(folder / "Anna")
    edit(other_review, "femur", "Reject")
    assert rows_at(link, "api/cohort-table.csv?chart=who")[0]["FL_source"] == "sheet"


def test_each_pregnancy_in_the_index_leads_to_its_exam_its_page_and_its_pdf(session):
    link = session.open(write_femur_exams("Anna", "Berta"))
    index = f"{link}cohort/who/index.html"
    response, page = fetch(index, "")
    assert "default-src 'none'" in response.headers["Content-Security-Policy"]
    assert b"Anna" not in page
    links = [urljoin(index, href) for href in re.findall(r'href="(.*?)"', page.decode())]
    reviews = {f"{link}#{stored(link, name)['id']}" for name in ("Anna", "Berta")}
    pages = set(links) - reviews
    assert len(pages) == 2 and reviews <= set(links)
    pregnancy = pages.pop()
    (pdf,) = re.findall(r'href="([^"]*\.pdf)"', call(pregnancy, "")[1].decode())
    assert call(urljoin(pregnancy, pdf), "")[1].startswith(b"%PDF")
