"""The labels of each public data set, read from its publisher's own layout."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import numpy as np

from fetometry import Ellipse, Segment
from fetometry.labels.importing.image_files import IMAGE_SUFFIXES, files_under
from fetometry.labels.label_sets import LabelOptions, read_label_set
from fetometry.tables import read_rows

_PLANES = {
    "fetal brain": "head",
    "fetal abdomen": "abdomen",
    "fetal femur": "femur",
    "fetal thorax": "thorax",
    "maternal cervix": "other",
    "other": "other",
}
_BARCELONA_MARKS = {
    "Head.csv": ("head", ("OFD", "BPD")),
    "Abdomen.csv": ("abdomen", ("TAD", "APAD")),
    "Femur.csv": ("femur", ("FL",)),
}
_UNTRUSTED_SCALES = "Aloka"
_FOCUS_STRUCTURES = {"cardiac": "heart", "thorax": "thorax"}
_SONONET_VIEWS = {
    "3vv": {"plane": "other", "shows": "three-vessel"},
    "4ch": {"plane": "thorax"},
    "abdominal": {"plane": "abdomen"},
    "brain-cb": {"plane": "head", "subplane": "trans-cerebellum"},
    "brain-tv": {"plane": "head", "subplane": "trans-ventricular"},
    "femur": {"plane": "femur"},
    "kidneys": {"plane": "other", "shows": "kidneys"},
    "lips": {"plane": "other", "shows": "lips"},
    "lvot": {"plane": "other", "shows": "left-outflow"},
    "profile": {"plane": "other", "shows": "profile"},
    "rvot": {"plane": "other", "shows": "right-outflow"},
    "spine-coronal": {"plane": "other", "shows": "spine"},
    "spine-sagittal": {"plane": "other", "shows": "spine"},
}


@dataclass
class Download:
    """One scan as its publisher gives it."""

    name: str
    image: Path
    cells: dict
    """For scans.csv."""
    ellipses: dict = field(default_factory=dict)
    calipers: dict = field(default_factory=dict)


class Downloads:
    """A folder into which the data sets are unpacked, under any names."""

    def __init__(self, folder: Path):
        self.files = files_under(folder, (*IMAGE_SUFFIXES, ".csv", ".txt"))

    def called(self, name: str) -> list[Path]:
        return [file for file in self.files if file.name.lower() == name.lower()]

    def images_under(self, folder: Path) -> dict[str, Path]:
        below = (file for file in self.files if folder in file.parents)
        return {file.stem: file for file in below if file.suffix.lower() in IMAGE_SUFFIXES}

    def images_in_folders_called(self, word: str) -> list[Path]:
        images = (file for file in self.files if file.suffix.lower() in IMAGE_SUFFIXES)
        return [file for file in images if word.lower() in str(file.parent).lower()]


def hc18(downloads: Downloads) -> Iterator[Download]:
    for table in downloads.called("training_set_pixel_size_and_HC.csv")[:1]:
        for label in read_label_set(table, None, "train", LabelOptions()).labels:
            cells = {"site": "Nijmegen", "patient": label.patient, "plane": "head"}
            cells["mm_per_pixel"] = round(label.scale.x, 6) if label.scale else ""
            yield Download(label.image.stem, label.image, cells, label.shapes)


def ellipse_of_diameters(first: Segment, second: Segment) -> Ellipse:
    """It lies along the first, and each diameter's middle is level with its centre."""
    directions = np.array([line.ends[1] - line.ends[0] for line in (first, second)])
    levels = (directions * (first.centre, second.centre)).sum(axis=1)
    cx, cy = np.linalg.solve(directions, levels).tolist()
    return Ellipse(cx, cy, first.radius, second.radius, first.angle_deg)


def _add_barcelonas_marks(scans: dict[str, Download], downloads: Downloads) -> None:
    for name, (structure, measures) in _BARCELONA_MARKS.items():
        columns = {
            each: [f"{each.lower()}_{end}" for end in ("1_x", "1_y", "2_x", "2_y")]
            for each in measures
        }
        required = ["image_name", "px_to_mm_rate", *chain(*columns.values())]
        tables = [table for table in downloads.called(name) if "FP" in table.parts[-3:]]
        for row in read_rows(tables[0], required) if tables else ():
            scan = scans.get(Path(row.text("image_name")).stem)
            if scan is None:
                continue
            try:
                lines = {each: Segment(*map(row.number, keys)) for each, keys in columns.items()}
                if structure != "femur":
                    scan.ellipses[structure] = ellipse_of_diameters(*lines.values())
            except ValueError:  # A mark is missing, or two are the same.
                continue
            scan.calipers = lines
            if scan.cells["scanner"] != _UNTRUSTED_SCALES and not row.is_blank("px_to_mm_rate"):
                scan.cells["mm_per_pixel"] = round(row.number("px_to_mm_rate"), 6)


def barcelona(downloads: Downloads) -> Iterator[Download]:
    scans = {}
    for table in downloads.called("FETAL_PLANES_DB_data.csv")[:1]:
        images = downloads.images_under(table.parent)
        columns = "Image_name", "Patient_num", "Plane", "Brain_plane", "US_Machine"
        for row in read_rows(table, columns):
            name, view = row.text("Image_name"), row.text("Plane").lower()
            cells = {
                "site": "Barcelona",
                "scanner": row.text("US_Machine"),
                "patient": f"barcelona-{row.text('Patient_num'):0>5}",
                "plane": _PLANES[view],
                "subplane": row.text("Brain_plane").lower() if view == "fetal brain" else "",
                "shows": "cervix" if view == "maternal cervix" else "",
            }
            if name in images:
                scans[name] = Download(name, images[name], cells)
    _add_barcelonas_marks(scans, downloads)
    yield from scans.values()


def focus(downloads: Downloads) -> Iterator[Download]:
    for file in downloads.files:
        image = file.parent.with_name("images") / f"{file.stem}.png"
        if file.parent.name != "annfiles_ellipse" or not image.is_file():
            continue
        ellipses = {}
        for line in filter(str.strip, file.read_text().splitlines()):
            *numbers, name = line.split()
            ellipses[_FOCUS_STRUCTURES[name]] = Ellipse(*map(float, numbers))
        name = f"{file.parents[1].name}_{file.stem}"
        yield Download(name, image, {"site": "Barcelona", "plane": "thorax"}, ellipses)


def africa(downloads: Downloads) -> Iterator[Download]:
    for table in downloads.called("African_planes_database.csv")[:1]:
        images = downloads.images_under(table.parent)
        for row in read_rows(table, ("Filename", "Plane", "Center")):
            name, country = row.text("Filename"), row.text("Center")
            number = int(name.partition("_")[0].removeprefix("patient"))
            cells = {
                "site": country,
                "patient": f"{country.lower()}-{number}",
                "plane": _PLANES[row.text("Plane").lower()],
            }
            if name in images:
                yield Download(name, images[name], cells)


def sononet(downloads: Downloads) -> Iterator[Download]:
    for image in downloads.images_in_folders_called("example_images"):
        if view := _SONONET_VIEWS.get(image.stem.lower()):
            yield Download(image.stem.lower(), image, dict(view))


def profiles(downloads: Downloads) -> Iterator[Download]:
    for image in downloads.images_in_folders_called("Fetus Framework"):
        yield Download(image.stem, image, {"plane": "other", "shows": "profile"})


def mmotu(downloads: Downloads) -> Iterator[Download]:
    for image in downloads.images_in_folders_called("OTU_2d"):
        if image.parent.name == "images":
            yield Download(image.stem, image, {"plane": "other", "shows": "ovary"})
