"""One fetus's row of a sheet, once it is read."""

from collections.abc import Sequence
from datetime import date

from msgspec import Struct

from fetometry.model.notices import Notice, NoticeKind
from fetometry.model.observations import Observation, StatedRange
from fetometry.model.vocabulary import BpdConvention, Chorionicity, Sex
from fetometry.sources.sheets.roles import Role

# A cell may hold a name, so a report does not quote it.
BAD_CELL = NoticeKind(
    "bad-cell", "{place}: {heading} cannot be used.", command="{why}", page="{why}"
)
UNKNOWN_CELL = NoticeKind("unknown-cell", "{place}: {heading} is given as {text!r}.")
SHIFTED_ROW = NoticeKind(
    "bad-cell", "{place}: there are more cells than headings. Is a decimal comma unquoted?"
)
SAY_WHAT_IT_IS = (
    'Give --column "{heading}=MEANING", where MEANING is scan_date, lmp, edd, ga, another known '
    "heading, or ignore."
)
UNREAD_DATES = NoticeKind(
    "unread-column",
    "The column {heading!r} may date this pregnancy, and is not read.",
    command=SAY_WHAT_IT_IS,
)
SWAPPED_BACK = NoticeKind(
    "date-swapped-back",
    "{place}: {heading} is read as {day}, since a spreadsheet has swapped the day and the month "
    "in that column.",
)


class StatedDate(Struct, frozen=True, gc=False):
    """A cell that dates the pregnancy. With neither a day nor an age, it could not be read."""

    role: Role
    day: date | None = None
    age_days: int | None = None
    is_whole_weeks: bool = False
    is_open: bool = False
    """Then it is one of two days that the cell may mean, and is only listed."""
    is_guess: bool = False
    """Then it is open too, and only what a cell in an unread column could be."""


class Visit(Struct, gc=False):
    number: int
    """Its place among all the visits of all the sheets."""
    line: int
    cells: Sequence[object]
    """As they were written."""
    sheet: str = ""
    """Its name, if several are read."""
    row: int = 0
    """Its place in its table. A line may hold several visits."""
    label: str = ""
    """Which of them it is, if so."""
    problem: Notice | None = None
    """Why none of the row can be trusted."""
    notices: tuple[Notice, ...] = ()
    unread: tuple[tuple[str, Notice], ...] = ()
    """The role or the quantity of each cell that could not be read, and why not."""
    folder: str = ""
    study_uid: str = ""
    patient_id: str = ""
    pregnancy: str = ""
    operator: str = ""
    fetus_as_written: str = ""
    fetus: str | None = None
    fetuses: int | None = None
    chorionicity: Chorionicity | None = None
    sex: Sex | None = None
    scan_date: date | None = None
    open_scan_dates: tuple[date, ...] = ()
    """In its place, the two days that its cell may mean."""
    crl_date: date | None = None
    embryo_days: int | None = None
    bpd_calipers: BpdConvention | None = None
    dates: tuple[StatedDate, ...] = ()
    has_due_date_by_lmp: bool = False
    """Whether its due date is just its LMP plus 280 days, and so is not among its dates."""
    observations: tuple[Observation, ...] = ()
    unassigned: tuple[tuple[Observation, ...], ...] = ()
    """Sets of values that may each be of another fetus. They are only tried for flags."""
    ranges: tuple[StatedRange, ...] = ()
    size_days: int | None = None
    """A rough age by its own lengths, against which its dates are checked."""

    @property
    def place(self) -> str:
        line = f"Sheet {self.sheet}, line {self.line}" if self.sheet else f"Line {self.line}"
        return f"{line}, visit {self.label}" if self.label else line

    def values(self) -> dict[str, float]:
        return {observation.quantity: observation.value for observation in self.observations}

    def add_unread(self, subject: str, notice: Notice) -> None:
        self.notices += (notice,)
        self.unread += ((subject, notice),)

    def has_unread(self, *subjects: str) -> bool:
        """A cell that says "unknown" leaves nothing unread."""
        return any(
            subject in subjects and notice.kind is not UNKNOWN_CELL
            for subject, notice in self.unread
        )

    def lmps(self) -> list[date]:
        certain = (said for said in self.dates if not said.is_open)
        return [said.day for said in certain if said.day and said.role == Role.LMP]
