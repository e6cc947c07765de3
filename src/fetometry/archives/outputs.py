"""Result files, written as results come.

Every run writes its files from the top, replaying what the journal already holds. So no row can
be lost or doubled, however the last run ended.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from fetometry.archives.journal import Journal, as_os_errors, journal_path
from fetometry.errors import UsageError
from fetometry.reports.result_tables import CSV_COLUMNS, csv_header, csv_row
from fetometry.results import Result

_UNFINISHED = "unfinished"


@dataclass(frozen=True, slots=True)
class Output:
    path: Path
    header: str
    row: Callable[[Result], str]
    starts_with: bytes

    @classmethod
    def jsonl(cls, path: Path) -> "Output":
        return cls(path, "", lambda result: result.to_json() + "\n", b'{"source": ')

    @classmethod
    def csv(cls, path: Path) -> "Output":
        header = csv_header(CSV_COLUMNS)
        return cls(path, header, csv_row, header.encode())

    @property
    def is_stdout(self) -> bool:
        return str(self.path) in ("-", "/dev/stdout")

    @property
    def is_file(self) -> bool:
        return not self.is_stdout and (self.path.is_file() or not self.path.exists())

    def digest(self) -> str:
        with self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


def _covers(roots: set[str], earlier_root: str) -> bool:
    folders = map(str, (earlier_root, *Path(earlier_root).parents))
    return any(folder in roots for folder in folders) or not os.path.lexists(earlier_root)


def _check_is_ours(output: Output, journal: Journal, roots: set[str]) -> None:
    """Only a file that an earlier run over these inputs left, unedited, may be written again."""
    if not output.path.exists() or not output.path.stat().st_size:
        return
    earlier = journal.fact("output")
    if not earlier:
        problem = "exists, and is not from this command"
    elif not (
        any(map(os.path.lexists, earlier["roots"]))
        and all(_covers(roots, r) for r in earlier["roots"])
    ):
        problem = "holds the results of other scans"
    else:
        with output.path.open("rb") as file:
            looks_ours = output.starts_with.startswith(file.read(len(output.starts_with)))
        if looks_ours and earlier["digest"] in (_UNFINISHED, output.digest()):
            return
        problem = "has been changed since it was written"
    raise UsageError(f"{output.path} {problem}. Choose another name, or add --overwrite.")


@contextmanager
def _file(output: Output, journal: Journal, roots: set[str]) -> Iterator[BinaryIO]:
    journal.note("output", {"roots": sorted(roots), "digest": _UNFINISHED})
    with output.path.open("wb") as file:
        yield file
    journal.note("output", {"roots": sorted(roots), "digest": output.digest()})


@contextmanager
def writing(
    outputs: Sequence[Output], inputs: Sequence[str], overwrite: bool
) -> Iterator[tuple[Callable[[list[Result]], None], Journal | None]]:
    """Yields a function that writes a file's results everywhere, and the journal to resume from."""
    roots = set(map(os.path.abspath, inputs))
    targets = [os.path.abspath(output.path) for output in outputs]
    if len(set(targets)) < len(targets) or any(os.path.exists(t) and t in roots for t in targets):
        raise UsageError("Each output needs a file of its own, which is not an input.")
    with ExitStack() as stack:
        stack.enter_context(as_os_errors())
        journals = {}
        for output in (output for output in outputs if output.is_file):
            output.path.parent.mkdir(parents=True, exist_ok=True)
            journals[output] = stack.enter_context(closing(Journal(journal_path(output.path))))
            if not overwrite:
                _check_is_ours(output, journals[output], roots)
        files: list[BinaryIO] = []
        for output in outputs:
            if output.is_stdout:
                files.append(sys.stdout.buffer)
            else:
                opened = (
                    _file(output, journals[output], roots)
                    if output in journals
                    else output.path.open("wb")
                )
                files.append(stack.enter_context(opened))
            files[-1].write(output.header.encode())

        def write(results: list[Result]) -> None:
            for output, file in zip(outputs, files, strict=True):
                file.write("".join(map(output.row, results)).encode(errors="backslashreplace"))
                file.flush()

        yield write, next(iter(journals.values()), None)
