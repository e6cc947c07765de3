"""Labels in any format that we read, and the split of them that a command uses."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from fetometry.labels.format import Label, read_labels, split_called, splits_in
from fetometry.labels.importing.importer import LabelSet, UnusedScan, import_labels
from fetometry.labels.importing.names import Classes
from fetometry.labels.patients import ScanOwner, checked_pattern, common_folder, patients_of
from fetometry.model.errors import UsageError
from fetometry.reports.sheets import printable, table_bytes

EVERY_SPLIT = "all"
_NO_SPLIT = f"It is in no split. To use every scan, give --split {EVERY_SPLIT}."
_HC18_TABLE_MARK = "pixel_size"


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelOptions:
    classes: str | None = None
    images: Path | None = None
    scales: Path | None = None
    mid_bone_sources: Collection[str] = ()
    patient_pattern: str | None = None


def _is_own_format(path: Path) -> bool:
    if path.is_dir():
        return (path / "scans.csv").is_file()
    is_table = path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx")
    return is_table and _HC18_TABLE_MARK not in path.name.lower()


def _imported(path: Path, options: LabelOptions) -> LabelSet:
    imported = import_labels(path, Classes.parse(options.classes), options.images, options.scales)
    if not imported.labels:
        raise UsageError(f"No label in {path} can be used.\n{account_of(imported)}")
    sources = {label.source for label in imported.labels}
    mid_bone = set(map(str.lower, options.mid_bone_sources))
    if unknown := mid_bone - sources:
        raise UsageError(
            f"These labels' source is called {', '.join(sorted(sources))}, not {unknown.pop()}."
        )
    labels = [replace(label, is_mid_bone=label.source in mid_bone) for label in imported.labels]
    return replace(imported, labels=labels)


def _with_patients(labels: list[Label], pattern: str) -> list[Label]:
    paths = [str(label.image) for label in labels]
    owners = [ScanOwner(path) for path in paths]
    patients = patients_of(owners, common_folder(paths), checked_pattern(pattern))
    return [replace(label, patient=key) for label, key in zip(labels, patients, strict=True)]


def _split_among(present: set[str], asked: str | None, usual: str, path: Path) -> str | None:
    """None stands for every scan."""
    if asked is None:
        if not present:
            return None
        is_val_the_test = usual == "test" and "test" not in present and "val" in present
        asked = "val" if is_val_the_test else usual
    if asked.lower() == EVERY_SPLIT:
        return None
    if split_called(asked) not in present:
        has = f"only {', '.join(sorted(present))}" if present else "no splits"
        raise UsageError(
            f"{path} has no scans in the split {asked!r}. It has {has}. "
            f"To use every scan, give --split {EVERY_SPLIT}."
        )
    return split_called(asked)


def _narrowed(whole: LabelSet, split: str) -> LabelSet:
    unsplit = [label for label in whole.labels if not label.split]
    return LabelSet(
        [label for label in whole.labels if label.split == split],
        whole.unused + [UnusedScan(str(label.image), _NO_SPLIT) for label in unsplit],
        whole.remarks,
    )


def _extent_remark(split: str | None, has_splits: bool, count: int) -> str:
    if split:
        return f"Scans in the split {split}: {count:,}."
    if has_splits:
        return f"Scans in all the splits: {count:,}."
    return f"The labels have no splits, so every scan is used: {count:,}."


def read_label_set(path: Path, split: str | None, usual: str, options: LabelOptions) -> LabelSet:
    """The labels of `split`. By default that is the `usual` one, or all if there are no splits."""
    if not path.exists():
        raise UsageError(f"There are no labels at {path}. Check the path.")
    if _is_own_format(path):
        if options.classes or options.images or options.scales:
            raise UsageError("--classes, --images and --scales do not apply to a scans.csv.")
        present = splits_in(path)
        split = _split_among(present, split, usual, path)
        chosen = LabelSet(read_labels(path, split, options.mid_bone_sources))
    else:
        whole = _imported(path, options)
        present = {label.split for label in whole.labels if label.split}
        split = _split_among(present, split, usual, path)
        chosen = _narrowed(whole, split) if split else whole
    chosen.remarks.append(_extent_remark(split, bool(present), len(chosen.labels)))
    if options.patient_pattern:
        return replace(chosen, labels=_with_patients(chosen.labels, options.patient_pattern))
    return chosen


def account_of(label_set: LabelSet) -> str:
    """How the labels were read, and why any scan was left out."""
    by_reason = defaultdict(list)
    for name, reason in label_set.unused:
        by_reason[reason].append(name)
    lines = list(label_set.remarks)
    for reason, names in by_reason.items():
        which = names[0] if len(names) == 1 else f"{len(names):,} scans, such as {names[0]}"
        lines.append(f"Left out: {which}. {reason}")
    return "\n".join(map(printable, lines))


def unused_csv(label_set: LabelSet) -> bytes:
    return table_bytes(("image", "reason"), label_set.unused)
