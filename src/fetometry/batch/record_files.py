"""Result files, written as results come.

Every run writes its files from the top, replaying what the journal already holds. So no row can
be lost or doubled, however the last run ended.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

from fetometry.batch.journal import Journal, as_os_errors
from fetometry.batch.walking import Walk
from fetometry.reports.files import Ledger, check_distinct, check_suffix, is_stdout, mark_of
from fetometry.reports.result_tables import CSV_COLUMNS, FORCED_COLUMNS, csv_row
from fetometry.reports.sheets import csv_header, encoded
from fetometry.results import Result


@dataclass(frozen=True, slots=True)
class RecordFile:
    path: Path
    header: str
    row: Callable[[Result], str]
    starts_with: bytes
    """How to know a file that a run of ours left unfinished."""

    @classmethod
    def jsonl(cls, path: Path) -> "RecordFile":
        check_suffix(path, "--jsonl", (".jsonl", ".ndjson", ".json"))
        return cls(path, "", lambda result: result.to_json() + "\n", b'{"source": ')

    @classmethod
    def csv(cls, path: Path, has_guesses: bool = False) -> "RecordFile":
        check_suffix(path, "--csv", (".csv",))
        columns = (*CSV_COLUMNS, *FORCED_COLUMNS) if has_guesses else CSV_COLUMNS
        usual_start = csv_header(CSV_COLUMNS).rstrip().encode()
        return cls(path, csv_header(columns), partial(csv_row, columns=columns), usual_start)

    @property
    def is_regular(self) -> bool:
        """Standard output, a pipe and a device keep nothing, so they need no ledger or journal."""
        if is_stdout(self.path):
            return False
        return self.path.is_file() or not self.path.exists()


@dataclass(frozen=True, slots=True)
class RecordWriter:
    files: dict[RecordFile, BinaryIO]
    journal: Journal | None
    """What the run can resume from."""

    def write(self, results: list[Result]) -> None:
        for output, file in self.files.items():
            file.write(encoded("".join(map(output.row, results))))
            file.flush()


@contextmanager
def _opened(output: RecordFile, ledger: Ledger | None, scan_marks: set[str]) -> Iterator[BinaryIO]:
    """The ledger lists it as unfinished until it is closed without an error."""
    if is_stdout(output.path):
        yield sys.stdout.buffer
        return

    def enter(is_whole: bool) -> None:
        if ledger:
            with ledger.saving():
                ledger.enter(output.path, ([mark] for mark in scan_marks), is_whole)

    enter(is_whole=False)
    with output.path.open("wb") as file:
        yield file
    enter(is_whole=True)


@contextmanager
def writing(outputs: Sequence[RecordFile], walk: Walk, overwrite: bool) -> Iterator[RecordWriter]:
    """No output is opened until it is known that none would lose anything."""
    check_distinct((output.path for output in outputs), walk.roots)
    ledgers = {output: Ledger(output.path, overwrite) for output in outputs if output.is_regular}
    scan_marks = set()
    if ledgers:
        scan_marks = {mark_of(os.path.abspath(source)) for source in walk.sources()}
    with as_os_errors(), ExitStack() as stack:
        # Each journal also keeps a second run from writing to its output.
        journals = [stack.enter_context(closing(Journal(output.path))) for output in ledgers]
        for output, ledger in ledgers.items():
            ledger.check(output.path, scan_marks, output.starts_with)
        files = {}
        for output in outputs:
            files[output] = stack.enter_context(_opened(output, ledgers.get(output), scan_marks))
            files[output].write(output.header.encode())
        yield RecordWriter(files, journals[0] if journals else None)
