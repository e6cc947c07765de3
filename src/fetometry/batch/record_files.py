"""Result files, written as results come.

Every run writes its files from the top, replaying what the journal already holds. So no row can
be lost or doubled, however the last run ended.
"""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fetometry.batch.journal import Journal, as_os_errors
from fetometry.batch.walking import Walk
from fetometry.reports.files import Ledger, check_distinct, check_suffix, is_stdout, mark_of
from fetometry.reports.result_tables import CSV_COLUMNS, csv_row
from fetometry.reports.sheets import csv_header, encoded
from fetometry.results import Result


@dataclass(frozen=True, slots=True)
class RecordFile:
    path: Path
    header: str
    row: Callable[[Result], str]
    starts_with: bytes

    @classmethod
    def jsonl(cls, path: Path) -> "RecordFile":
        check_suffix(path, "--jsonl", (".jsonl", ".ndjson", ".json"))
        return cls(path, "", lambda result: result.to_json() + "\n", b'{"source": ')

    @classmethod
    def csv(cls, path: Path) -> "RecordFile":
        check_suffix(path, "--csv", (".csv",))
        header = csv_header(CSV_COLUMNS)
        return cls(path, header, csv_row, header.encode())

    @property
    def is_regular(self) -> bool:
        return not is_stdout(self.path) and (self.path.is_file() or not self.path.exists())


@contextmanager
def _entered(path: Path, ledger: Ledger, marks: set[str]) -> Iterator[BinaryIO]:
    with ledger.saving():
        ledger.enter(path, ([mark] for mark in marks), is_whole=False)
    with path.open("wb") as file:
        yield file
    with ledger.saving():
        ledger.enter(path, ([mark] for mark in marks))


@contextmanager
def writing(
    outputs: Sequence[RecordFile], walk: Walk, overwrite: bool
) -> Iterator[tuple[Callable[[list[Result]], None], Journal | None]]:
    """Yields a function that writes a file's results everywhere, and the journal to resume from."""
    check_distinct((output.path for output in outputs), walk.roots)
    ledgers = {output: Ledger(output.path, overwrite) for output in outputs if output.is_regular}
    marks = {mark_of(os.path.abspath(source)) for source in walk.sources()} if ledgers else set()
    with ExitStack() as stack:
        stack.enter_context(as_os_errors())
        # Each journal also keeps a second run from writing to its output.
        journals = [stack.enter_context(closing(Journal(output.path))) for output in ledgers]
        for output, ledger in ledgers.items():
            ledger.check(output.path, marks, output.starts_with)
        files: list[BinaryIO] = []
        for output in outputs:
            if is_stdout(output.path):
                files.append(sys.stdout.buffer)
            elif output in ledgers:
                files.append(stack.enter_context(_entered(output.path, ledgers[output], marks)))
            else:
                files.append(stack.enter_context(output.path.open("wb")))
            files[-1].write(output.header.encode())

        def write(results: list[Result]) -> None:
            for output, file in zip(outputs, files, strict=True):
                file.write(encoded("".join(map(output.row, results))))
                file.flush()

        yield write, next(iter(journals), None)
