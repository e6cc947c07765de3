"""What we tell people: a code and its facts, which are worded for each reader at the last moment.

Logic reads `code` and `facts`, never the words. Declare a kind beside the code that finds it
or, if a record holds it, in `scan_notices`:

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

_PLAIN = {str, int, float}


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

    def template(self, reader: Reader) -> str:
        remedy = ""
        if reader is Reader.COMMAND:
            remedy = self.command
        elif reader is Reader.PAGE:
            remedy = self.page
        if (self.command or self.page) and "{remedy}" in self.finding:
            return self.finding.replace("{remedy}", remedy)
        return f"{self.finding} {remedy}" if remedy else self.finding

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
        facts = self.facts
        are_all_plain = _PLAIN.issuperset(map(type, facts.values()))
        if not are_all_plain:
            facts = {name: _worded(fact, reader) for name, fact in facts.items()}
        return self.kind.template(reader).format_map(facts)

    def __hash__(self) -> int:
        return hash(self.code)

    def __repr__(self) -> str:
        return f"<Notice {self.code}: {self}>"

    def __str__(self) -> str:
        return self.text()


def in_words(code: str, words: str, facts: dict[str, Any] | None = None) -> Notice:
    """A notice that is the same for every reader, and is already worded."""
    template = words.replace("{", "{{").replace("}", "}}")
    return Notice(NoticeKind(code, template), facts or {})


def _worded(fact: object, reader: Reader) -> object:
    if isinstance(fact, Notice):
        return fact.text(reader)
    if isinstance(fact, tuple):
        return ", ".join(str(_worded(each, reader)) for each in fact)
    return fact
