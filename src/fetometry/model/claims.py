"""What a source says of a pregnancy's age. `exams/dating.py` decides between such claims."""

from datetime import date, timedelta
from enum import StrEnum
from typing import Self

from msgspec import Struct

from fetometry.model.observations import Source
from fetometry.model.units import DAYS_PER_WEEK

TERM_DAYS = 280
PREGNANCY_DAYS = range(4 * DAYS_PER_WEEK, 45 * DAYS_PER_WEEK)
"""The ages at which there can be a scan."""
CONCEPTION_DAY = 14
"""Age is counted from the LMP, which is by convention this long before conception."""


class DatingMethod(StrEnum):
    CONCEPTION = "conception"
    """Or an embryo's transfer."""
    DUE_DATE = "due-date"
    STATED_AGE = "stated-age"
    CRL = "crl"
    LMP = "lmp"
    SIZE = "size"


class Objection(StrEnum):
    """Why a claim does not stand."""

    # A source can know these.
    UNREADABLE = "unreadable"
    SUPERSEDED = "superseded"
    FROM_SIZE = "from-size"
    OTHER_CALENDAR = "other-calendar"
    """Its source and the scan date's contradict each other, as after an anonymiser's shift."""
    NOT_OF_VISIT = "not-of-visit"
    NO_SCAN_DATE = "no-scan-date"
    # The table of dating finds these.
    IMPOSSIBLE = "impossible"
    REPLACED = "replaced"
    RETYPED = "retyped"
    OUTRANKED = "outranked"
    AGREED_LATER = "agreed-later"
    MEASURED_LATER = "measured-later"
    OUTVOTED = "outvoted"
    FITS_WORSE = "fits-worse"
    SMALLER_CRL = "smaller-crl"
    TOO_YOUNG = "too-young"
    CONTRADICTED = "contradicted"
    UNSUPPORTED = "unsupported"
    LMP_FITS = "lmp-fits"
    CRL_DIFFERS = "crl-differs"


_LABELS = {
    DatingMethod.CONCEPTION: "conception",
    DatingMethod.DUE_DATE: "due date",
    DatingMethod.STATED_AGE: "stated age",
    DatingMethod.CRL: "CRL",
    DatingMethod.LMP: "LMP",
    DatingMethod.SIZE: "first scan",
}
_LABELS_BY_SOURCE = {
    (DatingMethod.LMP, Source.HEADER): "header's LMP",
    (DatingMethod.LMP, Source.SR): "header's LMP",
    (DatingMethod.STATED_AGE, Source.SCREEN): "banner's age",
    (DatingMethod.DUE_DATE, Source.SR): "report's due date",
}


class DatingClaim(Struct, frozen=True, gc=False):
    method: DatingMethod
    source: Source
    start: date | None
    """The day from which it counts the age: the LMP that it implies."""
    visit: date | None = None
    """The day of the scan at which it was stated or measured."""
    age_days: int | None = None
    """In place of `start`, for an age at a scan whose day is not known."""
    objection: Objection | None = None
    """Set by its source, if that knows that it cannot stand. It is then only listed."""

    @classmethod
    def of_lmp(cls, lmp: date, source: Source, visit: date | None) -> Self:
        return cls(DatingMethod.LMP, source, lmp, visit)

    @classmethod
    def of_due_date(cls, due_date: date, source: Source, visit: date | None) -> Self:
        return cls(DatingMethod.DUE_DATE, source, due_date - timedelta(TERM_DAYS), visit)

    @classmethod
    def of_conception(
        cls, day: date, source: Source, visit: date | None, embryo_days: int = 0
    ) -> Self:
        """For a transfer, `day` is its day and `embryo_days` the embryo's age on it."""
        start = day - timedelta(CONCEPTION_DAY + embryo_days)
        return cls(DatingMethod.CONCEPTION, source, start, visit)

    @classmethod
    def of_age(
        cls, method: DatingMethod, age_days: int, source: Source, visit: date | None
    ) -> Self:
        """An age on the day of the visit: stated, or by a CRL, or by size."""
        if visit is None:
            return cls(method, source, None, None, age_days)
        return cls(method, source, visit - timedelta(age_days), visit)

    @classmethod
    def unreadable(cls, method: DatingMethod, source: Source, visit: date | None) -> Self:
        """A date that was given and could not be read. Size never stands in for it."""
        return cls(method, source, None, visit, objection=Objection.UNREADABLE)

    @property
    def label(self) -> str:
        """For people, and for the column `dating_source`."""
        return _LABELS_BY_SOURCE.get((self.method, self.source), _LABELS[self.method])

    @property
    def method_label(self) -> str:
        return _LABELS[self.method]

    @property
    def stated_day(self) -> date | None:
        """The date as someone would have written it, if the claim is one."""
        if self.method == DatingMethod.LMP:
            return self.start
        if self.method == DatingMethod.DUE_DATE and self.start:
            return self.start + timedelta(TERM_DAYS)
        return None

    def age_on(self, scan_date: date | None) -> int | None:
        if scan_date is None:
            return self.age_days
        return None if self.start is None else (scan_date - self.start).days
