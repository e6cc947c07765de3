"""One entry in the table of quantities is all that a value which no image shows needs."""

from tests.model.patching import assert_runs_with_patch

ENTRY = """Quantity("DV_PI", "Ductus venosus PI", INDEX, (0.3, 5), Concept("12008-9", "PI"),
    Section.FETAL_VESSELS, Concept("367624001", "Ductus venosus", "SCT"), abnormal=Tail.HIGH),"""


def test_a_doppler_index_goes_from_a_sheet_an_sr_and_an_option_to_every_output():
    start = "_TABLE = ("
    assert_runs_with_patch("tests.model.doppler_index", "model/quantities.py", start, start + ENTRY)
