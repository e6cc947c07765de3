"""The files under review: measured in the background, with their decisions, grouped into exams."""

import gc
import os
import secrets
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from fetometry.batch.journal import file_stamp
from fetometry.decisions.copies import copy_key, path_marks, with_whereabouts
from fetometry.decisions.decision import ExamReview, Review
from fetometry.decisions.store import Change, DecisionStore, StoredReview, content_key
from fetometry.exams.exam_reviews import identity_of, load_exam_review
from fetometry.exams.fetuses import above_fetus
from fetometry.exams.grouping import ExamKey, Group, Grouper
from fetometry.measuring.reviewing import Reviewed, reviewed
from fetometry.measuring.scaling import Scales
from fetometry.measuring.sources import with_pixels
from fetometry.model.bugs import describe_bug
from fetometry.model.errors import NoMeasurement, UsageError
from fetometry.model.vocabulary import Reason, Status
from fetometry.results import Result
from fetometry.scans.header import hashed
from fetometry.scans.reading import read
from fetometry.scans.scan import Scan
from fetometry.settings import Settings

_FROZEN_EVERY = 1000
UNREAD = ExamKey("Files of no exam")
PARTS = tuple("23456789")
"""Into which a mixed folder or study can be split, beside the part that stays as it is filed."""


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
    stored: StoredReview = field(default_factory=lambda: StoredReview("", 0, Review()))
    first_review: Review = field(default_factory=Review)
    """As it was when this run came to the file."""
    saves: int = 0
    """How often its review has changed since then."""

    @property
    def review(self) -> Review:
        return self.stored.review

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
        self.unread_count = 0
        self.is_done = False
        self.failure: str | None = None
        self.lock = threading.RLock()
        self.changed_keys: set[ExamKey] = set()
        """Exams whose files have changed since somebody last took them from here."""
        self.run = secrets.token_hex(8)
        """Files are numbered anew in each run, so a page of another run must be loaded again."""
        self._exams_at_start = store.exam_revisions()
        self._grouper = Grouper()
        self._folders_with_unread: set[str] = set()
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
                item.stored = self.store.load_file(item.source, item.content)
                item.first_review = item.review
                item.findings = self.findings_under(item, item.review)
            except NoMeasurement as failure:
                item.content = ""
                item.findings = [Reviewed(item.automatic[0].failed(failure))]
        with self.lock:
            self.items.append(item)
            if item.results[0].status == Status.ERROR:
                self.unread_count += 1
            self._copies[item.content].append(item)
            self._place(item)
            if item.content and len(self._copies[item.content]) > 1:
                self._part_from_first_copy(item)

    def _part_from_first_copy(self, item: Item) -> None:
        """What was decided on a file before its copy was measured is of that file alone."""
        first = self._copies[item.content][0]
        if first.saves and first.stored.key == first.content:
            as_it_was = Change(
                first.content, first.stored.revision, first.first_review, first.automatic
            )
            self.store.save([self._change(first, first.review), as_it_was])
            self.refresh([first])
        if first.saves:
            self.refresh([item])
            item.saves = 0

    def _place(self, item: Item) -> None:
        before, first = item.key, item.findings[0].result
        if before:
            self._grouper.remove(item.number, before)
        item.key = self._grouper.add(item.number, first)
        folder = above_fetus(first.origin.folder or "")
        if item.key is None:
            self._folders_with_unread.add(folder)
        if folder in self._folders_with_unread:  # Whose those are depends on the files beside them.
            self.changed_keys |= {UNREAD, *self._grouper.keys_in(folder)}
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

    def refresh(self, items: Iterable[Item]) -> None:
        """Take up what any process has saved on these files."""
        with self.lock:
            for item in (item for item in items if item.content):
                stored = self.store.load_file(item.source, item.content)
                is_changed = stored.review != item.review
                item.stored = stored
                if is_changed:
                    self._take_up(item)

    def _take_up(self, item: Item) -> None:
        item.saves += 1
        try:
            item.findings = self.findings_under(item, item.review)
        except UsageError as error:
            # The file has gone, and its old values must not stand for the new decision.
            gone = item.automatic[0].failed(NoMeasurement(Reason.MISSING, str(error)))
            item.findings = [Reviewed(gone)]
        self._place(item)

    def _change(self, item: Item, review: Review) -> Change:
        """Each copy of a file is decided on its own: one may have strayed to another patient."""
        others = [copy for copy in self._copies[item.content] if copy.number != item.number]
        is_shared = item.stored.key == item.content or any(
            copy.stored.key == item.stored.key for copy in others
        )
        if not (others and is_shared):
            review = with_whereabouts(review, item.source)
            return Change(item.stored.key, item.stored.revision, review, item.automatic)
        others_marks = {mark for copy in others for mark in path_marks(copy.source)}
        key = copy_key(item.content, item.source, others_marks)
        revision, _ = self.store.load(key)
        return Change(key, revision, review, item.automatic)

    def save(self, reviews: Sequence[tuple[Item, Review]]) -> None:
        if reviews:
            self.store.save([self._change(item, review) for item, review in reviews])
            self.refresh(item for item, _ in reviews)

    def save_exam(self, key: ExamKey, saved: ExamReview) -> None:
        group = self.group(key)
        if saved != (group.saved or ExamReview()):
            self.store.save_exam(identity_of(group), saved)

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

    def parts_beside(self, key: ExamKey) -> dict[str, ExamKey]:
        """The exams that its folder or study is split into, by their parts. It is one of them."""
        parts = {}
        with self.lock:
            for part in ("", *PARTS):
                relatives = self._grouper.relatives(key._replace(part=part))
                alike = [each for each in relatives if each.patient_key == key.patient_key]
                if relatives:
                    first = min(alike or relatives, key=lambda each: each.id)
                    parts[part] = self._grouper.exam_of(first)
        return parts

    def group(self, key: ExamKey) -> Group:
        """An exam, with what was typed for it."""
        with self.lock:
            results = [result for item in self.members(key) for result in item.results]
            group = Group(key, results, self._grouper.notices(key))
        _, group.saved = load_exam_review(group, self.store)
        return group

    def stamp_of(self, group: Group) -> str:
        """It changes with each save on an exam in this run, but not as its files are measured."""
        identity = identity_of(group)
        revision, _ = self.store.load_exam(identity)
        new_revision = revision if revision > self._exams_at_start.get(identity.key, 0) else 0
        saves = [(item.number, item.saves) for item in self.members(group.key) if item.saves]
        return hashed(self.run, repr(saves), str(new_revision))
