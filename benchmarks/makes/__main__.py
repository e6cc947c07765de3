"""Reading drawn screens of many makes.

    python -m benchmarks.makes tuned|held_back FONTS [--screens N] [--seed N]

The tuned makes are drawn on train scans, and the held-back ones on test scans. FONTS is a folder
of TrueType or OpenType fonts.
"""

import argparse
import math
import time
from collections import Counter, defaultdict
from pathlib import Path

from benchmarks.common import one_thread, show
from benchmarks.makes.sets import SPLITS, record_of, screens
from fetometry.measuring.pairing import coincide
from fetometry.model.geometry import resizing

WITHIN = 0.02


def tally_of(made, record, zoom):
    tally, unread = Counter(values=len(made.printed), screens=1), list(made.printed)
    for value in record.printed:
        alike = [each for each in unread if math.isclose(each[1], value.value, abs_tol=1e-3)]
        named = [each for each in alike if each[0] == value.quantity]
        if named:
            tally["read"] += 1
            unread.remove(named[0])
        elif not alike or value.quantity:
            tally["misread"] += 1
    for shape, px in made.calipers:
        true = shape.transformed(resizing(zoom, zoom))
        near = (each for each in record.calipers if coincide(each.shape, true))
        # A pixel is more than 2% of a nuchal translucency.
        tally["found"] += any(
            abs(each.px - zoom * px) <= max(1, WITHIN * zoom * px) for each in near
        )
    tally["calipers"], tally["stray"] = len(made.calipers), len(record.calipers) - tally["found"]
    if record.scale_source == "screen-calipers":
        tally["scaled"] = 1
        tally["misscaled"] = abs(record.mm_per_pixel.x * zoom / made.mm_per_pixel - 1) > 2 * WITHIN
    tally["banners"] = made.banner_age_days is not None
    if record.banner_age_days:
        tally["dated" if record.banner_age_days == made.banner_age_days else "misdated"] = 1
    return tally


def show_tallies(tallies):
    def of(tally, part, whole):
        return f"{tally[part]:,} of {tally[whole]:,} ({tally[part] / max(1, tally[whole]):.1%})"

    header = ("Make", "Values read", "Misread", "Calipers within 2%", "Other calipers")
    header += ("Scales over 4% off", "Banner's age read", "Misread", "ms")
    rows = [
        (
            *(make, of(tally, "read", "values"), tally["misread"]),
            *(of(tally, "found", "calipers"), tally["stray"]),
            f"{tally['misscaled']} of {tally['scaled']}",
            *(of(tally, "dated", "banners"), tally["misdated"]),
            round(tally["us"] / tally["screens"] / 1000),
        )
        for make, tally in {**tallies, "All": sum(tallies.values(), Counter())}.items()
    ]
    show(header, [tuple(map(str, row)) for row in rows])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=SPLITS)
    parser.add_argument("fonts", type=Path)
    parser.add_argument("--screens", type=int, default=800)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    one_thread()
    fonts = sorted(arguments.fonts.glob("*.[ot]tf"))
    numbers = range(arguments.seed, arguments.seed + arguments.screens)
    tallies = defaultdict(Counter)
    for make, made, zoom, pixels in screens(arguments.which, fonts, numbers):
        started = time.process_time()
        record = record_of(pixels)
        tallies[make]["us"] += round(1e6 * (time.process_time() - started))
        tallies[make].update(tally_of(made, record, zoom))
    show_tallies(tallies)


if __name__ == "__main__":
    main()
