"""The scans under review: measured in the background, with their decisions applied."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fetometry.archives.exams import Group, Identity, identify
from fetometry.archives.journal import file_stamp
from fetometry.errors import NoMeasurement, UsageError
from fetometry.labels.decisions import Decision, DecisionStore, content_key, with_decisions
from fetometry.measuring.scaling import Scales
from fetometry.results import Result
from fetometry.scans.reading import read
from fetometry.scans.scan import Scan
from fetometry.settings import Settings


@dataclass(slots=True)
class Item:
    """One file."""

    number: int
    automatic: list[Result]
    results: list[Result]
    stamp: str | None = None
    content: str = ""
    """Empty for a file that could not be looked at."""
    identity: Identity | None = None
    exam: int | None = None
    """The number of its exam's first file."""
    revision: int = 0
    decisions: list[Decision] = field(default_factory=list)

    @property
    def source(self) -> str:
        return self.automatic[0].source


class Worklist:
    def __init__(
        self, total: int, store: DecisionStore, scales: Scales, settings: Settings
    ) -> None:
        self.total, self.store, self.scales, self.settings = total, store, scales, settings
        self.items: list[Item] = []
        self.changes: list[int] = []
        """Item numbers, once for each time that one arrived or changed. Pages poll its tail."""
        self.exams: dict[object, list[Item]] = defaultdict(list)
        self.is_done = False
        self.failure: str | None = None
        self._copies: dict[str, list[Item]] = defaultdict(list)
        self._lock = threading.RLock()

    def fill(self, files: Iterable[list[Result]]) -> None:
        try:
            for results in files:
                self._add(Item(len(self.items), results, results))
            self.is_done = True
        except Exception as error:
            self.failure = f"Measuring stopped: {error}"

    def _add(self, item: Item) -> None:
        if item.automatic[0].was_examined:
            try:
                item.stamp, item.content = file_stamp(item.source, ""), content_key(item.source)
                item.identity = identify(item.source)
                self._apply(item, *self.store.load(item.content))
            except NoMeasurement as failure:
                item.content, item.results = "", [item.automatic[0].failed(failure)]
        with self._lock:
            if item.content and item.identity:
                self._copies[item.content].append(item)
                self.exams[item.identity.key].append(item)
                item.exam = self.exams[item.identity.key][0].number
            self.items.append(item)
            self.changes.append(item.number)

    def scan(self, item: Item) -> Scan:
        """Only a file that a worker has decoded unharmed is opened in this process."""
        if not item.content:
            raise UsageError("This file holds no image to show.")
        if file_stamp(item.source, "") != item.stamp:
            raise UsageError(
                "This file has changed or moved since it was measured. Start the review again."
            )
        return self.scales.for_file(os.path.abspath(item.source)).applied(read(item.source))

    def _apply(self, item: Item, revision: int, decisions: list[Decision]) -> None:
        results = item.automatic
        if decisions:
            results = with_decisions(self.scan(item), results, decisions)
        item.results, item.revision, item.decisions = results, revision, decisions

    def refresh(self, item: Item) -> None:
        """Take up what has been saved, here or by another process, for every copy of a scan."""
        with self._lock:
            revision, decisions = self.store.load(item.content)
            for copy in self._copies[item.content]:
                if copy.revision != revision:
                    self._apply(copy, revision, decisions)
                    self.changes.append(copy.number)

    def save(self, item: Item, after_revision: int, decisions: list[Decision]) -> None:
        self.store.save(item.content, after_revision, decisions, item.automatic)
        self.refresh(item)

    def group(self, item: Item, its_results: list[Result]) -> Group:
        """The item's exam, with the item's results as given."""
        members = self.exams[item.identity and item.identity.key]
        results = [
            r for member in members for r in (its_results if member is item else member.results)
        ]
        return Group([member.identity for member in members if member.identity], results)
