"""How long `LiveClip.add` takes over each frame: `python -m benchmarks.live`."""

import time
from itertools import repeat

import cv2
import numpy as np

from benchmarks.common import labels, one_thread, show
from fetometry import LiveClip, measure, read

SCANS_OF_EACH_VIEW, FRAMES_OF_EACH_SCAN = 6, 32
SIZE = 800, 600
BUDGET_MS = 20


def frames_of(label, random):
    """A test scan that drifts, with new noise in every frame. One with calipers is frozen."""
    still = cv2.resize(read(label.image).frame(), SIZE, interpolation=cv2.INTER_AREA)
    if any(result.calipers or result.printed for result in measure(still)):
        yield from repeat(still, FRAMES_OF_EACH_SCAN)
        return
    for number in range(FRAMES_OF_EACH_SCAN):
        shift = np.array([[1, 0, 6 * np.sin(number / 7)], [0, 1, 4 * np.cos(number / 9)]])
        gain = random.normal(1, 0.04, still.shape).astype(np.float32)
        yield cv2.convertScaleAbs(cv2.warpAffine(still, shift, SIZE) * gain)


def milliseconds_of_each_frame(scans):
    clip, random, taken_ms = LiveClip(), np.random.default_rng(0), []
    for label in scans:
        for frame in frames_of(label, random):
            started = time.process_time()
            clip.add(frame)
            taken_ms.append(1e3 * (time.process_time() - started))
    return np.array(taken_ms)


def row(name, taken_ms):
    figures = taken_ms.mean(), *np.percentile(taken_ms, (50, 95, 100))
    return name, *(f"{ms:.1f}" for ms in figures), f"{(taken_ms <= BUDGET_MS).mean():.0%}"


def main():
    one_thread()
    cv2.setNumThreads(0)
    tested = labels("test", "barcelona")
    milliseconds_of_each_frame(tested[:1])  # The models load.
    by_view = {}
    for view in ("head", "abdomen", "femur", "thorax", "other"):
        scans = [label for label in tested if label.plane == view]
        evenly_spread = scans[:: len(scans) // SCANS_OF_EACH_VIEW][:SCANS_OF_EACH_VIEW]
        by_view[view] = milliseconds_of_each_frame(evenly_spread)
    by_view["all"] = np.concatenate(list(by_view.values()))
    header = "CPU ms a frame", "Mean", "Median", "95th", "Slowest", f"Within {BUDGET_MS} ms"
    show(header, [row(*each) for each in by_view.items()])


if __name__ == "__main__":
    main()
