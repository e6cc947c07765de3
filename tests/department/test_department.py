"""Each answer is right, or is withheld with its cause, and no small fetus goes unmentioned."""

from collections import Counter

from tests.department.judging import Outcome, verdicts


def test_with_no_slips_every_answer_is_right(tmp_path):
    found = [each for seed in range(8) for each in verdicts(seed, tmp_path, has_slips=False)]
    assert [each for each in found if each.outcome != Outcome.RIGHT] == []
    assert all(each.is_flagged for each in found if each.is_small)


def test_with_slips_no_answer_is_wrong_and_no_small_fetus_is_hidden(tmp_path):
    found = [each for seed in range(24) for each in verdicts(seed, tmp_path)]
    assert [each for each in found if each.is_hidden] == []
    assert [each for each in found if each.outcome in (Outcome.WRONG, Outcome.UNEXPLAINED)] == []
    outcomes = Counter(each.outcome for each in found)
    assert outcomes[Outcome.UNKNOWABLE] < 0.002 * len(found)
    assert outcomes[Outcome.RIGHT] > 0.75 * len(found)
    assert sum(each.is_small for each in found) > 50
