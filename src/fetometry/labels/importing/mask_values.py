"""A mask file's pixels, as one region for each of its values."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from fetometry.labels.importing.tracing import ImageSize, Mask, UnusableLabel
from fetometry.reports.masks import is_our_mask
from fetometry.scans.grey import WHITE

_MOST_CLASSES = 16
"""More values than this come from smoothing, as a JPEG's do, and are all of one region."""
_LABEL_MAP = "labelmap.txt"
_LABEL_MAP_LINE = re.compile(r"^([^#:\n][^:\n]*):(\d+),(\d+),(\d+)", re.MULTILINE)
_PLACE_VALUES = np.array([1 << 16, 1 << 8, 1], np.uint32)
"""They pack red, green and blue into one number, as in 0xRRGGBB."""
_GREY_STEP = 0x010101
"""A packed colour is grey if it is a multiple of this."""


@dataclass(frozen=True, slots=True)
class Regions:
    size: ImageSize
    masks: dict[str, Mask]
    """By value: a grey level, a palette's index, or a colour such as #ff0000."""
    colours: dict[str, str]
    """The colour in which each value is shown."""
    is_by_model: bool

    def joined(self, structures: Mapping[str, str | None]) -> dict[str, Mask]:
        """By structure, given that of each value. A heart hides part of its own chest."""
        parts = defaultdict(list)
        for value, structure in structures.items():
            if structure:
                parts[structure].append(self.masks[value])
        if "thorax" in parts:
            parts["thorax"] += parts.get("heart", [])
        return {structure: np.logical_or.reduce(masks) for structure, masks in parts.items()}


def _colour(red: int, green: int, blue: int) -> str:
    return f"#{red:02x}{green:02x}{blue:02x}"


def colour_names(folder: Path) -> dict[str, str]:
    """The class of each colour, from the table that CVAT exports beside its masks."""
    if not (folder / _LABEL_MAP).is_file():
        return {}
    lines = _LABEL_MAP_LINE.findall((folder / _LABEL_MAP).read_text("utf-8-sig", "replace"))
    return {_colour(*map(int, rgb)): name for name, *rgb in lines}


def _levels(image: Image.Image) -> tuple[np.ndarray, bool]:
    """One number a pixel, and whether that is a packed colour. What is transparent is nothing."""
    if image.mode == "1":
        return np.asarray(image.convert("L")), False
    if len(image.getbands()) == 1:
        return np.asarray(image), False
    rgba = np.asarray(image.convert("RGBA"))
    packed = rgba[..., :3] @ _PLACE_VALUES
    is_opaque = rgba[..., 3] > WHITE // 2
    if not packed.any() and not is_opaque.all():  # It was painted in black on a clear layer.
        return np.where(is_opaque, WHITE, 0), False
    packed[~is_opaque] = 0
    if (packed % _GREY_STEP).any():
        return packed, True
    return packed // _GREY_STEP, False


def _regions_of(image: Image.Image) -> Regions:
    levels, is_colour = _levels(image)
    values = np.unique(levels[levels != 0]).tolist()
    if len(values) > _MOST_CLASSES or (image.format == "JPEG" and values):
        is_indexed = is_colour or image.mode == "P"
        brightness = np.asarray(image.convert("L")) if is_indexed else levels
        levels = np.where(brightness > brightness.max() / 2, WHITE, 0)
        values = [WHITE]
        is_colour = False
    palette = image.getpalette() or []
    masks, colours = {}, {}
    for value in values:
        name = f"#{value:06x}" if is_colour else f"{value:g}"
        masks[name] = levels == value
        rgb = palette[3 * value : 3 * value + 3] if palette else []
        colours[name] = _colour(*rgb) if rgb else name
    return Regions(image.size, masks, colours, is_our_mask(image))


def regions_in(path: Path) -> Regions:
    try:
        with Image.open(path) as image:
            return _regions_of(image)
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise UnusableLabel("Its mask cannot be read.") from error
