"""What goes wrong in one pregnancy's records. A slip gives False where it cannot happen."""

import unicodedata
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from tests.department.records import TERM, Keeps, View

DATING_COLUMNS = ("lmp", "edd", "ga", "transfer_date")
DATES_DIFFER = {"conflicting-dates", "impossible-dates", "bad-cell", "not-linked", "shared-id"}


class Slip(NamedTuple):
    name: str
    make: Callable
    causes: frozenset
    """The codes that name it, if it costs an answer."""
    topic: str
    """A pregnancy has one slip at most of each topic, so that some evidence stays true."""


class OtherOrder(date):
    """A date that is typed with its day and month the other way round from its column's."""


def is_read_later(day):
    return isinstance(day, OtherOrder) and day.month < day.day <= 12


SLIPS: list[Slip] = []


def slip(topic, *causes):
    def register(make):
        SLIPS.append(Slip(make.__name__.replace("_", " "), make, frozenset(causes), topic))
        return make

    return register


def _weeks_off(rng):
    return timedelta(rng.choice((-1, 1)) * rng.randrange(10, 40))


def _dated(record):
    """Everything that holds a visit's dates, by visit."""
    return [visit.rows or visit.reports for visit in record.visits]


@slip("dates", "bad-cell")
def error_cells_for_dates(rng, record):
    error = rng.choice(("#REF!", "#VALUE!", "#N/A", "########", "see notes", "31/31/2024", "=A1+1"))
    for row in record.rows:
        row.update(dict.fromkeys(row.keys() & DATING_COLUMNS, error))
    record.age_tolerance_days = 2
    return bool(record.rows)


@slip("dates", *DATES_DIFFER)
def one_visit_has_another_lmp(rng, record):
    if record.dated_by != "lmp":
        return False
    off = rng.choice((_weeks_off(rng), timedelta(-365), timedelta(365)))
    visit = rng.choice(record.visits)
    for each in visit.rows or visit.reports:
        each["lmp"] += off
    visit.has_own_wrong_date = True
    record.age_tolerance_days = 2
    return True


@slip("dates", *DATES_DIFFER)
def one_date_has_the_other_order(rng, record):
    if not record.rows:
        return False
    visit, row = rng.choice([(visit, row) for visit in record.visits for row in visit.rows])
    name = rng.choice([name for name, cell in row.items() if isinstance(cell, date)])
    visit.has_own_wrong_date = True
    row[name] = OtherOrder.fromordinal(row[name].toordinal())
    record.age_tolerance_days = 2
    return True


@slip("dates", *DATES_DIFFER)
def one_due_date_or_age_is_mistyped(rng, record):
    if record.dated_by not in ("edd", "ga") or len(record.visits) == 1:
        return False
    days = rng.choice((-70, -61, 61, 70))
    visit = rng.choice(record.visits)
    visit.has_own_wrong_date = True
    for row in visit.rows:
        row[record.dated_by] += days if record.dated_by == "ga" else timedelta(days)
    return True


@slip("dates")
def due_date_is_moved_late(rng, record):
    if record.dated_by != "edd" or len(record.visits) == 1:
        return False
    later = timedelta(rng.randrange(7, 29))
    for row in record.visits[-1].rows:
        row["edd"] += later
    record.visits[-1].has_own_wrong_date = True
    return True


@slip("dates")
def lmp_is_wrong_and_its_due_date_is_copied(rng, record):
    if record.dated_by != "lmp" or not record.has_dating_scan:
        return False
    lmp = record.truth.start + timedelta(rng.choice((-1, 1)) * rng.randrange(10, 21))
    for some in _dated(record):
        for each in some:
            each.update(lmp=lmp, edd=lmp + TERM)
    record.age_tolerance_days = 2
    return True


@slip("dates", "no-scan-date", "undated", "bad-cell", "dated-by-this-scan")
def lmp_is_wrong_and_a_due_date_is_agreed(rng, record):
    if record.dated_by != "lmp" or len(record.visits) == 1:
        return False
    lmp = record.truth.start + timedelta(rng.choice((-1, 1)) * rng.randrange(10, 21))
    for number, some in enumerate(_dated(record)):
        for each in some:
            each.update(lmp=lmp, edd=record.truth.start + TERM if number else None)
    return True


@slip("dates", "not-linked", "shared-id")
def dates_are_on_the_first_row_alone(rng, record):
    for visit in record.visits[1:]:
        for row in visit.rows:
            row.update(dict.fromkeys(row.keys() & DATING_COLUMNS))
    return bool(record.rows)


@slip("dates")
def report_is_amended(rng, record):
    reported = [visit for visit in record.visits if visit.reports]
    for visit in reported[: rng.randint(1, 2)]:
        visit.reports.insert(0, visit.reports[0] | {"lmp": record.truth.start + _weeks_off(rng)})
    return bool(reported)


@slip("dates")
def report_has_a_due_date_by_size(rng, record):
    for visit in record.growth_scans:
        by_size = record.truth.start + TERM + timedelta(rng.randrange(1, 25))
        for report in visit.reports:
            report.update(edd=by_size, edd_by_size=by_size)
    return not record.keeps.has_sheet


