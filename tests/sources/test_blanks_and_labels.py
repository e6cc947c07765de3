"""Empty cells among typed values, a fetus's label, and what an exam takes from a record."""

import math

import pytest

from fetometry.model.anatomy import MEASURES
from fetometry.model.observations import Observation, Source
from fetometry.scans.origin import Origin
from fetometry.sources import dicom, records
from fetometry.sources.fetus_names import label_of
from fetometry.sources.typed import Stated
from tests.sources.test_limits_of_sources import sr
from tests.support import finding


@pytest.mark.parametrize("blank", ["", " ", math.nan])
def test_an_empty_cell_states_nothing(blank):
    assert Stated.of(sex=blank, embryo_days=blank, chorionicity=blank) == Stated()


def test_a_fetus_that_a_report_names_by_an_id_gets_a_label_that_reads_back_as_itself():
    report = sr(*(Observation("FL", 30, Source.SR, f"MRN-{number}") for number in range(4)))
    labels = [each.fetus for each in dicom.reported_values([report])]
    assert labels == list(map(label_of, labels))


def test_two_folders_have_no_image_in_common_just_because_neither_has_a_fingerprint():
    results = [finding("FL", 30), finding("FL", 31, origin=Origin(fingerprint=7))]
    assert records.fingerprints_of(results) == {7}


def test_an_exam_takes_the_lengths_and_the_hearts_ratios_but_not_the_cephalic_index():
    pooled = {name for name, measure in MEASURES.items() if records._is_pooled(measure)}
    heart = {"CTR_diameter", "CTR_circumference", "CTR_area"}
    assert pooled == {"HC", "BPD", "OFD", "AC", "FL", *heart}
