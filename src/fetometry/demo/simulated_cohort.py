"""The demo's cohort: an ordinary fetus, one that falls across centiles, and twins."""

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


def write_length(view: tuple[Path, str, float, str, date]) -> None:
    path, name, mm, pregnancy, day = view
    ratio = AXIS_RATIOS[PLANE_OF[name]]
    radius_mm = mm / (Ellipse(0, 0, 1, ratio).perimeter if ratio else 2)
    study_uid = uid.generate_uid(entropy_srcs=[pregnancy, str(day)])
    mm_per_pixel = round(radius_mm / _RADII_PX[name], 3)
    write_view(
        path,
        PLANE_OF[name],
        radius_mm,
        mm_per_pixel,
        study_uid,
        day,
        PatientID=f"PHANTOM-{pregnancy}",
    )


def write_simulated_cohort(folder: Path) -> bytes:
    """Write the scans, and give their sheet of visits as CSV."""
    views, rows = [], list[dict[str, object]]()
    for pregnancy, (lmp, visits) in _PREGNANCIES.items():
        is_dated_by_crl = pregnancy == "falling"
        if is_dated_by_crl:
            rows.append(
                {"pregnancy": pregnancy, "scan_date": lmp + timedelta(_CRL_DAYS), "crl_mm": _CRL_MM}
            )
        for weeks, centiles in visits.items():
            day, visit = lmp + timedelta(weeks=weeks), f"{pregnancy}/week-{weeks}"
            row = {
                "pregnancy": pregnancy,
                "folder": visit,
                "scan_date": day,
                "fetuses": len(centiles),
            }
            rows.append(
                row | {"lmp": None if is_dated_by_crl else lmp, "operator": "AB"[len(rows) % 2]}
            )
            for fetus, centile in zip("AB", centiles, strict=False):
                for name in _RADII_PX:
                    mm = float(size_at_centile(name, centile, weeks))
                    below = f"fetus {fetus}" if len(centiles) > 1 else ""
                    views.append(
                        (folder / visit / below / f"{PLANE_OF[name]}.dcm", name, mm, pregnancy, day)
                    )
                    if len(centiles) == 1:
                        rows[-1][f"{name}_mm"] = round(mm)
    list(thread_map(write_length, views))
    return table_bytes(_COLUMNS, ([row.get(column) for column in _COLUMNS] for row in rows))
