"""Twins: whose scan is whose, as people have said and never by guess, and how the two compare."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePath

from msgspec.structs import replace

from fetometry.exams.exam import Exam, Flag, FlagCode
from fetometry.results import Result

LABELS = "ABCD"
_NAMED = re.compile(r"(?:f[oe]+tus|twin|triplet|baby)[ _.#-]*([a-d1-4])", re.IGNORECASE)
DISCORDANT_PERCENT = 20


@lru_cache(maxsize=256)
def label_of(text: str) -> str:
    """A, a, 1, "Twin 1" and "fetus_a" are one fetus. Any other name stands for itself."""
    name = (named[1] if (named := _NAMED.fullmatch(text.strip())) else text.strip()).upper()
    return LABELS[int(name) - 1] if name in ("1", "2", "3", "4") else name


def folder_of(result: Result) -> str:
    folder = result.origin.folder
    return os.path.dirname(result.source) if folder is None else folder


@lru_cache(maxsize=1024)
def above_fetus(folder: str, is_multiple: bool = False) -> str:
    """A folder that is named for a fetus belongs to the exam of the folder above it."""
    above, name = os.path.split(folder)
    return (
        above
        if _NAMED.fullmatch(name) or (is_multiple and name.upper() in tuple(LABELS))
        else folder
    )


def _by_subfolder(folders: set[str], is_multiple: bool, names: Collection[str]) -> dict[str, str]:
    """`names` are fetuses as a sheet spells them. Any other bare number may be a series."""
    root = PurePath(os.path.commonpath(list(folders)))
    bare = {*LABELS, *map(str.upper, names)}
    named, unsure = {}, {}
    for folder in folders:
        below = PurePath(folder).relative_to(root).parts
        if part := next(filter(_NAMED.fullmatch, (*below, root.name)), None):
            named[folder] = label_of(part)
        elif (first := (below or (root.name,) * (len(folders) == 1) or ("",))[0]).upper() in bare:
            unsure[folder] = label_of(first)
    return named | (unsure if is_multiple or len(set(unsure.values())) > 1 else {})


def by_fetus(
    results: Sequence[Result], is_multiple: bool = False, names: Collection[str] = ()
) -> dict[str | None, list[Result]]:
    """Review comes before a subfolder. Under None are the scans that nobody has assigned."""
    folders = {folder_of(result) for result in results} - {""}
    is_mixed = len({os.path.isabs(folder) for folder in folders}) != 1
    labels = {} if is_mixed else _by_subfolder(folders, is_multiple, names)
    sorted_out: dict[str | None, list[Result]] = defaultdict(list)
    for result in results:
        sorted_out[result.fetus or labels.get(folder_of(result))].append(result)
    fetuses = sorted(filter(None, sorted_out))
    # Other views and unread files say nothing about any one fetus.
    if fetuses and not any(result.measurements for result in sorted_out[None]):
        sorted_out[fetuses[0]] += sorted_out.pop(None)
    return {fetus: sorted_out[fetus] for fetus in (*fetuses, None) if fetus in sorted_out}


def with_discordance(exams: Sequence[Exam]) -> list[Exam]:
    """Compare the fetuses of one pregnancy on one day, if all are weighed by one formula."""
    weights = [exam.weight for exam in exams if exam.fetus]
    grams = [weight.grams for weight in weights if weight]
    if len(grams) < max(2, len(weights)) or len({w.formula for w in weights if w}) > 1:
        return list(exams)
    percent = 100 * (1 - min(grams) / max(grams))
    flag = Flag(FlagCode.DISCORDANT, "EFW", f"The fetuses' weights differ by {percent:.0f}%.")
    flags = (flag,) * (percent >= DISCORDANT_PERCENT)
    return [
        replace(exam, discordance_percent=percent, flags=exam.flags + flags) if exam.fetus else exam
        for exam in exams
    ]
