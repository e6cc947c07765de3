"""Reading calipers and printed values on real screens, and what that costs.

    python -m benchmarks.markings [--split train] [PART...]

Drawn screens of many makes are in `benchmarks.makes`.
"""

import argparse
import csv
import time
from random import Random
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks.common import LABELS, labels, one_thread, share, show
from benchmarks.makes.sets import record_of, screens
from fetometry import read
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.sources import Measurer
from fetometry.screens import ocr
from fetometry.screens.markings import Markings
from fetometry.screens.redaction import without_text
from fetometry.settings import Settings
from tests.screens.drawn import DEJAVU
from tests.support import SHARED

REAL_BANNERS = (
    *("acme_palette_rle_cine_noregions", "acuson_sequoia_rle_ybrfull"),
    *("aloka_ssd4000_dualpane_palette16", "esaote_6100_ybr422_native"),
    *("ge_logiq700_j2k_noregions", "philips_cx50_ob_palette"),
    *("philips_epiq7_jpeg_lossless", "sonosite_turbo_jpeg_downscaled"),
)
WITHOUT_MARKINGS = ("hc18", "barcelona", "focus")
FONTS = [DEJAVU / f"DejaVuSans{style}.ttf" for style in ("", "-Bold", "Mono")]


def real(arguments):
    with (LABELS / "printed.csv").open() as file:
        rows = list(csv.DictReader(file))
    records = [record_of(LABELS / row["image"]) for row in rows]
    pairs = [
        ([value.value for value in record.printed], float(row["value_mm"]))
        for record, row in zip(records, rows, strict=True)
    ]
    are_short = [[each.px < 50 for each in record.calipers] == [True] for record in records]
    uganda = [label for label in labels("test", "africa") if "UGA" in label.image.name]
    kinds = {"femur": "Segment", "head": "Ellipse", "abdomen": "Ellipse"}
    found = [
        any(
            type(each.shape).__name__ == kinds[label.plane]
            for each in record_of(label.image).calipers
        )
        for label in uganda
    ]
    misread = [any(not np.isclose(each, mm) for each in values) for values, mm in pairs]
    rows = [
        ("Philips distances read", share([any(np.isclose(values, mm)) for values, mm in pairs])),
        ("Misread", share(misread)),
        ("Their one short caliper found", share(are_short)),
        ("Uganda's scans whose ellipse or femur line is found", share(found)),
    ]
    show(("Real screens", "Result"), rows)


def invented(arguments):
    scans = [label for label in labels(arguments.split) if label.source in WITHOUT_MARKINGS]
    records = [(label, record_of(label.image)) for label in scans]
    for label, record in records:
        if record.printed or record.calipers:
            print(label.image.name, record.printed, record.calipers)
    rows = [
        ("Given a value", share([bool(record.printed) for _, record in records])),
        ("Given a caliper", share([bool(record.calipers) for _, record in records])),
    ]
    show(("Scans published without markings", "Result"), rows)


def least_ms(work, pixels, repeats=2):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work(pixels)
        times.append(time.process_time() - started)
    return 1000 * min(times)


def cost(arguments):
    """Of one core. Each line is read afresh, though an export repeats many."""
    scans = [label for label in labels(arguments.split) if label.source in WITHOUT_MARKINGS]
    published = [label.image for label in Random(0).sample(scans, 60)]
    published = [path for path in published if not record_of(path).printed]

    def drawn(has_results):
        made = screens("tuned", FONTS, range(44), has_results)
        return [cv2.imencode(".png", pixels[..., ::-1])[1].tobytes() for *_, pixels in made]

    rows = []
    for title, sources in (
        ("A published scan", published),
        ("A whole screen without results", drawn(has_results=False)),
        ("A whole screen with results", drawn(has_results=True)),
    ):
        times_ms = np.array([times_of(source) for source in sources]).mean(0)
        first_ms, again_ms = times_ms[:2] - times_ms[2]
        rows.append((title, f"{times_ms[2]:.1f}", f"{first_ms:.2f}", f"{again_ms:.2f}"))
    show(("From a file", "ms unread", "More, at first", "More, with its lines remembered"), rows)


def times_of(source):
    def afresh(source):
        ocr._recognised.cache_clear()
        measure_unkept(source)

    with patch("fetometry.measuring.screens.read_markings", lambda *_: Markings()):
        unread_ms = least_ms(measure_unkept, source)
    return least_ms(afresh, source), least_ms(measure_unkept, source), unread_ms


def measure_unkept(source):
    return Measurer(Settings()).results(source, GivenScale())


def names(arguments):
    """What RapidOCR still reads, once the text is blacked out. It needs `pip install rapidocr`."""
    from rapidocr import RapidOCR

    reader = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": 1})
    frames = [read(pixels).frame() for *_, pixels in screens("tuned", FONTS, range(11))]
    frames += [read(SHARED / "dicom" / f"{name}.dcm").frame() for name in REAL_BANNERS]
    left = []
    for frame in frames:
        texts = reader(without_text(frame)).txts or ()
        left.append([text for text in texts if sum(map(str.isalnum, text)) > 2])
    print(*filter(None, left), sep="\n")
    show(
        ("Blacking out", "Result"), [("Screens with a legible word", share(list(map(bool, left))))]
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, invented, cost, names)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    one_thread()
    for name in arguments.parts:
        parts[name](arguments)
