"""Pregnancies as they really are."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cache

import numpy as np

from fetometry import obstetrics

LENGTHS = ("HC", "AC", "FL")
TWINS, SMALL, LARGE, AGAIN, LOST_EARLY, DATING_SCAN = 0.07, 0.12, 0.03, 0.15, 0.03, 0.6
_LAST_DAY = 280


@dataclass
class TrueVisit:
    day: date
    age_days: int
    lengths_mm: dict
    """By fetus, which is None for a singleton, and then by name."""

    @property
    def is_dating_scan(self):
        return any("CRL" in lengths for lengths in self.lengths_mm.values())


@dataclass
class TruePregnancy:
    woman: int
    number: int
    start: date
    visits: list
    is_small_early: bool = False

    @property
    def is_twins(self):
        return len(self.visits[0].lengths_mm) > 1


@cache
def _medians_and_sds(name):
    weeks = np.clip(np.arange(_LAST_DAY + 1) / 7, 14, 40)
    medians = obstetrics.size_at_centile(name, 50, weeks)
    return medians.tolist(), (obstetrics.size_at_centile(name, 84.134, weeks) - medians).tolist()


def _length_mm(name, age_days, z):
    medians, sds = _medians_and_sds(name)
    return round(medians[age_days] + z * sds[age_days], 1)


def _crl_mm(age_days):
    """Robinson and Fleming's formula, turned round."""
    return round(((age_days - 23.73) / 8.052) ** 2 / 1.037, 1)


def _course(rng):
    """A fetus's z at 20 weeks and at term."""
    kind = rng.random()
    usual = max(-2, min(2, rng.gauss(0, 0.85)))
    if kind < SMALL / 2:
        return usual / 2, rng.uniform(-4.5, -2.5)
    if kind < SMALL:
        return rng.uniform(-3.5, -2.2), rng.uniform(-4.5, -2.5)
    if kind < SMALL + LARGE:
        return 1, rng.uniform(2, 3.2)
    return usual, usual + rng.gauss(0, 0.3)


def _pregnancy(rng, woman, number, start):
    fetuses = ("A", "B") if rng.random() < TWINS else (None,)
    courses = {fetus: _course(rng) for fetus in fetuses}
    visits = []
    if rng.random() < DATING_SCAN:
        age = rng.randrange(77, 98)
        crls = {fetus: {"CRL": _crl_mm(age + rng.uniform(-1, 1))} for fetus in fetuses}
        visits.append(TrueVisit(start + timedelta(age), age, crls))
    later = sorted(rng.sample((175, 196, 217, 238, 259), rng.randint(1, 3)))
    for first_day in (133, *later):
        age = first_day + rng.randrange(12)
        share = max(0, (age - 140) / 140)
        lengths = {
            fetus: {
                name: _length_mm(name, age, early + share * (late - early) + rng.gauss(0, 0.35))
                for name in LENGTHS
            }
            for fetus, (early, late) in courses.items()
        }
        visits.append(TrueVisit(start + timedelta(age), age, lengths))
    is_small_early = any(early < -1.5 for early, _ in courses.values())
    return TruePregnancy(woman, number, start, visits, is_small_early)


def pregnancies(rng, count):
    """Some women have a second, and some a second soon after an early loss."""
    made = []
    while len(made) < count:
        woman, start = len(made), date(2023, 1, 1) + timedelta(rng.randrange(700))
        kind = rng.random()
        if kind < LOST_EARLY:
            age = rng.randrange(52, 66)
            scan = TrueVisit(start + timedelta(age), age, {None: {"CRL": _crl_mm(age)}})
            made.append(TruePregnancy(woman, len(made), start, [scan]))
            start = scan.day + timedelta(rng.randrange(21, 90))
        made.append(_pregnancy(rng, woman, len(made), start))
        if kind > 1 - AGAIN:
            later = start + timedelta(rng.randrange(330, 900))
            made.append(_pregnancy(rng, woman, len(made), later))
    return made[:count]
