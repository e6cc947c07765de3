"""How far the default engine's lengths move when a test scan is disturbed."""

import cv2
import numpy as np

from benchmarks.common import labels, show
from fetometry import measure, read
from fetometry.model.geometry import Segment
from fetometry.parallel import thread_map

LENGTHS = ("HC", "BPD", "AC", "FL")


def with_calipers(frame, shape, size=1.0):
    """A dotted outline with crosses, and text. These are drawn otherwise than in training."""
    marked = frame.copy()
    outline = shape.centre + size * (
        shape.outline(24 if isinstance(shape, Segment) else 80) - shape.centre
    )
    points = outline.round().astype(int).tolist()
    for point in points:
        cv2.circle(marked, point, 1, 255, -1)
    for point in points[::23] if isinstance(shape, Segment) else points[::20]:
        cv2.drawMarker(marked, point, 255, cv2.MARKER_CROSS, 16, 2)
    for line, text in enumerate(("Gn 4  C6 M7", "GA 20w1d 43.0%")):
        cv2.putText(
            marked,
            text,
            (frame.shape[1] - 230, frame.shape[0] - 50 + 26 * line),
            cv2.FONT_HERSHEY_DUPLEX,
            0.7,
            255,
        )
    return marked


def in_screen(frame, _):
    extra_y, extra_x = (round(side * (2**0.5 - 1)) for side in frame.shape)
    screen = np.pad(frame, ((extra_y * 2 // 3, extra_y // 3), (extra_x // 3, extra_x * 2 // 3)))
    screen[:30] = 60
    return cv2.putText(
        screen, "General Hospital  OB  C5-2  MI 1.1", (20, 22), cv2.FONT_HERSHEY_DUPLEX, 0.6, 230
    )


# Each disturbance, and the factor by which it changes lengths.
DISTURBANCES = {
    "Flipped left to right": (lambda frame, _: frame[:, ::-1], 1),
    "Flipped top to bottom": (lambda frame, _: frame[::-1], 1),
    "Halved": (
        lambda frame, _: cv2.resize(frame, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        0.5,
    ),
    "Doubled": (lambda frame, _: cv2.resize(frame, None, fx=2, fy=2), 2),
    "JPEG at quality 70": (
        lambda frame, _: cv2.imencode(".jpg", frame, (cv2.IMWRITE_JPEG_QUALITY, 70))[1].tobytes(),
        1,
    ),
    "Calipers and text": (with_calipers, 1),
    "Calipers 8% too large": (lambda frame, shape: with_calipers(frame, shape, 1.08), 1),
    "Calipers 8% too small": (lambda frame, shape: with_calipers(frame, shape, 0.92), 1),
    "In a screen of twice the area": (in_screen, 1),
}


def changes_percent(label):
    frame, shape = read(label.image).frame(), next(iter(label.shapes.values()))
    before = measure(frame)[0].measurements
    changes = np.full((len(DISTURBANCES), len(LENGTHS)), np.nan)
    for row, (disturb, zoom) in enumerate(DISTURBANCES.values()):
        after = measure(disturb(frame, shape))[0].measurements
        for column, name in enumerate(LENGTHS):
            if name in before and name in after:
                changes[row, column] = 100 * (after[name].px / zoom / before[name].px - 1)
    return changes if before else None


if __name__ == "__main__":
    chosen = [label for label in labels("test") if label.shapes and label.plane != "thorax"]
    changes = np.array([each for each in thread_map(changes_percent, chosen) if each is not None])
    rows = []
    for name, table in zip(DISTURBANCES, changes.transpose(1, 0, 2), strict=True):
        means = *np.nanmean(np.abs(table), 0), np.nanmean(np.abs(table))
        rows.append(
            (
                name,
                *(f"{mean:.2f}" for mean in means),
                f"{np.nanmean(table):+.2f}",
                f"{np.isnan(table).all(1).mean():.1%}",
            )
        )
    show(
        (f"Mean change in %, {len(changes)} scans", *LENGTHS, "All", "Signed", "Newly refused"),
        rows,
    )
