"""Decisions of format 2 open whole. Those of format 1 are in tests/test_stored_formats.py."""

import sqlite3
from contextlib import closing
from pathlib import Path

from fetometry import assess_all, measure
from fetometry.decisions.store import content_key
from tests.review.scenes import BLANK
from tests.review.serving import DECISIONS, served
from tests.review.support import edit, edit_exam
from tests.support import ROOT, dicom, save_dicom


def test_a_shape_scale_fetus_part_and_date_of_format_2_apply_and_outlast_a_save():
    path = save_dicom(Path("scan.dcm"), dicom(BLANK + 30, []))
    script = (ROOT / "tests/stored/decisions-2.sql").read_text()
    with closing(sqlite3.connect(DECISIONS)) as database:
        database.executescript(script.replace("'abc'", f"'{content_key(str(path))}'"))

    def decided():
        (result,) = measure(path, decisions=DECISIONS)
        (exam,) = assess_all([result], decisions=DECISIONS)
        length = result.measurements["FL"]
        return result.fetus, result.part, result.chosen, length.px, exam.dating.age_days, length.mm

    assert decided() == ("B", "2", True, 300, 140, 30)
    link = served(path)
    assert edit_exam(link, "TypeValue", quantity="FHR", text="140")[0] == 200
    assert edit_exam(link, "NamePatient", name="Berg", patient_id="7")[0] == 200
    assert decided() == ("B", "2", True, 300, 140, 30)
    edit(link, "scan", "RemoveScale")
    assert decided() == ("B", "2", True, 300, 140, None)
