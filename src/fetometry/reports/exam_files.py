"""Writing exams to the files that the user named."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from fetometry.exams.exam import Exam
from fetometry.exams.grouping import key_of
from fetometry.model.errors import UsageError
from fetometry.reports.exam_formats import FORMATS, RenderOptions
from fetometry.reports.files import Ledger, Subject, check_distinct, check_suffix, is_stdout
from fetometry.scans.header import hashed
from fetometry.sources.records import fingerprints_of, telling_results


def subject_of(exam: Exam) -> Subject:
    """An exam without a DICOM study is known by its images: a folder may be moved or refilled."""
    outside_studies = [result for result in telling_results(exam.results) if not result.study_uid]
    marks = {f"{fingerprint:x}" for fingerprint in fingerprints_of(outside_studies) if fingerprint}
    return sorted(marks) or [exam.id, *_marks_for_any_key(exam)]


def _marks_for_any_key(exam: Exam) -> list[str]:
    """A colleague's pseudonyms differ. This mark cannot be traced either, without the images."""
    fingerprints = sorted(filter(None, fingerprints_of(exam.results)))
    if not fingerprints:
        return []
    return [hashed(*sorted(unkeyed_marks(exam)), *map(str, fingerprints))]


def file_name_of(exam: Exam, tells_fetus: bool) -> str:
    return f"{exam.id}-{exam.fetus}" if tells_fetus and exam.fetus else exam.id


def unkeyed_marks(exam: Exam) -> set[str]:
    """By which the ledgers of version 0.2.0 know an exam."""
    return {key_of(result).unkeyed_id for result in exam.results}


def _marks(exams: Sequence[Exam]) -> set[str]:
    return {mark for exam in exams for mark in (*subject_of(exam), *unkeyed_marks(exam))}


@dataclass(slots=True)
class WrittenFiles:
    written: list[Path] = field(default_factory=list)
    stale: list[Path] = field(default_factory=list)
    """Earlier reports of other exams, which were left as they are."""
    failures: list[str] = field(default_factory=list)


class ExamFiles:
    def __init__(
        self, targets: dict[str, Path], overwrite: bool, identify: bool = False, comment: str = ""
    ) -> None:
        """Fails now, before any scan is measured, on what can be told now."""
        self._targets = targets
        self._identify = identify
        self._comment = comment
        if comment and targets.keys().isdisjoint(("pdf", "html")):
            raise UsageError("--comment goes with --pdf or --html.")
        check_distinct(targets.values())
        self._ledgers = {kind: Ledger(path, overwrite) for kind, path in targets.items()}
        for kind, path in targets.items():
            check_suffix(path, f"--{kind}", FORMATS[kind].suffixes)
            if FORMATS[kind].holds == "all" and not is_stdout(path):
                self._ledgers[kind].check(path)

    def _files(self, kind: str, exams: Sequence[Exam]) -> dict[Path, Sequence[Exam]]:
        path = self._targets[kind]
        holds = FORMATS[kind].holds
        named: dict[str, list[Exam]] = defaultdict(list)
        for exam in exams:
            named[file_name_of(exam, holds == "fetus")].append(exam)
        if holds == "all" or len(named) == 1:
            return {path: exams}
        if is_stdout(path):
            raise UsageError(f"--{kind} makes a file for each exam, so it needs a name, not -.")
        return {path.with_stem(f"{path.stem}-{name}"): some for name, some in named.items()}

    def write(self, exams: Sequence[Exam]) -> WrittenFiles:
        """A format that holds one exam gets a file for each, named after it."""
        if self._comment and len({exam.id for exam in exams}) > 1:
            raise UsageError("A comment holds for one exam. Give one exam at a time.")
        files = {kind: self._files(kind, exams) for kind in self._targets}
        outcome = WrittenFiles()
        for kind, its_files in files.items():
            for path, its_exams in its_files.items():
                if not is_stdout(path):
                    self._ledgers[kind].check(path, _marks(its_exams))
        for kind, its_files in files.items():
            with self._ledgers[kind].saving():
                self._write_format(kind, its_files, outcome)
        return outcome

    def _write_format(
        self, kind: str, files: dict[Path, Sequence[Exam]], outcome: WrittenFiles
    ) -> None:
        done = []
        for path, exams in files.items():
            if self._write(kind, path, exams, outcome):
                done.append(path)
        if done and not is_stdout(self._targets[kind]):
            marks = _marks([exam for path in done for exam in files[path]])
            outcome.stale += self._ledgers[kind].clear_stale(done, marks)
            outcome.written += done

    def _write(self, kind: str, path: Path, exams: Sequence[Exam], outcome: WrittenFiles) -> bool:
        try:
            options = RenderOptions(path.suffix, self._identify, self._comment)
            content = FORMATS[kind].render(exams, options)
        except UsageError as error:  # One exam that can have no SR costs only its own.
            outcome.failures.append(f"{path} was not written. {error}")
            return False
        if is_stdout(path):
            sys.stdout.buffer.write(content)
        else:
            self._ledgers[kind].write(path, content, map(subject_of, exams))
        return True
