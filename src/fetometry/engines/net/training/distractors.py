"""Made-up images that the network must refuse: documents, drawings, textures and photographs."""

from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, drawn, point, smooth_noise
from fetometry.engines.net.training.clutter import write_text
from fetometry.engines.net.training.scenes import as_frame
from fetometry.model.geometry import Floats, Frame

_PAPERS_AND_INKS = {(0, 255): 1, (30, 255): 1, (200, 0): 1, (235, 0): 1, (255, 0): 1}
"""The greys of a document's paper and ink, each pair as likely as the others."""
_PEN_WIDTHS_PX = (cv2.FILLED, cv2.FILLED, 2, 5, 12)


@cache
def _photographs() -> list[Frame]:
    from sklearn.datasets import load_sample_images

    return [
        np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in load_sample_images().images
    ]


def _document(rng: Rng, canvas: Frame) -> Frame:
    paper, ink = drawn(rng, _PAPERS_AND_INKS)
    canvas[:] = paper
    for _ in range(rng.integers(1, 6)):
        x, y = point(rng, canvas)
        write_text(rng, canvas, (x // 2, y // 2), int(rng.integers(2, 18)), ink)
    return _drawing(rng, canvas, rng.integers(4))


def _drawing(rng: Rng, canvas: Frame, count: int | np.integer) -> Frame:
    """The canvas with so many ovals, boxes and lines on it."""
    rows, columns = canvas.shape
    for _ in range(count):
        grey = int(rng.integers(256))
        width = int(rng.choice(_PEN_WIDTHS_PX))
        start, end = point(rng, canvas), point(rng, canvas)
        kind = rng.choice(("oval", "box", "line"))
        if kind == "oval":
            x, y = start
            centre = columns // 4 + x // 2, rows // 4 + y // 2  # In the middle, as a head would be.
            axes = (rng.uniform(8, 190) * rng.uniform(0.6, 1, 2)).astype(int).tolist()
            cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, grey, width)
        elif kind == "box":
            cv2.rectangle(canvas, start, end, grey, width)
        else:
            cv2.line(canvas, start, end, grey, abs(width) + 1, cv2.LINE_AA)
    return canvas


def _texture(rng: Rng, canvas: Frame) -> Frame:
    first_cells, second_cells = rng.integers(2, 300, 2).tolist()
    noise = smooth_noise(rng, canvas, first_cells) + smooth_noise(rng, canvas, second_cells)
    grey = rng.uniform(30, 200)
    contrast = rng.uniform(5, 50)
    return as_frame(grey + contrast * noise)


def _photograph(rng: Rng, canvas: Frame) -> Frame:
    photographs = _photographs()
    photograph = photographs[rng.integers(len(photographs))]
    matrix = cv2.getRotationMatrix2D(
        center=point(rng, canvas), angle=rng.uniform(0, 360), scale=rng.uniform(0.5, 3)
    )
    size = canvas.shape[::-1]
    turned = np.asarray(
        cv2.warpAffine(photograph, matrix, size, borderMode=cv2.BORDER_REFLECT), np.uint8
    )
    return turned if chance(rng, 0.6) else 255 - turned


def _lumpy_dome(rng: Rng, size: tuple[int, int]) -> Floats:
    """The height of a surface at each pixel, from 0 to about 1."""
    columns, rows = size
    canvas = np.zeros((rows, columns), np.uint8)
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    half_width = rng.uniform(0.35, 0.9)
    half_height = rng.uniform(0.55, 1.1)
    squared_radius = (x / half_width) ** 2 + (y / half_height) ** 2
    dome = np.sqrt(np.clip(1 - squared_radius + 0.2 * smooth_noise(rng, canvas, 4), 0, None))
    for cells in (5, 11, 30):  # Finer lumps are lower.
        dome += rng.uniform(0.1, 0.6) / cells * smooth_noise(rng, canvas, cells)
    ground = 0.4 * smooth_noise(rng, canvas, 5) - rng.uniform(-0.1, 0.5)
    return np.asarray(np.maximum(dome, ground))


def rendering(rng: Rng, size: tuple[int, int]) -> Frame:
    """A lit, lumpy surface, as a scanner draws a face in 3D."""
    _, rows = size
    height = _lumpy_dome(rng, size)
    slope_y, slope_x = (slope * rows / 3 for slope in np.gradient(height))
    light_x, light_y = rng.normal(0, 0.5, 2)
    shade = (1 + light_x * slope_x + light_y * slope_y) / np.sqrt(1 + slope_x**2 + slope_y**2)
    grey = rng.uniform(130, 240)
    nearness = np.clip(rng.uniform(1.2, 4) * height, 0, 1)  # What lies far back is dark.
    return as_frame(grey * shade * nearness)


def _heartbeats(rng: Rng, columns: int) -> Floats:
    """A pulse for each column of a trace, which rises fast and falls slowly."""
    beat_count = rng.uniform(3, 12)
    phase = (np.arange(columns) / columns * beat_count + rng.random()) % 1
    rise = 1 - np.exp(-phase * rng.uniform(8, 30))
    fall = np.exp(-phase * rng.uniform(1.5, 5))
    return np.asarray(rise * fall)


def _doppler_trace(rng: Rng, pulse: Floats, depth: Floats) -> Floats:
    baseline = rng.uniform(0.5, 0.95)
    direction = rng.choice([1, 1, -1])  # Some are upside down.
    velocity = (baseline - depth)[::direction]
    envelope = rng.uniform(0.3, 0.7) * (pulse / pulse.max() + rng.uniform(0, 0.5))
    grey = rng.uniform(70, 220)
    under_envelope = np.clip((envelope - velocity) * 25, 0, 1)
    return np.where(velocity > 0, grey * under_envelope, 0)


def _m_mode_trace(rng: Rng, scan: Frame, pulse: Floats, depth: Floats) -> Frame:
    """The scan's middle column, moving with each beat."""
    rows, columns = scan.shape
    swing = rng.uniform(0.02, 0.1) * pulse * np.sin(depth * rng.uniform(4, 12))
    from_rows = ((depth + swing).clip(0, 1) * (rows - 1)).astype(int)
    return np.asarray(scan[from_rows, columns // 2])


def with_trace(rng: Rng, scan: Frame) -> Frame:
    """A spectral Doppler or M-mode screen: a small scan above a trace over time."""
    rows, columns = scan.shape
    top = int(rows * rng.uniform(0.3, 0.55))
    pulse = _heartbeats(rng, columns)
    depth = np.linspace(0, 1, rows - top)[:, None]
    is_doppler = chance(rng, 0.75)
    trace = (
        _doppler_trace(rng, pulse, depth) if is_doppler else _m_mode_trace(rng, scan, pulse, depth)
    )
    screen = np.zeros_like(scan)
    grain = 1 + 0.3 * smooth_noise(rng, screen[top:], 110)
    screen[top:] = np.clip(trace * grain, 0, 255)

    width = columns * top // rows
    left = int(rng.uniform(0.25, 0.75) * (columns - width))
    screen[:top, left : left + width] = cv2.resize(scan, (width, top), interpolation=cv2.INTER_AREA)
    return screen


def not_ultrasound(rng: Rng, size: tuple[int, int]) -> Frame:
    canvas = np.zeros(size[::-1], np.uint8)
    kind = drawn(rng, {"document": 1, "drawing": 1, "texture": 1, "photograph": 3})
    if kind == "document":
        return _document(rng, canvas)
    if kind == "drawing":
        return _drawing(rng, canvas, rng.integers(1, 6))
    if kind == "texture":
        return _drawing(rng, _texture(rng, canvas), rng.choice([0, 0, 3, 40]))
    return _drawing(rng, _photograph(rng, canvas), rng.choice([0, 0, 2]))


def scrambled(rng: Rng, scan: Frame, other: Frame) -> Frame:
    """Real ultrasound texture with no standard view left in it."""
    rows, columns = scan.shape
    x, y = np.meshgrid(np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32))
    blend = np.clip(0.5 + 2 * smooth_noise(rng, scan, 4), 0, 1)
    parts = []
    for image in (scan, other):
        shift_x, shift_y = rng.uniform(-0.5, 0.5, 2).tolist()
        from_x = x + columns * (shift_x + 0.09 * smooth_noise(rng, scan, 4))
        from_y = y + rows * (shift_y + 0.09 * smooth_noise(rng, scan, 4))
        parts.append(cv2.remap(image, from_x, from_y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT))
    first, second = parts
    return np.asarray(cv2.blendLinear(first, second, blend, 1 - blend))
