"""A cohort as its analysis table: a row for each fetus at each visit."""

import os
import re
from collections.abc import Iterator

from fetometry.exams.cohort.cohort import Cohort
from fetometry.exams.cohort.entries import Entry
from fetometry.exams.cohort.exclusions import exclusion
from fetometry.exams.cohort.pregnancies import Pregnancy
from fetometry.exams.cohort.sheet import LENGTH_COLUMNS, Sheet
from fetometry.exams.exam import Exam, FlagCode
from fetometry.model.anatomy import EXAM_LENGTHS
from fetometry.reports.exam_table import EXAM_COLUMNS, exam_cells
from fetometry.sources.records import folder_of

_NUMERAL = re.compile(r" *(-?(0|[1-9][0-9]{0,10})(\.[0-9]+)?)? *")
"""What loses nothing by becoming a number, as an ID with leading zeros would."""
_NAMING = ("folder", "study_uid", "patient_id", "pregnancy", "fetus", "operator")
_CHANGED = ("EFW", "HC", "AC", "FL")
_VERDICTS = {
    "below_3rd": {FlagCode.BELOW_3RD},
    "below_10th": {FlagCode.BELOW_3RD, FlagCode.BELOW_10TH},
    "above_90th": {FlagCode.ABOVE_90TH, FlagCode.ABOVE_97TH},
}
_COLUMNS = (
    *("pregnancy", "folder", "sheet_line", "matched_by", "excluded", "excluded_detail"),
    *EXAM_COLUMNS,
    *(f"reported_{column}" for column in LENGTH_COLUMNS),
    *("values_from", "operator", "sex", *_VERDICTS, "falling", "days_since_previous"),
    *(f"{name}_z_change" for name in _CHANGED),
    "report",
)


def name_of(pregnancy: Pregnancy) -> str:
    """A patient's ID is not repeated in it."""
    return pregnancy.label or f"P-{pregnancy.id}"


def report_name(pregnancy: Pregnancy) -> str:
    words = re.findall(r"[A-Za-z0-9]+", pregnancy.label[:40]) or ["pregnancy"]
    return f"{'-'.join(words)}-{pregnancy.id}.html"


def _folder(entry: Entry, root: str) -> str | None:
    if not entry.match.groups:
        return None
    results = entry.evidence.results or entry.match.results
    folders = {folder_of(result) for result in results} or {entry.match.groups[0].key.name}
    return (
        os.path.commonpath(list(folders)).removeprefix(root).lstrip(os.sep).replace(os.sep, "/")
        or "."
    )


def _growth_cells(exam: Exam, previous: Exam | None) -> list[object]:
    """Whether the fetus is small or large, by its weight or its AC. Empty where neither tells."""
    codes = {flag.code for flag in exam.flags if flag.measure in ("EFW", "AC")}
    is_known = "EFW" in exam.growth or "AC" in exam.growth
    cells: list[object] = [
        not codes.isdisjoint(c) if is_known else None for c in _VERDICTS.values()
    ]
    if not (previous and exam.scan_date and previous.scan_date):
        return cells + [None] * (2 + len(_CHANGED))
    cells += (
        FlagCode.FALLING in codes if is_known else None,
        (exam.scan_date - previous.scan_date).days,
    )
    for name in _CHANGED:
        now, before = exam.growth.get(name), previous.growth.get(name)
        has_both = now and before and now.z_score is not None and before.z_score is not None
        cells.append(round(now.z_score - before.z_score, 3) if has_both else None)  # type: ignore[union-attr, operator]
    return cells


def _texts(sheet: Sheet, column: int) -> Iterator[str]:
    return (
        cell
        for visit in sheet.visits
        for cell in visit.cells[column : column + 1]
        if isinstance(cell, str)
    )


def cohort_table(
    cohort: Cohort, has_reports: bool = False, is_text: bool = False
) -> tuple[list[str], Iterator[list[object]]]:
    """The sheet's own columns come first, untouched. One of ours of the same name ends in _used."""
    sheet, root = cohort.study.sheet, str(cohort.study.root)
    # Reported lengths come out once, as numbers, under names that tell them from ours.
    kept = [n for n, column in enumerate(sheet.columns) if column not in LENGTH_COLUMNS]
    kept = [
        n
        for n in kept
        if sheet.headings[n] or any(v.cells[n : n + 1] not in ([], [""]) for v in sheet.visits)
    ]
    columns: list[str] = []
    for heading in (*(sheet.headings[n] or f"column_{n + 1}" for n in kept), *_COLUMNS):
        while heading.casefold() in map(str.casefold, columns):
            heading += "_used" if len(columns) >= len(kept) else "_again"
        columns.append(heading)
    # In a CSV file all is text, so a column of plain numbers has to be told by its looks.
    numeric = (
        []
        if is_text or not sheet.is_text
        else [
            n
            for n in kept
            if all(map(_NUMERAL.fullmatch, _texts(sheet, n))) and sheet.columns[n] not in _NAMING
        ]
    )
    nothing, width = [None] * len(sheet.columns), len(sheet.columns)

    def cells(entry: Entry) -> list[object]:
        exam, pregnancy, visit = entry.exam, entry.pregnancy, entry.match.visit
        assert exam and pregnancy
        own = (
            nothing
            if visit is None
            else visit.cells
            if len(visit.cells) >= width
            else [*visit.cells, *nothing]
        )
        if numeric:
            own = [
                float(c) if n in numeric and isinstance(c, str) and c.strip() else c
                for n, c in enumerate(own)
            ]
        has_values = exam.measurements or exam.conflicts or exam.views
        return [
            *[None if own[n] == "" else own[n] for n in kept],
            name_of(pregnancy),
            _folder(entry, root),
            visit and visit.line,
            entry.match.by,
            *(exclusion(entry) or (None, None)),
            *exam_cells(exam, is_numeric=True),
            *map(entry.reported_mm.get, EXAM_LENGTHS),
            ("reported" if entry.evidence.observations else "scans") if has_values else None,
            entry.operator or None,
            exam.sex,
            *_growth_cells(exam, entry.previous),
            report_name(pregnancy) if has_reports else None,
        ]

    return columns, map(cells, cohort.entries)
