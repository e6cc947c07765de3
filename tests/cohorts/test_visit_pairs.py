"""What a visit shows of its pregnancy, and when two can be of one, to the day."""

import pytest
from msgspec.structs import replace

from fetometry.cohorts.timings import timings_of
from fetometry.cohorts.visit_pairs import Linkage, linkage
from fetometry.model.observations import Source
from fetometry.sources.sheets.roles import Role
from tests.cohorts.rows import FORMULA, day, header, row
from tests.cohorts.test_claims import ambiguous
from tests.exams.test_dating import CRL, LMP, claim

SAME, SUCCESSIVE, CLASHING = Linkage
FIRST = row(140, 140, lmp=0)


def timing(match):
    (only,) = timings_of([match], FORMULA)
    return only


def link(earlier, later, is_sure_id=True):
    return linkage(timing(earlier), timing(later), is_sure_id)


def test_a_visit_shows_its_headers_dates_and_its_rows_but_no_ambiguous_one():
    match = replace(row(140, edd=5, dates=ambiguous(Role.LMP, 9)), headers=[header(lmp=0)])
    assert timing(match).starts == (day(0).toordinal(), day(5).toordinal())


def test_a_visit_has_the_size_of_its_scans_before_that_of_its_row():
    assert timing(replace(row(140, 130), size_days=140)).size_days == 140


@pytest.mark.parametrize(
    ("match", "has_lmp"),
    [
        (row(140, lmp=0, edd=0), True),
        (row(140, lmp=0, edd=5), False),
        (replace(row(140, lmp=5), headers=[header(lmp=0)]), True),
        (replace(row(140), typed_claims=[claim(LMP, 0, 20, Source.TYPED)]), False),
    ],
)
def test_a_visit_is_known_by_its_lmp_only_if_nothing_better_dates_it(match, has_lmp):
    assert timing(match).lmp == (day(0).toordinal() if has_lmp else None)


@pytest.mark.parametrize(("lmp", "is_its_size"), [(-21, True), (-22, False)])
def test_a_crl_sizes_its_visit_unless_its_dates_are_over_three_weeks_older(lmp, is_its_size):
    assert timing(row(87, lmp=lmp, crl_mm=60)).size_days == (87 if is_its_size else None)
    typed = replace(row(84, lmp=lmp), typed_claims=[claim(CRL, 0, 12, Source.TYPED)])
    assert timing(typed).size_days == (84 if is_its_size else None)


@pytest.mark.parametrize(
    ("earlier", "last_that_fits", "first_that_does_not"),
    [
        pytest.param(row(90, 80), row(90, 94), row(90, 95), id="least scatter"),
        pytest.param(row(200, 176), row(200, 200), row(200, 201), id="scatter"),
        pytest.param(row(150, 121), row(200, 200), row(200, 201), id="spurt"),
        pytest.param(row(200, 224), row(200, 200), row(200, 199), id="shrinking"),
        pytest.param(row(200, 148, fetus="A"), row(200, 200), row(200, 201), id="twins"),
        pytest.param(row(60, 60), row(112, 98), row(113, 98), id="early lag"),
        pytest.param(row(60, 60), row(114, 99), row(113, 98), id="first trimester"),
        pytest.param(row(140, 140), row(256, 200), row(257, 200), id="lag"),
        pytest.param(FIRST, row(238, 150, lmp=7), row(238, 150, lmp=8), id="lag with one date"),
        pytest.param(row(200, 240, 0), row(305, 250, 0), row(306, 250, 0), id="past term"),
        pytest.param(FIRST, row(140, 140, 8, fetus="B"), row(140, 140, 8), id="one day"),
        pytest.param(FIRST, row(196, 216, -14), row(196, 216, -15), id="dates differ"),
        pytest.param(FIRST, row(196, 216, -35), row(196, 216, -34), id="fits its own date"),
        pytest.param(FIRST, row(196, 210, -20), row(196, 211, -20), id="sizes differ"),
        pytest.param(FIRST, row(238, 202, 35), row(238, 202, 36), id="redated"),
        pytest.param(FIRST, row(238, 203, 36), row(238, 202, 36), id="redated, by size"),
        pytest.param(FIRST, row(None, lmp=35), row(None, lmp=36), id="no day"),
        pytest.param(
            row(None, lmp=0, edd=60), row(None, edd=70), row(None, edd=71), id="no days at all"
        ),
        pytest.param(row(140), row(340), row(341), id="only days"),
        pytest.param(row(140, lmp=0), row(315), row(316), id="one term"),
        pytest.param(row(140, lmp=-7), row(312, lmp=0), row(312, lmp=1), id="one term by one date"),
        pytest.param(row(140), row(300, lmp=139), row(300, lmp=140), id="begun by then"),
        pytest.param(row(30, lmp=0), row(140, edd=70), row(140, edd=71), id="close starts"),
    ],
)
def test_two_visits_are_of_one_pregnancy_up_to_each_limit(
    earlier, last_that_fits, first_that_does_not
):
    assert link(earlier, last_that_fits) == SAME
    assert link(earlier, first_that_does_not) != SAME


@pytest.mark.parametrize(
    ("later", "under_a_sure_id", "under_another"),
    [
        (row(196, lmp=14), SAME, SAME),
        (row(196, lmp=15), SAME, CLASHING),
        (row(196, edd=20), SAME, SAME),
        (row(196, 176, lmp=20), SAME, CLASHING),
        (row(196, 176, edd=20), SAME, SAME),
        (row(196, 216, lmp=-20), CLASHING, CLASHING),
        (row(196, 216, edd=-20), SAME, CLASHING),
    ],
)
def test_a_date_that_may_hide_slow_growth_parts_less_than_one_that_cannot(
    later, under_a_sure_id, under_another
):
    assert (link(FIRST, later), link(FIRST, later, False)) == (under_a_sure_id, under_another)


@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (row(300, 160, lmp=140), CLASHING),
        (row(300, 160, lmp=141), SUCCESSIVE),
        (row(340, 210), CLASHING),
        (row(341, 210), SUCCESSIVE),
    ],
)
def test_a_pregnancy_follows_another_if_it_began_after_its_scan_or_is_seen_long_after(
    later, expected
):
    assert link(FIRST, later) == expected


def test_two_visits_of_which_nothing_is_known_are_left_to_their_id():
    assert link(row(None), row(None)) == SAME
