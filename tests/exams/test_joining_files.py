"""Which exam a report joins, and which exams are told of each other's files."""

import pytest

from fetometry.exams.grouping import grouped
from tests.exams.made_up import image
from tests.exams.test_edges_of_choosing import codes
from tests.exams.test_edges_of_dating import DAY
from tests.exams.test_limits_of_grouping import file_of, in_folder
from tests.sources.reports import report


def test_a_report_that_comes_after_its_images_does_not_move_their_day():
    files = [file_of("1"), file_of("1", day=1), file_of("1", is_report=True)]
    (group,), _ = grouped(files)
    assert group.key.scan_date == DAY


def test_an_undated_image_does_not_draw_a_report_away_from_the_nearest_day():
    sr = file_of("1", day=31, is_report=True)
    files = [file_of("1"), file_of("1", day=None), file_of("1", day=30), sr]
    (earlier, later), _ = grouped(files)
    assert (len(earlier.results), later.results[-1]) == (2, sr)


@pytest.mark.parametrize("mixed", ["first", "second"])
def test_a_study_is_told_of_other_files_in_any_of_its_folders(mixed):
    files = [file_of("1", folder="first"), file_of("1", folder="second"), in_folder(mixed)]
    groups, _ = grouped(files)
    assert [codes(group.notices) for group in groups] == [["dicom-and-other-files"]] * 2


def test_a_lone_report_is_noted_whatever_other_patients_come_first():
    other = image("FL", 33, "other", {"PatientID": "P2", "StudyInstanceUID": "1.4"})
    groups, _ = grouped([other, image("FL", 33), report(StudyInstanceUID="1.5")])
    assert [len(group.notices) for group in groups] == [0, 1, 1]
