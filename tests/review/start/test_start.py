"""Opening, dropping and closing exports, by the start page's requests."""

import json
import os
import shutil
import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from fetometry.review.start import chooser, contents, copies, desk, running
from tests.review.start.support import SHEET, fetch, rows_at, start_page, write_femur_exams
from tests.review.support import call, edit, finding_in, stored
from tests.support import wait_until


def put(session, drop, files, **headers):
    def part(disposition, content):
        head = f"--cut\r\nContent-Disposition: form-data; {disposition}\r\n\r\n"
        return head.encode() + content + b"\r\n"

    parts = [part('name="paths"', json.dumps(list(files)).encode())]
    parts += [part('name="file"; filename="file"', content) for content in files.values()]
    headers["Content-Type"] = "multipart/form-data; boundary=cut"
    body = b"".join([*parts, b"--cut--\r\n"])
    return fetch(session.link, f"api/drops/{drop}", "PUT", body, headers)[0].status


def dropped(session, files):
    drop = session.post("drops", files=len(files), bytes=1)[1]["drop"]
    assert put(session, drop, files) == 200
    return session.post(f"drops/{drop}/open")


def test_the_start_page_needs_its_own_token_the_host_and_the_origin(session):
    export = session.open(write_femur_exams("Anna"))
    for path, body in (("", None), ("api/state", None), ("api/listing", {"path": "."})):
        assert call(session.link, path, body)[0] == 200
        assert call(session.link[:-2] + "/", path, body)[0] == 403
        assert call(session.link, path, body, Host="example.test")[0] == 403
        assert call(session.link, path, body, Origin="http://example.test")[0] == 403
    assert call(export, "api/listing", {"path": "."})[0] == 405
    drop = session.post("drops", files=1, bytes=1)[1]["drop"]
    assert put(session, drop, {"a.png": b"a"}, Origin="http://example.test") == 403
    assert call(session.link, "api/open", {"path": "x" * 70_000})[0] == 413
    assert session.copied_files() == []


def test_the_link_that_a_browser_is_given_works_once_and_not_for_long(session, monkeypatch):
    ticket = session.post("ticket")[1]["link"]
    assert urlsplit(session.link).path not in ticket
    assert call(ticket, "api/state")[0] == 404
    assert fetch(ticket, "")[0].headers["Location"] == session.link
    assert call(ticket, "")[0] == 403
    monkeypatch.setattr(running, "_TICKET_LIFE_S", -1)
    assert call(session.post("ticket")[1]["link"], "")[0] == 403


def test_only_what_is_chosen_is_read_and_a_sheet_in_it_is_only_offered(session):
    folder = write_femur_exams("Anna", "Berta")
    Path(folder, "Anna/visits.csv").write_text(SHEET)
    link = session.open(folder / "Anna")
    assert session.measured == [str(folder / "Anna/femur.dcm")]
    (opened,) = session.state()["open"]
    assert (opened["sheet"], rows_at(link, "api/exam-table.csv")[0]["dated_age_days"]) == ("", "")

    (offer,) = opened["offered_sheets"]
    session.finished(session.post(f"exports/{opened['token']}/sheet", path=offer["path"])[1])
    assert rows_at(link, "api/exam-table.csv")[0]["dated_age_days"] == "168"
    assert len(session.measured) == 1


def test_a_zip_opens_in_place_and_its_sheet_leaves_no_copy(session):
    Path(write_femur_exams("Anna"), "visits.csv").write_text(SHEET)
    _, opened = session.post("open", path=shutil.make_archive("export", "zip", ".", "exams"))
    (offer,) = opened["offered_sheets"]
    _, opened = session.post(f"exports/{opened['token']}/sheet", path=offer["path"])
    (row,) = rows_at(session.finished(opened), "api/cohort-table.csv")
    assert (row["dated_age_days"], row["scans"]) == ("168", "1")
    assert session.copied_files() == []


