"""Reading rulers and edges, on the test split and the real scanners' DICOM files."""

import cv2
import numpy as np

from benchmarks.common import labels, seconds, share, show
from fetometry import NoMeasurement, measure, read
from fetometry.model.geometry import Box
from fetometry.parallel import thread_map
from fetometry.screens.layout import layout
from fetometry.screens.rulers.finding import find_rulers
from tests.support import SHARED

_SAME_UNIT = 0.25


def ruler_mm_per_pixel(frame, aspect=1):
    rulers = find_rulers(frame, Box.of(frame), layout(frame).scanned, aspect)
    return next((ruler.pitch_mm / ruler.pitch_px for ruler in rulers if ruler.pitch_mm), None)


def header_gaps():
    for path in sorted((SHARED / "dicom").glob("*.dcm")):
        try:
            pane, frame = read(path).panes[0], read(path).frame()
        except NoMeasurement:
            continue
        if pane.scale and (found := ruler_mm_per_pixel(frame, pane.aspect)):
            yield abs(found / pane.scale.x - 1)


def is_measured_when_cut(label):
    """With a fifth of the femur under a grey surround."""
    frame, bone = read(label.image).frame().copy(), label.shapes["femur"]
    left, right = sorted((bone.x1, bone.x2))
    frame[:, round(right - 0.2 * (right - left)) :] = 30
    packed = cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
    return any("FL" in result.measurements for result in measure(packed))


if __name__ == "__main__":
    scans = labels("test")
    frames = [read(label.image).frame() for label in scans]
    found = list(zip(scans, map(ruler_mm_per_pixel, frames), strict=True))
    ratios = [
        (scale or np.nan) / label.scale.x
        for label, scale in found
        if label.source == "barcelona" and label.scale
    ]
    cropped = [bool(scale) for label, scale in found if label.source == "hc18"]
    femurs, gaps = [label for label in scans if label.plane == "femur"], list(header_gaps())
    lost = thread_map(lambda label: measure(label.image)[0].reason == "out-of-frame", femurs)
    cut = thread_map(is_measured_when_cut, [label for label in femurs if label.shapes])
    reading_s = seconds(lambda: list(map(ruler_mm_per_pixel, frames[::5])), 3)
    whole_s = seconds(lambda: [measure(label.image) for label in scans[::5]], 1)
    rows = [
        ("Barcelona scans given the right unit", share([abs(r - 1) < _SAME_UNIT for r in ratios])),
        ("Given a wrong unit", share([abs(r - 1) >= _SAME_UNIT for r in ratios])),
        ("Cropped scans (HC18) given a scale", share(cropped)),
        (f"Largest gap from the header, of {len(gaps)} DICOM files", f"{max(gaps):.2%}"),
        ("Femurs measured with a fifth cut off", share(list(cut))),
        ("Whole femurs refused as cut off", share(list(lost))),
        ("Share of a scan's time", f"{reading_s / whole_s:.1%}"),
    ]
    show(("Reading the screen", "Result"), rows)
