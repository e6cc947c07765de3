"""Made-up images that the network must refuse: documents, drawings, textures and photographs."""

from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, chance, drawn, point, smooth_noise
from fetometry.engines.net.training.clutter import write_text
from fetometry.model.geometry import Frame

_PAPERS_AND_INKS = {(0, 255): 1, (30, 255): 1, (200, 0): 1, (235, 0): 1, (255, 0): 1}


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
    for _ in range(count):
        grey, width = int(rng.integers(256)), int(rng.choice([-1, -1, 2, 5, 12]))
        start, end = point(rng, canvas), point(rng, canvas)
        kind = rng.choice(("oval", "box", "line"))
        if kind == "oval":
            centre = canvas.shape[1] // 4 + start[0] // 2, canvas.shape[0] // 4 + start[1] // 2
            axes = (rng.uniform(8, 190) * rng.uniform(0.6, 1, 2)).astype(int).tolist()
            cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, grey, width)
        elif kind == "box":
            cv2.rectangle(canvas, start, end, grey, width)
        else:
            cv2.line(canvas, start, end, grey, abs(width) + 1, cv2.LINE_AA)
    return canvas


def _texture(rng: Rng, canvas: Frame) -> Frame:
    field = sum(smooth_noise(rng, canvas, cells) for cells in rng.integers(2, 300, 2).tolist())
    return np.asarray(np.clip(rng.uniform(30, 200) + rng.uniform(5, 50) * field, 0, 255), np.uint8)


def _photograph(rng: Rng, canvas: Frame) -> Frame:
    photograph = _photographs()[rng.integers(2)]
    matrix = cv2.getRotationMatrix2D(point(rng, canvas), rng.uniform(0, 360), rng.uniform(0.5, 3))
    size = canvas.shape[::-1]
    turned = np.asarray(
        cv2.warpAffine(photograph, matrix, size, borderMode=cv2.BORDER_REFLECT), np.uint8
    )
    return turned if chance(rng, 0.6) else 255 - turned


def rendering(rng: Rng, size: tuple[int, int]) -> Frame:
    """A lit, lumpy surface, as a scanner draws a face in 3D."""
    canvas = np.zeros(size[::-1], np.uint8)
    x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in size))
    reach = (x / rng.uniform(0.35, 0.9)) ** 2 + (y / rng.uniform(0.55, 1.1)) ** 2
    height = np.sqrt(np.clip(1 - reach + 0.2 * smooth_noise(rng, canvas, 4), 0, None))
    for cells in (5, 11, 30):
        height += rng.uniform(0.1, 0.6) / cells * smooth_noise(rng, canvas, cells)
    height = np.maximum(height, 0.4 * smooth_noise(rng, canvas, 5) - rng.uniform(-0.1, 0.5))
    down, across = (slope * size[1] / 3 for slope in np.gradient(height))
    light_x, light_y = rng.normal(0, 0.5, 2)
    shade = (1 + light_x * across + light_y * down) / np.sqrt(1 + across**2 + down**2)
    lit = rng.uniform(130, 240) * shade * np.clip(rng.uniform(1.2, 4) * height, 0, 1)
    return np.asarray(np.clip(lit, 0, 255), np.uint8)


def with_trace(rng: Rng, scan: Frame) -> Frame:
    """A spectral Doppler or M-mode screen: a small scan above a trace over time."""
    rows, columns = scan.shape
    top = int(rows * rng.uniform(0.3, 0.55))
    beat = (np.arange(columns) / columns * rng.uniform(3, 12) + rng.random()) % 1
    pulse = (1 - np.exp(-beat * rng.uniform(8, 30))) * np.exp(-beat * rng.uniform(1.5, 5))
    depth = np.linspace(0, 1, rows - top)[:, None]
    if chance(rng, 0.75):  # Doppler. The other is M-mode.
        speed = (rng.uniform(0.5, 0.95) - depth)[:: rng.choice([1, 1, -1])]
        peak = rng.uniform(0.3, 0.7) * (pulse / pulse.max() + rng.uniform(0, 0.5))
        trace = np.where(speed > 0, rng.uniform(70, 220) * np.clip((peak - speed) * 25, 0, 1), 0)
    else:
        swing = rng.uniform(0.02, 0.1) * pulse * np.sin(depth * rng.uniform(4, 12))
        trace = scan[((depth + swing).clip(0, 1) * (rows - 1)).astype(int), columns // 2]
    screen = np.zeros_like(scan)
    screen[top:] = np.clip(trace * (1 + 0.3 * smooth_noise(rng, screen[top:], 110)), 0, 255)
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
    return np.asarray(cv2.blendLinear(parts[0], parts[1], blend, 1 - blend))
