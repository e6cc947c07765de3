"""The demo's pregnancy, from its dating scan to late growth restriction.

Its biometry is measured on phantoms. All else is printed on its screens, as a scanner would.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from pydicom import uid

from fetometry.demo.phantom_dicom import marked_as_simulated, phantom_dataset
from fetometry.demo.simulated_cohort import SimulatedLength
from fetometry.model.geometry import Frame
from fetometry.model.units import DAYS_PER_WEEK
from fetometry.obstetrics.charts import size_at_centile
from fetometry.parallel import thread_map
from fetometry.reports.looks import picture_font

_NAME = "restricted"
_LMP = date(2026, 1, 12)
_SCREEN_PX = (800, 600)
_TEXT_AT_PX = (540, 90)
_TEXT_PX = 20
_TEXT_GREY = 255
# The Doppler trace.
_BASELINE_PX = 540
_PEAK_PX = 190
_BEAT_PX = 150
_TRACE_MARGIN_PX = 40
_TRACE_GREY = 130
_DIASTOLIC_SHARE = 0.3


@dataclass(frozen=True, slots=True)
class _SimulatedVisit:
    age_days: int
    screens: dict[str, tuple[str, ...]]
    """The lines that are printed on each."""
    centiles: tuple[float, float, float] | None = None
    """Of HC, AC and FL."""


_VISITS = (
    _SimulatedVisit(87, {"dating": ("CRL 6.00 cm", "NT 1.6 mm", "FHR 158 bpm")}),
    _SimulatedVisit(
        142,
        {
            "anatomy": ("HL 3.18 cm", "Cereb 2.07 cm", "Vp 6.4 mm", "Cervix 3.70 cm"),
            "uterine": ("Lt Ut-PI 1.42", "Rt Ut-PI 1.58"),
        },
        (70, 72, 65),
    ),
    _SimulatedVisit(
        198,
        {"doppler": ("Umb-PI 1.14", "Umb-RI 0.69", "MCA-PI 1.86"), "fluid": ("MVP 4.60 cm",)},
        (52, 38, 45),
    ),
    _SimulatedVisit(
        240,
        {"doppler": ("Umb-PI 1.38", "Umb-RI 0.76", "MCA-PI 1.36"), "fluid": ("MVP 1.80 cm",)},
        (28, 5, 22),
    ),
)


def _draw_trace(draw: ImageDraw.ImageDraw) -> None:
    width_px, _ = _SCREEN_PX
    for x in range(_TRACE_MARGIN_PX, width_px - _TRACE_MARGIN_PX):
        phase = x % _BEAT_PX / _BEAT_PX
        pulse = np.sin(np.pi * phase**0.6) ** 2  # The power makes it rise faster than it falls.
        height_px = _PEAK_PX * (_DIASTOLIC_SHARE + (1 - _DIASTOLIC_SHARE) * pulse)
        draw.line([(x, _BASELINE_PX), (x, _BASELINE_PX - height_px)], _TRACE_GREY)


def _screen(lines: tuple[str, ...], has_trace: bool) -> Frame:
    picture = Image.new("L", _SCREEN_PX)
    draw = ImageDraw.Draw(picture)
    if has_trace:
        _draw_trace(draw)
    font = picture_font(_TEXT_PX)
    draw.multiline_text(_TEXT_AT_PX, "\n".join(lines), _TEXT_GREY, font, spacing=_TEXT_PX // 2)
    return marked_as_simulated(np.asarray(picture))


def _write_visit(folder: Path, visit: _SimulatedVisit) -> None:
    day = _LMP + timedelta(visit.age_days)
    folder = folder / f"week-{visit.age_days // DAYS_PER_WEEK}"
    folder.mkdir(parents=True, exist_ok=True)
    study_uid = uid.generate_uid(entropy_srcs=[_NAME, str(day)])
    for name, lines in visit.screens.items():
        frame = _screen(lines, has_trace=name in ("uterine", "doppler"))
        dataset = phantom_dataset(frame, [], study_uid, day)
        del dataset.SequenceOfUltrasoundRegions
        dataset.PatientID, dataset.LastMenstrualDate = f"PHANTOM-{_NAME}", _LMP
        dataset.save_as(folder / f"{name}.dcm", enforce_file_format=True)
    for name, centile in zip(("HC", "AC", "FL"), visit.centiles or (), strict=False):
        mm = float(size_at_centile(name, centile, visit.age_days / DAYS_PER_WEEK))
        SimulatedLength(folder / f"{name}.dcm", name, mm, _NAME, day).write()


def write_simulated_pregnancy(folder: Path) -> None:
    """A subfolder for each visit. The headers alone link and date them."""
    list(thread_map(lambda visit: _write_visit(folder, visit), _VISITS))
