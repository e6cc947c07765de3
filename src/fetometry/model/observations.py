"""One value of one quantity, from any source, in one form."""

from enum import IntEnum, StrEnum

from msgspec import Struct

from fetometry.model.vocabulary import BpdConvention


class Source(StrEnum):
    """Where a value or a date comes from."""

    REVIEW = "review"
    """A view that a person has passed or drawn, or a date that was typed on the page."""
    TYPED = "typed"
    ENGINE = "engine"
    SHEET = "sheet"
    SR = "sr"
    SCREEN = "screen"
    """Printed on an image by the scanner."""
    HEADER = "header"


SOURCE_NAMES = {
    Source.REVIEW: "review",
    Source.TYPED: "what was typed",
    Source.ENGINE: "the scans",
    Source.SHEET: "the sheet",
    Source.SR: "the scanner's report",
    Source.SCREEN: "the screen's results",
    Source.HEADER: "the header",
}
REPORTED = (Source.SHEET, Source.SR, Source.SCREEN)
"""The sources that repeat the operator's values, the most trusted first."""


class ViewRank(IntEnum):
    """How good a view is. A weaker one counts only when there is no better."""

    CHOSEN = 0
    STANDARD = 1
    STEEP_BONE = 2
    OFF_PLANE = 3
    DOUBTFUL = 4
    CANDIDATE = 5
    """A good outline, with too little evidence that it is the standard view."""


WEAKNESSES = {
    ViewRank.STEEP_BONE: "the bone lies steeply, which shortens it",
    ViewRank.OFF_PLANE: "it is not a biometry plane",
    ViewRank.DOUBTFUL: "it is doubtful",
    ViewRank.CANDIDATE: "it is only a candidate",
}


class Observation(Struct, frozen=True, gc=False):
    quantity: str
    """A name from `QUANTITIES`, or one of an image's ratios."""
    value: float
    """In the quantity's unit."""
    source: Source
    fetus: str | None = None
    """As its source names it, if it does."""
    calipers: BpdConvention | None = None
    """Of a BPD. One whose calipers are not known is listed, and never used."""
    margin: float | None = None
    """Half-width of the 95% interval, as a share of the value."""
    rank: ViewRank = ViewRank.STANDARD
    view: int | None = None
    """If it was read from an image: that result's index among the exam's results."""


class StatedRange(Struct, frozen=True, gc=False):
    """What a source gives in place of a number, such as "<2" or "oligohydramnios"."""

    quantity: str
    least: float
    most: float
    words: str
    is_sure: bool = True
    """Not where the words may mean something else, such as that nothing was measured."""
