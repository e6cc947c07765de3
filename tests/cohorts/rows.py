"""Visits that are already read and sized, for the rules that turn on a single day.

Every day is counted from `START`. A date of the pregnancy is given by the start that it implies.
"""

from msgspec.structs import replace
from pydicom import Dataset

from fetometry.cohorts.match import Match
from fetometry.model.claims import TERM_DAYS
from fetometry.model.observations import Observation, Source
from fetometry.model.vocabulary import CrlFormula
from fetometry.scans.dicom_header import header_of
from fetometry.sources.sheets.roles import Role
from fetometry.sources.sheets.visit import StatedDate, Visit
from tests.cohorts.test_edges_of_dating import START, day

FORMULA = CrlFormula.ROBINSON
SHIFTED = {"LongitudinalTemporalInformationModified": "MODIFIED"}


def row(on, size=None, lmp=None, edd=None, crl_mm=None, dates=(), **fields):
    """`fields` are those of its visit. A CRL of 60 mm is that of day 87."""
    scan_date = None if on is None else day(on)
    if lmp is not None:
        dates += (StatedDate(Role.LMP, day(lmp)),)
    if edd is not None:
        dates += (StatedDate(Role.EDD, day(edd + TERM_DAYS)),)
    crls = (Observation("CRL", crl_mm, Source.SHEET),) if crl_mm else ()
    fields = {"patient_id": "H4711", "size_days": size} | fields
    visit = Visit(0, 0, (), scan_date=scan_date, dates=dates, observations=crls, **fields)
    return Match(0, visit, scan_date=scan_date, size_days=size)


def header(lmp=None, **tags):
    dataset = Dataset()
    dataset.update(tags)
    if lmp is not None:
        dataset.LastMenstrualDate = f"{day(lmp):%Y%m%d}"
    return header_of(dataset)


def scanned(on, *headers, **fields):
    """A visit without a row, whose day only its headers give."""
    fields = {"scan_date": day(on), "header_date": day(on), "visit": None} | fields
    return Match(0, headers=headers, **fields)


def numbered(*matches):
    """As the lines of one sheet."""
    return [
        replace(each, number=n, visit=each.visit and replace(each.visit, number=n, line=n))
        for n, each in enumerate(matches)
    ]


def start_of(claim):
    return claim and claim.start and (claim.start - START).days
