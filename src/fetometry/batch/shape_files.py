"""A run's shapes in other programs' formats: masks, COCO and HC18's submission."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from pathlib import Path, PurePath
from typing import Protocol

from fetometry.batch.walking import Walk
from fetometry.model.errors import UsageError
from fetometry.model.vocabulary import EngineName
from fetometry.reports.coco import CocoDocument
from fetometry.reports.files import Ledger, check_suffix, is_stdout, mark_of
from fetometry.reports.hc18 import Submission
from fetometry.reports.masks import FORCED_WORD, mask_png
from fetometry.results import Result

_FORCED_LIST_SUFFIX = f".{FORCED_WORD}.csv"


def _mark(source: str) -> str:
    return mark_of(os.path.abspath(source))


def _folded_stem(name: PurePath) -> tuple[PurePath, str]:
    return name.parent, name.stem.casefold()


def forced_list_beside(submission: Path) -> Path:
    return submission.with_suffix(_FORCED_LIST_SUFFIX)


class _ShapeOutput(Protocol):
    def add(self, name: PurePath, results: list[Result]) -> None:
        """One file's results. `name` is its path below the folder that was measured."""

    def finish(self) -> list[str]:
        """Write what is left, and give remarks for the user."""

    def close(self) -> None:
        """Called however the run ends."""


class _MaskFolder:
    """It has the folders of the scans, so that namesakes stay apart."""

    def __init__(
        self, folder: Path, names: Iterable[PurePath], marks: set[str], overwrite: bool
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"--masks needs a folder, but {folder} is a file.")
        self._folder, self._marks, self._overwrite = folder, marks, overwrite
        self._stem_counts = Counter(map(_folded_stem, names))
        self._ledgers: dict[Path, Ledger] = {}
        self._written: dict[Path, set[Path]] = {}

    def _start_of(self, name: PurePath) -> str:
        """a.jpg and a.png both keep their suffixes, and so does a DICOM file named by its UID."""
        is_shared = self._stem_counts[_folded_stem(name)] > 1
        return name.name if is_shared or name.suffix[1:].isdigit() else name.stem

    def _write(self, path: Path, content: bytes, source: str) -> None:
        ledger, subjects = self._ledgers[path.parent], [[_mark(source)]]
        self._written[path.parent].add(path)
        # A run that was killed leaves masks that its ledger does not know.
        if path.is_file() and path.read_bytes() == content:
            ledger.enter(path, subjects)
            return
        ledger.check(path, self._marks)
        ledger.write(path, content, subjects)

    def add(self, name: PurePath, results: list[Result]) -> None:
        folder = self._folder / name.parent
        if folder not in self._ledgers:
            self._ledgers[folder] = Ledger(folder / "masks", self._overwrite)
            self._written[folder] = set()
        for result in results:
            place = f"_frame{result.frame}" if result.frame or result.good_frames else ""
            place += f"_pane{result.pane}" if result.pane else ""
            standing = f"_{FORCED_WORD}" if result.forced else ""
            for structure, shape in result.best_shapes.items():
                assert result.image_size
                path = folder / f"{self._start_of(name)}{place}_{structure}{standing}.png"
                self._write(path, mask_png(shape, result.image_size), result.source)

    def finish(self) -> list[str]:
        for folder, ledger in self._ledgers.items():
            ledger.clear_stale(self._written[folder], self._marks)
        return [f"Masks in {self._folder}: {sum(map(len, self._written.values())):,}."]

    def close(self) -> None:
        for ledger in self._ledgers.values():
            ledger.save()


class _OneFile:
    """It is written whole, at the end."""

    def __init__(self, path: Path, marks: set[str], overwrite: bool) -> None:
        if is_stdout(path):
            raise UsageError("--coco and --hc18 need the name of a file.")
        self._path, self._marks = path, marks
        self._ledger = Ledger(path, overwrite)
        self._ledger.check(path, marks)

    def _write(self, path: Path, content: bytes) -> None:
        self._ledger.write(path, content, ([mark] for mark in self._marks))

    def close(self) -> None:
        self._ledger.save()


class _CocoOutput(_OneFile):
    def __init__(self, path: Path, marks: set[str], overwrite: bool) -> None:
        check_suffix(path, "--coco", (".json",))
        super().__init__(path, marks, overwrite)
        self._document = CocoDocument()

    def add(self, name: PurePath, results: list[Result]) -> None:
        with_pixels = (result for result in results if result.image_size)
        for _, of_frame in groupby(with_pixels, key=lambda result: result.frame):
            self._document.add_image(name.as_posix(), list(of_frame))

    def finish(self) -> list[str]:
        self._write(self._path, self._document.encoded())
        return []


class _Hc18Output(_OneFile):
    def __init__(self, path: Path, marks: set[str], overwrite: bool) -> None:
        check_suffix(path, "--hc18", (".csv",))
        super().__init__(path, marks, overwrite)
        self._forced_list = forced_list_beside(path)
        self._ledger.check(self._forced_list, marks)
        self._submission = Submission()

    def add(self, name: PurePath, results: list[Result]) -> None:
        self._submission.add(name.name, results)

    def finish(self) -> list[str]:
        submission = self._submission
        files, remarks = {self._path: submission.encoded()}, submission.remarks()
        if submission.forced:
            files = {self._forced_list: submission.forced_table()} | files
            count = len(submission.forced)
            remarks.append(f"Rows that are forced guesses: {count:,}. See {self._forced_list}.")
        for path, content in files.items():
            self._write(path, content)
        self._ledger.clear_stale(files, self._marks)
        return remarks


def _common_folder(roots: Sequence[str]) -> str:
    paths = map(os.path.abspath, roots)
    return os.path.commonpath([p if os.path.isdir(p) else os.path.dirname(p) for p in paths])


class ShapeFiles:
    """Making one checks its files, so that nothing is measured in vain."""

    def __init__(
        self, walk: Walk, masks: Path | None, coco: Path | None, hc18: Path | None, overwrite: bool
    ) -> None:
        self._folder = _common_folder(walk.roots)
        if masks and any(
            Path(root).resolve().is_relative_to(masks.resolve()) for root in walk.roots
        ):
            raise UsageError(
                "--masks needs a folder of its own, so that no mask is taken for a scan."
            )
        marks = set(map(_mark, walk.sources()))
        self._outputs: list[_ShapeOutput] = []
        if masks:
            names = map(self._name_of, walk.sources())
            self._outputs.append(_MaskFolder(masks, names, marks, overwrite))
        if coco:
            self._outputs.append(_CocoOutput(coco, marks, overwrite))
        if hc18:
            self._outputs.append(_Hc18Output(hc18, marks, overwrite))

    def _name_of(self, source: str) -> PurePath:
        """A DICOMDIR or a link may lead out of the folder, but a mask must stay inside its own."""
        parts = PurePath(os.path.relpath(source, self._folder)).parts
        return PurePath(*(part for part in parts if part != os.pardir))

    def add(self, results: list[Result]) -> None:
        """The results of one file."""
        if results[0].engine == EngineName.INVARIANT:
            raise UsageError("The invariant engine gives no outlines to write. Use another engine.")
        name = self._name_of(results[0].source)
        for output in self._outputs:
            output.add(name, results)

    def finish(self) -> list[str]:
        return [remark for output in self._outputs for remark in output.finish()]

    def close(self) -> None:
        for output in self._outputs:
            output.close()
