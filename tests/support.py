"""What the tests and benchmarks share."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from datetime import date
from functools import cache
from pathlib import Path

import av
import numpy as np
import pydicom
import pytest
from PIL import Image

from fetometry import Measurement, Result
from fetometry.demo.phantom_dicom import phantom_dataset, region
from fetometry.engines.resampling import rescaled
from fetometry.model.anatomy import PLANE_OF
from fetometry.model.biometry import biometry
from fetometry.model.geometry import Box, Scale, affine, chained
from fetometry.scans.phantoms import simulate
from fetometry.scans.reading import read

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
SCALE = Scale(0.15, 0.15)
COMMAND = [sys.executable, "-m", "fetometry"]
phantom = cache(simulate)


def _needs(is_there, what):
    return pytest.mark.skipif(not is_there and not os.environ.get("CI"), reason=f"needs {what}")


needs_shared = _needs(SHARED.is_dir(), "../shared")


def needs_module(name):
    return _needs(importlib.util.find_spec(name), name)


def needs_program(name):
    return _needs(shutil.which(name), name)


def run(*arguments, status=0, **options):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def records(*arguments, status=0):
    return [
        json.loads(line)
        for line in run("measure", *arguments, "--jsonl", "-", status=status).stdout.splitlines()
    ]


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(is_true, timeout_s=90):
    deadline = time.monotonic() + timeout_s
    while not (outcome := is_true()):
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)
    return outcome


def true_px(plane, measure, seed=0):
    return biometry(phantom(plane, seed).shapes)[measure]


def finding(name, mm, margin=0.03, **fields):
    """The result of a scan that gave one length."""
    fields = {
        "source": f"{name}-{mm}.png",
        "plane": PLANE_OF[name],
        "mm_per_pixel": Scale(0.1, 0.1),
    } | fields
    return Result(measurements={name: Measurement(mm * 10, mm, margin=margin)}, **fields)


def save_png(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(frame).save(path, "PNG", compress_level=1)
    return path


def save_video(path, frames, codec="libx264", container=None):
    with av.open(str(path), "w", format=container) as output:
        stream = output.add_stream(codec, 25, {"preset": "ultrafast"} if codec == "libx264" else {})
        encoder = stream.codec_context
        encoder.pix_fmt, encoder.bit_rate = "yuvj420p" if codec == "mjpeg" else "yuv420p", 8_000_000
        for index, frame in enumerate(frames):
            if index == 0:
                encoder.height, encoder.width = frame.shape[:2]
            pixels = "gray" if frame.ndim == 2 else "rgb24"
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, pixels)))
        output.mux(stream.encode())
    return path


def dicom(frames, regions=None, study="1.2.3", **elements):
    """A phantom as a dataset, by default with one region over the whole image."""
    if regions is None:
        regions = [region(Box(0, 0, *frames.shape[::-1][:2]), SCALE)]
    dataset = phantom_dataset(frames, regions, study, date(2026, 6, 15))
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def save_dicom(path, dataset):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def pasted(frame, screen_name, mm_per_pixel, aspect=1.0):
    """A scan in the last pane of a real scanner's screen and header, and the map into it."""
    path = SHARED / "dicom" / f"{screen_name}.dcm"
    dataset, scan = pydicom.dcmread(path), read(path)
    screen, box = scan.frame().copy(), scan.panes[-1].box
    pane = box.crop(screen)
    zoom = min(pane.shape[1] / frame.shape[1], pane.shape[0] * aspect / frame.shape[0])
    shrunk, matrix = rescaled(frame, zoom, zoom / aspect)
    top, left = (np.subtract(pane.shape, shrunk.shape) // 2).tolist()
    screen[box.top : box.bottom] = 0  # With the ruler, which would contradict the new scale.
    pane[top : top + len(shrunk), left : left + shrunk.shape[1]] = shrunk
    for item in dataset.SequenceOfUltrasoundRegions:
        if (item.RegionLocationMinX0, item.RegionLocationMinY0) == (box.left, box.top):
            item.PhysicalDeltaX, item.PhysicalDeltaY = (
                mm_per_pixel / 10 / np.diag(matrix)
            ).tolist()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    del dataset.PixelData
    dataset.set_pixel_data(screen, "MONOCHROME2", 8)
    return dataset, chained(matrix, affine(1, 1, box.left + left, box.top + top))


def as_candidates(monkeypatch, frame):
    """Raise the default model's limit for a frame's view, so that the frame just misses it."""
    from dataclasses import replace

    from fetometry.engines.loading import load_engine

    engine = load_engine()
    found = next(engine.findings(frame, None))
    raised = replace(
        engine.model.limits(found.plane),
        least_evidence=found.evidence + 1,
        sure_evidence=found.evidence + 2,
    )
    monkeypatch.setitem(engine.model.tuning.limits, found.plane, raised)


def without_site_margins(monkeypatch):
    """Leave in the default model's intervals only what comes from the outline itself."""
    from dataclasses import replace

    from fetometry.engines.loading import load_engine

    model = load_engine().model
    monkeypatch.setattr(model, "tuning", replace(model.tuning, site_margins={}))
