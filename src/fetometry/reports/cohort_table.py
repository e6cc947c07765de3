"""A cohort as its analysis table: a row for each fetus at each visit."""

import os
import re
from collections.abc import Iterator, Sequence

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.exclusions import exclusion, is_dating_visit
from fetometry.cohorts.pregnancy import Entry, Pregnancy
from fetometry.exams.exam import Exam
from fetometry.model.flags import FlagCode
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.proportions import CHARTED
from fetometry.reports.exam_table import (
    EXAM_COLUMNS,
    Cells,
    CellsByColumn,
    exam_columns,
    in_order,
    rounded,
)
from fetometry.reports.own_columns import OwnColumns
from fetometry.sources.records import folder_of

_CHANGED = ("EFW", "HC", "AC", "FL")
_ALSO_MEASURED = (*CHARTED, "CRL")
"""Any other quantity is only ever reported, so its own column is enough."""
_JUDGED = ("EFW", "AC")
_VERDICTS = {
    "below_3rd": {FlagCode.BELOW_3RD},
    "below_10th": {FlagCode.BELOW_3RD, FlagCode.BELOW_10TH},
    "above_90th": {FlagCode.ABOVE_90TH, FlagCode.ABOVE_97TH},
}
_OUR_COLUMNS = (
    *("pregnancy", "folder", "sheet_line", "matched_by", "excluded", "excluded_detail"),
    *EXAM_COLUMNS,
    *(f"reported_{QUANTITIES[name].column}" for name in _ALSO_MEASURED),
    *("values_from", "operator", "sex", *_VERDICTS, "falling", "days_since_previous"),
    *(f"{name}_z_change" for name in _CHANGED),
    *("report", "sheet_name", "sheet_visit", "dating_visit"),
)
_LABEL_CHARACTERS = 40
_ROWS_AT_ONCE = 500
"""Few enough to stay in the processor's cache from one column to the next."""


def cohort_table(
    cohort: Cohort, has_reports: bool = False, is_text: bool = False
) -> tuple[list[str], Iterator[Cells]]:
    """The sheet's own columns come first, untouched. One of ours of the same name ends in _used."""
    own = OwnColumns(cohort.study.sheet, keeps_text=is_text)

    def rows() -> Iterator[Cells]:
        for first in range(0, len(cohort.entries), _ROWS_AT_ONCE):
            entries = cohort.entries[first : first + _ROWS_AT_ONCE]
            theirs = zip(*(own.cells(entry.match.visit) for entry in entries), strict=True)
            ours = _our_columns(entries, str(cohort.study.root))
            if has_reports:
                ours["report"] = [report_name(entry.pregnancy) for entry in entries]
            yield from zip(*theirs, *in_order(ours, _OUR_COLUMNS), strict=True)

    return _distinct(own.headings, _OUR_COLUMNS), rows()


def report_name(pregnancy: Pregnancy) -> str:
    words = re.findall(r"[A-Za-z0-9]+", pregnancy.label[:_LABEL_CHARACTERS]) or ["pregnancy"]
    return f"{'-'.join(words)}-{pregnancy.pseudonym}.html"


def _our_columns(entries: Sequence[Entry], root: str) -> CellsByColumn:
    exams = [entry.exam for entry in entries]
    visits = [entry.match.visit for entry in entries]
    exclusions = [exclusion(entry) for entry in entries]
    return {
        "pregnancy": [entry.pregnancy.name for entry in entries],
        "folder": [_folder(entry, root) for entry in entries],
        "sheet_name": [visit.sheet if visit and visit.sheet else None for visit in visits],
        "sheet_visit": [visit.label if visit and visit.label else None for visit in visits],
        "sheet_line": [visit and visit.line for visit in visits],
        "matched_by": [entry.match.by for entry in entries],
        "excluded": [why and why.code for why in exclusions],
        "excluded_detail": [why and why.text() for why in exclusions],
        "dating_visit": [is_dating_visit(entry) for entry in entries],
        "values_from": [_values_from(exam) for exam in exams],
        "operator": [entry.operator or None for entry in entries],
        "sex": [exam.sex for exam in exams],
        **exam_columns(exams, is_numeric=True),
        **_reported_columns(entries),
        **_verdict_columns(entries),
        **_change_columns(entries),
    }


def _distinct(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
    """Both lists of headings, with a suffix on any that repeats an earlier one."""
    columns: dict[str, str] = {}
    for headings, suffix in ((theirs, "_again"), (ours, "_used")):
        for heading in headings:
            while heading.casefold() in columns:
                heading += suffix
            columns[heading.casefold()] = heading
    return list(columns.values())


def _folder(entry: Entry, root: str) -> str | None:
    if not entry.match.groups:
        return None
    results = entry.evidence.results or entry.match.results
    folders = {folder_of(result) for result in results} or {entry.match.groups[0].key.name}
    below_root = os.path.commonpath(list(folders)).removeprefix(root).lstrip(os.sep)
    return below_root.replace(os.sep, "/") or "."


def _values_from(exam: Exam) -> str | None:
    if not exam.views:
        has_lengths = exam.conflicts or not exam.measurements.keys().isdisjoint(CHARTED)
        return "reported" if has_lengths else None
    lengths = [pooled for name, pooled in exam.measurements.items() if name in CHARTED]
    if not any(pooled.is_reported for pooled in lengths):
        return "scans"
    return "reported" if all(pooled.is_reported for pooled in lengths) else "both"


def _reported_columns(entries: Sequence[Entry]) -> CellsByColumn:
    # Of several values for a quantity the first counts, so it is written last.
    reported = [
        {each.quantity: each.value for each in reversed(entry.reported)} for entry in entries
    ]
    return {
        f"reported_{QUANTITIES[name].column}": [values.get(name) for values in reported]
        for name in _ALSO_MEASURED
    }


def _size_codes(exam: Exam) -> set[FlagCode] | None:
    """The flags of the weight and the AC. None where neither tells whether the fetus is small."""
    codes = {flag.code for flag in exam.flags if flag.measure in _JUDGED}
    return codes if codes or "EFW" in exam.growth or "AC" in exam.growth else None


def _verdict_columns(entries: Sequence[Entry]) -> CellsByColumn:
    raised = [_size_codes(entry.exam) for entry in entries]
    columns: CellsByColumn = {
        name: [None if codes is None else not codes.isdisjoint(wanted) for codes in raised]
        for name, wanted in _VERDICTS.items()
    }
    columns["falling"] = [
        FlagCode.FALLING in codes if entry.previous and codes is not None else None
        for entry, codes in zip(entries, raised, strict=True)
    ]
    return columns


def _change_columns(entries: Sequence[Entry]) -> CellsByColumn:
    columns: CellsByColumn = {"days_since_previous": [_days_since(entry) for entry in entries]}
    for name in _CHANGED:
        columns[f"{name}_z_change"] = rounded([_z_change(name, entry) for entry in entries])
    return columns


def _days_since(entry: Entry) -> int | None:
    if entry.previous and entry.previous.scan_date and entry.exam.scan_date:
        return (entry.exam.scan_date - entry.previous.scan_date).days
    return None


def _z_change(name: str, entry: Entry) -> float | None:
    if entry.previous is None:
        return None
    now = entry.exam.growth.get(name)
    before = entry.previous.growth.get(name)
    if now is None or before is None or now.z_score is None or before.z_score is None:
        return None
    return now.z_score - before.z_score
