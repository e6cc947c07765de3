"""The files under review: measured in the background, with their decisions, grouped into exams."""

import gc
import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from fetometry.batch.journal import file_stamp
from fetometry.decisions.decision import Review
from fetometry.decisions.store import Change, DecisionStore, content_key
from fetometry.exams.grouping import ExamKey, Group, Grouper
from fetometry.exams.saved_dates import load_saved_dates
from fetometry.measuring.reviewing import Reviewed, reviewed
from fetometry.measuring.scaling import Scales
from fetometry.measuring.sources import with_pixels
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason
from fetometry.results import Result
from fetometry.scans.reading import read
from fetometry.scans.scan import Scan
from fetometry.settings import Settings

_FROZEN_EVERY = 1000
UNREAD = ExamKey("Files of no exam")


@dataclass(slots=True)
class Item:
    """One file."""

    number: int
    automatic: list[Result]
    findings: list[Reviewed]
    stamp: str | None = None
    content: str = ""
    """Empty for a file that could not be looked at."""
    key: ExamKey | None = None
    revision: int = 0
    review: Review = field(default_factory=Review)

    @property
    def source(self) -> str:
        return self.automatic[0].source

    @property
    def results(self) -> list[Result]:
        return [finding.result for finding in self.findings]


class Worklist:
    def __init__(
        self, total: int, store: DecisionStore, scales: Scales, settings: Settings
    ) -> None:
        self.total, self.store, self.scales, self.settings = total, store, scales, settings
        self.items: list[Item] = []
        self.is_done = False
        self.failure: str | None = None
        self.lock = threading.RLock()
        self.changed_keys: set[ExamKey] = set()
        """Exams whose files have changed since somebody last took them from here."""
        self._grouper = Grouper()
        self._copies: dict[str, list[Item]] = defaultdict(list)
        self._read = lru_cache(maxsize=4)(self._read_afresh)

    def fill(self, files: Iterable[list[Result]], on_progress: Callable[[], None]) -> None:
        try:
            for results in files:
                self._add(Item(len(self.items), results, [Reviewed(r, r) for r in results]))
                on_progress()
                if len(self.items) % _FROZEN_EVERY == 0:
                    gc.freeze()  # Items stay for good, and a visit to them all stalls the page.
            self.is_done = True
            on_progress()
        except (UsageError, OSError) as error:
            self.failure = f"Measuring stopped: {error}"
        except Exception as error:
            self.failure = f"Measuring stopped. {describe_bug(error)}"

    def _add(self, item: Item) -> None:
        if item.automatic[0].was_examined:
            try:
                item.stamp, item.content = file_stamp(item.source), content_key(item.source)
                self._apply(item, *self.store.load(item.content))
            except NoMeasurement as failure:
                item.content = ""
                item.findings = [Reviewed(item.automatic[0].failed(failure))]
        with self.lock:
            self.items.append(item)
            self._copies[item.content].append(item)
            self._place(item)

    def _place(self, item: Item) -> None:
        before, first = item.key, item.findings[0].result
        if before:
            self._grouper.remove(item.number, before)
        item.key = self._grouper.add(item.number, first)
        if item.key is None:
            self.changed_keys |= {UNREAD, *self._grouper.keys_in(first.origin.folder or "")}
        for key in filter(None, (before, item.key)):
            self.changed_keys |= {key, *self._grouper.relatives(key)}

    def _read_afresh(self, source: str, _stamp: str | None) -> Scan:
        return self.scales.for_file(os.path.abspath(source)).applied(read(source)).loaded()

    def scan(self, item: Item) -> Scan:
        """Only a file that a worker has decoded unharmed is opened in this process."""
        if not item.content:
            raise UsageError("This file holds no image to show.")
        if file_stamp(item.source) != item.stamp:
            raise UsageError(
                "This file has changed or moved since it was measured. Start the review again."
            )
        return self._read(item.source, item.stamp)

    def findings_under(self, item: Item, review: Review) -> list[Reviewed]:
        if not review:
            return [Reviewed(result, result) for result in item.automatic]
        scan, path = self.scan(item), os.path.abspath(item.source)
        findings = reviewed(scan, item.automatic, review, self.settings)
        with_pixels([finding.result for finding in findings], scan, os.path.dirname(path), path)
        return findings

    def _apply(self, item: Item, revision: int, review: Review) -> None:
        item.findings = self.findings_under(item, review)
        item.revision = revision
        item.review = review

    def refresh(self, items: Iterable[Item]) -> None:
        """Take up what any process has saved, for every copy of these files."""
        with self.lock:
            for content in {item.content for item in items} - {""}:
                revision, review = self.store.load(content)
                for copy in (copy for copy in self._copies[content] if copy.revision != revision):
                    self._take_up(copy, revision, review)

    def _take_up(self, item: Item, revision: int, review: Review) -> None:
        try:
            self._apply(item, revision, review)
        except UsageError as error:
            # The file has gone, and its old values must not stand for the new decision.
            gone = item.automatic[0].failed(NoMeasurement(Reason.MISSING, str(error)))
            item.findings = [Reviewed(gone)]
            item.revision = revision
            item.review = review
        self._place(item)

    def save(self, reviews: Sequence[tuple[Item, Review]]) -> None:
        by_content = {item.content: (item, review) for item, review in reviews}.values()
        self.store.save(
            [Change(i.content, i.revision, review, i.automatic) for i, review in by_content]
        )
        self.refresh(item for item, _ in reviews)

    def members(self, key: ExamKey) -> list[Item]:
        with self.lock:
            if key == UNREAD:
                return [self.items[number] for number in self._grouper.strays()]
            return [self.items[number] for number in self._grouper.members(key)]

    def exam_of(self, item: Item) -> ExamKey:
        with self.lock:
            return self._grouper.exam_of(item.key) if item.key else UNREAD

    def people(self) -> list[str]:
        with self.lock:
            return self._grouper.people()

    def group(self, key: ExamKey) -> tuple[Group, int]:
        """An exam with its saved dates, and their revision."""
        with self.lock:
            results = [result for item in self.members(key) for result in item.results]
            group = Group(key, results, self._grouper.notices(key))
        revision, group.saved = load_saved_dates(group, self.store)
        return group, revision
