"""Masks as image files: beside their scans, or in a folder of their own."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fetometry.labels.importing.drawings import AnnotatedImage, Drawing, Painted, check_size
from fetometry.labels.importing.folder import LabelFolder
from fetometry.labels.importing.image_files import ImageIndex, files_under, stem_of
from fetometry.labels.importing.mask_values import Regions, colour_names, regions_in
from fetometry.labels.importing.names import split_named_by, structure_called, words_of
from fetometry.labels.importing.tracing import ImageSize
from fetometry.model.errors import UsageError
from fetometry.reports.masks import FORCED_WORD

_MASK_WORDS = {
    *("mask", "masks", "annotation", "annotations", "label", "labels", "gt", "truth"),
    *("groundtruth", "seg", "segmentation", "segmentations", "segmentationclass"),
}
_MASK_WORD, _IMAGE_WORDS = "mask", ("image", "img", "scan")
_MASKS_OF_INSTANCES = "SegmentationObject"
"""CVAT and Pascal VOC put a second set of masks here, whose values are not classes."""
_MASK_SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".gif", ".webp", ".jpg", ".jpeg")
_SEPARATOR = re.compile(r"[-_. ]")
_USUAL_FOREGROUNDS = {"1", "255", "65535"}


@dataclass(frozen=True, slots=True)
class MaskFile:
    path: Path
    image_stem: str
    structure: str | None
    """What its name, or its folder's, says that it shows."""
    is_forced: bool


def _is_mask_folder(name: str) -> bool:
    """As "masks" and "train_masks" are, but not "images and masks"."""
    words = set(words_of(name))
    return bool(words & _MASK_WORDS) and not words & {"image", "images"}


def _readings(stem: str) -> Iterator[tuple[str, str]]:
    """Each way to cut a name into an image's and an addition, the shortest addition first."""
    cuts = list(_SEPARATOR.finditer(stem))
    for cut in reversed(cuts):
        yield stem[: cut.start()], stem[cut.end() :]
    if cuts and stem[: cuts[0].start()] in _MASK_WORDS:
        yield stem[cuts[0].end() :], stem[: cuts[0].start()]
    # As with image.png and mask.png, or img_001.png and mask_001.png.
    for image_word in _IMAGE_WORDS:
        if stem.startswith(_MASK_WORD):
            yield image_word + stem.removeprefix(_MASK_WORD), _MASK_WORD
        elif stem.endswith(_MASK_WORD):
            yield stem.removesuffix(_MASK_WORD) + image_word, _MASK_WORD


def _mask_named(path: Path, folder: LabelFolder, scans: ImageIndex) -> MaskFile | None:
    """A file called as a scan is, with an addition such as _mask, _Annotation or -heart."""
    for image_stem, addition in _readings(stem_of(path.name)):
        words = words_of(addition)
        rest = " ".join(word for word in words if word not in (*_MASK_WORDS, FORCED_WORD))
        structure = folder.classes.structure(rest)
        if image_stem in scans and words and (structure or not rest):
            return MaskFile(path, image_stem, structure, FORCED_WORD in words)
    return None


def _parted_by_folder(files: list[Path], folder: LabelFolder) -> tuple[set[Path], list[Path]]:
    """The files whose place says that they are masks, and the images that may be scans."""
    if set(folder.images).isdisjoint(files):  # The scans were given apart, so these are all masks.
        in_mask_folders = set(files)
    else:
        in_mask_folders = {
            path for path in files if any(map(_is_mask_folder, folder.folders_of(path)))
        }
    others = [path for path in folder.images if path not in in_mask_folders]
    if not others:  # One folder, perhaps called "labels", holds both.
        return set(), folder.images
    return in_mask_folders, others


def find_masks(folder: LabelFolder) -> tuple[list[MaskFile], list[Path]]:
    """The masks under a folder, and the scans among its images."""
    files = files_under(folder.root, _MASK_SUFFIXES)
    in_mask_folders, others = _parted_by_folder(files, folder)
    others = [path for path in others if _MASKS_OF_INSTANCES not in path.parts]
    index = ImageIndex(others)
    masks = []
    for path in files:
        if _MASKS_OF_INSTANCES in path.parts:
            continue
        stem = stem_of(path.name)
        mask = _mask_named(path, folder, index)
        if path in in_mask_folders and (mask is None or stem in index):
            mask = MaskFile(path, stem, structure=None, is_forced=False)
        if mask:
            masks.append(mask)
    mask_paths = {mask.path for mask in masks}
    return masks, [path for path in others if path not in mask_paths]


