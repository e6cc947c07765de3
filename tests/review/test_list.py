"""The list of exams: when one is done, and how one is found."""

from pathlib import Path
from urllib.parse import urlencode

import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fetometry.review.searching import searchable, words_in
from tests.review.scenes import line
from tests.review.serving import Served, served
from tests.review.support import call, edit, edit_exam, stored, undo, write_patients
from tests.support import phantom, save_png


def accept_all(link):
    for finding in stored(link)["findings"]:
        if finding["is_waiting"]:
            edit(link, finding["name"], "Accept")


def left_in_list(link):
    """What the list says of each exam that its filter does not hide."""
    return [row["left"] for row in call(link, "api/exams?left=1")[1]["exams"]]


def test_an_exam_is_done_only_while_it_has_its_answer():
    link = served(write_patients("Anna"))
    assert left_in_list(link) == ["4 left"]
    accept_all(link)
    assert left_in_list(link) == []
    second_femur = edit(link, "thorax", "Draw", plane="femur", shapes={"femur": line(220)})
    assert left_in_list(link) == ["conflict"]
    undo(link, second_femur)
    edit(link, "abdomen", "Measure", plane="other")
    assert left_in_list(link) == ["no weight"]
    edit_exam(link, "TypeValue", quantity="AC", text="197")
    assert left_in_list(link) == []
    assert left_in_list(served("exams")) == []


def test_an_exam_without_a_scale_is_not_done(scans):
    link = served(scans)
    accept_all(link)
    assert left_in_list(link) == ["no scale"]


@pytest.mark.parametrize("has_image", [True, False])
def test_corrupt_files_are_left_until_somebody_closes_those_very_files(has_image):
    Path("visit").mkdir()
    Path("visit/femur.png").write_bytes(b"\x89PNG\r\n\x1a\n cut")
    if has_image:
        save_png(Path("visit/other.png"), phantom("other").frame)
    link = served("visit")
    assert left_in_list(link) == ["unread files"]
    edit_exam(link, "CloseExam", is_closed=True)
    assert left_in_list(link) == left_in_list(served("visit")) == []
    Path("visit/head.png").write_bytes(b"\x89PNG\r\n\x1a\n cut")
    assert left_in_list(served("visit")) == ["unread files"]


def test_a_sheets_values_give_an_exam_its_answer_and_its_chart_no_other_visits_centile():
    for visit in ("first", "second"):
        save_png(Path("export", visit, "other.png"), phantom("other", len(visit)).frame)
    Path("visits.csv").write_text(
        "folder,patient_id,scan_date,lmp,HC_mm,AC_mm,FL_mm\n"
        "first,1,2026-06-15,2025-12-26,225,197,43\nsecond,1,2026-07-15,2025-12-26,,,\n"
    )
    link = served("export", visits="visits.csv")
    assert left_in_list(link) == ["no weight"]
    assert "centile " in stored(link, "first")["chart"]["svg"]
    assert "centile " not in stored(link, "second")["chart"]["svg"]


def test_search_goes_by_what_the_list_shows_or_by_a_whole_id():
    folder = write_patients("x")
    for path in Path(folder).rglob("*.dcm"):
        dataset = pydicom.dcmread(path)
        dataset.SpecificCharacterSet, dataset.PatientName = "ISO_IR 192", "Müller^Ann"
        dataset.save_as(path)
    review = Served(folder).start()
    (row,) = review.rows()
    for query in ("muller", "Mueller", "Müller, Ann", "ann MÜL", "Müller^Ann", row["id"]):
        assert review.rows(urlencode({"search": query})) == [row]
    for query in (row["id"][:6], "Müller, Bea"):
        assert review.rows(urlencode({"search": query})) == []


@given(st.text("aAüÜøß\u0131İ\u0308'^, 王"))
def test_whatever_the_list_shows_finds_itself(shown):
    assert all(word in searchable(shown) for word in words_in(shown))


def test_an_exams_stamp_stays_as_its_decided_files_arrive_after_a_restart(scans):
    review = Served(scans).start()
    edit(review.link, "thorax", "Accept")
    edit_exam(review.link, "SetDates", dated_by="age", when="20w", scan_date="")
    old_stamp = stored(review.link)["stamp"]
    stamp = stored(review.start(held_after=1).link)["stamp"]
    review.finish()
    assert stored(review.link)["stamp"] == stamp
    assert edit(review.link, "head", "Reject", stamp=old_stamp)[0] == 409


def test_dates_typed_at_two_visits_say_where_each_was_typed():
    for visit in ("first", "second"):
        save_png(Path("export", visit, "other.png"), phantom("other", len(visit)).frame)
    Path("visits.csv").write_text(
        "folder,patient_id,scan_date,lmp\nfirst,1,2026-06-15,2025-12-26\nsecond,1,2026-07-15,\n"
    )
    link = served("export", visits="visits.csv")
    second = stored(link, "2026-07-15")
    assert second["detail"].endswith("sheet line 3, 1, 2026-07-15")
    assert second["lmp_in_force"] == "2025-12-26"

    def notes_after(visit, lmp):
        edit_exam(link, "SetDates", visit, dated_by="lmp", when=lmp, scan_date="")
        return " ".join(stored(link, "second")["fetuses"][0]["notes"])

    assert "typed in review, at the visit of 15 Jun 2026" in notes_after("first", "2026-01-01")
    retyped = notes_after("second", "2026-01-29")
    assert "typed at the visit of 15 Jun 2026" in retyped and "typed after it" in retyped
    assert stored(link, "first")["lmp_in_force"] == "2026-01-29"


def test_an_age_is_read_under_lmp_and_a_typed_scan_date_is_listed(scans):
    review = Served(scans / "femur.png").start()
    edit_exam(review.link, "SetDates", dated_by="lmp", when="20w3d", scan_date="3 Feb 2026")
    assert stored(review.link)["dates"]["dated_by"] == "age"
    assert review.rows()[0]["detail"].startswith("2026-02-03")


def test_a_bug_in_assessing_an_exam_strands_neither_the_list_nor_its_page(scans, monkeypatch):
    monkeypatch.setattr("fetometry.review.assessor.assess_visits", lambda *_: 1 / 0)
    link = served(scans / "femur.png")
    assert "bug in fetometry" in stored(link)["problem"]
    assert undo(link, edit(link, "femur", "Reject"))[0] == 200
