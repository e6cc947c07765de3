"""Build the labelled set behind the published figures from the publishers' own downloads.

    python -m benchmarks.build_labels DOWNLOADS ../shared/scans

docs/research.md says where to get each data set, and what this cannot reproduce.
"""

import argparse
import csv
import shutil
import sys
from dataclasses import astuple
from pathlib import Path

from benchmarks import downloads
from fetometry import NoMeasurement, UsageError, read
from fetometry.labels.published import Lookalikes, look_of, published_scans
from fetometry.reports.sheets import markdown_table

BY_NAME = (
    downloads.hc18,
    downloads.barcelona,
    downloads.focus,
    downloads.africa,
    downloads.sononet,
)
BY_LOOK = (downloads.profiles, downloads.mmotu)
"""Our copies of these had lost their names."""
SCAN_COLUMNS = (
    *("image", "split", "source", "site", "scanner", "patient", "plane", "subplane"),
    *("mm_per_pixel", "shows", "copy"),
)
NOT_REPRODUCED = """\
Not reproduced: cavum.csv and printed.csv, so the figures for the cavum and for printed values.
Our copies were compressed, and some were resized or noisy, so expect small differences."""


def _look(download):
    try:
        return look_of(read(download.image).frame())
    except NoMeasurement:
        return None


def _matches(reader, found, wanted):
    """Each wanted scan that was downloaded, by its name in our list."""
    if reader in BY_NAME:
        return {download.name: download for download in reader(found)}
    matches, lookalikes = {}, Lookalikes([scan.look for scan in wanted])
    for download in reader(found):
        look = _look(download)
        index = lookalikes.find(look) if look else None
        if index is not None:
            matches.setdefault(wanted[index].name, download)
    return matches


def _is_same_picture(scan, download):
    look = _look(download)
    return look is not None and Lookalikes([scan.look]).find(look) is not None


class _LabelTables:
    def __init__(self, out):
        self._out = out
        self._rows = {
            "scans": [SCAN_COLUMNS],
            "ellipses": [("image", "structure", "cx", "cy", "a", "b", "angle_deg")],
            "calipers": [("image", "measure", "x1", "y1", "x2", "y2")],
            "differences": [("source", "name", "split", "difference")],
        }

    def add(self, scan, download):
        image = f"{scan.split}/{scan.source}/{scan.name}{download.image.suffix.lower()}"
        (self._out / image).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(download.image, self._out / image)
        cells = download.cells | {"image": image, "split": scan.split, "source": scan.source}
        if not scan.has_shapes:  # Its publisher's marks, if any, are impossible or miss the skull.
            cells["mm_per_pixel"] = ""
        self._rows["scans"].append([cells.get(column, "") for column in SCAN_COLUMNS])
        for table, shapes in (("ellipses", download.ellipses), ("calipers", download.calipers)):
            for name, shape in shapes.items() if scan.has_shapes else ():
                self._rows[table].append((image, name, *(round(n, 2) for n in astuple(shape))))

    def note(self, scan, difference):
        self._rows["differences"].append((scan.source, scan.name, scan.split, difference))

    def write(self):
        self._out.mkdir(parents=True, exist_ok=True)
        for name, rows in self._rows.items():
            with (self._out / f"{name}.csv").open("w", newline="", encoding="utf-8") as file:
                csv.writer(file).writerows(rows)


DIFFERENCES = ("Not found", "Shapes not found", "Picture differs")


def _differences(scan, download):
    not_found, no_shapes, other_picture = DIFFERENCES
    if download is None:
        yield not_found
        return
    if scan.has_shapes and not (download.ellipses or download.calipers):
        yield no_shapes
    if not _is_same_picture(scan, download):
        yield other_picture


def build(folder, out, listed):
    """Write a label folder, and give a row of counts for each source."""
    if out.exists() and any(out.iterdir()):
        raise UsageError(f"{out} is not empty. Name a new folder.")
    found, tables, counts = downloads.Downloads(folder), _LabelTables(out), []
    for reader in (*BY_NAME, *BY_LOOK):
        wanted = [scan for scan in listed if scan.source == reader.__name__]
        matches = _matches(reader, found, wanted) if wanted else {}
        noted = []
        for scan in wanted:
            download = matches.get(scan.name)
            if download:
                tables.add(scan, download)
            for difference in _differences(scan, download):
                tables.note(scan, difference)
                noted.append(difference)
        counts.append((reader.__name__, len(wanted), *map(noted.count, DIFFERENCES)))
    if all(wanted == not_found for _, wanted, not_found, *_ in counts):
        raise UsageError(f"None of the data sets is unpacked in {folder}.")
    tables.write()
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("downloads", type=Path, help="the folder that they are unpacked in")
    parser.add_argument("out", type=Path, help="a new folder for the labelled set")
    given = parser.parse_args()
    try:
        counts = build(given.downloads, given.out, published_scans())
    except UsageError as error:
        sys.exit(f"Error: {error}")
    print(markdown_table(("Source", "Scans in ours", *DIFFERENCES), counts))
    print(f"\nEach difference is listed in {given.out / 'differences.csv'}.\n{NOT_REPRODUCED}")


if __name__ == "__main__":
    main()
