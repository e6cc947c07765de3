"""A row of the sheet with its scans, or either of those alone."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum

from msgspec import Struct

from fetometry.decisions.decision import ExamReview
from fetometry.exams.grouping import Group
from fetometry.model.claims import DatingClaim
from fetometry.model.notices import Notice
from fetometry.results import Result
from fetometry.scans.header import Header
from fetometry.sources.sheets.visit import Visit


class MatchedBy(StrEnum):
    FOLDER = "folder"
    STUDY = "study_uid"
    PATIENT = "patient_id"


class Match(Struct, gc=False):
    number: int
    """Its place in the table."""
    visit: Visit | None
    groups: Sequence[Group] = ()
    by: MatchedBy | None = None
    fault: Notice | None = None
    """Why neither the row nor the scans can be used. Its code is one of `Excluded`."""
    notices: tuple[Notice, ...] = ()
    shares_scans: bool = False
    """With the row of another fetus."""
    headers: Sequence[Header] = ()
    header_date: date | None = None
    scan_date: date | None = None
    saved: ExamReview | None = None
    size_days: int | None = None
    """A rough age by its lengths."""
    typed_claims: Sequence[DatingClaim] = ()
    """Those of a command's options."""
    has_typed_day: bool = False
    """Whether a command's option gives the day of the scan."""

    @property
    def results(self) -> list[Result]:
        return [result for group in self.groups for result in group.results]

    @property
    def is_dated_by_header(self) -> bool:
        """Whether only the headers say on what day the scan was made."""
        is_in_sheet = self.visit is not None and self.visit.scan_date is not None
        is_saved = self.saved is not None and self.saved.scan_date is not None
        is_given = is_in_sheet or is_saved or self.has_typed_day
        return self.header_date is not None and not is_given

    @property
    def has_shifted_day(self) -> bool:
        """Whether its day is from headers that say that an anonymiser has changed their dates."""
        return self.is_dated_by_header and any(each.has_shifted_dates for each in self.headers)
