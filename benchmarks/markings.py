"""Reading calipers and printed values: on drawn screens, on real ones, and on scans with none.

    python -m benchmarks.markings [--fonts FOLDER] [--split train] [--screens N] [PART...]

Give fonts that the line sorter was not trained on. The default, DejaVu, is such a family.
"""

import argparse
import csv
import time
from collections import Counter
from pathlib import Path
from random import Random
from unittest.mock import patch

import numpy as np

from benchmarks.common import LABELS, labels, one_thread, share, show
from fetometry import read
from fetometry.measuring.pairing import coincide, length_px
from fetometry.measuring.scaling import GivenScale
from fetometry.measuring.screens import Screen
from fetometry.measuring.sources import Measurer
from fetometry.model.geometry import resizing
from fetometry.screens.markings import Markings
from fetometry.screens.redaction import without_text
from fetometry.screens.training.pens import worn
from fetometry.settings import Settings
from tests.screens.drawn import DEJAVU, MAKES, DrawnScreen, random_screen
from tests.support import SHARED

WITHIN = 0.02
WEAR = ((1, None), (1, 90), (1, 75), (1, 50), (0.75, 85), (1.5, 85))
"""Zoom, and JPEG quality."""
REAL_BANNERS = (
    *("acme_palette_rle_cine_noregions", "acuson_sequoia_rle_ybrfull"),
    *("aloka_ssd4000_dualpane_palette16", "esaote_6100_ybr422_native"),
    *("ge_logiq700_j2k_noregions", "philips_cx50_ob_palette"),
    *("philips_epiq7_jpeg_lossless", "sonosite_turbo_jpeg_downscaled"),
)
WITHOUT_MARKINGS = ("hc18", "barcelona", "focus")


def record_of(source):
    """What the screen alone gives, without the engine's help."""
    scan = read(source)
    screen = Screen.of(scan, 0, scan.picture(), Settings(), splits=False)
    return screen.showing(0, {}).blank_result(0)


def without_ruler(scan):
    """The scan's own ruler would contradict the scale that is made up for it."""
    bare = scan.copy()
    bare[:, :45] = 0
    return bare


def drawn_screens(split, fonts, count):
    random = Random(0)
    scans = [label for label in labels(split) if label.source == "barcelona"]
    scans = [label for label in scans if label.shapes or label.plane == "thorax"]
    for label in random.choices(scans, k=count):
        make, font = random.choice(list(MAKES)), random.choice(fonts)
        screen = random_screen(
            without_ruler(read(label.image).frame()), label.shapes, MAKES[make], font, random
        )
        zoom, quality = random.choice(WEAR)
        yield make, screen, zoom, quality, worn(screen.rgb(), zoom, quality)


def tally_of(screen, record, zoom):
    found = {value.quantity: value.value for value in record.printed}
    tally = Counter(values=len(screen.printed), calipers=len(screen.calipers), screens=1)
    tally["read"] = sum(found.get(name) == value for name, value in screen.printed.items())
    tally["unnamed"] = sum(
        value.quantity is None and value.value in screen.printed.values()
        for value in record.printed
    )
    tally["misread"] = len(record.printed) - tally["read"] - tally["unnamed"]
    for shape in screen.calipers.values():
        true = shape.transformed(resizing(zoom, zoom))
        near = (each for each in record.calipers if coincide(each.shape, true))
        tally["found"] += any(abs(each.px / length_px(true) - 1) <= WITHIN for each in near)
    tally["stray"] = len(record.calipers) - tally["found"]
    if record.mm_per_pixel:
        error = record.mm_per_pixel.x * zoom / screen.mm_per_pixel - 1
        tally["misscaled"] = record.scale_source == "screen-calipers" and abs(error) > WITHIN
    weeks, days = screen.banner_age.removeprefix("GA ").removesuffix("d").split("w")
    tally["dated"] = record.banner_age_days == 7 * int(weeks) + int(days)
    tally["misdated"] = record.banner_age_days is not None and not tally["dated"]
    return tally


def fonts_of(arguments):
    fonts = sorted(arguments.fonts.glob("*.[ot]tf")) if arguments.fonts else []
    return fonts + [DEJAVU / f"DejaVuSans{style}.ttf" for style in ("", "-Bold", "Mono")]


def drawn(arguments):
    fonts = fonts_of(arguments)
    tallies = {make: Counter() for make in (*MAKES, "All")}
    for make, screen, zoom, _, pixels in drawn_screens(arguments.split, fonts, arguments.screens):
        started = time.process_time()
        record = record_of(pixels)
        tally = tally_of(screen, record, zoom)
        tally["us"] = round(1e6 * (time.process_time() - started))
        tallies[make].update(tally)
        tallies["All"].update(tally)
    header = ("Drawn make", "Values read", "Misread", "Calipers within 2%", "Other calipers")
    header += ("Wrong scales", "Banner's age read", "Misread", "ms")
    rows = [
        (
            make,
            f"{t['read']} of {t['values']} ({t['read'] / t['values']:.1%})",
            t["misread"],
            f"{t['found']} of {t['calipers']} ({t['found'] / t['calipers']:.1%})",
            t["stray"],
            t["misscaled"],
            f"{t['dated'] / t['screens']:.0%}",
            t["misdated"],
            f"{t['us'] / t['screens'] / 1000:.0f}",
        )
        for make, t in tallies.items()
    ]
    show(header, [tuple(map(str, row)) for row in rows])


def real(arguments):
    with (LABELS / "printed.csv").open() as file:
        rows = list(csv.DictReader(file))
    pairs = [
        (
            [value.value for value in record_of(LABELS / row["image"]).printed],
            float(row["value_mm"]),
        )
        for row in rows
    ]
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


def least_ms(work, pixels, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work(pixels)
        times.append(time.process_time() - started)
    return 1000 * min(times)


def cost(arguments):
    """Of one core, with nothing remembered from other screens but the banner's lines."""
    random = Random(0)
    scans = [label for label in labels(arguments.split) if label.source in WITHOUT_MARKINGS]
    chosen = random.sample(scans, 80)
    frames = [read(label.image).frame() for label in chosen]
    whole = [DrawnScreen(frame).rgb()[..., 1].copy() for frame in frames[:30]]
    rows = []
    for title, sources in (
        ("A published scan, from its file", [label.image for label in chosen]),
        ("A whole screen without results, from memory", whole),
    ):
        with_ms, without_ms = [], []
        for source in sources:
            with_ms.append(least_ms(measure_unkept, source))
            with patch("fetometry.measuring.screens.read_markings", lambda *_: Markings()):
                without_ms.append(least_ms(measure_unkept, source))
        more_ms = np.mean(with_ms) - np.mean(without_ms)
        rows.append((title, f"{more_ms:.2f} ms, or {more_ms / np.mean(without_ms):.0%} more"))
    show(("Cost", "Result"), rows)


def measure_unkept(source):
    return Measurer(Settings()).results(source, GivenScale())


def names(arguments):
    """What RapidOCR still reads, once the text is blacked out. It needs `pip install rapidocr`."""
    from rapidocr import RapidOCR

    reader = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": 1})
    screens = drawn_screens(arguments.split, fonts_of(arguments), 12)
    frames = [read(pixels).frame() for *_, pixels in screens]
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
    parts = {part.__name__: part for part in (drawn, real, invented, cost, names)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--fonts", type=Path)
    parser.add_argument("--split", default="test")
    parser.add_argument("--screens", type=int, default=800)
    arguments = parser.parse_args()
    one_thread()
    for name in arguments.parts:
        parts[name](arguments)