def test_of_a_folder_that_is_open_only_new_files_are_measured(session):
    folder = write_femur_exams("Anna")
    Path("visits.csv").write_text(SHEET)
    first = session.open(folder, sheet=os.path.abspath("visits.csv"))
    assert session.open(f' "{folder}{os.sep}" ') == session.open(folder.as_uri()) == first
    write_femur_exams("Berta")
    assert call(session.open(folder), "api/exams")[1]["count"] == 2
    assert [Path(path).parent.name for path in session.measured] == ["Anna", "Berta"]
    assert session.state()["open"][0]["sheet"] == "visits.csv"
    assert call(first, "api/exams")[1]["count"] == 2
    session.post(f"exports/{session.state()['open'][0]['token']}/close")
    assert call(first, "api/exams")[0] == 410
    assert fetch(first, "")[0].headers["Location"] == f"{urlsplit(session.link).path}#closed"


def test_a_drops_failed_files_are_read_again_and_its_sheet_can_be_taken_off(session):
    femur = (write_femur_exams("Anna") / "Anna/femur.dcm").read_bytes()
    files = {"Anna/femur.dcm": femur, "Anna/cut.dcm": femur[:2000], "v.csv": SHEET.encode()}
    _, opened = dropped(session, files)
    link, export = session.finished(opened), f"exports/{opened['token']}"
    assert session.state()["open"][0]["unread"] == 1
    assert session.finished(session.post(f"{export}/again")[1]) == link
    assert [Path(path).name for path in session.measured] == ["cut.dcm", "femur.dcm", "cut.dcm"]
    assert stored(link)["lmp_in_force"] == "2025-09-15"
    session.finished(session.post(f"{export}/sheet")[1])
    assert (session.state()["open"][0]["sheet"], stored(link)["lmp_in_force"]) == ("", "")
    session.post(f"{export}/close")
    assert session.copied_files() == []


def test_a_sheet_that_is_read_again_keeps_its_link(session):
    Path("visits.txt").write_text(SHEET)
    link = session.open("visits.txt")
    Path("visits.txt").write_text(SHEET.replace("Anna", "Berta"))
    assert session.open("visits.txt") == link
    assert "id-Berta" in str(rows_at(link, "api/cohort-table.csv"))


