"""One department from its seed, and a verdict on each of its answers.

An answer is one fetus's age, weight and centile at one growth scan.
"""

import os
import random
from collections import defaultdict
from enum import StrEnum
from typing import NamedTuple

from fetometry import obstetrics
from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.exclusions import exclusion
from fetometry.cohorts.study import Study
from fetometry.sources.sheets.sheet import Sheet, read_sheet
from tests.department import export, truth
from tests.department.records import Keeps, record_of
from tests.department.sheets import SHEET_SLIPS, Habits, write_sheet
from tests.department.slips import SLIPS, is_read_later

PREGNANCIES = 25
WEIGHT_TOLERANCE = 0.02
_KEPT = {Keeps.SHEET: 6, Keeps.SHEET_AND_SCANS: 3, Keeps.SCANS_AND_REPORTS: 1, Keeps.REPORTS: 1}
_SMALL_FLAGS = {"below-3rd", "below-10th"}
_SHEETS_WITH_A_SLIP = 0.2
_BY_CRL_DAYS = 2


class Outcome(StrEnum):
    RIGHT = "right"
    WITHHELD = "withheld, naming the cause"
    UNEXPLAINED = "withheld, not naming the cause"
    UNKNOWABLE = "wrong, from a slip that leaves no proof"
    WRONG = "wrong"


class Verdict(NamedTuple):
    outcome: Outcome
    is_small: bool
    """Truly under the 3rd centile."""
    is_flagged: bool
    has_notice: bool
    slips: tuple
    where: str
    why: str = ""
    """The code for which it is withheld."""

    @property
    def is_hidden(self):
        return self.is_small and not (self.is_flagged or self.has_notice)


def _add_slips(rng, record):
    wanted, topics, causes = rng.choice((0, 1, 1, 2, 3)), set(), set()
    for slip in rng.sample(SLIPS, len(SLIPS)):
        if len(topics) < wanted and slip.topic not in topics and slip.make(rng, record):
            topics.add(slip.topic)
            causes |= slip.causes
            record.slips.append(slip.name)
    return causes


def simulated(seed, folder, has_slips):
    """The records of a department, the codes that name each one's slips, and our cohort."""
    rng = random.Random(seed)
    (keeps,) = rng.choices(list(_KEPT), list(_KEPT.values()))
    usual_dating = rng.choice(("lmp", "lmp", "edd", "ga"))
    records = [
        record_of(rng, pregnancy, keeps, "transfer" if rng.random() < 0.04 else usual_dating)
        for pregnancy in truth.pregnancies(rng, PREGNANCIES)
    ]
    causes = defaultdict(set)
    for record in records if has_slips else ():
        causes[record.truth.woman] |= _add_slips(rng, record)
    if any("one date has the other order" in record.slips for record in records):
        # One such date casts a doubt on its whole column.
        causes = defaultdict(set, {woman: own | {"bad-cell"} for woman, own in causes.items()})
    sheet = Sheet()
    if keeps.has_sheet:
        has_sheet_slip = has_slips and rng.random() < _SHEETS_WITH_A_SLIP
        slip = rng.choice(list(SHEET_SLIPS)) if has_sheet_slip else None
        for record in records if slip else ():
            record.slips.append(slip)
            record.age_tolerance_days = _BY_CRL_DAYS
            causes[record.truth.woman] |= SHEET_SLIPS[slip]
        sheet = read_sheet(write_sheet(rng, folder, records, Habits.of(rng, slip)))
    visits = [visit for record in records for visit in record.visits]
    results = [result for visit in visits for result in export.results_of(visit)]
    return records, causes, Cohort.of(Study(sheet, export.ROOT if results else None), results)


def _folder(entry):
    if entry.match.visit:
        return entry.match.visit.folder
    return os.path.relpath(entry.match.results[0].source, export.ROOT).split(os.sep)[0]


def codes_of(entry):
    exam, why = entry.exam, exclusion(entry)
    notices = (*exam.notices, *exam.conflicts, *exam.flags, *filter(None, [why]))
    return {str(notice.code) for notice in notices}


def verdicts(seed, folder, has_slips=True):
    records, causes, cohort = simulated(seed, folder, has_slips)
    number_of = {visit.folder: record.truth.number for record in records for visit in record.visits}
    by_folder, joined = defaultdict(list), defaultdict(set)
    for entry in cohort.entries:
        by_folder[_folder(entry)].append(entry)
        if not entry.match.fault:
            joined[entry.pregnancy.name].add(number_of[_folder(entry)])
    for record in records:
        for visit in record.growth_scans:
            for fetus in visit.truth.lengths_mm:
                found = by_folder[visit.folder]
                own = [each for each in found if each.exam.fetus == fetus]
                entry = (own or found)[0]
                is_alone = len(joined[entry.pregnancy.name]) <= 1
                where = f"seed {seed}, {visit.folder}, fetus {fetus}"
                its_causes = causes[record.truth.woman]
                yield _verdict(record, visit, fetus, entry, is_alone, its_causes, where)


def leaves_no_proof(record, visit):
    """Whether this visit's date is wrong, and a right record could look just the same.

    It goes by what was written down, and never by what we made of it.
    """
    if "every row has one ID" in record.slips and visit.has_own_wrong_date:
        return True  # Nothing ties its row to those that would correct it.
    # Taken at its word, the last scan is later, and shows a fetus that has since grown less.
    is_last = visit is record.visits[-1] and not visit.views
    return is_last and any(is_read_later(row["scan_date"]) for row in visit.rows)


def _verdict(record, visit, fetus, entry, is_alone, causes, where):
    lengths_mm = {f"{name.lower()}_mm": mm for name, mm in visit.truth.lengths_mm[fetus].items()}
    grams = float(obstetrics.hadlock_weight_g(**lengths_mm))
    exam, codes = entry.exam, codes_of(entry)
    if exclusion(entry):
        outcome = Outcome.WITHHELD if codes & causes else Outcome.UNEXPLAINED
    else:
        has_age = abs(exam.dating.age_days - visit.truth.age_days) <= record.age_tolerance_days
        has_weight = abs(exam.weight.grams / grams - 1) <= WEIGHT_TOLERANCE
        is_right = has_age and has_weight and is_alone and exam.fetus == fetus
        outcome = Outcome.RIGHT if is_right else Outcome.WRONG
        if has_weight and is_alone and not has_age and leaves_no_proof(record, visit):
            outcome = Outcome.UNKNOWABLE
    return Verdict(
        outcome,
        is_small=obstetrics.centile("EFW", grams, visit.truth.age_days / 7) < 3,
        is_flagged=not codes.isdisjoint(_SMALL_FLAGS),
        has_notice=bool(exclusion(entry) or exam.possible_flags),
        slips=tuple(record.slips),
        where=where,
        why=str(exclusion(entry).code) if exclusion(entry) else "",
    )
