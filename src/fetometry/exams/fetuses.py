"""Twins: whose scan is whose, as people have said and never by guess, and how the two compare."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from fetometry.exams import estimates
from fetometry.exams.exam import Exam, Flag
from fetometry.model.flags import FlagCode
from fetometry.model.notices import NoticeKind
from fetometry.obstetrics.chart_file import HADLOCK_WEIGHT
from fetometry.results import Result
from fetometry.sources.fetus_names import LABELS, label_of, named_fetus
from fetometry.sources.records import as_shown, folder_of

DISCORDANT_PERCENT = 20
DISCORDANT = NoticeKind(FlagCode.DISCORDANT, "The fetuses' weights differ by {percent:.0f}%.")
WOULD_BE_DISCORDANT = NoticeKind(
    "possible-flag", "By the unconfirmed values, the fetuses' weights differ by {percent:.0f}%."
)
COMPARED_BY = NoticeKind(
    "discordance-formula", "The fetuses are compared by {formula}, which all of them allow."
)
NOT_COMPARED = NoticeKind(
    "no-discordance", "The fetuses' weights cannot be compared, as no one formula fits them all."
)


@lru_cache(maxsize=1024)
def above_fetus(folder: str, is_multiple: bool = False) -> str:
    """A folder that is named for a fetus belongs to the exam of the folder above it."""
    above, name = os.path.split(folder)
    is_fetus = named_fetus(name) or (is_multiple and name.upper() in LABELS)
    return above if is_fetus else folder


def _by_subfolder(folders: set[str], is_multiple: bool, names: Collection[str]) -> dict[str, str]:
    """`names` are fetuses as a sheet spells them. Any other bare number may be a series."""
    if len(folders) == 1 and not is_multiple:
        (folder,) = folders
        label = named_fetus(os.path.basename(folder))
        return {folder: label} if label else {}
    root = PurePath(os.path.commonpath(list(folders)))
    bare_names = {*LABELS, *map(str.upper, names)}
    named, unsure = {}, {}
    for folder in folders:
        below = PurePath(folder).relative_to(root).parts
        label = next(filter(None, map(named_fetus, (*below, root.name))), None)
        if label:
            named[folder] = label
            continue
        if below:
            first = below[0]
        elif len(folders) == 1:
            first = root.name
        else:
            continue
        if first.upper() in bare_names:
            unsure[folder] = label_of(first)
    # A lone "A" may be anything. Beside a "B", or with known twins, it is a fetus.
    if is_multiple or len(set(unsure.values())) > 1:
        return named | unsure
    return named


def by_fetus(
    results: Sequence[Result], is_multiple: bool = False, names: Collection[str] = ()
) -> dict[str | None, list[Result]]:
    """Review comes before a subfolder. Under None are the scans that nobody has assigned."""
    folders = {folder_of(result) for result in results} - {""}
    have_common_root = len({os.path.isabs(folder) for folder in folders}) == 1
    labels = _by_subfolder(folders, is_multiple, names) if have_common_root else {}
    sorted_out: dict[str | None, list[Result]] = defaultdict(list)
    for result in results:
        sorted_out[result.fetus or labels.get(folder_of(result))].append(result)
    fetuses = sorted(filter(None, sorted_out))
    # Other views and unread files say nothing about any one fetus.
    if fetuses and not any(as_shown(each).measurements or each.drawn for each in sorted_out[None]):
        sorted_out[fetuses[0]] += sorted_out.pop(None)
    return {fetus: sorted_out[fetus] for fetus in (*fetuses, None) if fetus in sorted_out}


class Comparison(NamedTuple):
    formula: str
    percent: float
    lightest: int
    """Its place among the fetuses."""


def _discordance(fetuses: Sequence[Exam], with_unconfirmed: bool) -> Comparison | None:
    """The best formula that weighs them all, and how far the lightest is below the heaviest."""
    own = [exam.weight for exam in fetuses]
    weights = [weight for weight in own if weight]
    share_formula = len(weights) == len(own) and len({each.formula for each in weights}) == 1
    if share_formula and not with_unconfirmed:
        by_formula = {weights[0].formula: np.array([weight.grams for weight in weights])}
        return _lightest_below_heaviest(by_formula)
    lengths: dict[str, list[float]] = {name: [] for name in estimates.WEIGHED}
    for exam in fetuses:
        for name, column in lengths.items():
            pooled = exam.measurements.get(name)
            is_usable = with_unconfirmed or name not in exam.unconfirmed
            column.append(pooled.value if pooled and is_usable else np.nan)
    mm = {name: np.array(column) for name, column in lengths.items()}
    age_days = np.array([exam.dating.age_days if exam.dating else np.nan for exam in fetuses])
    return _lightest_below_heaviest(estimates.every_weight_g(mm, age_days))


def _lightest_below_heaviest(by_formula: estimates.Columns) -> Comparison | None:
    for formula, grams in by_formula.items():
        if not np.isnan(grams).any():
            percent = float(100 * (1 - grams.min() / grams.max()))
            return Comparison(formula, percent, int(grams.argmin()))
    return None


def with_discordance(exams: Sequence[Exam]) -> list[Exam]:
    """Compare the fetuses of one pregnancy on one day, by a formula that all of them allow."""
    fetuses = [exam for exam in exams if exam.fetus]
    if len(fetuses) <= 1:
        return list(exams)
    percent, flags, possible, notices = None, [], [], []
    if compared := _discordance(fetuses, with_unconfirmed=False):
        formula, percent = compared.formula, compared.percent
        if percent >= DISCORDANT_PERCENT:
            flags.append(Flag(FlagCode.DISCORDANT, "EFW", DISCORDANT(percent=percent)))
        shown = {exam.weight.formula if exam.weight else HADLOCK_WEIGHT for exam in fetuses}
        if shown != {formula}:
            notices.append(COMPARED_BY(formula=formula))
    elif any(exam.weight for exam in fetuses):
        notices.append(NOT_COMPARED())
    if not flags and any(exam.unconfirmed for exam in fetuses):
        tried = _discordance(fetuses, with_unconfirmed=True)
        would_be = tried.percent if tried else 0
        if would_be >= DISCORDANT_PERCENT:
            possible.append(Flag(FlagCode.DISCORDANT, "EFW", WOULD_BE_DISCORDANT(percent=would_be)))

    def compared_exam(exam: Exam) -> Exam:
        return replace(
            exam,
            is_multiple=True,
            is_lightest=exam is fetuses[compared.lightest] if compared else None,
            discordance_percent=percent,
            flags=(*exam.flags, *flags),
            possible_flags=(*exam.possible_flags, *possible),
            notices=(*exam.notices, *notices),
        )

    return [compared_exam(exam) if exam.fetus else exam for exam in exams]