def test_the_recent_list_is_private_keeps_the_sheet_and_forgets(session):
    folder, sheet = write_femur_exams("Anna"), Path("visits.csv").absolute()
    sheet.write_text(SHEET)
    session.open(folder, sheet=str(sheet))
    session.post(f"exports/{session.state()['open'][0]['token']}/close")
    (recent,) = session.state()["recent"]
    assert (recent["path"], recent["sheet"]) == (str(folder), str(sheet))
    file = Path("config/fetometry/recent.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    sheet.unlink()
    status, opened = session.post("open", path=recent["path"], sheet=recent["sheet"])
    assert status == 200 and "visits.csv is not used" in opened["sheet_problem"]
    session.post("forget", path=recent["path"])
    assert "exams" not in file.read_text()
    file.write_text("{damaged")
    assert session.state()["recent"] == []


def test_corrections_on_a_drop_outlive_its_copy_and_hold_for_the_folder_itself(session):
    folder = write_femur_exams("Anna")
    files = {"Anna/femur.dcm": (folder / "Anna/femur.dcm").read_bytes(), "v.csv": SHEET.encode()}
    _, opened = dropped(session, files)
    link = session.finished(opened)
    assert (opened["name"], opened["sheet"]) == ("Anna", "v.csv")
    assert [row["source"] for row in rows_at(link, "api/table")] == ["Anna/femur.dcm"]
    assert edit(link, "femur", "Reject")[0] == 200
    session.post(f"exports/{opened['token']}/close")
    assert (list(session.copies.iterdir()), session.state()["recent"]) == ([], [])
    assert finding_in(stored(session.open(folder)), "femur")["review"] == "rejected"


@pytest.mark.parametrize("path", ["../out.png", "a/../../../out.png", "/out.png", "", "a\0b"])
def test_a_dropped_name_cannot_lead_out_of_its_folder(path):
    own = copies.Copies(Path("copies").absolute())
    Path("copies").mkdir()
    with pytest.raises(ValueError, match="not a name"), open(__file__, "rb") as content:
        own.add(own.begin(1, 1), path, content)
    assert not list(Path().rglob("*.png"))


def test_what_cannot_be_opened_is_refused_with_its_cause_and_leaves_nothing(session, monkeypatch):
    Path("empty").mkdir()
    Path("broken.zip").write_bytes(b"PK\x03\x04 cut short")
    Path("notes.csv").write_text("shopping\nmilk\n")
    monkeypatch.setattr(contents, "MOST_SCANS", 1)
    for path, cause in (
        ("missing", b"There is no"),
        ("empty", b"no scans in empty"),
        ("broken.zip", b"cut short"),
        ("notes.csv", b"no header row"),
        (str(write_femur_exams("Anna", "Berta")), b"over 1 files"),
    ):
        status, message = session.post("open", path=path)
        assert status == 400 and cause in message
    assert dropped(session, {"notes.csv": b"milk"})[1].startswith(b"notes.csv has no header")
    assert b"no scans in letters" in dropped(session, {"letters/a.pdf": b"%PDF"})[1]
    assert b"no room" in session.post("drops", files=1, bytes=10**18)[1]
    assert b"cannot be dropped" in session.post("drops", files=10**6, bytes=1)[1]
    drop = session.post("drops", files=2, bytes=2)[1]["drop"]
    assert [put(session, drop, {"a.png": b"a"}) for _ in range(2)] == [200, 400]
    session.post(f"drops/{drop}/give-up")
    assert put(session, drop, {"b.png": b"b"}) == 400
    assert (session.state(), list(session.copies.iterdir())) == ({"open": [], "recent": []}, [])


def test_the_oldest_export_is_closed_when_too_many_are_open(session, monkeypatch):
    monkeypatch.setattr(desk, "MOST_OPEN", 2)
    for name in "abc":
        Path(f"{name}.csv").write_text(SHEET)
        session.open(f"{name}.csv")
    state = session.state()
    assert [each["name"] for each in state["open"] + state["recent"]] == ["c.csv", "b.csv", "a.csv"]
    assert len(state["open"]) == 2


def test_the_chooser_lists_a_large_folder_in_part_and_finds_the_rest(monkeypatch):
    monkeypatch.setattr(chooser, "MOST_LISTED", 3)
    for name in ("week 10", "Week 9", "week 11", ".hidden"):
        Path("top", name).mkdir(parents=True)
    for name in ("z.XLSX", "~$z.xlsx", "a.png", "out.txt"):
        Path("top", name).touch()
    found = chooser.listing(Path("top"))
    assert [choice.name for choice in found.choices] == ["z.XLSX", "Week 9", "week 10"]
    assert (found.unlisted, found.other_files) == (1, 2)
    assert [choice.name for choice in chooser.listing(Path("top"), "K 11").choices] == ["week 11"]


def test_a_name_that_is_not_unicode_can_be_chosen(session):
    os.rename(write_femur_exams("Anna"), b"M\xfcller")
    choices = session.post("listing", path=".")[1]["listing"]["choices"]
    session.open(next(choice["path"] for choice in choices if choice["name"].startswith("M")))
    session.post(f"exports/{session.state()['open'][0]['token']}/close")
    assert os.path.isdir(session.state()["recent"][0]["path"])


def test_a_launched_page_stops_only_once_no_tab_asks_for_news(monkeypatch):
    monkeypatch.setattr(running, "_CHECK_EVERY_S", 0.1)
    monkeypatch.setattr(running, "_UNUSED_S", 1)
    with start_page(monkeypatch, stops_when_unused=True) as session:
        for _ in range(8):
            session.state()
            session.thread.join(0.2)
        assert session.thread.is_alive()
        wait_until(lambda: not session.thread.is_alive(), timeout_s=20)


def test_the_demo_has_a_cohort_and_an_audit_and_keeps_its_decisions_to_itself(session):
    _, opened = session.post("demo")
    link = session.finished(opened)
    assert session.post("demo")[1]["token"] == opened["token"]
    assert b"Late growth restriction" in call(link, "cohort/intergrowth/index.html")[1]
    assert call(link, "audit")[0] == 200
    assert not Path("config/fetometry/decisions.sqlite").exists()
