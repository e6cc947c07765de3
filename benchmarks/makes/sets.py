"""The two sets of screens."""

from collections import defaultdict
from random import Random

from benchmarks.common import labels
from benchmarks.makes.manner import read_manners
from benchmarks.makes.screen import made_screen
from fetometry import read
from fetometry.measuring.screens import Screen
from fetometry.model.geometry import affine, transformed
from fetometry.screens.training.pens import worn
from fetometry.settings import Settings

SPLITS = {"tuned": "train", "held_back": "test"}
"""The scans on which each set is drawn."""
WEAR = ((1, None), (1, None), (1, 90), (1, 75), (1, 50), (0.75, 85), (1.5, 85))
"""Zoom, and JPEG quality."""
_RULER_PX, _SETTINGS_SHARE = 45, 0.86


def screens(which, fonts, numbers, has_results=True):
    """Each screen follows from its number alone."""
    manners = read_manners(which)
    by_plane = defaultdict(list)
    for label in labels(SPLITS[which], "barcelona"):
        if label.shapes or label.plane == "thorax":
            by_plane[label.plane].append(label)
    for number in numbers:
        random, make = Random(number), list(manners)[number % len(manners)]
        label = random.choice(by_plane[random.choice(sorted(by_plane))])
        # The scan's own ruler would contradict the scale that is made up for it.
        scan = read(label.image).frame()[:, _RULER_PX:].copy()
        scan[: len(scan) // 3, round(_SETTINGS_SHARE * scan.shape[1]) :] = 0
        shapes = transformed(label.shapes, affine(1, 1, -_RULER_PX))
        made = made_screen(scan, shapes, manners[make], random.choice(fonts), random, has_results)
        zoom, quality = random.choice(WEAR)
        yield make, made, zoom, worn(made.rgb, zoom, quality)


def record_of(source):
    """What the screen alone gives, without the engine's help."""
    scan = read(source)
    screen = Screen.of(scan, 0, scan.picture(), Settings(), splits=False)
    return screen.showing(0, {}).blank_result(0)
