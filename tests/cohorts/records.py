"""Made-up records of scans, so that no test here depends on a model's numbers."""

import csv
from pathlib import Path

from tests.support import finding

LENGTHS = ("HC", "AC", "FL")


def scans_in(folder, header=None, **lengths_mm):
    """The results of a folder with one scan for each length."""
    results = []
    for name, mm in lengths_mm.items():
        path = str(Path(folder, f"{name}.png").absolute())
        result = finding(name, mm, source=path)
        result.origin.restore((header, None, None), path, 0)
        results.append(result)
    return results


def scans_of_sheet(sheet, export):
    """Scans for each row, a little off its reported lengths. Ann reports 4% too much."""
    results = []
    with Path(sheet).open() as file:
        for number, row in enumerate(csv.DictReader(file)):
            bias = 1.04 if row["operator"] == "Ann" else 1
            scatter = 1 + (number % 7 - 3) / 300
            reported = {name: row[f"{name}_mm"] for name in LENGTHS if row[f"{name}_mm"]}
            lengths_mm = {name: float(mm) * scatter / bias for name, mm in reported.items()}
            results += scans_in(Path(export, row["folder"]), **lengths_mm)
    return results
