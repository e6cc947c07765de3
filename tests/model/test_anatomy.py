"""One entry in the table of anatomy is all that a new measurement needs."""

from tests.model.patching import assert_runs_with_patch

ENTRY = """    HUMERUS = (
        "humerus",
        Structure("humerus", is_line=True),
        Measure("HL", "Humerus length", ("humerus", Caliper.LENGTH)),
    )
"""


def test_a_humerus_goes_through_labels_records_overlays_tables_and_the_sr():
    last = '    OTHER = "other"\n'
    assert_runs_with_patch("tests.model.humerus", "model/anatomy.py", last, ENTRY + last)
