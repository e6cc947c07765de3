"""Under an ID that is given to many: which dates are lone, and whose visits theirs may be."""

import pytest

from fetometry.cohorts.lone_dates import relatives_of_lone_dates
from fetometry.cohorts.timings import timings_of
from tests.cohorts.rows import FORMULA, day, numbered, row


def followed(visits):
    """Of one woman, years later."""
    return [row(1100 + visit, edd=1000) for visit in range(visits)]


def relatives(*rows):
    """By the number of each row whose date is lone, the days of those that it may go with."""
    found = relatives_of_lone_dates(timings_of(numbered(*rows), FORMULA))
    return {number: [each.scan_date for each in own] for number, own in found.items()}


@pytest.mark.parametrize(
    ("lone", "repeated", "is_unusual"), [(1, 9, True), (1, 8, False), (2, 8, True), (3, 7, False)]
)
def test_a_lone_date_is_unusual_among_ten_visits_of_which_four_in_five_repeat_theirs(
    lone, repeated, is_unusual
):
    seen_once = [row(196, edd=start) for start in range(lone)]
    assert len(relatives(*seen_once, *followed(repeated))) == (lone if is_unusual else 0)


@pytest.mark.parametrize(
    ("on", "size", "is_in_doubt"),
    [(153, 143, False), (153, 142, True), (154, 154, True), (140, None, True)],
)
def test_a_lone_date_is_in_no_doubt_if_an_early_size_bears_it_out(on, size, is_in_doubt):
    assert bool(relatives(row(on, size, edd=0), *followed(9))) == is_in_doubt


LONE = row(238, 210, edd=25)
"""By its size, its pregnancy starts on day 28."""


@pytest.mark.parametrize(
    ("days", "first_start", "last_start"), [((140, 196), -28, 42), ((252, 266), 14, 49)]
)
def test_a_relatives_fetus_may_fall_eight_weeks_behind_or_gain_two(days, first_start, last_start):
    def is_relative(start):
        return bool(relatives(LONE, *(row(on, edd=start) for on in days), *followed(9))[0])

    assert is_relative(first_start) and not is_relative(first_start - 1)
    assert is_relative(last_start) and not is_relative(last_start + 1)


@pytest.mark.parametrize(("size", "expected"), [(182, [day(224)]), (181, [])])
def test_a_relative_is_judged_by_the_size_at_her_nearest_visit(size, expected):
    hers = row(140, 140, edd=0), row(224, size, edd=0)
    assert relatives(LONE, *hers, *followed(9)) == {0: expected}
