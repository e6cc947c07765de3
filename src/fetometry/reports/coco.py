"""Results as a COCO file of instances."""

import json

import cv2
import numpy as np

from fetometry.model.anatomy import LINES, STRUCTURES
from fetometry.model.geometry import Segment, Shape
from fetometry.model.vocabulary import RESEARCH_NOTICE, VERSION, Verdict
from fetometry.reports.masks import CORNER_TO_CENTRE_PX, polygon_of
from fetometry.results import Result
from fetometry.serialising import Record

_USUAL_STRUCTURES = [name for names in STRUCTURES.values() for name in names]
_VISIBLE = 2
"""The flag of a keypoint that is marked and can be seen."""
_DECIMALS = 2


def _category(number: int, name: str) -> Record:
    category = {"id": number, "name": name, "supercategory": "fetus"}
    if name in LINES:
        return category | {"keypoints": ["end1", "end2"], "skeleton": [[1, 2]]}
    return category


def _geometry(shape: Shape, image_size: tuple[int, int]) -> Record:
    """COCO's polygons and boxes stay inside the image."""
    polygon = np.clip(polygon_of(shape) + CORNER_TO_CENTRE_PX, 0, image_size)
    corner, extent = polygon.min(axis=0), np.ptp(polygon, axis=0)
    geometry = {
        "segmentation": [polygon.ravel().round(_DECIMALS).tolist()],
        "bbox": np.concatenate([corner, extent]).round(_DECIMALS).tolist(),
        "area": round(cv2.contourArea(polygon.astype(np.float32)), _DECIMALS),
        "iscrowd": 0,
    }
    if not isinstance(shape, Segment):
        return geometry
    (x1, y1), (x2, y2) = (shape.ends + CORNER_TO_CENTRE_PX).round(_DECIMALS).tolist()
    return geometry | {"keypoints": [x1, y1, _VISIBLE, x2, y2, _VISIBLE], "num_keypoints": 2}


class CocoDocument:
    """Each entry is kept as its text, which takes a tenth of the memory."""

    def __init__(self) -> None:
        self._images: list[str] = []
        self._annotations: list[str] = []
        self._structures = list(_USUAL_STRUCTURES)
        self._model: str | None = None

    def _category_id(self, structure: str) -> int:
        """A structure that only the user's own model finds comes after the usual ones."""
        if structure not in self._structures:
            self._structures.append(structure)
        return self._structures.index(structure) + 1

    def add_image(self, file_name: str, results: list[Result]) -> None:
        """The results of one frame. An image that was refused is listed with no annotation."""
        first = results[0]
        image_id = len(self._images) + 1
        assert first.image_size
        width, height = first.image_size
        image = {"id": image_id, "file_name": file_name, "width": width, "height": height}
        refusals = [result.reason for result in results if result.reason]
        self._images.append(json.dumps(image | {"frame": first.frame, "refusals": refusals}))
        self._model = first.model
        for result in results:
            for name, shape in result.best_shapes.items():
                annotation = {
                    "id": len(self._annotations) + 1,
                    "image_id": image_id,
                    "category_id": self._category_id(name),
                    **_geometry(shape, first.image_size),
                    **_standing(result),
                }
                self._annotations.append(json.dumps(annotation))

    def encoded(self) -> bytes:
        info = {"description": RESEARCH_NOTICE, "version": VERSION, "model": self._model}
        categories = [_category(self._category_id(name), name) for name in self._structures]
        lists = {
            "licenses": [],
            "categories": [json.dumps(category) for category in categories],
            "images": self._images,
            "annotations": self._annotations,
        }
        members = [f'"info": {json.dumps(info)}']
        for key, lines in lists.items():
            entries = ",\n".join(lines)
            members.append(f'"{key}": [\n{entries}\n]')
        text = "{" + ",\n".join(members) + "}\n"
        return text.encode()


def _standing(result: Result) -> Record:
    """A forced guess scores 0, so that any threshold on the score leaves it out."""
    is_forced = result.forced is not None
    score = 1.0 if result.confidence is None else result.confidence
    attributes = {
        "forced": is_forced,
        "doubtful": result.doubtful,
        "model_labelled": result.review != Verdict.CORRECTED,
    }
    return {"score": 0.0 if is_forced else score, "attributes": attributes}
