"""What the table of dating comes to."""

from datetime import date, timedelta

from msgspec import Struct

from fetometry.model.claims import PREGNANCY_DAYS, TERM_DAYS, DatingClaim, DatingMethod, Objection


class LostClaim(Struct, frozen=True, gc=False):
    claim: DatingClaim
    objection: Objection


class Dating(Struct, frozen=True, gc=False):
    """The age on the day of a scan."""

    source: str
    """For people. Logic reads `method`."""
    age_days: int
    due_date: date | None
    is_from_this_scan: bool
    """Then the scan gets no centile: every size would look ordinary."""
    method: DatingMethod


class SettledDates(Struct, frozen=True, gc=False):
    winner: DatingClaim | None = None
    losers: tuple[LostClaim, ...] = ()
    """Those that differ from the winner, each once."""
    sized_on: tuple[date | None, ...] = ()
    """The visits whose own measurements gave the winning date."""

    def on(self, scan_date: date | None) -> Dating | None:
        """None if nothing stands, or if no pregnancy can have that age on this day."""
        age_days = self.winner.age_on(scan_date) if self.winner else None
        if self.winner is None or age_days is None or age_days not in PREGNANCY_DAYS:
            return None
        due_date = scan_date and scan_date + timedelta(TERM_DAYS - age_days)
        is_from_this_scan = scan_date in self.sized_on
        return Dating(self.winner.label, age_days, due_date, is_from_this_scan, self.winner.method)
