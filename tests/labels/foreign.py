"""Small folders in other people's layouts, written without any of our own code for them."""

import json
import math

import cv2
import numpy as np

from fetometry import Ellipse, Segment
from tests.support import phantom, save_png

SIZE = (800, 540)
HEAD = Ellipse(400.3, 260.6, 200, 150, 30)
FEMUR = Segment(250, 200, 550, 290)


def scan(path, plane="head", seed=0):
    return save_png(path, phantom(plane, seed).frame)


def filled(ellipse, value=255):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]] - np.array(ellipse.centre[::-1])[:, None, None]
    cos, sin = (turn(math.radians(ellipse.angle_deg)) for turn in (math.cos, math.sin))
    is_inside = np.hypot((x * cos + y * sin) / ellipse.a, (y * cos - x * sin) / ellipse.b) <= 1
    return is_inside.astype(np.uint8) * value


def outlined(ellipse, thickness=2):
    box = ellipse.centre, (2 * ellipse.a, 2 * ellipse.b), ellipse.angle_deg
    return cv2.ellipse(np.zeros(SIZE[::-1], np.uint8), box, 255, thickness)


def runs_of(pixels):
    changes = np.flatnonzero(np.diff(pixels.astype(bool), prepend=False))
    return np.diff([0, *changes, len(pixels)]).tolist()


def polygon(ellipse, count=24):
    return (ellipse.outline(count) + 0.5).ravel().tolist()


def write_hc18(root, names=("000_HC", "001_HC", "001_2HC"), mm_per_pixel=0.15):
    """With the test set beside it, whose scans have the same names and other scales."""
    rows = ["filename,pixel size(mm),head circumference (mm)"]
    for seed, name in enumerate(names):
        head = phantom("head", seed).shapes["head"]
        scan(root / "training_set" / f"{name}.png", seed=seed)
        save_png(root / "training_set" / f"{name}_Annotation.png", outlined(head))
        rows.append(f"{name}.png,{mm_per_pixel},{head.perimeter * mm_per_pixel:.2f}")
    (root / "training_set_pixel_size_and_HC.csv").write_text("\n".join(rows))
    scan(root / "test_set" / "000_HC.png", seed=5)
    (root / "test_set_pixel_size.csv").write_text("filename,pixel size(mm)\n000_HC.png,0.2\n")
    return root


def write_coco(path, annotations_by_name, categories=("head", "femur"), size=SIZE):
    images, annotations = [], []
    for number, (name, of_image) in enumerate(annotations_by_name.items()):
        images.append({"id": number, "file_name": name, "width": size[0], "height": size[1]})
        annotations += [{"image_id": number, "category_id": 1} | each for each in of_image]
    named = [{"id": number, "name": name} for number, name in enumerate(categories, start=1)]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": named}))
    return path


def write_cvat(path, shapes_by_name, subset=""):
    images = [
        f'<image id="0" name="{name}" subset="{subset}" width="800" height="540">{shapes}</image>'
        for name, shapes in shapes_by_name.items()
    ]
    path.write_text(
        '<?xml version="1.0" encoding="utf-8"?>\n'
        f"<annotations><version>1.1</version><meta/>{''.join(images)}</annotations>"
    )
    return path
