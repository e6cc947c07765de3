"""An exam's ID, which is passed on with its reports."""

from pathlib import Path

import fetometry
from fetometry.exams.grouping import key_of
from fetometry.exams.pseudonyms import KEY_VARIABLE
from fetometry.reports.exam_files import ExamFiles
from fetometry.reports.files import Ledger
from tests.exams.made_up import study

RELEASED_ID = "352542ebdf"
"""What version 0.2.0 called `study()`."""


def test_it_is_the_same_on_every_run_and_cannot_be_made_without_the_key(monkeypatch):
    (first,), (again,) = fetometry.assess_all(study()), fetometry.assess_all(study())
    assert first.id == again.id != RELEASED_ID
    monkeypatch.setenv(KEY_VARIABLE, "somebody else's key")
    assert fetometry.assess_all(study())[0].id != first.id


def test_dates_are_still_saved_under_the_released_id():
    assert key_of(study()[0]).unkeyed_id == RELEASED_ID


def test_a_file_of_the_release_is_written_over_and_its_ledger_then_gives_nothing_away():
    table = Path("exams.csv")
    Ledger(table, overwrite=False).deliver(table, b"old", [[RELEASED_ID]])
    ExamFiles({"csv": table}, overwrite=False).write(fetometry.assess_all(study()))
    assert "exam_id" in table.read_text()
    assert RELEASED_ID not in table.read_text() + Path(".exams.csv.written").read_text()
