"""The demo's cohort: an ordinary fetus, one that falls across centiles, and twins."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

from pydicom import uid

from fetometry.demo.simulated_exam import AXIS_RATIOS, write_view
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.geometry import Ellipse
from fetometry.obstetrics.charts import size_at_centile
from fetometry.parallel import thread_map
from fetometry.reports.sheets import table_bytes

_COLUMNS = (
    "pregnancy",
    "folder",
    "scan_date",
    "lmp",
    "crl_mm",
    "fetuses",
    "operator",
    "HC_mm",
    "AC_mm",
    "FL_mm",
)
_RADII_PX = {"HC": 215, "AC": 190, "FL": 145}
_CRL_MM, _CRL_DAYS = 60, 87
# The LMP, and for each visit's week the centile of each fetus.
_PREGNANCIES: dict[str, tuple[date, dict[int, tuple[float, ...]]]] = {
    "steady": (date(2026, 1, 5), {20: (55,), 28: (50,), 34: (60,)}),
    "falling": (date(2026, 1, 19), {20: (75,), 28: (35,), 34: (2,)}),
    "twins": (date(2026, 2, 2), {22: (55, 45), 32: (60, 3)}),
}


@dataclass(frozen=True, slots=True)
class SimulatedLength:
    path: Path
    name: str
    mm: float
    pregnancy: str
    day: date

    def write(self) -> None:
        plane = PLANE_OF[self.name]
        ratio = AXIS_RATIOS[plane]
        length_in_radii = Ellipse(0, 0, 1, ratio).perimeter if ratio else 2
        radius_mm = self.mm / length_in_radii
        mm_per_pixel = round(radius_mm / _RADII_PX[self.name], 3)
        study_uid = uid.generate_uid(entropy_srcs=[self.pregnancy, str(self.day)])
        patient_id = f"PHANTOM-{self.pregnancy}"
        write_view(
            self.path, plane, radius_mm, mm_per_pixel, study_uid, self.day, PatientID=patient_id
        )


def _lengths_at(
    folder: Path, pregnancy: str, day: date, weeks: int, centiles: tuple[float, ...]
) -> list[SimulatedLength]:
    """Twins each have a subfolder."""
    lengths = []
    for fetus, centile in zip("AB", centiles, strict=False):
        own_folder = folder / f"fetus {fetus}" if len(centiles) > 1 else folder
        for name in _RADII_PX:
            mm = float(size_at_centile(name, centile, weeks))
            path = own_folder / f"{PLANE_OF[name]}.dcm"
            lengths.append(SimulatedLength(path, name, mm, pregnancy, day))
    return lengths


def write_simulated_cohort(folder: Path) -> bytes:
    """Write the scans, and give their sheet of visits as CSV."""
    lengths: list[SimulatedLength] = []
    rows: list[dict[str, object]] = []
    for pregnancy, (lmp, visits) in _PREGNANCIES.items():
        is_dated_by_crl = pregnancy == "falling"
        if is_dated_by_crl:
            crl_date = lmp + timedelta(_CRL_DAYS)
            rows.append({"pregnancy": pregnancy, "scan_date": crl_date, "crl_mm": _CRL_MM})
        for weeks, centiles in visits.items():
            day, visit = lmp + timedelta(weeks=weeks), f"{pregnancy}/week-{weeks}"
            own_lengths = _lengths_at(folder / visit, pregnancy, day, weeks, centiles)
            lengths += own_lengths
            row: dict[str, object] = {
                "pregnancy": pregnancy,
                "folder": visit,
                "scan_date": day,
                "lmp": None if is_dated_by_crl else lmp,
                "fetuses": len(centiles),
                "operator": "B" if len(rows) % 2 else "A",
            }
            if len(centiles) == 1:
                row |= {f"{length.name}_mm": round(length.mm) for length in own_lengths}
            rows.append(row)
    list(thread_map(SimulatedLength.write, lengths))
    return table_bytes(_COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))
