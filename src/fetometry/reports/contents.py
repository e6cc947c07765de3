"""What a report says, in the order of reading. The HTML page and the PDF only lay it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from fetometry.model.errors import UsageError
from fetometry.reports.exam_text import Headline
from fetometry.reports.growth_plots import Plot

MAX_COMMENT_CHARACTERS = 4000


class Tone(StrEnum):
    FINDING = "finding"
    CONFLICT = "conflict"
    NOTE = "note"
    PLAIN = "plain"


@dataclass(frozen=True, slots=True)
class Alert:
    tone: Tone
    text: str


@dataclass(frozen=True, slots=True)
class ReportCell:
    text: str = ""
    aside: str = ""
    """In small print, but never hidden."""
    is_flagged: bool = False


@dataclass(frozen=True, slots=True)
class ReportTable:
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[ReportCell]]
    minor: Sequence[str] = ()
    """The headings of the columns that a phone has no room for."""

    def without_empty_columns(self) -> "ReportTable":
        kept = []
        for index, column in enumerate(zip(*self.rows, strict=True)):
            if any(cell.text or cell.aside for cell in column):
                kept.append(index)
        headings = [self.headings[index] for index in kept]
        rows = [[row[index] for index in kept] for row in self.rows]
        return ReportTable(self.title, headings, rows, self.minor)


@dataclass(frozen=True, slots=True)
class ViewFigure:
    jpeg: bytes | None
    title: str
    details: Sequence[str]
    is_used: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Contents:
    title: str
    subtitle: str
    identity: Sequence[str] = ()
    alerts: Sequence[Alert] = ()
    headlines: Sequence[Headline] = ()
    notes: Sequence[Alert] = ()
    tables: Sequence[ReportTable] = ()
    figures: Sequence[tuple[str, str]] = ()
    plots: Sequence[Plot] = ()
    views: Sequence[ViewFigure] = ()
    lists: Sequence[tuple[str, Sequence[str]]] = ()
    """Each with its heading, the methods last."""


def checked_comment(comment: object) -> str:
    if not isinstance(comment, str) or len(comment) > MAX_COMMENT_CHARACTERS:
        raise UsageError(f"A comment is text of up to {MAX_COMMENT_CHARACTERS:,} characters.")
    return comment.strip()