class _MaskReader:
    """Says which structure each region of each mask is."""

    def __init__(self, folder: LabelFolder) -> None:
        self._folder = folder
        self._colour_names = colour_names(folder.root)
        self._unnamed_values: set[str] = set()

    def _named_structure(self, mask: MaskFile) -> str | None:
        """What the mask's own name, the user, or else its nearest folder says that it shows."""
        if stated := mask.structure or self._folder.classes.of_unnamed_masks:
            return stated
        for name in reversed(self._folder.folders_of(mask.path)):
            other_words = set(words_of(name)) - _MASK_WORDS
            if structure := structure_called(" ".join(other_words)):
                return structure
        return None

    def _class_of(self, value: str, regions: Regions) -> str | None:
        """The class that the user or the export's own table gives a value."""
        colour = regions.colours[value]
        for spelling in (value, colour):
            if spelling in self._folder.classes.stated:
                return spelling
        return self._colour_names.get(colour)

    def _check_is_one_class(self, mask: MaskFile, values: set[str]) -> None:
        """Several values are several structures, in one mask or across masks that name none."""
        seen = values
        if mask.structure is None:
            self._unnamed_values |= values
            seen = self._unnamed_values
        colours = {value for value in seen if value.startswith("#")}
        levels = {"on" if value in _USUAL_FOREGROUNDS else value for value in seen - colours}
        if max(len(values), len(colours), len(levels)) > 1:
            listed = sorted(seen, key=lambda value: (len(value), value))
            raise UsageError(
                f"The masks have several values ({', '.join(listed)}), as {mask.path} shows. "
                f"Say what each stands for, as in --classes '{listed[0]}=NAME,{listed[1]}=NAME'."
            )

    def _structures(self, mask: MaskFile, regions: Regions) -> dict[str, str | None]:
        """By value."""
        classes = {value: self._class_of(value, regions) for value in regions.masks}
        structure = self._named_structure(mask)
        are_values_stated = structure is None and self._folder.classes.stated
        if any(classes.values()) or are_values_stated:
            return {value: self._folder.structure(name or value) for value, name in classes.items()}
        self._check_is_one_class(mask, set(classes))
        if classes and structure is None:
            raise UsageError(
                f"Nothing says what {mask.path} shows. Give --classes head, or another structure."
            )
        return dict.fromkeys(classes, structure)

    def drawings(self, masks: list[MaskFile], size: ImageSize) -> Iterator[Drawing]:
        for mask in masks:
            regions = regions_in(mask.path)
            check_size(regions.size, size)
            for structure, painted in regions.joined(self._structures(mask, regions)).items():
                yield Drawing(structure, Painted(painted), regions.is_by_model, mask.is_forced)


def read_masks(
    masks: list[MaskFile], scans: list[Path], folder: LabelFolder
) -> Iterator[AnnotatedImage]:
    """Scans that have no mask are given too, with nothing drawn."""
    index, reader = ImageIndex(scans), _MaskReader(folder)
    by_scan: dict[Path, list[MaskFile]] = defaultdict(list)
    for mask in masks:
        hints = [name.casefold() for name in folder.folders_of(mask.path)]
        hints += [re.sub("masks?|labels?", "images", hint) for hint in hints]
        name = "/".join([*folder.folders_of(mask.path), mask.image_stem])
        found = index.find(name, mask.path, hints)
        if isinstance(found, Path):
            by_scan[found].append(mask)
        else:
            yield AnnotatedImage(str(mask.path), found, partial(reader.drawings, [mask]))
    for scan in scans:
        of_scan = by_scan[scan]
        folders = list(folder.folders_of(scan))
        for mask in of_scan:
            folders += folder.folders_of(mask.path)
        split = split_named_by(folders)
        yield AnnotatedImage(str(scan), scan, partial(reader.drawings, of_scan), split)
