"""Made-up images that the network must refuse: documents, drawings, textures and photographs."""

from functools import cache

import cv2
import numpy as np

from fetometry.engines.augmenting import Rng, point, smooth_noise
from fetometry.engines.net.clutter import write_text
from fetometry.geometry import Frame


@cache
def _photographs() -> list[Frame]:
    from sklearn.datasets import load_sample_images

    return [
        np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)) for rgb in load_sample_images().images
    ]


def _document(rng: Rng, canvas: Frame) -> Frame:
    canvas[:] = paper = int(rng.choice([0, 30, 200, 235, 255]))
    for _ in range(rng.integers(1, 6)):
        x, y = point(rng, canvas)
        write_text(rng, canvas, (x // 2, y // 2), int(rng.integers(2, 18)), 255 * (paper < 128))
    return _drawing(rng, canvas, rng.integers(4))


def _drawing(rng: Rng, canvas: Frame, count: int | np.integer) -> Frame:
    for _ in range(count):
        grey, width = int(rng.integers(256)), int(rng.choice([-1, -1, 2, 5, 12]))
        start, end = point(rng, canvas), point(rng, canvas)
        kind = rng.integers(3)
        if kind == 0:
            centre = canvas.shape[1] // 4 + start[0] // 2, canvas.shape[0] // 4 + start[1] // 2
            axes = (rng.uniform(8, 190) * rng.uniform(0.6, 1, 2)).astype(int).tolist()
            cv2.ellipse(canvas, centre, axes, rng.uniform(0, 180), 0, 360, grey, width)
        elif kind == 1:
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
    return turned if rng.random() < 0.6 else 255 - turned


def not_ultrasound(rng: Rng, size: tuple[int, int]) -> Frame:
    canvas = np.zeros(size[::-1], np.uint8)
    kind = rng.integers(6)
    if kind == 0:
        return _document(rng, canvas)
    if kind == 1:
        return _drawing(rng, canvas, rng.integers(1, 6))
    if kind == 2:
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
