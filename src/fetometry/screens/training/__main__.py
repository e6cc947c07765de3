"""Train a sorter again: python -m fetometry.screens.training lines|spots FONTS SCAN..."""

import argparse
from pathlib import Path

from fetometry.scans.reading import read
from fetometry.screens.networks import LINE_SORTER, SPOT_SORTER
from fetometry.screens.training.sorters import train_line_sorter, train_spot_sorter

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sorter", choices=("lines", "spots"))
parser.add_argument("fonts", type=Path, help="A folder of TrueType or OpenType fonts.")
parser.add_argument("scans", type=Path, nargs="+", help="Scans with no calipers.")
parser.add_argument("--steps", type=int, default=12_000)
arguments = parser.parse_args()

fonts = sorted(arguments.fonts.glob("*.[ot]tf"))
# A scan's own text and ruler lie at its sides and top, and would be mislabelled.
frames = (read(path).frame() for path in arguments.scans)
scans = [each[len(each) // 6 :, each.shape[1] // 9 : -each.shape[1] // 9].copy() for each in frames]
if arguments.sorter == "lines":
    train_line_sorter(scans, fonts, arguments.steps, LINE_SORTER)
else:
    train_spot_sorter(scans, fonts, arguments.steps, SPOT_SORTER)
