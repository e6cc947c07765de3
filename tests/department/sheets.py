"""A department's sheet, saved in its own habits."""

import csv
from dataclasses import dataclass
from datetime import date

import xlsxwriter

from tests.department.slips import DATING_COLUMNS, OtherOrder

HEADINGS = {
    "patient_id": ("patient_id", "MRN", "Hospital No.", "Patient ID"),
    "folder": ("folder", "Folder name"),
    "scan_date": ("scan_date", "Date of scan", "Exam Date", "US date"),
    "lmp": ("lmp", "Date of LMP", "Last menstrual period", "LNMP"),
    "edd": ("edd", "EDC", "Agreed EDD", "Estimated date of delivery"),
    "ga": ("GA", "Gestational age", "GA at scan"),
    "transfer_date": ("Day 5 transfer date", "Blastocyst transfer"),
    "fetus": ("fetus", "Twin", "Fetus ID"),
    "sex": ("sex", "Fetal sex"),
    "CRL": ("CRL", "Crown-rump length"),
    "BPD": ("BPD",),
    "HC": ("HC", "Head circumference"),
    "AC": ("AC", "Abdominal circumference"),
    "FL": ("FL", "Femur length"),
}
FOREIGN_HEADINGS = {"lmp": "DDR", "edd": "Termin", "ga": "SSW", "transfer_date": "Transfert"}
LENGTHS = ("CRL", "BPD", "HC", "AC", "FL")
AGE_FORMATS = ("{}+{}", "{}w{}d", "{} {}/7")
SHEET_SLIPS = {
    "dates have a foreign heading": {"unread-column"},
    "a spreadsheet converts half of the dates": {"bad-cell"},
    "every row has one ID": {"shared-id", "not-linked"},
    "every pregnancy is called Singleton": set(),
}
_OTHER_ORDER = {"%d/%m/%Y": "%m/%d/%Y", "%m/%d/%Y": "%d/%m/%Y", "%d.%m.%y": "%m.%d.%y"}


@dataclass
class Habits:
    is_workbook: bool
    date_format: str | None
    """None for a workbook's own dates."""
    age_format: str
    unit: str
    header: str
    has_totals: bool
    slip: str | None

    @classmethod
    def of(cls, rng, slip):
        is_converted = slip == "a spreadsheet converts half of the dates"
        is_workbook = is_converted or rng.random() < 0.2
        formats = ("%Y-%m-%d", "%d %b %Y", *_OTHER_ORDER)
        return cls(
            is_workbook,
            None if is_workbook else rng.choice(formats),
            rng.choice(AGE_FORMATS),
            rng.choice(("mm", "mm", "cm")),
            rng.choice(("plain", "title", "units", "groups")),
            rng.random() < 0.3,
            slip,
        )


def _date_cell(day, habits):
    if habits.slip == "a spreadsheet converts half of the dates":
        return date(day.year, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}"
    if habits.date_format is None:
        return date.fromordinal(day.toordinal())
    if isinstance(day, OtherOrder):
        return day.strftime(_OTHER_ORDER.get(habits.date_format, habits.date_format))
    return day.strftime(habits.date_format)


def _cell(name, value, habits):
    if name == "patient_id" and habits.slip == "every row has one ID":
        return "99999"
    if isinstance(value, date):
        return _date_cell(value, habits)
    if value is None or isinstance(value, str):
        return value
    if name == "ga":
        return habits.age_format.format(*divmod(value, 7))
    return round(value / 10, 3) if habits.unit == "cm" else round(value, 2)


def _header(rng, names, habits):
    headings = [rng.choice(HEADINGS[name]) for name in names]
    if habits.slip == "dates have a foreign heading":
        headings = [
            FOREIGN_HEADINGS[name] if name in DATING_COLUMNS else heading
            for name, heading in zip(names, headings, strict=True)
        ]
    units = [habits.unit if name in LENGTHS else None for name in names]
    if habits.header == "units":
        return [headings, units]
    if habits.header == "groups":
        groups = [None for _ in names]
        groups[0], groups[units.index(habits.unit)] = "Visit", f"Biometry ({habits.unit})"
        return [groups, headings]
    headings = [
        f"{heading} ({unit})" if unit else heading
        for heading, unit in zip(headings, units, strict=True)
    ]
    return [["Growth clinic"], [], headings] if habits.header == "title" else [headings]


def write_sheet(rng, folder, records, habits):
    """Each row's first cell is its visit's folder, by which its answer is found again."""
    visits = [visit for record in records for visit in record.visits]
    rows = [row | {"folder": visit.folder} for visit in visits for row in visit.rows]
    if rng.random() < 0.5:
        rng.shuffle(rows)
    names = [name for name in HEADINGS if any(row.get(name) is not None for row in rows)]
    header = _header(rng, names, habits)
    body = [[_cell(name, row.get(name), habits) for name in names] for row in rows]
    if habits.slip == "every pregnancy is called Singleton":
        header[-2 if habits.header == "units" else -1].append("Pregnancy")
        for cells, row in zip(body, rows, strict=True):
            cells.append("Twins" if row["fetus"] else "Singleton")
    totals = [["Mean", *(200 if name in LENGTHS else None for name in names[1:])]]
    footer = totals if habits.has_totals else []
    if habits.is_workbook:
        half = len(body) // 2
        sheets = {"Old": body[:3], "2024": body[:half], "2025": body[half:]}
        return _save_workbook(folder / "visits.xlsx", sheets, header, footer)
    with (folder / "visits.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=rng.choice(",;\t")).writerows([*header, *body, *footer])
    return folder / "visits.csv"


def _save_workbook(path, sheets, header, footer):
    with xlsxwriter.Workbook(
        path, {"default_date_format": "dd/mm/yyyy", "in_memory": True}
    ) as book:
        for name, body in sheets.items():
            page = book.add_worksheet(name)
            for number, cells in enumerate([*header, *body, *footer]):
                page.write_row(number, 0, cells)
        page.activate()
        book.get_worksheet_by_name("Old").hide()
    return path
