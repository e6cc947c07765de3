"""Writing one file without harming another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fetometry.errors import UsageError

_SIGNATURE_REACH_BYTES = 4096


def check_replaceable(path: Path, overwrite: bool, signature: bytes | None = None) -> None:
    """A file may be replaced unasked only if its start shows that the same command wrote it."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder. Name a file.")
    if overwrite or not path.is_file():
        return
    with path.open("rb") as file:
        start = file.read(_SIGNATURE_REACH_BYTES)
    if start and not (signature and signature in start):
        raise UsageError(f"{path} exists. Choose another name, or add --overwrite.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a scratch path that becomes `path` once it is whole."""
    if path.exists() and not path.is_file():
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.partial")
    try:
        scratch.touch()
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
