"""Writing exams to the files that the user named."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from fetometry.cli.files import check_replaceable, replacing
from fetometry.errors import UsageError
from fetometry.obstetrics.exam import Exam
from fetometry.reports.exam_formats import FORMATS


def check_targets(targets: dict[str, Path], overwrite: bool) -> None:
    if len({path.resolve() for path in targets.values()}) < len(targets):
        raise UsageError("Each output needs a file of its own.")
    for kind, path in targets.items():
        check_replaceable(path, overwrite, FORMATS[kind].signature)


def _files(exams: Sequence[Exam], kind: str, path: Path) -> Iterator[tuple[Path, Sequence[Exam]]]:
    if FORMATS[kind].holds_many or len(exams) == 1:
        yield path, exams
    else:
        yield from ((path.with_stem(f"{path.stem}-{n}"), [exam]) for n, exam in enumerate(exams, 1))


def write_exams(exams: Sequence[Exam], targets: dict[str, Path], overwrite: bool) -> list[Path]:
    """A format that holds one exam gets a numbered file for each."""
    files = [(kind, *file) for kind, path in targets.items() for file in _files(exams, kind, path)]
    for kind, path, _ in files:
        check_replaceable(path, overwrite, FORMATS[kind].signature)
    for kind, path, its_exams in files:
        with replacing(path) as scratch:
            scratch.write_bytes(FORMATS[kind].render(its_exams))
    return [path for _, path, _ in files]
