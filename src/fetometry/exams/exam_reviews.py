"""Finding what was typed in review for an exam, wherever its scans have moved."""

import os
from collections.abc import Iterable
from pathlib import Path

from fetometry.decisions.decision import ExamReview
from fetometry.decisions.store import DecisionStore, ExamIdentity
from fetometry.exams.grouping import Group, key_of
from fetometry.scans.header import hashed
from fetometry.sources.records import fingerprints_of, telling_results


def identity_of(group: Group) -> ExamIdentity:
    """A study is known by its key. A folder is known by its name, with one image in common."""
    if any(result.study_uid for result in group.results):
        return ExamIdentity(group.key.unkeyed_id, frozenset())
    marks = fingerprints_of(telling_results(group.results))
    by_name = group.key._replace(name=os.path.basename(group.key.name))
    return ExamIdentity(hashed(by_name.unkeyed_id), marks)


def load_exam_review(group: Group, store: DecisionStore) -> tuple[int, ExamReview | None]:
    """With its revision. It may have been saved when some of its files were an exam apart."""
    revision, saved = store.load_exam(identity_of(group))
    if revision:
        return revision, saved
    other_keys = {key_of(result) for result in group.results if result.study_uid} - {group.key}
    for exam_id in sorted(key.unkeyed_id for key in other_keys):
        _, saved = store.load_exam(ExamIdentity(exam_id, frozenset()))
        if saved:
            break
    return 0, saved


def add_exam_reviews(groups: Iterable[Group], decisions: Path | None) -> None:
    if decisions is None:
        return
    store = DecisionStore(decisions)
    if store.has_exams():
        for group in groups:
            _, group.saved = load_exam_review(group, store)
