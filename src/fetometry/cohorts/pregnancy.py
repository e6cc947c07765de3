"""A pregnancy, and its entries: one for each fetus at each visit."""

from collections.abc import Sequence

from msgspec import Struct

from fetometry.cohorts.match import Match
from fetometry.exams.dates import SettledDates
from fetometry.exams.evidence import Evidence
from fetometry.exams.exam import Exam
from fetometry.model.notices import Notice
from fetometry.model.observations import Observation


class Pregnancy(Struct, gc=False):
    label: str
    """The sheet's own name for it, if any."""
    pseudonym: str
    identity: str
    """The ID or label by which its visits were found. Her other pregnancies have it too."""
    matches: list[Match]
    """In order of date."""
    doubt: Notice | None = None
    """Why it may have visits that are not linked to it. Then its size does not date it."""
    earlier: tuple["Pregnancy", ...] = ()
    """With such a doubt, those under the same ID of which it may be a part."""
    has_others_date: bool = False
    """With such a doubt: whether it gives the very date of visits that it cannot go with."""
    with_same_lmp: Sequence[Match] = ()
    """Under an ID that links nothing: the visits that give its LMP, and could be one pregnancy."""
    possible_relatives: Sequence[Match] = ()
    """If no visit repeats its date: unlinked visits that have another date, and may be hers."""
    absent_visits: Sequence[Match] = ()
    """Those at which a date was typed in review, and whose scans are not among these."""
    dates: SettledDates = SettledDates()
    notices: tuple[Notice, ...] = ()
    is_multiple: bool = False

    @property
    def name(self) -> str:
        return self.label or f"P-{self.pseudonym}"


class Entry(Struct, gc=False):
    match: Match
    pregnancy: Pregnancy
    evidence: Evidence
    exam: Exam
    reported: Sequence[Observation]
    """This fetus's values from the sheet and the scanner, the most trusted first."""
    previous: Exam | None = None
    """The same fetus's last exam before this one that has a centile."""

    @property
    def operator(self) -> str:
        if self.match.visit and self.match.visit.operator:
            return self.match.visit.operator
        return next((header.operator for header in self.match.headers if header.operator), "")

    def reported_values(self) -> dict[str, Observation]:
        return {observation.quantity: observation for observation in reversed(self.reported)}
