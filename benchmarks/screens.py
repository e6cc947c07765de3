"""Reading rulers and edges: on all of Barcelona, the test split and real scanners' DICOM files."""

from collections import defaultdict
from statistics import median

import cv2
import numpy as np

from benchmarks.common import labels, one_thread, share, show
from fetometry import NoMeasurement, measure, read
from fetometry.measuring.screens import Screen
from fetometry.screens.training.pens import worn
from fetometry.settings import Settings
from tests.support import SHARED

_SAME_UNIT = 0.25
_HALF_SIZE_QUALITY = 75
_DOUBLED = (1.7, 2.3)
"""The range in which one HC over another of the same patient may be a wrong unit."""


def ruler_mm_per_pixel(frame):
    scan = read(frame)
    scale = Screen.of(scan, 0, scan.picture(), Settings(), splits=False).panes[0].scale
    return scale and scale.x


def header_gaps():
    for path in sorted((SHARED / "dicom").glob("*.dcm")):
        try:
            pane, frame = read(path).panes[0], read(path).frame()
        except NoMeasurement:
            continue
        if pane.scale and pane.aspect == 1 and (found := ruler_mm_per_pixel(frame)):
            yield abs(found / pane.scale.x - 1)


def is_measured_when_cut(label):
    """With a fifth of the femur under a grey surround."""
    frame, bone = read(label.image).frame().copy(), label.shapes["femur"]
    left, right = sorted((bone.x1, bone.x2))
    frame[:, round(right - 0.2 * (right - left)) :] = 30
    packed = cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
    return any("FL" in result.measurements for result in measure(packed))


def doubled_heads(heads):
    """Those whose HC is about twice or half that of their patient's others. Look at each."""
    for own in heads.values():
        for name, mm in own.items():
            others = [other for key, other in own.items() if key != name]
            if others and _DOUBLED[0] < np.exp(abs(np.log(mm / median(others)))) < _DOUBLED[1]:
                yield name, round(mm), round(median(others))


def barcelona():
    scans = labels("train", "barcelona") + labels("test", "barcelona")
    rows, heads = defaultdict(list), defaultdict(dict)
    for label in scans:
        frame = read(label.image).frame()
        if label.plane == "head":
            result = measure(frame)[0]
            full = result.mm_per_pixel and result.mm_per_pixel.x
            if full and "HC" in result.measurements:
                heads[label.patient][label.image.name] = result.measurements["HC"].mm
        else:
            full = ruler_mm_per_pixel(frame)
        half = ruler_mm_per_pixel(worn(frame, 0.5, _HALF_SIZE_QUALITY))
        true = label.scale.x if label.scale else full
        rows["Barcelona scans given a scale"].append(bool(full))
        rows["The same, at half size as JPEG"].append(bool(half))
        for name, found in (("label", full if label.scale else None), ("half", half and half / 2)):
            if found and true:
                is_wrong = abs(found / true - 1) >= _SAME_UNIT
                title = "by their labels" if name == "label" else "at half size"
                rows[f"Wrong scales, {title}"].append(is_wrong)
                if is_wrong:
                    print("Wrong", title, label.image.name)
    doubled = list(doubled_heads(heads))
    print(*doubled, sep="\n")
    compared = sum(len(own) for own in heads.values() if len(own) > 1)
    yield from ((title, share(verdicts)) for title, verdicts in rows.items())
    yield "Heads twice or half their patient's others", f"{len(doubled)} of {compared}"


def edges():
    scans, gaps = labels("test"), list(header_gaps())
    cropped = [read(label.image).frame() for label in scans if label.source == "hc18"]
    femurs = [label for label in scans if label.plane == "femur"]
    lost = [measure(label.image)[0].reason == "out-of-frame" for label in femurs]
    cut = [is_measured_when_cut(label) for label in femurs if label.shapes]
    yield (
        "Cropped scans (HC18) given a scale",
        share([bool(ruler_mm_per_pixel(f)) for f in cropped]),
    )
    yield f"Largest gap from the header, of {len(gaps)} DICOM files", f"{max(gaps):.2%}"
    yield "Femurs measured with a fifth cut off", share(cut)
    yield "Whole femurs refused as cut off", share(lost)


if __name__ == "__main__":
    one_thread()
    show(("Rulers and edges", "Result"), [*barcelona(), *edges()])
