"""What an operator measured on a scan, and what the scanner works out from that."""

from dataclasses import dataclass, field

import numpy as np

from fetometry.measuring.pairing import length_px
from fetometry.model.geometry import Segment

_WEEKS = (14, 20, 28, 34, 40)
_USUAL_MM = {
    "BPD": (27, 46, 71, 85, 94),
    "HC": (98, 175, 262, 311, 345),
    "AC": (81, 149, 240, 300, 354),
    "FL": (14, 32, 53, 66, 77),
}
_OTHER_MM = {"CRL": (20, 84), "HL": (15, 65), "TCD": (15, 50), "ventricle": (4, 12), None: (8, 90)}
_VESSELS = ("UA", "MCA", "UtA_left")


@dataclass
class Length:
    quantity: str | None
    mm: float
    shape: object = None
    weeks: float | None = None


@dataclass
class Findings:
    weeks: float
    mm_per_pixel: float = 0.15
    lengths: list = field(default_factory=list)
    weight_g: int | None = None
    vessel: int = 0
    doppler: list = field(default_factory=list)
    """The name, value and unit of each."""

    def usual_mm(self, quantity, random):
        return float(np.interp(self.weeks, _WEEKS, _USUAL_MM[quantity])) * random.gauss(1, 0.03)

    def add(self, quantity, mm=None, shape=None):
        mm = length_px(shape) * self.mm_per_pixel if shape else mm
        weeks = np.interp(mm, _USUAL_MM[quantity], _WEEKS) if quantity in _USUAL_MM else None
        self.lengths.append(Length(quantity, mm, shape, weeks))

    def doppler_quantity(self, name):
        return "FHR" if name == "HR" else f"{_VESSELS[self.vessel]}_{name}"


def _add_rest_of_exam(findings, random):
    for quantity in _USUAL_MM:
        if all(each.quantity != quantity for each in findings.lengths):
            findings.add(quantity, findings.usual_mm(quantity, random))
    cm = {each.quantity: round(each.mm / 10, 2) for each in findings.lengths}
    hc, ac, fl = cm["HC"], cm["AC"], cm["FL"]
    findings.weight_g = round(
        10 ** (1.326 - 0.00326 * ac * fl + 0.0107 * hc + 0.0438 * ac + 0.158 * fl)
    )


def _add_doppler(findings, random):
    findings.vessel = random.randrange(len(_VESSELS))
    peak = round(random.uniform(25, 90), 2)
    end = round(peak * random.uniform(0.1, 0.5), 2)
    mean = round(end + (peak - end) * random.uniform(0.4, 0.55), 2)
    findings.doppler = [("PS", peak, "cm/s"), ("ED", end, "cm/s"), ("TAmax", mean, "cm/s")]
    findings.doppler += [
        ("PI", (peak - end) / mean, ""),
        ("RI", 1 - end / peak, ""),
        ("SD", peak / end, ""),
    ]
    if _VESSELS[findings.vessel] == "UA":
        findings.doppler.append(("HR", random.randint(115, 170), "bpm"))


def _add_other_length(findings, centre, random):
    x, y = np.add(centre, [random.uniform(-60, 60) for _ in "xy"])
    if random.random() < 0.25:
        findings.mm_per_pixel = random.uniform(0.05, 0.09)
        half_px = random.uniform(1, 3.5) / findings.mm_per_pixel / 2
        findings.add("NT", shape=Segment.around(x, y, half_px, random.uniform(75, 105)))
        return
    quantity, limits_mm = random.choice(list(_OTHER_MM.items()))
    line = Segment.around(x, y, random.uniform(30, 130), random.uniform(0, 180))
    findings.mm_per_pixel = random.uniform(*limits_mm) / line.length
    findings.add(quantity, shape=line)


def findings_on(shapes, centre, random):
    """`shapes` are the scan's anatomy, and `centre` its middle, both on the screen."""
    findings = Findings(random.uniform(16, 39))
    views = {"head": "HC", "abdomen": "AC", "femur": "FL"}
    view = next((name for name in views if name in shapes), None)
    if view is None:
        if random.random() < 0.45:
            _add_doppler(findings, random)
        else:
            _add_other_length(findings, centre, random)
        return findings
    shape = shapes[view]
    findings.mm_per_pixel = findings.usual_mm(views[view], random) / length_px(shape)
    if view == "head":
        findings.add(
            "BPD", shape=Segment.around(*shape.centre, 0.97 * shape.b, shape.angle_deg + 93)
        )
    if view == "head" and random.random() < 0.25:
        findings.add("OFD", shape=shape.major_axis)
        return findings
    findings.add(views[view], shape=shape)
    if random.random() < 0.3:
        _add_rest_of_exam(findings, random)
    return findings