@slip("crl")
def crl_is_on_every_row(rng, record):
    if not (record.rows and record.has_dating_scan and record.growth_scans):
        return False
    crl_mm = record.rows[0]["CRL"]
    for visit in record.growth_scans:
        for row in visit.rows:
            row["CRL"] = crl_mm
    return True


@slip("crl")
def crl_has_no_row_of_its_own(rng, record):
    if record.has_dating_scan:
        return False
    crl_mm = rng.randrange(45, 84)
    for row in record.rows:
        row["CRL"] = crl_mm
    return bool(record.rows)


@slip("dates", "impossible-dates", "not-linked", "contradicts-headers", "shared-id", "bad-cell")
def scan_date_has_the_wrong_year(rng, record):
    if record.dated_by == "ga" or not record.rows:
        return False
    for row in rng.choice(record.visits).rows:
        row["scan_date"] -= timedelta(365)
    return True


@slip("dates", "contradicts-headers")
def anonymiser_shifts_the_headers(rng, record):
    if record.keeps != Keeps.SHEET_AND_SCANS or record.dated_by != "lmp":
        return False
    shift, has_scan_date = _weeks_off(rng), rng.random() < 0.5
    for visit in record.growth_scans:
        visit.tags["StudyDate"] += shift
        visit.tags["LastMenstrualDate"] = record.truth.start + shift
        for row in () if has_scan_date else visit.rows:
            row["scan_date"] = None
    return True


@slip("cells")
def unneeded_cells_hold_words(rng, record):
    for row in record.rows:
        row.update(sex=rng.choice(("not seen", "?", "prefers not")), BPD=rng.choice(("ND", "x")))
    return bool(record.rows)


@slip("lengths", "bad-cell", "missing-views")
def last_femur_is_missing(rng, record):
    last = record.visits[-1]
    last.views = [view for view in last.views if view.name != "FL"]
    for row in last.rows:
        row["FL"] = rng.choice((None, "n/a", "lost"))
    for report in last.reports:
        for lengths in report["lengths"].values():
            lengths.pop("FL", None)
    return True


@slip("lengths", "wrong-unit", "impossible-size")
def one_length_is_in_centimetres(rng, record):
    if not (record.rows and record.growth_scans):
        return False
    row = rng.choice(rng.choice(record.growth_scans).rows)
    row[rng.choice(("HC", "AC", "FL"))] /= 10
    return True


@slip("lengths", "impossible-size", "out-of-proportion")
def head_and_femur_change_places(rng, record):
    if not (record.rows and record.growth_scans):
        return False
    row = rng.choice(rng.choice(record.growth_scans).rows)
    row["HC"], row["FL"] = row["FL"], row["HC"]
    return True


@slip("names")
def id_is_spelled_otherwise(rng, record):
    for row in rng.choice(record.visits).rows:
        row["patient_id"] = f" {row['patient_id'].upper()} "
    return bool(record.rows)


@slip("names")
def name_is_spelled_otherwise(rng, record):
    tags = rng.choice(record.visits).tags
    name = tags["PatientName"]
    spellings = f"{name}^M", name.upper(), unicodedata.normalize("NFD", name), f"{name}^^^"
    tags["PatientName"] = rng.choice(spellings)
    return record.keeps != Keeps.SHEET


@slip("names", "contradicts-headers")
def folder_holds_another_patients_scans(rng, record):
    if record.keeps != Keeps.SHEET_AND_SCANS or not record.growth_scans:
        return False
    visit = rng.choice(record.growth_scans)
    visit.tags.update(PatientID=f"x{record.truth.woman}", PatientName="Other^Ann")
    for view in visit.views:
        view.mm *= 1.08
    return True


@slip("views")
def scans_have_no_scale(rng, record):
    for visit in record.visits:
        for view in visit.views:
            view.has_scale = False
    return record.keeps.has_scans


def _some_view(rng, record, name):
    visit = rng.choice(record.growth_scans) if record.growth_scans else None
    views = [view for view in visit.views if view.name == name] if visit else []
    return visit, rng.choice(views) if views else None


@slip("views")
def one_head_of_five_is_off(rng, record):
    visit, head = _some_view(rng, record, "HC")
    if head:
        for factor in (0.997, 1.002, 1.003, rng.choice((0.9, 1.09))):
            visit.views.append(View(head.fetus, "HC", head.mm * factor))
    return bool(head)


@slip("views", "unconfirmed")
def abdomen_is_doubtful(rng, record):
    visit, abdomen = _some_view(rng, record, "AC")
    for view in visit.views if abdomen else ():
        view.is_doubtful = view.name == "AC"
    return bool(abdomen)


@slip("views", "unconfirmed", "repeats-disagree", "mixed-fetuses")
def humerus_is_clearer_than_the_femur(rng, record):
    visit, femur = _some_view(rng, record, "FL")
    if femur:
        for view in visit.views:
            view.is_doubtful = (view.name, view.fetus) == ("FL", femur.fetus)
        visit.views.append(View(femur.fetus, "FL", femur.mm * rng.uniform(0.86, 0.91)))
    return bool(femur)


@slip("views", "unassigned-scans", "mixed-fetuses")
def twins_scans_are_not_sorted(rng, record):
    for visit in record.visits:
        visit.are_twins_sorted = False
    return record.truth.is_twins and record.keeps.has_scans
