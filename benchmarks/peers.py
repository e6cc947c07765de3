"""Each engine against its peer, timed in the same run."""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import cv2
import numpy as np
from scipy import fft

from benchmarks.common import command_seconds, seconds, show, watched
from fetometry import measure
from fetometry.engines.invariant import Descriptor, basis, dense_descriptor
from fetometry.engines.loading import load_engine
from tests.engines import numpy_oracle
from tests.support import COMMAND

_FOLDER_SCANS = 5000


def hrnet_seconds():
    """BiometryNet's network: HRNet-W18's four streams, joined into two heat maps."""
    import timm
    import torch
    from torch import nn

    streams = timm.create_model("hrnet_w18", features_only=True, feature_location="").eval()
    head = nn.Sequential(
        nn.Conv2d(270, 270, 1), nn.BatchNorm2d(270), nn.ReLU(), nn.Conv2d(270, 2, 1)
    ).eval()
    image = torch.rand(1, 3, 256, 256)

    @torch.inference_mode()
    def forward():
        return head(
            torch.cat(
                [nn.functional.interpolate(x, 64, mode="bilinear") for x in streams(image)[1:]], 1
            )
        )

    return seconds(forward, 25)


def net(inputs):
    archive = inputs.archive(_FOLDER_SCANS)
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # PyTorch's threads end with it.
        peer_s = apart.submit(hrnet_seconds).result()
    rows = [("HRNet-W18, one pass at 256x256", f"{1e3 * peer_s:.1f}", "1.0", "")]
    for name, extra in (
        ("to records", ()),
        ("with overlays", ("--overlays", inputs.folder / "drawn")),
    ):
        taken_s, peak_mb = watched(
            *COMMAND, "measure", archive, "--jsonl", inputs.folder / f"{name}.jsonl", *extra
        )
        each_s = taken_s / _FOLDER_SCANS
        rows.append(
            (
                f"5,000 PNG files {name}",
                f"{1e3 * each_s:.2f}",
                f"{peer_s / each_s:.1f}",
                f"{peak_mb:.0f}",
            )
        )
    show(("Default engine", "ms a scan", "Times HRNet's speed", "Peak MB"), rows)


def yardstick_seconds():
    array = np.random.default_rng(0).random((540, 800)).astype(np.complex64)
    return seconds(lambda: fft.ifft2(array, workers=1), 50)


def cpbt(inputs):
    def each_seconds(detector, frames, repeats, *classify):
        total_s = seconds(lambda: [detector.detect(f, *classify) for f in frames], repeats)
        return total_s / len(frames)

    rows, yardstick_s = [], yardstick_seconds()
    for plane, detector in load_engine("cpbt").detectors.items():
        frames = inputs.frames(plane)
        ours_s = each_seconds(detector, frames, 5)
        plain_s = each_seconds(detector, frames, 1, numpy_oracle.posteriors)
        figures = 1e3 * ours_s, ours_s / yardstick_s, 1e3 * plain_s, plain_s / ours_s
        rows.append((plane, *(f"{figure:.1f}" for figure in figures)))
    show(("cpbt detection", "ms a scan", "Yardsticks", "Plain NumPy, ms", "Times as fast"), rows)


def invariant(inputs):
    frame = cv2.resize(inputs.frames("heart")[0], (800, 540))
    yardstick_s = yardstick_seconds()

    def set_up():
        basis._basis.cache_clear()
        Descriptor().bank(frame.shape, 60)

    last = dense_descriptor(frame, 60)
    work = {
        "88 dense MGOF features": lambda: dense_descriptor(frame, 60),
        "The same, into the last frame's array": lambda: dense_descriptor(frame, 60, out=last),
        "Their set-up, once for each frame size": set_up,
        "Whole detection, all sizes": lambda: measure(frame, engine="invariant"),
    }
    times = {"The yardstick": yardstick_s} | {name: seconds(job, 15) for name, job in work.items()}
    clip = np.stack([np.roll(frame, shift_px, axis=1) for shift_px in range(60)])
    clip_s = seconds(lambda: measure(clip, engine="invariant"))
    times["Each frame of a clip, following the heart"] = clip_s / len(clip)
    show(
        ("invariant, 800x540", "ms", "Yardsticks"),
        [(n, f"{1e3 * s:.1f}", f"{s / yardstick_s:.1f}") for n, s in times.items()],
    )


def start(inputs):
    commands = {
        'python -c "import numpy"': (sys.executable, "-c", "import numpy"),
        "--help": (*COMMAND, "--help"),
        "measure, one PNG": (*COMMAND, "measure", inputs.still()),
        "measure, one DICOM": (*COMMAND, "measure", next(inputs.encodings())[1]),
    }
    times = [command_seconds(*command) for command in commands.values()]
    show(
        ("From a cold start", "ms", "Times NumPy's import"),
        [
            (n, f"{1e3 * s:.0f}", f"{s / times[0]:.1f}")
            for n, s in zip(commands, times, strict=True)
        ],
    )
