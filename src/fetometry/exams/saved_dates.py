"""Finding the dates that were typed in review for an exam, wherever its scans have moved."""

import os
from collections.abc import Iterable
from pathlib import Path

from fetometry.decisions.store import DecisionStore, ExamIdentity
from fetometry.exams.grouping import ExamKey, Group
from fetometry.scans.header import hashed


def identity_of(group: Group) -> ExamIdentity:
    """A study is known by its key. A folder is known by its name, with one image in common."""
    if any(result.study_uid for result in group.results):
        return ExamIdentity(group.key.id, frozenset())
    shown = [result for result in group.results if result.plane != "other"] or group.results
    marks = frozenset(r.origin.fingerprint for r in shown if r.origin.fingerprint is not None)
    return ExamIdentity(hashed(ExamKey(os.path.basename(group.key.name), *group.key[1:]).id), marks)


def add_saved_dates(groups: Iterable[Group], decisions: Path | None) -> None:
    if decisions and (store := DecisionStore(decisions)).has_dates():
        for group in groups:
            group.saved = store.load_dates(identity_of(group))[1]
