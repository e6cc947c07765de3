"""What a department writes down of each visit, before it is saved as files."""

from dataclasses import dataclass, field
from datetime import date, timedelta
from enum import Enum

from tests.department.truth import TruePregnancy, TrueVisit

TERM = timedelta(280)
BLASTOCYST = timedelta(14 + 5)


class Keeps(Enum):
    SHEET = "a sheet alone"
    SHEET_AND_SCANS = "a sheet and scans"
    SCANS_AND_REPORTS = "scans and their SRs"
    REPORTS = "SRs alone"

    @property
    def has_sheet(self):
        return self in (Keeps.SHEET, Keeps.SHEET_AND_SCANS)

    @property
    def has_scans(self):
        return self in (Keeps.SHEET_AND_SCANS, Keeps.SCANS_AND_REPORTS)


@dataclass
class View:
    fetus: str | None
    name: str
    mm: float
    is_doubtful: bool = False
    has_scale: bool = True


@dataclass
class VisitRecord:
    truth: TrueVisit
    folder: str
    rows: list = field(default_factory=list)
    """One for each fetus, by the column's meaning."""
    views: list = field(default_factory=list)
    tags: dict = field(default_factory=dict)
    """Of every DICOM file."""
    reports: list = field(default_factory=list)
    """Each SR's dates and lengths. A later one amends the one before."""
    are_twins_sorted: bool = True
    has_own_wrong_date: bool = False
    """Whether it has a possible date that is wrong, and that no other visit has."""


@dataclass
class PregnancyRecord:
    truth: TruePregnancy
    keeps: Keeps
    dated_by: str
    visits: list
    slips: list = field(default_factory=list)
    age_tolerance_days: int = 1

    @property
    def rows(self):
        return [row for visit in self.visits for row in visit.rows]

    @property
    def growth_scans(self):
        return [visit for visit in self.visits if not visit.truth.is_dating_scan]

    @property
    def has_dating_scan(self):
        return self.visits[0].truth.is_dating_scan


def _dates(dated_by: str, start: date, visit: TrueVisit):
    if dated_by == "edd":
        return {"edd": start + TERM}
    if dated_by == "ga":
        return {"ga": visit.age_days}
    if dated_by == "transfer":
        return {"transfer_date": start + BLASTOCYST}
    return {"lmp": start}


def record_of(rng, truth: TruePregnancy, keeps: Keeps, dated_by: str):
    """With no slip."""
    patient_id = f"h{truth.woman + 70001:07}"
    visits = []
    for number, visit in enumerate(truth.visits):
        record = VisitRecord(visit, f"p{truth.number}v{number}")
        dates = _dates(dated_by if keeps.has_sheet else "lmp", truth.start, visit)
        record.tags = {
            "PatientID": patient_id,
            "PatientName": f"Núñez{truth.woman}^Zoë",
            "StudyDate": visit.day,
            "StudyInstanceUID": f"1.2.{truth.number + 1}.{number + 1}",
        }
        for fetus, lengths_mm in visit.lengths_mm.items():
            if keeps.has_sheet:
                row = {"patient_id": patient_id, "scan_date": visit.day, "fetus": fetus}
                record.rows.append(row | dates | lengths_mm)
            if keeps.has_scans and not visit.is_dating_scan:
                record.views += [
                    View(fetus, name, mm * rng.gauss(1, 0.002))
                    for name, mm in lengths_mm.items()
                    for _ in range(rng.randint(1, 2))
                ]
        if not keeps.has_sheet:
            lengths = {fetus: dict(own) for fetus, own in visit.lengths_mm.items()}
            record.reports.append(dates | {"lengths": lengths})
        visits.append(record)
    return PregnancyRecord(truth, keeps, dated_by if keeps.has_sheet else "lmp", visits)
