"""A cohort as its analysis table: a row for each fetus at each visit."""

import os
import re
from collections.abc import Iterator, Sequence

from fetometry.cohorts.cohort import Cohort
from fetometry.cohorts.exclusions import exclusion
from fetometry.cohorts.pregnancy import Entry, Pregnancy
from fetometry.exams.exam import Exam, FlagCode
from fetometry.model.quantities import QUANTITIES
from fetometry.obstetrics.proportions import CHARTED
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_cells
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
_NO_VERDICTS = tuple(None for _ in _VERDICTS)
_NO_CHANGES = (None, None, *(None for _ in _CHANGED))
_LABEL_CHARACTERS = 40


def cohort_table(
    cohort: Cohort, has_reports: bool = False, is_text: bool = False
) -> tuple[list[str], Iterator[list[object]]]:
    """The sheet's own columns come first, untouched. One of ours of the same name ends in _used."""
    own = OwnColumns(cohort.study.sheet, keeps_text=is_text)
    root = str(cohort.study.root)

    def cells(entry: Entry) -> list[object]:
        exam, visit = entry.exam, entry.match.visit
        reported = {each.quantity: each.value for each in reversed(entry.reported)}
        why = exclusion(entry)
        return [
            *own.cells(visit),
            entry.pregnancy.name,
            _folder(entry, root),
            visit.line if visit else None,
            entry.match.by,
            why.code if why else None,
            why.text() if why else None,
            *exam_cells(exam, is_numeric=True),
            *map(reported.get, _ALSO_MEASURED),
            _values_from(exam),
            entry.operator or None,
            exam.sex,
            *_growth_cells(exam, entry.previous),
            report_name(entry.pregnancy) if has_reports else None,
            (visit.sheet or None) if visit else None,
        ]

    return _distinct(own.headings, _our_columns()), map(cells, cohort.entries)


def report_name(pregnancy: Pregnancy) -> str:
    words = re.findall(r"[A-Za-z0-9]+", pregnancy.label[:_LABEL_CHARACTERS]) or ["pregnancy"]
    return f"{'-'.join(words)}-{pregnancy.pseudonym}.html"


def _our_columns() -> list[str]:
    return [
        *("pregnancy", "folder", "sheet_line", "matched_by", "excluded", "excluded_detail"),
        *EXAM_COLUMNS,
        *(f"reported_{QUANTITIES[name].column}" for name in _ALSO_MEASURED),
        *("values_from", "operator", "sex", *_VERDICTS, "falling", "days_since_previous"),
        *(f"{name}_z_change" for name in _CHANGED),
        *("report", "sheet_name"),
    ]


def _distinct(theirs: Sequence[str], ours: Sequence[str]) -> list[str]:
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
    are_reported = {
        pooled.is_reported for name, pooled in exam.measurements.items() if name in CHARTED
    }
    if True not in are_reported:
        return "scans"
    return "both" if False in are_reported else "reported"


def _growth_cells(exam: Exam, previous: Exam | None) -> list[object]:
    """Whether the fetus is small or large, by its weight or its AC. Empty where neither tells."""
    codes = {flag.code for flag in exam.flags if flag.measure in _JUDGED}
    is_known = bool(codes) or "EFW" in exam.growth or "AC" in exam.growth
    cells: list[object] = list(_NO_VERDICTS)
    if is_known:
        cells = [not codes.isdisjoint(wanted) for wanted in _VERDICTS.values()]
    if not (previous and exam.scan_date and previous.scan_date):
        return [*cells, *_NO_CHANGES]
    cells.append(FlagCode.FALLING in codes if is_known else None)
    cells.append((exam.scan_date - previous.scan_date).days)
    return cells + [_z_change(name, exam, previous) for name in _CHANGED]


def _z_change(name: str, exam: Exam, previous: Exam) -> float | None:
    now, before = exam.growth.get(name), previous.growth.get(name)
    if now is None or before is None or now.z_score is None or before.z_score is None:
        return None
    return round(now.z_score - before.z_score, 3)
