"""The scans under review: measured in the background, with their decisions applied."""

import os
import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fetometry.batch.journal import file_stamp
from fetometry.decisions.decision import Decision
from fetometry.decisions.store import DecisionStore, content_key
from fetometry.errors import NoMeasurement, UsageError
from fetometry.exams.grouping import ExamKey, Group, Grouper, key_of
from fetometry.measuring.reviewing import with_decisions
from fetometry.measuring.scaling import Scales
from fetometry.measuring.sources import with_pixels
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
    key: ExamKey | None = None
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
        self.grouper = Grouper()
        self._first_of_exam: dict[ExamKey, int] = {}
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
                item.stamp, item.content = file_stamp(item.source), content_key(item.source)
                item.key = key_of(item.automatic[0])
                self._apply(item, *self.store.load(item.content))
            except NoMeasurement as failure:
                item.content, item.results = "", [item.automatic[0].failed(failure)]
        with self._lock:
            self.grouper.add(item.number, item.automatic[0])
            if item.content and item.key:
                self._copies[item.content].append(item)
                item.exam = self._first_of_exam.setdefault(item.key, item.number)
            self.items.append(item)
            self.changes.append(item.number)

    def scan(self, item: Item) -> Scan:
        """Only a file that a worker has decoded unharmed is opened in this process."""
        if not item.content:
            raise UsageError("This file holds no image to show.")
        if file_stamp(item.source) != item.stamp:
            raise UsageError(
                "This file has changed or moved since it was measured. Start the review again."
            )
        return (
            self.scales.for_file(os.path.abspath(item.source)).applied(read(item.source)).loaded()
        )

    def _apply(self, item: Item, revision: int, decisions: list[Decision]) -> None:
        item.results = self.decided(item, decisions)
        item.revision, item.decisions = revision, decisions

    def decided(self, item: Item, decisions: list[Decision]) -> list[Result]:
        if not decisions:
            return item.automatic
        scan, path = self.scan(item), os.path.abspath(item.source)
        results = with_decisions(scan, item.automatic, decisions, self.settings)
        return with_pixels(results, scan, os.path.dirname(path), path)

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
        assert item.key
        with self._lock:
            members = [self.items[number] for number in self.grouper.members(item.key)]
            notes = self.grouper.notes(item.key)
        results = [
            r for member in members for r in (its_results if member is item else member.results)
        ]
        return Group(item.key, results, notes)
