"""What an exam is assessed from."""

from datetime import date

from msgspec import Struct

from fetometry.exams.dates import SettledDates
from fetometry.model.notices import Notice
from fetometry.model.observations import Observation, StatedRange
from fetometry.model.vocabulary import Chorionicity, Sex
from fetometry.results import Result


class Evidence(Struct, frozen=True, kw_only=True):
    """All that is known of one fetus on one day."""

    results: tuple[Result, ...] = ()
    observations: tuple[Observation, ...] = ()
    """Those that were typed or reported for this fetus. The images' come from `results`."""
    ranges: tuple[StatedRange, ...] = ()
    scan_date: date | None = None
    dates: SettledDates = SettledDates()
    is_first_scan: bool = False
    prefers_reported: bool = False
    fetus: str | None = None
    is_unassigned: bool = False
    """Whether there are several fetuses, and these scans may show any."""
    has_unread_flow: bool = False
    """Whether a source speaks of the umbilical flow in words that could not be read."""
    is_multiple: bool = False
    chorionicity: Chorionicity | None = None
    sex: Sex | None = None
    name: str = ""
    id: str = ""
    notices: tuple[Notice, ...] = ()
