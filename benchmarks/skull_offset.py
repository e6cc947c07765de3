"""Where each source's head labels lie on the skull in the train split, by grey profiles."""

import cv2
import numpy as np

from benchmarks.common import labels, show
from fetometry import read

OFFSETS = np.linspace(-0.12, 0.12, 97)
ARCS = {"b": np.r_[14:23, 50:59], "a": np.r_[0:5, 32:41, 68:72]}


def bone_offsets(label):
    """From the label out to the bone's brightest point and to its outer edge, as shares of b."""
    head, frame = label.shapes["head"], read(label.image).frame().astype(np.float32)
    rings = np.array([head.grown(offset * head.b).outline(72) for offset in OFFSETS], np.float32)
    profiles = cv2.remap(frame, rings, None, cv2.INTER_LINEAR)
    for arc in ARCS.values():
        profile = profiles[:, arc].mean(1)
        outward = profile[profile.argmax() :]
        yield OFFSETS[profile.argmax()]
        yield OFFSETS[profile.argmax() + np.argmax(outward <= (outward[0] + outward.min()) / 2)]


if __name__ == "__main__":
    medians = {
        source: np.median(
            [
                list(bone_offsets(label))
                for label in labels("train", source)
                if "head" in label.shapes
            ],
            0,
        )
        for source in ("hc18", "barcelona")
    }
    medians["difference"] = medians["barcelona"] - medians["hc18"]
    header = ("% of b", *(f"{part} along {axis}" for axis in ARCS for part in ("Peak", "Edge")))
    show(
        header, [(name, *(f"{100 * share:+.1f}" for share in row)) for name, row in medians.items()]
    )
