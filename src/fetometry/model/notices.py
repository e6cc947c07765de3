"""What we tell people: a code and its facts, which are worded for each reader at the last moment.

Logic reads `code` and `facts`, never the words. Declare a kind beside the code that finds it:

>>> unscaled = NoticeKind(
...     "unscaled", "{count} scans have no scale.", command="Give --scales.", page="Use Set scale."
... )
>>> unscaled(count=2).text(Reader.PAGE)
'2 scans have no scale. Use Set scale.'
>>> unscaled(count=2).text(Reader.REPORT)
'2 scans have no scale.'
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


class Reader(Enum):
    COMMAND = auto()
    """Someone at a terminal or in Python, who can give options."""
    PAGE = auto()
    """Someone on the review page, who has its controls."""
    REPORT = auto()
    """Someone who reads a report or an SR, and can change nothing."""


@dataclass(frozen=True, slots=True)
class NoticeKind:
    """The texts are templates for `str.format`. Calling a kind with its facts makes a notice."""

    code: str
    finding: str
    """What every reader is told. The remedy follows it, or takes the place of `{remedy}`."""
    command: str = ""
    """What to do about it with the command's options."""
    page: str = ""
    """What to do about it on the review page."""

    def __call__(self, **facts: Any) -> "Notice":
        return Notice(self, facts)


@dataclass(frozen=True, slots=True, repr=False)
class Notice:
    kind: NoticeKind
    facts: dict[str, Any]
    """Numbers, dates, names, tuples of names, and other notices."""

    @property
    def code(self) -> str:
        return self.kind.code

    def text(self, reader: Reader = Reader.COMMAND) -> str:
        remedies = {Reader.COMMAND: self.kind.command, Reader.PAGE: self.kind.page}
        remedy = remedies.get(reader, "")
        before, marker, after = self.kind.finding.partition("{remedy}")
        template = f"{before}{remedy}{after}" if marker else f"{before} {remedy}".rstrip()
        worded = {name: _worded(fact, reader) for name, fact in self.facts.items()}
        return template.format_map(worded)

    def __repr__(self) -> str:
        return f"<Notice {self.code}: {self}>"

    def __str__(self) -> str:
        return self.text()


def _worded(fact: object, reader: Reader) -> object:
    if isinstance(fact, Notice):
        return fact.text(reader)
    if isinstance(fact, tuple):
        return ", ".join(str(_worded(each, reader)) for each in fact)
    return fact
