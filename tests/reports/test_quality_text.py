from dataclasses import replace

import pytest

from fetometry.model.vocabulary import Criterion
from fetometry.reports.result_tables import quality_text
from tests.exams.made_up import image

ALL_MET = dict.fromkeys(Criterion, True)


@pytest.mark.parametrize("criterion", Criterion)
def test_each_criterion_that_is_not_met_has_its_words(criterion):
    result = replace(image("HC", 180), quality=ALL_MET | {criterion: False})
    assert quality_text(result).startswith("Image quality: ")


def test_a_shortfall_does_not_read_as_its_opposite():
    result = replace(image("HC", 180), quality={Criterion.CAVUM_SEEN: False})
    assert quality_text(result) == "Image quality: the cavum is not seen."
    assert quality_text(replace(result, quality=ALL_MET)) == ""
