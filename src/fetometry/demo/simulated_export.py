"""The start page's demo: the simulated cohort and the simulated pregnancy, as one export."""

from pathlib import Path

from fetometry.demo.simulated_cohort import write_simulated_cohort
from fetometry.demo.simulated_pregnancy import write_simulated_pregnancy


def write_simulated_export(scans: Path, sheet: Path) -> None:
    sheet.write_bytes(write_simulated_cohort(scans))
    write_simulated_pregnancy(scans / "restricted")
