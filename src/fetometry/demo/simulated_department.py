"""The demo's department: operators with known habits, who leave their calipers on the screen."""

from dataclasses import dataclass
from datetime import date, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from pydicom import uid

from fetometry.demo.phantom_dicom import marked_as_simulated, phantom_dataset, region
from fetometry.model.anatomy import Plane
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Box, Frame, Scale, Shape, enlarged
from fetometry.model.units import MM_PER_CM
from fetometry.obstetrics.charts import size_at_centile
from fetometry.parallel import thread_map
from fetometry.reports.looks import picture_font
from fetometry.scans.phantoms import simulate
from fetometry.screens.training.pens import CaliperPen

# How many times too long each draws a femur. An audit needs three operators to flag one.
_HABITS = {"Ada": 1.04, "Ben": 1.04, "Cleo": 1.08}
_EXAMS_EACH = 16
_HABIT_SD = 0.015
_FIRST_DAY = date(2026, 3, 2)
_DAYS_BETWEEN_EXAMS = 3
_AGE_RANGE_WEEKS = (20, 36)
_CENTILE_RANGE = (15, 85)
_HALF_FEMUR_PX = 145
_RESULT_AT_PX = (640, 20)
_TEXT_PX = 20


def _with_calipers(frame: Frame, line: Shape, length_mm: float) -> Frame:
    screen, pen = marked_as_simulated(frame), CaliperPen(edging="outline")
    pen.draw_dots(screen, line)
    for end in line.outline(2):
        pen.draw_mark(screen, end)
    picture = Image.fromarray(screen)
    result = f"FL {length_mm / MM_PER_CM:.2f} cm"
    ImageDraw.Draw(picture).text(_RESULT_AT_PX, result, "white", picture_font(_TEXT_PX))
    return np.asarray(picture)


@dataclass(frozen=True, slots=True)
class _SimulatedFemur:
    folder: Path
    number: int
    operator: str

    def write(self) -> None:
        rng = np.random.default_rng(self.number)
        weeks = int(rng.integers(*_AGE_RANGE_WEEKS))
        true_mm = float(size_at_centile("FL", rng.uniform(*_CENTILE_RANGE), weeks))
        mm_per_pixel = round(true_mm / 2 / _HALF_FEMUR_PX, 3)
        phantom = simulate(Plane.FEMUR, self.number, true_mm / 2 / mm_per_pixel)

        line = enlarged(phantom.shapes["femur"], rng.normal(_HABITS[self.operator], _HABIT_SD))
        reported_mm = biometry({"femur": line})["FL"] * mm_per_pixel
        screen = _with_calipers(phantom.frame, line, reported_mm)

        patient_id = f"PHANTOM-{self.number:02}"
        day = _FIRST_DAY + timedelta(self.number * _DAYS_BETWEEN_EXAMS)
        regions = [region(Box.of(screen), Scale(mm_per_pixel, mm_per_pixel))]
        dataset = phantom_dataset(screen, regions, uid.generate_uid(entropy_srcs=[patient_id]), day)
        dataset.PatientID, dataset.OperatorsName = patient_id, self.operator
        dataset.LastMenstrualDate = day - timedelta(weeks=weeks)
        dataset.save_as(self.folder / f"femur-{self.number:02}.dcm", enforce_file_format=True)


def write_simulated_department(folder: Path) -> None:
    """One femur of each woman, by each operator in turn."""
    folder.mkdir(parents=True, exist_ok=True)
    turns = enumerate(list(_HABITS) * _EXAMS_EACH, start=1)
    femurs = [_SimulatedFemur(folder, number, operator) for number, operator in turns]
    list(thread_map(_SimulatedFemur.write, femurs))
